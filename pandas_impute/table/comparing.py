"""Compare two gap-free columns cell by cell, whatever their dtypes."""

from enum import Enum, auto

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pandas_impute.errors import ImputeError, listed


class Scale(Enum):
    """How far apart two cells can be, going by dtype alone."""

    NUMBERS = auto()
    TIMES = auto()
    LEVELS = auto()


def scale_of(column: pd.Series) -> Scale:
    """The scale of a column's dtype."""
    if column.dtype.kind in "iuf":
        return Scale.NUMBERS
    return Scale.TIMES if column.dtype.kind in "mM" else Scale.LEVELS


def mismatches(left: pd.Series, right: pd.Series, *, exact: bool = False) -> NDArray[np.bool_]:
    """Where the cells differ. Unless `exact`, numbers may differ as much as float32 rounds them."""
    if not exact and scale_of(left) is scale_of(right) is Scale.NUMBERS:
        return ~np.isclose(left.to_numpy(dtype=float), right.to_numpy(dtype=float), rtol=1e-6)
    pairs = zip(left.tolist(), right.tolist(), strict=True)
    return np.array([one is not other and one != other for one, other in pairs], dtype=bool)


def differences(filled: pd.Series, truth: pd.Series) -> NDArray[np.float64]:
    """`filled - truth`, in seconds for times."""
    try:
        if scale_of(truth) is Scale.TIMES:
            return _seconds(filled.reset_index(drop=True) - truth.reset_index(drop=True))
        return _finite(filled.to_numpy(dtype=float), truth) - _numbers(truth)
    except ImputeError:
        raise
    except (TypeError, ValueError) as error:
        raise ImputeError(
            f"{listed([truth.name])} is {truth.dtype} in `truth`, but its fills are "
            f"{filled.dtype}. Give it the same dtype in both frames."
        ) from error


def spread(column: pd.Series) -> float:
    """The standard deviation, in seconds for times; exactly 0 for a constant column."""
    values = _numbers(column)
    return float(values.std(ddof=1)) if np.ptp(values) else 0.0


def _numbers(column: pd.Series) -> NDArray[np.float64]:
    if scale_of(column) is Scale.TIMES:
        return _seconds(column - column.min())
    return _finite(column.to_numpy(dtype=float), column)


def _seconds(durations: pd.Series) -> NDArray[np.float64]:
    return durations.dt.total_seconds().to_numpy(dtype=float)


def _finite(values: NDArray[np.float64], column: pd.Series) -> NDArray[np.float64]:
    if np.isinf(values).any():
        raise ImputeError(
            f"{listed([column.name])} holds infinite values, so its error has no size. "
            "Turn them into gaps with df.impute.mark_missing(), or exclude the column."
        )
    return values

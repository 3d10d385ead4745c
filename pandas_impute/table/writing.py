"""Write fills into a frame's gaps, in each column's own dtype.

Only the gaps are written: assigning a whole column would round large integers.
"""

from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from pandas_impute.engine.arrays import Array, Floats, Ints
from pandas_impute.table.column import Column, Kind
from pandas_impute.table.dtypes import Family, Series, as_objects, family_of


def write_values(
    frame: pd.DataFrame, position: int, rows: Ints, values: Floats, column: Column
) -> None:
    """Write encoded values, in place."""
    series = frame.iloc[:, position]
    cells, dtype = decode(values, column, series), series.dtype
    del series  # While a view of the column lives, pandas copies all of it on a write.
    roomier = _dtype_for(cells, dtype, column, all_gaps=len(rows) == len(frame))
    if roomier is not dtype:
        frame.isetitem(position, frame.iloc[:, position].astype(object).astype(roomier))
    _put(frame, position, rows, _cast(cells, roomier))


def copy_cells(frame: pd.DataFrame, position: int, rows: Ints, sources: Ints) -> None:
    """Copy cells from other rows of the same column, in place and bit for bit."""
    _put(frame, position, rows, frame.iloc[:, position].array.take(sources))


def possible(values: Floats, column: Column) -> Floats:
    """The nearest encoded values that the column's kind and its schema allow."""
    if column.whole:
        return np.clip(np.rint(values), np.ceil(column.low), np.floor(column.high)) + 0.0  # no -0
    if np.isfinite(column.low) or np.isfinite(column.high):
        return np.clip(values, column.low, column.high)
    return values


def decode(values: Floats, column: Column, like: Series) -> Any:
    """Encoded values, none of them NaN, as cells that suit the Series `like`."""
    if column.levels is not None:
        return column.levels[values.astype(np.intp)]
    values = possible(values, column)
    if column.kind is Kind.TIME:
        ticks = np.rint(values * column.step).astype(np.int64) + column.origin
        return _times_like(ticks.view(column.unit), like)
    family = family_of(like)
    if family is Family.INTEGER:
        return _integers(np.rint(values), column.origin, like.dtype)
    values = values + column.origin if column.origin else values
    if family is Family.DECIMAL:
        places = -min(cell.as_tuple().exponent for cell in like.dropna())
        return as_objects([Decimal(f"{value:.{max(places, 0)}f}") for value in values])
    return values


def _integers(values: Floats, origin: int, dtype: Any) -> Array:
    storage = np.dtype(getattr(dtype, "numpy_dtype", dtype))
    limits = np.iinfo(np.int64 if storage.kind == "O" else storage)
    if origin:
        exact = [min(max(int(value) + origin, limits.min), limits.max) for value in values]
        return np.array(exact, dtype=limits.dtype)
    return np.clip(values, limits.min, limits.max).astype(limits.dtype)


def _times_like(times: Array, like: Series) -> Any:
    if times.dtype.kind == "m":
        return pd.TimedeltaIndex(times)
    moments = pd.DatetimeIndex(times)
    if isinstance(like.dtype, pd.PeriodDtype):
        return moments.to_period(like.dtype.freq)
    example = next(iter(like.dropna()), None)
    zone = like.dt.tz if isinstance(like.dtype, pd.DatetimeTZDtype) else None
    zone = getattr(example, "tzinfo", zone)
    if zone is not None:
        return moments.tz_localize("UTC").tz_convert(zone)
    return moments if example is None or hasattr(example, "hour") else moments.date


def _dtype_for(cells: Any, dtype: Any, column: Column, all_gaps: bool) -> Any:
    """The column's own dtype, unless new rows arrive in one that cannot hold a fitted value."""
    if isinstance(dtype, pd.CategoricalDtype):
        absent = pd.Index(cells).unique().difference(dtype.categories)
        if absent.empty:
            return dtype
        fitted = pd.Index([] if column.levels is None else column.levels.tolist())
        complete = dtype.categories.isin(fitted).all() and absent.isin(fitted).all()
        levels = fitted if complete else dtype.categories.append(absent)
        return pd.CategoricalDtype(levels, dtype.ordered)
    if dtype == np.dtype(object) or (column.levels is None and not all_gaps):
        return dtype
    natural = pd.Series(cells[:1000]).infer_objects()
    family = family_of(natural)
    if all_gaps and family is not family_of(pd.Series([], dtype=dtype)):
        if dtype.kind == "f" and family is Family.INTEGER:
            return dtype
        return np.dtype(object) if family in (Family.BOOL, Family.INTEGER) else natural.dtype
    return np.dtype(object) if family is Family.TEXT and dtype.kind in "fiub" else dtype


def _cast(cells: Any, dtype: Any) -> Any:
    if isinstance(dtype, np.dtype):
        return as_objects(cells) if dtype.kind == "O" else np.asarray(cells, dtype=dtype)
    return pd.array(cells, dtype=dtype)


def _put(frame: pd.DataFrame, position: int, rows: Ints, cells: Any) -> None:
    frame.iloc[rows, position] = cells

"""Sort pandas' many dtypes into a few families, and read each as plain NumPy."""

from enum import Enum, auto
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pandas_impute.engine.arrays import Array, Floats

Series: TypeAlias = "pd.Series[Any]"

LARGEST_EXACT_FLOAT = 2**53


class Family(Enum):
    FLOAT = auto()
    INTEGER = auto()
    DECIMAL = auto()
    BOOL = auto()
    CATEGORY = auto()
    TEXT = auto()
    DATETIME = auto()
    TIMEDELTA = auto()
    OTHER = auto()


NUMBERS = (Family.FLOAT, Family.INTEGER, Family.DECIMAL)
TIMES = (Family.DATETIME, Family.TIMEDELTA)

_BY_DTYPE_KIND = {
    "f": Family.FLOAT,
    "i": Family.INTEGER,
    "u": Family.INTEGER,
    "b": Family.BOOL,
    "M": Family.DATETIME,
    "m": Family.TIMEDELTA,
    "c": Family.OTHER,
}
_BY_CONTENT = {
    "floating": Family.FLOAT,
    "mixed-integer-float": Family.FLOAT,
    "integer": Family.INTEGER,
    "decimal": Family.DECIMAL,
    "boolean": Family.BOOL,
    "string": Family.TEXT,
    "bytes": Family.TEXT,
    "empty": Family.TEXT,
    "date": Family.DATETIME,
    "datetime": Family.DATETIME,
    "datetime64": Family.DATETIME,
    "period": Family.DATETIME,
    "timedelta": Family.TIMEDELTA,
    "timedelta64": Family.TIMEDELTA,
}


def family_of(series: Series) -> Family:
    """The family by dtype or, where that says too little (as `object` does), by the cells."""
    dtype = series.dtype
    if isinstance(dtype, pd.SparseDtype):
        return Family.OTHER
    if dtype.kind in _BY_DTYPE_KIND:
        return _BY_DTYPE_KIND[dtype.kind]
    if isinstance(dtype, pd.CategoricalDtype):
        return Family.CATEGORY
    if isinstance(dtype, pd.StringDtype) or dtype.kind == "U":
        return Family.TEXT
    cells = series.dropna().to_numpy(dtype=object)
    content = pd.api.types.infer_dtype(cells)
    if content.startswith("mixed") and content not in _BY_CONTENT:
        # Spreadsheets give such columns: numbers, with words in between.
        plain = all(isinstance(cell, str | int | float | np.number | np.bool_) for cell in cells)
        return Family.TEXT if plain else Family.OTHER
    return _BY_CONTENT.get(content, Family.OTHER)


def as_floats(series: Series) -> Floats:
    """Numbers, with NaN for every way of marking a gap. May be a view: never write to it."""
    if isinstance(series.dtype, np.dtype) and series.dtype.kind != "O":
        return np.asarray(series.values, dtype=np.float64)
    if series.dtype.kind == "O":
        cells = series.to_numpy(dtype=object)
        return np.where(pd.isna(cells), np.nan, cells).astype(np.float64)
    return series.to_numpy(dtype=np.float64, na_value=np.nan)


def as_times(series: Series, family: Family) -> Array:
    """NumPy times, with NaT in the gaps. Times with a zone come back in UTC."""
    if family is Family.TIMEDELTA:
        return pd.TimedeltaIndex(series).to_numpy()
    if isinstance(series.dtype, pd.PeriodDtype):
        return pd.PeriodIndex(series).to_timestamp().to_numpy()
    return pd.DatetimeIndex(pd.to_datetime(series, utc=True)).tz_localize(None).to_numpy()


def as_objects(values: Any) -> Array:
    """A flat array of Python objects, even if they are tuples."""
    return np.fromiter(values, dtype=object, count=len(values))

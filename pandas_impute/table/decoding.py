"""Floats back to cells, as a `Column` prescribes."""

from datetime import datetime, timedelta
from decimal import Decimal
from math import inf
from typing import Any

import numpy as np
import pandas as pd

from pandas_impute.engine.arrays import Array, Floats
from pandas_impute.table.column import Column, Kind
from pandas_impute.table.dtypes import Family, Series, as_objects, family_of


def possible(values: Floats, column: Column, whole: bool = False) -> Floats:
    """The nearest encoded values that the column's kind and its schema allow."""
    low, high = column.low, column.high
    if whole or column.whole:
        values, low, high = np.rint(values) + 0.0, np.ceil(low), np.floor(high)  # -0 + 0 is 0.
    return values.clip(low, high) if low > -inf or high < inf else values


def decode(values: Floats, column: Column, like: Series) -> Array:
    """Encoded values, none of them NaN, as cells that suit the Series `like`."""
    if column.levels is not None:
        return column.levels[values.astype(np.intp)]
    if column.kind is Kind.TIME:
        ticks = np.rint(possible(values, column) * column.step).astype(np.int64) + column.origin
        return _times(ticks.view(column.unit), column.example, like)
    family = family_of(like)
    if family is Family.INTEGER or (column.origin and family is not Family.FLOAT):
        return _integers(possible(values, column, whole=True), column.origin, like)
    values = possible(values, column)
    values = values + float(column.origin) if column.origin else values
    if family is Family.DECIMAL or (column.example is not None and family is not Family.FLOAT):
        example = like.dropna().iloc[0] if column.example is None else column.example
        places = max(-example.as_tuple().exponent, 0)
        return as_objects([Decimal(f"{value:.{places}f}") for value in values])
    storage = _storage(like)
    if storage.kind == "f" and storage.itemsize < 8:  # A spline may overshoot what it can hold.
        return values.clip(np.finfo(storage).min, np.finfo(storage).max).astype(storage)
    return values


def _storage(series: Series) -> np.dtype[Any]:
    dtype: Any = series.dtype
    dtype = getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype))
    return dtype if isinstance(dtype, np.dtype) else np.dtype(object)


def _integers(values: Floats, origin: int, like: Series) -> Array:
    storage = _storage(like)
    limits = np.iinfo(storage if storage.kind in "iu" else np.int64)
    if not origin:
        return values.clip(limits.min, np.nextafter(limits.max + 1.0, 0)).astype(limits.dtype)
    # Integers too far apart for floats: an observed one is still given back exactly.
    observed = {float(int(cell) - origin): int(cell) for cell in like.dropna()}
    exact = as_objects([observed.get(value, int(value) + origin) for value in values])
    return exact.clip(limits.min, limits.max).astype(storage) if storage.kind in "iu" else exact


def _times(times: Array, example: Any, like: Series) -> Array:
    zone = getattr(example, "tzinfo", None)
    if zone is None and isinstance(like.dtype, np.dtype) and like.dtype.kind == times.dtype.kind:
        return times
    if isinstance(example, timedelta | np.timedelta64):
        return as_objects(pd.TimedeltaIndex(times))
    moments = pd.DatetimeIndex(times)
    if isinstance(example, pd.Period):
        return as_objects(moments.to_period(example.freqstr))
    if zone is not None:
        return as_objects(moments.tz_localize("UTC").tz_convert(zone))
    return as_objects(moments if isinstance(example, datetime | np.datetime64) else moments.date)

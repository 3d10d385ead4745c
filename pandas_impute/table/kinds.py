"""Infer what kind of column a Series is."""

from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from pandas_impute.engine.arrays import Bools, Floats
from pandas_impute.errors import ImputeError
from pandas_impute.table.column import Column, Kind
from pandas_impute.table.dtypes import (
    NUMBERS,
    TIMES,
    Family,
    Series,
    as_floats,
    as_objects,
    as_times,
    family_of,
)
from pandas_impute.table.encoding import Cells, encode, refuse_infinity
from pandas_impute.table.text import FEW_VALUES, text_kind, warn_of_untidy_levels

# With fewer observed floats than this, being all whole or two-valued may be chance.
_ENOUGH_TO_TELL = 10
_LARGEST_EXACT_FLOAT = 2**53
# Most columns of measurements give themselves away within this many rows.
_GLANCE = 64


class Hints(NamedTuple):
    """What the caller said of a column."""

    named: bool = False  # in `columns`, so it is to be filled whatever it looks like
    categorical: bool = False
    continuous: bool = False
    for_model: bool = True  # only model methods look for two-valued and whole numbers


def infer(series: Series, label: Hashable, hints: Hints) -> Cells:
    """Decide the column's kind and encode it."""
    family = family_of(series)
    if family is Family.OTHER:
        return encode(series, Column(label, Kind.OTHER))
    if family in NUMBERS and not hints.categorical:
        return _infer_number(series, label, family, hints)
    if series.isna().all():
        return encode(series, Column(label, Kind.EMPTY))
    if family in TIMES and not hints.categorical:
        return encode(series, _describe_time(series, label, family))
    if hints.continuous:
        raise ImputeError(
            f"continuous= names {label!r}, which has dtype {series.dtype}. "
            "Convert it to numbers first, with df.impute.mark_missing() or pd.to_numeric."
        )
    return _infer_category(series, label, family, hints)


def _infer_category(series: Series, label: Hashable, family: Family, hints: Hints) -> Cells:
    # Sorted levels make results independent of row order; a category dtype sorts in its own order.
    if family is Family.FLOAT:
        codes, seen = pd.factorize(as_floats(series), sort=True)
        refuse_infinity(seen, label)
    else:
        codes, seen = pd.factorize(series, sort=True)  # type: ignore[assignment]
    levels, missing = as_objects(seen), codes < 0
    kind = Kind.ORDERED if getattr(series.dtype, "ordered", False) else Kind.CATEGORY
    if family is Family.TEXT and not hints.categorical:
        found = text_kind(label, levels, np.bincount(codes[~missing]), bool(missing.any()))
        if found is not Kind.CATEGORY and not hints.named:
            return encode(series, Column(label, found))
    warn_of_untidy_levels(label, levels)
    return Cells(Column(label, kind, levels), np.where(missing, np.nan, codes), missing)


def _infer_number(series: Series, label: Hashable, family: Family, hints: Hints) -> Cells:
    cells = encode(series, Column(label, Kind.NUMBER))
    if cells.missing.all():
        return cells._replace(column=Column(label, Kind.EMPTY))
    integers = family is Family.INTEGER
    if integers and np.nanmax(np.abs(cells.values)) >= _LARGEST_EXACT_FLOAT:
        cells = encode(series, Column(label, Kind.NUMBER, origin=int(series.dropna().min())))
    if hints.continuous or not hints.for_model:
        return cells

    kind = _number_kind(cells.values, cells.missing, integers)
    if kind is Kind.IDENTIFIER:
        kind = Kind.WHOLE if hints.named else kind
    elif kind is Kind.TWO_VALUED:
        cells = _infer_category(series, label, family, hints)
    return cells._replace(column=replace(cells.column, kind=kind))


def _number_kind(values: Floats, missing: Bools, integers: bool) -> Kind:
    first = values[:_GLANCE][~missing[:_GLANCE]]
    if (first != np.rint(first)).any() and len(set(first.tolist())) > 2:
        return Kind.NUMBER
    observed = values[~missing]
    if len(observed) < _ENOUGH_TO_TELL:
        return Kind.WHOLE if integers else Kind.NUMBER
    low, high = observed.min(), observed.max()
    if low < high and ((observed == low) | (observed == high)).all():
        return Kind.TWO_VALUED
    if (observed != np.rint(observed)).any():
        return Kind.NUMBER
    counts_rows = len(observed) == len(values) == high - low + 1 > FEW_VALUES
    return Kind.IDENTIFIER if counts_rows and pd.Index(observed).is_unique else Kind.WHOLE


def _describe_time(series: Series, label: Hashable, family: Family) -> Column:
    times = as_times(series, family)
    ticks = times[~np.isnat(times)].view(np.int64)
    origin = int(ticks.min())
    # Dates are counted in days, so that a fill is a date too and not an afternoon.
    day = int(np.timedelta64(1, "D") / np.timedelta64(1, np.datetime_data(times.dtype)[0]))
    dates = family is Family.DATETIME and not ((ticks - origin) % day).any()
    return Column(label, Kind.TIME, origin=origin, step=day if dates else 1, unit=str(times.dtype))

"""Cells to floats, as a `Column` prescribes."""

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
    as_times,
    family_of,
)


class Cells(NamedTuple):
    """One column, read."""

    column: Column
    values: Floats  # NaN in the gaps, and for what cannot be learnt from, such as an unseen level
    missing: Bools


def encode(series: Series, column: Column) -> Cells:
    if not column.usable:
        return Cells(column, np.broadcast_to(np.nan, len(series)), find_missing(series))
    if column.levels is not None:
        return _encode_levels(series, column)

    family = family_of(series)
    if column.kind is Kind.TIME and family in TIMES:
        times = as_times(series, family).astype(column.unit)
        values = (times.view(np.int64) - column.origin) / column.step
        values[np.isnat(times)] = np.nan
    elif column.kind is not Kind.TIME and family in (*NUMBERS, Family.BOOL):
        values = _encode_numbers(series, column, family)
    elif series.isna().all():  # pandas gives a column of nothing but gaps any dtype.
        values = np.full(len(series), np.nan)
    else:
        expected, remedy = (
            ("times", "pd.to_datetime")
            if column.kind is Kind.TIME
            else ("numbers", "df.impute.mark_missing() or pd.to_numeric")
        )
        raise ImputeError(
            f"Column {column.label!r} should hold {expected}, but has dtype {series.dtype} and "
            f"values such as {series.dropna().iloc[0]!r}. Convert it with {remedy}."
        )
    return Cells(column, values, np.isnan(values))


def find_missing(series: Series) -> Bools:
    """The gaps of any column. A NaN stored in a nullable or Arrow float column is one too."""
    if series.dtype.kind == "f":
        return np.isnan(as_floats(series))
    return series.isna().to_numpy(dtype=bool)


def refuse_infinity(values: Floats, label: object) -> None:
    if np.isinf(values).any():
        raise ImputeError(
            f"Column {label!r} holds infinity, which cannot be learnt from. "
            "Turn it into a gap with df.impute.mark_missing(), or pass the column in exclude=."
        )


def _encode_numbers(series: Series, column: Column, family: Family) -> Floats:
    if column.origin and family is Family.INTEGER:
        present = ~find_missing(series)
        values = np.full(len(series), np.nan)
        values[present] = [int(cell) - column.origin for cell in series.array[present]]
        return values
    values = as_floats(series)
    refuse_infinity(values, column.label)
    return values - column.origin if column.origin else values


def _encode_levels(series: Series, column: Column) -> Cells:
    assert column.levels is not None
    if series.dtype.kind == "f":
        codes, seen = pd.factorize(as_floats(series))
        refuse_infinity(seen, column.label)
    else:
        codes, seen = pd.factorize(series.array)  # type: ignore[assignment]
    place = {level: code for code, level in enumerate(column.levels)}
    # The extra entry at the end serves the code -1, which marks a gap.
    lookup = np.array([*(place.get(level, np.nan) for level in seen), np.nan])
    return Cells(column, lookup[codes], codes < 0)

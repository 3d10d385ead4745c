"""Check a table against a pandera schema, and let the schema steer the fills."""

import copy
import re
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pandas_impute.errors import ImputeError, listed
from pandas_impute.table.column import Kind
from pandas_impute.table.dtypes import NUMBERS, Family, Series, as_floats, family_of
from pandas_impute.table.encoding import Cells

_MOST_FAILURES_SHOWN = 5


class Schema:
    """A `DataFrameSchema` or `DataFrameModel`, applied to one frame's columns."""

    def __init__(self, schema: Any, frame: pd.DataFrame) -> None:
        import pandera.pandas as pa

        if isinstance(schema, type) and issubclass(schema, pa.DataFrameModel):
            schema = schema.to_schema()
        if not isinstance(schema, pa.DataFrameSchema):
            raise ImputeError(
                "schema= must be a pandera DataFrameSchema or DataFrameModel, "
                f"not {type(schema).__name__}."
            )
        self._strict = schema
        self._lenient = _lenient(schema, frame)

    def lists_values(self, label: Hashable) -> bool:
        return any(check.name == "isin" for check in self._checks(label))

    def forbids_gaps(self, label: Hashable) -> bool:
        return any(not rule.nullable for rule in _rules(self._strict, label))

    def steer(self, cells: Cells) -> Cells:
        """Give a column of numbers or times the schema's bounds, and make integers whole."""
        column = cells.column
        if not column.usable or column.levels is not None:
            return cells
        lows, highs = [column.low], [column.high]
        for check in self._checks(column.label):
            limits = check.statistics or {}
            # An open bound has no nearest allowed value, so the nearest observed one stands in.
            exact = column.kind is not Kind.TIME and check.name not in ("greater_than", "less_than")
            for bounds, end, extreme in ((lows, "min", np.nanmin), (highs, "max", np.nanmax)):
                bound = limits.get(f"{end}_value")
                if bound is not None:
                    closed = exact and limits.get(f"include_{end}", True)
                    bounds.append(float(bound - column.origin if closed else extreme(cells.values)))
        whole = any(_asks_for(rule, "int") for rule in _rules(self._strict, column.label))
        kind = Kind.WHOLE if whole else column.kind
        return cells._replace(column=replace(column, kind=kind, low=max(lows), high=min(highs)))

    def check_input(self, frame: pd.DataFrame) -> None:
        if failures := self._failures(frame):
            raise ImputeError(
                f"The table breaks its schema: {failures}. Observed values are never altered: "
                "correct them, or turn them into gaps with df.impute.mark_missing()."
            )

    def check_output(self, frame: pd.DataFrame) -> None:
        if failures := self._failures(frame):
            raise ImputeError(
                f"The filled table would break its schema: {failures}. Only ranges and lists of "
                "allowed values steer the fills: state the rule as one, or exclude= the column."
            )

    def _checks(self, label: Hashable) -> list[Any]:
        own = [check for rule in _rules(self._strict, label) for check in rule.checks]
        return own + list(self._strict.checks)

    def _failures(self, frame: pd.DataFrame) -> str:
        from pandera.errors import SchemaErrors

        try:
            self._lenient.validate(frame, lazy=True)
        except SchemaErrors as errors:
            cases = errors.failure_cases
        else:
            return ""
        # A rule across columns cannot be judged in a row that has a gap.
        across = cases["schema_context"] == "DataFrameSchema"
        gappy = cases["index"].isin(frame.index[frame.isna().any(axis=1)])
        cases = cases[~(across & gappy)]
        shown = [_describe(case) for _, case in cases.head(_MOST_FAILURES_SHOWN).iterrows()]
        hidden = len(cases) - len(shown)
        return "; ".join(shown) + (f"; and {hidden} more" if hidden else "")


def _describe(case: Series) -> str:
    place = [
        f"{name} {listed([case[key]])}"
        for name, key in (("column", "column"), ("row", "index"))
        if pd.isna(case[key]) is not True
    ]
    return (
        f"{', '.join(place) or 'the table'}: {listed([case['failure_case']])} fails {case['check']}"
    )


def _rules(schema: Any, label: Hashable) -> Iterator[Any]:
    for name, rule in schema.columns.items():
        if re.match(name, str(label)) if rule.regex and isinstance(name, str) else name == label:
            yield rule


def _asks_for(rule: Any, family: str) -> bool:
    return str(rule.dtype).lower().removeprefix("u").startswith(family) and "interval" not in str(
        rule.dtype
    )


def _lenient(schema: Any, frame: pd.DataFrame) -> Any:
    """A copy that allows gaps, and that only checks: it coerces, parses, adds and drops nothing."""
    lenient = copy.deepcopy(schema)
    for label, series in frame.items():
        for rule in _rules(lenient, label):
            if rule.coerce or lenient.coerce or _widened_for_gaps(series, rule):
                rule.dtype = None
    for rule in lenient.columns.values():
        rule.nullable, rule.coerce, rule.default, rule.parsers = True, False, None, []
        rule.drop_invalid_rows = False
    lenient.coerce, lenient.parsers = False, []
    lenient.add_missing_columns = lenient.drop_invalid_rows = False
    lenient.strict = lenient.strict is True
    return lenient


def _widened_for_gaps(series: Series, rule: Any) -> bool:
    """Whether integers or bools sit in another dtype, as they must once they have a gap."""
    family = family_of(series)
    if _asks_for(rule, "bool"):
        return family is Family.BOOL
    if not _asks_for(rule, "int") or family not in NUMBERS:
        return False
    values = as_floats(series)
    return bool(np.array_equal(values, np.rint(values), equal_nan=True))

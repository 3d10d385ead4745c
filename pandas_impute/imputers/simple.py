"""Fill each column with one statistic of its own."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from pandas_impute.engine import statistics
from pandas_impute.engine.arrays import Floats, Ints
from pandas_impute.imputers.base import BaseImputer
from pandas_impute.table.groups import NO_GROUP
from pandas_impute.table.labels import Labels
from pandas_impute.table.table import Fill, Table


class StatisticImputer(BaseImputer):
    _statistic: ClassVar[Callable[[Floats, Ints | None, int], Floats]]

    def __init__(
        self,
        *,
        by: Labels = None,
        columns: Labels = None,
        exclude: Labels = None,
        schema: Any = None,
        add_indicator: bool = False,
    ) -> None:
        self.by = by
        self.columns = columns
        self.exclude = exclude
        self.schema = schema
        self.add_indicator = add_indicator

    def _learn(self, table: Table) -> None:
        self.statistics_ = {position: self._measure(table, position) for position in table.targets}

    def _apply(self, table: Table) -> dict[int, Fill]:
        return _spread(table, self.statistics_.__getitem__)

    def _fill_once(self, table: Table) -> dict[int, Fill]:
        return _spread(table, lambda position: self._measure(table, position))

    def _measure(self, table: Table, position: int) -> Floats:
        """The column's encoded fill for each group."""
        column, values, missing = table.cells[position]
        statistic = statistics.modes if column.n_levels else type(self)._statistic
        if not table.groups.keys:
            return statistic(values[~missing], None, 1)
        counted = ~missing & (table.groups.codes != NO_GROUP)
        return statistic(values[counted], table.groups.codes[counted], table.groups.count)


def _spread(table: Table, by_group: Callable[[int], Floats]) -> dict[int, Fill]:
    fills = {}
    for position in table.targets:
        if len(rows := table.gaps(position)):
            # The extra entry at the end serves the rows in no group.
            fills[position] = Fill(
                rows, np.append(by_group(position), np.nan)[table.groups.codes[rows]]
            )
    return fills


class MeanImputer(StatisticImputer):
    """The mean of each number and the most frequent level of each category.

    The options are those of `df.impute.mean`, and `add_indicator`.
    """

    _statistic = statistics.means


class MedianImputer(StatisticImputer):
    """The median of each number and the most frequent level of each category.

    The options are those of `df.impute.median`, and `add_indicator`.
    """

    _statistic = statistics.medians


class ModeImputer(StatisticImputer):
    """The most frequent value of each column.

    The options are those of `df.impute.mode`, and `add_indicator`.
    """

    _statistic = statistics.modes

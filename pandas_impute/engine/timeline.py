"""Rows laid end to end, group after group and in order of time, and the readings around gaps.

A row's position on the timeline is its place.
"""

from typing import NamedTuple

import numpy as np

from pandas_impute.engine.arrays import Array, Bools, Floats, Ints
from pandas_impute.engine.grouping import sort_by_group

NONE = -1


class Around(NamedTuple):
    """Places: of gaps, and of their group's nearest reading on each side."""

    gaps: Ints
    before: Ints
    after: Ints


class Timeline:
    def __init__(self, groups: Ints, times: Array | None, placed: Bools) -> None:
        """Rows that are not `placed`, lacking a group or a time, are left off."""
        self.unplaced = np.flatnonzero(~placed)
        # None when the table is in order already, as most are: that saves a pass per column.
        self._rows: Ints | None = None
        self.groups, self._times = groups, times
        if len(self.unplaced):
            self._reorder(np.flatnonzero(placed))
        if (self.groups[1:] < self.groups[:-1]).any():
            self._reorder(sort_by_group(self.groups))
        self._opens_group = np.ones(len(self.groups) + 1, dtype=bool)
        self._opens_group[1:-1] = self.groups[1:] != self.groups[:-1]
        times = self._times
        if times is not None and ((times[1:] < times[:-1]) & ~self._opens_group[1:-1]).any():
            by_time = np.argsort(times, kind="stable")
            self._reorder(by_time[sort_by_group(self.groups[by_time])])

    def _reorder(self, places: Ints) -> None:
        self._rows, self.groups = self.rows(places), self.groups.take(places)
        self._times = None if self._times is None else self._times.take(places)

    def arrange(self, by_row: Array) -> Array:
        return by_row if self._rows is None else by_row.take(self._rows)

    def rows(self, places: Ints) -> Ints:
        return places if self._rows is None else self._rows.take(places)

    def distance(self, earlier: Ints, later: Ints) -> Floats:
        """Rows count as equally spaced when there are no times."""
        if self._times is not None:
            earlier, later = self._times.take(earlier), self._times.take(later)
        return np.subtract(later, earlier).astype(np.float64)

    def gaps(self, missing: Bools) -> Ints:
        return self.arrange(missing).nonzero()[0]

    def before(self, gaps: Ints) -> Ints:
        """For all of a column's gaps, the place of the group's last reading, or NONE."""
        return _beyond_runs(gaps, self._opens_group.take(gaps), -1)

    def after(self, gaps: Ints) -> Ints:
        """For all of a column's gaps, the place of the group's next reading, or NONE."""
        return _beyond_runs(gaps[::-1], self._opens_group[1:].take(gaps)[::-1], 1)[::-1]


def _beyond_runs(gaps: Ints, at_border: Bools, step: int) -> Ints:
    """The place a `step` from the first gap of each gap's run. Reads only the gaps, for speed."""
    beyond = gaps + step
    continues = np.flatnonzero((beyond[1:] == gaps[:-1]) & ~at_border[1:]) + 1
    beyond[at_border.nonzero()] = NONE
    seconds = continues * (np.diff(continues, prepend=-1) > 1)
    beyond[continues] = beyond.take(np.maximum.accumulate(seconds) - 1)
    return beyond

"""Rows laid end to end, group after group and in order of time, and the readings around gaps."""

from typing import NamedTuple

import numpy as np

from pandas_impute.engine.arrays import Array, Bools, Floats, Ints

NONE = -1


class Around(NamedTuple):
    """Places on a timeline: gaps, and their group's nearest reading on each side, or NONE."""

    gaps: Ints
    before: Ints
    after: Ints


class Timeline:
    def __init__(self, groups: Ints, times: Array | None, placed: Bools) -> None:
        """Rows that are not `placed`, lacking a group or a time, are left off."""
        self.unplaced = np.flatnonzero(~placed)
        # None when the table is in order already, as most are: that saves a pass per column.
        self._rows: Ints | None = None
        if len(self.unplaced) or not _in_order(groups, times):
            rows = np.flatnonzero(placed)
            keys = (groups[rows],) if times is None else (times[rows], groups[rows])
            self._rows = rows[np.lexsort(keys)]
        self.groups = self.arrange(groups)
        self._times = None if times is None else self.arrange(times)

    def arrange(self, by_row: Array) -> Array:
        return by_row if self._rows is None else by_row[self._rows]

    def rows(self, places: Ints) -> Ints:
        return places if self._rows is None else self._rows[places]

    def distance(self, earlier: Ints, later: Ints) -> Floats:
        """Rows count as equally spaced when there are no times."""
        if self._times is not None:
            earlier, later = self._times[earlier], self._times[later]
        return np.subtract(later, earlier).astype(np.float64)

    def around(self, missing: Bools) -> Around:
        """Works on the runs of gaps alone, so it is quick when gaps are few."""
        gaps = self.arrange(missing).nonzero()[0]
        starts_run = np.ones(len(gaps) + 1, dtype=bool)
        np.not_equal(gaps[1:], gaps[:-1] + 1, out=starts_run[1:-1])
        bounds = starts_run.nonzero()[0]
        run = np.cumsum(starts_run[:-1]) - 1
        before, after = (gaps[bounds[:-1]] - 1)[run], (gaps[bounds[1:] - 1] + 1)[run]
        after[after == len(self.groups)] = NONE
        if len(gaps) and self.groups[0] != self.groups[-1]:
            group = self.groups[gaps]
            before[self.groups[before] != group] = NONE
            after[self.groups[after] != group] = NONE
        return Around(gaps, before, after)


def _in_order(groups: Ints, times: Array | None) -> bool:
    if (groups[1:] < groups[:-1]).any():
        return False
    return times is None or not ((times[1:] < times[:-1]) & (groups[1:] == groups[:-1])).any()

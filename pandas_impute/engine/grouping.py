"""Rows sorted into groups."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pandas_impute.engine.arrays import Array, Ints

NO_GROUP = -1


@dataclass(frozen=True)
class Groups:
    codes: Ints  # each row's group, or NO_GROUP where a part of its key is missing
    keys: list[Array]  # for each label in `by`, its value in each group; without `by`, empty

    @property
    def count(self) -> int:
        return len(self.keys[0]) if self.keys else 1

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.codes + 1, minlength=self.count + 1)[1:]

    @cached_property
    def order(self) -> Ints:
        """The rows that have a group, group after group."""
        return sort_by_group(self.codes)[np.count_nonzero(self.codes == NO_GROUP) :]

    def rows(self) -> list[Ints]:
        """The rows of each group that has any."""
        if not self.keys:
            return [np.arange(len(self.codes))] if len(self.codes) else []
        return np.split(self.order, np.cumsum(self.sizes[self.sizes > 0]))[:-1]

    @cached_property
    def stacks(self) -> list[tuple[Ints, Ints]]:
        """For each size of group: those groups, and their rows as a matrix with a line for each."""
        starts = np.cumsum(self.sizes) - self.sizes
        stacks = []
        for size in np.unique(self.sizes[self.sizes > 0]):
            groups = np.flatnonzero(self.sizes == size)
            stacks.append((groups, self.order[starts[groups, None] + np.arange(size)]))
        return stacks


def sort_by_group(codes: Ints) -> Ints:
    """A stable argsort. Sorting code and row packed in one integer is many times quicker."""
    rows = np.arange(len(codes))
    if (codes[1:] >= codes[:-1]).all():
        return rows
    packed = codes << 32
    packed |= rows
    packed.sort()
    packed &= 0xFFFFFFFF
    return packed

"""Which group of `by` each row belongs to."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pandas_impute.engine.arrays import Array, Ints
from pandas_impute.errors import ImputeError, listed
from pandas_impute.table.labels import Labels, as_list, key_values

NO_GROUP = -1


class Groups(NamedTuple):
    codes: Ints  # each row's group, or NO_GROUP where a part of its key is missing
    keys: list[Array]  # for each label in `by`, its value in each group

    @property
    def count(self) -> int:  # type: ignore[override]
        return len(self.keys[0]) if self.keys else 1

    def rows(self) -> list[Ints]:
        """The rows of each group."""
        order = np.argsort(self.codes, kind="stable")
        return np.split(order, np.searchsorted(self.codes[order], np.arange(self.count)))[1:]


def find_groups(frame: pd.DataFrame, by: Labels) -> Groups:
    """The groups in order of first appearance. Without `by`, all rows are one group."""
    groups = Groups(np.zeros(len(frame), dtype=np.intp), [])
    for label in as_list(frame, by):
        codes, seen = pd.factorize(key_values(frame, label, "by"))
        values = seen.to_numpy()
        if not groups.keys:
            groups = Groups(codes, [values])
            continue
        keyed = (groups.codes != NO_GROUP) & (codes != NO_GROUP)
        combined = np.full(len(frame), NO_GROUP)
        combined[keyed], pairs = pd.factorize((groups.codes * len(values) + codes)[keyed])
        outer, inner = np.divmod(pairs, max(len(values), 1))
        groups = Groups(combined, [*(key[outer] for key in groups.keys), values[inner]])
    return groups


def match_groups(frame: pd.DataFrame, by: Labels, fitted: list[Array]) -> Groups:
    """The rows' groups, numbered as they were at `fit`."""
    groups = find_groups(frame, by)
    if not fitted:
        return groups
    keys = _as_index(groups.keys)
    numbers = _as_index(fitted).get_indexer(keys)
    if (numbers < 0).any():
        raise ImputeError(
            f"by={by!r} has groups that fit never saw: {listed(keys[numbers < 0])}. Groups do not "
            "borrow from each other, so fit on rows of every group, or leave out by=."
        )
    return Groups(np.append(numbers, NO_GROUP)[groups.codes], fitted)


def _as_index(keys: list[Array]) -> pd.Index:
    return pd.MultiIndex.from_arrays(keys) if len(keys) > 1 else pd.Index(keys[0])

"""The mean, median or mode of each group's observed values; NaN for a group with none."""

import numpy as np

from pandas_impute.engine.arrays import Floats, Ints


def means(observed: Floats, groups: Ints | None, n_groups: int) -> Floats:
    if groups is None:
        return np.array([observed.mean()])
    sizes = np.bincount(groups, minlength=n_groups)
    return np.bincount(groups, observed, n_groups) / np.where(sizes, sizes, np.nan)


def medians(observed: Floats, groups: Ints | None, n_groups: int) -> Floats:
    if groups is None:
        middle = len(observed) // 2
        split = np.partition(observed, middle)
        below = split[middle] if len(observed) % 2 else split[:middle].max()
        return np.array([(below + split[middle]) / 2])
    ranked = _sorted_within(observed, groups)
    sizes = np.bincount(groups, minlength=n_groups)
    starts = np.cumsum(sizes) - sizes
    ranked = np.append(ranked, np.nan)
    middles = (ranked[starts + (sizes - 1) // 2] + ranked[starts + sizes // 2]) / 2
    return np.where(sizes, middles, np.nan)


def modes(observed: Floats, groups: Ints | None, n_groups: int) -> Floats:
    """Of tied values the smallest, so that row order does not matter."""
    if groups is None:
        values, counts = np.unique(observed, return_counts=True)
        return values[[counts.argmax()]]
    values, ranks = np.unique(observed, return_inverse=True)
    pairs, counts = np.unique(groups * len(values) + ranks, return_counts=True)
    group, rank = np.divmod(pairs, max(len(values), 1))
    best_first = np.lexsort((-counts, group))
    present, first = np.unique(group[best_first], return_index=True)
    result = np.full(n_groups, np.nan)
    result[present] = values[rank[best_first[first]]]
    return result


def _sorted_within(observed: Floats, groups: Ints) -> Floats:
    """Values by group and then by size. Two plain sorts beat `lexsort` several times over."""
    order = np.argsort(observed)
    keys = np.sort(groups[order] << 32 | np.arange(len(order)))
    return observed[order[keys & 0xFFFFFFFF]]

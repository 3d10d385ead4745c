"""Multivariate normals on rows with gaps."""

from typing import NamedTuple

import numpy as np

from pandas_impute.engine.arrays import Floats, Ints
from pandas_impute.engine.gaussian import kernels


class Conditional(NamedTuple):
    completed: Floats  # the rows, with conditional means in the gaps and the hidden columns
    variances: Floats  # of the last hidden column
    log_densities: Floats  # of the known cells, less the normal's own constant; if asked for
    uncertainty: Floats  # per normal, the weighted sum of the gaps' covariances; if weighted


def condition(
    values: Floats,
    means: Floats,
    precisions: Floats,
    which: Ints,
    hidden: range = range(0),
    *,
    densities: bool = False,
    weights: Floats | None = None,
) -> Conditional:
    """Condition each row on its known cells, under the normal numbered `which[row]`."""
    n_rows, width = values.shape
    result = Conditional(
        np.empty((n_rows, width)),
        np.empty(n_rows),
        np.empty(n_rows if densities else 0),
        np.zeros((0 if weights is None else len(means), width, width)),
    )
    kernels.condition(
        np.ascontiguousarray(values),
        hidden.start,
        hidden.stop,
        which,
        np.ascontiguousarray(means),
        np.ascontiguousarray(precisions),
        *result[:3],
        np.empty(0) if weights is None else np.ascontiguousarray(weights),
        result.uncertainty,
        np.empty(width * (width + 2)),
        np.empty(width + 1, np.intp),
    )
    both = result.uncertainty + result.uncertainty.swapaxes(1, 2)  # The kernel fills one triangle.
    return result._replace(uncertainty=both / (1 + np.eye(width)) if len(both) else both)


def fit_normal(
    values: Floats, *, ridge: float = 1e-8, max_iter: int = 500, tolerance: float = 1e-6
) -> tuple[Floats, Floats]:
    """The maximum likelihood mean and covariance of standardised columns with NaN, by EM."""
    n_rows, width = values.shape
    values, first, weights = (
        np.ascontiguousarray(values),
        np.zeros(n_rows, np.intp),
        np.ones(n_rows),
    )
    mean, covariance = np.zeros(width), np.eye(width)
    for _ in range(max_iter):
        step = condition(
            values, mean[None], np.linalg.inv(covariance)[None], first, weights=weights
        )
        previous, mean = covariance, step.completed.mean(axis=0)
        centred = step.completed - mean
        covariance = (centred.T @ centred + step.uncertainty[0]) / n_rows + ridge * np.eye(width)
        if np.abs(covariance - previous).max() < tolerance:
            break
    return mean, covariance

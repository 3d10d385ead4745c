"""The distribution of a row's unknown cells, given its known ones, under a multivariate normal.

With the precision matrix P, the unknown cells M have covariance inv(P[M, M]), so the work per
row grows with the cube of its gaps and not of its columns.
"""

from typing import Any

import numpy as np

from pandas_impute.engine.arrays import Floats, Ints
from pandas_impute.engine.jit import helper, kernel
from pandas_impute.engine.lanes import pointer


@helper
def _dot(a: Any, a_start: int, b: Any, b_start: int, length: int) -> float:
    total = 0.0
    for i in range(length):
        total += a[a_start + i] * b[b_start + i]
    return total


@helper
def _factor(precision: Any, start: int, width: int, unknown: Any, m: int, factor: Any) -> float:
    """The m by m Cholesky factor of P[M, M], with its diagonal inverted; log of its determinant."""
    log_determinant, product = 0.0, 1.0
    for i in range(m):
        for j in range(i + 1):
            rest = precision[start + unknown[i] * width + unknown[j]]
            for k in range(j):
                rest -= factor[i * m + k] * factor[j * m + k]
            factor[i * m + j] = rest * factor[j * m + j] if j < i else 1 / np.sqrt(rest)
        product *= factor[i * m + i]
        if i % 16 == 15:  # Logarithms are slow, and a longer product could underflow.
            log_determinant, product = log_determinant - np.log(product), 1.0
    return float(log_determinant - np.log(product))


@helper
def _solve(factor: Any, m: int, vector: Any, first: int) -> None:
    """Solve P[M, M] x = vector in place, from `first` on; the entries before it are zero."""
    for i in range(first, m):
        rest = vector[i]
        for k in range(first, i):
            rest -= factor[i * m + k] * vector[k]
        vector[i] = rest * factor[i * m + i]
    for i in range(m - 1, first - 1, -1):
        vector[i] *= factor[i * m + i]
        for k in range(first, i):
            vector[k] -= factor[i * m + k] * vector[i]


@kernel
def condition(
    values: Floats,
    hidden_start: int,
    hidden_stop: int,
    which: Ints,
    means: Floats,
    precisions: Floats,
    completed: Floats,
    variances: Floats,
    log_densities: Floats,
    weights: Floats,
    uncertainty: Floats,
    scratch: Floats,
    unknown_space: Ints,
) -> None:
    """Complete each row under the normal `which[row]`, as if the hidden columns were gaps too.

    Writes the conditional means to `completed`, and the variance of the last unknown cell, which
    is the last hidden one if any, to `variances`. Unless they are empty, `log_densities` gets the
    density of the known cells, less the normal's own constant, and `uncertainty[which[row]]` has
    the unknown cells' covariance added, times `weights[row]`.
    """
    n_rows, width = values.shape
    cells, mean_of, precision = pointer(values), pointer(means), pointer(precisions)
    unknown, out = pointer(unknown_space), pointer(completed)
    centred, vector, factor = (
        pointer(scratch),
        pointer(scratch[width:]),
        pointer(scratch[2 * width :]),
    )
    for row in range(n_rows):
        normal, m = which[row], 0
        start = normal * width * width
        for j in range(width):
            cell = cells[row * width + j]
            is_hidden = (j >= hidden_start) & (j < hidden_stop)
            centred[j] = cell - mean_of[normal * width + j] if (cell == cell) > is_hidden else 0.0
            unknown[m] = j
            m += (cell != cell) > is_hidden
        for j in range(hidden_start, hidden_stop):
            unknown[m] = j
            m += 1

        log_determinant = _factor(precision, start, width, unknown, m, factor)
        for i in range(m):
            vector[i] = -_dot(precision, start + unknown[i] * width, centred, 0, width)
        _solve(factor, m, vector, 0)
        for i in range(m):
            centred[unknown[i]] = vector[i]
        for j in range(width):
            out[row * width + j] = centred[j] + mean_of[normal * width + j]
        variances[row] = factor[m * m - 1] ** 2 if m else 0.0

        if len(log_densities):
            distance = 0.0
            for j in range(width):
                distance += centred[j] * _dot(precision, start + j * width, centred, 0, width)
            log_densities[row] = -distance / 2 - log_determinant
        if len(uncertainty) and weights[row] > 1e-4:
            for i in range(m):
                for k in range(i, m):
                    vector[k] = k == i
                _solve(factor, m, vector, i)
                for k in range(i, m):
                    uncertainty[normal, unknown[k], unknown[i]] += weights[row] * vector[k]

"""Normals and mixtures of normals, on several scales, that predict any cell from its row.

Each comes in versions that leave out one fold of the rows, so that a row can be predicted by a
model that never saw it.
"""

from typing import NamedTuple

import numpy as np

from pandas_impute.engine.arrays import Floats, Ints, State
from pandas_impute.engine.blend import scales
from pandas_impute.engine.gaussian import mixture, normal
from pandas_impute.engine.gaussian.kernels import ALL
from pandas_impute.engine.matrix import Matrix
from pandas_impute.engine.workers import Workers

_MIXTURE_FOLDS = 4
_NORMAL_FOLDS = 8
_MOST_ROWS = 20_000  # to fit to
_WIDEST_MIXTURE = 100
_FEWEST_MIXTURE_ROWS = 80


class Opinion(NamedTuple):
    """What the committee makes of some rows, with one column hidden."""

    predictions: list[Floats]  # each normal's and then the mixtures' average: rows by outcomes
    completed: Floats  # the average of the scales, with the gaps completed
    doubt: Floats  # the standard deviation of the hidden cell


class Committee:
    def __init__(self, state: State) -> None:
        self.scales: list[list[State]] = state["scales"]
        self._normals: list[State] = state["normals"]
        self._mixtures = [mixture.align(stack) for stack in state["mixtures"]]

    def state(self) -> State:
        """For new rows, which need no normal that leaves a fold out."""
        normals = [{key: part[-1:].copy() for key, part in each.items()} for each in self._normals]
        return {"scales": self.scales, "normals": normals, "mixtures": self._mixtures}

    def rescale(self, values: Floats) -> list[Floats]:
        return [scales.apply(each, values) for each in self.scales]

    def consult(self, rescaled: list[Floats], tickets: Ints, column: int) -> Opinion:
        """A row with a ticket meets the models that never saw it, and one with ALL meets all."""
        hidden = range(*self.scales[0][column]["span"])
        predictions, found = [], []
        for warp, normals in enumerate(self._normals):
            which = np.where(
                tickets == ALL, len(normals["means"]) - 1, _fold(tickets, 0, _NORMAL_FOLDS)
            )
            found.append(normal.condition(normals, rescaled[warp], which, hidden))
            predictions.append(scales.expected(self.scales[warp][column], *found[-1]))
        if self._mixtures:
            found, mixed = [], []
            for number, stack in enumerate(self._mixtures):
                warp = number % len(self.scales)
                which = np.where(tickets == ALL, ALL, _fold(tickets, number + 1, _MIXTURE_FOLDS))
                found.append(mixture.condition(stack, rescaled[warp], which, hidden))
                mixed.append(scales.expected(self.scales[warp][column], *found[-1]))
            predictions.append(sum(mixed[1:], mixed[0]) / len(mixed))
        completed, variances = (
            sum(part[1:], part[0]) / len(part) for part in zip(*found, strict=True)
        )
        return Opinion(predictions, completed, np.sqrt(variances))


def convene(
    matrix: Matrix, n_mixtures: int, workers: Workers, rng: np.random.Generator
) -> tuple[Committee, Ints]:
    """Fit a committee. Also returns each row's ticket, a random number that decides its folds."""
    tickets = rng.integers(2**62, size=matrix.n_rows)
    sample = np.sort(rng.permutation(matrix.n_rows)[:_MOST_ROWS])

    def fit_normals(warp: str) -> State:
        scale = scales.learn(matrix, warp)
        values = scales.apply(scale, matrix.values[sample])
        n_rows, width = values.shape
        # Next to nothing when rows are plenty, and strong when they are few for the columns.
        ridge = (0.3 + 0.7 * width * min(4 * width / n_rows, 1) ** 2) / n_rows
        mean, covariance = normal.fit_normal(values, ridge=ridge, max_iter=12, tolerance=1e-3)
        folds = _fold(tickets[sample], 0, _NORMAL_FOLDS)
        normals = normal.leave_folds_out(values, folds, _NORMAL_FOLDS, mean, covariance, ridge)
        completed = normal.condition(normals, values, folds, range(0)).completed
        return {
            "scale": scale,
            "normals": normals,
            "values": values,
            "completed": completed,
            "covariance": covariance,
        }

    fits = workers.map(fit_normals, scales.WARPS)
    workers.advance(0.2)
    n_rows, width = fits[0]["values"].shape
    if width > _WIDEST_MIXTURE or n_rows < max(3 * width, _FEWEST_MIXTURE_ROWS):
        n_mixtures = 0
    streams = rng.spawn(n_mixtures * _MIXTURE_FOLDS)

    def fit_mixture(task: int) -> State:
        number, fold = divmod(task, _MIXTURE_FOLDS)
        fit, rows = (
            fits[number % len(fits)],
            _fold(tickets[sample], number + 1, _MIXTURE_FOLDS) != fold,
        )
        workers.advance(0.8 / len(streams))
        return mixture.fit_mixture(
            fit["values"][rows], fit["completed"][rows], fit["covariance"], streams[task]
        )

    mixtures = workers.map(fit_mixture, range(len(streams)))
    state = {
        "scales": [fit["scale"] for fit in fits],
        "normals": [fit["normals"] for fit in fits],
        "mixtures": [
            mixture.stack(mixtures[first : first + _MIXTURE_FOLDS])
            for first in range(0, len(mixtures), _MIXTURE_FOLDS)
        ],
    }
    return Committee(state), tickets


def _fold(tickets: Ints, draw: int, n_folds: int) -> Ints:
    """Each draw reads other bits of the tickets, and so splits the rows in another way."""
    return (tickets >> 4 * draw) % n_folds

"""One column's blend: the committee's predictions, a forest, and a forest on their residuals."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from pandas_impute.engine import forest
from pandas_impute.engine.arrays import Array, Floats, State
from pandas_impute.engine.blend.evidence import Evidence
from pandas_impute.engine.forest import columns
from pandas_impute.engine.workers import Workers

_ROWS_OF_DOUBT = 20  # The weights are evened out as if by this many rows.
_PILOT_TREES = 8


class Grower(NamedTuple):
    """Grows forests that answer for every row: out of bag where they learnt from it."""

    n_trees: int
    keep: bool
    workers: Workers
    rng: np.random.Generator

    def __call__(
        self, bins: forest.Bins, target: forest.Target, is_category: bool
    ) -> tuple[Array, State]:
        is_asked = np.ones(bins.n_rows, dtype=bool)
        is_asked[target.training] = False
        asked, predictors = np.flatnonzero(is_asked), np.ones(bins.n_columns, dtype=bool)
        seeds = self.rng.bit_generator.random_raw(_PILOT_TREES + self.n_trees)
        shape = columns.shape_for(columns.UNKNOWN_NOISE, is_category)
        pilot = forest.grow(
            bins,
            target,
            predictors,
            asked[:0],
            shape,
            seeds[:_PILOT_TREES],
            self.workers,
            n_checked=columns.ROWS_TO_MEASURE_NOISE,
        )
        shape = columns.shape_for(columns.measure_noise(target, pilot), is_category)
        grown = forest.grow(
            bins,
            target,
            predictors,
            asked,
            shape,
            seeds[_PILOT_TREES:],
            self.workers,
            n_checked=bins.n_rows,
            keep=self.keep,
        )
        answers = np.empty((self.n_trees, bins.n_rows), np.float32)
        answers[:, asked], answers[:, grown.checked] = grown.answers, grown.out_of_bag
        return answers, grown.trees


def learn(evidence: Evidence, truth: Floats, n_levels: int, grow: Grower) -> tuple[Floats, State]:
    """Predict every row, the observed ones out of bag.

    `truth` and the result are in standard deviations for a number. For a category they are the
    places of its levels in order of frequency, which is the order of the committee's outcomes.
    """
    answers, forests = [], []
    for base in _bases(evidence, n_levels):
        by_vote = n_levels > 2
        target = forest.Target.of(truth - base, donors=truth if by_vote else None, nominal=by_vote)
        found, trees = grow(evidence.bins, target, n_levels > 0)
        answers.append(found)
        forests.append(trees)
    members, observed = _members(evidence, answers, n_levels), ~np.isnan(truth)
    n_outcomes = members[0].shape[1]
    outcomes = (
        truth[observed, None] == np.arange(n_outcomes) if n_outcomes > 1 else truth[observed, None]
    )
    weights = _weigh(
        np.array([(member[observed] - outcomes).ravel() for member in members]), observed.sum()
    )
    return _blend(members, weights), {"forests": forests, "weights": weights}


def predict(evidence: Evidence, model: State, n_levels: int, workers: Workers) -> Floats:
    rows = np.arange(evidence.bins.n_rows)
    answers = [forest.predict(evidence.bins, trees, rows, workers) for trees in model["forests"]]
    return _blend(_members(evidence, answers, n_levels), model["weights"])


def _bases(evidence: Evidence, n_levels: int) -> list[Floats]:
    """What each forest starts from: nothing, or the committee's best prediction."""
    nothing = np.zeros(evidence.bins.n_rows)
    return [nothing] if n_levels > 2 else [nothing, evidence.predictions[-1][:, -1]]


def _members(evidence: Evidence, answers: list[Array], n_levels: int) -> list[Floats]:
    """Each model's prediction, as rows by outcomes."""
    committee = evidence.predictions
    n_outcomes = committee[0].shape[1]
    if (
        n_levels > n_outcomes
    ):  # The committee knows only the frequent levels; the vote stands alone.
        return [np.nan_to_num(columns.most_voted(answers[0]))[:, None]]
    if n_levels > 2:
        votes = np.column_stack([(answers[0] == level).sum(axis=0) for level in range(n_levels)])
        return [*committee, votes / np.maximum(votes.sum(axis=1, keepdims=True), 1)]
    guesses = [
        base + np.nan_to_num(columns.mean_answer(each))
        for base, each in zip(_bases(evidence, n_levels), answers, strict=True)
    ]
    return [
        *committee,
        *(np.column_stack([1 - guess, guess])[:, -n_outcomes:] for guess in guesses),
    ]


def _weigh(errors: Floats, n_rows: int) -> Floats:
    """The weights, not negative and summing to one, that give the least squared error."""
    moments = errors @ errors.T / errors.shape[1]
    moments += np.diag(np.diag(moments) * (_ROWS_OF_DOUBT / n_rows + 1e-6) + 1e-14)
    root = np.linalg.cholesky(moments)
    weights: Floats = nnls(root.T, np.linalg.solve(root, np.ones(len(root))))[0]
    return weights / weights.sum()  # type: ignore[no-any-return]


def _blend(members: list[Floats], weights: Floats) -> Floats:
    outcomes: Floats = np.sum(
        [weight * member for weight, member in zip(weights, members, strict=True)], axis=0
    )
    return outcomes[:, 0] if outcomes.shape[1] == 1 else outcomes.argmax(axis=1).astype(np.float64)

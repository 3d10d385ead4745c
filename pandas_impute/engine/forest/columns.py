"""A column of the matrix as a forest's target, and the trees' answers as its values."""

import numpy as np

from pandas_impute.engine.arrays import Array, Floats
from pandas_impute.engine.forest.growing import Grown, Shape, Target
from pandas_impute.engine.matrix import Matrix

# For a column's first trees, which measure its noise.
UNKNOWN_NOISE = 0.5
ROWS_TO_MEASURE_NOISE = 400


def target_for(matrix: Matrix, column: int) -> Target:
    """Numbers are standardised. Two levels are learnt as a probability, and more by vote."""
    values, n_levels = matrix.values[:, column], matrix.n_levels[column]
    if n_levels > 2:
        return Target.of(values, donors=values, nominal=bool(matrix.nominal[column]))
    return Target.of(values if n_levels else (values - matrix.mean[column]) / matrix.scale[column])


def measure_noise(target: Target, grown: Grown) -> float:
    """Single trees' out-of-bag error, from 0 for none to 1 for as much as guessing gives."""
    answered = ~np.isnan(grown.out_of_bag)
    if target.labels is None:
        errors = np.square(grown.out_of_bag - target.scores[grown.checked])
        # A leaf of a few rows, drawn blindly, errs by a quarter more than the mean does.
        guessing = 1.25 * target.scores[target.training].var()
    else:
        errors = grown.out_of_bag != target.labels[grown.checked]
        counts = np.bincount(target.labels[target.training].astype(np.intp))
        guessing = 1 - np.square(counts / counts.sum()).sum()
    if not guessing or not answered.any():
        return UNKNOWN_NOISE
    return min(float(errors[answered].mean() / guessing), 1.0)


def shape_for(noise: float, is_category: bool) -> Shape:
    """Deep, greedy trees for a column that can be predicted; small, varied ones for a noisy one."""
    if is_category:  # Classes tend to have sharp borders, which more cuts find.
        return Shape(
            column_share=1 - 0.3 * noise,
            min_split=round(2 + 5 * noise),
            row_share=0.7 - 0.2 * noise,
            n_cuts=3,
        )
    return Shape(
        column_share=0.9 - 0.65 * noise,
        min_split=round(3 + 12 * noise),
        row_share=0.75 - 0.35 * noise,
        n_cuts=2,
    )


def verdict(answers: Array, n_levels: int, mean: float, scale: float) -> Floats:
    """What the trees say together of each row. NaN answers do not count."""
    if n_levels > 2:
        return most_voted(answers)
    average = mean_answer(answers)
    return np.rint(average) if n_levels else mean + scale * average


def mean_answer(answers: Array) -> Floats:
    """NaN where no tree answered."""
    # NumPy sums a lone row in another order; float64 keeps that from showing in float32 answers.
    means: Floats = answers.sum(axis=0, dtype=np.float64) / len(answers)
    if np.isnan(means).any():
        counts = len(answers) - np.isnan(answers).sum(axis=0)
        means = np.nansum(answers, axis=0, dtype=np.float64) / np.where(counts, counts, np.nan)
    return means


def most_voted(answers: Array) -> Floats:
    """Finds the longest run in each row's sorted votes, so any number of levels costs the same."""
    votes = np.sort(np.ascontiguousarray(answers.T), axis=1)
    places = np.arange(votes.shape[1], dtype=np.int32)
    starts_run = np.ones(votes.shape, dtype=bool)
    np.not_equal(votes[:, 1:], votes[:, :-1], out=starts_run[:, 1:])
    run_lengths = places - np.maximum.accumulate(starts_run * places, axis=1)
    winners: Floats = votes[np.arange(len(votes)), run_lengths.argmax(axis=1)].astype(np.float64)
    return winners

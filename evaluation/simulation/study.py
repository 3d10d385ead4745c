"""Repeat a scenario with one way of handling the gaps, and measure bias and coverage."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

import pandas_impute
from evaluation.simulation.fitters import analyse
from evaluation.simulation.r_mice import r_mice_fills

M = 10
OURS, PEER, COMPLETE_CASES, SINGLE_FILL = "multiple", "R mice", "complete cases", "missforest"
METHODS = [OURS, PEER, COMPLETE_CASES, SINGLE_FILL]


def simulate(scenario, method, repeats):
    """Bias (% of the coefficient), coverage (%), their Monte Carlo errors, and interval width."""
    studies = [scenario.sample(repeat) for repeat in repeats]
    if method == PEER:
        model = "cart" if scenario.analysis == "interaction" else "default"
        all_fills = r_mice_fills(scenario, studies, M, model)
    else:
        all_fills = (_fills(scenario, method, *one) for one in zip(studies, repeats, strict=True))
    intervals = [_interval(scenario, *one) for one in zip(studies, all_fills, strict=True)]
    estimate, low, high = np.transpose(intervals)
    error = 100 * (estimate / scenario.truth - 1)
    covered = 100.0 * ((low <= scenario.truth) & (scenario.truth <= high))
    return pd.Series(
        {
            "bias": error.mean(),
            "bias_error": error.std(ddof=1) / np.sqrt(len(studies)),
            "coverage": covered.mean(),
            "coverage_error": covered.std(ddof=1) / np.sqrt(len(studies)),
            "width": (high - low).mean(),
        }
    )


def misses(result):
    """How far bias lies beyond 3%, and coverage outside 93 to 97%."""
    beyond = {"bias": abs(result["bias"]) - 3, "coverage": abs(result["coverage"] - 95) - 2}
    return {measure: excess for measure, excess in beyond.items() if excess > 1e-9}


def meets_target(ours, peer):
    """On target or, where R mice is not, within two Monte Carlo errors of it or better."""
    return all(
        measure in misses(peer) and excess <= misses(peer)[measure] + 2 * peer[f"{measure}_error"]
        for measure, excess in misses(ours).items()
    )


def _fills(scenario, method, study, seed):
    if method == COMPLETE_CASES:
        return None
    if method == SINGLE_FILL:
        tables = [study.impute.missforest(random_state=seed, n_jobs=1)]
    else:
        options = {
            "cox": {"survival": ("time", "y")},
            "interaction": {"models": "forest", "max_iter": 1},  # exact, with gaps in one column
        }.get(scenario.analysis, {})
        tables = study.impute.multiple(M, random_state=seed, n_jobs=1, **options)
    gaps = study[scenario.incomplete].isna().to_numpy()
    return np.array([as_numbers(table[scenario.incomplete])[gaps] for table in tables])


def _interval(scenario, study, fills):
    if fills is None:
        study = study.dropna()
    m = 1 if fills is None else len(fills)
    columns = {name: np.tile(as_numbers(column), (m, 1)) for name, column in study.items()}
    if fills is not None:
        columns[scenario.incomplete][:, study[scenario.incomplete].isna()] = fills
    estimates, variances, df = analyse(scenario, columns)
    if m > 1:
        pooled = pandas_impute.pool(estimates, variances, df)
        return [pooled[name].item() for name in ("estimate", "ci_low", "ci_high")]
    margin = stdtrit(df, 0.975) * np.sqrt(variances[0])
    return estimates[0], estimates[0] - margin, estimates[0] + margin


def as_numbers(column):
    return (column.cat.codes if column.dtype == "category" else column).to_numpy(float)

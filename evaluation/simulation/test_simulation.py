"""The simulation in brief. `--full` runs 1,000 repeats, which narrows the tolerances."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import pandas_impute
from evaluation.simulation.fitters import analyse
from evaluation.simulation.scenarios import SCENARIOS, Scenario
from evaluation.simulation.study import (
    OURS,
    SINGLE_FILL,
    as_numbers,
    meets_target,
    simulate,
)

# Where R mice misses the target too, its bias and coverage (docs/simulation.md) set the bar.
R_MICE = {
    "cox-x-MAR": (11.0, 92.0),
    "interaction-x-MCAR": (5.9, 90.3),
    "interaction-x-MAR": (7.2, 85.2),
}


@pytest.fixture
def repeats(pytestconfig):
    return range(1000 if pytestconfig.getoption("full") else 100)


def coverage_error(coverage, repeats):
    return np.sqrt(coverage * (100 - coverage) / len(repeats))


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.name)
def test_intervals_cover_and_estimates_are_unbiased(scenario, repeats):
    result = simulate(scenario, OURS, repeats)
    bias, coverage = R_MICE.get(scenario.name, (3, 93))
    assert abs(result["bias"]) < bias + 2.5 * result["bias_error"]
    assert result["coverage"] > coverage - 2.5 * coverage_error(coverage, repeats)
    assert result["coverage"] < 97 + 2.5 * coverage_error(97, repeats)


@pytest.mark.parametrize("analysis", ["linear", "logistic"])
def test_gaps_in_three_columns_at_once(analysis, repeats):
    scenario, pooled = Scenario(analysis, "x", "MCAR"), []
    for seed in repeats:
        study = scenario.complete_study(np.random.default_rng(seed))
        gappy = study.impute.mask_mar(
            0.3, given="z", columns=["x", "group", "y"], random_state=seed
        )
        tables = list(gappy.impute.multiple(10, random_state=seed))
        columns = {name: np.array([as_numbers(table[name]) for table in tables]) for name in study}
        pooled.append(pandas_impute.pool(*analyse(scenario, columns)))
    pooled = pd.concat(pooled)
    errors = 100 * (pooled["estimate"] / scenario.truth - 1)
    coverage = (
        100 * ((pooled["ci_low"] < scenario.truth) & (scenario.truth < pooled["ci_high"])).mean()
    )
    print(f"bias {errors.mean():+.1f}%, coverage {coverage:.1f}%")
    assert abs(errors.mean()) < 3 + 2.5 * errors.sem()
    assert coverage > 93 - 2.5 * coverage_error(93, repeats)


def test_the_simulation_shows_up_a_single_fill():
    assert simulate(Scenario("linear", "y", "MAR"), SINGLE_FILL, range(100))["coverage"] < 86


@pytest.mark.parametrize(
    ("analysis", "fit"),
    [
        ("interaction", lambda d: smf.ols("y ~ x * z + group", d).fit()),
        ("logistic", lambda d: smf.logit("y ~ x + z + group", d).fit(disp=0)),
        ("cox", lambda d: smf.phreg("time ~ x + z + group", d, status=d["y"].to_numpy()).fit()),
    ],
)
def test_the_fast_fitters_match_statsmodels(analysis, fit):
    scenario = Scenario(analysis, "x", "MCAR")
    study = scenario.complete_study(np.random.default_rng(0))
    estimates, variances, _ = analyse(scenario, {k: as_numbers(v)[None] for k, v in study.items()})
    expected = fit(study)
    term = expected.model.exog_names.index(scenario.term)
    assert estimates[0] == pytest.approx(np.asarray(expected.params)[term], rel=1e-4)
    assert variances[0] == pytest.approx(np.asarray(expected.bse)[term] ** 2, rel=1e-4)


def test_only_a_miss_by_r_mice_excuses_ours():
    def result(bias, coverage):
        return {"bias": bias, "coverage": coverage, "bias_error": 0.5, "coverage_error": 0.5}

    assert meets_target(result(2.9, 93), result(0, 95))
    assert not meets_target(result(3.1, 95), result(2.9, 90))
    assert meets_target(result(-5.9, 89.5), result(5, 90))
    assert not meets_target(result(0, 88.5), result(0, 90))

"""The rule that judges the claims, on scores whose right verdict is known."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from evaluation.study.claims import Claim
from evaluation.study.verdicts import Verdict, judge


def runs(seed=0, **means):
    noise = np.random.default_rng(seed).normal(0, 0.01, (10, len(means)))
    return pd.DataFrame(noise + list(means.values()), columns=list(means))


def test_the_interval_is_that_of_the_paired_t_test():
    scores = runs(a=1.01, b=1)
    _, [step] = judge(scores, [("a", "b")])
    expected = stats.ttest_rel(scores["a"], scores["b"]).confidence_interval()
    assert (step.low, step.high) == pytest.approx(tuple(expected))


@pytest.mark.parametrize(
    ("errors", "verdict"),
    [
        ((1, 2, 3), Verdict.REPRODUCED),
        ((1, 1.025, 3), Verdict.NARROWLY_REPRODUCED),
        ((1, 1, 3), Verdict.TOO_CLOSE_TO_CALL),
        ((1, 3, 2), Verdict.CONTRADICTED),
        ((2, 2, 1), Verdict.CONTRADICTED),
    ],
)
def test_an_order_is_as_strong_as_its_weakest_step(errors, verdict):
    wide = runs(**dict(zip("abc", errors, strict=True))).rename_axis("repeat").reset_index()
    results = wide.melt("repeat", var_name="method", value_name="rmse").assign(rate=0.1)
    assert Claim("1", "toy", "0.1", "rmse", "", "a > b > c").judge(results)[0] is verdict


def test_chance_gives_few_verdicts_and_never_a_departure():
    verdicts = [judge(runs(seed, a=1, b=1), [("a", "b")])[0] for seed in range(400)]
    assert 0.02 < np.mean(np.array(verdicts) != 0) < 0.09
    assert not any(one.departs_from(other) for one in set(verdicts) for other in set(verdicts))


def test_a_firm_verdict_that_comes_or_goes_is_a_departure():
    assert Verdict.TOO_CLOSE_TO_CALL.departs_from(Verdict.REPRODUCED)
    assert Verdict.CONTRADICTED.departs_from(Verdict.TOO_CLOSE_TO_CALL)
    assert not Verdict.NARROWLY_REPRODUCED.departs_from(Verdict.REPRODUCED)

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from pandas_impute.errors import ImputeError
from pandas_impute.multiple.analyses import Analyses
from pandas_impute.multiple.pooling import pool

DATA = Path(__file__).parent / "data"
TABLES = [table for _, table in pd.read_csv(DATA / "completed.csv").groupby(".imp")]
POOLED_BY_R = pd.read_csv(DATA / "pooled_by_r.csv", index_col=["model", "term"])
FITS = {
    "linear": lambda d: smf.ols("y ~ g + x", d).fit(),
    "logistic": lambda d: smf.logit("died ~ g + x", d).fit(disp=0, tol=1e-12),
    "cox": lambda d: smf.phreg("time ~ g + x", d, status=d["died"].to_numpy()).fit(tol=1e-12),
}


def analyses(model="linear", **options):
    return Analyses(map(FITS[model], TABLES), **options)


def test_rubins_rules_by_hand():
    pooled = pool([1, 2, 3], [1, 1, 1]).iloc[0]
    assert pooled["estimate"] == 2
    assert pooled["std_error"] ** 2 == pytest.approx(7 / 3)
    assert pooled["df"] == pytest.approx(6.125)
    assert pool([1, 2, 3], [1, 1, 1], df_complete=10)["df"].item() == pytest.approx(2.278, abs=1e-3)


def test_equal_estimates_keep_the_complete_data_interval():
    pooled = pool([2, 2, 2], [1, 1, 1], df_complete=10)
    assert pooled["df"].item() == pytest.approx(8.462, abs=1e-3)
    assert pooled.notna().all(axis=None)
    assert pool([2, 2, 2], [1, 1, 1])["ci_high"].item() == pytest.approx(2 + 1.959964)


@pytest.mark.parametrize("model", FITS)
def test_pooled_figures_match_r_mice(model):
    pooled, expected = analyses(model).pool(0.95), POOLED_BY_R.loc[model]
    assert list(pooled.columns) == list(expected.columns)
    assert list(pooled.index[-3:]) == ["g[T.b]", "g[T.c]", "x"]
    np.testing.assert_allclose(pooled, expected, rtol=0, atol=1e-8)


def test_lifelines_matches_r_mice():
    lifelines = pytest.importorskip("lifelines")
    exact = {"precision": 1e-12, "r_precision": 1e-16}
    fits = [
        lifelines.CoxPHFitter().fit(d, "time", "died", formula="g + x", fit_options=exact)
        for d in TABLES
    ]
    # lifelines stops its own search about here.
    np.testing.assert_allclose(Analyses(fits).pool(0.95), POOLED_BY_R.loc["cox"], atol=1e-5)


@pytest.mark.parametrize("terms", [["g[T.b]", "g[T.c]"], "g"])
@pytest.mark.parametrize(("row", "df_complete"), [(0, None), (1, np.inf)])
def test_wald_test_matches_r_mice(terms, row, df_complete):
    expected = pd.read_csv(DATA / "wald_by_r.csv", index_col="df_complete").iloc[row]
    result = analyses(df_complete=df_complete).wald_test(terms)
    pd.testing.assert_series_equal(result, expected, rtol=0, atol=1e-8, check_names=False)


def test_wald_test_of_one_term_is_the_squared_t_test():
    result, pooled = analyses().wald_test("x"), analyses().pool(0.95).loc["x"]
    assert result["statistic"] == pytest.approx(pooled["statistic"] ** 2)
    assert result["p_value"] == pytest.approx(pooled["p_value"])


def test_wald_test_without_variation_is_the_chi_squared_test():
    result = Analyses([([1.0, 2.0], np.eye(2))] * 5).wald_test([0, 1])
    assert result["p_value"] == pytest.approx(np.exp(-5 / 2))


def test_multinomial_results_keep_outcome_and_term():
    fit = smf.mnlogit("code ~ x", TABLES[0].assign(code=pd.factorize(TABLES[0]["g"])[0])).fit(
        disp=0
    )
    pooled = Analyses([fit, fit]).pool(0.95)
    assert pooled.loc[("2", "x"), "estimate"] == pytest.approx(fit.params.loc["x", 1])
    assert pooled.loc[("2", "x"), "std_error"] == pytest.approx(fit.bse.loc["x", 1])


def test_terms_are_matched_by_name():
    first = (pd.Series({"a": 1.0, "b": 10.0}), pd.Series({"b": 4.0, "a": 1.0}))
    second = (pd.Series({"b": 10.0, "a": 1.0}), np.diag([4.0, 1.0]))
    assert Analyses([first, second]).pool(0.95)["std_error"].to_dict() == {"a": 1, "b": 2}
    pooled = pool(pd.DataFrame([first[0]] * 2), pd.DataFrame([first[1]] * 2))
    assert pooled["std_error"].to_dict() == {"a": 1, "b": 2}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pool([1], [1]), "two imputations"),
        (lambda: pool([1, 2], [1, 1, 1]), "shape"),
        (lambda: pool([1, np.nan], [1, 1]), "imputation 1"),
        (lambda: pool([1, 2], [1, -1]), "negative"),
        (lambda: pool(["a", "b"], [1, 1]), "numbers"),
        (lambda: pool([1, 2], [1, 1], 0), "degrees of freedom"),
        (lambda: pool([1, 2], [1, 1], level=95), "0.95"),
        (lambda: Analyses([({"a": 1}, [1]), ({"b": 1}, [1])]), "terms differ.*'a', 'b'"),
        (lambda: Analyses([smf.ols("y ~ x", TABLES[0])]), r"\.fit\(\)"),
        (lambda: Analyses([([1, 2], np.eye(3))]), "2 x 2"),
        (lambda: Analyses([([1, 2], [1, 1])] * 2).wald_test([0, 1]), "covariance matrix"),
        (lambda: Analyses([([1, 2], np.ones((2, 2)))] * 2).wald_test([0, 1]), "collinear"),
        (lambda: analyses().wald_test(["age"]), "no term 'age'"),
    ],
)
def test_what_cannot_be_pooled_is_refused(call, message):
    with pytest.raises(ImputeError, match=message):
        call()

"""`columns`, `exclude`, `where` and `by`, for every method."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

from pandas_impute import ImputeError, ImputeWarning
from tests.support import METHODS, MODELS, estimator, fill, over, patients

pytestmark = pytest.mark.filterwarnings("error")


@over(METHODS)
@pytest.mark.parametrize("columns", ["glucose", ["glucose"], ("glucose",), pd.Index(["glucose"])])
def test_only_the_named_columns_are_filled(method, columns):
    frame = patients().assign(empty=np.nan)
    filled = fill(frame, method, columns=columns)
    assert filled["glucose"].notna().all()
    assert_frame_equal(filled.drop(columns="glucose"), frame.drop(columns="glucose"))


@over(METHODS)
def test_naming_no_column_fills_none(method):
    assert_frame_equal(fill(patients(), method, columns=[]), patients())


@over(MODELS)
def test_a_predictor_with_gaps_helps_and_keeps_its_gaps(method):
    truth = np.random.default_rng(0).normal(size=200)
    frame = pd.DataFrame({"a": truth, "b": 2 * truth})
    frame.loc[:19, "a"] = frame.loc[20:39, "b"] = np.nan
    filled = fill(frame, method, columns=["a"])
    assert np.abs(filled["a"] - truth)[:20].mean() < 0.2
    assert_series_equal(filled["b"], frame["b"])


@over(METHODS)
def test_an_excluded_column_is_neither_filled_nor_learnt_from(method):
    frame = patients()
    extra = frame.assign(outcome=frame["glucose"].shift(), messy=["1", "?"] * 30)
    expected = fill(frame, method).join(extra[["outcome", "messy"]])
    assert_frame_equal(fill(extra, method, exclude=["outcome", "messy"]), expected)


@over(METHODS)
def test_where_fills_only_its_cells_and_with_the_usual_values(method):
    frame = patients()
    where = pd.DataFrame(np.random.default_rng(1).random(frame.shape) < 0.5, columns=frame.columns)
    expected = frame.mask(where, fill(frame, method))
    for form in where, where.to_numpy(), where.iloc[::-1, ::-1], where.astype("boolean"):
        assert_frame_equal(fill(frame, method, where=form), expected)


@over(METHODS)
def test_columns_that_where_lacks_are_left_without_a_warning(method):
    frame = patients().assign(empty=np.nan).set_axis(np.arange(60) // 2)
    filled = fill(frame, method, where=frame[["smoker"]].isna())
    assert filled["smoker"].notna().all()
    assert_frame_equal(filled.drop(columns="smoker"), frame.drop(columns="smoker"))


@over(METHODS)
def test_by_may_be_several_columns_or_index_levels(method):
    frame = patients(120).assign(arm=np.arange(120) // 60)
    expected = fill(
        frame.assign(site=frame["site"] + frame["arm"].astype(str)).iloc[:, :5], method, by="site"
    )
    by_columns = fill(frame, method, by=["site", "arm"])
    by_levels = fill(frame.set_index(["arm", "site"]), method, by=["site", "arm"])
    assert_frame_equal(by_columns.iloc[:, :4], expected.iloc[:, :4])
    assert_frame_equal(by_levels.reset_index(drop=True), expected.iloc[:, :4])


@over(METHODS)
@pytest.mark.parametrize("dtype", [float, "Int64", "Float64", "category", object, "int8[pyarrow]"])
def test_a_row_without_a_key_neither_gives_nor_receives(method, dtype):
    keys = pd.Series([1, None, 1, None, 1]).astype(dtype)
    frame = pd.DataFrame({"patient": keys, "x": [2.0, 90.0, np.nan, np.nan, 2.0]})
    with pytest.warns(ImputeWarning, match="'x' .the row has no group"):
        filled = fill(frame, method, by="patient")
    assert_frame_equal(filled, frame.assign(x=[2.0, 90.0, 2.0, np.nan, 2.0]))


@over(METHODS)
def test_a_group_without_a_reading_keeps_its_gaps(method):
    frame = pd.DataFrame({"ward": list("AABBC"), "x": [1, np.nan, np.nan, np.nan, 3]})
    for call in estimator(method, by="ward").fill, estimator(method, by="ward").fit_transform:
        with pytest.warns(ImputeWarning, match="'x'.*its group has no"):
            assert_frame_equal(call(frame), frame.assign(x=[1, 1, np.nan, np.nan, 3]))


def test_untidy_keys_are_pointed_out():
    frame = pd.DataFrame({"patient": ["A", "A ", "A"], "x": [1, 5, np.nan]})
    with pytest.warns(ImputeWarning, match="'patient'.*mark_missing"):
        frame.impute.locf(by="patient")


@over(METHODS)
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["glucse"]}, "columns=.*Did you mean 'glucose'"),
        ({"exclude": "Smoker "}, "exclude=.*Did you mean 'smoker'"),
        ({"by": "ward"}, "by=.*Choose from 'age'"),
        ({"by": iter(["site"])}, "as a list"),
        ({"columns": "age", "exclude": "age"}, "both name 'age'"),
        ({"columns": "site", "by": "site"}, "both name 'site'"),
        ({"where": patients()}, "True and False"),
        ({"where": patients()["age"] > 60}, "DataFrame"),
        ({"where": patients().isna().iloc[:10]}, "other rows"),
        ({"where": patients().isna().add_prefix("x")}, "where=.*Did you mean"),
    ],
)
def test_a_mistaken_option_is_explained(method, options, message):
    with pytest.raises(ImputeError, match=message):
        fill(patients(), method, **options)


def test_tuples_and_the_top_of_a_multiindex_name_columns():
    labels = pd.MultiIndex.from_tuples([("lab", "a"), ("lab", "b"), ("vital", "a")])
    frame = pd.DataFrame([[1.0] * 3, [np.nan] * 3], columns=labels)
    assert frame.impute.mean(columns=("lab", "b")).count().tolist() == [1, 2, 1]
    assert frame.impute.mean(columns="lab").count().tolist() == [2, 2, 1]

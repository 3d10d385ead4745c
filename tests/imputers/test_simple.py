"""`mean`, `median` and `mode` against pandas."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from tests.support import SIMPLE, estimator, over

STATISTICS = {"mean": "mean", "median": "median", "mode": lambda cells: cells.mode().min()}


@over(SIMPLE)
@pytest.mark.filterwarnings("ignore::pandas_impute.ImputeWarning")
@settings(max_examples=40)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["a", "b", "c", "d", None]),
            st.sampled_from([np.nan, np.nan, -2.5, 0.0, 0.1, 1.0, 7.0]),
        ),
        min_size=1,
    )
)
def test_agrees_with_pandas(method, rows):
    frame = pd.DataFrame([*rows, ("a", 1.0)], columns=["ward", "x"])
    x, statistic = frame["x"], STATISTICS[method]
    whole = frame.assign(x=x.fillna(x.groupby(np.zeros(len(x))).transform(statistic)))
    grouped = frame.assign(x=x.fillna(x.groupby(frame["ward"]).transform(statistic)))
    for options, expected in ({"columns": "x"}, whole), ({"by": "ward"}, grouped):
        assert_frame_equal(getattr(frame.impute, method)(**options), expected)
        assert_frame_equal(estimator(method, **options).fit_transform(frame), expected)


@over(["mean", "median"])
def test_a_tall_table_agrees_with_pandas(method):
    rng = np.random.default_rng(0)
    values = pd.DataFrame(rng.normal(size=(100_000, 3))).mask(rng.random((100_000, 3)) < 0.1)
    ward = rng.integers(2_000, size=len(values))
    filled = getattr(values.assign(ward=ward).impute, method)(by="ward").drop(columns="ward")
    expected = values.fillna(values.groupby(ward).transform(method))
    np.testing.assert_allclose(filled, expected, atol=1e-12)


@pytest.mark.parametrize("dtype", ["Int64", "UInt8", "int64[pyarrow]", object])
def test_integers_get_the_nearest_integer(dtype):
    frame = pd.DataFrame({"x": pd.Series([1, 2, 2, None], dtype=dtype)})
    assert_frame_equal(
        frame.impute.mean(), pd.DataFrame({"x": pd.Series([1, 2, 2, 2], dtype=dtype)})
    )


def test_whole_floats_get_the_textbook_mean():
    frame = pd.DataFrame({"sex": [0.0, 0.0, 0.0, 1.0] * 5 + [np.nan]})
    assert frame.impute.mean()["sex"].iloc[-1] == 0.25


@over(SIMPLE)
def test_a_category_gets_its_most_frequent_level(method):
    frame = pd.DataFrame({"x": pd.Categorical([1, 2, 9, 9, 3, None])})
    assert getattr(frame.impute, method)()["x"].iloc[-1] == 9


def test_a_tie_is_settled_the_same_way_in_any_row_order():
    orders = set(itertools.permutations(["b", "a", "a", "b"]))
    fills = {pd.DataFrame({"x": [*order, None]}).impute.mode()["x"].iloc[-1] for order in orders}
    assert fills == {"a"}

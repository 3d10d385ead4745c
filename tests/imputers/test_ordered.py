"""`locf`, `nocb` and `interpolate` against worked cases, pandas and SciPy."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy.interpolate import PchipInterpolator, make_interp_spline

from pandas_impute import ImputeError, ImputeWarning, LOCFImputer
from tests.support import ORDERED, fill, over

pytestmark = pytest.mark.filterwarnings("error")
_ = np.nan


@pytest.mark.parametrize(
    ("method", "options", "cells", "expected"),
    [
        ("locf", {}, [_, 1, _, 3, _], [_, 1, 1, 3, 3]),
        ("nocb", {}, [_, 1, _, 3, _], [1, 1, 3, 3, _]),
        ("locf", {"edges": "nearest"}, [_, 1, _, 3, _], [1, 1, 1, 3, 3]),
        ("nocb", {"edges": "nearest"}, [_, 1, _, 3, _], [1, 1, 3, 3, 3]),
        ("locf", {"limit": 2}, [1, _, _, _], [1, 1, 1, _]),
        ("nocb", {"limit": 2}, [_, _, _, 1], [_, 1, 1, 1]),
        ("locf", {"limit": 1, "edges": "nearest"}, [_, _, 1, _, _], [_, 1, 1, 1, _]),
        ("locf", {"max_age": 1}, [1, _, _], [1, 1, _]),
        ("interpolate", {}, [1, _, _, 4], [1, 2, 3, 4]),
        ("interpolate", {}, [_, 2, 3, _], [_, 2, 3, _]),
        ("interpolate", {"edges": "nearest"}, [_, 2, 3, _], [2, 2, 3, 3]),
        ("interpolate", {"max_gap": 2}, [1, _, _, _, 5, _, 7], [1, _, _, _, 5, 6, 7]),
        ("interpolate", {"max_gap": 1, "edges": "nearest"}, [_, _, 2], [_, 2, 2]),
        ("interpolate", {"method": "cubic"}, [0, 1, _, 9], [0, 1, 4, 9]),
        ("interpolate", {"method": "cubic"}, [0, _, 4], [0, 2, 4]),
    ],
)
@pytest.mark.parametrize("dtype", ["float64", "double[pyarrow]", "Int64"])
def test_worked_cases(method, options, cells, expected, dtype):
    filled = getattr(pd.DataFrame({"x": cells}).astype(dtype).impute, method)(**options)
    assert_frame_equal(filled, pd.DataFrame({"x": expected}).astype(dtype))


START = pd.Timestamp("2020-03-01")
# For each way of keeping time: the clock for some days, and thirty days on it.
CLOCKS = {
    "int": (lambda days: days, 30),
    "float": (lambda days: (days + 10) / 100, 0.3),
    "huge int": (lambda days: pd.array(days + 2**62), 30),
    "datetime": (lambda days: START + pd.to_timedelta(days, "D"), "30D"),
    "seconds": (lambda days: (START + pd.to_timedelta(days, "D")).as_unit("s"), "720h"),
    "zoned": (lambda d: START.tz_localize("CET") + pd.to_timedelta(d, "D"), pd.Timedelta("30D")),
    "date": (lambda days: (START + pd.to_timedelta(days, "D")).date, dt.timedelta(30)),
    "period": (lambda days: (START + pd.to_timedelta(days, "D")).to_period("D"), "30D"),
    "timedelta": (lambda days: pd.to_timedelta(days, "D"), np.timedelta64(30, "D")),
}


@pytest.mark.parametrize("name", CLOCKS)
@pytest.mark.parametrize("in_index", [False, True], ids=["column", "index"])
def test_order_and_distances_follow_the_clock(name, in_index):
    clock, month = CLOCKS[name]

    def hb(method, days, cells, **options):
        frame = pd.DataFrame({"day": clock(np.array(days)), "hb": cells})
        frame = frame.set_index("day") if in_index else frame
        return getattr(frame.impute, method)(order_by="day", **options)["hb"]

    assert_allclose(hb("interpolate", [10, 1, 0], [20, _, 10]), [20, 11, 10])
    assert_allclose(hb("locf", [10, 1, 0], [20, _, 10]), [20, 10, 10])
    assert_allclose(hb("locf", [0, 5, 30, 31], [1, _, _, _], max_age=month), [1, 1, 1, _])
    assert_allclose(hb("nocb", [0, 1, 31], [_, _, 1], max_age=month), [_, 1, 1])
    spread = hb("interpolate", [0, 10, 30, 40, 61], [0, _, 3, _, 9], max_gap=month)
    assert_allclose(spread, [0, 1, 3, _, 9])


def test_a_datetime_index_is_the_default_order():
    frame = pd.DataFrame({"hb": [20, _, 10]}, START + pd.to_timedelta([10, 1, 0], "D"))
    assert frame.impute.interpolate()["hb"].tolist() == [20, 11, 10]
    assert frame.set_axis([10, 1, 0]).impute.interpolate()["hb"].tolist() == [20, 15, 10]


def test_an_ordered_category_is_an_order():
    visit = pd.Categorical(["end", "start", "middle"], ["start", "middle", "end"], ordered=True)
    frame = pd.DataFrame({"visit": visit, "x": [3, 1, _]})
    assert frame.impute.locf(order_by="visit")["x"].tolist() == [3, 1, 1]


def test_nothing_crosses_between_patients():
    frame = pd.DataFrame({"patient": list("AABB"), "x": [1, 2, _, 4], "y": [1, _, 3, 4]})
    assert_array_equal(frame.impute.locf(by="patient")["x"], frame["x"])
    assert_array_equal(frame.impute.nocb(by="patient")["y"], frame["y"])
    assert_frame_equal(frame.impute.interpolate(by="patient"), frame)


@over(ORDERED)
def test_a_row_without_a_time_neither_gives_nor_receives(method):
    frame = pd.DataFrame({"day": [0, _, 1, _, 2], "x": [5, 90, _, _, 5]})
    with pytest.warns(ImputeWarning, match="'x' .the row has no group or no time"):
        assert_array_equal(fill(frame, method, order_by="day")["x"], [5, 90, 5, _, 5])


def test_a_category_takes_the_nearer_level():
    frame = pd.DataFrame({"day": [0, 1, 8, 10], "x": ["a", None, None, "b"]})
    assert frame.impute.interpolate(order_by="day")["x"].tolist() == list("aabb")


@pytest.mark.parametrize("curve", ["linear", "quadratic", "cubic", "pchip"])
def test_readings_at_one_time_give_a_finite_curve(curve):
    frame = pd.DataFrame({"day": [0, 0, 0, 1, 2, 2, 3, 4], "x": [-1, _, 1, _, 2, 2, 3, 4]})
    filled = frame.impute.interpolate(curve, order_by="day")["x"]
    assert filled[1] == 0
    assert filled[3] == pytest.approx(1.5 if curve == "linear" else 1)


def test_a_spline_stays_within_what_the_dtype_holds():
    frame = pd.DataFrame({"x": pd.array([0, 250, None, 255, 0], "UInt8")})
    assert frame.impute.interpolate("cubic")["x"][2] == 255


def visits(seed, n_rows=60, ties=False):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "patient": rng.integers(rng.integers(1, 15), size=n_rows),
            "day": rng.choice(9 if ties else 500, n_rows, replace=ties),
            "x": np.where(rng.random(n_rows) < rng.uniform(0.1, 0.7), _, rng.normal(size=n_rows)),
        }
    )
    return frame.sort_values(["patient", "day"]) if seed % 3 == 0 else frame


@pytest.mark.parametrize(("method", "theirs"), [("locf", "ffill"), ("nocb", "bfill")])
@settings(max_examples=40)
@given(st.integers(0, 10_000), st.sampled_from([None, 1, 3]), st.sampled_from([None, "day"]))
def test_carrying_agrees_with_pandas(method, theirs, seed, limit, order_by):
    frame = visits(seed, ties=True)
    ordered = frame.sort_values(order_by, kind="stable") if order_by else frame
    expected = frame.assign(x=getattr(ordered.groupby("patient")["x"], theirs)(limit=limit))
    filled = getattr(frame.impute, method)(by="patient", order_by=order_by, limit=limit)
    assert_frame_equal(filled, expected, check_exact=True)


@pytest.mark.parametrize(
    ("curve", "degree"), [("linear", 1), ("quadratic", 2), ("cubic", 3), ("pchip", None)]
)
@settings(max_examples=25)
@given(st.integers(0, 10_000))
def test_curves_agree_with_scipy_in_each_group(curve, degree, seed):
    frame = visits(seed)
    expected = frame["x"].copy()
    for _patient, rows in frame.groupby("patient"):
        x, y = rows.dropna().sort_values("day")[["day", "x"]].to_numpy().T
        if len(x) > 1:
            through = (
                make_interp_spline(x, y, min(degree, len(x) - 1))
                if degree
                else PchipInterpolator(x, y)
            )
            expected[rows.index] = through(rows["day"], extrapolate=False)
    filled = frame.impute.interpolate(curve, by="patient", order_by="day")
    assert_allclose(filled["x"], expected, rtol=1e-8, atol=1e-9)


def test_a_tall_table_agrees_with_pandas():
    frame = visits(1, 100_000, ties=True).assign(y=lambda rows: rows["x"].shift())
    assert_frame_equal(frame.impute.locf(), frame.ffill())
    assert_frame_equal(frame.impute.interpolate(), frame.interpolate(limit_area="inside"))
    grouped = frame.impute.nocb(by="patient").drop(columns="patient")
    assert_frame_equal(grouped, frame.groupby("patient").bfill())


def test_transform_uses_only_the_rows_it_is_given():
    imputer = LOCFImputer().fit(pd.DataFrame({"x": [1.0, 2], "level": ["a", "b"], "new": [_, _]}))
    new = pd.DataFrame({"x": [_, 5, _], "level": ["c", None, None], "new": [7, _, _]})
    assert_frame_equal(imputer.transform(new), new.ffill())


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("locf", {"order_by": "text"}, "'text'.*pd.to_datetime"),
        ("locf", {"order_by": ["day", "when"]}, "one column"),
        ("locf", {"order_by": "dya"}, "Did you mean 'day'"),
        ("locf", {"order_by": "when", "max_age": 30}, "needs a duration"),
        ("locf", {"order_by": "when", "max_age": "30"}, "needs a duration"),
        ("locf", {"order_by": "when", "max_age": "a month"}, "needs a duration"),
        ("nocb", {"order_by": "day", "max_age": "48h"}, "not in time"),
        ("nocb", {"limit": 0}, "limit= must be"),
        ("interpolate", {"max_gap": -1}, "negative"),
        ("interpolate", {"method": "spline"}, "one of 'linear'"),
        ("interpolate", {"edges": "both"}, "one of 'keep'"),
    ],
)
def test_a_mistaken_option_is_explained(method, options, message):
    text = ["2020-01-01", "2020-01-02"]
    frame = pd.DataFrame({"text": text, "when": pd.to_datetime(text), "day": [1, 2], "x": [1, _]})
    with pytest.raises(ImputeError, match=message):
        getattr(frame.impute, method)(**options)

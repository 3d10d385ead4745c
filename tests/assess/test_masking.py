import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from pandas_impute.assess.masking import mask_mar, mask_mcar, mask_mnar
from pandas_impute.errors import ImputeError

every_mask = pytest.mark.parametrize("mask", [mask_mcar, mask_mar, mask_mnar])


def normal(rows=4000):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 5)), columns=list("abcde"))


def mixed():
    counts = pd.Series(np.arange(30))
    letters = counts.map(lambda count: "xyz"[count % 3])
    frame = pd.DataFrame(
        {
            "float32": counts.astype("float32").mask(counts < 4),
            "Int64": (counts + 2**60).astype("Int64"),
            "arrow": counts.astype("int64[pyarrow]"),
            "string": letters.astype("string"),
            "object": letters.astype(object),
            "lists": counts.map(lambda count: [count]),
            "category": pd.Categorical(letters, ["z", "y", "x", "unused"], ordered=True),
            "date": pd.to_datetime(counts, unit="D", utc=True),
            "duration": pd.to_timedelta(counts, unit="h"),
            "empty": np.nan,
        }
    ).set_axis(counts % 7)
    frame.attrs["source"] = "ward"
    return frame


@every_mask
@settings(max_examples=15, deadline=None)
@given(rate=st.floats(0, 0.6), seed=st.integers(0, 100))
def test_only_the_asked_number_of_cells_change(mask, rate, seed):
    frame = mixed()
    masked = mask(frame, rate, random_state=seed)
    observed = frame.count().sum()
    assert observed - masked.count().sum() == round(rate * observed)
    assert masked.drop(columns="empty").count().all()
    assert masked.dtypes.equals(frame.dtypes)
    assert masked.attrs == frame.attrs
    for label in frame:
        kept = masked[label].notna().to_numpy()
        assert masked[label][kept].equals(frame[label][kept])
    assert_frame_equal(frame, mixed())


@every_mask
def test_a_seed_gives_one_mask(mask):
    first, again, other = (mask(normal(50), 0.3, random_state=seed) for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


@every_mask
def test_columns_and_exclude_choose_the_cells(mask):
    gaps = mask(normal(100), 0.2, columns=["a", "b"], random_state=0).isna().sum()
    assert gaps[["a", "b"]].sum() == gaps.sum() == 40
    gaps = mask(normal(100), 0.2, exclude="a", random_state=0).isna().sum()
    assert (gaps["a"], gaps.sum()) == (0, 80)


def test_numpy_integers_and_booleans_become_nullable():
    frame = pd.DataFrame({"big": [2**60 + 1] * 4, "small": np.uint8(3), "flag": True, "kept": 1})
    masked = mask_mcar(frame, 0.5, exclude=["kept"], random_state=0)
    assert list(masked.dtypes.astype(str)) == ["Int64", "UInt8", "boolean", "int64"]
    assert masked["big"].max() == 2**60 + 1


def slopes(masked, truth):
    gap = masked["a"].isna().astype(float)
    return sm.Logit(gap, sm.add_constant(truth[["a", "b", "c"]])).fit(disp=0).params.iloc[1:]


@pytest.mark.parametrize(
    ("mask", "options", "causes"),
    [(mask_mcar, {}, []), (mask_mar, {"given": "b"}, ["b"]), (mask_mnar, {}, ["a"])],
)
def test_gaps_depend_on_their_cause_alone(mask, options, causes):
    found = slopes(mask(normal(), 0.3, random_state=0, **options), normal())
    assert (found[causes] > 1).all()
    assert (found.drop(causes).abs() < 0.15).all()


def test_the_cause_of_gaps_at_random_stays_observed():
    masked = mask_mar(normal(), 0.3, random_state=0)
    (cause,) = masked.columns[masked.notna().all()]
    assert masked.isna().sum(axis=1).corr(masked[cause]) > 0.5
    gaps = mask_mar(normal(100), 0.3, given="b", random_state=0).isna().sum()
    assert (gaps["b"], gaps.sum()) == (0, 120)


@pytest.mark.parametrize("seed", [0, 1, 42])
def test_a_mask_ignores_data_drawn_with_the_same_seed(seed):
    frame = pd.DataFrame({"x": np.random.default_rng(seed).random(4000)})
    gaps = mask_mcar(frame, 0.3, random_state=seed)["x"].isna()
    assert abs(gaps.corr(frame["x"])) < 0.06


def test_opposite_causes_dont_cancel():
    frame = normal().assign(c=lambda table: -table["b"])
    masked = mask_mar(frame, 0.3, given=["b", "c"], random_state=0)
    assert masked["a"].isna().corr(frame["b"]) > 0.4


def test_units_and_level_names_leave_the_mask_alone():
    frame = pd.DataFrame({"x": np.arange(60.0), "level": list("abc") * 20})
    renamed = pd.DataFrame({"x": frame["x"] ** 3, "level": list("zka") * 20})
    first, second = (mask_mnar(each, 0.3, random_state=0).isna() for each in (frame, renamed))
    assert first.equals(second)


@every_mask
@pytest.mark.parametrize("frame", [pd.DataFrame(), normal(0)])
def test_an_empty_frame_comes_back(mask, frame):
    assert_frame_equal(mask(frame, 0.2), frame)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mask_mcar(normal(9), 20), "0.2 for 20%"),
        (lambda: mask_mcar(normal(9), "0.2"), "not a share"),
        (lambda: mask_mcar(normal(9), np.nan), "not a share"),
        (lambda: mask_mcar(normal(2), 0.9), "emptied"),
        (lambda: mask_mcar(normal(9), 0.2, columns=["f"]), "'f'"),
        (lambda: mask_mar(normal(9), 0.2, given="a", columns=["a", "b"]), "both"),
        (lambda: mask_mar(normal(9).assign(a=1), 0.2, given="a"), "varies"),
        (lambda: mask_mar(normal(9)[["a"]], 0.2), "varies"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ImputeError, match=message):
        call()

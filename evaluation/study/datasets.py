"""The study's three tables, each with the label `disease`: 1 for ill and 0 for healthy."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import pandera.pandas as pa
from sklearn.datasets import load_breast_cancer

LABEL = "disease"
HEART_FILE = Path(__file__).parents[1] / "data" / "heart.csv"


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    table: pd.DataFrame
    categories: list[str] = field(default_factory=list)  # features whose numbers are only names
    markers: dict[str, int] = field(default_factory=dict)  # values that stand for a gap
    oversampled: bool = False  # in the paper

    @property
    def features(self) -> list[str]:
        return list(self.table.columns.drop(LABEL))


def breast_cancer() -> Dataset:
    source = load_breast_cancer(as_frame=True)
    table = source.data.assign(**{LABEL: 1 - source.target})
    measures = {name: pa.Check.ge(0) for name in source.feature_names}
    return Dataset("breast cancer", _validated(table, measures, n_rows=569, n_ill=212))


def heart() -> Dataset:
    table = pd.read_csv(HEART_FILE)
    table[LABEL] = 1 - table.pop("target")
    codes = {"sex": 2, "cp": 4, "fbs": 2, "restecg": 3, "exang": 2, "slope": 3, "thal": 4}
    checks = {name: pa.Check.isin(range(n_levels)) for name, n_levels in codes.items()} | {
        "age": pa.Check.in_range(18, 100),
        "trestbps": pa.Check.in_range(60, 250),
        "chol": pa.Check.in_range(100, 600),
        "thalach": pa.Check.in_range(50, 220),
        "oldpeak": pa.Check.in_range(0, 7),
        "ca": pa.Check.isin(range(5)),
    }
    table = _validated(table, checks, n_rows=303, n_ill=138)
    return Dataset("heart", table, categories=list(codes), markers={"ca": 4, "thal": 0})


def diabetes(csv: Path | None) -> Dataset:
    """From the user's own file, or else from the `faraway` package."""
    if csv is None:
        from faraway.datasets import pima

    table = pima.load() if csv is None else pd.read_csv(csv)
    highest = {
        "pregnancies": 20,
        "glucose": 250,
        "blood pressure": 150,
        "skin fold": 100,
        "insulin": 1000,
        "BMI": 70,
        "pedigree": 3,
        "age": 100,
    }
    names = [*highest, LABEL]
    if table.shape != (768, len(names)):
        raise ValueError(
            f"{csv} has the shape {table.shape}. The Pima file has a header line and 768 rows "
            f"of {', '.join(names)}."
        )
    checks = {name: pa.Check.in_range(0, most) for name, most in highest.items()}
    table = _validated(table.set_axis(names, axis=1), checks, n_rows=768, n_ill=268)
    zeros = dict.fromkeys(["glucose", "blood pressure", "skin fold", "insulin", "BMI"], 0)
    return Dataset("diabetes", table, markers=zeros, oversampled=True)


def _validated(table: pd.DataFrame, features: dict, *, n_rows: int, n_ill: int) -> pd.DataFrame:
    schema = pa.DataFrameSchema(
        {name: pa.Column(float, check, coerce=True) for name, check in features.items()}
        | {LABEL: pa.Column(int, pa.Check.isin([0, 1]))},
        checks=[
            pa.Check(lambda rows: len(rows) == n_rows, error=f"has {n_rows} rows"),
            pa.Check(lambda rows: rows[LABEL].sum() == n_ill, error=f"has {n_ill} ill patients"),
        ],
        strict=True,
    )
    return schema.validate(table)

"""The tables are the ones the paper used, and a wrong file is refused."""

import hashlib

import pandera.errors
import pytest

from evaluation.study import datasets
from evaluation.study.datasets import LABEL
from evaluation.study.protocols import leak_free_table, published_table


def test_the_heart_file_is_unedited():
    digest = hashlib.sha256(datasets.HEART_FILE.read_bytes()).hexdigest()
    assert digest == "7c3014365675306819510a49ff289efbec1d1a6a666a2dc7652f1547b383d859"


@pytest.mark.parametrize(
    ("dataset", "sign_of_disease"),
    [("breast cancer", "mean radius"), ("diabetes", "glucose"), ("heart", "oldpeak")],
)
def test_disease_is_the_positive_class(study, dataset, sign_of_disease):
    table = study.dataset(dataset).table
    assert table[LABEL].corr(table[sign_of_disease]) > 0.4


def test_diabetes_is_oversampled_as_published_and_has_its_gaps_when_leak_free(study):
    data = study.dataset("diabetes")
    assert published_table(data)[LABEL].value_counts().tolist() == [500, 500]
    assert leak_free_table(data).isna().sum().sum() == 652


def test_a_users_diabetes_file_is_validated(study, tmp_path):
    table, file = study.dataset("diabetes").table, tmp_path / "diabetes.csv"
    table.rename(columns=str.title).to_csv(file, index=False)
    assert datasets.diabetes(file).table.equals(table)
    table.assign(age=-1).to_csv(file, index=False)
    with pytest.raises(pandera.errors.SchemaError, match="age"):
        datasets.diabetes(file)
    table.to_csv(file, index=False, header=False)
    with pytest.raises(ValueError, match="header line"):
        datasets.diabetes(file)

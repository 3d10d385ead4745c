"""Experiment 1: hide values at random, fill them, and see which method errs least."""

from functools import cache

import pytest

from evaluation.study import claims
from evaluation.study.datasets import LABEL
from evaluation.study.protocols import (
    AS_PUBLISHED,
    PROTOCOLS,
    leak_free_table,
    methods,
    published_table,
    standardised,
)

RATES = [0.1, 0.15, 0.2, 0.25]


@cache
def experiment(study, dataset, protocol):
    data = study.dataset(dataset)
    if protocol == AS_PUBLISHED:  # Every column is a number, and the label helps to predict.
        table = published_table(data)
        options = {"columns": data.features, "continuous": table.columns}
    else:
        table = standardised(leak_free_table(data), data)
        options = {"exclude": LABEL, "categorical": data.categories}
    results = table.impute.compare(
        methods(protocol), rates=RATES, repeats=study.size.masks, random_state=0, **options
    )
    assert not results["n_unfilled"].any()
    return study.keep("errors", results, dataset=dataset, protocol=protocol)


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("claim", claims.of_experiment(1), ids=str)
def test_order_of_methods(study, claim, protocol):
    study.check(claim, protocol, experiment(study, claim.dataset, protocol))

"""Our missForest against missingpy's, which the paper used. Collected only with `--missingpy`."""

import numpy as np
import pandas as pd
import pytest
from joblib import Memory

from evaluation import missingpy_env
from evaluation.study.protocols import AS_PUBLISHED, methods, published_table
from evaluation.study.report import FOLDER

RATE = 0.2
# missingpy takes minutes, and its fills of one mask never change.
fill = Memory(FOLDER / "missingpy_fills", verbose=0).cache(missingpy_env.fill)


def missingpy(gappy):
    filled, _ = fill(gappy.to_numpy(copy=True), random_state=0, n_jobs=1)
    return pd.DataFrame(filled, gappy.index, gappy.columns)


@pytest.mark.parametrize("dataset", ["breast cancer", "diabetes", "heart"])
def test_our_error_is_within_sampling_noise_of_missingpys(study, dataset):
    data = study.dataset(dataset)
    missingpy_env.build()
    table = published_table(data)
    results = table.impute.compare(
        {"missingpy": missingpy, "ours": methods(AS_PUBLISHED)["missForest"]},
        rates=[RATE],
        repeats=study.size.missingpy_masks,
        columns=data.features,
        continuous=table.columns,
        random_state=np.random.default_rng(0),
    )
    study.keep("missingpy", results.drop(columns="seconds"), dataset=dataset)
    for error in ("rmse", "mae", "nrmse"):
        by_mask = results.pivot(index="repeat", columns="method", values=error)
        difference = (by_mask["ours"] - by_mask["missingpy"]).mean()
        # Sampling noise is how much missingpy's own error moves from one mask to the next.
        assert abs(difference) < 2 * by_mask["missingpy"].std(), error

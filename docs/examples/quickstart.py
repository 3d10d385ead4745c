"""Hide a fifth of a real table, fill it with missForest, and see how close the fills come."""

import time

from sklearn.datasets import load_breast_cancer

import pandas_impute  # noqa: F401 (registers df.impute)

# Breast Cancer Wisconsin (Diagnostic), by Wolberg, Mangasarian, Street and Street; CC BY 4.0.
data = load_breast_cancer(as_frame=True)
truth = data.data.assign(diagnosis=data.target_names[data.target])
gappy = truth.impute.mask_mcar(0.2, random_state=0)
print(f"Breast cancer: {len(truth)} rows, {gappy.isna().sum().sum():,} cells hidden")

gappy.impute.missforest()  # The first call loads the kernels, or compiles them.
start = time.perf_counter()
filled = gappy.impute.missforest(random_state=0)
seconds = time.perf_counter() - start

for name, result in {"mean and mode": gappy.impute.mean(), "missforest": filled}.items():
    score = result.impute.score(truth, gappy)
    print(
        f"{name:>14}: numbers off by {score.nrmse:.2f} standard deviations, "
        f"{score.pfc:.0%} of diagnoses wrong"
    )
print(f"missforest took {seconds:.2f} s")

"""R mice's fills for the same studies. They are slow to make, so they are kept on disk."""

import hashlib
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from evaluation.benchmarks.peers import rscript

SCRIPT = Path(__file__).with_suffix(".R")
CACHE = Path(__file__).parents[1] / "output" / "r_mice"


def r_mice_fills(scenario, studies, m, method):
    """For each study, an array of m rows of fills; levels are codes."""
    table = pd.concat(studies, keys=range(len(studies)), names=["study"]).droplevel(1)
    digest = hashlib.sha256(pd.util.hash_pandas_object(table.round(8)).to_numpy()).hexdigest()
    cached = CACHE / f"{scenario.name}-{method}-{m}-{digest[:12]}.npy"
    if not cached.exists():
        with tempfile.TemporaryDirectory() as folder:
            source, fills = Path(folder, "studies.csv"), Path(folder, "fills.bin")
            table.to_csv(source)
            subprocess.run([rscript("mice"), SCRIPT, source, fills, str(m), method], check=True)
            CACHE.mkdir(parents=True, exist_ok=True)
            np.save(cached, np.fromfile(fills))
    ends = np.cumsum([m * study[scenario.incomplete].isna().sum() for study in studies])
    return [fills.reshape(m, -1) for fills in np.split(np.load(cached), ends[:-1])]

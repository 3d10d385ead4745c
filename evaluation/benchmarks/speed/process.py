"""What a user waits for from start to finish, imports and compiling included."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from evaluation.benchmarks import peers
from evaluation.benchmarks.cases import Case
from evaluation.benchmarks.report import Targets, print_table

# What peer.R does in R.
_SCRIPT = """
import pandas as pd
import pandas_impute
pd.read_csv("gappy.csv").impute.missforest(random_state=0).to_csv("filled.csv", index=False)
"""


def start_to_finish(targets: Targets) -> None:
    gappy = Case("breast_cancer").gappy
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        try:
            in_r = peers.r_command("missForest", gappy, folder, seed=0, threads=os.cpu_count())
            r = statistics.median(_seconds(in_r, folder) for _ in range(3))
        except peers.NotInstalledError as remedy:
            print(f"\nR missForest is not installed ({remedy}).")
            r = np.nan
        gappy.to_csv(folder / "gappy.csv", index=False)
        first = _python(_SCRIPT, folder)
        cached = statistics.median(_python(_SCRIPT, folder) for _ in range(3))
        # Taking turns spreads any drift in the machine's speed over both.
        pairs = [
            [_python(f"import {x}", folder) for x in ("pandas", "pandas_impute")] for _ in range(11)
        ]
    import_pandas, import_ours = np.median(pairs, axis=0)

    seconds = {
        "missForest on breast_cancer in R": r,
        "missforest(), first run ever": first,
        "missforest(), kernels cached": cached,
        "import pandas": import_pandas,
        "import pandas_impute": import_ours,
    }
    table = pd.Series(seconds, name="seconds").rename_axis("script").to_frame()
    print_table("Whole processes", table)
    targets.at_most("Script with kernels cached: time over R's", cached / r, 1)
    targets.at_most("First run ever: time over R's", first / r, 2.5)
    targets.at_most("import pandas_impute over import pandas", import_ours / import_pandas, 1.15)


def _python(code: str, folder: Path) -> float:
    return _seconds([sys.executable, "-c", code], folder)


def _seconds(command: list, folder: Path) -> float:
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "kernels")}
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start

"""Fill a Parquet data set that is larger than the memory of all the workers together."""

import tempfile
import time
from pathlib import Path

import pandas as pd

from evaluation.benchmarks import tables
from evaluation.benchmarks.report import Targets, print_table
from evaluation.benchmarks.speed.timing import peak_mib
from pandas_impute.assess.masking import mask_mcar
from pandas_impute.assess.scoring import score

_WORKERS = 2
_ROWS_PER_FILE = 100_000
_FILES_THAT_FIT = 2
_RATE = 0.02


def larger_than_memory(
    targets: Targets, method: str = "missforest", files: int = 220, worker_mib: int = 1600
) -> None:
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    import pandas_impute.dask  # noqa: F401

    with tempfile.TemporaryDirectory() as name:
        gappy_files, filled_files = Path(name) / "gappy", Path(name) / "filled"
        gappy_files.mkdir()
        table_mib = 0.0
        for number in range(files):
            gappy = _piece(number)[1]
            table_mib += gappy.memory_usage().sum() / 2**20
            gappy.to_parquet(gappy_files / f"{number:04}.parquet")

        cluster = LocalCluster(
            n_workers=_WORKERS,
            threads_per_worker=1,
            memory_limit=worker_mib * 2**20,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
        )
        with cluster, Client(cluster) as client:
            start = time.perf_counter()
            lazy = getattr(dd.read_parquet(gappy_files).impute, method)(random_state=0)
            lazy.to_parquet(filled_files, name_function="{:04}.parquet".format)
            seconds = time.perf_counter() - start
            worker_peak = max(client.run(peak_mib).values())

            truth, gappy = (
                pd.concat(pieces, ignore_index=True)
                for pieces in zip(*map(_piece, range(_FILES_THAT_FIT)), strict=True)
            )
            small = dd.read_parquet(sorted(map(str, gappy_files.iterdir()))[:_FILES_THAT_FIT])
            on_dask = getattr(small.impute, method)(random_state=0).compute().set_axis(gappy.index)

        filled = sorted(filled_files.iterdir())
        rows = sum(len(pd.read_parquet(path).dropna()) for path in filled)
        assert rows == files * _ROWS_PER_FILE, "rows were lost or left unfilled"
        last_file = score(pd.read_parquet(filled[-1]), *_piece(files - 1))["nrmse"]

    in_memory = score(getattr(gappy.impute, method)(random_state=0), truth, gappy)["nrmse"]
    on_dask = score(on_dask, truth, gappy)["nrmse"]
    figures = {
        "rows": rows,
        "table, MiB": table_mib,
        "memory limit of all workers, MiB": _WORKERS * worker_mib,
        "peak of one worker, MiB": worker_peak,
        "seconds to read, fill and write": seconds,
        "numeric error, last file": last_file,
        f"numeric error on {len(gappy):,} rows, Dask": on_dask,
        f"numeric error on {len(gappy):,} rows, in memory": in_memory,
    }
    table = pd.Series(figures, name="measured").rename_axis("figure").to_frame()
    print_table(f"{method}() on Parquet files, {_RATE:.0%} gaps, {_WORKERS} workers", table)
    targets.at_least("Dask: table over workers' memory", table_mib / (_WORKERS * worker_mib), 1)
    targets.at_most("Dask: error over in-memory error", on_dask / in_memory, 1.03)


def _piece(number: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The true and the gappy rows of one file."""
    truth = tables.synthetic(_ROWS_PER_FILE, seed=number)
    return truth, mask_mcar(truth, _RATE, random_state=number)

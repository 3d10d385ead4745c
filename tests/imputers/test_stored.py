"""Imputers pickled in every released format still load and give the fills they gave then.

Run this module to store the current format.
"""

import gzip
import pickle
from pathlib import Path

import pandas as pd
import pytest

from pandas_impute.imputers.base import FORMAT_VERSION
from tests.support import METHODS, estimator, over, patients

FOLDER = Path(__file__).parent / "stored"


def path_of(version):
    return FOLDER / f"format_{version}.pickle.gz"


@over(METHODS)
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_imputer_gives_its_fills(version, method):
    stored = pickle.loads(gzip.decompress(path_of(version).read_bytes()))
    imputer, fills = stored["imputers"][method]
    filled = imputer.transform(pd.DataFrame(stored["rows"]))
    pd.testing.assert_frame_equal(filled, pd.DataFrame(fills), rtol=1e-3)


def store():
    def with_ward(frame):
        return frame.assign(ward=frame["stage"].map({1: "a", 2: "b", 3: "c", 4: "a"}))

    training, rows = with_ward(patients(90)), with_ward(patients(12, seed=1, gaps=0.3))
    imputers = {method: estimator(method).fit(training) for method in METHODS}
    stored = {
        "rows": rows.to_dict("list"),
        "imputers": {
            m: (each, each.transform(rows).to_dict("list")) for m, each in imputers.items()
        },
    }
    FOLDER.mkdir(exist_ok=True)
    with path_of(FORMAT_VERSION).open("xb") as file:  # A released format is never overwritten.
        file.write(gzip.compress(pickle.dumps(stored, protocol=5), mtime=0))


if __name__ == "__main__":
    store()

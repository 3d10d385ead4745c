"""Run missingpy 0.2.0, which needs a scikit-learn from 2022, in an environment of its own.

Build it once with `python -m evaluation.missingpy_env` under Python 3.11, or name such an
interpreter as the argument. That environment runs this same file to do the filling.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

_FOLDER = Path(__file__).parent / "output" / "missingpy"
_PYTHON = _FOLDER / ("Scripts" if os.name == "nt" else "bin") / "python"
_BUILT = _FOLDER / "built"
_PINS = ["missingpy==0.2.0", "scikit-learn==1.1.3", "numpy<2", "pandas<2", "scipy<1.11"]


def is_built() -> bool:
    return _BUILT.exists()


def build(python: str = sys.executable) -> None:
    """Create the environment in evaluation/output/, unless it is there."""
    if not is_built():
        subprocess.run([python, "-m", "venv", _FOLDER], check=True)
        subprocess.run([_PYTHON, "-m", "pip", "install", "--quiet", *_PINS], check=True)
        _BUILT.touch()


def fill(matrix: np.ndarray, *, cat_vars=(), **options) -> tuple[np.ndarray, float]:
    """Fill a float matrix with `MissForest(**options)`. Also returns the seconds of that call.

    `cat_vars` are the positions of the columns that hold category codes.
    """
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # NumPy 1 reads NumPy 2's .npy files, but not its pickles.
        np.save(folder / "gappy.npy", np.asarray(matrix, dtype=float))
        request = ([int(at) for at in cat_vars] or None, options)
        (folder / "request").write_bytes(pickle.dumps(request))
        command = [_PYTHON, "-I", "-W", "ignore", __file__, "--fill", folder]
        done = subprocess.run(command, check=True, stdout=subprocess.PIPE)
        return np.load(folder / "filled.npy"), float(done.stdout.split()[-1])


def _fill_here(folder: Path) -> None:
    import sklearn.neighbors._base

    sys.modules["sklearn.neighbors.base"] = sklearn.neighbors._base  # the name missingpy imports
    from missingpy import MissForest

    cat_vars, options = pickle.loads((folder / "request").read_bytes())
    matrix = np.load(folder / "gappy.npy")
    start = time.perf_counter()
    filled = MissForest(**options).fit_transform(matrix, cat_vars=cat_vars)
    print(time.perf_counter() - start)
    np.save(folder / "filled.npy", filled)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--fill"]:
        _fill_here(Path(sys.argv[2]))
    else:
        build(*sys.argv[1:])

"""Figures. Importing this package is the first use of matplotlib, which is an extra."""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError(
        'Plots need matplotlib. Install it with: pip install "pandas-impute[plot]"'
    ) from error

from pandas_impute.assess.plots.comparison import plot_comparison
from pandas_impute.assess.plots.fills import plot_fills
from pandas_impute.assess.plots.missing import plot_missing

__all__ = ["plot_comparison", "plot_fills", "plot_missing"]

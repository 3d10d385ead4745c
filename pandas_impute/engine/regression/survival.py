"""The cumulative hazard, which predicts covariates better than time (White and Royston 2009)."""

import numpy as np

from pandas_impute.engine.arrays import Bools, Floats


def nelson_aalen(times: Floats, events: Bools) -> Floats:
    """Two rows: the distinct times, and the cumulative hazard at each."""
    distinct, places = np.unique(times, return_inverse=True)
    at_risk = np.bincount(places)[::-1].cumsum()[::-1]
    return np.array([distinct, np.cumsum(np.bincount(places, events) / at_risk)])


def hazard_at(curve: Floats, times: Floats) -> Floats:
    steps = np.append(0.0, curve[1])[np.searchsorted(curve[0], times, side="right")]
    return np.where(np.isnan(times), np.nan, steps)

"""The analyses, written to fit many tables at once. test_simulation.py checks them."""

import numpy as np
from scipy.special import expit

from evaluation.simulation.scenarios import COEFFICIENTS, terms


def analyse(scenario, columns):
    """The term's estimates and variances, and the residual degrees of freedom.

    `columns` holds an array of tables by rows for each column, with levels as codes.
    """
    names = list(COEFFICIENTS[scenario.analysis])
    values = terms(columns["x"], columns["z"], columns["group"])
    x, y = np.stack([values[name] for name in names], axis=-1), columns["y"]
    if scenario.analysis == "cox":
        estimates, covariance, df = _cox(x, columns["time"][0], y[0])
    else:
        x = np.concatenate([x, np.ones_like(x[..., :1])], axis=-1)
        estimates, covariance = (_logistic if scenario.analysis == "logistic" else _linear)(x, y)
        df = x.shape[1] - x.shape[2]
    term = names.index(scenario.term)
    return estimates[:, term], covariance[:, term, term], df


def _linear(x, y):
    unscaled = np.linalg.inv(x.mT @ x)
    estimates = unscaled @ x.mT @ y[..., None]
    variance = np.square(y - (x @ estimates)[..., 0]).sum(axis=1) / (x.shape[1] - x.shape[2])
    return estimates[..., 0], unscaled * variance[:, None, None]


def _logistic(x, y):
    def derivatives(estimates):
        chances = expit(x @ estimates)
        return x.mT @ (y[..., None] - chances), x.mT @ (x * (chances * (1 - chances)))

    return _newton(derivatives, x)


def _cox(x, time, event):
    """For times without ties."""
    latest_first = np.argsort(-time)
    x, event = x[:, latest_first], event[latest_first, None]

    def derivatives(estimates):
        risks = np.exp(x @ estimates)
        at_risk = risks.cumsum(axis=1)
        means = event * (risks * x).cumsum(axis=1) / at_risk
        expected = risks * (event / at_risk)[:, ::-1].cumsum(axis=1)[:, ::-1]
        return x.mT @ (event - expected), x.mT @ (x * expected) - means.mT @ means

    return *_newton(derivatives, x), event.sum() - x.shape[2]


def _newton(derivatives, x):
    estimates = np.zeros((len(x), x.shape[2], 1))
    for _ in range(50):
        gradient, information = derivatives(estimates)
        step = np.linalg.solve(information, gradient)
        estimates += step
        if np.abs(step).max() < 1e-5:
            return estimates[..., 0], np.linalg.inv(information)
    raise RuntimeError("The analysis did not converge.")

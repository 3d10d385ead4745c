"""Rubin's rules: one estimate, interval or test from an analysis of each completed table."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pandas_impute.engine.arrays import Floats
from pandas_impute.errors import ImputeError, listed


def pool(
    estimates: ArrayLike,
    variances: ArrayLike,
    df_complete: float = np.inf,
    *,
    level: float = 0.95,
) -> pd.DataFrame:
    """Pool estimates by Rubin's rules, with Barnard-Rubin degrees of freedom.

    Parameters
    ----------
    estimates
        A row per imputation: shape (m,), or (m, terms). A DataFrame's columns name the terms.
    variances
        The squared standard errors, in the same shape, or m covariance matrices.
    df_complete
        The residual degrees of freedom that the analysis would have without gaps.
    level
        The coverage of the interval.

    Returns
    -------
    A row per term: `estimate`, `std_error`, `df`, `statistic`, `p_value`, `ci_low`, `ci_high`,
    and `fmi`, the fraction of information lost to the gaps.
    """
    from scipy.special import stdtr, stdtrit

    if not 0 < level < 1:
        raise ImputeError(f"level={level!r} is not between 0 and 1. For 95%, pass 0.95.")
    terms, values, within = _as_tables(estimates, variances)
    check_poolable(terms, values, within, df_complete)
    m = len(values)
    estimate = values.mean(axis=0)
    from_gaps = (1 + 1 / m) * values.var(axis=0, ddof=1)
    total = within.mean(axis=0) + from_gaps
    share = np.divide(from_gaps, total, out=np.zeros_like(total), where=total > 0)
    std_error = np.sqrt(total)
    with np.errstate(divide="ignore", invalid="ignore"):
        df = 1 / (share**2 / (m - 1) + 1 / _df_observed(df_complete, share))
        statistic = estimate / std_error
    margin = stdtrit(df, (1 + level) / 2) * std_error
    pooled = {
        "estimate": estimate,
        "std_error": std_error,
        "df": df,
        "statistic": statistic,
        "p_value": 2 * stdtr(df, -np.abs(statistic)),
        "ci_low": estimate - margin,
        "ci_high": estimate + margin,
        "fmi": share + (1 - share) * 2 / (df + 3),
    }
    return pd.DataFrame(pooled, index=terms if terms.nlevels > 1 else terms.rename("term"))


def wald_test(estimates: Floats, covariances: Floats, df_complete: float) -> "pd.Series[float]":
    """Test that every term is zero: the D1 statistic of Li, Raghunathan and Rubin (1991)."""
    from scipy.special import chdtrc, fdtrc

    m, k = estimates.shape
    estimate, within = estimates.mean(axis=0), covariances.mean(axis=0)
    spread = np.sqrt(np.diag(within))
    if not spread.all() or np.linalg.matrix_rank(within / np.outer(spread, spread)) < k:
        raise ImputeError(
            "The terms to test are constant or collinear, so they have no joint test. "
            "Leave the redundant ones out of the model."
        )
    between = np.atleast_2d(np.cov(estimates, rowvar=False))
    increase = (1 + 1 / m) * np.trace(np.linalg.solve(within, between)) / k
    statistic = estimate @ np.linalg.solve(within, estimate) / (k * (1 + increase))
    df = _df_of_wald_test(increase, k, m, df_complete)
    # SciPy's F distribution loses its digits long before it reaches the chi-squared limit.
    p_value = fdtrc(k, df, statistic) if df < 1e10 else chdtrc(k, k * statistic)
    return pd.Series(
        {"statistic": statistic, "df_num": k, "df_den": df, "p_value": p_value, "riv": increase}
    )


def check_poolable(terms: pd.Index, estimates: Floats, variances: Floats, df: float) -> None:
    if len(estimates) < 2:
        raise ImputeError("Pooling needs at least two imputations. Pass a row for each.")
    if not df > 0:
        raise ImputeError(
            f"The complete-data degrees of freedom are {df}. Fit fewer terms than there are "
            "rows, or pass a positive df_complete."
        )
    usable = np.isfinite(estimates) & np.isfinite(variances) & (variances >= 0)
    if not usable.all():
        imputations, places = map(np.unique, np.nonzero(~usable))
        raise ImputeError(
            f"{listed(terms[places])}: the estimate or its variance is missing, "
            f"infinite or (the variance) negative in imputation "
            f"{listed(imputations)}. Check that each fit converged."
        )


def _as_tables(estimates: ArrayLike, variances: ArrayLike) -> tuple[pd.Index, Floats, Floats]:
    try:
        table = pd.DataFrame(estimates if np.ndim(estimates) else [estimates])  # type: ignore[arg-type]
        if np.ndim(variances) == 3:
            variances = np.array([_diagonal(one, table.columns) for one in variances])  # type: ignore[union-attr]
        spread = pd.DataFrame(variances if np.ndim(variances) else [variances])  # type: ignore[arg-type]
        if not isinstance(spread.columns, pd.RangeIndex) and not isinstance(
            table.columns, pd.RangeIndex
        ):
            spread = spread[table.columns]
        values, within = table.to_numpy(float), spread.to_numpy(float)
    except (KeyError, TypeError, ValueError) as error:
        raise ImputeError(
            f"The estimates and variances must be numbers for the same terms ({error}). "
            "Pass a row per imputation and a column per term."
        ) from error
    if values.shape != within.shape:
        raise ImputeError(
            f"The estimates have shape {values.shape} but the variances {within.shape}. "
            "Pass a row per imputation and a column per term in both."
        )
    return table.columns, values, within


def _diagonal(covariance: object, terms: pd.Index) -> Floats:
    if isinstance(covariance, pd.DataFrame) and not isinstance(terms, pd.RangeIndex):
        covariance = covariance.loc[terms, terms]
    return np.diag(np.asarray(covariance, dtype=float))


def _df_observed(df_complete: float, share_from_gaps: Floats | float) -> Floats | float:
    """Barnard and Rubin (1999): the degrees of freedom left in the observed data."""
    if np.isinf(df_complete):
        return np.inf
    return (df_complete + 1) / (df_complete + 3) * df_complete * (1 - share_from_gaps)


def _df_of_wald_test(increase: float, k: int, m: int, df_complete: float) -> float:
    t = k * (m - 1)
    available = float(_df_observed(df_complete, 0))
    if t > 4 and np.isfinite(available):
        a = increase * t / (t - 2)
        c1, c2 = available - 2 * (1 + a), available - 4 * (1 + a)
        if c2 > 0:  # Reiter (2007), equations 1 and 2
            correction = (
                c1 / ((1 + a) ** 2 * c2)
                + 8 * c1 / ((1 + a) * c2**2)
                + 4 / ((1 + a) * c2)
                + 4 / (c1 * c2)
                + 16 * c1 / c2**3
                + 8 / c2**2
            )
            return 4 + 1 / (1 / c2 + a**2 * correction / (t - 4))
    if increase == 0:
        return available
    if t > 4:
        large_sample = 4 + (t - 4) * (1 + (1 - 2 / t) / increase) ** 2
    else:
        large_sample = t * (1 + 1 / k) * (1 + 1 / increase) ** 2 / 2
    # Where Reiter's formula is undefined, bound the large-sample figure as `pool` does.
    return 1 / (1 / large_sample + (1 + increase) / available)

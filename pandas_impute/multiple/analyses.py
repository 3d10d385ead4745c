"""Read estimates and their covariance from the results of the caller's analysis."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pandas_impute.engine.arrays import Floats
from pandas_impute.errors import ImputeError, listed
from pandas_impute.multiple.pooling import check_poolable, pool, wald_test


@dataclass(frozen=True)
class Analysis:
    """One table's result. Covariances that the caller did not give are NaN."""

    terms: pd.Index
    estimates: Floats
    covariance: Floats
    df_residual: float


class Analyses:
    """The same analysis of every completed table, lined up by term."""

    def __init__(self, results: Iterable[object], df_complete: float | None = None) -> None:
        analyses = [_read(result) for result in results]
        self.terms = analyses[0].terms
        orders = [_positions(self.terms, one.terms, number) for number, one in enumerate(analyses)]
        pairs = list(zip(analyses, orders, strict=True))
        self.estimates = np.array([one.estimates[order] for one, order in pairs])
        self.covariances = np.array([one.covariance[np.ix_(order, order)] for one, order in pairs])
        smallest_df = min(one.df_residual for one in analyses)
        self.df_complete = smallest_df if df_complete is None else df_complete

    def pool(self, level: float) -> pd.DataFrame:
        estimates = pd.DataFrame(self.estimates, columns=self.terms)
        return pool(estimates, self.covariances, self.df_complete, level=level)

    def wald_test(self, terms: Hashable | Iterable[Hashable]) -> "pd.Series[float]":
        several = pd.api.types.is_list_like(terms) and not (
            isinstance(terms, tuple) and terms in self.terms
        )
        names: list[Any] = list(terms) if several else [terms]  # type: ignore[arg-type]
        tested = sorted({position for name in names for position in self._find(name)})
        if not tested:
            raise ImputeError(f"There is no term to test. Choose from {listed(self.terms)}.")
        estimates, covariances = self.estimates[:, tested], self.covariances[:, tested][..., tested]
        variances = np.diagonal(covariances, axis1=1, axis2=2)
        check_poolable(self.terms[tested], estimates, variances, self.df_complete)
        if np.isnan(covariances).any():
            raise ImputeError(
                "A joint test needs the covariances between its terms. "
                "Have the analysis return the whole covariance matrix."
            )
        return wald_test(estimates, covariances, self.df_complete)

    def _find(self, name: Hashable) -> list[int]:
        """A term itself or, for a category in a formula, the terms of all its levels."""
        found = [i for i, term in enumerate(self.terms) if term == name] or [
            i
            for i, term in enumerate(self.terms)
            if str(term).startswith((f"{name}[", f"C({name})["))
            and str(term).endswith("]")
            and "]:" not in str(term)
        ]
        if not found:
            raise ImputeError(f"The model has no term {name!r}. Choose from {listed(self.terms)}.")
        return found


def _read(result: Any) -> Analysis:
    if isinstance(result, tuple | list) and len(result) == 2:
        return _from_pair(*result)
    if hasattr(result, "params") and hasattr(result, "cov_params"):
        return _from_statsmodels(result)
    if hasattr(result, "params_") and hasattr(result, "variance_matrix_"):
        df = _df_of_survival_model(result.event_observed, len(result.params_))
        return _from_pair(result.params_, np.asarray(result.variance_matrix_), df)
    raise ImputeError(
        f"The analysis returned a {type(result).__name__}, which has no estimates to pool. Return "
        "a fitted statsmodels or lifelines model (call .fit()), or an (estimates, covariance) pair."
    )


def _from_statsmodels(result: Any) -> Analysis:
    estimates, covariance = result.params, result.cov_params()
    model = getattr(result, "model", None)
    if np.ndim(estimates) == 2:  # a multinomial model has a column per outcome
        terms = getattr(covariance, "index", None)
        estimates = pd.Series(np.ravel(estimates, order="F"), terms)
    elif not isinstance(estimates, pd.Series):
        names = getattr(model, "exog_names", None) or []
        estimates = pd.Series(estimates, names if len(names) == len(estimates) else None)
    if hasattr(model, "status"):  # proportional hazards
        df = _df_of_survival_model(result.model.status, len(estimates))
    else:
        df = getattr(result, "df_resid", np.inf)
    return _from_pair(estimates, np.asarray(covariance), df)


def _df_of_survival_model(events: Any, n_terms: int) -> float:
    """A survival model learns from its events, not from its rows."""
    return max(int(np.count_nonzero(events)) - n_terms, 1)


def _from_pair(estimates: Any, covariance: Any, df_residual: float = np.inf) -> Analysis:
    try:
        named = pd.Series(estimates, dtype=float)
        if isinstance(covariance, dict):
            covariance = pd.Series(covariance)
        if isinstance(estimates, pd.Series | dict) and not named.index.has_duplicates:
            if isinstance(covariance, pd.DataFrame):
                covariance = covariance.loc[named.index, named.index]
            elif isinstance(covariance, pd.Series):
                covariance = covariance.loc[named.index]
        matrix = np.array(covariance, dtype=float, ndmin=1)
    except (KeyError, TypeError, ValueError) as error:
        raise ImputeError(
            f"The analysis's estimates and covariance are not numbers for the same terms ({error})"
            ". Return a vector of estimates and their covariance matrix."
        ) from error
    k = len(named)
    if matrix.shape == (k,):
        matrix = np.where(np.eye(k, dtype=bool), matrix, np.nan)
    if matrix.shape != (k, k):
        raise ImputeError(
            f"The analysis returned {k} estimates and a covariance of shape {matrix.shape}. "
            f"Return a {k} x {k} matrix, or {k} variances."
        )
    return Analysis(named.index, named.to_numpy(), matrix, float(df_residual))


def _positions(wanted: pd.Index, given: pd.Index, imputation: int) -> Any:
    if given.equals(wanted):
        return np.arange(len(wanted))
    differing = wanted.symmetric_difference(given, sort=False)
    if len(differing) or given.has_duplicates or wanted.has_duplicates:
        raise ImputeError(
            f"The terms differ between imputations 0 and {imputation}: {listed(differing)}. Fit "
            "the same model to every table: select no variables inside the analysis, and give "
            "categories fixed levels."
        )
    return given.get_indexer(wanted)

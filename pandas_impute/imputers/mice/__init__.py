"""Multivariate imputation by chained equations (van Buuren and Groothuis-Oudshoorn 2011)."""

from pandas_impute.imputers.mice.imputer import MICEImputer

__all__ = ["MICEImputer"]

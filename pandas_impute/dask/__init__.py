"""Importing this registers `ddf.impute`, which fills a Dask DataFrame lazily."""

from pandas_impute.dask.accessor import DaskImputeAccessor

__all__ = ["DaskImputeAccessor"]

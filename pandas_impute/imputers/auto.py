"""Fill with a blend of models, and say how far off each fill may be."""

from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd

from pandas_impute.engine import blend
from pandas_impute.engine.arrays import Fills, Floats, State
from pandas_impute.engine.matrix import Matrix
from pandas_impute.engine.workers import Workers
from pandas_impute.errors import ImputeError
from pandas_impute.imputers.model import Block, ModelImputer, no_fills, place
from pandas_impute.imputers.options import Seed, require_choice
from pandas_impute.imputers.out_of_bag import errors_by_column
from pandas_impute.table.intervals import keep_numbers, list_intervals
from pandas_impute.table.labels import Labels


class AutoImputer(ModelImputer):
    """For each column, a blend of models weighted by their errors on cells they never saw.

    The options are those of `df.impute.auto`, and `add_indicator`.
    """

    _title = "auto"
    _most_columns = 500

    def __init__(
        self,
        *,
        effort: Literal["fast", "normal", "thorough"] = "normal",
        by: Labels = None,
        categorical: Labels = None,
        continuous: Labels = None,
        columns: Labels = None,
        exclude: Labels = None,
        schema: Any = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
        random_state: Seed = None,
        add_indicator: bool = False,
    ) -> None:
        self.effort = effort
        self.by = by
        self.categorical = categorical
        self.continuous = continuous
        self.columns = columns
        self.exclude = exclude
        self.schema = schema
        self.n_jobs = n_jobs
        self.progress = progress
        self.random_state = random_state
        self.add_indicator = add_indicator

    @property
    def oob_error_(self) -> "pd.Series[float]":
        """Out of bag, by column: RMSE in standard deviations, or the share of levels wrong."""
        return errors_by_column(self.models_, self.columns_)

    def intervals(self, frame: pd.DataFrame, level: float = 0.9, where: Any = None) -> pd.DataFrame:
        """What `df.impute.intervals` returns. Like `fill`, it keeps no models."""
        if not isinstance(level, Real) or not 0 < level < 1:
            raise ImputeError(f"level= must lie between 0 and 1, such as 0.9, not {level!r}.")
        table = keep_numbers(self.read(frame, where))
        values, lows, highs = parts = [no_fills(table) for _ in range(3)]
        with self.workers() as workers:
            for block, matrix, rng in self.blocks(table, workers) if values else ():
                found = blend.intervals(matrix, blend.EFFORTS[self.effort], level, workers, rng)
                for number, part in enumerate(parts):
                    place(
                        part, block, matrix.gaps, {j: three[number] for j, three in found.items()}
                    )
        table.report(values, self._cause_of_gaps)
        return list_intervals(table, values, lows, highs)

    def _check_options(self) -> None:
        super()._check_options()
        require_choice("effort", self.effort, blend.EFFORTS)

    def _fill_block(
        self, block: Block, matrix: Matrix, workers: Workers, rng: np.random.Generator
    ) -> Fills:
        return blend.fill(matrix, blend.EFFORTS[self.effort], workers, rng)

    def _learn_block(
        self, block: Block, matrix: Matrix, workers: Workers, rng: np.random.Generator
    ) -> State:
        return blend.learn(matrix, blend.EFFORTS[self.effort], workers, rng)

    def _apply_block(self, block: Block, values: Floats, state: State, workers: Workers) -> Fills:
        return blend.apply(state, values, workers)

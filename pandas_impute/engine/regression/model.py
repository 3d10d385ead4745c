"""What the sampler asks of a column model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from pandas_impute.engine.arrays import Floats
from pandas_impute.engine.regression.design import Design
from pandas_impute.engine.regression.equations import Equation
from pandas_impute.engine.regression.target import Target


class Model(ABC):
    """One chain's model for one column. Each visit fits it, and then draws from it."""

    # For each slope of the last fit, how far the prior and not the data set it, from 0 to 1.
    prior_shares: Floats = np.empty(0)
    _for_drawing: tuple[str, ...] = ()

    def __init__(self, target: Target) -> None:
        self.target = target

    @abstractmethod
    def fit(self, design: Design, rng: np.random.Generator) -> None: ...

    @abstractmethod
    def draw(self, design: Design, rng: np.random.Generator) -> Floats:
        """Values for the gaps, with the uncertainty of the parameters and of the cells."""

    def release(self) -> None:
        """Drop what only `draw` needs: over all the chains and columns it would add up."""
        for name in self._for_drawing:
            delattr(self, name)

    @abstractmethod
    def combine(self, chains: Sequence[Self]) -> tuple[Any, ...]:
        """The last fits of all the chains as one predictor, in built-in containers."""


class Regression(Model):
    @abstractmethod
    def equation(self) -> Equation: ...

    def combine(self, chains: Sequence[Self]) -> tuple[Any, ...]:
        equations = [model.equation() for model in chains]
        total = sum(equation.coefficients for equation in equations)
        return tuple(equations[0]._replace(coefficients=np.divide(total, len(chains))))

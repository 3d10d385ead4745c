"""Regressions for levels: Newton's method finds the posterior's mode, and a normal around it."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from pandas_impute.engine.arrays import Bools, Floats, Ints
from pandas_impute.engine.regression.design import Design
from pandas_impute.engine.regression.equations import Equation
from pandas_impute.engine.regression.model import Regression
from pandas_impute.engine.regression.posterior import NOTABLE_PRIOR_SHARE, Prior, inverse_root
from pandas_impute.engine.regression.target import Target

# A standard deviation of 2.5 per standardised predictor (the scale of Gelman and others, 2008)
# keeps the slopes finite under separation.
_WEAKEST_PRECISION = 1 / 2.5**2
_INTERCEPT_PRECISION = 0.01
_MOST_STEPS = 60
_CANDIDATES = 8
_CELLS_PER_BLOCK = 2**17  # so that a block's temporary arrays stay in the cache


class Block(NamedTuple):
    regressors: Floats  # slots by rows
    levels: Ints


class Point(NamedTuple):
    """The log posterior at some parameters, with what each block's curvature is made from."""

    parameters: Floats
    height: float
    gradient: Floats
    chances: list[Floats]


class NewtonRegression(Regression):
    """Each visit starts from the mode of the last."""

    _for_drawing = ("root", "blocks")

    def __init__(self, target: Target, start: Floats, is_slope: Bools) -> None:
        super().__init__(target)
        self.mode = start
        self.is_slope = is_slope
        n_slopes = int(is_slope.sum())
        self.prior = Prior(_WEAKEST_PRECISION, n_slopes, target.n_observed, target.for_inference)

    @abstractmethod
    def likelihood(self, parameters: Floats, block: Block) -> tuple[float, Floats, Floats]:
        """The log likelihood, its gradient, and the chances that `information` needs."""

    @abstractmethod
    def information(self, parameters: Floats, block: Block, chances: Floats) -> Floats:
        """Minus the second derivatives of the log likelihood."""

    @abstractmethod
    def equation_at(self, parameters: Floats) -> Equation: ...

    def equation(self) -> Equation:
        return self.equation_at(self.mode)

    def fit(self, design: Design, rng: np.random.Generator) -> None:
        rows, levels = self.target.observed_levels()
        size = max(_CELLS_PER_BLOCK // len(self.mode), 1000)
        self.blocks = [
            Block(design.gather(rows[i : i + size], self.target.slots), levels[i : i + size])
            for i in range(0, len(rows), size)
        ]
        self.precisions = _INTERCEPT_PRECISION + self.is_slope * self.prior.precision
        self._climb()
        shares = (self.precisions * np.vecdot(self.root, self.root))[self.is_slope]
        self.prior.learn(self.mode[self.is_slope], max(len(shares) - shares.sum(), 0.0))
        self.prior_shares = shares

    def draw(self, design: Design, rng: np.random.Generator) -> Floats:
        if self.target.for_inference and (self.prior_shares > NOTABLE_PRIOR_SHARE).any():
            drawn = self._resample(rng)
        else:
            drawn = self.mode + self.root.dot(rng.standard_normal(len(self.mode)))
        return self.equation_at(drawn).draw(design.regressors, self.target.gaps, rng)

    def _resample(self, rng: np.random.Generator) -> Floats:
        """One of several normal draws, chosen by its importance weight.

        Near separation the posterior is lopsided. The normal alone would often draw slopes that
        the data rule out, and so fill in pregnant men.
        """
        normals = rng.standard_normal((_CANDIDATES, len(self.mode)))
        candidates = [self.feasible(one) for one in self.mode + normals.dot(self.root.T)]
        heights = [self._evaluate(candidate).height for candidate in candidates]
        log_weights = heights + np.vecdot(normals, normals) / 2
        return candidates[np.argmax(log_weights + rng.gumbel(size=_CANDIDATES))]

    def _climb(self) -> None:
        n_parameters = len(self.mode)
        point = self._evaluate(self.mode)
        self.root = self._root(point)
        step, distance = self._step(point)
        # `distance` is the step's squared length in standard errors.
        for _ in range(_MOST_STEPS):
            if distance < 0.02 * n_parameters:
                point = point._replace(parameters=point.parameters + step)
                break
            while (new := self._evaluate(point.parameters + step)).height < point.height - 1e-3:
                step /= 2
            point, last_distance = new, distance
            step, distance = self._step(point)
            # The curvature is the dear part: renew it only when it has ceased to fit.
            if last_distance > 2 + n_parameters or distance > 0.1 * last_distance:
                self.root = self._root(point)
                step, distance = self._step(point)
        self.mode = self.feasible(point.parameters)

    def feasible(self, parameters: Floats) -> Floats:
        return parameters

    def _step(self, point: Point) -> tuple[Floats, float]:
        rotated = point.gradient.dot(self.root)
        return self.root.dot(rotated), rotated.dot(rotated)

    def _evaluate(self, parameters: Floats) -> Point:
        gradient = -self.precisions * parameters
        height, chances = gradient.dot(parameters) / 2, []
        for block in self.blocks:
            block_height, block_gradient, block_chances = self.likelihood(parameters, block)
            height += block_height
            gradient += block_gradient
            chances.append(block_chances)
        return Point(parameters, height, gradient, chances)

    def _root(self, point: Point) -> Floats:
        curvature = np.diag(self.precisions)
        for block, chances in zip(self.blocks, point.chances, strict=True):
            curvature += self.information(point.parameters, block, chances)
        return inverse_root(curvature)

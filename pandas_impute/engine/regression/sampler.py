"""Run several chains of a plan side by side."""

import math
from functools import partial

import numpy as np

from pandas_impute.engine.arrays import Fills, Floats
from pandas_impute.engine.chain import Chain, ColumnModel
from pandas_impute.engine.forest import Bins
from pandas_impute.engine.regression.design import Design
from pandas_impute.engine.regression.plan import Event, Plan
from pandas_impute.engine.regression.survival import OwnHazard
from pandas_impute.engine.workers import Workers

# Below this size a visit is mostly Python, and threads would only queue for the interpreter.
_CELLS_FOR_THREADS = 30_000
_NOTABLE_PRIOR_SHARE = 0.1


class Walker:
    """One chain between runs: its fills, models and trace. Its design exists only while it runs."""

    def __init__(self, plan: Plan, rng: np.random.Generator) -> None:
        matrix = plan.matrix
        self.plan, self.rng = plan, rng
        self.models = {column: step.new_model(step.target) for column, step in plan.steps.items()}
        survival = plan.choices.survival
        self.own_hazards = {
            column: OwnHazard(step.target, survival, plan.coding.columns)
            for column, step in plan.steps.items()
            if survival and survival.own_hazard in step.target.predictors
        }
        self.fills: Fills = {}
        self.trace: dict[int, list[tuple[float, float]]] = {
            column: [] for column in plan.order if len(matrix.gaps[column])
        }

    def run(self, rounds: int, workers: Workers, share: float) -> None:
        plan, matrix = self.plan, self.plan.matrix
        chain = Chain(matrix.gaps, self.fills or self._start())
        design = chain.attach(Design(matrix.values, plan.coding))
        bins = plan.binning and chain.attach(Bins(matrix.values, **plan.binning))
        views = {j: bins if model.reads_bins else design for j, model in self.models.items()}
        visits: dict[int, ColumnModel] = {
            j: partial(self._redraw, views[j]) if j in views else self._derive for j in self.trace
        }
        for _ in range(rounds):
            chain.run_round(visits, workers, share / rounds)
            self._record(chain.fills)
        self.fills = chain.fills
        if not plan.choices.for_inference:
            self.cross_products = design.cross_products
            for column, model in self.models.items():
                workers.check_stop()
                model.finish(views[column], self.rng)

    def _start(self) -> Fills:
        """Observed values at random, so that the chains start apart."""
        fills = {}
        for column in self.trace:
            observed, gaps = self.plan.matrix.observed(column), self.plan.matrix.gaps[column]
            fills[column] = observed[self.rng.integers(len(observed), size=len(gaps))]
        return fills

    def _redraw(self, view: Design | Bins, chain: Chain, column: int) -> Floats:
        model = self.models[column]
        if column in self.own_hazards and isinstance(view, Design):
            self.own_hazards[column].update(view)
        model.fit(view, self.rng)
        values = model.draw(view, self.rng)
        model.release()
        return values

    def _derive(self, chain: Chain, column: int) -> Floats:
        return self.plan.choices.derived[column].compute(chain.fills)[chain.gaps[column]]

    def _record(self, fills: Fills) -> None:
        matrix = self.plan.matrix
        if self.plan.choices.for_inference:
            for column, trace in self.trace.items():
                values = (fills[column] - matrix.mean[column]) / matrix.scale[column]
                mean = values.sum() / len(values)
                trace.append((mean, math.sqrt(max(values.dot(values) / len(values) - mean**2, 0))))


class Sampler:
    def __init__(self, plan: Plan, m: int, rng: np.random.Generator) -> None:
        self.plan = plan
        self.walkers = [Walker(plan, own) for own in rng.spawn(m)]

    def run(self, rounds: int, workers: Workers, share: float = 1.0) -> None:
        """Take every chain this many rounds further."""
        run = partial(Walker.run, rounds=rounds, workers=workers, share=share / len(self.walkers))
        if self.plan.matrix.n_rows * len(self.plan.coding.levels) >= _CELLS_FOR_THREADS:
            workers.map(run, self.walkers)
        else:
            for walker in self.walkers:
                run(walker)

    def trace(self, column: int) -> Floats:
        """Chains by rounds by (mean, standard deviation) of the column's standardised fills."""
        return np.array([walker.trace[column] for walker in self.walkers])

    def events(self) -> list[Event]:
        """The plan's events, and the predictors whose slopes the prior had to hold."""
        events, slot_columns = list(self.plan.events), self.plan.coding.columns
        for column, step in self.plan.steps.items():
            shares = np.mean(
                [walker.models[column].prior_shares for walker in self.walkers], axis=0
            )
            if len(shares):
                slots = np.resize(step.target.slots[1:], len(shares))
                held = np.unique(slot_columns[slots[shares > _NOTABLE_PRIOR_SHARE]]).tolist()
                if held:
                    event = "regularised: collinear, separating, or too few rows"
                    events.append(Event(column, event, held))
        return events

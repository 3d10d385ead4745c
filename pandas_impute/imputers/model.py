"""The base of the methods that predict each column from the others."""

from collections.abc import Iterator
from typing import ClassVar, NamedTuple

import numpy as np

from pandas_impute.engine.arrays import Fills, Floats, Ints, State
from pandas_impute.engine.matrix import Matrix, find_gaps
from pandas_impute.engine.workers import Workers
from pandas_impute.errors import ImputeError
from pandas_impute.imputers.base import BaseImputer
from pandas_impute.imputers.options import generator, require_choice, require_count
from pandas_impute.table.column import Kind
from pandas_impute.table.table import Fill, Table


class Block(NamedTuple):
    """The part of a table that is modelled together: one group's rows, in the columns it has."""

    table: Table
    rows: Ints
    positions: list[int]  # in the table, of each column of the matrix


class ModelImputer(BaseImputer):
    """Subclasses work on the `Matrix` of one group at a time."""

    n_jobs: int | None
    progress: bool | None

    _learns_from_other_columns = True
    _title: ClassVar[str]
    _most_columns: ClassVar[int] = 5_000
    _most_levels: ClassVar[int] = 100_000

    def _fill_block(
        self, block: Block, matrix: Matrix, workers: Workers, rng: np.random.Generator
    ) -> Fills:
        """Fills for at least the wanted columns, keeping no models."""
        return self._apply_block(
            block, matrix.values, self._learn_block(block, matrix, workers, rng), workers
        )

    def _learn_block(
        self, block: Block, matrix: Matrix, workers: Workers, rng: np.random.Generator
    ) -> State:
        """Models that can fill any wanted column, whether or not it has gaps now."""
        raise NotImplementedError

    def _apply_block(self, block: Block, values: Floats, state: State, workers: Workers) -> Fills:
        """Fills for at least the wanted columns of new rows, each row on its own."""
        raise NotImplementedError

    def _check_options(self) -> None:
        require_choice("progress", self.progress, (None, True, False))
        counts_back = isinstance(self.n_jobs, int | np.integer) and self.n_jobs < 0
        if not counts_back:
            require_count("n_jobs", self.n_jobs, or_none=True)

    def _fill_once(self, table: Table) -> dict[int, Fill]:
        fills = no_fills(table)
        with self.workers() as workers:
            for block, matrix, rng in self.blocks(table, workers):
                if any(len(matrix.gaps[j]) for j in np.flatnonzero(matrix.wanted)):
                    found = self._fill_block(block, matrix, workers, rng)
                    place(fills, block, matrix.gaps, _within(found, matrix.low, matrix.high))
        return fills

    def _learn(self, table: Table) -> None:
        self.models_: dict[int, State] = {}
        with self.workers() as workers:
            for block, matrix, rng in self.blocks(table, workers):
                self.models_[int(table.groups.codes[block.rows[0]])] = {
                    "positions": block.positions,
                    "low": matrix.low,
                    "high": matrix.high,
                    "model": self._learn_block(block, matrix, workers, rng),
                }

    def _apply(self, table: Table) -> dict[int, Fill]:
        fills = no_fills(table)
        with self.workers() as workers:
            for rows in table.groups.rows():
                if fitted := self.models_.get(int(table.groups.codes[rows[0]])):
                    block = Block(table, rows, fitted["positions"])
                    values = table.values(block.positions, rows)
                    with workers.part(len(rows) / len(table.frame)):
                        found = self._apply_block(block, values, fitted["model"], workers)
                    found = _within(found, fitted["low"], fitted["high"])
                    place(fills, block, find_gaps(values), found)
        return fills

    def workers(self) -> Workers:
        return Workers(self.n_jobs, self.progress, self._title)

    def blocks(
        self, table: Table, workers: Workers
    ) -> Iterator[tuple[Block, Matrix, np.random.Generator]]:
        """Each group that has something to learn from, with random numbers of its own."""
        self._refuse_past_limits(table)
        seed = int(generator(getattr(self, "random_state", 0)).integers(2**63))
        usable, targets = table.usable, set(table.targets)
        for group, rows in enumerate(table.groups.rows()):
            positions = [p for p in usable if not table.cells[p].missing[rows].all()]
            if targets.isdisjoint(positions):
                continue
            columns = [table.cells[position].column for position in positions]
            matrix = Matrix(
                values=table.values(positions, rows),
                n_levels=np.array([column.n_levels for column in columns]),
                ordered=np.array([column.kind is Kind.ORDERED for column in columns]),
                wanted=np.array([position in targets for position in positions]),
            )
            with workers.part(len(rows) / len(table.frame)):
                yield Block(table, rows, positions), matrix, np.random.default_rng([seed, group])

    def _refuse_past_limits(self, table: Table) -> None:
        if len(table.usable) > self._most_columns:
            raise ImputeError(
                f"{self._title}() takes at most {self._most_columns:,} columns, and this table has "
                f"{len(table.usable):,}. Pass some in exclude=, or fill related columns together."
            )
        for cells in table.cells.values():
            if cells.column.n_levels > self._most_levels:
                raise ImputeError(
                    f"Column {cells.column.label!r} has {cells.column.n_levels:,} levels, and "
                    f"{self._title}() takes at most {self._most_levels:,}. Merge rare levels, or "
                    "pass the column in exclude=."
                )


def no_fills(table: Table) -> dict[int, Fill]:
    """Every gap to fill, with nothing found for it yet."""
    gaps = {position: table.gaps(position) for position in table.targets}
    return {p: Fill(rows, np.full(len(rows), np.nan)) for p, rows in gaps.items() if len(rows)}


def place(fills: dict[int, Fill], block: Block, gaps: list[Ints], found: Fills) -> None:
    """Record a block's fills among the table's, passing over cells that are not to be filled."""
    for column, values in found.items():
        if (fill := fills.get(block.positions[column])) is None:
            continue
        rows = block.rows[gaps[column]]
        if np.array_equal(rows, fill.rows):
            fill.values[:] = values
        else:
            places = np.searchsorted(fill.rows, rows).clip(max=len(fill.rows) - 1)
            asked = fill.rows[places] == rows
            fill.values[places[asked]] = values[asked]


def _within(fills: Fills, low: Floats, high: Floats) -> Fills:
    return {j: np.minimum(np.maximum(values, low[j]), high[j]) for j, values in fills.items()}

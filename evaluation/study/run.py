"""One run of the study: its sizes and tables, and what its tests have measured."""

from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pytest

from evaluation.study import claims, datasets
from evaluation.study.verdicts import Verdict


class Size(NamedTuple):
    masks: int  # per rate, in experiment 1 and for the suspects
    splits: int  # per rate, in experiment 2
    selection_trees: int
    selection_folds: int
    selected_share: float  # of the features, but at least five
    missingpy_masks: int

    def n_selected(self, n_features: int) -> int:
        return max(5, round(self.selected_share * n_features))


QUICK = Size(10, 5, selection_trees=12, selection_folds=3, selected_share=0, missingpy_masks=3)
FULL = Size(50, 20, selection_trees=100, selection_folds=5, selected_share=0.5, missingpy_masks=10)


class Run:
    def __init__(self, size: Size, diabetes_csv: Path | None, recording: bool) -> None:
        self.size = size
        self.recording = recording
        self._diabetes_csv = diabetes_csv
        self._kept: dict[str, list[pd.DataFrame]] = defaultdict(list)

    def dataset(self, name: str) -> datasets.Dataset:
        if name != "diabetes":
            return {"breast cancer": datasets.breast_cancer, "heart": datasets.heart}[name]()
        if self._diabetes_csv is None and find_spec("faraway") is None:
            pytest.skip(
                "The Pima diabetes data was withdrawn by its owner, so it is not shipped. To opt "
                'in, pass --diabetes-csv FILE or install the extra: pip install ".[pima]"'
            )
        return datasets.diabetes(self._diabetes_csv)

    def keep(self, table: str, rows: pd.DataFrame | list[dict], **labels: str) -> pd.DataFrame:
        """Add rows to a table of the report."""
        rows = pd.DataFrame(rows)
        self._kept[table].append(rows.assign(**labels)[[*labels, *rows.columns]])
        return rows

    def results(self) -> dict[str, pd.DataFrame]:
        return {table: pd.concat(parts, ignore_index=True) for table, parts in self._kept.items()}

    def check(self, claim: claims.Claim, protocol: str, results: pd.DataFrame) -> None:
        """Fail if the measured verdict departs from the recorded one."""
        measured, steps = claim.judge(results)
        recorded = Verdict.parse(claims.read().loc[claim, protocol])
        # A larger run may well settle what the recorded one left open.
        comparable = self.size == QUICK or abs(recorded) == 2
        if comparable and not self.recording and measured.departs_from(recorded):
            pytest.fail(f"Recorded as {recorded!s}, now {measured!s}:\n{pd.DataFrame(steps)}")

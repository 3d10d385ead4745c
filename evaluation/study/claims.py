"""The paper's claims and our recorded verdicts, which claims.csv holds.

In a claim, `a > b & c` says that a beats both b and c. A field that says `all` is pooled.
"""

from dataclasses import dataclass
from itertools import pairwise, product
from pathlib import Path

import pandas as pd

from evaluation.study.verdicts import Step, Verdict, judge

FILE = Path(__file__).with_name("claims.csv")
ERRORS = ["rmse", "mae"]
METRICS = ["recall", "precision", "f1", "accuracy"]


@dataclass(frozen=True)
class Claim:
    experiment: str
    dataset: str
    rate: str
    metric: str
    imputer: str
    claim: str

    def __str__(self) -> str:
        headline = self.claim.split()[0] if self.rate == "all" else ""
        parts = [self.dataset, self.rate, self.metric, self.imputer, headline]
        return "-".join(filter(None, parts)).replace(" ", "_")

    @property
    def pairs(self) -> list[tuple[str, str]]:
        tiers = [tier.split(" & ") for tier in self.claim.split(" > ")]
        return [pair for above, below in pairwise(tiers) for pair in product(above, below)]

    def judge(self, results: pd.DataFrame) -> tuple[Verdict, list[Step]]:
        """The verdict, from one protocol's results on this claim's data set."""
        if self.rate != "all":
            results = results[results["rate"] == float(self.rate)]
        if self.experiment == "1":
            rivals, scores = "method", -results[self.metric]
        else:
            if self.imputer != "all":
                results = results[results["imputer"] == self.imputer]
            metrics = METRICS if self.metric == "all" else [self.metric]
            rivals, scores = "order", results[metrics].mean(axis=1)
        runs = results.assign(score=scores).pivot_table("score", ["rate", "repeat"], rivals)
        return judge(runs, self.pairs)


def read() -> pd.DataFrame:
    """A row per `Claim`, and the recorded verdict under each protocol."""
    table = pd.read_csv(FILE, dtype=str, keep_default_na=False, index_col=list(range(6)))
    return table.set_axis([Claim(*fields) for fields in table.index])


def of_experiment(number: int) -> list[Claim]:
    return [claim for claim in read().index if claim.experiment == str(number)]

"""The rule that turns paired scores into a verdict.

A claim is a list of steps, each "this beats that". Every step gets a t interval on its paired
differences, at a level that makes the claim's intervals hold together 95% of the time. The claim is
reproduced if all of them lie on its side of zero, contradicted if one lies on the other side, and
otherwise too close to call.

A verdict is *firm* if it also stands at 99.99%, with each standard error taken as at least 0.5%
of the scores. One that is not firm may come or go with a seed or a library version.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

_ALPHA = 0.05
_FIRM_ALPHA = 0.0001
_FIRM_LEAST_ERROR = 0.005


class Verdict(IntEnum):
    CONTRADICTED = -2
    NARROWLY_CONTRADICTED = -1
    TOO_CLOSE_TO_CALL = 0
    NARROWLY_REPRODUCED = 1
    REPRODUCED = 2

    def __str__(self) -> str:
        return self.name.lower().replace("_", " ")

    @classmethod
    def parse(cls, text: str) -> "Verdict":
        return cls[text.upper().replace(" ", "_")]

    def departs_from(self, recorded: "Verdict") -> bool:
        """Whether the two differ by more than chance explains: a firm verdict came or went."""
        return abs(self - recorded) > 1 and max(abs(self), abs(recorded)) == 2


class Step(NamedTuple):
    """By how much `better` beats `worse`, on average and at the ends of the interval."""

    better: str
    worse: str
    lead: float
    low: float
    high: float
    verdict: Verdict


def judge(scores: pd.DataFrame, pairs: list[tuple[str, str]]) -> tuple[Verdict, list[Step]]:
    """`scores` has a row per independent run and a column per rival, and higher is better."""
    steps = [_step(scores[better], scores[worse], len(pairs)) for better, worse in pairs]
    return min(step.verdict for step in steps), steps


def _step(better: pd.Series, worse: pd.Series, n_steps: int) -> Step:
    leads = (better - worse).to_numpy()
    lead, error = leads.mean(), leads.std(ddof=1) / np.sqrt(len(leads))
    usual, firm = stats.t.isf(np.array([_ALPHA, _FIRM_ALPHA]) / (2 * n_steps), len(leads) - 1)
    reach = usual * error
    firm_reach = firm * max(error, _FIRM_LEAST_ERROR * abs(worse.mean()))
    strength = int(abs(lead) > reach) + int(abs(lead) > firm_reach)
    verdict = Verdict(strength * int(np.sign(lead)))
    return Step(better.name, worse.name, lead, lead - reach, lead + reach, verdict)

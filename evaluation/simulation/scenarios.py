"""Studies with known coefficients, and the ways their cells go missing."""

import zlib
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

ROWS = 500
GAP_SHARE = 0.3
LEVELS = ["a", "b", "c"]
COEFFICIENTS = {
    "linear": {"x": 0.5, "z": 0.5, "group b": 0.5, "group c": 1.0},
    "logistic": {"x": 0.8, "z": 0.5, "group b": 0.6, "group c": 1.2},
    "cox": {"x": 0.5, "z": 0.5, "group b": 0.5, "group c": 1.0},
    "interaction": {"x": 0.5, "z": 0.5, "group b": 0.5, "group c": 1.0, "x:z": 0.5},
}


@dataclass(frozen=True)
class Scenario:
    analysis: str
    incomplete: str
    mechanism: str

    @property
    def name(self):
        return f"{self.analysis}-{self.incomplete}-{self.mechanism}"

    @property
    def term(self):
        """The coefficient that the gaps put most at risk."""
        if self.analysis == "interaction":
            return "x:z"
        return "group c" if self.incomplete == "group" else "x"

    @property
    def truth(self):
        return COEFFICIENTS[self.analysis][self.term]

    def sample(self, repeat):
        """One study with its gaps. Each repeat has a seed of its own."""
        rng = np.random.default_rng([zlib.crc32(self.name.encode()), repeat])
        study = self.complete_study(rng)
        hidden = rng.random(ROWS) < self._chance_of_gap(study)
        study[self.incomplete] = study[self.incomplete].mask(hidden)
        return study

    def complete_study(self, rng):
        z = rng.normal(size=ROWS)
        group = np.argmax(np.outer(z, [0, 0.4, -0.4]) + rng.gumbel(size=(ROWS, 3)), axis=1)
        x = 0.4 * z + 0.3 * (group - 1) + rng.normal(scale=0.9, size=ROWS)
        values = terms(x, z, group)
        signal = sum(size * values[term] for term, size in COEFFICIENTS[self.analysis].items())
        study = {"x": x, "z": z, "group": pd.Categorical.from_codes(group, LEVELS)}
        if self.analysis == "cox":
            death = (rng.exponential(size=ROWS) / np.exp(signal)) ** (1 / 1.5)
            censoring = rng.uniform(0, 2, ROWS)
            study |= {"time": np.minimum(death, censoring), "y": 1.0 * (death <= censoring)}
        elif self.analysis == "logistic":
            study["y"] = 1.0 * (rng.random(ROWS) < expit(signal - 1))
        else:
            study["y"] = signal + rng.normal(size=ROWS)
        return pd.DataFrame(study)

    def _chance_of_gap(self, study):
        """At random, a covariate's gaps follow the outcome and z; the outcome's follow x and z."""
        if self.mechanism == "MCAR":
            return GAP_SHARE
        cause = study["x" if self.incomplete == "y" else "y"].to_numpy()
        log_odds = 0.7 * (cause - cause.mean()) / cause.std() + 0.5 * study["z"].to_numpy()
        shift = brentq(lambda shift: expit(log_odds + shift).mean() - GAP_SHARE, -5, 5)
        return expit(log_odds + shift)


def terms(x, z, group):
    return {
        "x": x,
        "z": z,
        "group b": 1.0 * (group == 1),
        "group c": 1.0 * (group == 2),
        "x:z": x * z,
    }


SCENARIOS = [
    Scenario(analysis, incomplete, mechanism)
    for analysis, columns in {
        "linear": ["x", "group", "y"],
        "logistic": ["x", "group", "y"],
        "cox": ["x", "group"],
        "interaction": ["x"],
    }.items()
    for incomplete in columns
    for mechanism in ["MCAR", "MAR"]
]

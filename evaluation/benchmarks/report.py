"""Print results as Markdown."""

import numpy as np
import pandas as pd


def geometric_mean(values) -> float:
    """NaN if any value is: a ratio over fewer tables than stated would mislead."""
    return float(np.exp(np.log(np.asarray(values, dtype=float)).mean())) if len(values) else np.nan


def print_table(title: str, table: pd.DataFrame) -> None:
    table = table.reset_index()
    rows = [map(str, table.columns), ["---"] * table.shape[1]]
    rows += [map(_cell, row) for row in table.itertuples(index=False)]
    lines = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    print(f"\n### {title}\n\n{lines}", flush=True)


def _cell(value) -> str:
    if not isinstance(value, float):
        return str(value)
    if np.isnan(value):
        return ""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.{3 + (1 <= value < 1.1)}g}"


class Targets:
    """Collects measured figures beside their targets."""

    def __init__(self) -> None:
        self._rows = []

    def at_least(self, what: str, measured: float, target: float) -> None:
        self._add(what, measured, f"at least {target:g}", measured >= target)

    def at_most(self, what: str, measured: float, target: float) -> None:
        self._add(what, measured, f"at most {target:g}", measured <= target)

    def _add(self, what: str, measured: float, target: str, met: bool) -> None:
        verdict = "not measured" if np.isnan(measured) else "met" if met else "**missed**"
        self._rows.append((what, float(measured), target, verdict))

    def print(self) -> None:
        table = pd.DataFrame(self._rows, columns=["Measure", "Measured", "Target", "Result"])
        print_table("Targets", table.set_index("Measure"))

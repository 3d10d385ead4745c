"""Turn a run's results into verdicts, files and the table that ends it."""

from pathlib import Path

import pandas as pd

from evaluation.study import claims, figures
from evaluation.study.protocols import PROTOCOLS
from evaluation.study.verdicts import Verdict

FOLDER = Path(__file__).parents[1] / "output" / "study"
_RESULTS_OF = {"1": "errors", "2": "orders"}


def write(results: dict[str, pd.DataFrame]) -> str:
    """Write the CSVs and the figures, and return the text for the terminal."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    steps = judge_all(results)
    for name, table in {**results, "steps": steps}.items():
        table.to_csv(FOLDER / f"{name}.csv", index=False)
    figures.draw(results, FOLDER)
    parts = []
    if len(steps):
        table = verdicts(steps)
        table.to_csv(FOLDER / "verdicts.csv", index=False)
        parts.append(_for_terminal(table))
    if "suspects" in results:
        parts.append(results["suspects"].to_string(index=False, float_format="{:.3f}".format))
    return "\n\n".join([*parts, f"CSVs and figures are in {FOLDER}"])


def judge_all(results: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """A row per step of each claim that the results bear on."""
    rows = []
    for claim in claims.read().index:
        if (table := results.get(_RESULTS_OF[claim.experiment])) is None:
            continue
        for protocol, own in table[table["dataset"] == claim.dataset].groupby("protocol"):
            _, steps = claim.judge(own)
            rows += [
                {
                    **vars(claim),
                    "protocol": protocol,
                    **step._asdict(),
                    "verdict": str(step.verdict),
                }
                for step in steps
            ]
    return pd.DataFrame(rows)


def verdicts(steps: pd.DataFrame) -> pd.DataFrame:
    """A row per claim, with a verdict per protocol: the form of claims.csv."""
    fields = list(claims.Claim.__dataclass_fields__)
    weakest = steps.groupby([*fields, "protocol"], sort=False)["verdict"].agg(
        lambda words: min(words, key=Verdict.parse)
    )
    in_order = pd.MultiIndex.from_frame(steps[fields].drop_duplicates())
    return weakest.unstack().reindex(index=in_order, columns=list(PROTOCOLS)).reset_index()


def tally(words: pd.Series) -> str:
    counts = words.dropna().str.removeprefix("narrowly ").value_counts()
    return ", ".join(f"{count} {verdict}" for verdict, count in counts.items())


def _for_terminal(table: pd.DataFrame) -> str:
    short = table["claim"].str.replace(r"> \w+ & .*", "> the rest", regex=True)
    lines = []
    for experiment, own in table.assign(claim=short).groupby("experiment"):
        shown = own.drop(columns="experiment").loc[:, (own != "").any()]
        lines += [f"Experiment {experiment}", shown.to_string(index=False, na_rep="not run"), ""]
    for experiment, own in table[table["rate"] != "all"].groupby("experiment"):
        lines += [f"Experiment {experiment}, {each}: {tally(own[each])}" for each in PROTOCOLS]
    return "\n".join(lines)

"""Record a whole run: the verdicts in claims.csv, and the tables and figures of docs/study.md."""

import shutil
from pathlib import Path

import pandas as pd

from evaluation.study import claims, report
from evaluation.study.protocols import LEAK_FREE, PROTOCOLS
from evaluation.study.verdicts import Verdict

_DOCS = Path(__file__).parents[2] / "docs"
_SIGNS = ["**no**", "no (narrowly)", "too close", "yes (narrowly)", "**yes**"]
_WORDS = dict(zip(map(str, sorted(Verdict)), _SIGNS, strict=True))


def publish(results: dict[str, pd.DataFrame]) -> str:
    steps = report.judge_all(results)
    whole = len(steps) and "suspects" in results
    if not whole or report.verdicts(steps).count().min() < len(claims.read()):
        return "Nothing was recorded: that takes a run of the whole study, diabetes included."
    verdicts = report.verdicts(steps)
    verdicts.to_csv(claims.FILE, index=False)

    tables = {
        "tally": _tally(verdicts),
        "headlines": _headlines(verdicts),
        "orders": _orders(verdicts, steps),
        "errors": _errors(results["errors"]),
        "selection": _selection(results["orders"], steps),
        "suspects": results["suspects"],
    }
    if "missingpy" in results:
        tables["missingpy"] = _missingpy(results["missingpy"])
    page = _DOCS / "study.md"
    text = page.read_text(encoding="utf-8")
    for name, table in tables.items():
        before, rest = text.split(f"<!-- {name} -->")
        after = rest[rest.index("<!-- end -->") :]
        text = f"{before}<!-- {name} -->\n\n{_markdown(table)}\n\n{after}"
    page.write_text(text, encoding="utf-8")
    for figure in report.FOLDER.glob("study-*.png"):
        shutil.copy(figure, _DOCS / "images")
    return f"Recorded in {claims.FILE} and {page}. Check the page's prose against its tables."


def _tally(verdicts: pd.DataFrame) -> pd.DataFrame:
    single = verdicts[verdicts["rate"] != "all"].groupby(["experiment", "dataset"])
    return single[list(PROTOCOLS)].agg(report.tally).reset_index()


def _headlines(verdicts: pd.DataFrame) -> pd.DataFrame:
    pooled = verdicts[verdicts["rate"] == "all"]
    said = {"missForest": "missForest is best", "MICE": "MICE beats the other five"}
    claim = pooled["claim"].str.split().str[0].map(said).fillna("filling first wins")
    table = pooled.assign(claim=claim).replace(_WORDS)
    table = table.sort_values(
        "claim", key=lambda c: c.map([*said.values(), "filling first wins"].index), kind="stable"
    )
    return table[["claim", "dataset", "metric", *PROTOCOLS]]


def _orders(verdicts: pd.DataFrame, steps: pd.DataFrame) -> pd.DataFrame:
    """Each claimed order's verdict, with the steps that go the other way."""
    keys = ["dataset", "metric", "rate"]
    table = verdicts[(verdicts["experiment"] == "1") & (verdicts["rate"] != "all")].set_index(keys)
    wrong = steps[steps["verdict"].str.endswith("contradicted") & (steps["experiment"] == "1")]
    for protocol in PROTOCOLS:
        own = wrong[wrong["protocol"] == protocol].set_index(keys)
        reasons = (own["worse"] + " > " + own["better"]).groupby(keys).agg(", ".join)
        table[protocol] = table[protocol].map(_WORDS) + (": " + reasons).reindex(
            table.index, fill_value=""
        )
    return table[["claim", *PROTOCOLS]].reset_index()


def _errors(errors: pd.DataFrame) -> pd.DataFrame:
    means = errors.groupby(["dataset", "protocol", "method"])[["rmse", "mae", "pfc"]].mean()
    table = means.rename_axis(columns="error").stack().dropna().unstack("method")
    table = table[table.xs(LEAK_FREE, level="protocol").mean().sort_values().index]
    texts = table.map("{:#.3g}".format).map(lambda text: text.rstrip("."))
    return texts.mask(table.eq(table.min(axis=1), axis=0), "**" + texts + "**").reset_index()


def _selection(orders: pd.DataFrame, steps: pd.DataFrame) -> pd.DataFrame:
    keys = ["dataset", "protocol"]
    table = orders.pivot_table("accuracy", keys, "order").add_prefix("accuracy, ")
    pooled = steps[(steps["experiment"] == "2") & (steps["rate"] == "all")].set_index(keys)
    table["lead of filling first"] = pooled.apply(
        lambda step: "{lead:+.3f} ({low:+.3f} to {high:+.3f})".format(**step), axis=1
    )
    return table.reset_index()


def _missingpy(results: pd.DataFrame) -> pd.DataFrame:
    long = results.melt(["dataset", "method"], ["rmse", "mae", "nrmse"], var_name="error")
    runs = long.groupby(["dataset", "error", "method"])["value"]
    table = runs.mean().unstack()
    table["sd of missingpy over masks"] = runs.std().unstack()["missingpy"]
    return table.reset_index()


def _markdown(table: pd.DataFrame) -> str:
    cells = table.map(lambda cell: f"{cell:.3f}" if isinstance(cell, float) else str(cell))
    lines = [list(table.columns), ["---"] * table.shape[1], *cells.to_numpy().tolist()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)

"""What the figures share."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

OBSERVED = "#b8c0c8"
FILLED = "#d55e00"
INK = "#1b4f72"
SMALL = 8  # points


def as_text(label: object, most: int = 32) -> str:
    """A user's label on one short line, with no `$` for matplotlib to read as a formula."""
    text = " ".join(str(label).split())
    if len(text) > most:  # Long labels often differ only at their ends.
        text = f"{text[: most // 2]}…{text[-(most - most // 2 - 1) :]}"
    return text.replace("$", r"\$")


def with_most_gaps(counts: Sequence[int], most: int) -> tuple[list[int], str]:
    """The places of the columns to draw, in their own order, and a note if some are left out."""
    places = sorted(np.argsort(-np.asarray(counts), kind="stable")[:most].tolist())
    note = f" (the {most} of {len(counts):,} columns with most gaps)" if len(counts) > most else ""
    return places, note


def tidy(axes: Axes, *hidden: str) -> None:
    axes.spines[["top", "right", *hidden]].set_visible(False)
    axes.tick_params(labelsize=SMALL)

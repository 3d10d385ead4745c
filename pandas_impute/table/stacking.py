"""Stack pieces of one table, when each piece of a category may know only its own levels."""

from collections.abc import Sequence

import pandas as pd


def stack(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """As `pd.concat`, but a category stays one, and an empty piece has no say in the dtypes."""
    frames = [frame for frame in frames if len(frame)] or frames[:1]
    return with_categories_of(frames[0], pd.concat(frames))


def with_categories_of(model: pd.DataFrame, frame: pd.DataFrame) -> pd.DataFrame:
    """Make the columns that are categories in `model` so in `frame`, in place, whatever levels."""
    for position, (wanted, dtype) in enumerate(zip(model.dtypes, frame.dtypes, strict=True)):
        if isinstance(wanted, pd.CategoricalDtype) and dtype != wanted:
            cells = pd.Categorical(frame.iloc[:, position])
            if len(model):  # Pieces join only if their levels' dtypes match.
                levels = cells.categories.astype(wanted.categories.dtype)
                cells = pd.Categorical.from_codes(cells.codes, levels, cells.ordered)
            frame.isetitem(position, cells)
    return frame

"""Tell what a text column really holds, and refuse numbers in disguise."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable

from pandas_impute.engine.arrays import Array, Ints
from pandas_impute.errors import ImputeError, listed, warn
from pandas_impute.table.column import Kind

# More distinct values than this, and a column may be something other than a category.
FEW_VALUES = 20

# In lower case and without padding. Among words, "Na" or "-" can be a real level.
TEXT_MARKERS = frozenset({"", "?"})
NUMBER_MARKERS = TEXT_MARKERS | {"na", "n/a", "#n/a", "nan", "null", "-", "."}
NUMBER_MARKERS |= {sign + word for sign in ("", "+", "-") for word in ("inf", "infinity")}

# A leading zero makes a code, not a number.
NUMBER = re.compile(r"[+-]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_CODE = re.compile(r"0\d+(\.\d+)?")
_STARTS_AS_NUMBER = re.compile(r"\W*\d")
_COMMA_NUMBER = re.compile(r"[+-]?\d+([., ]\d{3})*,\d+(\.\d+)?")
_DRESSED_NUMBER = re.compile(
    r"[-+\u2212(]?[$€£]?\s?\d[\d.,'\s]*\)?(\s?[%$€£]|\s[^\W\d][\w/%]{0,7})?"
)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){{1,2}}"
    rf"|\d\d?[- ]?{_MONTH}[- ]?(\d\d){{1,2}}|{_MONTH} \d\d?,? \d{{4}})([t ]\d\d?:\d\d.*)?",
    re.IGNORECASE,
)
# This many of a column's distinct values tell whether most are dates, or most hold digits.
_GLANCE = 200


def text_kind(label: Hashable, levels: Array, counts: Ints) -> Kind:
    """The kind of a text column, given its distinct values and how often each occurs."""
    unique = len(levels) > FEW_VALUES and (counts == 1).sum() > counts.sum() / 2
    kind = Kind.IDENTIFIER if unique else Kind.CATEGORY
    glance = _written(levels[:: len(levels) // _GLANCE + 1])
    if 2 * sum(bool(_DATE.fullmatch(text)) for text in glance) > len(glance):
        return Kind.DATE_TEXT
    if 2 * sum(bool(_STARTS_AS_NUMBER.match(text)) for text in glance) < len(glance):
        return kind
    written = _written(levels)
    serial = unique and counts.max() == 1 and len(written) == len(levels) and _are_serial(written)
    if not serial and not any(_CODE.fullmatch(text) for text in written):
        markers = [level for level in levels if str(level).strip().lower() in NUMBER_MARKERS]
        _refuse_numbers(label, written, markers)
    return kind


def as_number(value: object) -> int | float | None:
    """The number that a cell or a marker spells, if any."""
    text = str(value).strip()
    if not NUMBER.fullmatch(text):
        return None
    return int(text) if text.lstrip("+-").isdigit() else float(text)


def warn_of_untidy_levels(label: Hashable, levels: Iterable[object]) -> None:
    texts = [level for level in levels if isinstance(level, str)]
    if texts == [text.strip() for text in texts] and TEXT_MARKERS.isdisjoint(texts):
        return
    spellings = Counter(text.strip() for text in texts)
    untidy = [text for text in texts if spellings[text.strip()] > 1 or text.strip() in TEXT_MARKERS]
    if untidy:
        warn(
            f"Column {label!r} has the levels {listed(untidy)}, each taken as it stands. "
            "df.impute.mark_missing() strips padding and turns blanks and '?' into gaps."
        )


def _written(levels: Array) -> list[str]:
    """The levels without padding, markers aside."""
    texts = (str(level).strip() for level in levels)
    return [text for text in texts if text.lower() not in NUMBER_MARKERS]


def _are_serial(texts: list[str]) -> bool:
    """Whether distinct texts are record numbers: long and of one length, or consecutive."""
    if not all(text.isdecimal() for text in texts):
        return False
    lengths, numbers = {len(text) for text in texts}, [int(text) for text in texts]
    return (len(lengths) == 1 and min(lengths) > 3) or max(numbers) - min(numbers) < len(texts)


def _refuse_numbers(label: Hashable, written: list[str], markers: list[object]) -> None:
    others = [text for text in written if not NUMBER.fullmatch(text)]
    many = len(written) > FEW_VALUES
    with_commas = [text for text in others if _COMMA_NUMBER.fullmatch(text)]
    if written and not others and markers:
        cause = f"because of the marker {listed(markers)}"
        remedy = "Turn markers into gaps with df.impute.mark_missing()"
    elif many and not others:
        cause = f"such as {written[0]!r}"
        remedy = "Convert them with df.impute.mark_missing() or pd.to_numeric"
    elif with_commas and len(with_commas) >= 0.8 * len(others):
        cause = f"because of commas, as in {with_commas[0]!r}"
        remedy = 'Read the file with decimal="," or thousands=","'
    elif many and len(others) <= 0.2 * len(written):
        cause = f"because of {listed(others)}"
        remedy = "Replace those, or turn them into gaps with df.impute.mark_missing([...])"
    elif many and sum(bool(_DRESSED_NUMBER.fullmatch(t)) for t in written) >= 0.8 * len(written):
        cause = f"because of units or separators, as in {others[0]!r}"
        remedy = "Strip those and convert the column with pd.to_numeric"
    else:
        return
    raise ImputeError(
        f"Column {label!r} holds numbers as text, {cause}. {remedy}; "
        "or name the column in categorical= or exclude=."
    )

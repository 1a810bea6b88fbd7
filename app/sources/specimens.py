"""A few cells that stand for a whole column, so that it is typed once for all its partitions.

Cells are sorted by what the readers in `app.formats` make of each, and a few of each sort are
kept with a count. Typing a miniature column of those gives the verdict of the whole.
"""

import re
from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple, TypeAlias, cast

import numpy as np

from app.formats.cells import Cells, Raw, Role, distinct, typed
from app.formats.dates import moment
from app.formats.numerals import LEADING_ZERO, numeral, point_is_decimal, unit
from app.formats.spelling import Seen, Spelling, boolean, is_missing_label, is_missing_number
from core.data.table import Kind, Label, Numbers, level_text
from core.errors import DataError

_KEPT = 20
_ENOUGH_WORDS = 2_000
_MINIATURE_ROWS = 20_000
_WORD = "word"
_is_code = re.compile(LEADING_ZERO).match
_ROW = re.compile(r", row (\d+): ")
_COUNT = re.compile(r" \([\d,]+ rows are not\)")


class Sort(NamedTuple):
    """Some values that read alike, the rows that hold any such, and where the first one is."""

    values: tuple[Label, ...]
    rows: int
    place: str
    row: int


# A column that arrives already parsed has no text to keep, and is filed under its `Kind`.
Specimens: TypeAlias = dict[Hashable, Sort]


def collect(raw: Raw, spelling: Spelling, place: str) -> Specimens:
    if isinstance(raw, Numbers):
        rows = int(np.count_nonzero(raw.values == raw.values))
        return {raw.kind: Sort((), rows, place, 1)} if rows else {}
    codes, values = raw if isinstance(raw, Cells) else distinct(raw, "a column")
    counts = np.bincount(codes + 1, minlength=len(values) + 1)[1:]
    members: dict[Hashable, list[int]] = {}
    for code, reading in enumerate(_readings(values, spelling)):
        members.setdefault(reading, []).append(code)
    return {
        reading: Sort(
            tuple(values[code] for code in own[:_KEPT]),
            int(counts[own].sum()),
            place,
            int(np.argmax(codes == own[0])) + 1,
        )
        for reading, own in members.items()
    }


def merge(a: Specimens, b: Specimens) -> Specimens:
    merged = a | b
    for reading in a.keys() & b.keys():
        first, second = a[reading], b[reading]
        values = tuple(dict.fromkeys(first.values + second.values))[:_KEPT]
        merged[reading] = first._replace(values=values, rows=first.rows + second.rows)
    return merged


def kind_of(specimens: Specimens, role: Role, name: str, spelling: Spelling) -> Kind | None:
    """The column's kind; None if that turns on how cells that came parsed were written."""
    if all(sort.values for sort in specimens.values()):
        return _judge(list(specimens.values()), role, name, spelling)
    if len(specimens) == 1:
        return cast(Kind, next(iter(specimens)))
    verdicts = set()
    # The fraction is made up, so what it shows must not become one of the model's habits.
    fraction = "1.5" if point_is_decimal(spelling) else "1,5"
    for number, tried in (("1", spelling), (fraction, replace(spelling, seen=Seen()))):
        written: dict[Hashable, str] = {"number": number, "boolean": "true", "date": "2000-01-01"}
        sorts = [s if s.values else s._replace(values=(written[r],)) for r, s in specimens.items()]
        try:
            verdicts.add(_judge(sorts, role, name, tried))
        except DataError:
            return None
    return verdicts.pop() if len(verdicts) == 1 and "category" not in verdicts else None


def _judge(sorts: list[Sort], role: Role, name: str, spelling: Spelling) -> Kind:
    shrink = max(1, sum(sort.rows for sort in sorts) / _MINIATURE_ROWS)
    heights = np.ceil([sort.rows / shrink for sort in sorts]).astype(int)
    firsts = np.cumsum([0, *(len(sort.values) for sort in sorts)])[:-1]
    cells = Cells(firsts.repeat(heights), [value for sort in sorts for value in sort.values])
    try:
        column = typed(cells, role, name, spelling)
    except DataError as error:
        message = _COUNT.sub("", error.message)
        if match := _ROW.search(message):
            sort = sorts[np.searchsorted(heights.cumsum(), int(match[1]))]
            message = f"in {sort.place}: " + _ROW.sub(f", row {sort.row}: ", message, count=1)
        raise DataError(error.code, message) from None
    return column.kind if isinstance(column, Numbers) else "category"


def _readings(values: list[Label], spelling: Spelling) -> list[Hashable]:
    # IDs and free text have too many values to read each, and a spread of them says enough.
    if len(values) > 2 * _ENOUGH_WORDS:
        spread = {_reading(value, spelling) for value in values[:: len(values) // _ENOUGH_WORDS]}
        if spread == {(_WORD, None)}:
            return [(_WORD, None)] * len(values)
    readings = [_reading(value, spelling) for value in values]
    # Two units are enough to show that the column does not have just one.
    words = list(dict.fromkeys(reading for reading in readings if reading[0] == _WORD))
    alike = dict.fromkeys(words[2:], words[1]) if len(words) > 2 else {}
    return [alike.get(reading, reading) for reading in readings]


def _reading(value: Label, spelling: Spelling) -> tuple[Hashable, ...]:
    """Everything about a cell that can bear on the rest of its column."""
    text = level_text(value).strip()
    if is_missing_number(text):
        return "missing", is_missing_label(text)
    number = numeral(text)
    date = moment(text, spelling.date_format) if spelling.date_format or not number else None
    if not (number or date):
        return (_WORD, unit(text)) if boolean(text) is None else ("truth",)
    marked = "." in text or "," in text
    return "value", _choice(number), _choice(date), marked, bool(_is_code(text))


def _choice(ways: tuple[float | None, float | None] | None) -> Hashable:
    """Which of two ways to read a cell are valid, and how they compare."""
    if ways is None:
        return None
    one, other = ways
    if one is None or other is None:
        return one is None, other is None
    return "same" if one == other else "less" if abs(one) < abs(other) else "more"

"""Where a table starts among a text's first rows, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from app.columns.dates import Calendar
from app.columns.missing import is_missing
from app.columns.numerals import numeral
from app.formats.sheet import unnamed
from core.errors import DataError

_is_unnamed = re.compile(r"x[0-9]+").fullmatch


class Row(NamedTuple):
    """The cells of lines `start` to `end`."""

    cells: list[str]
    start: int
    end: int


class Header(NamedTuple):
    """As in a `Dialect`."""

    skip_lines: int
    width: int
    names: list[str]
    named: bool
    head: list[list[str]]


def find_header(
    rows: list[Row], lines: list[str], header: bool | None, expected: Sequence[str]
) -> Header:
    """`header` is the caller's word on whether there is one."""
    first, headed = _start(rows, header, expected)
    top, below = rows[first], rows[first + headed :]
    cells = ["", *top.cells] if headed and _has_row_names(lines, rows[first:]) else top.cells
    width = len(cells)
    head = [[row.cells[at] for row in below if at < len(row.cells)] for at in range(width)]
    named = headed and not (_is_numbered(cells) and set(cells).isdisjoint(expected))
    names = _names(cells, head, expected) if named else unnamed(width)
    return Header(top.end if headed else top.start, width, names, named, head[: len(names)])


def by_folded(expected: Sequence[str]) -> dict[str, str]:
    """The names that would mark a header, as numbers would not, by their folded case."""
    bare = {name: name.strip() for name in expected}
    return {text.casefold(): name for name, text in bare.items() if text and not numeral(text)}


def best_header(rows: list[Row], wanted: dict[str, str]) -> tuple[int, int]:
    """Which row has the most of the wanted names, and how many."""
    width = usual_width(rows)
    scores = [
        (len(wanted.keys() & map(str.casefold, row.cells)), len(row.cells) == width) for row in rows
    ]
    best = max(scores)
    return scores.index(best), best[0]


def usual_width(rows: list[Row]) -> int:
    counts = Counter(len(row.cells) for row in rows)
    return max(counts, key=lambda width: (counts[width], width))


def _start(rows: list[Row], header: bool | None, expected: Sequence[str]) -> tuple[int, bool]:
    """The table's first row, below any title, and whether that row is a header."""
    best, matches = best_header(rows, by_folded(expected))
    if matches and header is not False:
        return best, True
    width = usual_width(rows)
    full = next((at for at, row in enumerate(rows) if _fills(row.cells, width)), 0)
    if header is not False and _heads_numbers(rows[full].cells, rows[full + 1 :]):
        return full, True
    first = next(at for at, row in enumerate(rows) if not is_title(row.cells, width))
    cells = rows[first].cells
    if header is not None:
        return first, header
    if _is_numbered(cells):
        if not set(cells).isdisjoint(expected):
            return first, True
        if rows[first + 1 :]:
            raise DataError(
                "ambiguous_header",
                "the first row counts up from 0, so it could be data, or the names that pandas "
                "gives to a matrix's columns; set `header` to true or false",
            )
    by_position = all(map(_is_unnamed, expected))
    return first, not (by_position or any(map(_is_value, cells)))


def _is_numbered(cells: list[str]) -> bool:
    """Whether these are 0, 1, 2…, perhaps after the blank that stands over pandas' index."""
    numbers = cells[1:] if len(cells) > 1 and not cells[0] else cells
    return numbers == [str(number) for number in range(len(numbers))]


def _has_row_names(lines: list[str], rows: list[Row]) -> bool:
    """Whether each row starts with a quoted name that the header skips, as in R's write.table."""
    header, *body = rows
    wider = {len(row.cells) for row in body} == {len(header.cells) + 1}
    distinct = len({row.cells[0] for row in body}) == len(body)
    quoted = all(lines[row.start].startswith('"') for row in rows)
    return wider and distinct and quoted and all(row.cells[0].isdigit() for row in body)


def _is_value(text: str) -> bool:
    """Whether this is a number, a date, true or false."""
    return bool(numeral(text)) or Calendar().is_date(text)


def _fills(cells: list[str], width: int) -> bool:
    return len(cells) == width and sum(map(bool, cells)) >= min(width, 2)


def is_title(cells: list[str], width: int) -> bool:
    return len(cells) == 1 < width and not _is_value(cells[0])


def _heads_numbers(cells: list[str], below: list[Row]) -> bool:
    """Whether some word in this row stands over nothing but numbers or dates."""
    for at, cell in enumerate(cells):
        if not is_missing(cell) and not _is_value(cell):
            under = [row.cells[at] for row in below if at < len(row.cells)]
            under = [text for text in under if not is_missing(text)]
            if under and all(map(_is_value, under)):
                return True
    return False


def _names(cells: list[str], head: list[list[str]], expected: Sequence[str]) -> list[str]:
    """The header, spelt as the request does where only case differs.

    Spreadsheets leave nameless columns: those at the end go, and other empty ones get a name.
    """
    width = max(at for at, cell in enumerate(cells, 1) if cell)
    if width < len(cells) and "" in expected and all(cells[:width]):
        width += 1
    names = [cells[at] or ("" if any(head[at]) else f"x{at + 1}") for at in range(width)]
    wanted, asked, folded = by_folded(expected), set(expected), Counter(map(str.casefold, names))
    return [
        wanted.get(name.casefold(), name)
        if name not in asked and folded[name.casefold()] == 1
        else name
        for name in names
    ]

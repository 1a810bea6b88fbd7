"""How a delimited file is laid out, from what the csv module makes of its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import IO, TYPE_CHECKING, NamedTuple

from app.formats.dates import moment
from app.formats.numerals import marks_shown, numeral
from app.formats.sheets import no_rows, unnamed
from app.formats.spelling import Spelling, boolean, is_missing_number
from app.formats.text import lines
from app.schemas.conventions import NO_HABITS, Habits
from app.schemas.rows import TextOptions
from core.errors import DataError

if TYPE_CHECKING:
    from _csv import Reader

csv.field_size_limit(2**31 - 1)

# Commas come last: they also turn up inside the cells of files that use the others.
_DELIMITERS = "\t;|,"
_HEAD_LINES = 100
_HEAD_CELLS = 5_000
_LONGEST_LINE = 1 << 26
_is_unnamed = re.compile(r"x[0-9]+").fullmatch


class NumberStyle(NamedTuple):
    marks: frozenset[str]
    bare: bool  # no currency, grouping, decimal commas or words for "missing"


@dataclass(frozen=True)
class Dialect:
    """Everything needed to read a file, and any other that was written the same way."""

    delimiter: str
    quote: str
    skip_lines: int  # any title, and the header
    names: Sequence[str]
    named: bool
    spelling: Spelling
    numeric: Mapping[int, NumberStyle]  # the columns that start with nothing but numbers
    regular: bool  # whether Polars can take it as it stands
    padded: bool  # whether spaces come before opening quotes, or make up the delimiter

    def spelling_in(self, positions: Iterable[int]) -> Spelling:
        """The spelling that these columns show. Columns that are not read have no say."""
        shown = (self.numeric[at].marks for at in positions if at in self.numeric)
        return replace(self.spelling, marks=frozenset().union(*shown))


class _Row(NamedTuple):
    cells: list[str]
    start: int
    end: int


def records(text: Iterable[str], delimiter: str, quote: str, padded: bool = True) -> "Reader":
    """Rows of cells. If they are `padded`, spaces after a delimiter do not count."""
    if delimiter == " ":
        text = (line.strip() + "\n" for line in text)
    return csv.reader(text, delimiter=delimiter, quotechar=quote, skipinitialspace=padded)


def detect(
    source: IO[bytes], options: TextOptions, expected: Sequence[str], habits: Habits = NO_HABITS
) -> Dialect:
    """The dialect of UTF-8 `source`. Columns that the request names point out the header."""
    head, whole = _head(source)
    wanted = {_fold(name): name for name in expected if not numeral(name.strip())}
    wanted.pop("", None)
    delimiter = options.delimiter or _delimiter(head, wanted, habits.delimiter)
    quote = _quote(head, delimiter)
    rows = list(_rows(head, delimiter, quote))
    rows = rows if whole or len(rows) == 1 else rows[:-1]  # the last may have been cut short
    if not rows:
        raise no_rows()
    first, named = _start(rows, options.header, wanted, expected)
    top = rows[first]
    if named and _has_row_names(head, rows[first:]):
        top = top._replace(cells=["", *top.cells])
    width = len(top.cells)
    body = [row.cells for row in rows[first + named :]]
    columns = [[cells[at] for cells in body if at < len(cells)] for at in range(width)]
    numeric = {at: style for at, column in enumerate(columns) if (style := _number_style(column))}
    spelling = replace(
        Spelling.of("text", options, habits), delimiter=delimiter, one_column=width == 1
    )
    text = "".join(head)
    spaced_quote = re.search(rf"(?:^|{re.escape(delimiter)}) +{quote}", text, re.MULTILINE)
    padded = delimiter == " " or bool(spaced_quote)
    like_zlib = text.startswith(("x^", "x\x01"))  # Polars would try to unpack it
    regular = not (padded or like_zlib or re.search(r"\r(?!\n)", text))
    names = _names(top.cells, columns, wanted) if named else unnamed(width)
    skip = top.end if named else top.start
    return Dialect(delimiter, quote, skip, names, named, spelling, numeric, regular, padded)


def _head(source: IO[bytes]) -> tuple[list[str], bool]:
    """The first lines, fewer if they are long, and whether they are all there is."""
    head: list[str] = []
    size = 0
    with lines(source) as text:
        while len(head) < _HEAD_LINES and (size < 20 * _HEAD_CELLS or len(head) < 8):
            if not (line := text.readline(_LONGEST_LINE)):
                return head, True
            if len(line) == _LONGEST_LINE:
                raise DataError("unreadable_file", "a line is over 64 MB; put each row on its own")
            head.append(line)
            size += len(line)
    return head, False


def _rows(head: list[str], delimiter: str, quote: str) -> Iterator[_Row]:
    reader, start = records(head, delimiter, quote), 0
    for cells in reader:
        if any(map(str.strip, cells)):
            yield _Row([cell.strip() for cell in cells], start, reader.line_num)
        start = reader.line_num


def _delimiter(head: list[str], wanted: dict[str, str], usual: str | None) -> str:
    def fit(delimiter: str) -> tuple[int, bool, float, int]:
        rows = list(_rows(head, delimiter, _quote(head, delimiter)))
        if not rows:
            return 0, False, 0, 0
        header, matches = _best_header(rows, wanted)
        width = len(rows[header].cells) if matches else _usual_width(rows)
        even = sum(len(row.cells) == width for row in rows) / len(rows)
        loose_quotes = sum('"' in "".join(row.cells) for row in rows)
        return matches, width > 1, even, -loose_quotes

    text = "".join(head)
    candidates = _DELIMITERS + (usual or "").strip()
    fits = {delimiter: fit(delimiter) for delimiter in candidates if delimiter in text}
    if not any(several for _, several, _, _ in fits.values()):
        # Either there is one column, which an unused delimiter keeps whole, or spaces divide.
        fits = {"\t": fit("\t"), **fits, " ": fit(" ")}
    return max(fits, key=fits.__getitem__)


def _quote(head: list[str], delimiter: str) -> str:
    """Single quotes count only if they wrap a cell of the first line that has any delimiter."""
    line = next((line for line in head if delimiter in line), "")
    edge = re.escape(delimiter)
    wrapped = re.search(rf"(?:^|{edge})'[^']*+'(?:{edge}|\r?$)", line)
    return "'" if wrapped and '"' not in line else '"'


def _best_header(rows: list[_Row], wanted: dict[str, str]) -> tuple[int, int]:
    """Which row has the most of the wanted names, and how many."""
    width = _usual_width(rows)
    scores = [
        (len(wanted.keys() & map(str.casefold, row.cells)), len(row.cells) == width) for row in rows
    ]
    best = max(scores)
    return scores.index(best), best[0]


def _usual_width(rows: list[_Row]) -> int:
    counts = Counter(len(row.cells) for row in rows)
    return max(counts, key=lambda width: (counts[width], width))


def _start(
    rows: list[_Row], header: bool | None, wanted: dict[str, str], expected: Sequence[str]
) -> tuple[int, bool]:
    """The table's first row, below any title, and whether that row holds names."""
    best, matches = _best_header(rows, wanted)
    if matches and header is not False:
        return best, True
    width = _usual_width(rows)
    full = next((at for at, row in enumerate(rows) if _fills(row.cells, width)), 0)
    if header is not False and _heads_numbers(rows[full].cells, rows[full + 1 :]):
        return full, True
    first = next(at for at, row in enumerate(rows) if not _is_title(row.cells, width))
    cells = rows[first].cells
    if header is not None:
        return first, header
    if cells == [str(number) for number in range(len(cells))]:  # as pandas names a matrix
        if set(expected) & set(cells):
            return first, True
        if len(cells) > 2:
            raise DataError(
                "ambiguous_header",
                "the first row, 0, 1, 2…, could be names or data; set `header` to true or false",
            )
    by_position = all(map(_is_unnamed, expected))
    return first, not (by_position or any(map(_is_value, cells)))


def _has_row_names(head: list[str], rows: list[_Row]) -> bool:
    """Whether each row starts with a quoted name that the header skips, as in R's write.table."""
    header, *body = rows
    wider = {len(row.cells) for row in body} == {len(header.cells) + 1}
    distinct = len({row.cells[0] for row in body}) == len(body)
    quoted = all(head[row.start].startswith('"') for row in rows)
    return wider and distinct and quoted and all(row.cells[0].isdigit() for row in body)


def _fills(cells: list[str], width: int) -> bool:
    return len(cells) == width and sum(map(bool, cells)) >= min(width, 2)


def _is_title(cells: list[str], width: int) -> bool:
    return len(cells) == 1 < width and not _is_value(cells[0])


def _heads_numbers(cells: list[str], below: list[_Row]) -> bool:
    """Whether some word in this row stands over nothing but numbers or dates."""
    for at, cell in enumerate(cells):
        if not is_missing_number(cell) and not _is_value(cell):
            under = [row.cells[at] for row in below if at < len(row.cells)]
            under = [text for text in under if not is_missing_number(text)]
            if under and all(map(_is_value, under)):
                return True
    return False


def _is_value(text: str) -> bool:
    return bool(numeral(text) or moment(text)) or boolean(text) is not None


def _number_style(column: list[str]) -> NumberStyle | None:
    found = []
    for text in set(column):
        if read := numeral(text):
            found.append(read)
        elif not is_missing_number(text):
            return None
    bare = not "".join(column).strip("0123456789.+-eE")
    return NumberStyle(marks_shown(found), bare) if found else None


def _names(cells: list[str], columns: list[list[str]], wanted: dict[str, str]) -> list[str]:
    """The header, spelt as the request does where only case differs.

    Spreadsheets leave empty, nameless columns: those at the end go, and the rest get a name.
    """
    width = max(at for at, cell in enumerate(cells, 1) if cell or any(columns[at - 1]))
    names = [cells[at] or ("" if any(columns[at]) else f"x{at + 1}") for at in range(width)]
    asked, folded = set(wanted.values()), Counter(map(str.casefold, names))
    return [
        wanted.get(name.casefold(), name)
        if name not in asked and folded[name.casefold()] == 1
        else name
        for name in names
    ]


def _fold(name: str) -> str:
    return name.strip().casefold()

"""How a delimited file is laid out, from what the csv module makes of its first lines."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING

from app.formats.csv.header import Row, best_header, by_folded, find_header, usual_width
from app.formats.sheet import no_rows
from app.formats.text import lines
from app.schemas.rows import TextOptions
from core.errors import DataError

if TYPE_CHECKING:
    from _csv import Reader

# Commas come last: they also turn up inside the cells of files that use the others.
_DELIMITERS = "\t;|,"
_HEAD_LINES = 100
_HEAD_CELLS = 5_000
_LONGEST_LINE = 1 << 26

csv.field_size_limit(_LONGEST_LINE)


@dataclass(frozen=True)
class Dialect:
    """Everything needed to read a file, and any other that was written the same way."""

    delimiter: str
    quote: str
    padded: bool  # whether spaces come before opening quotes, or make up the delimiter
    regular: bool  # whether Polars can take it as it stands
    skip_lines: int  # any title, and the header
    width: int  # the cells in a row; those past the last of the `names` are no column
    names: Sequence[str]
    named: bool
    head: Sequence[Sequence[str]]  # the first cells under each name


def records(text: Iterable[str], delimiter: str, quote: str, padded: bool = True) -> "Reader":
    """Rows of cells. If they are `padded`, spaces after a delimiter do not count."""
    if delimiter == " ":
        text = (line.strip() + "\n" for line in text)
    return csv.reader(text, delimiter=delimiter, quotechar=quote, skipinitialspace=padded)


def detect(
    source: IO[bytes], options: TextOptions, expected: Sequence[str], usual: str | None = None
) -> Dialect:
    """The dialect of UTF-8 `source`, whose delimiter may also be the `usual` one.

    The `expected` columns, which the request names, point out the header.
    """
    head, whole = _head(source)
    delimiter = options.delimiter or _delimiter(head, by_folded(expected), usual)
    quote = _quote(head, delimiter)
    rows = list(_rows(head, delimiter, quote))
    rows = rows if whole or len(rows) == 1 else rows[:-1]  # the last may have been cut short
    if not rows:
        raise no_rows()
    header = find_header(rows, head, options.header, expected)
    text = "".join(head)
    spaced_quote = re.search(rf"(?:^|{re.escape(delimiter)}) +{quote}", text, re.MULTILINE)
    padded = delimiter == " " or bool(spaced_quote)
    regular = not (padded or re.search(r"\r(?!\n)", text))
    return Dialect(delimiter, quote, padded, regular, *header)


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


def _rows(head: list[str], delimiter: str, quote: str) -> Iterator[Row]:
    reader, start = records(head, delimiter, quote), 0
    for cells in reader:
        if any(map(str.strip, cells)):
            yield Row([cell.strip() for cell in cells], start, reader.line_num)
        start = reader.line_num


def _delimiter(head: list[str], wanted: dict[str, str], usual: str | None) -> str:
    def fit(delimiter: str) -> tuple[int, bool, float, int]:
        rows = list(_rows(head, delimiter, _quote(head, delimiter)))
        if not rows:
            return 0, False, 0, 0
        header, matches = best_header(rows, wanted)
        width = len(rows[header].cells) if matches else usual_width(rows)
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

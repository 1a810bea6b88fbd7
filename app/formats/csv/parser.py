"""Delimited text to frames, a chunk of whole rows at a time.

Polars parses each chunk. One that it would misread is first rewritten by the csv module, which
also finds where the chunk ends, and what is wrong with any row.
"""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import IO, NamedTuple

import numpy as np
import polars as pl

from app.formats.csv.dialect import Dialect, records
from app.formats.csv.header import is_title
from app.formats.sheet import Wanted, check_size
from app.formats.text import count, lines, mark_length
from core.errors import DataError
from core.options import Limits

CHUNK_BYTES = 8 << 20
_USUAL_WIDTH = 250  # Wider tables get larger chunks, since each column of each has a cost.
_IN_CACHE_BYTES = 1 << 17
_LINES_BACK = 1_000
_MOST_FAULTS = 10_000  # in one chunk
_is_bare = re.compile(r"([+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?)?").fullmatch
_looks_packed = re.compile(rb"x[\x01^\x9c\xda]|\x1f\x8b|\(\xb5").match  # Polars would unpack it
# A last line for the csv module that no valid text can equal.
_END = "\ud800"


class Place(NamedTuple):
    """How much of the text lies above."""

    offset: int
    lines: int
    rows: int


class Chunk(NamedTuple):
    """The rows from `start` to `stop`. Some were padded, and those in `faults` made to fit."""

    start: Place
    stop: Place
    frame: pl.DataFrame
    short_rows: int
    faults: dict[int, Exception]  # by the number of rows above


class Parser:
    """Columns that may come as floats do so until a chunk shows a cell that is anything else."""

    def __init__(self, source: IO[bytes], dialect: Dialect, wanted: Wanted) -> None:
        self._source, self._dialect = source, dialect
        self._size = source.seek(0, io.SEEK_END)
        self._chunk_bytes = CHUNK_BYTES * min(1 + dialect.width // _USUAL_WIDTH, 6)
        heads = {at: dialect.head[at] for at, form in wanted.items() if form in ("any", "number")}
        self._floats = {at for at, head in heads.items() if any(head) and all(map(_is_bare, head))}
        # Among whole numbers, a leading zero anywhere would make the column one of codes.
        self._whole = {
            at for at in self._floats if wanted[at] == "any" and "." not in "".join(heads[at])
        }
        if len(self._whole) * 5 < dialect.width:  # too few to be worth the search for one
            self._floats -= self._whole

    def chunks(self, lenient: bool) -> Iterator[Chunk]:
        """Unless `lenient`, the first of any faults is raised."""
        skipped, offset = self._dialect.skip_lines, mark_length(self._source)
        with lines(self._source) as text:
            start = Place(offset + len("".join(islice(text, skipped)).encode()), skipped, 0)
        while True:
            chunk = self._chunk(start)
            if chunk.faults and not lenient:
                raise next(iter(chunk.faults.values()))
            yield chunk
            if (start := chunk.stop).offset >= self._size:
                return

    def whole(self, limits: Limits) -> Chunk:
        """Every row, with each column either all floats or all text."""
        chunks = []
        for chunk in self.chunks(lenient=False):
            check_size(chunk.stop.rows, self._dialect.width, limits)
            chunks.append(chunk)
        types, short_rows = chunk.frame.dtypes, sum(b.short_rows for b in chunks)
        frames = [(b if b.frame.dtypes == types else self._chunk(b.start)).frame for b in chunks]
        return Chunk(chunks[0].start, chunk.stop, pl.concat(frames), short_rows, {})

    def _chunk(self, start: Place) -> Chunk:
        return (self._dialect.regular and self._as_it_stands(start)) or self._rewritten(start)

    def _as_it_stands(self, start: Place) -> Chunk | None:
        """None unless each line has exactly its cells: Polars would pad a short or blank one."""
        delimiter, quote, width = self._dialect.delimiter, self._dialect.quote, self._dialect.width
        # Reading to a line's end spares the copy that trimming would make.
        self._source.seek(start.offset + self._chunk_bytes)
        rest_of_line = len(self._source.readline(_IN_CACHE_BYTES))
        self._source.seek(start.offset)
        text = self._source.read(self._chunk_bytes + rest_of_line)
        if start.offset + len(text) < self._size:
            text = text[: _rows_end(text, quote)]
            if not text:
                return None
        length, line_ends = len(text), count(text, "\n")
        if width > 1 and text.endswith((b"\n\n", b"\n\r\n")):
            text = text.rstrip(b"\r\n")
        if _looks_packed(text) or line_ends * (width - 1) > length:
            return None
        try:
            frame = self._parse(text, delimiter, quote)
        except pl.exceptions.PolarsError:
            return None
        if frame.to_series(-1).has_nulls():  # as a padded row would have
            between = count(text, delimiter)
            if quote.encode() in text:
                inside = pl.col(pl.String).str.count_matches(delimiter, literal=True).sum()
                between -= int(frame.select(inside).to_numpy().sum())
            if between != frame.height * (width - 1):
                return None
        stop = Place(start.offset + length, start.lines + line_ends, start.rows + frame.height)
        return Chunk(start, stop, frame, 0, {})

    def _rewritten(self, start: Place) -> Chunk:
        dialect, width = self._dialect, self._dialect.width
        writer = csv.writer(plain := io.StringIO())
        writer.writerow(["-"])
        (offset, line, row), short_rows = start, 0
        faults: dict[int, Exception] = {}
        with lines(self._source, start=offset) as text:
            for cells, length, read in _records(text, dialect, line):
                if "".join(cells[width:]).strip() or _is_remark(cells, width):
                    faults[row] = _ragged(line + 1, row + 1, len(cells), dialect)
                    cells[width - 1 :] = ["".join(cells[width - 1 :])]  # so that it is not blank
                elif 0 < len(cells) < len(dialect.names) and "".join(cells).strip():
                    short_rows += 1
                if len(cells) > 1 or width == 1 or "".join(cells).strip():
                    writer.writerow(cells[:width] + [""] * (width - len(cells)))
                    row += 1
                offset, line = start.offset + length, read
                if plain.tell() > self._chunk_bytes or len(faults) > _MOST_FAULTS:
                    break
        frame = self._parse(plain.getvalue().encode(), ",", '"', 1)
        return Chunk(start, Place(offset, line, row), frame, short_rows, faults)

    def _parse(self, text: bytes, delimiter: str, quote: str, skip_lines: int = 0) -> pl.DataFrame:
        def read(floats: set[int]) -> pl.DataFrame:
            types = (pl.Float64 if at in floats else pl.String for at in range(self._dialect.width))
            return pl.read_csv(
                text,
                has_header=False,
                separator=delimiter,
                quote_char=quote,
                skip_lines=skip_lines,
                schema={str(at): dtype for at, dtype in enumerate(types)},
            )

        if self._floats & self._whole and _has_leading_zero(text, delimiter):
            self._floats -= self._whole
        try:
            return read(self._floats)
        except pl.exceptions.PolarsError:
            if not self._floats:
                raise
        frame = read(set())
        cast = frame.select(pl.nth(sorted(self._floats)).cast(pl.Float64, strict=False))
        clean = [column for column in cast if column.count() == frame[column.name].count()]
        self._floats = {int(column.name) for column in clean}
        return frame.with_columns(clean)


def _records(text: IO[str], dialect: Dialect, above: int) -> Iterator[tuple[list[str], int, int]]:
    """Each row's cells, the bytes read so far, and the lines, counting those `above`."""
    length, line = 0, above

    def counted() -> Iterator[str]:
        nonlocal length
        for part in text:
            length += len(part.encode())
            yield part
        yield _END  # A quote that is never closed swallows the rest, and this with it.

    reader = records(counted(), dialect.delimiter, dialect.quote, dialect.padded)
    with suppress(csv.Error):  # a cell over the size limit
        for cells in reader:
            if cells == [_END]:
                return
            if cells and cells[-1].rstrip().endswith(_END):
                break
            yield cells, length, (line := above + reader.line_num)
    raise DataError(
        "unreadable_file",
        f"line {line + 1} opens a quote that is never closed; close it, or double it inside quotes",
    )


def _rows_end(text: bytes, quote: str) -> int:
    """Just past the last line end that seems to be outside quotes; 0 if there is none near."""
    stop = len(text)
    quotes = count(text, quote) if quote.encode() in text else 0
    for _ in range(_LINES_BACK):
        if (end := text.rfind(b"\n", 0, stop)) < 0:
            break
        quotes -= text.count(quote.encode(), end, stop)
        if quotes % 2 == 0:
            return end + 1
        stop = end
    return 0


def _has_leading_zero(text: bytes, delimiter: str) -> bool:
    codes = np.frombuffer(text, np.uint8)
    for start in range(0, len(codes), _IN_CACHE_BYTES):
        run = codes[start : start + _IN_CACHE_BYTES + 2]
        # The low codes are line ends, spaces and quotes.
        opens = (run[:-2] == ord(delimiter)) | (run[:-2] <= ord("'"))
        if (opens & (run[1:-1] == ord("0")) & (run[2:] - ord("0") < 10)).any():
            return True
    return text[:1] == b"0" and text[1:2].isdigit()


def _is_remark(cells: list[str], width: int) -> bool:
    """Whether this is a footnote, or a row with another delimiter, rather than a short row."""
    return len(cells) == 1 and width > 2 and bool(cells[0].strip()) and is_title(cells, width)


def _ragged(line: int, row: int, found: int, dialect: Dialect) -> DataError:
    return DataError(
        "wrong_feature_count",
        f"line {line} has {found:,} cell{'s' * (found != 1)}, but the "
        f"{'header' if dialect.named else 'first row'} has {dialect.width:,} when split at "
        f"{dialect.delimiter!r}; correct or remove the line (row {row}), quote cells that hold "
        "the delimiter, or set `delimiter`",
    )

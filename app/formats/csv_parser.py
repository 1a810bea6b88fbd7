"""Delimited text to frames, a block of whole rows at a time.

Polars parses each block. One that it would misread is first rewritten by the csv module, which
also finds where the block ends, and what is wrong with any row.
"""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, islice, takewhile
from typing import IO, NamedTuple

import numpy as np
import polars as pl

from app.formats.dialect import Dialect, records
from app.formats.header import is_title
from app.formats.sheet import Wanted, check_size
from app.formats.text import count, lines, mark_length
from core.errors import DataError
from core.options import Limits

BLOCK_BYTES = 8 << 20
_LINES_BACK = 1_000
_is_bare = re.compile(r"([+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?)?").fullmatch
_looks_packed = re.compile(rb"x[\x01^\x9c\xda]|\x1f\x8b|\(\xb5").match  # Polars would unpack it
# A last line for the csv module that no valid text can equal.
_END = "\ud800"


class Block(NamedTuple):
    """The rows in bytes `start` to `stop`, of which `short_rows` had to be padded."""

    start: int
    stop: int
    frame: pl.DataFrame
    short_rows: int = 0


class Parser:
    """Columns that may come as floats do so until a block shows a cell that is anything else."""

    def __init__(self, source: IO[bytes], dialect: Dialect, wanted: Wanted) -> None:
        self._source, self._dialect = source, dialect
        self._size = source.seek(0, io.SEEK_END)
        heads = {at: dialect.head[at] for at, form in wanted.items() if form in ("any", "number")}
        self._floats = {at for at, head in heads.items() if any(head) and all(map(_is_bare, head))}
        # Among whole numbers, a leading zero anywhere would make the column one of codes.
        self._whole = {
            at for at in self._floats if wanted[at] == "any" and "." not in "".join(heads[at])
        }
        if len(self._whole) * 5 < dialect.width:  # too few to be worth the search for one
            self._floats -= self._whole

    def blocks(self) -> Iterator[Block]:
        start = mark_length(self._source)
        with lines(self._source) as text:
            start += len("".join(islice(text, self._dialect.skip_lines)).encode())
        yield (block := self._block(start))
        while block.stop < self._size:
            yield (block := self._block(block.stop))

    def whole(self, limits: Limits) -> Block:
        """Every row, with each column either all floats or all text."""
        blocks, rows = [], 0
        for block in self.blocks():
            check_size(rows := rows + block.frame.height, self._dialect.width, limits)
            blocks.append(block)
        types = blocks[-1].frame.dtypes
        frames = [(b if b.frame.dtypes == types else self._block(b.start)).frame for b in blocks]
        return Block(0, self._size, pl.concat(frames), sum(b.short_rows for b in blocks))

    def _block(self, start: int) -> Block:
        return (self._dialect.regular and self._as_it_stands(start)) or self._rewritten(start)

    def _as_it_stands(self, start: int) -> Block | None:
        """None unless each line has exactly its cells: Polars would pad a short or blank one."""
        delimiter, quote, width = self._dialect.delimiter, self._dialect.quote, self._dialect.width
        self._source.seek(start)
        text = self._source.read(BLOCK_BYTES)
        if start + len(text) < self._size:
            text = text[: _rows_end(text, quote)]
            if not text:
                return None
        stop = start + len(text)
        if width > 1 and text.endswith((b"\n\n", b"\n\r\n")):
            text = text.rstrip(b"\r\n")
        if _looks_packed(text) or count(text, "\n") * (width - 1) > len(text):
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
        return Block(start, stop, frame)

    def _rewritten(self, start: int) -> Block:
        dialect, width = self._dialect, self._dialect.width
        plain = io.StringIO()
        writer = csv.writer(plain)
        writer.writerow(["-"])
        stop, short_rows = start, 0
        with lines(self._source, start=start) as text:
            for cells, line, length in _records(text, dialect):
                if cells is None or "".join(cells[width:]).strip() or _is_remark(cells, width):
                    raise _malformed(line + _lines_above(self._source, start), cells, dialect)
                if len(cells) > 1 or width == 1 or "".join(cells).strip():
                    short_rows += 0 < len(cells) < width
                    writer.writerow(cells[:width] + [""] * (width - len(cells)))
                stop = start + length
                if plain.tell() > BLOCK_BYTES:
                    break
        return Block(start, stop, self._parse(plain.getvalue().encode(), ",", '"', 1), short_rows)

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


def _records(text: IO[str], dialect: Dialect) -> Iterator[tuple[list[str] | None, int, int]]:
    """Each row's cells (None if it opens a quote for good), its line, and the bytes so far."""
    length, line = 0, 1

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
            yield cells, line, length
            line = reader.line_num + 1
    yield None, line, length


def _lines_above(source: IO[bytes], offset: int) -> int:
    first = mark_length(source)
    with lines(source) as text:
        starts = accumulate((len(line.encode()) for line in text), initial=first)
        return sum(1 for _ in takewhile(offset.__gt__, starts))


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
    zeros = np.flatnonzero((codes[:-1] == ord("0")) & (codes[1:] - ord("0") < 10))
    before = codes[zeros - 1]
    # The low codes are line ends, spaces and quotes.
    return bool(((before == ord(delimiter)) | (before <= ord("'")) | (zeros == 0)).any())


def _is_remark(cells: list[str], width: int) -> bool:
    """Whether this is a footnote, or a row with another delimiter, rather than a short row."""
    return len(cells) == 1 and width > 2 and bool(cells[0].strip()) and is_title(cells, width)


def _malformed(line: int, cells: list[str] | None, dialect: Dialect) -> DataError:
    if cells is None:
        return DataError(
            "unreadable_file",
            f"line {line} opens a quote that is never closed; close it, or double it inside quotes",
        )
    return DataError(
        "ragged_row",
        f"line {line} has {len(cells):,} cell{'s' * (len(cells) != 1)}, but the "
        f"{'header' if dialect.named else 'first row'} has {dialect.width:,} when split at "
        f"{dialect.delimiter!r}; correct or remove the line, quote cells that hold the "
        "delimiter, or set `delimiter`",
    )

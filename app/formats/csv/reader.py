"""CSV and its relatives, as a sheet: which rows count, and what to say about the others."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import IO

import polars as pl

from app.formats.csv.dialect import Dialect, detect
from app.formats.csv.parser import Chunk, Parser
from app.formats.payload import Payload
from app.formats.sheet import Rows, Sheet, Wanted, check_size, refuse_repeats, spans, within
from app.formats.text import utf8
from app.schemas.rows import TextOptions
from core.errors import DataError, quote
from core.notices import Notice, notice
from core.options import Limits

_is_total = re.compile(r"\s*(grand )?totals?:?\s*", re.IGNORECASE).fullmatch


def read_sheet(
    payload: Payload, options: TextOptions, expected: Sequence[str], usual_delimiter: str | None
) -> Sheet:
    source = utf8(payload.content, options.encoding or payload.charset)
    return sheet_of_text(source, detect(source, options, expected, usual_delimiter))


def sheet_of_text(source: IO[bytes], dialect: Dialect, notices: Sequence[Notice] = ()) -> Sheet:
    """The columns of UTF-8 `source`, whose dialect is known."""
    batches = partial(_batches, source, dialect, notices)
    return Sheet(dialect.names, batches, "text", dialect.named, dialect.delimiter, dialect.head)


def _batches(
    source: IO[bytes],
    dialect: Dialect,
    earlier: Sequence[Notice],
    wanted: Wanted,
    limits: Limits,
    size: int | None,
) -> Iterator[Rows]:
    refuse_repeats([dialect.names[at] for at in wanted])
    check_size(1, dialect.width, limits)
    parser = Parser(source, dialect, wanted)
    label = next((at for at, form in wanted.items() if form == "label"), None)
    chunks = parser.chunks(lenient=label is None) if size else [parser.whole(limits)]
    remarks = _Remarks(dialect)
    frames = map(remarks.note, chunks)
    start = 0
    for frame in remarks.in_place(frames) if label is None else _examples(frames, label):
        for first, stop in spans(frame.height, size):
            columns, count = frame[first:stop].get_columns(), stop - first
            notices, faults = [*earlier, *remarks.notices()], remarks.faults(start, start + count)
            yield Rows(start, count, {at: columns[at] for at in wanted}, notices, faults)
            start += count


class _Remarks:
    """What was odd about the rows so far, though it did not stop them from being read."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._short = self._blank = 0
        self._nameless = False
        self._faults: dict[int, Exception] = {}

    def note(self, chunk: Chunk) -> pl.DataFrame:
        self._short += chunk.short_rows
        self._faults |= chunk.faults
        columns, named = chunk.frame.get_columns(), len(self._dialect.names)
        self._nameless |= not all(_is_blank(column).all() for column in columns[named:])
        return pl.DataFrame(columns[:named])

    def faults(self, start: int, stop: int) -> dict[int, Exception]:
        """Those of these rows, which come in order."""
        found = within(self._faults, start, stop)
        for at in found:
            del self._faults[start + at]
        return found

    def in_place(self, frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """Blank rows stay, so that a reply lines up with the file, unless they end it."""
        frame, any_filled = next(frames), False
        for following in frames:
            if filled := _filled_height(frame):
                any_filled = True
                yield frame.head(filled)
            frame = pl.concat([following.clear(frame.height - filled), following])
        filled = _filled_height(frame) or (0 if any_filled else frame.height)
        self._blank = frame.height - filled
        yield frame.head(filled)

    def notices(self) -> Iterator[Notice]:
        if self._short:
            yield notice(
                "short_rows",
                f"Rows with fewer than {self._dialect.width:,} cells were read as if they ended "
                f"in blanks: {self._short:,} of them. Check that none lacks a cell further left.",
            )
        if self._nameless:
            message = "Cells to the right of the last name in the header were left out."
            yield notice("dropped_column", message)
        if self._blank:
            message = f"Left out for being blank, at the file's end: {self._blank:,} of the rows."
            yield notice("dropped_rows", message)


def _examples(frames: Iterable[pl.DataFrame], label: int) -> Iterator[pl.DataFrame]:
    """Blank rows teach nothing, and a spreadsheet's totals would pass for a class of their own."""
    for frame in frames:
        if (blank := _blank_rows(frame)).any():
            frame = frame.filter(~blank)
        if label and frame.height > 1 and frame[-1, label] is not None:
            _refuse_totals(frame.to_series(0))
        yield frame


def _refuse_totals(first: pl.Series) -> None:
    if _is_total(str(first[-1])) and (first == first[-1]).sum() == 1:
        message = f"the last row, {quote(first[-1])}, looks like totals; remove it"
        raise DataError("invalid_value", message)


def _filled_height(frame: pl.DataFrame) -> int:
    """The rows down to the last that is not blank."""
    if not _blank_rows(frame.tail(1)).any():
        return frame.height
    filled = (~_blank_rows(frame)).arg_true()
    return int(filled[-1]) + 1 if len(filled) else 0


def _blank_rows(frame: pl.DataFrame) -> pl.Series:
    first, *others = frame.get_columns()
    blank = _is_blank(first)
    for column in others:
        if not blank.any():
            break
        blank &= _is_blank(column)
    return blank


def _is_blank(column: pl.Series) -> pl.Series:
    return (column == "").fill_null(True) if column.dtype == pl.String else column.is_null()

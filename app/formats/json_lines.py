"""JSON Lines: one record, or one vector, a line.

Polars reads what it provably reads as it is written. Anything else is judged line by line.
"""

import io
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import IO, Any

from app.formats.json_text import loads
from app.formats.payload import stream
from app.formats.records import checked_rows, lacks, sheet_of_columns, sheet_of_rows
from app.formats.sheet import Rows, Sheet, Wanted
from app.formats.text import count
from core.options import Limits

BLOCK_BYTES = 4 << 20
# Below this many bytes, making Python's values costs less than the calls into Polars.
FRAME_FROM = 1 << 16


def read_sheet(source: IO[bytes], required: Sequence[str] | None) -> Sheet:
    """The columns of UTF-8 `source`. A record may lack any key but a `required` one.

    Rows to learn from are decoded at once, since any of them may bring a new key. Rows to score
    are decoded a block at a time, and the first block names the columns.
    """
    source = stream(source)
    text = source.read() if required is None else _block(source)
    first, below, lines = _decoded(text, required, None, 0, 0), source.tell(), count(text, "\n")
    if not source.read(1):
        return replace(first, origin="typed file")

    def batches(wanted: Wanted, limits: Limits, size: int | None) -> Iterator[Rows]:
        source.seek(0 if size is None else below)
        sheet = _decoded(source.read(), required, None, 0, 0) if size is None else first
        start, line = 0, lines
        while True:
            place = {name: at for at, name in enumerate(sheet.names)}
            moved = {at: place[first.names[at]] for at in wanted if first.names[at] in place}
            for rows in sheet.batches({moved[at]: wanted[at] for at in moved}, limits, size):
                blank = [None] * rows.count
                columns = {at: rows.columns[moved[at]] if at in moved else blank for at in wanted}
                yield Rows(start, rows.count, columns)
                start += rows.count
            if not (text := _block(source)).strip():
                return
            sheet = _decoded(text, required, first, start, line)
            line += count(text, "\n")

    return Sheet(first.names, batches, "typed file", first.named)


def _block(source: IO[bytes]) -> bytes:
    """Whole lines, of which some are not blank unless they are the last."""
    parts = [source.read(BLOCK_BYTES), source.readline()]
    while parts[-2].isspace() and not parts[-1].strip():
        parts += [source.read(BLOCK_BYTES), source.readline()]
    return b"".join(parts)


def _decoded(
    text: bytes, required: Sequence[str] | None, first: Sheet | None, start: int, line: int
) -> Sheet:
    """A block that stands below `start` rows on `line` lines, and has the shape of the `first`."""
    if len(text) < FRAME_FROM or (sheet := _by_polars(text, required is not None)) is None:
        width = len(first.names) if first and not first.named else None
        sheet = sheet_of_rows(checked_rows(_values(text, line), width, start), required, start)
    if first and (absent := set(required or ()).intersection(first.names).difference(sheet.names)):
        raise lacks(start + 1, min(absent))
    return sheet


def _values(text: bytes, above: int) -> list[Any]:
    return [
        loads(line.removeprefix(BOM_UTF8).rstrip(), number)
        for number, line in enumerate(io.BytesIO(text), above + 1)
        if not line.isspace()
    ]


def _by_polars(text: bytes, complete: bool) -> Sheet | None:
    """Polars passes over unknown keys, and turns anything among strings into a string.

    Neither happened if every quote in the text belongs to a key or a string that it gives.
    Records that must be `complete` have a null for each gap.
    """
    import polars as pl

    for sampled in (100, None):
        with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException):
            if not text.startswith(b"{"):
                break
            frame = pl.read_ndjson(text, infer_schema_length=sampled)
            gaps = sum(column.null_count() for column in frame)
            nulls = text.count(b"null") if gaps else 0
            keys = frame.height * frame.width - gaps + nulls
            strings = sum(column.count() for column in frame if column.dtype == pl.String)
            quotes = count(text, '"') - (text.count(b'\\"') if b"\\" in text else 0)
            if quotes == 2 * (keys + strings) and (nulls == gaps or not complete):
                return sheet_of_columns(frame.to_dict())
    return None

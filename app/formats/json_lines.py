"""JSON Lines: one record, or one vector, a line.

Polars reads what it provably reads as it is written. Anything else is judged line by line.
"""

import io
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import IO, Any, NamedTuple

from app.errors import ApiError
from app.formats.json_text import loads
from app.formats.payload import stream
from app.formats.records import checked_rows, mended, sheet_of_columns, sheet_of_rows
from app.formats.sheet import Rows, Sheet, Wanted, within
from app.formats.text import count
from core.errors import DataError
from core.options import Limits

CHUNK_BYTES = 4 << 20
# Below this many bytes, making Python's values costs less than the calls into Polars.
FRAME_FROM = 1 << 16
# What Polars makes of a list or an object among strings, and of half a surrogate pair.
_NO_STRING = r"^[\[{]|\x00"


class _Chunk(NamedTuple):
    sheet: Sheet
    faults: dict[int, Exception]


def read_sheet(
    source: IO[bytes], required: Sequence[str] | None, optional: Sequence[str] = ()
) -> Sheet:
    """The columns of UTF-8 `source`. A record may lack any key but a `required` one.

    Rows to learn from are decoded at once, since any of them may bring a new key. Rows to score
    are decoded a chunk at a time, and the first chunk names the columns, but for `optional` ones.
    """
    if required is None:
        text = stream(source).read()
        sheet = by_polars(text, None) or sheet_of_rows(checked_rows(list(_values(text, 0))))
        return replace(sheet, origin="typed file")
    first = _decoded(_lines(stream(source)), required, None, 0, 0)
    names = list(dict.fromkeys([*first.sheet.names, *(optional if first.sheet.named else ())]))
    batches = partial(_batches, source, required, names, first)
    return replace(first.sheet, names=names, origin="typed file", batches=batches)


def _batches(
    source: IO[bytes],
    required: Sequence[str],
    names: Sequence[str],
    first: _Chunk,
    wanted: Wanted,
    limits: Limits,
    size: int | None,
) -> Iterator[Rows]:
    sheet, faults = first
    text = _lines(stream(source))
    if size is None and (rest := source.read()):
        sheet, faults = _decoded(text + rest, required, first.sheet, 0, 0)
    start = line = 0
    while True:
        if faults and (size is None or "label" in wanted.values()):
            raise next(iter(faults.values()))
        place = {name: at for at, name in enumerate(sheet.names)}
        moved = {at: place[names[at]] for at in wanted if names[at] in place}
        for rows in sheet.batches({moved[at]: wanted[at] for at in moved}, limits, size):
            blank, own = [None] * rows.count, within(faults, rows.start, rows.start + rows.count)
            columns = {at: rows.columns[moved[at]] if at in moved else blank for at in wanted}
            yield Rows(start, rows.count, columns, faults=own)
            start += rows.count
        line += count(text, "\n")
        if not (text := _lines(source)).strip():
            return
        sheet, faults = _decoded(text, required, first.sheet, start, line)


def _lines(source: IO[bytes]) -> bytes:
    """Whole lines, of which some are not blank unless they are the last."""
    parts = [source.read(CHUNK_BYTES), source.readline()]
    while parts[-2].isspace() and not parts[-1].strip():
        parts += [source.read(CHUNK_BYTES), source.readline()]
    return b"".join(parts)


def _decoded(
    text: bytes, required: Sequence[str], first: Sheet | None, start: int, line: int
) -> _Chunk:
    """A chunk that stands below `start` rows on `line` lines, and has the shape of the `first`."""
    if (not first or first.named) and (sheet := by_polars(text, required)):
        return _Chunk(sheet, {})
    rows = list(_values(text, line, lenient=True))
    shape: int | Sequence[str] = required
    if first is None:
        widths = Counter(len(row) if type(row) is list else None for row in rows[:100])
        shape = next(iter(widths.most_common(1)), (None,))[0] or required
    elif not first.named:
        shape = len(first.names)
    rows, faults = mended(rows, shape, start)
    return _Chunk(sheet_of_rows(checked_rows(rows)), faults)


def _values(text: bytes, above: int, lenient: bool = False) -> Iterator[Any]:
    """Each line's value; if `lenient`, its error in place of one that is not valid."""
    for number, line in enumerate(io.BytesIO(text), above + 1):
        if not line.isspace():
            try:
                yield loads(line.removeprefix(BOM_UTF8).rstrip(), number)
            except (ApiError, DataError) as error:
                if not lenient or error.code == "unreadable_file":
                    raise
                yield error.with_traceback(None)


def by_polars(text: bytes, required: Sequence[str] | None) -> Sheet | None:
    """Polars passes over unknown keys, and turns anything among strings into a string.

    Neither happened if every quote in the text belongs to a key or a string that it gives. A gap
    in a `required` column is known to be a null only if every gap is.
    """
    if len(text) < FRAME_FROM or not text.startswith(b"{"):
        return None
    import polars as pl

    texts = pl.col(pl.String)
    for sampled in (100, None):
        with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException):
            schema = pl.scan_ndjson(text, infer_schema_length=sampled).collect_schema()
            if len(schema) * count(text, "\n") > len(text):  # It would be nearly all gaps.
                return None
            frame = pl.read_ndjson(text, schema=schema)
            if any(column.str.contains(_NO_STRING).any() for column in frame.select(texts)):
                return None
            gaps = sum(column.null_count() for column in frame)
            nulls = text.count(b"null") if gaps else 0
            keys = frame.height * frame.width - gaps + nulls
            strings = sum(column.count() for column in frame if column.dtype == pl.String)
            quotes = count(text, '"') - (text.count(b'\\"') if b"\\" in text else 0)
            if quotes == 2 * (keys + strings):
                full = {c.name for c in frame if nulls == gaps or not c.has_nulls()}
                return sheet_of_columns(frame.to_dict()) if full >= set(required or ()) else None
    return None

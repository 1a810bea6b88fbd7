"""Parquet and Arrow, whose columns come with types.

PyArrow reads them: Polars rejects files that pandas commonly writes, such as one that has a
category with a gap, or a time zone given as an offset.
"""

import mmap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypeAlias

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from app.formats.cells import Raw, Role
from app.formats.frames import raw, unsupported
from app.formats.payload import Payload
from app.formats.sheets import Loaded, Sheet, check_size, refuse_repeats
from app.formats.spelling import Spelling
from app.formats.text import stream
from core.errors import DataError
from core.options import Limits

_PANDAS_ROW_LABELS = "__index_level_"

# Reads these columns. A small file can declare any number of rows, so it has them counted first.
_Read: TypeAlias = Callable[[list[str], Callable[[int], None]], pa.Table]


def read_sheet(payload: Payload, spelling: Spelling) -> Sheet:
    with _refusing_damage(payload):
        schema, read = (_parquet if payload.format == "parquet" else _arrow)(_buffer(payload))
        refuse_repeats(schema.names)
    names = [name for name in schema.names if not name.startswith(_PANDAS_ROW_LABELS)]

    def load(roles: Mapping[int, Role], limits: Limits) -> Loaded:
        wanted = [names[at] for at, role in roles.items() if role != "skip"]
        with _refusing_damage(payload):
            table = read(wanted, lambda rows: check_size(rows, max(len(roles), 1), limits))
            table.validate(full=True)
        return loaded(table, names, spelling)

    return Sheet(names, load)


def loaded(table: pa.Table, names: Sequence[str], spelling: Spelling) -> Loaded:
    """`table` has those of a sheet's `names` that will be fetched."""

    def fetch(at: int, role: Role) -> Raw:
        return raw(_series(table[names[at]], names[at]), role, spelling)

    return Loaded(table.num_rows, fetch, spelling)


def _buffer(payload: Payload) -> pa.Buffer:
    if isinstance(payload.content, bytes):
        return pa.py_buffer(payload.content)
    return pa.py_buffer(mmap.mmap(stream(payload.content).fileno(), 0, access=mmap.ACCESS_READ))


def _parquet(buffer: pa.Buffer) -> tuple[pa.Schema, _Read]:
    file = pq.ParquetFile(buffer, pre_buffer=False)

    def read(names: list[str], check: Callable[[int], None]) -> pa.Table:
        check(sum(file.metadata.row_group(at).num_rows for at in range(file.num_row_groups)))
        return file.read(names)

    return file.schema_arrow, read


def _arrow(buffer: pa.Buffer) -> tuple[pa.Schema, _Read]:
    is_file = bytes(buffer[:6]) == b"ARROW1"
    reader = (pa.ipc.open_file if is_file else pa.ipc.open_stream)(buffer)

    def read(names: list[str], check: Callable[[int], None]) -> pa.Table:
        batches, rows = [], 0
        for batch in map(reader.get_batch, range(reader.num_record_batches)) if is_file else reader:
            check(rows := rows + batch.num_rows)
            batches.append(batch.select(names))
        return pa.Table.from_batches(batches, pa.schema(map(reader.schema.field, names)))

    return reader.schema, read


def _series(column: pa.ChunkedArray, name: str) -> pl.Series:
    try:
        if pa.types.is_dictionary(column.type):
            values = column.type.value_type
            if pa.types.is_string_view(values):  # as Polars writes, and PyArrow cannot look up
                values = pa.large_string()
                column = column.cast(pa.dictionary(column.type.index_type, values))
            column = column.cast(values)
        if pa.types.is_timestamp(column.type) and (column.type.tz or "").startswith(("+", "-")):
            column = column.cast(pa.timestamp(column.type.unit, "UTC"))
        elif pa.types.is_decimal256(column.type):
            column = column.cast(pa.float64())
        elif column.type == pa.uuid():
            digits = pl.Series(name, column.cast(pa.binary(16))).bin.encode("hex")
            return digits.str.replace(r"(.{8})(.{4})(.{4})(.{4})", "$1-$2-$3-$4-")
        return pl.Series(name, column)
    except (pa.ArrowNotImplementedError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise unsupported(name, column.type) from None


@contextmanager
def _refusing_damage(payload: Payload) -> Iterator[None]:
    try:
        yield
    except (DataError, MemoryError):
        raise
    except (pa.ArrowException, OSError, ValueError):
        raise DataError(
            "unreadable_file",
            f"the data cannot be read as {payload.format.title()}: it is damaged, or in another "
            "format; check the file and its Content-Type, and with curl use --data-binary",
        ) from None

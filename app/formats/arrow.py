"""Arrow streams and files, and Arrow's columns as Polars'.

PyArrow reads them: Polars rejects files that pandas commonly writes, such as one that has a
category with a gap, or a time zone given as an offset.
"""

import mmap
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TypeAlias

import polars as pl
import pyarrow as pa

from app.columns.series import unsupported
from app.formats.payload import Payload, stream
from app.formats.sheet import Rows, Sheet, Wanted, check_size, refuse_repeats, spans
from core.errors import DataError
from core.options import Limits

_PANDAS_ROW_LABELS = "__index_level_"

# Reads the named columns: in tables of about so many rows or, for None, in one.
Tables: TypeAlias = Callable[[list[str], Limits, int | None], Iterable[pa.Table]]


def read_sheet(payload: Payload) -> Sheet:
    with refusing_damage("Arrow"):
        schema, _ = _open(payload, mapped=False)
        return sheet_of_tables(schema, partial(_tables, payload), "Arrow")


def sheet_of_tables(schema: pa.Schema, tables: Tables, format: str) -> Sheet:
    refuse_repeats(schema.names)
    names = [name for name in schema.names if not name.startswith(_PANDAS_ROW_LABELS)]
    categories = _categories(schema)

    def batches(wanted: Wanted, limits: Limits, size: int | None) -> Iterator[Rows]:
        above = 0
        with refusing_damage(format):
            for table in tables([names[at] for at in wanted], limits, size):
                table.validate(full=True)
                columns = {at: _series(table[names[at]], names[at]) for at in wanted}
                for at, form in wanted.items():
                    if form == "any" and names[at] in categories:
                        columns[at] = _categorical(columns[at])
                for start, stop in spans(table.num_rows, size):
                    own = {at: column[start:stop] for at, column in columns.items()}
                    yield Rows(above + start, stop - start, own)
                above += table.num_rows

    return Sheet(names, batches, "typed file")


@contextmanager
def refusing_damage(format: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        # Arrow reports some damage as a bare OSError; a failing store's has a type or a number.
        if isinstance(error, OSError) and (type(error) is not OSError or error.errno):
            raise
        raise DataError(
            "unreadable_file",
            f"the data cannot be read as {format}: it is damaged, or in another format; "
            "check the file and its name or Content-Type, and with curl use --data-binary",
        ) from None


def _open(payload: Payload, mapped: bool) -> tuple[pa.Schema, Iterable[pa.RecordBatch]]:
    """A `mapped` file is not copied, but all that is read of it then counts as memory in use."""
    is_file = stream(payload.content).read(6) == b"ARROW1"
    source = stream(payload.content)
    if isinstance(payload.content, bytes):
        source = pa.py_buffer(payload.content)
    elif mapped:
        source = pa.py_buffer(mmap.mmap(source.fileno(), 0, access=mmap.ACCESS_READ))
    if not is_file:
        return (reader := pa.ipc.open_stream(source)).schema, reader
    file = pa.ipc.open_file(source)
    return file.schema, map(file.get_batch, range(file.num_record_batches))


def _tables(
    payload: Payload, names: list[str], limits: Limits, size: int | None
) -> Iterator[pa.Table]:
    """A small file can declare any number of rows, so they are counted as they come."""
    schema, batches = _open(payload, mapped=size is None)
    schema = pa.schema(map(schema.field, names))
    held: list[pa.RecordBatch] = []
    rows = given = 0
    for batch in batches:
        if size and rows - given >= size:
            yield pa.Table.from_batches(held, schema)
            held, given = [], rows
        check_size(rows := rows + batch.num_rows, max(len(names), 1), limits)
        held.append(batch.select(names))
    yield pa.Table.from_batches(held, schema)


def _categories(schema: pa.Schema) -> set[str]:
    """The columns that are declared so. Of pandas' numbers, Parquet keeps that only in a note."""
    declared = {field.name for field in schema if pa.types.is_dictionary(field.type)}
    try:
        noted = schema.pandas_metadata["columns"]
        return declared | {c["field_name"] for c in noted if c["pandas_type"] == "categorical"}
    except (TypeError, KeyError, ValueError):
        return declared


def _categorical(column: pl.Series) -> pl.Series:
    """Levels are spelt as `level_text` would: 3, not 3.0."""
    if column.dtype.is_nested() or column.dtype == pl.Binary:
        return column
    texts = column.fill_nan(None) if column.dtype.is_float() else column
    texts = texts.cast(pl.String)
    return (texts.str.strip_suffix(".0") if column.dtype.is_float() else texts).cast(pl.Categorical)


def _series(column: pa.ChunkedArray, name: str) -> pl.Series:
    try:
        if pa.types.is_dictionary(column.type) and column.num_chunks:
            parts = [(pa.chunked_array([part.dictionary]), part.indices) for part in column.chunks]
            return pl.concat([_series(values, name).gather(pl.Series(at)) for values, at in parts])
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

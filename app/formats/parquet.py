"""Parquet. Only the row groups and columns in use are fetched."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import IO, Any, TypeAlias

import pyarrow as pa
import pyarrow.parquet as pq

from app.formats.arrow import refusing_damage, sheet_of_tables
from app.formats.sheet import Sheet, check_size
from core.options import Limits

Opener: TypeAlias = Callable[[], AbstractContextManager[IO[bytes]]]

_BUFFER_BYTES = 1 << 18
_FEWEST_ROWS = 1_000


def read_sheet(opener: Opener, groups: range | None = None) -> Sheet:
    """The rows of these `groups`, or of all."""
    with _opened(opener) as file:
        chosen = range(file.num_row_groups) if groups is None else groups
        return sheet_of_tables(file.schema_arrow, partial(_tables, opener, chosen), "Parquet")


def group_heights(opener: Opener) -> list[int]:
    with _opened(opener) as file:
        return [file.metadata.row_group(at).num_rows for at in range(file.num_row_groups)]


def _tables(
    opener: Opener, groups: range, names: list[str], limits: Limits, size: int | None
) -> Iterator[pa.Table]:
    """A small file can declare any number of rows, so they are counted first."""
    with _opened(opener) as file:
        rows = sum(file.metadata.row_group(at).num_rows for at in groups)
        check_size(rows, max(len(names), 1), limits)
        repeating = _repeating(file.metadata, groups, names)
    if size is None or rows <= size:
        with _opened(opener, read_dictionary=repeating) as file:
            yield file.read_row_groups(groups, names)
        return
    with _opened(opener, read_dictionary=repeating, buffer_size=_BUFFER_BYTES) as file:
        for batch in file.iter_batches(max(size, _FEWEST_ROWS), groups, names):
            yield pa.Table.from_batches([batch])


def _repeating(metadata: pq.FileMetaData, groups: range, names: list[str]) -> list[str]:
    """Text that takes few bytes a row is stored as codes, and is quickest read as such."""
    if not groups:
        return []
    group, wanted = metadata.row_group(groups[0]), set(names)
    return [
        column.path_in_schema
        for column in map(group.column, range(group.num_columns))
        if column.physical_type == "BYTE_ARRAY"
        and column.path_in_schema in wanted
        and column.total_uncompressed_size < 4 * group.num_rows
    ]


@contextmanager
def _opened(opener: Opener, **options: Any) -> Iterator[pq.ParquetFile]:
    """Spark's and Hive's INT96 times are read in microseconds: nanoseconds end in 2262."""
    with opener() as content, refusing_damage("Parquet"):
        yield pq.ParquetFile(content, pre_buffer=False, coerce_int96_timestamp_unit="us", **options)

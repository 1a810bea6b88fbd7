"""Parquet files, cut between row groups. Only the groups and columns in use are fetched."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq
from polars.exceptions import PanicException, PolarsError

from app.formats import columnar
from app.formats.cells import Role
from app.formats.payload import Payload
from app.formats.sheets import Loaded, Sheet, check_size, refuse_repeats
from app.formats.spelling import Spelling
from app.sources.partition import Partition, located, place_of
from app.sources.root import File
from core.errors import DataError
from core.options import Limits


@dataclass(frozen=True)
class RowGroups(Partition):
    names: tuple[str, ...]
    groups: range
    rows: int
    spelling: Spelling

    def sheet(self, verbatim: Collection[str] = ()) -> Sheet:
        return Sheet(self.names, self._load)

    def _load(self, roles: Mapping[int, Role], limits: Limits) -> Loaded:
        check_size(self.rows, len(roles), limits)
        wanted = [self.names[at] for at, role in roles.items() if role != "skip"]
        with _opened(self.file) as parquet:
            table = parquet.read_row_groups(self.groups, wanted, use_threads=False)
        return columnar.loaded(table, self.names, self.spelling)


def cut(spelling: Spelling, size: int, file: File) -> list[RowGroups]:
    """Partitions of about `size` bytes; none if the file has no rows."""
    with located(file.quoted), _opened(file) as parquet:
        names = _names(parquet.schema_arrow, spelling)
        heights = [parquet.metadata.row_group(at).num_rows for at in range(parquet.num_row_groups)]
    partitions = []
    first = before = rows = 0
    for stop, height in enumerate(heights, 1):
        rows += height
        if rows and (8 * rows * len(names) >= size or stop == len(heights)):
            place, groups = place_of(file, "row", before), range(first, stop)
            partitions.append(
                RowGroups(file, place, 8 * rows * len(names), names, groups, rows, spelling)
            )
            first, before, rows = stop, before + rows, 0
    return partitions


def _names(schema: pa.Schema, spelling: Spelling) -> tuple[str, ...]:
    """The columns that an upload with this schema would have."""
    refuse_repeats(schema.names)
    empty = schema.serialize().to_pybytes()
    return tuple(columnar.read_sheet(Payload("arrow", empty, len(empty)), spelling).names)


@contextmanager
def _opened(file: File) -> Iterator[pq.ParquetFile]:
    with file.open() as content:
        try:
            yield pq.ParquetFile(content)
        except MemoryError:
            raise
        except (pa.ArrowException, PolarsError, PanicException, OSError) as error:
            # Arrow reports some damage as a bare OSError; a failing store's has a type or number.
            if isinstance(error, OSError) and (type(error) is not OSError or error.errno):
                raise
            raise DataError(
                "unreadable_file",
                "the file is damaged, or is not Parquet; replace it, or narrow `source`",
            ) from None

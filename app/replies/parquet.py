"""A Parquet reply, with a row group for each batch."""

from collections.abc import Mapping, Sequence
from typing import IO

import polars as pl
import pyarrow.parquet as pq

from app.formats.sheet import Column, refuse_repeats
from app.replies.table import columns, series, summary
from app.replies.writer import Extras, Reply
from core.data.table import Label
from core.notices import Notice
from core.scorer import ScoredBatch


class ParquetWriter:
    def __init__(self, sink: IO[bytes], classes: Sequence[Label], extras: Extras) -> None:
        self._sink, self._classes, self._extras = sink, classes, extras
        self._file: pq.ParquetWriter | None = None
        self._errors = 0

    def add(self, scored: ScoredBatch, kept: Mapping[str, Column]) -> None:
        own = [series(*column) for column in columns(scored, kept, self._classes, self._extras)]
        refuse_repeats([column.name for column in own])
        table = pl.DataFrame(own).to_arrow()
        self._file = self._file or pq.ParquetWriter(self._sink, table.schema)
        self._file.write_table(table)
        self._errors += len(scored.faults)

    def finish(self, notices: Sequence[Notice]) -> Reply:
        assert self._file
        self._file.close()
        return Reply(b"", b"application/vnd.apache.parquet", summary(notices, self._errors))

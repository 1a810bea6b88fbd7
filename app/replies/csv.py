"""A CSV reply. Kept cells are the caller's own, and go back verbatim. Other text is made inert."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import IO

import numpy as np

from app.formats.sheet import Column
from app.replies.table import Cells, Coded, columns, series, summary
from app.replies.writer import Extras, Reply, dumps
from core.data.table import Label, level_text
from core.notices import Notice
from core.scorer import ScoredBatch

_is_formula = re.compile(r"[\t\r]|\s*[=+\-@](?![0-9.]*\Z)").match


class CsvWriter:
    def __init__(self, sink: IO[bytes] | None, classes: Sequence[Label], extras: Extras) -> None:
        self._sink, self._classes, self._extras = sink, classes, extras
        self._errors, self._body = 0, b""

    def add(self, scored: ScoredBatch, kept: Mapping[str, Column]) -> None:
        names, given = zip(*columns(scored, kept, self._classes, self._extras), strict=True)
        shown = [
            cells._replace(values=list(map(_inert, cells.values)))
            if type(cells) is Coded
            else cells
            for cells in given
        ]
        header = b"" if scored.start else _lines([map(_inert, names)])
        if self._sink is None:  # The serving process does not load Polars.
            self._body = header + _lines(zip(*map(_texts, shown), strict=True))
        else:
            import polars as pl

            frame = pl.DataFrame([series(str(at), cells) for at, cells in enumerate(shown)])
            frame.write_csv(text := io.BytesIO(), include_header=False, line_terminator="\r\n")
            self._sink.writelines([header, text.getbuffer()])
        self._errors += len(scored.faults)

    def finish(self, notices: Sequence[Notice]) -> Reply:
        return Reply(self._body, b"text/csv; charset=utf-8", summary(notices, self._errors))


def _lines(rows: Iterable[Iterable[object]]) -> bytes:
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue().encode()


def _inert(value: Label) -> str:
    """As text, behind an apostrophe if a spreadsheet would run it as a formula."""
    text = level_text(value)
    return f"'{text}" if _is_formula(text) else text


def _texts(cells: Cells) -> Iterable[object]:
    if isinstance(cells, Coded):
        return map([*cells.values, None].__getitem__, cells.codes.tolist())
    if isinstance(cells, np.ndarray):
        return dumps(np.ascontiguousarray(cells))[1:-1].replace(b"null", b"").decode().split(",")
    return cells

"""Picks a file's reader. Importing each here, on first use, keeps Polars out of JSON requests."""

from collections.abc import Sequence
from dataclasses import replace

from app.formats.json_lines import read_rows
from app.formats.payload import Payload
from app.formats.rows import checked_rows, sheet_of_rows
from app.formats.sheets import Sheet
from app.formats.spelling import Spelling
from app.formats.text import decoded
from app.schemas.conventions import NO_HABITS, habits_of
from app.schemas.rows import TextOptions
from core.data.table import Examples
from core.options import Limits
from core.terms.encoding import Encoding


def read_sheet(
    payload: Payload, options: TextOptions, expected: Sequence[str], model: Encoding | None = None
) -> Sheet:
    """The file's columns, of which the request or its `model` names `expected`."""
    habits = habits_of(model) if model else NO_HABITS
    spelling = Spelling.of("typed file", options, habits)
    if payload.format == "ndjson":
        source, encoding = decoded(payload.content, options.encoding, habits.encoding)
        rows, required = checked_rows(read_rows(source)), list(model.required) if model else None
        return sheet_of_rows(rows, replace(spelling, encoding=encoding), required)
    if payload.format in ("parquet", "arrow"):
        from app.formats import columnar

        return columnar.read_sheet(payload, spelling)
    from app.formats import delimited

    return delimited.read_sheet(payload, options, expected, habits)


def read_libsvm(
    payload: Payload, options: TextOptions, limits: Limits, known: Sequence[str] | None = None
) -> Examples:
    from app.formats import libsvm

    return libsvm.read_examples(payload, options.encoding, limits, known)

"""Picks a file's reader. Importing each here, on first use, keeps Polars out of JSON requests."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING

from app.formats.payload import Format, Payload, stream
from app.formats.sheet import Sheet
from app.formats.text import utf8
from app.schemas.rows import TextOptions
from core.options import Limits

if TYPE_CHECKING:
    from app.formats.libsvm import Lines


def open_sheet(
    payload: Payload,
    options: TextOptions,
    expected: Sequence[str],
    usual_delimiter: str | None = None,
    required: Sequence[str] | None = None,
    optional: Sequence[str] = (),
) -> Sheet:
    """The file's columns, of which the request or its model names `expected`.

    A model also has a `usual_delimiter`, and the columns that are `required` of each record,
    or `optional`.
    """
    if payload.format == "zip":
        from app.formats.zip import unzipped

        payload = unzipped(payload)
    if payload.format == "ndjson":
        from app.formats import json_lines

        source = utf8(payload.content, options.encoding or payload.charset)
        return json_lines.read_sheet(source, required, optional)
    if payload.format == "parquet":
        from app.formats import parquet

        return parquet.read_sheet(lambda: nullcontext(stream(payload.content)))
    if payload.format == "arrow":
        from app.formats import arrow

        return arrow.read_sheet(payload)
    if payload.format == "xlsx":
        from app.formats import excel

        return excel.read_sheet(payload, options, expected)
    from app.formats.csv import reader

    return reader.read_sheet(payload, with_tabs(payload.format, options), expected, usual_delimiter)


def read_libsvm(
    payload: Payload, options: TextOptions, limits: Limits, known: range | None = None
) -> "Lines":
    from app.formats import libsvm

    return libsvm.read_lines(payload, options.encoding or payload.charset, limits, known)


def with_tabs(format: Format, options: TextOptions) -> TextOptions:
    """The options, with the delimiter that TSV implies."""
    if format != "tsv" or options.delimiter:
        return options
    return options.model_copy(update={"delimiter": "\t"})

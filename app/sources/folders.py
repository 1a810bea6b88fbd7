"""Columns that are stored in folders' names, as in year=2024/region=EU/part-0.parquet."""

import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import unquote

import polars as pl

from app.formats.sheet import Rows, Sheet, Wanted
from core.options import Limits

_NULL = "__HIVE_DEFAULT_PARTITION__"
_TRUTHS = {"true": True, "false": False}
_is_integer = re.compile(r"0|-?[1-9][0-9]{0,17}").fullmatch


def folder_columns(path: str) -> dict[str, str | None]:
    pairs = (folder.partition("=") for folder in path.split("/")[:-1])
    return {
        unquote(key): None if value in ("", _NULL) else unquote(value)
        for key, equals, value in pairs
        if key and equals
    }


def with_folder_columns(sheet: Sheet, path: str) -> Sheet:
    """They come last. A column that the file itself has is taken from the file."""
    added = {name: text for name, text in folder_columns(path).items() if name not in sheet.names}
    if not added:
        return sheet
    texts = dict(enumerate(added.values(), len(sheet.names)))

    def batches(wanted: Wanted, limits: Limits, size: int | None) -> Iterator[Rows]:
        own = {at: form for at, form in wanted.items() if at not in texts}
        for rows in sheet.batches(own, limits, size):
            constants = {
                at: _constant(texts[at], rows.count, form == "label" and sheet.origin != "text")
                for at, form in wanted.items()
                if at in texts
            }
            yield rows._replace(columns={**rows.columns, **constants})

    head = [*sheet.head, *([()] * len(added))] if sheet.head else ()
    return replace(sheet, names=[*sheet.names, *added], batches=batches, head=head)


def _constant(text: str | None, count: int, typed: bool) -> pl.Series:
    """Labels keep their type in a typed file, so one that became a folder gets its type back."""
    if typed and text and (_is_integer(text) or text.lower() in _TRUTHS):
        value = _TRUTHS[text.lower()] if text.isalpha() else int(text)
        return pl.Series([value]).new_from_index(0, count)
    return pl.repeat(text, count, dtype=pl.String, eager=True)

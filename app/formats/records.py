"""Rows that are already Python values, as a sheet: vectors, records, a matrix, or columns."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, repeat
from operator import itemgetter
from typing import Any

import numpy as np

from app.columns.cells import NUMBER_TYPES
from app.formats.sheet import (
    Column,
    Rows,
    Sheet,
    Wanted,
    no_rows,
    refuse_repeats,
    spans,
    unnamed,
    wrong_width,
)
from core.arrays import Floats
from core.errors import DataError, quote
from core.options import Limits

_FREE_CELLS = 10_000_000
_IN_CACHE = 500


def checked_rows(
    features: Any, width: int | None = None, exact: bool = False
) -> list[Any] | Floats:
    """`features` as all records or all vectors of one length, which is `width` if given.

    Vectors of nothing but numbers and nulls come back as a matrix, unless they are to stay `exact`.
    """
    if isinstance(features, np.ndarray):
        if width is not None and width != features.shape[1]:
            raise wrong_width(1, features.shape[1], width)
        return features
    if type(features) is not list:
        raise DataError("invalid_request", "`features` must be a list of vectors or of records")
    if not features:
        raise no_rows()
    shapes = set(map(type, features))
    if shapes == {dict}:
        return features
    if shapes != {list}:
        shape = type(features[0]) if type(features[0]) in (list, dict) else None
        row = next(row for row, value in enumerate(features, 1) if type(value) is not shape)
        raise _misshapen(row, shape)
    expected = len(features[0]) if width is None else width
    if set(map(len, features)) != {expected}:
        row, found = next((r, len(v)) for r, v in enumerate(features, 1) if len(v) != expected)
        if width is not None:
            raise wrong_width(row, found, width)
        raise DataError(
            "wrong_feature_count",
            f"row {row} has {found} features, but row 1 has {expected}; "
            "send null for a missing value",
        )
    if not exact and NUMBER_TYPES.issuperset(map(type, chain.from_iterable(features))):
        return np.array(features, dtype=np.float64)
    return features


def sheet_of_rows(rows: list[Any] | Floats, required: Sequence[str] | None = None) -> Sheet:
    """The columns of `checked_rows`. A record may lack any key but a `required` one."""
    if isinstance(rows, np.ndarray):
        return sheet_of_columns(dict(zip(unnamed(rows.shape[1]), rows.T, strict=True)), False)
    if type(rows[0]) is list:
        return Sheet(unnamed(len(rows[0])), partial(_batches, rows, _by_position), "body", False)

    names = list(dict.fromkeys(chain.from_iterable(rows)))
    cells = len(rows) * len(names)
    if required is None and cells > _FREE_CELLS and cells > 100 * sum(map(len, rows)):
        raise DataError(
            "invalid_request",
            f"the records have {len(names):,} keys among them, but each has few; send `sparse`",
        )
    needed = frozenset(required or ())

    def by_name(position: int, records: list[Any], above: int) -> list[Any]:
        name = names[position]
        if name not in needed:
            return list(map(dict.get, records, repeat(name)))
        try:
            return list(map(itemgetter(name), records))
        except KeyError:
            at = next(at for at, record in enumerate(records) if name not in record)
            raise _lacks(above + at + 1, name) from None

    return Sheet(names, partial(_batches, rows, by_name), "body")


def mended(
    rows: list[Any], shape: int | Sequence[str], start: int = 0
) -> tuple[list[Any], dict[int, Exception]]:
    """`rows` with blanks in place of any that lack the `shape`, and what is wrong with those.

    The shape is a vector's width, or the keys that a record needs. A row may be an error already.
    """
    blank: Any = [None] * shape if isinstance(shape, int) else dict.fromkeys(shape)
    faults: dict[int, Exception] = {}
    sound = list(rows)
    for at, row in enumerate(rows):
        if type(row) is not type(blank):
            wrong = row if isinstance(row, Exception) else _misshapen(start + at + 1, type(blank))
            sound[at], faults[at] = blank, wrong
        elif type(row) is list and len(row) != len(blank):
            sound[at], faults[at] = blank, wrong_width(start + at + 1, len(row), len(blank))
        elif type(row) is dict and not row.keys() >= blank.keys():
            absent = next(name for name in blank if name not in row)
            sound[at], faults[at] = blank | row, _lacks(start + at + 1, absent)
    return sound, faults


def sheet_of_frame(features: Any, expected: Collection[str]) -> Sheet | None:
    """`features`, if it is one of pandas' forms for a whole table: `split`, `list` or `dict`.

    Columns called 0, 1, 2… bind by position, unless some such name is `expected`.
    """
    held = set(map(type, features.values())) if type(features) is dict else None
    if held == {dict}:
        index = dict.fromkeys(chain.from_iterable(features.values()))
        columns = {name: list(map(cells.get, index)) for name, cells in features.items()}
        sheet = sheet_of_columns(columns)
    elif held != {list}:
        return None
    elif {"columns", "data"} <= features.keys() <= {"columns", "data", "index"}:
        names = list(map(str, features["columns"]))
        refuse_repeats(names)
        sheet = sheet_of_rows(checked_rows(features["data"], exact=True))
        if sheet.named:
            raise _misshapen(1, list)
        sheet = replace(sheet, names=_one_a_column(names, len(sheet.names)), named=True)
    else:
        sheet = sheet_of_columns(features)
    numbered = list(sheet.names) == list(map(str, range(len(sheet.names))))
    if numbered and set(sheet.names).isdisjoint(expected):
        return replace(sheet, names=unnamed(len(sheet.names)), named=False)
    return sheet


def sheet_of_columns(columns: Mapping[str, Any], named: bool = True) -> Sheet:
    """Columns that are lists, or one-dimensional arrays, of one length."""
    names, values = list(columns), list(columns.values())
    rows = len(values[0]) if values else 0
    for name, column in columns.items():
        if len(column) != rows:
            raise DataError(
                "invalid_request",
                f"column {quote(name)} has {len(column):,} values, but {quote(names[0])} has "
                f"{rows:,}; send one a row in each",
            )

    def batches(wanted: Wanted, _: Limits, size: int | None) -> Iterator[Rows]:
        for start, stop in spans(rows, size):
            yield Rows(start, stop - start, {at: values[at][start:stop] for at in wanted})

    return Sheet(names, batches, "body", named)


def _one_a_column(names: list[str], width: int) -> list[str]:
    if len(names) != width:
        message = f"`columns` has {len(names):,} names, but the rows of `data` have {width:,} cells"
        raise DataError("wrong_feature_count", f"{message}; give one name a column")
    return names


def _misshapen(row: int, shape: type | None) -> DataError:
    wanted = "a list" if shape is list else "an object" if shape else "a list or an object"
    return DataError(
        "invalid_request",
        f'row {row} must be {wanted}; send rows as in [[1, 2], [3, 4]] or [{{"a": 1}}, {{"a": 3}}]',
    )


def _lacks(row: int, name: str) -> DataError:
    message = f"row {row} lacks {quote(name)}; send null for a missing value"
    return DataError("missing_column", message)


def _by_position(position: int, vectors: list[Any], _: int) -> list[Any]:
    return list(map(itemgetter(position), vectors))


def _batches(
    rows: list[Any],
    cells_of: Callable[[int, list[Any], int], list[Any]],
    wanted: Wanted,
    _: Limits,
    size: int | None,
) -> Iterator[Rows]:
    """Plain numbers are gathered from a few rows at a time, while those rows are in the cache."""
    for start, stop in spans(len(rows), size):
        batch = rows[start:stop]
        numbers: dict[int, list[Floats]] = {}
        if len(batch) > _IN_CACHE:
            numbers = {at: [] for at, form in wanted.items() if form in ("any", "number")}
        for first, last in spans(len(batch), _IN_CACHE):
            few = batch[first:last]
            for at in list(numbers):
                cells = cells_of(at, few, start + first)
                if NUMBER_TYPES.issuperset(map(type, cells)):
                    numbers[at].append(np.array(cells, dtype=np.float64))
                else:
                    del numbers[at]
        columns: dict[int, Column] = {
            at: np.concatenate(numbers[at]) if at in numbers else cells_of(at, batch, start)
            for at in wanted
        }
        yield Rows(start, stop - start, columns)

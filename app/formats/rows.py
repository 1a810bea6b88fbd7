"""Rows that are already Python values: vectors, records, or a matrix."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import chain, repeat
from operator import itemgetter
from typing import Any

import numpy as np

from app.formats.cells import NUMBER_TYPES, Raw, Role
from app.formats.sheets import Loaded, Sheet, no_rows, unnamed
from app.formats.spelling import Spelling
from app.formats.tables import wrong_width
from core.arrays import Floats
from core.data.table import Numbers
from core.errors import DataError, quote
from core.options import Limits

_FREE_CELLS = 10_000_000
_RUN = 500


def checked_rows(features: Any, width: int | None = None) -> list[Any] | Floats:
    """`features` as all records or all vectors of one length, which is `width` if given.

    Vectors of nothing but numbers and nulls come back as a matrix.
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
        wanted = "a list" if shape is list else "an object" if shape else "a list or an object"
        raise DataError(
            "invalid_request",
            f"row {row} must be {wanted}; "
            'send rows as in [[1, 2], [3, 4]] or [{"a": 1}, {"a": 3}]',
        )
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
    if NUMBER_TYPES.issuperset(map(type, chain.from_iterable(features))):
        return np.array(features, dtype=np.float64)
    return features


def sheet_of_rows(
    rows: list[Any] | Floats, spelling: Spelling, required: Sequence[str] | None = None
) -> Sheet:
    """The columns of `checked_rows`. A record may lack any key but a `required` one."""
    if isinstance(rows, np.ndarray):
        return sheet_of_columns(
            dict(zip(unnamed(rows.shape[1]), rows.T, strict=True)), spelling, False
        )
    if type(rows[0]) is list:
        load = partial(_load, rows, _by_position, spelling)
        return Sheet(unnamed(len(rows[0])), load, named=False)

    names = list(dict.fromkeys(chain.from_iterable(rows)))
    cells = len(rows) * len(names)
    if required is None and cells > _FREE_CELLS and cells > 100 * sum(map(len, rows)):
        raise DataError(
            "invalid_request",
            f"the records have {len(names):,} keys among them, but each has few; send `sparse`",
        )
    needed = frozenset(required or ())

    def by_name(position: int, run: list[Any], first_row: int) -> list[Any]:
        name = names[position]
        if name not in needed:
            return list(map(dict.get, run, repeat(name)))
        try:
            return list(map(itemgetter(name), run))
        except KeyError:
            row = next(row for row, record in enumerate(run, first_row) if name not in record)
            raise DataError(
                "missing_column", f"row {row} lacks {quote(name)}; send null for a missing value"
            ) from None

    return Sheet(names, partial(_load, rows, by_name, spelling))


def _by_position(position: int, run: list[Any], _: int) -> list[Any]:
    return list(map(itemgetter(position), run))


def _load(
    rows: list[Any],
    cells_of: Callable[[int, list[Any], int], list[Any]],
    spelling: Spelling,
    roles: Mapping[int, Role],
    _: Limits,
) -> Loaded:
    """Plain numbers are gathered a run of rows at a time, while those rows are in the cache."""
    numbers: dict[int, list[Floats]] = {}
    if len(rows) > _RUN:
        numbers = {at: [] for at, role in roles.items() if role not in ("category", "skip")}
    for start in range(0, len(rows), _RUN):
        run = rows[start : start + _RUN]
        for position in list(numbers):
            cells = cells_of(position, run, start + 1)
            if NUMBER_TYPES.issuperset(map(type, cells)):
                numbers[position].append(np.array(cells, dtype=np.float64))
            else:
                del numbers[position]

    def fetch(position: int, role: Role) -> Raw:
        if position in numbers and role != "category":
            return Numbers(np.concatenate(numbers[position]))
        return cells_of(position, rows, 1)

    return Loaded(len(rows), fetch, spelling)


def sheet_of_columns(columns: Mapping[str, Any], spelling: Spelling, named: bool = True) -> Sheet:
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

    def fetch(position: int, role: Role) -> Raw:
        column = values[position]
        if not isinstance(column, np.ndarray):
            return column  # type: ignore[no-any-return]
        if role != "category" and column.dtype.kind in "fiu":
            return Numbers(column.astype(np.float64, copy=False))
        return [None if value != value else value for value in column.tolist()]

    return Sheet(names, lambda *_: Loaded(rows, fetch, spelling), named)

"""Matrices as tables. Column xN holds index N, and a wide model keeps only the indices in use."""

from collections.abc import Iterable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from app.schemas.conventions import NO_CONVENTIONS, Conventions, conventions_of
from core.arrays import Csr, Integers
from core.data.table import Kind, Table
from core.data.views import compressed_rows
from core.errors import DataError
from core.terms.encoding import Encoding

# Up to so many empty columns stay on the card, as do as many as there are others.
_FEW_EMPTY = 10_000
_PLACES: WeakKeyDictionary[Encoding, Integers] = WeakKeyDictionary()


def table_to_learn(matrix: Csr, first: int, named: Iterable[str]) -> tuple[Table, Conventions]:
    """Sparse rows whose columns count from `first`. The `named` ones stay, even if empty."""
    width = matrix.shape[1]
    asked = [index - first for name in named if (index := index_in(name)) is not None]
    present = np.zeros(width, bool)
    present[matrix.indices] = present[[place for place in asked if 0 <= place < width]] = True
    places, conventions = np.flatnonzero(present), NO_CONVENTIONS
    if width - len(places) > max(_FEW_EMPTY, len(places)):
        matrix = _columns(matrix, places)
        conventions = Conventions(indices=[first, first + width - 1])
    else:
        places = np.arange(width)
    names = tuple(f"x{index}" for index in (places + first).tolist())
    kind: Kind = "number"
    return Table(names, (kind,) * len(names), matrix, named=False), conventions


def table_to_score(matrix: Any, encoding: Encoding) -> Table:
    """Vectors or sparse rows, as wide as those that the model was trained on."""
    if conventions_of(encoding).indices is None:
        return Table.from_matrix(matrix)
    if matrix.shape[1] != (width := len(indices_of(encoding))):
        message = f"each row has {matrix.shape[1]} features; the model takes {width}"
        raise DataError("wrong_feature_count", message)
    if (places := _PLACES.get(encoding)) is None:
        indices = np.array(list(map(index_in, encoding.names)))
        places = _PLACES[encoding] = indices - indices_of(encoding).start
    picked = matrix[:, places] if isinstance(matrix, np.ndarray) else _columns(matrix, places)
    return Table(encoding.names, encoding.kinds, picked, named=False)


def indices_of(encoding: Encoding) -> range:
    """Those of a model's vectors. One that has an x0 counts from 0, and any other from 1."""
    if (ends := conventions_of(encoding).indices) is not None:
        return range(ends[0], ends[1] + 1)
    first = int(encoding.names[:1] != ("x0",))
    return range(first, first + len(encoding.names))


def index_in(name: str) -> int | None:
    """The N of a name xN."""
    digits = name[1:]
    return int(digits) if name[:1] == "x" and digits.isdecimal() and len(digits) < 19 else None


def _columns(matrix: Csr, places: Integers) -> Csr:
    """As `matrix[:, places]`, for `places` in order, in a time that ignores the matrix's width."""
    found = places.searchsorted(matrix.indices)
    kept = places.take(found, mode="clip") == matrix.indices
    starts = np.append(0, kept.cumsum())[matrix.indptr]
    index = matrix.indices.dtype
    return compressed_rows(
        matrix.data[kept], found[kept].astype(index), starts.astype(index), len(places)
    )

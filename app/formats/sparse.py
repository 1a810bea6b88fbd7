"""Compressed sparse rows, from JSON."""

from typing import Any, NoReturn

import numpy as np

from app.formats.sheet import check_size
from app.schemas.query import validated
from app.schemas.rows import SparseMatrix
from core.arrays import Csr, Floats, Integers
from core.errors import DataError
from core.options import Limits


def read_sparse(member: Any, limits: Limits) -> Csr:
    if type(member) is not dict:
        _refuse("must be an object that has shape, indptr, indices and data")
    given = validated(SparseMatrix, member, within="sparse.")
    rows, width = given.shape
    entries = len(given.data)
    check_size(1, width, limits)
    if len(given.indptr) != rows + 1:
        _refuse(
            f"has {rows:,} rows, so indptr needs {rows + 1:,} values, not {len(given.indptr):,}"
        )
    if len(given.indices) != entries:
        _refuse(f"has {len(given.indices):,} indices for {entries:,} values in data")
    try:
        indptr = np.array(given.indptr, dtype=np.int64)
        indices = np.array(given.indices, dtype=np.int64)
    except OverflowError:
        _refuse("has a number in indptr or indices that is far too large")
    if indptr[0] != 0 or indptr[-1] != entries or (indptr[1:] < indptr[:-1]).any():
        _refuse(f"needs an indptr that goes from 0 to {entries:,} and never falls")
    if (outside := (indices < 0) | (indices >= width)).any():
        at = int(outside.argmax())
        _refuse(f"has indices[{at}] = {indices[at]}, but its columns are 0 to {width - 1}")
    matrix = canonical(np.array(given.data, dtype=np.float64), indices, indptr, width)
    if np.isinf(matrix.data).any():
        _refuse("has repeated entries whose sum is too large")
    return matrix


def canonical(data: Floats, indices: Integers, indptr: Integers, width: int) -> Csr:
    """A matrix whose rows are sorted, with no entry twice and no stored zero."""
    from scipy.sparse import csr_array

    index = np.int32 if max(len(data), width) < 2**31 else np.int64
    parts = (data, indices.astype(index), indptr.astype(index))
    matrix = csr_array(parts, shape=(len(indptr) - 1, width))
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def _refuse(fault: str) -> NoReturn:
    raise DataError("invalid_sparse", f"`sparse` {fault}")

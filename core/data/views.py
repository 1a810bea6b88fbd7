"""Sparse matrices that share another's memory, where SciPy's own operations may copy it."""

from typing import Any

from core.arrays import Csr, Floats, Integers


def compressed_rows(data: Floats, indices: Integers, starts: Integers, width: int) -> Csr:
    """(rows × width), from `data` and `indices` (entries,) and `starts` (rows + 1,)."""
    from scipy.sparse import csr_array

    return _assemble(csr_array, (len(starts) - 1, width), data, indices, starts)


def sparse_rows(matrix: Csr, rows: slice) -> Csr:
    """A run of the rows."""
    start, stop, _ = rows.indices(matrix.shape[0])
    first, last = matrix.indptr[start], matrix.indptr[stop]
    arrays = (
        matrix.data[first:last],
        matrix.indices[first:last],
        matrix.indptr[start : stop + 1] - first,
    )
    return _assemble(type(matrix), (stop - start, matrix.shape[1]), *arrays)


def transposed(matrix: Csr) -> Any:
    """(width × rows), as compressed columns."""
    from scipy.sparse import csc_array

    return _assemble(csc_array, matrix.shape[::-1], matrix.data, matrix.indices, matrix.indptr)


def same_pattern(matrix: Any, data: Floats) -> Any:
    """The matrix with `data` (entries,) in place of its own."""
    return _assemble(type(matrix), matrix.shape, data, matrix.indices, matrix.indptr)


def _assemble(kind: Any, shape: tuple[int, int], *arrays: Any) -> Any:
    matrix = kind(shape)
    matrix.data, matrix.indices, matrix.indptr = arrays
    return matrix

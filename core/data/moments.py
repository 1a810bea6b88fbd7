"""Weighted means and deviations of numeric columns, right at any scale, merged across pieces."""

from typing import NamedTuple

import numpy as np

from core.arrays import Csr, Floats, Integers
from core.matrix.blocks import Sparse, product

_BATCH_CELLS = 1 << 17
_ROWS_TOGETHER = 8
_LONG_RUN = 64
_CAREFUL_CELLS = 1 << 21


class Moments(NamedTuple):
    """By column, over the cells that are present. An infinite cell makes `mean` not finite."""

    weight: Floats
    mean: Floats
    deviation: Floats
    gaps: Integers


@np.errstate(all="ignore")
def measure(numbers: Floats | Csr, weights: Floats | None) -> Moments:
    """One quick pass of sums; then a careful look at the columns for which sums will not do."""
    rows, width = numbers.shape
    total = float(rows if weights is None else weights.sum())
    if not rows:
        return Moments(np.zeros(width), np.zeros(width), np.zeros(width), np.zeros(width, int))
    dense = isinstance(numbers, np.ndarray)
    pivot, sums, squares = (_dense_sums if dense else _sparse_sums)(numbers, weights)
    shift, second = sums / total, squares / total
    variance = second - shift * shift
    moments = Moments(np.full(width, total), shift + pivot, np.sqrt(variance), np.zeros(width, int))
    sound = (variance > 1e-4 * second + 1e-200) & (second < 1e200)
    if not dense:
        sound |= (sums == 0) & (squares == 0)
    if sound.all():
        return moments
    doubtful = np.flatnonzero(~sound)
    step = max(1, _CAREFUL_CELLS // rows)
    for start in range(0, len(doubtful), step):
        columns = doubtful[start : start + step]
        cells = numbers[:, columns] if dense else numbers[:, columns].toarray()  # type: ignore[union-attr]
        for field, values in zip(moments, _carefully(cells.T, weights), strict=True):
            field[columns] = values
    return moments


@np.errstate(all="ignore")
def merge(a: Moments, b: Moments) -> Moments:
    """The moments of both sets of rows."""
    weight = a.weight + b.weight
    share = np.where(weight > 0, b.weight / weight, 0)
    gap = b.mean - a.mean
    within = np.hypot(np.sqrt(1 - share) * a.deviation, np.sqrt(share) * b.deviation)
    deviation = np.hypot(within, np.sqrt(share * (1 - share)) * gap)
    return Moments(weight, a.mean + share * gap, deviation, a.gaps + b.gaps)


def extremes(numbers: Floats | Csr) -> Floats:
    """Each column's least value, and minus its greatest."""
    if isinstance(numbers, np.ndarray):
        rows, width = numbers.shape
        if numbers.flags.c_contiguous and rows > _LONG_RUN**2 and 1 < width < _LONG_RUN:
            # NumPy loops slowly along short rows, so many are laid side by side.
            whole = rows - rows % _LONG_RUN
            wide = extremes(numbers[:whole].reshape(-1, _LONG_RUN * width))
            ends = np.fmin.reduce(wide.reshape(2, _LONG_RUN, width), axis=1)
            return merge_extremes(ends, extremes(numbers[whole:]))
        low = np.fmin.reduce(numbers, axis=0, initial=np.inf)
        return np.array([low, -np.fmax.reduce(numbers, axis=0, initial=-np.inf)])
    if not numbers.shape[0]:
        return np.full((2, numbers.shape[1]), np.inf)
    by_column = numbers.tocsc()
    return np.array([by_column.min(0).toarray().ravel(), -by_column.max(0).toarray().ravel()])


def merge_extremes(a: Floats, b: Floats) -> Floats:
    return np.fmin(a, b)


def _dense_sums(numbers: Floats, weights: Floats | None) -> tuple[Floats | float, Floats, Floats]:
    rows, width = numbers.shape
    step = _ROWS_TOGETHER * max(8, _BATCH_CELLS // _ROWS_TOGETHER // max(width, 1))
    # Sums of squares cancel unless they are taken about a typical value. Subtracting one costs
    # a pass of its own, so a large table is spared it if its first rows lie around zero.
    pivot = numbers[0]
    centred = rows > step and (np.abs(pivot) <= 30 * np.ptp(numbers[:256], axis=0)).all()
    sums, squares = np.zeros(width), np.zeros(width)
    ones = np.ones(min(rows, step))
    for start in range(0, rows, step):
        batch = numbers[start : start + step]
        if not centred:
            batch = batch - pivot
        if weights is None:
            sums += product(ones[: len(batch)], batch)
            squares += _squares(batch)
        else:
            sums += product(weights[start : start + step], batch)
            squares += product(weights[start : start + step], np.square(batch))
    return 0.0 if centred else pivot, sums, squares


def _squares(batch: Floats) -> Floats:
    """Each column's sum of squares, in an order that gives NumPy long runs of memory."""
    rows, width = batch.shape
    if batch.strides[0] == batch.itemsize:
        return np.vecdot(batch.T, batch.T)  # type: ignore[no-any-return]
    together = _ROWS_TOGETHER if batch.flags.c_contiguous and rows % _ROWS_TOGETHER == 0 else 1
    wide = batch.reshape(rows // together, together * width)
    return np.einsum("ij,ij->j", wide, wide).reshape(together, width).sum(axis=0)  # type: ignore[no-any-return]


def _sparse_sums(numbers: Csr, weights: Floats | None) -> tuple[float, Floats, Floats]:
    stack = (np.ones(numbers.shape[0]) if weights is None else weights)[None]
    columns = Sparse(numbers)
    return 0.0, columns.transposed_times(stack)[0], columns.squares(stack)[0]


def _carefully(columns: Floats, weights: Floats | None) -> Moments:
    """Two passes over (columns × rows), each column first mapped onto [-1, 1]."""
    columns = np.ascontiguousarray(columns)
    present = ~np.isnan(columns)
    cell_weights = present * (1.0 if weights is None else weights)
    total = cell_weights.sum(axis=1)
    low = np.where(total > 0, np.fmin.reduce(columns, axis=1), 0) / 2
    high = np.where(total > 0, np.fmax.reduce(columns, axis=1), 0) / 2
    middle, reach = low + high, np.where(high > low, high - low, 1)
    unit = np.where(present, (columns - middle[:, None]) / reach[:, None], 0)
    divisor = np.where(total > 0, total, 1)
    mean = np.vecdot(unit, cell_weights) / divisor
    unit -= mean[:, None]
    deviation = np.sqrt(np.vecdot(unit * unit, cell_weights) / divisor)
    gaps = columns.shape[1] - present.sum(axis=1)
    return Moments(total, middle + mean * reach, deviation * reach, gaps)

"""A reference laid over a model's inputs, to sort cells into its histograms."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np

from core.arrays import Csr, Floats, Integers, Mask
from core.data.levels import Levels
from core.drift.reference import (
    FIRST_BIN,
    MAX_BINS,
    MISSING,
    OUT_OF_RANGE,
    UNSEEN,
    WIDTH,
    Reference,
)
from core.terms.inputs import Cells, Inputs

# The `numbers`, `gaps` and `slots` of some `Cells`. Any sequences' lengths follow the numbers.
Arrays: TypeAlias = tuple[Floats | Csr, Mask | None, Integers]

_ROWS_AT_ONCE = 4096


class Bins:
    """Histograms are (watched columns × WIDTH), in the reference's order."""

    def __init__(self, inputs: Inputs, reference: Reference) -> None:
        self._inputs, self._histograms = inputs, reference.columns
        row_of = {histogram.name: row for row, histogram in enumerate(reference.columns)}
        numbers = np.concatenate([inputs.numeric, np.array(inputs.sequential, int)])
        rows = np.array([row_of.get(inputs.names[c], -1) for c in numbers.tolist()], int)
        # Each watched number's place among `Arrays`' numbers, its input column and its histogram.
        self.places = np.flatnonzero(rows >= 0)
        self.columns, self.rows = numbers[self.places], rows[self.places]
        self._index = np.where(rows >= 0, np.cumsum(rows >= 0) - 1, -1)

        numeric = [reference.columns[row] for row in self.rows.tolist()]
        self._cuts = np.empty((len(numeric), 2 + max((len(h.edges) for h in numeric), default=0)))
        for cuts, histogram in zip(self._cuts, numeric, strict=True):
            low, high = histogram.bounds or (-np.inf, np.inf)
            cuts[:] = high
            cuts[: 1 + len(histogram.edges)] = low, *histogram.edges
        ends = np.full((2, len(numbers)), [[-np.inf], [np.inf]])
        ends[:, self.places] = self._cuts[:, [0, -1]].T
        self._low, self._high = ends[:, None, : len(inputs.numeric)]

        # For each slot, its cell among all the histograms'. An unwatched column's go past the end.
        firsts = [row_of.get(inputs.names[c], len(row_of)) * WIDTH for c in inputs.categorical]
        known = (_cells_of(inputs.levels[column]) for column in inputs.categorical.tolist())
        spare = np.add.outer(np.array(firsts, int), [UNSEEN, MISSING]).ravel()
        self._slot_cells = np.concatenate([*map(np.add, known, firsts), spare])

    def outside(self, numbers: Floats | Csr) -> Sequence[tuple[int, Mask, float]]:
        """Each input that has values out of range: a mask of their rows, and the first of them."""
        if not isinstance(numbers, np.ndarray):
            return list(self._outside_sparse(numbers))
        if not np.count_nonzero(far := (numbers < self._low) | (numbers >= self._high)):
            return ()
        return [
            (self._inputs.numeric[at], far[:, at], numbers[far[:, at].argmax(), at])
            for at in np.flatnonzero(far.any(axis=0))
        ]

    def count(self, batches: Sequence[Arrays]) -> Integers:
        """The histograms of all these rows together."""
        slots = [slots for _, _, slots in batches if slots.size]
        counts = self.count_slots(joined(slots).ravel() if slots else np.empty(0, int))
        rows = sum(numbers.shape[0] for numbers, _, _ in batches)
        gaps = [gaps for _, gaps, _ in batches if gaps is not None]
        missing = joined(gaps).sum(axis=0)[self.places] if gaps else np.zeros(len(self.rows), int)
        dense = [numbers for numbers, _, _ in batches if isinstance(numbers, np.ndarray)]
        sparse = [numbers for numbers, _, _ in batches if not isinstance(numbers, np.ndarray)]

        # How many values reach each cut. A gap holds its column's mean.
        means = self._inputs.mean[self.columns, None]
        reach = -missing[:, None] * (means >= self._cuts)
        if dense:
            reach += self._reaching(joined(dense))
        if sparse:
            reach += self._reaching_sparse(sparse)
        counts[self.rows, MISSING] = missing
        counts[self.rows, OUT_OF_RANGE] = rows - missing - reach[:, 0] + reach[:, -1]
        counts[self.rows, FIRST_BIN : FIRST_BIN + reach.shape[1] - 1] = -np.diff(reach)
        return counts

    def count_slots(self, slots: Integers, rows: Floats | None = None) -> Integers:
        """The categories' histograms, if each of these slots has so many `rows` (None: one)."""
        size = (len(self._histograms) + 1) * WIDTH
        counts = np.bincount(self._slot_cells.take(slots), rows, size)
        return counts.round().astype(np.int64).reshape(-1, WIDTH)[:-1]

    def _reaching(self, numbers: Floats) -> Integers:
        reach = np.zeros(self._cuts.shape, np.int64)
        for start in range(0, len(numbers), _ROWS_AT_ONCE):
            values = np.ascontiguousarray(numbers[start : start + _ROWS_AT_ONCE].T[self.places])
            bits = np.packbits(values[:, None] >= self._cuts[:, :, None], axis=2)
            reach += np.bitwise_count(bits).sum(axis=2, dtype=np.uint32)
        return reach

    def _reaching_sparse(self, matrices: list[Csr]) -> Integers:
        index = self._index[joined([matrix.indices for matrix in matrices])]
        values, index = joined([matrix.data for matrix in matrices])[index >= 0], index[index >= 0]
        size = len(self.places)
        zeros = sum(matrix.shape[0] for matrix in matrices) - np.bincount(index, None, size)
        stored = [np.bincount(index[values >= cut[index]], None, size) for cut in self._cuts.T]
        return np.asarray(np.transpose(stored) + zeros[:, None] * (self._cuts <= 0))

    def _outside_sparse(self, numbers: Csr) -> Iterator[tuple[int, Mask, float]]:
        values, places = numbers.data, numbers.indices
        far = np.flatnonzero((values < self._low[0, places]) | (values >= self._high[0, places]))
        for at in set(places[far].tolist()):
            own, mask = far[places[far] == at], np.zeros(numbers.shape[0], bool)
            mask[numbers.indptr.searchsorted(own, "right") - 1] = True
            yield self._inputs.numeric[at], mask, values[own[0]]


def arrays_of(cells: Cells) -> Arrays:
    """All that counting needs, so that the rest of a request need not wait with it."""
    if not (sequential := cells.inputs.sequential):
        return cells.numbers, cells.gaps, cells.slots
    lengths = np.array([cells.sequences(column)[0] for column in sequential]).T
    blank = np.isnan(lengths)
    gaps = np.zeros(cells.numbers.shape, bool) if cells.gaps is None else cells.gaps
    lengths = np.where(blank, cells.inputs.mean[sequential], lengths)
    return np.hstack([cells.numbers, lengths]), np.hstack([gaps, blank]), cells.slots


def joined(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """As `np.concatenate`, without copying a lone array."""
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _cells_of(levels: Levels) -> Integers:
    """Runs go by name: the levels that were commonest in training tend to be less so afterwards."""
    bins = np.arange(len(levels.names))
    if len(bins) > MAX_BINS:
        before = np.cumsum([0, *levels.shares[: len(bins)]])
        bins = (before[:-1] / (before[-1] or 1) * MAX_BINS).astype(int).clip(max=MAX_BINS - 1)
    others = [UNSEEN] * levels.pooled + [MISSING] * levels.missing
    return np.concatenate([FIRST_BIN + bins, np.array(others, int)])

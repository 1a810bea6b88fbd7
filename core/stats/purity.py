"""Separation by one column alone, which counting finds without a fit.

A *region* is a level, a blank, or the values on one side of a cut in a numeric column. It is *pure*
if it has rows, but none of some class.
"""

from dataclasses import dataclass
from functools import partial
from operator import add

import numpy as np
from scipy.special import gammaln

from core.arrays import Floats, Integers, Mask
from core.data import moments
from core.data.labels import Labelled, Piece
from core.matrix.blocks import Block, Dense
from core.stats.separation import Separation, in_words
from core.terms.blanks import Blanks
from core.terms.categorical import Indicators
from core.terms.encoding import Encoding
from core.terms.inputs import Cells, Inputs

# How often shuffled labels may get a column blamed.
_FALSE_ALARMS = 0.01
_SCREENED_ROWS = 500
_CELLS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Regions:
    """`counts` is (classes × regions), in rows. The first `flags` regions are terms of the model.

    Each has a name, and the input column that `owners` gives.
    """

    data: Labelled
    inputs: Inputs
    counts: Integers
    names: list[str]
    owners: Integers
    flags: int

    def proof(self) -> Separation | None:
        """All the pure regions, if a term is among them, so that no finite optimum exists."""
        return self._describe(self._pure) if self._pure[: self.flags].any() else None

    def leak(self) -> Separation | None:
        """The pure regions that chance does not explain, singly or as a whole column."""
        classes, sizes = self.data.counts.sum(axis=0)[:, None], self.counts.sum(axis=0)
        # Minus the log of the hypergeometric chance that a region misses a class.
        others = self.data.rows - classes
        chances = _log_draws(others, np.minimum(sizes, others)) - _log_draws(self.data.rows, sizes)
        evidence = np.where(self.counts == 0, -chances, 0).max(axis=0) - np.log(len(classes))
        whole = np.bincount(self.owners, np.where(self._pure, evidence, -np.inf))[self.owners]
        enough = np.log((len(sizes) + len(self.inputs.numeric) + 1) / _FALSE_ALARMS)
        blamed = self._pure & (np.maximum(evidence, whole) > enough)
        return self._describe(blamed) if blamed.any() else None

    @property
    def _pure(self) -> Mask:
        return np.asarray(self.counts.any(axis=0) & ~self.counts.all(axis=0))

    def _describe(self, chosen: Mask) -> Separation:
        """Regions of different columns may share rows, so only the largest column's are counted."""
        sizes = self.counts.sum(axis=0) * chosen
        ranked = np.argsort(-sizes, kind="stable")[: chosen.sum()].tolist()
        counts = self.counts[:, chosen & (self.owners == np.bincount(self.owners, sizes).argmax())]
        rows = counts.sum(axis=1)[None] if len(counts) == 2 else (counts == 0) @ counts.T
        terms = list(dict.fromkeys(self.names[region] for region in ranked))
        columns = [self.inputs.names[owner] for owner in self.owners[ranked].tolist()]
        return in_words(self.data, terms, columns, rows, at_least=len(set(columns)) > 1)


def count_regions(data: Labelled, encoding: Encoding) -> Regions:
    """One pass over dense rows; a second if some numeric column parts a class from the rest."""
    inputs, classes = encoding.inputs, len(data.classes)
    groups = [group for group in encoding.groups if isinstance(group, Indicators | Blanks)]
    counts, ends = data.pieces.reduce(partial(_survey, inputs, groups, classes), _merge)
    names = [name for group in groups for name in group.names()]
    owners = [owner for group in groups for owner in group.owners.tolist()]
    flags, cuts = len(names), _cuts(ends)
    if len(cut := np.flatnonzero(~np.isnan(cuts))):
        sides = data.pieces.reduce(partial(_count_sides, inputs, cut, cuts[cut], classes), add)
        counts = np.hstack([counts, sides])
        owners += 2 * inputs.numeric[cut].tolist()
        names += [inputs.names[owner] for owner in owners[flags:]]
    return Regions(data, inputs, counts, names, np.array(owners, int), flags)


def _log_draws(among: Integers | int, count: Integers) -> Floats:
    """The log of the number of ways to draw `count` rows in order."""
    return gammaln(among + 1) - gammaln(among - count + 1)  # type: ignore[no-any-return]


def _survey(
    inputs: Inputs, groups: list[Indicators | Blanks], classes: int, piece: Piece
) -> tuple[Integers, Floats]:
    """The rows of each class that each flag has, and each number's `_extremes`."""
    cells, labels = inputs.read(piece.table, training=True), piece.labels
    counts = [_by_class(group.encode(cells), labels, classes) for group in groups]
    # More rows only widen the extremes, so a column that has no cut among some has none at all.
    numbers, some = _numbers(cells), slice(None, None, len(labels) // _SCREENED_ROWS + 1)
    ends = _extremes(numbers[some], labels[some], classes)
    unsettled = ~np.isnan(_cuts(ends)) | np.isinf(ends).any(axis=(0, 1))
    ends[:, :, unsettled] = _extremes(numbers[:, unsettled], labels, classes)
    return np.hstack([np.empty((classes, 0), int), *counts]), ends


def _merge(a: tuple[Integers, Floats], b: tuple[Integers, Floats]) -> tuple[Integers, Floats]:
    return a[0] + b[0], np.fmin(a[1], b[1])


def _by_class(block: Block, labels: Integers, classes: int) -> Integers:
    """A block of 0s and 1s, summed over each class's rows: (classes × width)."""
    counts = np.zeros((classes, block.width))
    step = _CELLS_AT_ONCE // classes
    for start in range(0, len(labels), step):
        run = slice(start, start + step)
        members = labels[run] == np.arange(classes)[:, None]
        counts += block.take(run).transposed_times(members.astype(float))
    return counts.astype(int)


def _numbers(cells: Cells) -> Floats:
    return cells.numbers if cells.gaps is None else np.where(cells.gaps, np.nan, cells.numbers)


def _extremes(numbers: Floats, labels: Integers, classes: int) -> Floats:
    """(2 × classes × columns): each class's least value, and minus its greatest."""
    return np.stack([moments.extremes(numbers[labels == k]) for k in range(classes)], axis=1)


@np.errstate(invalid="ignore")
def _cuts(ends: Floats) -> Floats:
    """For each column, a value with one class on one side and the rest on the other; else NaN."""
    cuts, each = np.full(ends.shape[2], np.nan), np.arange(ends.shape[2])
    for sign, (low, negated) in ((1, ends), (-1, ends[::-1])):
        first = np.lexsort((low, -negated), axis=0)[0]
        top, rest = -negated[first, each], low.copy()
        rest[first, each] = np.inf
        middle = top / 2 + rest.min(axis=0) / 2
        cuts = np.where((top <= middle) & np.isfinite(middle), sign * middle, cuts)
    return cuts


def _count_sides(
    inputs: Inputs, places: Integers, cuts: Floats, classes: int, piece: Piece
) -> Integers:
    numbers = _numbers(inputs.read(piece.table, training=True))[:, places]
    sides = Dense(np.hstack([numbers < cuts, numbers > cuts], dtype=float))
    return _by_class(sides, piece.labels, classes)

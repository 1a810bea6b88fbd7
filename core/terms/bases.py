"""Choosing an axis's knots, and the functions on them that curves and pairs are fitted in.

The first function is a trend. The others are the principal components of a random walk along the
knots, less that trend: ever more wiggly, and ever less likely. They are uncorrelated over the
training rows (a Demmler-Reinsch basis), so smoothness is a ridge with a strength for each, and
the Hessian's diagonal is a good preconditioner.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Integers
from core.data import folds, moments
from core.data.labels import Labelled, Piece
from core.terms.axes import Axis, Part, calendar_part
from core.terms.inputs import Inputs

# Knots come from a sample no larger than either of these.
_ROWS, _CELLS = 50_000, 10_000_000
# A trend stops this many times the spread of the middle 80% of the knots beyond them.
_FENCE = 6
# A function's unit is its deviation or, for a column that seldom varies, this share of its range.
_LEAST_UNIT = 1 / 6
_NEGLIGIBLE = 1e-9


class Basis(NamedTuple):
    """`functions` is (knots × functions), each centred. `variances` says how likely each is.

    The first `plain` are those that a plain fit has too: any for blanks, and then any trend.
    """

    axis: Axis
    functions: Floats
    variances: Floats
    plain: int


class Distribution(NamedTuple):
    """A column's distinct `values`, rising, and the `shares` of the rows; the rest are blank."""

    column: int
    values: Floats
    shares: Floats
    blanks: bool
    part: Part | None = None

    def of_part(self, part: Part) -> "Distribution":
        values, places = np.unique(calendar_part(self.values, part), return_inverse=True)
        shares = np.bincount(places, self.shares).astype(float)
        return Distribution(self.column, values, shares, True, part)


def distributions(data: Labelled, inputs: Inputs, columns: Integers) -> Iterator[Distribution]:
    """Those of numeric columns, from a sample that has each one's least and greatest value."""
    places = inputs.numeric.searchsorted(columns)
    rate = min(_ROWS, _CELLS / max(len(inputs.numeric), 1)) / data.rows
    sample = folds.thin(data, np.full(len(data.classes), rate))
    found = sample.pieces.reduce(partial(_read, inputs, places), list.__add__)
    numbers, weights = (np.concatenate(arrays) for arrays in zip(*found, strict=True))
    if rate < 1:
        ends = data.pieces.reduce(partial(_extremes, inputs), moments.merge_extremes)[:, places]
        numbers = np.vstack([numbers, ends[0], -ends[1]])
        weights = np.append(weights, [weights.mean() * rate] * 2)
    even = weights.min() == weights.max()
    for column, values in zip(columns.tolist(), numbers.T, strict=True):
        present = ~np.isnan(values)
        if even:
            distinct, counts = np.unique(values[present], return_counts=True)
            shares = counts / len(values)
        else:
            distinct, which = np.unique(values[present], return_inverse=True)
            shares = np.bincount(which, weights[present]) / weights.sum()
        yield Distribution(column, distinct, shares, column in inputs.incomplete)


def number_basis(found: Distribution, most_knots: int, *, by_rank: bool = False) -> Basis:
    """The trend is the number, short of any outliers. `by_rank` spaces the knots evenly."""
    knots = _knots(found, most_knots)
    count = len(knots)
    gram = _gram(knots, found)
    shares, present = gram.sum(axis=0), float(found.shares.sum())
    functions, variances = np.empty((count, 0)), np.empty(0)
    if count > 1:
        functions, variances = _functions(gram, np.arange(count, dtype=float) if by_rank else knots)
    shares *= present
    if found.blanks:
        blank = max(1 - present, 0.0)
        shares = np.append(shares, blank)
        functions = np.vstack([functions, np.zeros(len(variances))])
    if flagged := found.blanks and blank > _NEGLIGIBLE:
        flag = 2 * ((np.arange(count + 1) == count) - blank)
        functions, variances = np.column_stack([flag, functions]), np.append(1.0, variances)
    axis = Axis(
        found.column, tuple(knots.tolist()), _rounded(shares), found.part, _percentiles(found)
    )
    return Basis(axis, functions, variances, flagged + (count > 1))


def level_basis(inputs: Inputs, column: int, most_knots: int) -> Basis:
    """The commonest levels are the knots, and no two are more alike than any others."""
    levels = inputs.levels[column]
    shares = np.array(levels.shares)
    order = np.argsort(-shares, kind="stable")
    slots = np.sort((order[order != len(levels.names)] if levels.pooled else order)[:most_knots])
    shares = np.append(shares[slots], np.delete(shares, slots).sum())
    centred = (np.eye(len(shares)) - shares) * (shares > 0)[:, None]
    functions, variances = _components(centred, np.diag(shares))
    axis = Axis(column, tuple(slots.astype(float).tolist()), _rounded(shares))
    return Basis(axis, functions, variances / variances.max(initial=_LEAST_UNIT**2), 0)


def _knots(found: Distribution, most: int) -> Floats:
    """Quantiles, among which a spike of tied values uses up one knot only."""
    values, shares = found.values, found.shares
    if len(values) <= most:
        return values
    for _ in range(5):
        shares = np.minimum(found.shares, shares.sum() / most)
    middles = shares.cumsum() - shares / 2
    knots = np.unique(values[middles.searchsorted(np.linspace(middles[0], middles[-1], most))])
    if len(knots) > 4:
        # An outlier would stretch an outer interval until the other rows in it all looked alike.
        inner = knots[-2] - knots[1]
        knots = np.unique(knots.clip(knots[1] - inner, knots[-2] + inner))
    return knots


def _percentiles(found: Distribution) -> tuple[float, ...]:
    """Rounded to about a thousandth of their range."""
    below = found.shares.cumsum()
    values = found.values[below.searchsorted(np.arange(0.01, 1, 0.02) * below[-1])]
    digits = 2 - int(np.floor(np.log10(values[-1] - values[0] or 1)))
    return tuple(round(value, digits) for value in values.tolist())


def _fenced(knots: Floats) -> Floats:
    outer = -(-len(knots) // 10)
    low, high = knots[outer], knots[-1 - outer]
    if not low < high:
        return knots
    inside = knots[(knots >= low - _FENCE * (high - low)) & (knots <= high + _FENCE * (high - low))]
    return knots.clip(inside[0], inside[-1])


def _gram(knots: Floats, found: Distribution) -> Floats:
    """The mean products of the knots' interpolation weights, over the rows that are not blank."""
    count, shares = len(knots), found.shares / found.shares.sum()
    places = np.interp(found.values, knots, np.arange(count))
    lower = places.astype(int)
    on, back = places - lower, 1 - (places - lower)
    own = np.bincount(lower, shares * back**2, count)
    own[1:] += np.bincount(lower, shares * on**2, count)[:-1]
    shared = np.bincount(lower, shares * on * back, count)[:-1]
    return np.asarray(np.diag(own) + np.diag(shared, 1) + np.diag(shared, -1), float)


def _functions(gram: Floats, knots: Floats) -> tuple[Floats, Floats]:
    """The trend and then the wiggles, and their variances."""
    shares, steps, trend = gram.sum(axis=0), len(gram) - 1, _fenced(knots)
    trend = (trend - trend[0]) / (trend[-1] - trend[0])
    trend -= shares @ trend
    spread = float(trend @ gram @ trend)
    # The walk takes longer steps across wide intervals, or a curve could not bend in the tails.
    widths, usual = np.diff(knots), np.median(np.diff(knots))
    walk = np.tri(steps + 1, steps, -1) * (widths.clip(usual, 16 * usual) / usual) ** 0.6
    walk -= shares @ walk
    # The first component of a walk has about 0.6 of its variance, and should have 1.
    walk /= np.sqrt(0.6 * max(float(np.vdot(walk, gram @ walk)), steps * _LEAST_UNIT**2))
    wiggles, variances = _components(walk - np.outer(trend, trend @ gram @ walk / spread), gram)
    unit = max(spread**0.5, _LEAST_UNIT)
    return np.column_stack([trend / unit, wiggles]), np.append(1.0, variances)


def _components(functions: Floats, gram: Floats) -> tuple[Floats, Floats]:
    """Principal components, largest first, scaled to a variance of 1; and what theirs were."""
    variances, vectors = np.linalg.eigh(functions.T @ gram @ functions)
    kept = np.flatnonzero(variances > _NEGLIGIBLE)[::-1]
    components = functions @ vectors[:, kept] / np.sqrt(variances[kept])
    # Rounding decides an eigenvector's sign, and must not decide the model.
    return components * np.where(components[0] < 0, -1, 1), variances[kept]


def _rounded(shares: Floats) -> tuple[float, ...]:
    return tuple(shares.round(6).tolist())


def _read(inputs: Inputs, places: Integers, piece: Piece) -> list[tuple[Floats, Floats]]:
    cells = inputs.read(piece.table, training=True)
    numbers = cells.numbers if cells.gaps is None else np.where(cells.gaps, np.nan, cells.numbers)
    return [(numbers[:, places], np.ones(cells.rows) if piece.weights is None else piece.weights)]


def _extremes(inputs: Inputs, piece: Piece) -> Floats:
    ends, picked = moments.extremes(piece.table.numbers), inputs.bind(piece.table).numbers
    return ends if picked is None else ends[:, picked]

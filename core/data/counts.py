"""Counting a column's values across pieces, and the levels that follow from the counts."""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats
from core.data.levels import Levels, commonest_spellings, in_order
from core.data.table import Categories, Numbers, categorise, level_text

_POOL_ABOVE_LEVELS = 50
_POOL_BELOW_ROWS = 5


class Amount(NamedTuple):
    """`copies` counts a row with a whole weight that many times, as in a table of frequencies."""

    rows: int
    copies: float
    weight: float

    def plus(self, other: "Amount") -> "Amount":
        return Amount(
            self.rows + other.rows, self.copies + other.copies, self.weight + other.weight
        )


# How much there is of each value, with "" for blanks.
Counts = dict[str, Amount]


def count(
    column: Numbers | Categories, copies: Floats | None = None, weights: Floats | None = None
) -> Counts:
    codes, levels = categorise(column)
    shifted = codes + np.intp(1)
    rows = np.bincount(shifted, None, len(levels) + 1)
    present = np.flatnonzero(rows[1:]).tolist()
    places = [0, *(index + 1 for index in present)]
    sums = (rows if by is None else np.bincount(shifted, by, len(rows)) for by in (copies, weights))
    blank, *amounts = map(Amount, rows[places].tolist(), *(each[places].tolist() for each in sums))
    values = dict(zip((level_text(levels[index]) for index in present), amounts, strict=True))
    return merge(values, {"": blank} if blank.rows else {})


def merge(a: Counts, b: Counts) -> Counts:
    return a | b | {text: a[text].plus(b[text]) for text in a.keys() & b.keys()}


def fewest_rows(levels: Levels) -> int:
    """How many training rows a level of this column needed, to be named."""
    return _POOL_BELOW_ROWS if levels.pooled or len(levels.names) > _POOL_ABOVE_LEVELS else 1


def to_levels(counts: Counts, *, exact: bool) -> tuple[Levels, bool]:
    """The column's levels, and whether any spellings were merged."""
    if exact:
        spelling = {text: text if text.strip() else "" for text in counts}
    else:
        spelling = commonest_spellings({text: each.rows for text, each in counts.items()})
    rows = dict.fromkeys(spelling.values(), 0.0)
    weights = dict.fromkeys(spelling.values(), 0.0)
    for text, amount in counts.items():
        rows[spelling[text]] += amount.copies
        weights[spelling[text]] += amount.weight
    total = sum(weights.values())
    blank = weights.pop("", None)
    merged = sum(map(bool, spelling.values())) > len(weights)
    least = _POOL_BELOW_ROWS if len(weights) > _POOL_ABOVE_LEVELS else 0
    names = in_order([name for name in weights if rows[name] >= least])
    pooled = len(names) < len(weights)
    slots = [weights.pop(name) for name in names]
    slots += [sum(weights.values())] * pooled + ([] if blank is None else [blank])
    shares = tuple(weight / total for weight in slots)
    return Levels(tuple(names), shares, pooled, blank is not None, exact), merged

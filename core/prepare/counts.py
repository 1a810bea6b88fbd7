"""Counting a column's values across pieces, and the levels that follow from the counts."""

import heapq
from dataclasses import dataclass

import numpy as np

from core.arrays import Floats
from core.levels import Levels, spelling_key
from core.prepare.labels import commonest_spellings
from core.table import Categories, Numbers, categorise, level_text

# A piece whose values never repeat reports only the first so many in sorted order. Those are
# enough to see whether pieces share values, and an ID column is never gathered in one place.
_SKETCH = 5_000

_POOL_ABOVE_LEVELS = 50
_POOL_BELOW_ROWS = 5


@dataclass(frozen=True)
class Counts:
    """Rows and weight by value; "" stands for blank cells. `partial` if any piece was sketched."""

    values: dict[str, tuple[int, float]]
    partial: bool = False

    @property
    def never_repeats(self) -> bool:
        rows = [rows for text, (rows, _) in self.values.items() if text.strip()]
        return len(rows) > 1 and max(rows) == 1


def count(column: Numbers | Categories, weights: Floats | None, *, sketch: bool) -> Counts:
    codes, levels = categorise(column)
    shifted = codes + np.intp(1)
    rows = np.bincount(shifted, None, len(levels) + 1)
    totals = rows if weights is None else np.bincount(shifted, weights, len(levels) + 1)
    present = np.flatnonzero(rows[1:]).tolist()
    partial = sketch and len(present) > _SKETCH and rows[1:].max() == 1
    if partial:
        present = heapq.nsmallest(_SKETCH, present, key=levels.__getitem__)
    values = {level_text(levels[i]): (int(rows[i + 1]), float(totals[i + 1])) for i in present}
    blanks = Counts({"": (int(rows[0]), float(totals[0]))} if rows[0] else {})
    return merge(Counts(values, partial), blanks)


def merge(a: Counts, b: Counts) -> Counts:
    values = a.values | b.values
    for text in a.values.keys() & b.values.keys():
        (rows, weight), (more_rows, more_weight) = a.values[text], b.values[text]
        values[text] = (rows + more_rows, weight + more_weight)
    return Counts(values, a.partial or b.partial)


def to_levels(counts: Counts, *, exact: bool) -> tuple[Levels, bool]:
    """The column's levels, and whether any spellings were merged."""
    if exact:
        spelling = {text: text if text.strip() else "" for text in counts.values}
    else:
        spelling = commonest_spellings({text: rows for text, (rows, _) in counts.values.items()})
    rows = dict.fromkeys(spelling.values(), 0)
    weights = dict.fromkeys(spelling.values(), 0.0)
    for text, (more_rows, more_weight) in counts.values.items():
        rows[spelling[text]] += more_rows
        weights[spelling[text]] += more_weight
    total = sum(weights.values())
    blank = weights.pop("", None)
    merged = sum(map(bool, spelling.values())) > len(weights)
    least = _POOL_BELOW_ROWS if len(weights) > _POOL_ABOVE_LEVELS else 0
    names = _in_order([name for name in weights if rows[name] >= least])
    pooled = len(names) < len(weights)
    slots = [weights.pop(name) for name in names]
    slots += [sum(weights.values())] * pooled + ([] if blank is None else [blank])
    shares = tuple(weight / total for weight in slots)
    return Levels(tuple(names), shares, pooled, blank is not None, exact), merged


def _in_order(names: list[str]) -> list[str]:
    """By value if all are numbers, so that 2 comes before 10; else alphabetically."""
    names = sorted(names, key=lambda name: (spelling_key(name), name))
    try:
        values = np.array(names, dtype=object).astype(float)
    except ValueError:
        return names
    return [names[index] for index in np.argsort(values, kind="stable")]

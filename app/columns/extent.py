"""Where a column's numbers lie: enough to tell a counter, or a sentinel, across pieces."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import inf, isnan

import numpy as np

from core.arrays import Floats

# The share of different values in a column that tells its rows apart.
ALMOST_ALL = 0.9

_LOWEST = 1000
_MOST_SUSPECTS = 8


@dataclass(frozen=True)
class Extent:
    """`rows` values lie from `low` to `high`.

    `outer` has the rows of each extreme value that looks like a sentinel, such as -999, and
    `inner` is the range of the rest. If all are whole and few are `repeats`, `lowest` has the first
    thousand, which is enough to see whether pieces share values; else it is None.
    """

    rows: int = 0
    low: float = inf
    high: float = -inf
    inner: tuple[float, float] = (inf, -inf)
    outer: Mapping[float, int] = field(default_factory=dict)
    whole: bool = True
    ascending: bool = True
    lowest: frozenset[float] | None = frozenset()
    repeats: int = 0

    @classmethod
    def of(cls, values: Floats, suspect: Callable[[float], bool]) -> "Extent":
        values = np.ascontiguousarray(values)
        if isnan(low := float(values.min(initial=inf))):
            values = values[values == values]
            low = float(values.min(initial=inf))
        if not len(values):
            return cls()
        ends = low, high = low, float(values.max())
        outer: dict[float, int] = {}
        rest = values
        while (
            len(outer) < _MOST_SUSPECTS and (end := next(filter(suspect, ends), None)) is not None
        ):
            before, rest = len(rest), rest[rest != end]
            outer[end] = before - len(rest)
            ends = float(rest.min(initial=inf)), float(rest.max(initial=-inf))

        # The first few values settle most columns.
        stages = (values[:100], values) if len(values) > 100 else (values,)
        whole = low.is_integer() and all((part == np.floor(part)).all() for part in stages)
        ascending = whole and all((part[1:] > part[:-1]).all() for part in stages)
        distinct = values if ascending else _almost_all(stages) if whole else None
        lowest = None if distinct is None else frozenset(distinct[:_LOWEST].tolist())
        repeats = 0 if distinct is None else len(values) - len(distinct)
        return cls(len(values), low, high, ends, outer, whole, ascending, lowest, repeats)

    def __add__(self, later: "Extent") -> "Extent":
        lowest, repeats = None, self.repeats + later.repeats
        if self.lowest is not None and later.lowest is not None:
            both = self.lowest | later.lowest
            repeats += len(self.lowest & later.lowest)
            if len(both) >= ALMOST_ALL * (len(self.lowest) + len(later.lowest)):
                lowest = frozenset(sorted(both)[:_LOWEST])
        return Extent(
            self.rows + later.rows,
            min(self.low, later.low),
            max(self.high, later.high),
            (min(self.inner[0], later.inner[0]), max(self.inner[1], later.inner[1])),
            Counter(self.outer) + Counter(later.outer),
            self.whole and later.whole,
            self.ascending and later.ascending and self.high < later.low,
            lowest,
            repeats,
        )

    @property
    def rarely_repeats(self) -> bool:
        return self.rows > 1 and self.lowest is not None

    @property
    def never_repeats(self) -> bool:
        return self.rarely_repeats and not self.repeats

    @property
    def middle(self) -> float:
        low, high = self.inner if self.inner[0] <= self.inner[1] else (self.low, self.high)
        return (low + high) / 2


def _almost_all(stages: tuple[Floats, ...]) -> Floats | None:
    """The distinct values of the last stage, in order, unless many repeat in some stage."""
    for part in map(np.sort, stages):
        distinct: Floats = part[np.append(True, part[1:] > part[:-1])]
        if len(distinct) < ALMOST_ALL * len(part):
            return None
    return distinct

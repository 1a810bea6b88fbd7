"""Where a column's numbers lie: enough to tell a counter, or a sentinel, across pieces."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf

import numpy as np

from core.arrays import Floats

_LOWEST = 1000


@dataclass(frozen=True)
class Extent:
    """`rows` values lie from `low` to `high`.

    `outer` has the rows of each extreme value that looks like a sentinel, such as -999, and
    `inner` is the range of the rest. If all are whole and none repeats, `lowest` has the first
    thousand, which is enough to see whether pieces share values; else it is None.
    """

    rows: int = 0
    low: float = inf
    high: float = -inf
    inner: tuple[float, float] = (inf, -inf)
    outer: Counter[float] = field(default_factory=Counter)
    whole: bool = True
    ascending: bool = True
    lowest: frozenset[float] | None = frozenset()

    @classmethod
    def of(cls, values: Floats, suspect: Callable[[float], bool]) -> "Extent":
        values = np.ascontiguousarray(values)
        if len(values) and np.isnan(values.min()):
            values = values[values == values]
        if not len(values):
            return cls()
        ends = low, high = float(values.min()), float(values.max())
        outer: Counter[float] = Counter()
        rest = values
        while (end := next(filter(suspect, ends), None)) is not None:
            before, rest = len(rest), rest[rest != end]
            outer[end] = before - len(rest)
            ends = float(rest.min(initial=inf)), float(rest.max(initial=-inf))

        # The first few values settle most columns.
        stages = (values[:100], values) if len(values) > 100 else (values,)
        whole = all((part == np.floor(part)).all() for part in stages)
        ascending = whole and all(map(_ascends, stages))
        lowest = None
        if ascending or (whole and all(_ascends(np.sort(part)) for part in stages)):
            lowest = frozenset((values if ascending else np.sort(values))[:_LOWEST].tolist())
        return cls(len(values), low, high, ends, outer, whole, ascending, lowest)

    def __add__(self, later: "Extent") -> "Extent":
        lowest = None
        if self.lowest is not None and later.lowest is not None and not self.lowest & later.lowest:
            lowest = frozenset(sorted(self.lowest | later.lowest)[:_LOWEST])
        return Extent(
            self.rows + later.rows,
            min(self.low, later.low),
            max(self.high, later.high),
            (min(self.inner[0], later.inner[0]), max(self.inner[1], later.inner[1])),
            self.outer + later.outer,
            self.whole and later.whole,
            self.ascending and later.ascending and self.high < later.low,
            lowest,
        )

    @property
    def never_repeats(self) -> bool:
        return self.rows > 1 and self.lowest is not None

    @property
    def middle(self) -> float:
        low, high = self.inner if self.inner[0] <= self.inner[1] else (self.low, self.high)
        return (low + high) / 2


def _ascends(values: Floats) -> bool:
    return bool((values[1:] > values[:-1]).all())

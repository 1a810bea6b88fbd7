"""An axis is a column cut at knots. A value's place on it is a knot and a fraction of the way on.

With knots at 20, 30 and 60, the age 45 is half way on from the second. Beyond the outer knots a
value stays at the nearer one, so whatever is built on an axis is flat outside the data.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import inf, prod
from typing import Literal

import numpy as np

from core.arrays import Floats, Integers
from core.terms.expressions import Cell, Expression, Node, Piecewise, call, entry, filled, total
from core.terms.group import require
from core.terms.inputs import Cells, Inputs

Part = Literal["month", "day", "weekday", "hour"]

_DAY = 86_400
# From this many rows, a search an axis is quicker than one search of them all.
_MANY_ROWS = 48


@dataclass(frozen=True)
class Axis:
    """A number, a date or its calendar `part`, or a category, whose `knots` are then slots.

    `shares` is each knot's part of the training rows. If it has one entry more than `knots`, that
    is an extra knot for whatever has no place: a blank number, or any other level. A number's
    `percentiles`, the 1st, 3rd, … 99th, are for drawing where its rows lie.
    """

    column: int
    knots: tuple[float, ...]
    shares: tuple[float, ...]
    part: Part | None = None
    percentiles: tuple[float, ...] = ()

    @property
    def size(self) -> int:
        return len(self.shares)

    @property
    def extra(self) -> bool:
        return len(self.shares) > len(self.knots)

    def title(self, inputs: Inputs) -> str:
        name = inputs.names[self.column]
        return f"{self.part}({name})" if self.part else name

    def names(self, inputs: Inputs) -> list[str]:
        """Each knot, as the card shows it."""
        title = self.title(inputs)
        if levels := inputs.levels.get(self.column):
            terms = levels.terms(title)
            return [*(terms[int(slot)] for slot in self.knots), f"{title} is other"]
        places = [f"{knot:.10g}" for knot in self.knots]
        if inputs.kinds[self.column] == "date" and not self.part:
            places = np.datetime_as_string(_moments(np.array(self.knots)), "auto").tolist()
        return [f"{title} at {place}" for place in places] + [f"{title} is missing"] * self.extra


def check_axes(inputs: Inputs, columns: Integers, axes: Sequence[Axis]) -> None:
    """`require` of imported axes what a `Locator` takes for granted."""
    require({a.column for a in axes} == set(columns.tolist()), "axes", "must cover `columns`")
    for index, axis in enumerate(axes):
        field, knots = f"axes[{index}]", axis.knots
        rising = knots and all(low < high for low, high in pairwise((-1e301, *knots, 1e301)))
        require(rising, f"{field}.knots", "must be finite numbers, in rising order")
        counted = axis.size - len(knots) in (0, 1) and all(0 <= s <= 1 for s in axis.shares)
        require(counted, f"{field}.shares", "must have a share for each knot")
        ordered = all(low <= high for low, high in pairwise((-1e301, *axis.percentiles, 1e301)))
        require(ordered, f"{field}.percentiles", "must be finite numbers, in order")
        dated = inputs.kinds[axis.column] == "date"
        require(dated or not axis.part, f"{field}.part", "is for a date")
        if levels := inputs.levels.get(axis.column):
            slots = axis.extra and all(k.is_integer() and 0 <= k < levels.slots for k in knots)
            require(slots, field, "must have a category's slots as knots, and one more share")


def calendar_part(days: Floats, part: Part) -> Floats:
    """Of days since 1970, in UTC. All count from 1 but the hour; Monday is the first weekday."""
    moments = _moments(days)
    if part == "hour":
        counted = moments.astype(np.int64) // 3600 % 24
    elif part == "weekday":
        counted = (moments.astype(np.int64) // _DAY + 3) % 7 + 1
    elif part == "month":
        counted = moments.astype("M8[M]").astype(np.int64) % 12 + 1
    else:
        counted = (moments - moments.astype("M8[M]")).astype(np.int64) // _DAY + 1
    return counted.astype(float)


def _moments(days: Floats) -> np.typing.NDArray[np.datetime64]:
    return np.rint(days.clip(-1e7, 1e7) * _DAY).astype("M8[s]")  # type: ignore[no-any-return]


def _calendar_expression(days: Node, part: Part) -> Node:
    """`calendar_part` as arithmetic, by Howard Hinnant's `civil_from_days`."""
    seconds = call("shared", call("floor", days * _DAY + 0.5))
    if part == "hour":
        return seconds // 3600 % 24
    if part == "weekday":
        return (seconds // _DAY + 3) % 7 + 1
    # Years start in March here, and 400 of them make an era.
    of_era = call("shared", (seconds // _DAY + 719_468) % 146_097)
    year = call("shared", (of_era - of_era // 1460 + of_era // 36_524 - of_era // 146_096) // 365)
    of_year = call("shared", of_era - (year * 365 + year // 4 - year // 100))
    month = (of_year * 5 + 2) // 153
    return (month + 2) % 12 + 1 if part == "month" else of_year - (month * 153 + 2) // 5 + 1


def interpolation(inputs: Inputs, axes: Sequence[Axis], heights: Floats) -> Expression:
    """The surface through `heights`, which has a dimension for each axis and a value a knot."""
    places = [call("shared", _place(inputs, axis)) for axis in axes]
    knots = [call("floor", place) for place in places]
    index = total(knot * prod(heights.shape[at + 1 :]) for at, knot in enumerate(knots))

    def along(at: int, table: Floats) -> Expression:
        if at == len(axes):
            return entry(index, table)
        if axes[at].column in inputs.levels:
            return along(at + 1, table)
        rises = np.diff(table, axis=at, append=table.take([-1], axis=at))
        return (places[at] - knots[at]) * along(at + 1, rises) + along(at + 1, table)

    return along(0, heights)


def _place(inputs: Inputs, axis: Axis) -> Expression:
    """A row's knot, plus its fraction of the way to the next."""
    extra = axis.size - 1
    if levels := inputs.levels.get(axis.column):
        of_slot = np.full(levels.slots + 2, float(extra))
        of_slot[np.array(axis.knots, int)] = np.arange(extra)
        return entry(Cell("codes", axis.column), of_slot)
    value = filled(inputs, axis.column)
    value = call("shared", _calendar_expression(value, axis.part) if axis.part else value)
    inner = [(value - a) / (b - a) + knot for knot, (a, b) in enumerate(pairwise(axis.knots))]
    place = Piecewise(value, axis.knots, [0, *inner, len(inner)])
    return call("if_null", Cell("values", axis.column), extra, place) if axis.extra else place


class Locator:
    """Finds rows' places on many axes at once, so that one row costs few array operations.

    The axes are cut into intervals, numbered in a row. Interval i runs from knot `lower[i]` to
    knot `upper[i]` of its axis; they are the same knot where nothing is interpolated.
    """

    def __init__(self, inputs: Inputs, axes: Sequence[Axis]) -> None:
        cut = [_intervals(inputs, axis) for axis in axes]
        sizes = np.array([len(intervals) for intervals in cut])
        starts, widths, lower, upper = np.array([i for intervals in cut for i in intervals]).T
        self.lower, self.upper = lower.astype(np.intp), upper.astype(np.intp)
        self._starts, self._widths = starts, widths
        self._origins = np.where(widths < inf, starts, 0)
        self._ends = sizes.cumsum()
        # Complex numbers sort by their real part first, which keeps the axes apart.
        self._numbers = np.arange(len(axes), dtype=complex)
        keys = self._numbers.repeat(sizes)
        keys.imag = starts
        self._keys = keys[1:]

        columns = np.array([axis.column for axis in axes])
        is_category = np.isin(columns, inputs.categorical)
        place = np.zeros(len(inputs.names), np.intp)
        in_cells = np.append(inputs.numeric, inputs.categorical)
        place[in_cells] = np.arange(len(in_cells))
        self._places, self._any_category = place[columns], bool(is_category.any())
        self._takes_gaps = np.array([axis.extra for axis in axes]) & ~is_category
        self._any_gaps = bool(self._takes_gaps.any())
        self._parts = [(index, axis.part) for index, axis in enumerate(axes) if axis.part]

    def locate(self, cells: Cells) -> tuple[Integers, Floats]:
        """Each row's interval on each axis, and its fraction of the way along: (rows × axes)."""
        values = cells.numbers
        if self._any_category:
            values = np.concatenate([values, cells.slots], axis=1)
        values = values.take(self._places, axis=1)
        for index, part in self._parts:
            values[:, index] = calendar_part(values[:, index], part)
        intervals = self._search(values)
        if self._any_gaps and cells.gaps is not None:
            gaps = cells.gaps.take(self._places, axis=1, mode="clip") & self._takes_gaps
            intervals = np.where(gaps, self._ends - 1, intervals)
        return intervals, (values - self._origins.take(intervals)) / self._widths.take(intervals)

    def _search(self, values: Floats) -> Integers:
        if len(values) < _MANY_ROWS:
            return self._keys.searchsorted(values * 1j + self._numbers, "right")  # type: ignore[no-any-return]
        intervals = np.empty(values.shape, np.intp)
        for index, (first, end) in enumerate(pairwise([0, *self._ends.tolist()])):
            found = self._starts[first + 1 : end].searchsorted(values[:, index], "right")
            intervals[:, index] = found + first
        return intervals


def _intervals(inputs: Inputs, axis: Axis) -> list[tuple[float, float, int, int]]:
    """Each one's start, width, and two knots. No value reaches the last, which is for blanks."""
    last, extra = len(axis.knots) - 1, axis.size - 1
    if axis.column in inputs.levels:
        first = inputs.slot_starts[int(inputs.categorical.searchsorted(axis.column))]
        intervals = [(-inf, inf, extra, extra)]
        for knot, slot in enumerate(axis.knots):
            intervals += [(first + slot, inf, knot, knot), (first + slot + 0.5, inf, extra, extra)]
        return intervals
    inner = [(a, b - a, knot, knot + 1) for knot, (a, b) in enumerate(pairwise(axis.knots))]
    return [(-inf, inf, 0, 0), *inner, (axis.knots[-1], inf, last, last), (inf, inf, extra, extra)]

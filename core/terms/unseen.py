"""Cells that training never saw the like of: unknown levels, new gaps, and far-off numbers."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from math import floor, isnan
from typing import Literal

import numpy as np

from core.arrays import Integers, Mask
from core.data.table import Kind, Label
from core.errors import DataError, quote, some
from core.notices import Notice, NoticeCode, notice
from core.terms.inputs import Cells, Inputs

Code = Literal["unseen_level", "missing_value", "out_of_range"]
Flag = tuple[NoticeCode, str, Mask]

_EXAMPLES = 3
_ROWS_NAMED = 5
_FAR = "a value far outside what training saw"
# What a row has: in general, and with the value.
_CELL: dict[Code, tuple[str, str]] = {
    "missing_value": ("no value", ""),
    "unseen_level": ("an unseen level", "the unseen level {}"),
    "out_of_range": (_FAR, _FAR + ", {},"),
}


@dataclass
class Unseen:
    """Where they are among one table's `rows`, which stand below `start` others."""

    inputs: Inputs
    rows: int
    start: int = 0
    masks: dict[tuple[Code, str], Mask] = field(default_factory=dict)
    examples: dict[str, list[Label]] = field(default_factory=dict)

    def add(self, cells: Cells, far: Iterable[tuple[int, Mask, float]]) -> None:
        """`far` has the columns with values out of range: their rows, and the first value."""
        first = cells.first_row - self.start
        for code, column, mask in self._find(cells, far):
            key = (code, self.inputs.names[column])
            if key not in self.masks:
                self.masks[key] = np.zeros(self.rows, bool)
            self.masks[key][first : first + len(mask)] = mask

    def flags(self) -> list[Flag]:
        return [(code, name, mask) for (code, name), mask in self.masks.items()]

    def refusals(self, places: Integers | None = None) -> Iterator[tuple[int, DataError]]:
        """What `strict` says of each cell, with its row's index. `places` are the rows' own."""
        for (code, name), mask in self.masks.items():
            stand_in = _stand_in(self.inputs, code, [name])
            for rank, at in enumerate(np.flatnonzero(mask).tolist()):
                what, with_example = _CELL[code]
                if with_example and not rank:
                    what = with_example.format(quote(self.examples[name][0]))
                row = 1 + (self.start + at if places is None else places[at])
                message = (
                    f"row {row} has {what} in column {quote(name)}, and strict is set; "
                    f"without strict, it scores as {stand_in}"
                )
                yield at, DataError(code, message)

    def notices(self) -> list[Notice]:
        """With no row numbers, for a table whose rows are not all of the caller's."""
        counts = UnseenCounts(self.inputs)
        counts.add(self, None)
        return counts.notices()

    def _find(
        self, cells: Cells, far: Iterable[tuple[int, Mask, float]]
    ) -> Iterator[tuple[Code, int, Mask]]:
        inputs = self.inputs
        for column, mask, value in far:
            self.examples.setdefault(inputs.names[column], [_shown(value, inputs.kinds[column])])
            yield "out_of_range", column, mask
        if (blanks := cells.blanks()) is not None:
            for index in np.flatnonzero(blanks.any(axis=0) & ~inputs.blanks[inputs.numeric]):
                yield "missing_value", inputs.numeric[index], blanks[:, index]
        for column in inputs.sequential:
            if not inputs.blanks[column] and (blank := np.isnan(cells.sequences(column)[0])).any():
                yield "missing_value", column, blank
        real = inputs.slot_starts[-1]
        for index in np.flatnonzero((cells.slots >= real).any(axis=0)):
            column, spare = inputs.categorical[index], real + 2 * index
            if (unseen := cells.slots[:, index] == spare).any():
                given = cells.categories[index]
                first = list(dict.fromkeys(given.codes[unseen][:100].tolist()))[:_EXAMPLES]
                self.examples.setdefault(inputs.names[column], [given.levels[c] for c in first])
                yield "unseen_level", column, unseen
            if (blank := cells.slots[:, index] == spare + 1).any():
                yield "missing_value", column, blank


@dataclass
class _Count:
    rows: int = 0
    first: list[int] = field(default_factory=list)
    columns: dict[str, list[Label]] = field(default_factory=dict)  # with any values as examples


@dataclass
class UnseenCounts:
    """What the notices say, summed over any number of tables."""

    inputs: Inputs
    by_code: dict[Code, _Count] = field(default_factory=dict)

    def add(self, unseen: Unseen, places: Integers | None) -> None:
        """`places` is (rows,): how many of the request's rows stand above each."""
        for code in dict.fromkeys(code for code, _ in unseen.masks):
            masks = {name: mask for (kind, name), mask in unseen.masks.items() if kind == code}
            flagged = np.flatnonzero(np.logical_or.reduce(list(masks.values())))
            count = self.by_code.setdefault(code, _Count())
            count.rows += len(flagged)
            if places is not None:
                count.first += (places[flagged[: _ROWS_NAMED - len(count.first)]] + 1).tolist()
            for name in masks:
                count.columns.setdefault(name, unseen.examples.get(name, []))

    def notices(self) -> list[Notice]:
        return [self._notice(code, count) for code, count in self.by_code.items()]

    def _notice(self, code: Code, count: _Count) -> Notice:
        columns = count.columns
        if code != "missing_value":
            shown = [
                f"{quote(name)}: {', '.join(map(quote, columns[name]))}"
                for name in list(columns)[:_EXAMPLES]
            ]
            what = _FAR if code == "out_of_range" else "a level that the model does not know"
            what += f" (such as {'; '.join(shown)})"
        else:
            what = f"no value for {some(columns, len(columns))}, which had no gaps in training"
        if count.first:
            what += f": row{'s' * (count.rows > 1)} {some(count.first, count.rows, _ROWS_NAMED)}"
        subject = "1 row has" if count.rows == 1 else f"{count.rows:,} rows have"
        stand_in = _stand_in(self.inputs, code, columns)
        return notice(code, f"{subject} {what}. Such a cell scores as {stand_in}.", columns)


def may_be_unseen(cells: Cells) -> bool:
    """A quick test that spares ordinary rows the search."""
    slots = cells.slots  # `argmax` starts in a third of the time that `max` takes.
    if slots.size and slots.item(slots.argmax()) >= cells.inputs.slot_starts[-1]:
        return True
    if cells.table.sequences and isnan(np.vdot(cells.table.numbers, cells.table.numbers)):
        return True
    return cells.gaps is not None


def _shown(value: float, kind: Kind) -> Label:
    if kind == "date" and abs(value) < 1e9:
        return str(np.datetime64(floor(value), "D"))
    return int(value) if value.is_integer() and abs(value) < 1e15 else float(value)


def _stand_in(inputs: Inputs, code: Code, names: Collection[str]) -> str:
    if code == "out_of_range":
        return "it stands, so check its units"
    levels = inputs.levels.items()
    pooled = {found.pooled for column, found in levels if inputs.names[column] in names}
    if code == "missing_value" or True not in pooled:
        return "its column's average effect"
    rare = "its column's rare levels, which were pooled in training"
    return rare if len(pooled) == 1 else f"{rare}, or failing those as its average effect"

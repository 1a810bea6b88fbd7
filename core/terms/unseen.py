"""Cells that training never saw the like of: unknown levels, and gaps in full columns."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from core.arrays import Mask
from core.data.table import Label
from core.errors import DataError, quote, some
from core.notices import Notice, NoticeCode, notice
from core.terms.inputs import Cells, Inputs

Code = Literal["unseen_level", "missing_value"]
Flag = tuple[NoticeCode, str, Mask]

_EXAMPLES = 3


@dataclass
class Unseen:
    """Gathers them over the batches of one table's rows."""

    inputs: Inputs
    rows: int
    masks: dict[tuple[Code, str], Mask] = field(default_factory=dict)
    examples: dict[str, list[Label]] = field(default_factory=dict)

    def add(self, cells: Cells) -> None:
        for code, column, mask in self._find(cells):
            key = (code, self.inputs.names[column])
            if key not in self.masks:
                self.masks[key] = np.zeros(self.rows, bool)
            self.masks[key][cells.first_row : cells.first_row + len(mask)] = mask

    def flags(self) -> list[Flag]:
        return [(code, name, mask) for (code, name), mask in self.masks.items()]

    def refuse(self) -> None:
        for (code, name), mask in self.masks.items():
            what = "no value"
            if code == "unseen_level":
                what = f"the unseen level {quote(self.examples[name][0])}"
            raise DataError(
                code,
                f"row {mask.argmax() + 1} has {what} in column {quote(name)}, and strict is set; "
                f"without strict, it scores as {self._stand_in(code, [name])}",
            )

    def notices(self) -> list[Notice]:
        notices = []
        for code in dict.fromkeys(code for code, _ in self.masks):
            masks = {name: mask for (kind, name), mask in self.masks.items() if kind == code}
            rows = int(np.logical_or.reduce(list(masks.values())).sum())
            if code == "unseen_level":
                shown = [
                    f"{quote(name)}: {', '.join(map(quote, self.examples[name]))}"
                    for name in list(masks)[:_EXAMPLES]
                ]
                what = f"a level that the model does not know (such as {'; '.join(shown)})"
            else:
                what = f"no value for {some(masks, len(masks))}, which had no gaps in training"
            subject = "1 row has" if rows == 1 else f"{rows:,} rows have"
            message = f"{subject} {what}. Such a cell scores as {self._stand_in(code, masks)}."
            notices.append(notice(code, message, masks))
        return notices

    def _stand_in(self, code: Code, names: Collection[str]) -> str:
        levels = self.inputs.levels.items()
        pooled = {found.pooled for column, found in levels if self.inputs.names[column] in names}
        if code == "missing_value" or True not in pooled:
            return "its column's average effect"
        rare = "its column's rare levels, which were pooled in training"
        return rare if len(pooled) == 1 else f"{rare}, or failing those as its average effect"

    def _find(self, cells: Cells) -> Iterator[tuple[Code, int, Mask]]:
        inputs = self.inputs
        if (blanks := cells.blanks()) is not None:
            for index in np.flatnonzero(blanks.any(axis=0) & ~inputs.blanks[inputs.numeric]):
                yield "missing_value", inputs.numeric[index], blanks[:, index]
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


def may_be_unseen(cells: Cells) -> bool:
    """A quick test that spares ordinary rows the search."""
    if cells.categories and cells.slots.max(initial=0) >= cells.inputs.slot_starts[-1]:
        return True
    return cells.gaps is not None

"""Cells that do not fit their column's type: refused at the first, or collected row by row."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from app.columns.cells import Cells
from core.arrays import Mask
from core.errors import DataCode, DataError, quote


@dataclass(frozen=True)
class Faults:
    """For rows that follow `start` others. `messages`, if given, gets each bad row's first."""

    column: str
    start: int = 0
    messages: dict[int, str] | None = None

    @property
    def collected(self) -> bool:
        return self.messages is not None

    def add(self, code: DataCode, rows: Mask, fault: Callable[[int], str]) -> None:
        for row in map(int, np.flatnonzero(rows)):
            message = f"column {quote(self.column)}, row {self.start + row + 1}: {fault(row)}"
            if self.messages is None:
                raise DataError(code, message)
            self.messages.setdefault(row, message)

    def add_values(
        self, code: DataCode, cells: Cells, values: Mask, fault: str | Callable[[int], str]
    ) -> None:
        """A fault in every row that has one of these values."""

        def in_row(row: int) -> str:
            at = int(cells.codes[row])
            return f"{quote(cells.values[at])} {fault if isinstance(fault, str) else fault(at)}"

        if values.any():
            self.add(code, cells.by_row(values, False), in_row)

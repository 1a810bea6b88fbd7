"""The types of a column of labels, which must come back exactly as they were sent."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from app.columns.cells import Cells, Column
from app.columns.converters import Category
from app.columns.faults import Faults
from app.columns.missing import is_missing
from app.columns.numeric import Number
from core.data.table import Categories, Label, Numbers
from core.errors import DataError, quote


@dataclass(frozen=True)
class LabelNumber(Number):
    def convert(self, column: Column, faults: Faults) -> Numbers:
        _refuse_mixed_cells(column, faults)
        labels = super().convert(column, faults)
        fault = (
            "the number is too large to keep exactly as a label; "
            "send the labels as text, or name the column in `categorical`"
        )
        faults.add(
            "invalid_value",
            np.isfinite(labels.values) & (np.abs(labels.values) >= 2**53),
            lambda _: fault,
        )
        return labels


@dataclass(frozen=True)
class LabelCategory(Category):
    def convert(self, column: Column, faults: Faults) -> Categories:
        _refuse_mixed_cells(column, faults)
        return super().convert(column, faults)


def refuse_mixed(labels: Iterable[Label], place: str) -> None:
    """Refuse labels such as true and 1, or 1 and "1", which no reply could tell apart."""
    examples = {float if type(label) is int else type(label): label for label in labels}
    if len(examples) > 1:
        shown = " and ".join(map(quote, examples.values()))
        raise DataError(
            "invalid_value",
            f"{place} mixes types, as in {shown}; use only numbers, only strings or only booleans",
        )


def _refuse_mixed_cells(column: Column, faults: Faults) -> None:
    if isinstance(column, Cells) and column.literals:
        present = (v for v in column.values if not (isinstance(v, str) and is_missing(v)))
        refuse_mixed(present, f"column {quote(faults.column)}")

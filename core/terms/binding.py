"""Finding a model's columns in a table: by name, or for vectors by position."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np

from core.arrays import Integers, Mask
from core.data.table import NUMERIC, SEQUENTIAL, Kind, Table
from core.errors import DataError, quote, some


@dataclass(frozen=True, slots=True)
class Binding:
    """Where the used columns stand in any table with this `header`.

    `numbers` picks from the table's numeric matrix (None: all of it). `categories` holds an index
    into the table's categories or, where numbers were given for one, ~position in the table.
    `sequences` has each sequence's position in the table, and the index of its lengths.
    """

    header: tuple[tuple[str, ...], tuple[Kind, ...], bool]
    numbers: Integers | slice | None
    categories: Sequence[int]
    sequences: Mapping[int, tuple[int, int]] = field(default_factory=dict)


def bind(table: Table, names: tuple[str, ...], kinds: tuple[Kind, ...], used: Mask) -> Binding:
    """Where a table has the inputs that are `used` (inputs,); a DataError if it lacks one."""
    header = (table.names, table.kinds, table.named)
    if not table.named and len(table.names) != len(names):
        raise DataError(
            "wrong_feature_count",
            f"each row has {len(table.names)} features; the model takes {len(names)}",
        )
    in_order = not table.named or table.names == names
    if in_order and not table.categories and NUMERIC.issuperset(kinds):
        return Binding(header, _compact(np.flatnonzero(used), len(names)), ())

    wanted = np.flatnonzero(used).tolist()
    positions = wanted if in_order else _by_name(table, [names[column] for column in wanted])
    categories_before = [0, *accumulate(kind == "category" for kind in table.kinds)]
    numbers, categories, sequences = [], [], {}
    for column, position in zip(wanted, positions, strict=True):
        given_as_text = table.kinds[position] == "category"
        if kinds[column] == "category":
            categories.append(categories_before[position] if given_as_text else ~position)
        elif kinds[column] in SEQUENTIAL:
            if table.kinds[position] != kinds[column]:
                raise DataError(
                    "invalid_value",
                    f"column {quote(names[column])} is of type {table.kinds[position]}, and the "
                    f"model takes {kinds[column]}; send records",
                )
            sequences[column] = position, position - categories_before[position]
        elif given_as_text:
            raise DataError(
                "invalid_value",
                f"column {quote(names[column])} holds text; the model takes a {kinds[column]}",
            )
        else:
            numbers.append(position - categories_before[position])
    picked = _compact(np.array(numbers, int), table.numbers.shape[1])
    return Binding(header, picked, categories, sequences)


def _by_name(table: Table, wanted: list[str]) -> list[int]:
    place = {name: position for position, name in enumerate(table.names)}
    if absent := [name for name in wanted if name not in place]:
        raise DataError(
            "missing_column",
            f"the model needs {some(absent, len(absent))}, which the data lacks; "
            "send null or a blank cell for a value that is unknown",
        )
    return [place[name] for name in wanted]


def _compact(columns: Integers, width: int) -> Integers | slice | None:
    """A run of neighbours as a slice, which picks them without a copy."""
    if not len(columns):
        return slice(0)
    if (columns[1:] - columns[:-1] != 1).any():
        return columns
    return None if len(columns) == width else slice(columns[0], columns[-1] + 1)

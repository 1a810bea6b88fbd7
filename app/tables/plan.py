"""A sheet's rows as a Table, once each column has a type: here, the one that a model gave it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from app.columns.cells import Column, column_of
from app.columns.conventions import model_types, usual_types
from app.columns.converters import Category, ColumnType, Unused
from app.columns.decision import label_type
from app.columns.faults import Faults
from app.columns.numeric import Number
from app.columns.sequences import LISTS, lists_of
from app.columns.spelling import Spelling
from app.formats.sheet import Form, Rows, Sheet, check_size, no_rows, wrong_width
from app.schemas.conventions import NO_CONVENTIONS, Conventions, conventions_of
from app.schemas.rows import TextOptions
from core.arrays import Sequences
from core.data.parts import cores
from core.data.table import Categories, Kind, Label, Table
from core.errors import DataError, some
from core.options import Limits
from core.terms.encoding import Encoding

T = TypeVar("T")
R = TypeVar("R")

_THREADED_ROWS = 20_000


def spelling_of(
    sheet: Sheet,
    options: TextOptions,
    numeric: Iterable[int],
    conventions: Conventions = NO_CONVENTIONS,
    missing: Iterable[Label] = (),
) -> Spelling:
    """Only the columns that may be read as `numeric` have a say in the decimal mark."""
    return Spelling.of(
        sheet.origin,
        options,
        conventions,
        delimiter=sheet.delimiter,
        one_column=sheet.origin == "text" and len(sheet.names) == 1,
        head=[sheet.head[at] for at in numeric if at < len(sheet.head)],
        missing=missing,
    )


def parsed_form(form: Form, spelling: Spelling) -> Form:
    """A reader parses numbers with a decimal point, so it may do so only where that is sure."""
    return form if spelling.origin != "text" or spelling.decimals.trust_points else "text"


def each_column(function: Callable[[T], R], items: Sequence[T], rows: int) -> list[R]:
    """Long columns are worked on side by side: Polars, Arrow and NumPy let go of the GIL."""
    if rows < _THREADED_ROWS or len(items) < 2:
        return list(map(function, items))
    with ThreadPoolExecutor(cores()) as threads:
        return list(threads.map(function, items))


def assemble(
    types: Mapping[str, ColumnType],
    column: Callable[[str], Column],
    rows: Rows,
    named: bool,
    faults: dict[int, str] | None = None,
) -> Table:
    """The table that has these columns, in this order."""
    kinds = tuple(found.kind for found in types.values())
    block = np.empty((len(kinds) - kinds.count("category"), rows.count))
    slots = np.cumsum([kind != "category" for kind in kinds]).tolist()

    sequences: dict[str, Sequences] = {}

    def convert(item: tuple[str, int]) -> Categories | None:
        name, slot = item
        if isinstance(found := types[name], Unused):
            typed = found.blank(rows.count)
        else:
            typed = found.convert(column(name), Faults(name, rows.start, faults))
        if isinstance(typed, Categories):
            return typed
        block[slot - 1] = typed.values
        if typed.sequences is not None:
            sequences[name] = typed.sequences
        return typed.words

    # A row's first fault is that of its first column only if they take turns.
    items = list(zip(types, slots, strict=True))
    coded = each_column(convert, items, rows.count if faults is None else 0)
    categories = [c for c, kind in zip(coded, kinds, strict=True) if c and kind == "category"]
    words = {at: c for at, c in enumerate(coded) if c and kinds[at] != "category"}
    placed = {at: sequences[name] for at, name in enumerate(types) if name in sequences}
    return Table(tuple(types), kinds, block.T, categories, named, words, placed)


@dataclass
class Plan:
    """How to read a sheet for a model: ask it for `wanted`, and give each batch to `table`.

    A file has one author, so what its cells show of decimal marks and of the order of dates holds
    for the rest of it. The rows of a JSON body may come from anywhere.
    """

    wanted: dict[int, Form]
    types: dict[str, ColumnType]
    places: dict[str, int]
    target: str | None
    spelling: Spelling
    named: bool

    def table(self, rows: Rows, faults: dict[int, str] | None = None) -> Table:
        """With `faults`, a bad cell is left missing, and its row's index and message go there."""

        def column(name: str) -> Column:
            found = self.types[name]
            raw = rows.columns[self.places[name]] if name in self.places else [None] * rows.count
            if found.kind in LISTS:
                return lists_of(raw)
            as_text = found.kind in ("category", "text") and name != self.target
            cells = _flat(raw, as_text, Faults(name, rows.start, faults))
            if self.spelling.origin != "body":
                self.types[name] = found.narrowed(cells)
            return cells

        if self.target is not None:
            labels = column_of(rows.columns[self.places[self.target]], self.target, False)
            self.types[self.target] = label_type(self.target, labels, self.spelling)
        needed = [name for name, found in self.types.items() if not isinstance(found, Unused)]
        columns = dict(zip(needed, each_column(column, needed, rows.count), strict=True))
        return assemble(self.types, columns.__getitem__, rows, self.named, faults)

    def read(self, sheet: Sheet, limits: Limits) -> tuple[Table, Rows]:
        """All the rows at once."""
        rows = sheet.read(self.wanted, limits)
        if not rows.count:
            raise no_rows()
        check_size(rows.count, len(self.types), limits)
        return self.table(rows), rows


def _flat(raw: Any, as_text: bool, faults: Faults) -> Column:
    """A list or an object among JSON's cells is a fault of its row."""
    try:
        return column_of(raw, faults.column, as_text)
    except DataError:
        if not isinstance(raw, list):
            raise
    nested = np.array([isinstance(cell, list | dict) for cell in raw])
    fault = "the cell is a list or an object; give a number, a string, true, false or null"
    faults.add("invalid_value", nested, lambda _: fault)
    cells = [None if bad else cell for cell, bad in zip(raw, nested, strict=True)]
    return column_of(cells, faults.column, as_text)


def for_model(
    sheet: Sheet,
    encoding: Encoding,
    options: TextOptions,
    target: str | None = None,
    numbers: Sequence[str] = (),
    ignored: Sequence[str] = (),
) -> Plan:
    """The model's columns, and beside them any labels, and `numbers` such as the weights.

    Columns that have no names are the model's, in order, but for those and the `ignored` ones.
    """
    extra = [*numbers] if target is None else [*numbers, target]
    if sheet.named:
        refuse_absent(sheet.names, [*encoding.inputs.compulsory, *extra])
        inputs = {name: name for name in encoding.required}
    else:
        refuse_absent(sheet.names, extra)
        own = [name for name in sheet.names if name not in extra and name not in ignored]
        if len(own) != len(encoding.names):
            raise wrong_width(1, len(own), len(encoding.names))
        inputs = dict(zip(own, encoding.names, strict=True))
    places = {name: at for at, name in enumerate(sheet.names) if name in inputs or name in extra}
    kinds: dict[str, Kind | None] = {name: encoding.required.get(inputs[name]) for name in inputs}
    kinds |= dict.fromkeys(numbers, "number")
    numeric = [places[name] for name, kind in kinds.items() if kind == "number"]
    conventions = conventions_of(encoding)
    spelling = spelling_of(sheet, options, numeric, conventions, conventions.missing)
    usual = sheet.origin == "body" and not options.spell_values
    known = usual_types(encoding) if usual else model_types(encoding, spelling)

    types: dict[str, ColumnType] = {}
    wanted: dict[int, Form] = {}
    for name, at in places.items():
        if name == target and conventions.exact_labels:
            types[name], wanted[at], target = Category("category"), "label", None
        elif name == target:
            types[name], wanted[at] = Unused("category"), "label"
        elif kinds[name] is None:
            types[name] = Unused("number")
        else:
            extra_type = Number("number", decimals=spelling.decimals)
            types[name] = (
                known[inputs[name]] if name in inputs and name not in extra else extra_type
            )
            wanted[at] = parsed_form("number", spelling) if kinds[name] == "number" else "text"
    types |= {name: known[name] for name in inputs if name not in places}  # Prose may be absent.
    return Plan(wanted, types, places, target, spelling, sheet.named)


def one_row(row: Any, encoding: Encoding) -> Table | None:
    """The commonest request, one record, without the cost of columns. None if it needs them."""
    numbers: list[float] = []
    categories: list[Categories] = []
    sequences: dict[int, Sequences] = {}
    for name, found in usual_types(encoding).items():
        # An absent column shows as an object, which no type takes.
        value: Any = found.convert_one(row.get(name, row))
        if type(value) is Categories:
            categories.append(value)
        elif type(value) is tuple:
            length, sequences[len(numbers) + len(categories)] = value
            numbers.append(length)
        elif value is None:
            return None
        else:
            numbers.append(value)
    required, matrix = encoding.required, np.fromiter(numbers, np.float64, len(numbers))[None]
    return Table(tuple(required), tuple(required.values()), matrix, categories, True, {}, sequences)


def takes_matrix(encoding: Encoding) -> bool:
    """Whether core can score plain numbers as they are: none is a date, or means missing."""
    conventions = conventions_of(encoding)
    special = conventions.sentinels or conventions.missing or conventions.blank_levels
    return not (special or encoding.inputs.sequential) and "date" not in encoding.kinds


def refuse_absent(names: Sequence[str], wanted: Sequence[str]) -> None:
    present = set(names)
    if absent := [name for name in wanted if name not in present]:
        raise DataError(
            "missing_column",
            f"the data lacks {some(absent, len(absent))}; its columns are "
            f"{some(names, len(names), limit=10)}. Add or rename what is absent, or, if a file "
            "was misread, set `header` or `delimiter`",
        )

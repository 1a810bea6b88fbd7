"""Cells to a typed column. Every format comes through here, so all agree on what a cell means.

Text is interpreted once for each distinct value, not once a row.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, isinf, nan
from types import NoneType
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar, cast

import numpy as np

from app.formats.dates import Moment, moment
from app.formats.numerals import LEADING_ZERO, Numeral, marks_shown, numeral, settle, unit
from app.formats.spelling import Spelling, boolean, is_missing_label, is_missing_number
from core.arrays import Floats, Integers, Mask
from core.data.table import MISSING, Categories, Kind, Label, Numbers, level_text
from core.errors import DataCode, DataError, quote

# What to make of a column: a kind fixed in advance, whichever kind fits, labels, or nothing.
Role: TypeAlias = Kind | Literal["guess", "label", "skip"]

T = TypeVar("T")

NUMBER_TYPES = frozenset({int, float, NoneType})
_SCALAR_TYPES = NUMBER_TYPES | {bool, str}
_MOSTLY = 0.95
_MANY_MEASUREMENTS = 20
_ORDERS = ("%d/%m/%Y", "%m/%d/%Y")  # as in a Moment
_is_code = re.compile(LEADING_ZERO).match


class Cells(NamedTuple):
    """An uninterpreted column, as codes into its distinct values; `MISSING` marks a null."""

    codes: Integers
    values: list[Label]


Raw: TypeAlias = Numbers | Cells | Sequence[Any]


def typed(raw: Raw, role: Role, name: str, spelling: Spelling) -> Numbers | Categories:
    """The column that `raw` makes in this role."""
    if not isinstance(raw, Numbers | Cells):
        if role != "category" and NUMBER_TYPES.issuperset(map(type, raw)):
            raw = Numbers(np.array(raw, dtype=np.float64))
        else:
            raw = distinct(raw, f"column {quote(name)}")
    if isinstance(raw, Numbers):
        return _from_numbers(raw, role, name)
    if role == "category":
        return _categories(raw)
    column = _Column(name, raw, spelling)
    if role == "guess":
        return column.guess()
    if role == "label":
        return column.labels()
    return column.as_kind(role)


def distinct(values: Sequence[Any], place: str) -> Cells:
    types = set(map(type, values))
    if not types <= _SCALAR_TYPES:
        row = next(row for row, value in enumerate(values, 1) if type(value) not in _SCALAR_TYPES)
        raise DataError(
            "invalid_value",
            f"{place} has a list or an object in row {row}; "
            "give a number, a string, true, false or null",
        )
    # True equals 1, so where both could occur, booleans are told apart by wrapping them.
    clash = bool in types and not types.isdisjoint((int, float))
    keys = [(v,) if type(v) is bool else v for v in values] if clash else values
    seen: dict[Any, None] = dict.fromkeys(keys)
    seen.pop(None, None)
    code_of: dict[Any, int] = dict(zip(seen, range(len(seen)), strict=True))
    code_of[None] = MISSING
    codes = np.fromiter(map(code_of.__getitem__, keys), np.int32, len(keys))
    return Cells(codes, [key[0] if type(key) is tuple else key for key in seen])


def of_one_type(labels: Sequence[Label], place: str) -> None:
    """Refuse labels such as true and 1, or 1 and "1", which no reply could tell apart."""
    examples = {float if type(label) is int else type(label): label for label in labels}
    if len(examples) > 1:
        shown = " and ".join(map(quote, examples.values()))
        raise DataError(
            "mixed_labels",
            f"{place} mixes types, as in {shown}; use only numbers, only strings or only booleans",
        )


def _from_numbers(column: Numbers, role: Role, name: str) -> Numbers:
    if role == "label" and (inexact := _inexact(column)).any():
        raise DataError(
            "invalid_value",
            f"column {quote(name)}, row {inexact.argmax() + 1}: the number is too large to keep "
            "exactly as a label; send the labels as text, or name the column in `categorical`",
        )
    if role == "guess" or role == "label" or role == column.kind:
        return column
    present = ~np.isnan(column.values)
    if "date" in (role, column.kind) and present.any():
        raise DataError(
            "wrong_type",
            f"column {quote(name)} must hold a {role}, but row {present.argmax() + 1} has a "
            f"{column.kind}; " + ("send text such as 2024-01-31" if role == "date" else "fix it"),
        )
    return Numbers(column.values, cast(Kind, role))


def _inexact(column: Numbers) -> Mask:
    """Where neighbouring whole numbers would be taken for one."""
    return np.abs(column.values) >= 2**53


def _categories(cells: Cells) -> Categories:
    return _recoded(
        cells, [text if text.strip() else None for text in map(level_text, cells.values)]
    )


def _recoded(cells: Cells, levels: list[str | None]) -> Categories:
    """`cells` with each distinct value replaced by a level, or by None for missing."""
    kept = dict.fromkeys(levels)
    kept.pop(None, None)
    if len(kept) == len(levels):
        return Categories(cells.codes, list(kept))  # type: ignore[arg-type]
    merged = distinct([*levels, None], "")
    return Categories(merged.codes[cells.codes], merged.values)


@dataclass
class _Column:
    name: str
    cells: Cells
    spelling: Spelling

    @cached_property
    def present(self) -> dict[int, Label]:
        return dict(self._present())

    def _present(self) -> Iterator[tuple[int, Label]]:
        """Each value that is not a word for "missing", one by one: most text is soon known."""
        for code, value in enumerate(self.cells.values):
            if not isinstance(value, str):
                yield code, value
            elif not is_missing_number(value):
                yield code, value.strip()

    def guess(self) -> Numbers | Categories:
        if column := self._numeric() or self._temporal():
            return column
        self._refuse_units()
        return _categories(self.cells)

    def labels(self) -> Numbers | Categories:
        values, origin = self.cells.values, self.spelling.origin
        if origin != "text":
            of_one_type(list(self.present.values()), f"column {quote(self.name)}")
        spelt = origin != "text" and all(isinstance(value, str) for value in values)
        # "None" stands for a missing number, but may well name a class.
        worded = any(isinstance(v, str) and v.strip().lower() == "none" for v in values)
        numbers = not (spelt or worded) and self._numeric()
        if numbers and not _inexact(numbers).any():
            return numbers
        missing = is_missing_label if origin != "body" else lambda text: not text.strip()
        return _recoded(self.cells, [None if missing(t) else t for t in map(level_text, values)])

    def as_kind(self, kind: Role) -> Numbers:
        if kind == "date":
            moments = self._read(self._moment)
            self._refuse_others(moments, "a date", "spell it as 2024-01-31, or set `date_format`")
            # The rows of a JSON body may come from anywhere; a file has one author.
            return self._dates(moments, pooled=self.spelling.origin != "body")
        numerals = self._read(self._numeral)
        wanted = "true or false" if kind == "boolean" else "a number"
        self._refuse_others(numerals, wanted, "correct it, or leave the cell empty")
        shown = () if self.spelling.origin == "body" else marks_shown(numerals.values())
        values = self._numbers(
            numerals, replace(self.spelling, marks=self.spelling.marks.union(shown))
        )
        return Numbers(values, "boolean" if kind == "boolean" else "number")

    def _numeric(self) -> Numbers | None:
        numerals = self._read(self._numeral, hopeful=False)
        if not self._mostly(numerals) or self._holds_codes():
            return None
        self._refuse_others(numerals, "a number", _STRAY_REMEDY)
        shown = marks_shown(numerals.values())
        marks = self.spelling.marks | shown
        if "," in shown and "." in marks and not self.spelling.decimal:
            code = next(code for code, found in numerals.items() if found.point is None)
            raise self._error(
                "ambiguous_number",
                code,
                "has a decimal comma, while other numbers have a point; set `decimal` to . or ,",
            )
        values = self._numbers(numerals, replace(self.spelling, marks=marks))
        if self.spelling.semicolons or any("," in v for v in self.cells.values if type(v) is str):
            self.spelling.seen.marks |= marks
        truths = bool(self.present) and all(map(_is_truth, self.present.values()))
        return Numbers(values, "boolean" if truths else "number")

    def _temporal(self) -> Numbers | None:
        moments = self._read(self._moment, hopeful=False)
        if not self._mostly(moments):
            return None
        self._refuse_others(moments, "a date", _STRAY_REMEDY)
        column = self._dates(moments, pooled=True)
        orders = _orders(moments)
        if pattern := self.spelling.date_format or (len(orders) == 1 and orders[0]):
            self.spelling.seen.date_formats[self.name] = pattern
        return column

    def _read(self, read: Callable[[Label], T | None], *, hopeful: bool = True) -> dict[int, T]:
        """What `read` makes of each value. Unless `hopeful`, it stops once too many have failed."""
        patience = inf if hopeful else (1 - _MOSTLY) * len(self.cells.codes)
        readings = {}
        for code, value in self._present():
            if (found := read(value)) is not None:
                readings[code] = found
            elif (patience := patience - 1) < -1:
                return {}
        return readings

    def _numeral(self, value: Label) -> Numeral | None:
        if not isinstance(value, str):
            return Numeral(float(value), float(value))
        if found := numeral(value):
            fits = not self.spelling.decimal or settle(found, self.spelling) is not None
            return found if fits else None
        truth = boolean(value)
        return None if truth is None else self._numeral(truth)

    def _moment(self, value: Label) -> Moment | None:
        return moment(level_text(value), self.spelling.date_format or self._usual_dates)

    @property
    def _usual_dates(self) -> str | None:
        return self.spelling.habits.date_formats.get(self.name)

    def _refuse_units(self) -> None:
        """Measurements such as 12.5 kg would make poor categories, and units cannot be stored."""
        units = set()
        for _, value in self._present():
            units.add(unit(level_text(value)))
            if None in units or len(units) > 1:
                return
        if len(self.present) < _MANY_MEASUREMENTS:
            return
        raise self._error(
            "invalid_value",
            next(iter(self.present)),
            "is a number with a unit, as is the whole column; remove the unit, "
            "or name the column in `categorical` or `exclude`",
        )

    def _holds_codes(self) -> bool:
        """Whether these are postcodes or the like: no fractions, and some zero leads."""
        texts = [level_text(value) for value in self.present.values()]
        return any(map(_is_code, texts)) and not any("." in t or "," in t for t in texts)

    def _numbers(self, numerals: dict[int, Numeral], spelling: Spelling) -> Floats:
        values = {}
        for code, found in numerals.items():
            value = settle(found, spelling)
            if value is None:
                fault = f"could be {found.point:.12g} or {found.comma:.12g}"
                raise self._error("ambiguous_number", code, f"{fault}; set `decimal` to . or ,")
            if isinf(value):
                fault = "is infinite or too large; correct it, or leave the cell empty"
                raise self._error("not_finite", code, fault)
            values[code] = value
        return self._by_row(values)

    def _dates(self, moments: dict[int, Moment], *, pooled: bool) -> Numbers:
        orders = _orders(moments) if pooled else _ORDERS
        allowed = [order in orders for order in _ORDERS]
        values = {}
        for code, found in moments.items():
            readings = {v for v, ok in zip(found, allowed, strict=True) if ok and v is not None}
            if len(readings) == 1:
                values[code] = readings.pop()
            elif found.day_first is None or found.day_first != found.month_first:
                fault = "leaves the order of day, month and year unclear"
                if pattern := self.spelling.date_format or self._usual_dates:
                    fault = f"does not follow {quote(pattern)}, this column's pattern"
                remedy = "set `date_format`, as in %d/%m/%Y or %m/%d/%Y, or write 2024-01-31"
                raise self._error("ambiguous_date", code, f"{fault}; {remedy}")
        return Numbers(self._by_row(values), "date")

    def _by_row(self, values: dict[int, float]) -> Floats:
        # The extra slot is the one that MISSING, being -1, picks.
        lookup = np.array([values.get(code, nan) for code in range(len(self.cells.values) + 1)])
        return lookup[self.cells.codes]

    def _mostly(self, read: dict[int, Any]) -> bool:
        if not read:
            return next(self._present(), None) is None
        if len(read) == len(self.present):
            return True
        counts = np.bincount(self.cells.codes + 1, minlength=len(self.cells.values) + 1)[1:]
        return bool(counts[list(read)].sum() >= _MOSTLY * counts[list(self.present)].sum())

    def _refuse_others(self, read: dict[int, Any], wanted: str, remedy: str) -> None:
        if len(read) < len(self.present):
            others = [code for code in self.present if code not in read]
            rows = np.isin(self.cells.codes, others)
            count = int(rows.sum())
            more = f" ({count:,} rows are not)" if count > 1 else ""
            code = int(self.cells.codes[rows.argmax()])
            raise self._error("invalid_value", code, f"is not {wanted}{more}; {remedy}")

    def _error(self, error: DataCode, code: int, fault: str) -> DataError:
        row = int(np.argmax(self.cells.codes == code)) + 1
        value = quote(self.cells.values[code])
        return DataError(error, f"column {quote(self.name)}, row {row}: {value} {fault}")


def _orders(moments: dict[int, Moment]) -> list[str]:
    """The orders in which all of these are dates."""
    return [
        order
        for at, order in enumerate(_ORDERS)
        if all(found[at] is not None for found in moments.values())
    ]


def _is_truth(value: Label) -> bool:
    return boolean(value) is not None if isinstance(value, str) else isinstance(value, bool)


_STRAY_REMEDY = (
    "nearly all of the column is, so correct or empty the cell, "
    "or name the column in `categorical` or `exclude`"
)

"""Numbers computed from columns: log(income), I(dose^2), and what `offset` and `cbind` hold."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np

from core.arrays import Floats
from core.errors import DataError, near_miss, quote
from core.formula.syntax import Node, spell
from core.terms.expressions import Expression, call

FUNCTIONS: dict[str, np.ufunc] = {
    "I": np.positive,
    "log": np.log,
    "log1p": np.log1p,
    "sqrt": np.sqrt,
}
_UFUNCS: dict[str, np.ufunc] = FUNCTIONS | {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
}


def bad_row(row: int, what: str, remedy: str) -> DataError:
    """The error for the value in a row, counted from 0 in the caller's table."""
    return DataError("invalid_value", f"in row {row + 1}, {what}; {remedy}")


@dataclass(frozen=True)
class Arithmetic:
    """An expression that is known to be sound. `text` is its one spelling."""

    node: Node
    text: str

    @classmethod
    def of(cls, node: Node) -> "Arithmetic":
        arithmetic = cls(node, _spelling(node))
        if not arithmetic.columns:
            raise node.mistake("this names no column, so it is the same in every row; remove it")
        return arithmetic

    @property
    def column(self) -> str | None:
        """Its name, if it is only a column."""
        return self.node.text if self.node.form == "name" else None

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(node.text for node in self.node.walk() if node.form == "name"))

    @np.errstate(all="ignore")
    def evaluate(self, column: Callable[[str], Floats], first_row: int) -> Floats:
        """(rows,), with NaN where a column has a gap. A value outside the domain is refused."""
        given = {name: column(name) for name in self.columns}
        values: Floats = _fold(self.node, given, lambda name, *parts: _UFUNCS[name](*parts))
        gaps = reduce(np.logical_or, map(np.isnan, given.values()))
        if not (sound := gaps | (np.abs(values) < 1e150)).all():
            row = int(sound.argmin())
            cells = ", ".join(f"{quote(name)} is {cells[row]:g}" for name, cells in given.items())
            fault = "is too large" if np.isfinite(values[row]) else "has no finite value"
            raise bad_row(
                first_row + row,
                f"{self.text[:100]} {fault} where {cells[:200]}",
                "correct the cell, or send null if it is unknown",
            )
        return np.where(gaps, np.nan, values) if gaps.any() else values

    def expression(self, columns: Mapping[str, Expression]) -> Expression:
        """The same arithmetic for an exporter, given what stands for each of its `columns`."""
        tree: Expression = _fold(self.node, columns, call)
        return tree


def unknown_function(node: Node, known: Iterable[str]) -> DataError:
    names = list(known)
    meant = "C" if node.text in ("factor", "as.factor", "relevel") else near_miss(node.text, names)
    remedy = f"did you mean {meant}()?" if meant in names else f"choose from {', '.join(names)}"
    return node.mistake(f"{quote(node.text)} is not a function here; {remedy}")


def _spelling(node: Node) -> str:
    """As R prints it. Refuses whatever is not arithmetic."""
    if node.form == "name":
        return spell(node.text)
    if node.form == "number":
        return node.text
    if node.form == "call" and node.text not in FUNCTIONS:
        raise unknown_function(node, FUNCTIONS)
    if node.form == "call" and len(node.parts) > 1:
        raise node.parts[1].mistake(f"{node.text}() takes one argument; remove this one")
    if not node.parts or node.form == "keyword" or ":" in node.operators:
        raise node.mistake("expected arithmetic, made of columns, numbers and + - * / ^")
    first, *others = map(_spelling, node.parts)
    if node.form == "chain":
        spaced = (mark if mark in "/^" else f" {mark} " for mark in node.operators)
        return first + "".join(map(str.__add__, spaced, others))
    return f"-{first}" if node.form == "minus" else f"{node.text}({first})"


def _fold(node: Node, columns: Mapping[str, Any], apply: Callable[..., Any]) -> Any:
    """`apply` takes the name of an operator or a function, and then its arguments."""
    if not node.parts:
        return columns[node.text] if node.form == "name" else float(node.text)
    value = _fold(node.parts[0], columns, apply)
    for operator, part in zip(node.operators, node.parts[1:], strict=True):
        value = apply(operator, value, _fold(part, columns, apply))
    if node.form == "call" and node.text != "I":
        return apply(node.text, value)
    return apply("*", -1.0, value) if node.form == "minus" else value

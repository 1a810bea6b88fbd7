"""A group's part of one row's score as a tree, which an exporter writes in another language.

Nodes combine with floats by + - * / // and %. A gap is null, as is what is computed from one.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import isnan
from typing import Literal, TypeAlias

from core.arrays import Floats
from core.terms.inputs import Inputs

Expression: TypeAlias = "Node | float"

# `coalesce(x, y)` is x unless that is null. `if_null(x, a, b)` is a if x is null, and else b.
# `shared(x)` is x, with a hint that it is used often. Outside its domain a function gives null.
Function = Literal[
    "+", "-", "*", "/", "^", "log", "log1p", "sqrt", "floor", "coalesce", "if_null", "shared"
]


class Node:
    def __add__(self, other: Expression) -> "Node":
        return call("+", self, other) if other else self

    def __sub__(self, other: Expression) -> "Node":
        return call("-", self, other) if other else self

    def __mul__(self, other: Expression) -> "Node":
        return self if other == 1 else call("*", self, other)

    def __truediv__(self, other: Expression) -> "Node":
        return self if other == 1 else call("/", self, other)

    def __floordiv__(self, other: float) -> "Node":
        return call("floor", self / other)

    def __mod__(self, other: float) -> "Node":
        return self - self // other * other


@dataclass(frozen=True)
class Cell(Node):
    """An input column, as the method of `Cells` that is named by `reading` gives it."""

    reading: Literal["values", "codes", "words"]
    column: int


@dataclass(frozen=True)
class Call(Node):
    """+ takes any number of arguments."""

    function: Function
    arguments: tuple[Expression, ...]


@dataclass(frozen=True)
class Piecewise(Node):
    """The first of `pieces` whose bound is above `value`; the last piece has no bound."""

    value: Node
    bounds: Sequence[float]
    pieces: Sequence[Expression]


@dataclass(frozen=True)
class Entry(Node):
    """`table[index]`, for a whole number that counts from 0."""

    index: Expression
    table: Sequence[float]


def call(function: Function, *arguments: Expression) -> Node:
    return Call(function, arguments)


def total(parts: Iterable[Expression]) -> Expression:
    kept = [part for part in parts if part]
    return call("+", *kept) if kept else 0.0


def filled(inputs: Inputs, column: int) -> Node:
    """A numeric column, with its mean, if it has one, for a gap."""
    value, mean = Cell("values", column), float(inputs.mean[column])
    return value if isnan(mean) else call("coalesce", value, mean)


def entry(index: Expression, table: Floats) -> Expression:
    return Entry(index, table.ravel().tolist()) if table.any() else 0.0

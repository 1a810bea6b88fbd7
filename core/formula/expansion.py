"""The right side of a formula as a list of terms, by R's rules."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from core.formula import arithmetic
from core.formula.arithmetic import Arithmetic
from core.formula.syntax import Node, spell
from core.terms.interaction import MAX_FACTORS
from core.terms.registry import FUNCTIONS

# A column as it stands is not counted.
MAX_TERMS = 1_000
_MAX_STEPS = 200_000
_INTERCEPT = "a model always has an intercept, which cannot be removed; leave this out"


@dataclass(frozen=True)
class Variable:
    """A column or arithmetic, bare or given to a `function`: offset, or a kind of term."""

    text: str
    function: str | None
    value: Arithmetic = field(compare=False)

    @property
    def computed(self) -> bool:
        """Whether it is a number to be worked out for each row, not a column to be encoded."""
        return self.value.column is None or self.function == "offset"


Term: TypeAlias = tuple[Variable, ...]
_Terms: TypeAlias = dict[frozenset[Variable], None]


def expand(node: Node, others: Sequence[str]) -> list[Term]:
    """Main effects first, then pairs, and so on. A dot stands for the columns `others`."""
    expansion = _Expansion(others)
    found = [term for term in expansion.terms(node) if term]
    terms = [tuple(sorted(term, key=expansion.ranks.__getitem__)) for term in found]
    if sum(len(term) > 1 or term[0].computed for term in terms) > MAX_TERMS:
        raise node.mistake(f"it has over {MAX_TERMS:,} interactions and transforms; list fewer")
    return sorted(terms, key=len)


def category_of(call: Node) -> tuple[Node, Node | None]:
    """The column in C(column, ref="level"), and the level."""
    column, *others = call.parts
    if column.form != "name":
        raise column.mistake('C() takes the name of a column, as in C(zip, ref="10001")')
    if not others:
        return column, None
    given = others[0]
    if len(others) == 1 and (given.form, given.text) == ("keyword", "ref"):
        level = given.parts[0]
        if level.form == "minus" and level.parts[0].form == "number":
            return column, Node("number", f"-{level.parts[0].text}", level.source, level.at)
        if level.form in ("string", "number") or level.text in ("TRUE", "FALSE"):
            return column, level
    raise others[-1].mistake('after its column C() takes only a level in quotes, as ref="10001"')


class _Expansion:
    """A term is a set of variables, and the empty one is the intercept."""

    def __init__(self, others: Sequence[str]) -> None:
        self.ranks: dict[Variable, int] = {}
        self._others = others
        self._steps = _MAX_STEPS + 10 * len(others)

    def terms(self, node: Node) -> _Terms:
        if node.form == "brackets":
            return self.terms(node.parts[0])
        if node.form == "dot":
            self._spend(node, len(self._others))
            return self._single(Node("name", name, node.source, node.at) for name in self._others)
        if node.form == "number" and node.text == "1":
            return {frozenset(): None}
        if node.form == "minus" or (node.form == "number" and node.text == "0"):
            if not node.parts or frozenset() in self.terms(node.parts[0]):
                raise node.mistake(_INTERCEPT)
            raise node.mistake("there is nothing here to subtract from; write a - b, or I(-b)")
        if node.form == "chain":
            return self._power(node) if node.operators == ("^",) else self._chain(node)
        if node.form not in ("name", "call"):
            raise node.mistake("expected a column; write its name bare or in backticks")
        return self._single([node])

    def _chain(self, node: Node) -> _Terms:
        terms = self.terms(node.parts[0])
        for operator, part in zip(node.operators, node.parts[1:], strict=True):
            if operator == "/":
                raise part.mistake("/ is not an operator of terms; write I(a/b), or a + a:b")
            more = self.terms(part)
            if operator == "+":
                terms |= more
            elif operator == "-":
                if frozenset() in more:
                    raise part.mistake(_INTERCEPT)
                for term in more:
                    terms.pop(term, None)
            else:
                crossed = self._cross(part, terms, more)
                terms = crossed if operator == ":" else terms | more | crossed
        return terms

    def _power(self, node: Node) -> _Terms:
        base, power = node.parts
        terms = each = self.terms(base)
        if len(each) < 2 and all(part.form != "dot" for part in base.walk()):
            raise node.mistake("outside I(), ^ crosses terms, as in (a + b + c)^2; write I(x^2)")
        if power.form != "number" or power.text not in map(str, range(1, MAX_FACTORS + 1)):
            raise power.mistake(f"the power of terms must be a whole number up to {MAX_FACTORS}")
        for _ in range(int(power.text) - 1):
            terms = self._cross(node, each, terms)
        return terms

    def _cross(self, node: Node, left: _Terms, right: _Terms) -> _Terms:
        self._spend(node, len(left) * len(right))
        crossed = dict.fromkeys(a | b for a in left for b in right)
        for term in crossed:
            if len(term) > MAX_FACTORS:
                raise node.mistake(f"an interaction has over {MAX_FACTORS} factors; cross fewer")
            if len(term) > 1 and (alone := next((v for v in term if v.function), None)):
                raise node.mistake(f"{alone.function}() cannot be in an interaction; add it with +")
        return crossed

    def _single(self, nodes: Iterable[Node]) -> _Terms:
        variables = list(map(_variable, nodes))
        for variable in variables:
            self.ranks.setdefault(variable, len(self.ranks))
        return {frozenset([variable]): None for variable in variables}

    def _spend(self, node: Node, steps: int) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise node.mistake(f"this gives far over {MAX_TERMS:,} terms; cross fewer columns")


def _variable(node: Node) -> Variable:
    function = node.text if node.form == "call" else None
    if function == "C":
        node = category_of(node)[0]
    elif function in ("offset", "text", *FUNCTIONS):
        inner = node.parts[0]
        if len(node.parts) > 1 or (function != "offset" and inner.form != "name"):
            takes = "argument" if function == "offset" else "column, by its name"
            raise node.parts[-1].mistake(f"{function}() takes one {takes}")
        value = Arithmetic.of(inner)
        # text() says how to read the column, which then gets the terms of its type.
        return Variable(value.text, None if function == "text" else function, value)
    elif function and function not in arithmetic.FUNCTIONS:
        known = [*arithmetic.FUNCTIONS, "C", "offset", *FUNCTIONS, "text"]
        raise arithmetic.unknown_function(node, known)
    value = Arithmetic(node, spell(node.text)) if node.form == "name" else Arithmetic.of(node)
    return Variable(value.text, None, value)

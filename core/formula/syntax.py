"""A formula's text as a tree. Terms and arithmetic share this grammar, with R's precedence."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from core.errors import DataCode, DataError, quote

MAX_LENGTH = 20_000
_MAX_DEPTH = 20

# Loosest first. A leading minus and ^ bind tighter than all of these.
_OPERATORS = (("+", "-"), ("*", "/"), (":",))
_NAME = r"(?!\.?\d)(?:[\w.]|[^\s\0-\x7f])+"
_TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?![\w.]))
    | (?P<dot>\.(?![\w.]))
    | (?P<call>{_NAME})\(
    | (?P<name>{_NAME}|`(?:[^`\\]|\\.)*`)
    | (?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    | (?P<mark>[-+*/:^~(),=])
    | (?P<stray>\w+|\S)""",
    re.VERBOSE | re.DOTALL,
)

Form = Literal["name", "number", "string", "dot", "call", "keyword", "brackets", "minus", "chain"]


@dataclass(frozen=True)
class Node:
    """What starts `at` a place in `source`. `text` is a name, a literal or a function's name.

    A chain has one of its `operators` between each two of its `parts`.
    """

    form: Form
    text: str
    source: str
    at: int
    parts: tuple["Node", ...] = ()
    operators: tuple[str, ...] = ()

    def walk(self) -> Iterator["Node"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def mistake(self, reason: str, code: DataCode = "invalid_option") -> DataError:
        return _mistake(self.source, self.at, reason, code)


def parse_formula(source: str) -> tuple[Node | None, Node]:
    """What stands on each side of the ~. The left may be empty."""
    parser = _Parser(source)
    left = None if parser.peek("~") else parser.chain()
    parser.expect("~", "a formula reads `label ~ column + column`")
    return left, parser.rest()


def parse_expression(source: str) -> Node:
    """One side of a formula."""
    return _Parser(source).rest()


def spell(name: str) -> str:
    """A column's name as a formula has to write it."""
    if name != "." and re.fullmatch(_NAME, name):
        return name
    return "`" + re.sub(r"([`\\])", r"\\\1", name) + "`"


class _Token(NamedTuple):
    kind: str
    text: str
    at: int


class _Parser:
    def __init__(self, source: str) -> None:
        if len(source) > MAX_LENGTH:
            raise _mistake(source, MAX_LENGTH, "it is too long; write . for all the other columns")
        self._source = source
        self._depth = 0
        found = [
            _Token(kind := str(match.lastgroup), match[kind], match.start())
            for match in _TOKEN.finditer(source)
        ]
        self._tokens = [_Token("end", "", len(source)), *reversed(found)]

    def peek(self, *marks: str) -> bool:
        kind, text, _ = self._tokens[-1]
        return kind == "mark" and text in marks

    def expect(self, mark: str, remedy: str) -> None:
        if not self.peek(mark):
            raise self._unexpected(f"expected {mark}", remedy)
        self._tokens.pop()

    def rest(self) -> Node:
        node = self.chain()
        if len(self._tokens) > 1:
            raise self._unexpected("expected the end", "remove it")
        return node

    def chain(self, level: int = 0) -> Node:
        if level == len(_OPERATORS):
            return self._power()
        parts, operators = [self.chain(level + 1)], []
        while self.peek(*_OPERATORS[level]):
            operators.append(self._tokens.pop().text)
            parts.append(self.chain(level + 1))
        return self._joined(parts, operators) if operators else parts[0]

    def _power(self) -> Node:
        at = self._tokens[-1].at
        if (depth := self._depth) > _MAX_DEPTH:
            raise _mistake(self._source, at, f"it nests more than {_MAX_DEPTH} deep; simplify it")
        self._depth += 1
        if self.peek("-"):
            self._tokens.pop()
            node = Node("minus", "", self._source, at, (self._power(),))
        else:
            node = self._operand()
            if self.peek("^"):
                self._tokens.pop()
                node = self._joined([node, self._power()], ["^"])
        self._depth = depth
        return node

    def _operand(self) -> Node:
        kind, text, at = self._tokens[-1]
        if kind in ("end", "stray", "mark") and not self.peek("("):
            raise self._unexpected("expected a column", "complete it", after_operand=False)
        self._tokens.pop()
        if kind not in ("call", "mark"):
            if text[0] in "`'\"":
                text = re.sub(r"(?s)\\(.)", r"\1", text[1:-1])
            return Node(kind, text, self._source, at)  # type: ignore[arg-type]
        parts = [self._argument() if kind == "call" else self.chain()]
        while kind == "call" and self.peek(","):
            self._tokens.pop()
            parts.append(self._argument())
        self.expect(")", f"close what opens at character {at + 1:,}")
        if kind == "call":
            return Node("call", text, self._source, at, tuple(parts))
        return Node("brackets", "", self._source, at, tuple(parts))

    def _argument(self) -> Node:
        node = self.chain()
        if node.form != "name" or not self.peek("="):
            return node
        self._tokens.pop()
        return Node("keyword", node.text, self._source, node.at, (self.chain(),))

    def _joined(self, parts: list[Node], operators: list[str]) -> Node:
        return Node("chain", "", self._source, parts[0].at, tuple(parts), tuple(operators))

    def _unexpected(self, wanted: str, remedy: str, after_operand: bool = True) -> DataError:
        kind, text, at = self._tokens[-1]
        if kind == "stray" and text in "`'\"":
            remedy = f"close the {text}"
        elif kind == "stray":
            remedy = "the operators are + - * : and ^, and an unusual name goes in backticks"
        elif after_operand and (kind not in ("mark", "end") or text == "("):
            wanted = "expected an operator"
            remedy = (
                "in a query string + arrives as a space, so write it as %2B; "
                "a name that has spaces goes in backticks"
            )
        found = "the end" if kind == "end" else quote(text)
        return _mistake(self._source, at, f"{wanted}, not {found}; {remedy}")


def _mistake(source: str, at: int, reason: str, code: DataCode = "invalid_option") -> DataError:
    before, after = source[max(at - 20, 0) : at], source[at : at + 20]
    shown = "…" * (at > 20) + f"{before}▶{after}" + "…" * (at + 20 < len(source))
    return DataError(code, f"in the formula, at character {at + 1:,} ({shown!r}): {reason}")

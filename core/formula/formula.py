"""A whole formula: its label, and which columns it wants, and how."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from core.data.labels import column_hint
from core.errors import DataError, quote
from core.formula.arithmetic import Arithmetic
from core.formula.expansion import Term, category_of, expand
from core.formula.syntax import Node, parse_expression, parse_formula
from core.options import Options

# Stands for every column that a formula does not mention.
_ANY_OTHER = "\0"


@dataclass(frozen=True)
class Formula:
    left: Node | None
    right: Node

    @cached_property
    def counts(self) -> tuple[Arithmetic, ...]:
        """The successes and failures of `cbind`, if that is the label."""
        return () if self.left is None or self.left.form == "name" else _counts(self.left)

    @property
    def target(self) -> str | None:
        """The label, as the option `target` spells it."""
        if self.counts:
            return f"cbind({', '.join(count.text for count in self.counts)})"
        return self.left.text if self.left else None

    @cached_property
    def labelling(self) -> frozenset[str]:
        """The columns on the left."""
        return frozenset(_names(self.left) if self.left else ())

    @cached_property
    def named(self) -> list[str]:
        """The columns that it writes out and uses."""
        mentioned = _names(self.right) | _names(self.left or self.right)
        return [name for name in mentioned if name in self._reads]

    @cached_property
    def categories(self) -> dict[str, Node | None]:
        """The columns in C(), each with its reference level if one is given."""
        found: dict[str, Node | None] = {}
        for node in self.right.walk():
            if (node.form, node.text) == ("call", "C"):
                column, level = category_of(node)
                earlier = found.get(column.text)
                if level and earlier and level.text != earlier.text:
                    raise level.mistake("this column has another reference level; give it one")
                found[column.text] = level or earlier
        return found

    @cached_property
    def bare(self) -> frozenset[Node]:
        """Wherever a column of `categories` is written without its C()."""
        nodes = list(self.right.walk())
        wrapped = {node.parts[0] for node in nodes if (node.form, node.text) == ("call", "C")}
        named = (node for node in nodes if node.form == "name" and node.text in self.categories)
        return frozenset(named) - wrapped

    @cached_property
    def texts(self) -> list[str]:
        """The columns in text()."""
        calls = (node for node in self.right.walk() if (node.form, node.text) == ("call", "text"))
        return [name for node in calls for name in _names(node) if name in self._reads]

    def reads(self, name: str) -> bool:
        """Whether a column of this name would be used."""
        return name in self._reads or (_ANY_OTHER in self._reads and name not in self._mentioned)

    def terms(self, names: Sequence[str], options: Options) -> list[Term]:
        """Its terms for a table of these columns."""
        present = set(names)
        for name, node in (_names(self.left or self.right) | self._mentioned).items():
            if name not in present:
                hint = column_hint(name, names)
                raise node.mistake(f"{quote(name)} is no column; {hint}", "unknown_column")
        aside = dict.fromkeys(options.exclude, "excluded")
        roles = {options.group: "group", options.weight: "weight", options.target: "label"}
        aside |= {name: f"the {role}" for name, role in roles.items() if name is not None}
        others = [name for name in names if name not in aside and name not in self.labelling]
        terms = expand(self.right, others)
        for name in (name for term in terms for v in term for name in v.value.columns):
            if name in aside:
                reason = f"{quote(name)} is {aside[name]}, so it cannot be a feature; remove it"
                raise self._mentioned[name].mistake(reason)
        return terms

    @cached_property
    def _mentioned(self) -> dict[str, Node]:
        return _names(self.right)

    @cached_property
    def _reads(self) -> frozenset[str]:
        others = [name for name in self._mentioned if name not in self.labelling]
        terms = expand(self.right, [*others, _ANY_OTHER])
        return self.labelling.union(*(v.value.columns for term in terms for v in term))


@lru_cache(maxsize=8)
def read_formula(text: str | None) -> Formula:
    """Refuses every mistake that shows without the data. No formula stands for `~ .`."""
    formula = Formula(*parse_formula("~ ." if text is None else text))
    _ = formula.counts, formula.named, formula.categories
    return formula


def target_of(text: str, target: str | None) -> str | None:
    """The `target` of a request that has this formula."""
    named = read_formula(text).target
    if target is not None and named not in (None, target):
        raise DataError(
            "conflicting_options",
            f"the formula predicts {quote(named)}, but `target` is {quote(target)}; leave it out",
        )
    return target if named is None else named


def counts_in(target: str | None) -> tuple[Arithmetic, ...]:
    """The successes and failures, if a `target` is a formula's `cbind`."""
    return _counts(parse_expression(target)) if target and target.startswith("cbind(") else ()


def _counts(node: Node) -> tuple[Arithmetic, ...]:
    if (node.form, node.text, len(node.parts)) != ("call", "cbind", 2):
        raise node.mistake("left of the ~ goes the label's column, or cbind(successes, failures)")
    return tuple(map(Arithmetic.of, node.parts))


def _names(node: Node) -> dict[str, Node]:
    """Each column that is mentioned, and where first."""
    if node.form == "name":
        return {node.text: node}
    found: dict[str, Node] = {}
    for part in () if node.form == "keyword" else node.parts:
        for name, place in _names(part).items():
            found.setdefault(name, place)
    return found

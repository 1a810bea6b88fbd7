"""The term groups that a formula asks for, learnt from the rows."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from core.data import moments
from core.data.labels import Labelled, Piece
from core.data.levels import Levels
from core.data.moments import Moments
from core.errors import quote, some
from core.formula.expansion import Term, Variable
from core.formula.formula import Formula
from core.formula.syntax import Node
from core.options import Options
from core.terms.encoding import Encoding
from core.terms.inputs import Inputs
from core.terms.interaction import Factor, Interaction
from core.terms.registry import FUNCTIONS, learn_default

_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?").fullmatch


def roles(
    formula: Formula, terms: list[Term], data: Labelled, options: Options
) -> dict[str, Iterable[str | None]]:
    """What the formula makes of the columns, in the words of `terms/columns.py`."""
    read = {name for term in terms for variable in term for name in variable.value.columns}
    made = [v for term in terms for v in term if len(term) > 1 or v.computed]
    label = formula.labelling - read if formula.counts else [formula.target or options.target]
    return {
        "label": [*label, options.weight, options.group],
        "exclude": [*options.exclude, *(name for name in data.names if name not in read)],
        "include": read.intersection([*options.include, *formula.named]),
        "category": [*formula.categories, *_booleans_as_categories(terms, data)],
        "needed": [name for variable in made for name in variable.value.columns],
    }


def learn_formula(
    data: Labelled, inputs: Inputs, formula: Formula, terms: list[Term], options: Options
) -> Encoding:
    """A plain column gets the terms that it would without a formula, if it is in use."""
    place = {name: column for column, name in enumerate(inputs.names) if inputs.used[column]}
    based = {
        place[name]: _with_baseline(inputs.levels[place[name]], level)
        for name, level in formula.categories.items()
        if level and name in place
    }
    inputs = replace(inputs, levels=inputs.levels | based)
    for node in (v.value.node for term in terms for v in term if v.value.node in formula.bare):
        levels = inputs.levels.get(place.get(node.text, -1))
        if levels and node.text not in options.categorical and all(map(_NUMBER, levels.names)):
            raise node.mistake(
                "this column is a number here and a category in C(), and cannot be both; "
                "write C() each time, or send a copy of it under another name"
            )

    plain: list[int] = []
    called: dict[str, list[Variable]] = {}
    products, offsets, sequence = [], [], []
    for index, term in enumerate(terms):
        function, name = term[0].function, term[0].value.column
        if function == "offset":
            if len(data.classes) > 2:
                reason = f"an offset is for two classes, not {len(data.classes)}; remove it"
                raise term[0].value.node.mistake(reason)
            offsets.append(_interaction(inputs, place, term, []))
        elif len(term) > 1 or name is None:
            products.append(_interaction(inputs, place, term, terms[:index]))
            sequence.append(products[-1].label)
        elif name in place:
            sequence.append(name)
            if function:
                called.setdefault(function, []).append(term[0])
            else:
                plain.append(place[name])

    products = [group for group in products if group.width]
    measured = _measured(data, [*products, *offsets])
    products, offsets = measured[: len(products)], measured[len(products) :]
    columns = np.array(sorted(plain), int)
    # A gap gets a term of its own, whatever is made of its column.
    flagged = np.unique(np.concatenate([columns, *(group.columns for group in measured)]))
    groups = [*learn_default(data, inputs, columns, options, flagged), *products]
    for function, variables in called.items():
        columns = np.unique([place[variable.value.columns[0]] for variable in variables])
        group = FUNCTIONS[function].learn(data, inputs, columns, options)
        for variable in variables:
            if group is None or place[variable.value.columns[0]] not in group.columns:
                reason = f"{function}() does not suit this column; write its name alone"
                raise variable.value.node.mistake(reason)
        groups += filter(None, [group])
    groups.sort(key=lambda group: group.storage != "dense")
    return Encoding(inputs, tuple(groups), tuple(offsets), tuple(sequence))


def _has_margin(variable: Variable, term: Term, earlier: list[Term]) -> bool:
    """R's rule: a category takes contrasts if the rest of its term is within an earlier term."""
    return any(map((set(term) - {variable}).issubset, earlier))


def _booleans_as_categories(terms: list[Term], data: Labelled) -> set[str | None]:
    """Those that R gives a term for false too. Elsewhere, 0 and 1 come to the same."""
    booleans = {n for n, kind in zip(data.names, data.kinds, strict=True) if kind == "boolean"}
    booleans -= {name for term in terms for v in term if v.computed for name in v.value.columns}
    return {
        v.value.column
        for at, term in enumerate(terms)
        for v in term
        if len(term) > 1 and v.value.column in booleans and not _has_margin(v, term, terms[:at])
    }


def _with_baseline(levels: Levels, level: Node) -> Levels:
    """The levels, with this one first."""
    if (slot := levels.find(level.text)) < 0:
        known = some(levels.names, len(levels.names), 20)
        raise level.mistake(f"{quote(level.text)} is not a level of this column; it has {known}")
    order = [slot, *(other for other in range(levels.slots) if other != slot)]
    names = tuple(levels.names[at] for at in order[: len(levels.names)])
    return replace(levels, names=names, shares=tuple(levels.shares[at] for at in order))


def _interaction(
    inputs: Inputs, place: dict[str, int], term: Term, earlier: list[Term]
) -> Interaction:
    factors = []
    for variable in term:
        if (column := place.get(variable.value.column or "")) in inputs.sequential:
            reason = (
                f"a column of {inputs.kinds[column or 0]} cannot be in a product; write it alone"
            )
            raise variable.value.node.mistake(reason)
        is_category = place.get(variable.value.column or "") in inputs.levels
        contrasts = is_category and _has_margin(variable, term, earlier)
        factors.append(Factor(variable.text, contrasts=contrasts))
    columns = np.unique([place[name] for variable in term for name in variable.value.columns])
    return Interaction(inputs, columns, tuple(factors))


def _measured(data: Labelled, groups: list[Interaction]) -> list[Interaction]:
    """The groups, with the moments of their numeric factors and of those factors' product."""
    if not groups:
        return []
    found = data.pieces.reduce(partial(_measure, groups), _merge)
    return [
        group.with_moments(each) if len(each.mean) else group
        for group, each in zip(groups, found, strict=True)
    ]


@np.errstate(over="ignore", invalid="ignore")
def _measure(groups: list[Interaction], piece: Piece) -> list[Moments]:
    cells, found = groups[0].inputs.read(piece.table, training=True), []
    for group in groups:
        numbers = group.numbers(cells)
        numbers += [reduce(np.multiply, numbers)] if numbers else []
        stack = np.array(numbers).reshape(len(numbers), cells.rows)
        found.append(moments.measure(stack.T, piece.weights))
    return found


def _merge(a: list[Moments], b: list[Moments]) -> list[Moments]:
    return list(map(moments.merge, a, b))

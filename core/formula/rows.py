"""What a formula and `drop_missing` do to the rows, before the classes are looked for."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Mask
from core.data.labels import resolve, unknown_column
from core.data.parts import Parts
from core.data.table import Categories, Examples, Table
from core.errors import DataError, quote, some
from core.formula.arithmetic import Arithmetic, RowError
from core.formula.formula import read_formula, target_of
from core.notices import Notice, notice
from core.options import Options


class _Survey(NamedTuple):
    """A piece's rows, how many have a gap, how many gaps each column has, and its first fault."""

    rows: int
    incomplete: int
    gaps: dict[str, int]
    fault: RowError | None


def select_rows(
    parts: Parts[Examples], options: Options
) -> tuple[Parts[Examples], Options, list[Notice]]:
    """The rows to learn from, and the options that find their labels.

    Faults are looked for here, while rows still have the numbers that the caller knows them by.
    """
    if options.formula is not None:
        options = replace(options, target=target_of(options.formula, options.target))
    elif not options.drop_missing:
        return parts, options, []
    surveys = parts.reduce(partial(_survey, options), list.__add__)
    rows = 0
    for survey in surveys:
        if survey.fault:
            raise survey.fault.placed(rows)
        rows += survey.rows
    notices = []
    if dropped := sum(survey.incomplete for survey in surveys):
        gaps = {name: sum(survey.gaps[name] for survey in surveys) for name in surveys[0].gaps}
        worst = sorted(filter(gaps.get, gaps), key=gaps.__getitem__, reverse=True)
        cause = f"a missing value in {some(worst, len(worst))}"
        if dropped == rows:
            raise DataError("no_rows", f"every row has {cause}; exclude the emptiest columns")
        subject = "1 row was" if dropped == 1 else f"{dropped:,} rows were"
        notices.append(notice("dropped_rows", f"{subject} left out for having {cause}.", worst))
        parts = parts.map(partial(_complete_rows, options))
    if counts := read_formula(options.formula).counts:
        kept = np.array([survey.rows - survey.incomplete for survey in surveys])
        parts = parts.map_with(
            partial(as_trials, counts, options.weight), list(kept.cumsum() - kept)
        )
        options = replace(options, target=None, weight=None)
    return parts, options, notices


def as_trials(
    counts: Sequence[Arithmetic], weight: str | None, examples: Examples, first_row: int = 0
) -> Examples:
    """Each row as its failures, labelled 0, and its successes, labelled 1, weighted by count."""
    trials = _trials(counts, examples.table)
    labelled = replace(examples, labels=Categories(np.zeros(len(trials), int), (0,)))
    if (weights := resolve(None, weight, labelled).weights) is not None:
        trials *= weights[:, None]
    # A row of no trials stays once, with no weight, and so is counted among those left out.
    chosen = trials > 0
    chosen[:, 0] |= ~chosen[:, 1]
    rows, labels = np.nonzero(chosen)
    return Examples(
        examples.table.take(rows), Categories(labels, (0, 1)), trials[chosen], first_row + rows
    )


def _trials(counts: Sequence[Arithmetic], table: Table) -> Floats:
    """(rows × 2): failures and successes, both 0 where either is unknown."""
    trials = np.column_stack(
        [count.evaluate(partial(_numbers, table, count, ())) for count in counts[::-1]]
    )
    if (negative := trials < 0).any():
        row, side = np.argwhere(negative)[0]
        what = f"the count {counts[::-1][side].text[:100]} is {trials[row, side]:g}"
        raise RowError(int(row), what, "cbind takes successes and failures, each from 0 up")
    trials[np.isnan(trials).any(axis=1)] = 0
    return trials


def _survey(options: Options, examples: Examples) -> list[_Survey]:
    table, formula, fault = examples.table, read_formula(options.formula), None
    gaps = _gaps(options, table) if options.drop_missing else {}
    categories = {*options.categorical, *formula.categories}
    terms = formula.terms(table.names, options) if options.formula else []
    try:
        for value in {v.text: v.value for term in terms for v in term if v.computed}.values():
            value.evaluate(partial(_numbers, table, value, categories))
        if formula.counts:
            _trials(formula.counts, table)
    except RowError as error:
        fault = error
    incomplete = int(np.any(list(gaps.values()), axis=0).sum())
    return [_Survey(table.rows, incomplete, {n: int(m.sum()) for n, m in gaps.items()}, fault)]


def _numbers(table: Table, value: Arithmetic, categories: Collection[str], name: str) -> Floats:
    if name not in table.names:
        raise unknown_column("cbind", name, table.names)
    column = table.column(table.names.index(name))
    if isinstance(column, Categories) or name in categories or column.sequences is not None:
        what = "a category" if isinstance(column, Categories) or name in categories else "no number"
        reason = f"{quote(name)} is {what}, and arithmetic takes numbers; write its name alone"
        raise value.node.mistake(reason)
    return column.values


def _gaps(options: Options, table: Table) -> dict[str, Mask]:
    """The missing cells of each feature, and of the group."""
    if table.sparse:
        return {}
    aside = {options.target, options.weight, *options.exclude}
    formula, gaps = read_formula(options.formula), {}
    for position, name in enumerate(table.names):
        if name == options.group or (name not in aside and formula.reads(name)):
            column = table.column(position)
            if isinstance(column, Categories):
                blank = [not str(level).strip() for level in column.levels]
                gaps[name] = np.array([*blank, True]).take(column.codes)
            else:
                gaps[name] = np.isnan(column.values)
    return gaps


def _complete_rows(options: Options, examples: Examples) -> Examples:
    gaps = _gaps(options, examples.table)
    return examples.take(np.flatnonzero(~np.any(list(gaps.values()), axis=0)))

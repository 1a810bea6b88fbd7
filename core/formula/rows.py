"""What a formula and `drop_missing` do to the rows, before the classes are looked for."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Integers, Mask
from core.data.labels import Trials, dropped_rows, unknown_column, weights_of
from core.data.parts import Parts
from core.data.table import Categories, Examples, Table
from core.errors import DataError, quote, some
from core.formula.arithmetic import Arithmetic, bad_row
from core.formula.formula import read_formula, target_of
from core.notices import Notice
from core.options import Options


class Selection(NamedTuple):
    """The rows to learn from, and the options that find their labels."""

    parts: Parts[Examples]
    options: Options
    notices: list[Notice]
    trials: Trials | None = None


class _Survey(NamedTuple):
    """How many of a piece's rows have a gap, and how many gaps each column has."""

    incomplete: int
    gaps: Counter[str]


def select_rows(parts: Parts[Examples], options: Options) -> Selection:
    """Faults are looked for here, while rows still have the numbers that the caller knows."""
    if options.formula is not None:
        options = replace(options, target=target_of(options.formula, options.target))
    elif not options.drop_missing and options.weight is None:
        return Selection(parts, options, [])
    sizes = np.array(parts.reduce(_size, list.__add__))
    firsts = (sizes.cumsum() - sizes).tolist()
    surveys = parts.map_with(partial(_survey, options), firsts).reduce(list.copy, list.__add__)
    kept, notices = sizes - [survey.incomplete for survey in surveys], []
    if dropped := int(sizes.sum() - kept.sum()):
        worst = [name for name, _ in sum((s.gaps for s in surveys), Counter()).most_common()]
        cause = f"a missing value in {some(worst, len(worst))}"
        if not kept.any():
            raise DataError("no_rows", f"every row has {cause}; exclude the emptiest columns")
        notices.append(dropped_rows(dropped, worst, cause))
        parts = parts.map(partial(_complete_rows, options))
    if not (counts := read_formula(options.formula).counts):
        return Selection(parts, options, notices)
    rows, log_orders = parts.reduce(partial(_measure_trials, counts, options.weight), add)
    # Folds deal these out in turn, and a table of counts often cycles through its levels.
    origins = np.split(np.random.default_rng(0).permutation(kept.sum()), kept.cumsum()[:-1])
    parts = parts.map_with(partial(as_trials, counts, options.weight), origins)
    options = replace(options, target=None, weight=None)
    return Selection(parts, options, notices, Trials(int(rows), float(log_orders)))


def as_trials(
    counts: Sequence[Arithmetic], weight: str | None, examples: Examples, origins: Integers
) -> Examples:
    """Each row as its failures, labelled 0, and its successes, labelled 1, weighted by count.

    Both keep the row's number in `origins`, (rows,).
    """
    trials = _trials(counts, examples.table)
    if (weights := weights_of(examples, weight)) is not None:
        trials *= weights[:, None]
    # A row of no trials stays once, with no weight, and so is counted among those left out.
    chosen = trials > 0
    chosen[:, 0] |= ~chosen[:, 1]
    rows, labels = np.nonzero(chosen)
    return Examples(
        examples.table.take(rows), Categories(labels, (0, 1)), trials[chosen], origins[rows]
    )


def _trials(counts: Sequence[Arithmetic], table: Table, first_row: int = 0) -> Floats:
    """(rows × 2): failures and successes, both 0 where either is unknown."""
    trials = np.column_stack(
        [count.evaluate(partial(_numbers, table, count, ()), first_row) for count in counts[::-1]]
    )
    if (negative := trials < 0).any():
        row, side = np.argwhere(negative)[0]
        what = f"the count {counts[::-1][side].text[:100]} is {trials[row, side]:g}"
        raise bad_row(
            first_row + int(row), what, "cbind takes successes and failures, each from 0 up"
        )
    trials[np.isnan(trials).any(axis=1)] = 0
    return trials


def _measure_trials(counts: Sequence[Arithmetic], weight: str | None, examples: Examples) -> Floats:
    """The two sums of `Trials`."""
    from scipy.special import gammaln

    trials, weights = _trials(counts, examples.table), weights_of(examples, weight)
    weights = np.ones(len(trials)) if weights is None else weights
    totals = trials.sum(axis=1)
    log_orders = gammaln(totals + 1) - gammaln(trials + 1).sum(axis=1)
    return np.array([np.count_nonzero(totals * weights), log_orders @ weights])


def _survey(options: Options, examples: Examples, first_row: int) -> list[_Survey]:
    table, formula = examples.table, read_formula(options.formula)
    categories = {*options.categorical, *formula.categories}
    terms = formula.terms(table.names, options) if options.formula else []
    weights_of(examples, options.weight, first_row)
    for value in {v.text: v.value for term in terms for v in term if v.computed}.values():
        value.evaluate(partial(_numbers, table, value, categories), first_row)
    if formula.counts:
        _trials(formula.counts, table, first_row)
    gaps = _gaps(options, table) if options.drop_missing else {}
    incomplete = int(np.any(list(gaps.values()), axis=0).sum())
    return [_Survey(incomplete, Counter({name: int(mask.sum()) for name, mask in gaps.items()}))]


def _size(examples: Examples) -> list[int]:
    return [examples.table.rows]


def _numbers(table: Table, value: Arithmetic, categories: Collection[str], name: str) -> Floats:
    if name not in table.names:
        raise unknown_column("cbind", name, table.names)
    column = table.column(table.names.index(name))
    if isinstance(column, Categories) or name in categories or column.sequences is not None:
        what = "a category" if isinstance(column, Categories) or name in categories else "no number"
        reason = f"{quote(name)} is {what}, and arithmetic takes numbers; use it as it is"
        raise value.node.mistake(reason)
    return column.values


def _gaps(options: Options, table: Table) -> dict[str, Mask]:
    """The blank cells of each feature, and of the group. A word among numbers is a value."""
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
                if column.words:
                    gaps[name] &= column.words.codes < 0
    return gaps


def _complete_rows(options: Options, examples: Examples) -> Examples:
    gaps = _gaps(options, examples.table)
    return examples.take(np.flatnonzero(~np.any(list(gaps.values()), axis=0)))

"""What each input column holds, in sum, and whether it varies enough to be of use."""

from collections.abc import Iterable, Mapping
from functools import partial

import numpy as np

from core.arrays import Floats, Mask
from core.data import counts, moments
from core.data.counts import Counts
from core.data.labels import Labelled, Piece, unknown_column
from core.data.moments import Moments
from core.data.table import SEQUENTIAL
from core.errors import DataError, quote, some
from core.formula.formula import read_formula
from core.formula.groups import learn_formula, roles
from core.notices import Notice, notice
from core.options import Options
from core.terms.encoding import Encoding
from core.terms.inputs import Inputs
from core.terms.registry import learn_default


def learn_encoding(data: Labelled, options: Options) -> tuple[Encoding, list[Notice]]:
    """The terms that the options call for, in the caller's units, and what was decided."""
    if options.formula is not None:
        formula = read_formula(options.formula)
        terms = formula.terms(data.names, options)
        inputs, notices = _learn_inputs(data, options, roles(formula, terms, data, options))
        encoding = learn_formula(data, inputs, formula, terms, options)
    else:
        inputs, notices = _learn_inputs(data, options, {})
        columns = np.flatnonzero(inputs.used)
        encoding = Encoding(inputs, tuple(learn_default(data, inputs, columns, options)))
    if idle := sorted({*inputs.sequential} - {int(group.columns[0]) for group in encoding.groups}):
        notices += _left_out(inputs.names, idle, "no word or tag is on 5 rows or more")
        encoding = encoding.keeping(np.arange(encoding.width))[0]
    return encoding, notices


def _learn_inputs(
    data: Labelled, options: Options, asked: Mapping[str, Iterable[str | None]]
) -> tuple[Inputs, list[Notice]]:
    """What each column but the label and the weight holds, and whether it is of use.

    `asked` replaces the options' lists of columns by role. Beside those, a "category" is one
    whatever it holds, and a column that is "needed" is kept even if it never varies.
    """
    role = _roles(data.names, options, asked)
    inputs = np.flatnonzero(~role["label"])
    is_text = np.zeros(len(data.names), bool)
    if "category" in data.kinds:
        is_text[:] = [kind == "category" for kind in data.kinds]
    wanted = ~(role["label"] | role["exclude"])
    categorical = wanted & (is_text | role["categorical"] | role["category"])
    numeric = wanted & ~categorical

    categories = np.flatnonzero(categorical).tolist()
    # Fractional weights are no counts of rows, whatever their scale.
    unbalance = None if data.fractional else data.unbalance
    measured, counted, worded = data.pieces.reduce(partial(_survey, unbalance, categories), _merge)

    stored = np.cumsum(~is_text) - 1
    mean, deviation = np.zeros((2, len(data.names)))
    gaps = np.zeros(len(data.names), bool)
    among = stored[numeric]
    mean[numeric], deviation[numeric] = measured.mean[among], measured.deviation[among]
    gaps[numeric] = measured.gaps[among] > 0
    gaps[numeric] &= (measured.weight[among] > 0) | role["needed"][numeric]
    _refuse_extremes(data, mean, deviation, gaps)
    words = {}
    for column, spoken in worded.items():
        if numeric[column] and (texts := sorted(filter(None, spoken))):
            words[column] = tuple(texts)
            gaps[column] = measured.gaps[stored[column]] > sum(spoken[t].rows for t in texts)
    # Differences in the last bit or two are rounding, as between 0.3 and 0.1 + 0.2.
    deviation[deviation <= 2e-16 * np.abs(mean)] = 0
    constant = numeric & (deviation == 0) & ~gaps
    constant[list(words)] = False
    if not SEQUENTIAL.isdisjoint(data.kinds):
        constant &= [kind not in SEQUENTIAL for kind in data.kinds]

    levels, merged = {}, []
    for column in categories:
        exact = bool(role["categorical"][column])
        levels[column], any_merged = counts.to_levels(counted[column], exact=exact)
        merged += [data.names[column]] * any_merged
        constant[column] = levels[column].slots < 2
    constant &= ~role["needed"]
    used = wanted & ~constant
    rare = [c for c in levels if constant[c] and levels[c].pooled]
    constant[rare] = False

    names, kinds = data.names, data.kinds
    if (categorical & ~is_text).any():
        kinds = tuple("category" if c else kind for c, kind in zip(categorical, kinds, strict=True))
    if len(inputs) < len(names):
        names = tuple(names[column] for column in inputs.tolist())
        kinds = tuple(kinds[column] for column in inputs.tolist())
    levels = {int(np.searchsorted(inputs, c)): found for c, found in levels.items() if used[c]}
    learnt = Inputs(
        names,
        kinds,
        used[inputs],
        (mean * used)[inputs],
        (deviation * used)[inputs],
        gaps[inputs],
        levels,
        {int(np.searchsorted(inputs, c)): found for c, found in words.items()},
    )
    notices = [
        *_left_out(data.names, np.flatnonzero(constant).tolist(), "the same in every row"),
        *_left_out(data.names, rare, "no level is on 5 rows or more"),
    ]
    if merged:
        message = (
            "Spellings that differ only in case or outer spaces were merged in "
            f"{some(merged, len(merged))}; `categorical` keeps them apart."
        )
        notices.append(notice("merged_levels", message, merged))
    return learnt, notices


def _roles(
    names: tuple[str, ...], options: Options, asked: Mapping[str, Iterable[str | None]]
) -> dict[str, Mask]:
    given = {
        "label": (options.target, options.weight, options.group),
        "exclude": options.exclude,
        "include": options.include,
        "categorical": options.categorical,
        "category": (),
        "needed": (),
        **asked,
    }
    role = dict(zip(given, np.zeros((len(given), len(names)), bool), strict=True))
    listed = [(option, name) for option in given for name in given[option] if name is not None]
    place = {name: index for index, name in enumerate(names)} if listed else {}
    for option, name in listed:
        if name not in place:
            raise unknown_column(option, name, names)
        role[option][place[name]] = True
    if both := sorted(set(options.exclude) & set(options.include)):
        raise DataError("invalid_option", f"{some(both, len(both))} is in both exclude and include")
    return role


# The numbers' moments, each category's counts, and those of any words among numbers.
Survey = tuple[Moments, dict[int, Counts], dict[int, Counts]]


def _survey(unbalance: Floats | None, categories: list[int], piece: Piece) -> Survey:
    measured = moments.measure(piece.table.numbers, piece.weights)
    words = {position: counts.count(found) for position, found in piece.table.words.items()}
    return measured, _count(unbalance, categories, piece), words


def _count(unbalance: Floats | None, categories: list[int], piece: Piece) -> dict[int, Counts]:
    copies = None
    if categories and piece.weights is not None and unbalance is not None:
        given = piece.weights * unbalance[piece.labels]
        copies = np.where(np.abs(given - given.round()) < 1e-12 * given, given.round(), 1)
    return {at: counts.count(piece.table.column(at), copies, piece.weights) for at in categories}


def _merge(a: Survey, b: Survey) -> Survey:
    return moments.merge(a[0], b[0]), _merge_counts(a[1], b[1]), _merge_counts(a[2], b[2])


def _merge_counts(a: dict[int, Counts], b: dict[int, Counts]) -> dict[int, Counts]:
    return {column: counts.merge(a[column], b[column]) for column in a}


def _refuse_extremes(data: Labelled, mean: Floats, deviation: Floats, gaps: Mask) -> None:
    sound = (np.abs(mean) < 1e300) & (deviation < 1e300) & ((deviation > 1e-300) | (deviation == 0))
    if not sound.all():
        raise DataError(
            "not_finite",
            f"column {quote(data.names[sound.argmin()])} has a value that is infinite, or beyond "
            "1e±300; send finite numbers, or null for one that is unknown",
        )
    if data.sparse and gaps.any():
        raise DataError(
            "not_finite",
            f"column {quote(data.names[gaps.argmax()])} has a NaN; sparse data cannot have gaps",
        )


def _left_out(names: tuple[str, ...], columns: list[int], reason: str) -> list[Notice]:
    if not columns:
        return []
    dropped = [names[column] for column in columns]
    return [notice("dropped_column", f"Left out {some(dropped, len(dropped))}: {reason}.", dropped)]

"""Deciding what each input column is: a number, a category, or left out."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from core.arrays import Floats, Mask
from core.data import counts, moments
from core.data.counts import Counts
from core.data.labels import Labelled, Piece, unknown_column
from core.data.moments import Moments
from core.data.table import Numbers
from core.errors import DataError, quote, some
from core.formula.formula import read_formula
from core.formula.groups import learn_formula, roles
from core.notices import Notice, notice
from core.options import Options
from core.terms.encoding import Encoding
from core.terms.inputs import Inputs
from core.terms.registry import DEFAULT

_ID_NAME = re.compile(
    r"""^\s*(Unnamed:\ \d+)?\s*$  # blank, which pandas reads back as "Unnamed: 0"
    | ( (^|[^A-Za-z])(?i:id|index)  # the word, set apart
      | [a-z](I[Dd]|Index) | [A-Z](Id|Index)  # or marked by its case
      | (?i:customer|client|user|member|account|passenger|patient|person|student|employee
           |order|product|item|transaction|session|record|row)(?i:id|index)  # or run together
      )\s*$""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Columns:
    """The encoding in the caller's units, and what was decided on the way to it."""

    encoding: Encoding
    notices: list[Notice]


def learn_columns(data: Labelled, options: Options) -> Columns:
    """The terms that the options call for, learnt from the rows."""
    if options.formula is not None:
        formula = read_formula(options.formula)
        terms = formula.terms(data.names, options)
        inputs, notices = learn_inputs(data, options, roles(formula, terms, data.names, options))
        return Columns(learn_formula(data, inputs, formula, terms, options), notices)
    inputs, notices = learn_inputs(data, options, {})
    columns = np.flatnonzero(inputs.used)
    groups = (kind.learn(data, inputs, columns, options) for kind in DEFAULT)
    return Columns(Encoding(inputs, tuple(filter(None, groups))), notices)


def learn_inputs(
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
    protected = role["include"] | role["categorical"]
    categorical = wanted & (is_text | role["categorical"] | role["category"])
    numeric = wanted & ~categorical
    maybe_ids = [] if data.sparse else _maybe_ids(data, numeric & ~protected)

    categories = np.flatnonzero(categorical).tolist()
    # Fractional weights are no counts of rows, whatever their scale.
    unbalance = None if data.fractional else data.unbalance
    survey = partial(_survey, unbalance, {c: not protected[c] for c in categories}, maybe_ids)
    measured, counted = data.pieces.reduce(survey, _merge)
    ids = {c for c, found in counted.items() if found and found.never_repeats and not protected[c]}
    if again := [c for c in categories if c not in ids and (found := counted[c]) and found.partial]:
        recount = partial(_count, unbalance, dict.fromkeys(again, False))
        counted |= data.pieces.reduce(recount, _merge_counts)

    stored = np.cumsum(~is_text) - 1
    mean, deviation = np.zeros((2, len(data.names)))
    gaps = np.zeros(len(data.names), bool)
    among = stored[numeric]
    mean[numeric], deviation[numeric] = measured.mean[among], measured.deviation[among]
    gaps[numeric] = (measured.gaps[among] > 0) & (measured.weight[among] > 0)
    _refuse_extremes(data, mean, deviation, gaps)
    words = {}
    for column, spoken in data.pieces.reduce(_count_words, _merge_counts).items():
        if numeric[column] and spoken and (texts := sorted(filter(None, spoken.values))):
            words[column] = tuple(texts)
            gaps[column] = measured.gaps[stored[column]] > sum(spoken.values[t].rows for t in texts)
    # Differences in the last bit or two are rounding, as between 0.3 and 0.1 + 0.2.
    deviation[deviation <= 2e-16 * np.abs(mean)] = 0
    constant = numeric & (deviation == 0) & ~gaps
    constant[list(words)] = False

    levels, merged = {}, []
    for column in categories:
        if column not in ids and (found := counted[column]):
            exact = bool(role["categorical"][column])
            levels[column], any_merged = counts.to_levels(found, exact=exact)
            merged += [data.names[column]] * any_merged
            constant[column] = levels[column].slots < 2
    constant &= ~role["needed"]
    used = wanted & ~constant
    used[list(ids)] = False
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
        *_left_out(data.names, sorted(ids), "no value repeats, as with an ID (see `include`)"),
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
        raise DataError("bad_option", f"{some(both, len(both))} is in both exclude and include")
    return role


def _maybe_ids(data: Labelled, candidates: Mask) -> list[int]:
    return [
        column
        for column in np.flatnonzero(candidates).tolist()
        if _ID_NAME.search(data.names[column]) and data.kinds[column] == "number"
    ]


Survey = tuple[Moments, dict[int, Counts | None]]


def _survey(
    unbalance: Floats | None, categories: dict[int, bool], maybe_ids: list[int], piece: Piece
) -> Survey:
    counted = _count(unbalance, categories, piece)
    for position in maybe_ids:
        values = np.sort(piece.table.column(position)[0])
        values = values[~np.isnan(values)]
        distinct = (values[1:] > values[:-1]).all() and (values == np.floor(values)).all()
        first = Numbers(values[: counts.SKETCH].astype(float))
        counted[position] = counts.count(first) if distinct else None
    return moments.measure(piece.table.numbers, piece.weights), counted


def _count(
    unbalance: Floats | None, categories: dict[int, bool], piece: Piece
) -> dict[int, Counts | None]:
    copies = None
    if categories and piece.weights is not None and unbalance is not None:
        given = piece.weights * unbalance[piece.labels]
        copies = np.where(np.abs(given - given.round()) < 1e-12 * given, given.round(), 1)
    return {
        position: counts.count(piece.table.column(position), copies, piece.weights, sketch=sketch)
        for position, sketch in categories.items()
    }


def _count_words(piece: Piece) -> dict[int, Counts | None]:
    return {position: counts.count(words) for position, words in piece.table.words.items()}


def _merge(a: Survey, b: Survey) -> Survey:
    return moments.merge(a[0], b[0]), _merge_counts(a[1], b[1])


def _merge_counts(
    a: dict[int, Counts | None], b: dict[int, Counts | None]
) -> dict[int, Counts | None]:
    pairs = {column: (a[column], b[column]) for column in a}
    return {c: counts.merge(x, y) if x and y else None for c, (x, y) in pairs.items()}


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

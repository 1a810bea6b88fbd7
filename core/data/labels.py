"""Giving every row its class and weight."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Integers
from core.data.classes import check_classes, doubt_classes, merge_spellings, order_classes
from core.data.parts import Parts
from core.data.table import (
    Categories,
    Examples,
    Kind,
    Label,
    Numbers,
    Table,
    categorise,
)
from core.errors import DataError, near_miss, quote, some
from core.notices import Notice, notice
from core.options import Options


class Piece(NamedTuple):
    """Some rows, each with the index of its class and a positive weight (None: all 1).

    Rows that belong together share a number in `groups`.
    """

    table: Table
    labels: Integers
    weights: Floats | None
    groups: Integers | None = None

    def take(self, rows: Integers | slice) -> "Piece":
        weights = None if self.weights is None else self.weights[rows]
        groups = None if self.groups is None else self.groups[rows]
        return Piece(self.table.take(rows), self.labels[rows], weights, groups)


class Groups(NamedTuple):
    """How many there are; and for each piece, those of its groups that have rows elsewhere too."""

    size: int
    shared: list[Integers]


class Trials(NamedTuple):
    """Of rows that count successes and failures: how many, and Σ log(binomial coefficient)."""

    rows: int
    log_orders: float


@dataclass(frozen=True)
class Labelled:
    """Rows ready to learn from. `counts` is (pieces × classes) in rows; `weights` is by class.

    `support` is each class's weight before any `class_weight`: how much evidence it has.
    Whole weights count repeated rows; if any is `fractional`, only their ratios mean anything.
    """

    pieces: Parts[Piece]
    names: tuple[str, ...]
    kinds: tuple[Kind, ...]
    sparse: bool
    classes: tuple[Label, ...]
    counts: Integers
    weights: Floats
    support: Floats
    lightest: float
    fractional: bool
    notices: list[Notice]
    groups: Groups | None = None
    trials: Trials | None = None

    @property
    def rows(self) -> int:
        return int(self.counts.sum())

    @property
    def given_rows(self) -> int:
        """As the caller counts them: a row of counts is fitted as two."""
        return self.trials.rows if self.trials else self.rows

    @property
    def row_weight(self) -> float:
        """The weight that counts as one row's evidence."""
        return float(self.support.sum()) / self.rows if self.fractional else 1.0

    @property
    def unbalance(self) -> Floats:
        """By class, what turns a piece's weights back into those given, before `class_weight`."""
        return self.support / self.weights


class _Census(NamedTuple):
    header: tuple[tuple[str, ...], tuple[Kind, ...], bool]
    listed: bool
    rows: int
    levels: list[Label]
    counts: list[int]
    weights: list[float]
    lightest: float
    fractional: bool


def label(parts: Parts[Examples], options: Options, max_classes: int) -> Labelled:
    """Find the classes, and leave out the rows that have no label or no weight."""
    resolved = parts.map(partial(resolve, options.target, options.weight))
    censuses = resolved.reduce(partial(_count, max_classes), list.__add__)
    rows: Counter[Label] = Counter()
    for census in censuses:
        rows.update(dict(zip(census.levels, census.counts, strict=True)))
    rows = +rows
    spelling, notices = merge_spellings(rows, options.target, merge=not censuses[0].listed)
    classes = order_classes(set(spelling.values()), options.positive)
    check_classes(classes, rows.total(), max_classes)

    place = {name: index for index, name in enumerate(classes)}
    lookups = [[place.get(spelling.get(v, v), -1) for v in c.levels] for c in censuses]
    counts = np.zeros((len(censuses), len(classes)), int)
    support = np.zeros(len(classes))
    for row, census, lookup in zip(counts, censuses, lookups, strict=True):
        for index, count, weight in zip(lookup, census.counts, census.weights, strict=True):
            row[index] += count
            support[index] += weight
    if not 1e-100 < support.sum() < 1e100 or support.min() < 1e-15 * support.sum():
        raise DataError("bad_weight", "the weights are too extreme to add up; rescale them")
    sizes = dict(zip(classes, counts.sum(axis=0).tolist(), strict=True))
    notices += doubt_classes(sizes, options.target, options.positive)
    balance = support.mean() / support if options.class_weight else None
    if balance is not None:
        rarest = int(support.argmin())
        message = (
            f"`class_weight` fitted as if {quote(classes[rarest])} were {1 / len(classes):.3g} of "
            f"the rows, not {support[rarest] / support.sum():.3g}, so the probabilities are not "
            "the data's own. For true ones, leave it out and choose a `threshold`."
        )
        notices.append(notice("class_weight", message))
    if dropped := sum(census.rows for census in censuses) - rows.total():
        notices.append(dropped_rows(dropped, [options.target]))
    lightest = min(census.lightest for census in censuses)
    return Labelled(
        resolved.map_with(partial(to_piece, balance), lookups),
        *censuses[0].header,
        classes,
        counts,
        support if balance is None else support * balance,
        support,
        lightest if balance is None else lightest * balance.min(),
        any(census.fractional for census in censuses),
        notices,
    )


def dropped_rows(
    count: int, columns: Sequence[str | None], cause: str = "no label, or a weight of 0"
) -> Notice:
    """The notice that so many rows were left out."""
    subject = "1 row was" if count == 1 else f"{count:,} rows were"
    return notice("dropped_rows", f"{subject} left out for having {cause}.", filter(None, columns))


class Resolved(NamedTuple):
    table: Table
    labels: Categories
    weights: Floats | None
    listed: bool
    origins: Integers | None


def resolve(target: str | None, weight: str | None, examples: Examples) -> Resolved:
    """The labels and weights, wherever they were given; the table then binds by name."""
    table = examples.table
    if not table.named:
        table = replace(table, named=True)
    labels = examples.labels
    if (labels is None) == (target is None):
        raise DataError(
            "no_labels" if labels is None else "invalid_option",
            "give either `labels`, or `target` to name the column that holds them; "
            f"the columns are {some(table.names, len(table.names), 20)}",
        )
    if labels is None:
        column = _column(table, "target", target)
        if isinstance(column, Numbers) and np.isinf(column.values).any():
            raise DataError("not_finite", f"the target {quote(target)} has an infinite value")
        labels = categorise(column)
    for name, values in (("labels", labels.codes), ("weights", examples.weights)):
        if values is not None and len(values) != table.rows:
            raise DataError(
                "length_mismatch",
                f"there are {len(values):,} {name} for {table.rows:,} rows; give one for each row",
            )
    weights = weights_of(examples, weight)
    return Resolved(table, labels, weights, examples.labels is not None, examples.origins)


def weights_of(examples: Examples, weight: str | None, first_row: int = 0) -> Floats | None:
    """(rows,), from the column `weight` if one is named. `first_row` places a bad one."""
    weights = examples.weights
    if weight is not None:
        column = _column(examples.table, "weight", weight)
        if isinstance(column, Categories):
            raise DataError("invalid_value", f"the weight column {quote(weight)} must hold numbers")
        weights = np.ascontiguousarray(column.values)
    if weights is not None and not (sound := (weights >= 0) & (weights < 1e100)).all():
        row = sound.argmin()
        raise DataError(
            "not_finite" if np.isinf(weights[row]) else "bad_weight",
            f"row {first_row + row + 1} has the weight {weights[row]}; "
            "every weight must be a number from 0 to 1e100",
        )
    return weights


def to_piece(balance: Floats | None, resolved: Resolved, lookup: list[int]) -> Piece:
    """`lookup` gives each level's class, or -1 for a level that is no label."""
    labels = np.array([*lookup, -1], np.int32).take(resolved.labels.codes)
    piece = Piece(resolved.table, labels, resolved.weights, resolved.origins)
    kept = labels >= 0 if piece.weights is None else (labels >= 0) & (piece.weights > 0)
    if not kept.all():
        piece = piece.take(np.flatnonzero(kept))
    if balance is None:
        return piece
    weights = balance[piece.labels]
    return piece._replace(weights=weights if piece.weights is None else weights * piece.weights)


def _column(table: Table, option: str, name: str | None) -> Numbers | Categories:
    if name not in table.names:
        raise unknown_column(option, str(name), table.names)
    return table.column(table.names.index(name))


def unknown_column(option: str, name: str, names: Sequence[str]) -> DataError:
    """The error for an option that names no column."""
    hint = column_hint(name, names)
    return DataError("unknown_column", f"{option} names {quote(name)}, which is no column; {hint}")


def column_hint(name: str, names: Sequence[str]) -> str:
    """The column that a wrong name was likely meant for, or else a list of them."""
    if meant := near_miss(name, names[:5000]):
        return f"did you mean {quote(meant)}?"
    return f"the columns are {some(names, len(names), 20)}"


def _count(max_classes: int, resolved: Resolved) -> list[_Census]:
    table, (codes, levels), weights, listed, _ = resolved
    if len(levels) > 20 * max_classes:
        check_classes(tuple(levels), len(codes), max_classes)
    shifted = codes + np.intp(1)
    counts = np.bincount(
        shifted if weights is None else shifted[weights > 0], None, len(levels) + 1
    )
    totals = counts if weights is None else np.bincount(shifted, weights, len(levels) + 1)
    lightest = 1.0 if weights is None else float(weights.min(where=weights > 0, initial=np.inf))
    fractional = weights is not None and bool((weights % 1)[codes >= 0].any())
    header = (table.names, table.kinds, table.sparse)
    tallies = (counts[1:].tolist(), totals[1:].tolist())
    return [_Census(header, listed, table.rows, list(levels), *tallies, lightest, fractional)]

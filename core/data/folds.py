"""Folds and samples that are the same on every run, however the rows are cut into pieces.

Folds are stratified by class or, where rows have groups, made of whole groups.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from core.arrays import Floats, Integers
from core.data.labels import Groups, Labelled, Piece
from core.data.parts import Parts
from core.errors import DataError, quote


def rows_before(data: Labelled) -> list[Integers]:
    """For each piece, the rows of each class in the pieces before it."""
    return list(np.cumsum(data.counts, axis=0) - data.counts)


def assign(labels: Integers, groups: Integers | None, before: Integers, folds: int) -> Integers:
    """Each row's fold, (rows,). `before` is (classes,), the rows of each that come earlier.

    Without groups, each run of `folds` rows of a class is dealt out, from a scrambled first fold.
    """
    if groups is not None:
        return groups % folds
    counts = np.bincount(labels, minlength=len(before))
    order = np.argsort(labels.astype(np.int16 if len(before) < 2**15 else int), kind="stable")
    rank = np.empty(len(labels), np.int64)
    rank[order] = np.arange(len(labels)) + np.repeat(before - (np.cumsum(counts) - counts), counts)
    deal = (rank // folds + 7919 * labels + 1).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    deal = (deal ^ (deal >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9) >> np.uint64(33)
    return (rank + deal.astype(np.int64)) % folds  # type: ignore[no-any-return]


def hold_out(data: Labelled, fold: int, folds: int) -> tuple[Labelled, Parts[Piece]]:
    """The rows outside one fold, ready to learn from, and those in it."""
    rest, held = (
        data.pieces.map_with(partial(_take, fold, folds, inside), rows_before(data))
        for inside in (False, True)
    )
    kept = _recounted(data, rest)
    if not kept.weights.all():
        raise DataError(
            "class_too_small",
            f"class {quote(data.classes[kept.weights.argmin()])} is in too few groups to be on "
            "both sides of every fold; add groups that have it, or leave out `folds`",
        )
    groups = data.groups and Groups(int(_renumbered(data.groups.size, fold, folds)), [])
    return replace(kept, groups=groups), held


def thin(data: Labelled, rates: Floats) -> Labelled:
    """About `rates`, (classes,), of each class's rows, evenly spread. Weights stay as they are."""
    if (rates >= 1).all():
        return data
    firsts = [int(before.sum()) for before in rows_before(data)]
    return _recounted(data, data.pieces.map_with(partial(_thin, rates), firsts))


def most(data: Labelled) -> int:
    """The most folds that there are rows of every class, and groups, for."""
    rows = int(data.counts.sum(axis=0).min())
    return min(rows, data.groups.size) if data.groups else rows


def require_rows(data: Labelled, least: int, purpose: str) -> None:
    """Refuse a class of under `least` rows, which the option `purpose` needs."""
    counts = data.counts.sum(axis=0)
    if counts.min() < least:
        rows = "1 row" if counts.min() == 1 else f"{counts.min()} rows"
        raise DataError(
            "class_too_small",
            f"class {quote(data.classes[counts.argmin()])} has {rows}, and {purpose} needs at "
            f"least {least} of each class; add rows, or leave the option out",
        )


def _take(fold: int, folds: int, inside: bool, piece: Piece, before: Integers) -> Piece:
    chosen = (assign(piece.labels, piece.groups, before, folds) == fold) == inside
    piece = piece.take(np.flatnonzero(chosen))
    if piece.groups is None:
        return piece
    return piece._replace(groups=_renumbered(piece.groups, fold, folds))


def _thin(rates: Floats, piece: Piece, first: int) -> Piece:
    # Multiples of the golden ratio fill the unit interval evenly, and keep step with no period.
    chances = np.arange(first, first + len(piece.labels)) * (5**0.5 / 2 - 0.5) % 1
    return piece.take(np.flatnonzero(chances < rates.take(piece.labels)))


def _recounted(data: Labelled, pieces: Parts[Piece]) -> Labelled:
    census = pieces.reduce(partial(_census, len(data.classes)), list.__add__)
    counts, by_piece = map(np.array, zip(*census, strict=True))
    weights = by_piece.sum(axis=0)
    support = weights * data.unbalance
    return replace(data, pieces=pieces, counts=counts, weights=weights, support=support)


def _renumbered(groups: Integers | int, fold: int, folds: int) -> Integers:
    """Group numbers without the gaps that a fold leaves, so that they can be dealt out again."""
    return np.asarray(groups - (groups - fold + folds - 1) // folds)


def _census(classes: int, piece: Piece) -> list[tuple[Integers, Floats]]:
    weights = np.bincount(piece.labels, piece.weights, classes).astype(float)
    return [(np.bincount(piece.labels, minlength=classes), weights)]

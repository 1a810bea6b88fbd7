"""Stratified folds that are the same on every run, however the rows are cut into pieces."""

import numpy as np

from core.arrays import Integers
from core.data.labels import Labelled
from core.errors import DataError, quote


def rows_before(data: Labelled) -> list[Integers]:
    """For each piece, the rows of each class in the pieces before it."""
    return list(np.cumsum(data.counts, axis=0) - data.counts)


def assign(labels: Integers, before: Integers, folds: int) -> Integers:
    """Each run of `folds` rows of a class is dealt out, from a scrambled first fold."""
    counts = np.bincount(labels, minlength=len(before))
    order = np.argsort(labels.astype(np.int16 if len(before) < 2**15 else int), kind="stable")
    rank = np.empty(len(labels), np.int64)
    rank[order] = np.arange(len(labels)) + np.repeat(before - (np.cumsum(counts) - counts), counts)
    deal = (rank // folds + 7919 * labels + 1).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    deal = (deal ^ (deal >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9) >> np.uint64(33)
    return (rank + deal.astype(np.int64)) % folds  # type: ignore[no-any-return]


def require_rows(data: Labelled, least: int, purpose: str) -> None:
    counts = data.counts.sum(axis=0)
    if counts.min() < least:
        rows = "1 row" if counts.min() == 1 else f"{counts.min()} rows"
        raise DataError(
            "class_too_small",
            f"class {quote(data.classes[counts.argmin()])} has {rows}, and {purpose} needs at "
            f"least {least} of each class; add rows, or leave the option out",
        )

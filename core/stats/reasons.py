"""Each row's largest contributions."""

from typing import NamedTuple

import numpy as np

from core.arrays import Csr, Floats, Integers
from core.stats.explanation import Explanation


class Reasons(NamedTuple):
    """Both are (rows × count), largest first. `columns` index an explanation's.

    A sparse row may have fewer entries than that, and then ends in -1 and NaN.
    """

    columns: Integers
    values: Floats


def largest(explanation: Explanation, predicted: Integers, count: int) -> Reasons:
    """The `count` furthest from zero; past two classes, of each row's `predicted` class (rows,)."""
    by_class, count = explanation.contributions, min(count, len(explanation.columns))
    chosen = predicted if len(by_class) > 1 else np.zeros(len(predicted), int)
    if isinstance(by_class, list):
        return _of_sparse(by_class, chosen, count)
    values = by_class[chosen, np.arange(len(chosen))]
    columns = np.argsort(-np.abs(values), axis=1, kind="stable")[:, :count]
    return Reasons(columns, np.take_along_axis(values, columns, axis=1))


def _of_sparse(by_class: list[Csr], chosen: Integers, count: int) -> Reasons:
    found = Reasons(np.full((len(chosen), count), -1), np.full((len(chosen), count), np.nan))
    for index in np.unique(chosen):
        rows = np.flatnonzero(chosen == index)
        own = by_class[index][rows]
        row = np.repeat(np.arange(len(rows)), np.diff(own.indptr))
        order = np.lexsort((-np.abs(own.data), row))
        rank = np.arange(len(row)) - own.indptr[row]
        top = rank < count
        found.columns[rows[row[top]], rank[top]] = own.indices[order[top]]
        found.values[rows[row[top]], rank[top]] = own.data[order[top]]
    return found

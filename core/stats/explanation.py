"""Each input column's part in a row's log-odds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.arrays import Csr, Floats
from core.terms.encoding import Encoded, Encoding


@dataclass(frozen=True)
class Explanation:
    """`baseline[k] + contributions[k][row].sum()` is classifier k's score for the row.

    A contribution is measured from the column's training average, and a product's is shared
    equally among its factors. Sparse rows are measured from zero, so that they stay sparse.
    """

    columns: tuple[str, ...]
    baseline: Floats
    contributions: Floats | list[Csr]


def explain(
    encoding: Encoding, encoded: Encoded, intercepts: Floats, weights: Sequence[Floats]
) -> Explanation:
    """`intercepts` is (classifiers,), and `weights` holds each group's `scoring_weights`."""
    columns = tuple(encoding.required)
    if encoding.keeps_sparse and encoded.cells.table.sparse:
        sparse = [encoded.blocks[0].matrix.multiply(row).tocsr() for row in weights[0]]
        return Explanation(columns, intercepts, sparse)

    place = np.cumsum(encoding.used) - 1
    baseline = intercepts.copy()
    contributions = np.zeros((len(intercepts), encoded.cells.rows, len(columns)))
    fixed = [np.ones((1, offset.width)) for offset in encoding.offsets]
    groups = (*encoding.groups, *encoding.offsets)
    for group, block, own in zip(groups, encoded.blocks, [*weights, *fixed], strict=True):
        baseline += group.average(own)
        places = place[group.columns] if len(group.columns) < len(columns) else slice(None)
        contributions[:, :, places] += group.contributions(block, own)
    return Explanation(columns, baseline, contributions)


def join(parts: list[Explanation]) -> Explanation:
    """The explanations of consecutive batches, as one."""
    first = parts[0]
    if len(parts) == 1:
        return first
    contributions = np.concatenate([part.contributions for part in parts], axis=1)
    return Explanation(first.columns, first.baseline, contributions)

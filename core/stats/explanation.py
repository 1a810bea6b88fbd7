"""Each input column's part in a row's log-odds."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Csr, Floats
from core.matrix.design import Codes, Design
from core.terms.encoding import Encoding


@dataclass(frozen=True)
class Explanation:
    """`baseline[k] + contributions[k][row].sum()` is classifier k's score for the row.

    A contribution is measured from the column's training average, and a product's is shared
    equally among its factors. Sparse rows are measured from zero, so that they stay sparse.
    """

    columns: tuple[str, ...]
    baseline: Floats
    contributions: Floats | list[Csr]


def explain(encoding: Encoding, design: Design, weights: Floats) -> Explanation:
    """`weights` are in design order, followed by those of the spare slots."""
    columns = tuple(encoding.required)
    if design.rest is not None and not isinstance(design.rest, Codes):
        sparse = [design.rest.matrix.multiply(row[1:]).tocsr() for row in weights]
        return Explanation(columns, weights[:, 0], sparse)

    numeric, first_slot = encoding.numeric, encoding.first_slot
    place = np.cumsum(encoding.used) - 1
    average = np.zeros(first_slot - 1)
    average[: len(numeric)] = ((encoding.mean - encoding.centre) / encoding.scale)[numeric]
    for index, monomial in enumerate(encoding.products, len(numeric)):
        average[index] = average[list(monomial)].prod()
    effects = (design.dense - average) * weights[:, None, 1:first_slot]
    baseline = weights[:, 0] + weights[:, 1:first_slot] @ average

    contributions = np.zeros((len(weights), len(design.dense), len(columns)))
    contributions[:, :, place[numeric]] = effects[:, :, : len(numeric)]
    for index, monomial in enumerate(encoding.products, len(numeric)):
        for factor in monomial:
            contributions[:, :, place[numeric[factor]]] += effects[:, :, index] / len(monomial)
    flags = effects[:, :, len(numeric) + len(encoding.products) :]
    contributions[:, :, place[numeric[encoding.flagged]]] += flags
    if design.rest is not None:
        averages = weights[:, encoding.width + 1 :: 2]
        levels = weights[:, first_slot:].take(design.rest.slots, axis=1)
        contributions[:, :, place[encoding.categorical]] = levels - averages[:, None]
        baseline += averages.sum(axis=1)
    return Explanation(columns, baseline, contributions)


def join(parts: list[Explanation]) -> Explanation:
    """The explanations of consecutive runs of rows, as one."""
    first = parts[0]
    if len(parts) == 1:
        return first
    contributions = np.concatenate([part.contributions for part in parts], axis=1)
    return Explanation(first.columns, first.baseline, contributions)

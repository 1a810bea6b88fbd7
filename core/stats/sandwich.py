"""The middle of the sandwich estimator: Σ s sᵀ over independent units, rows or groups of rows.

s is a unit's gradient of the weighted loss, for some of the classifiers side by side.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import sparse

from core.arrays import Csr, Floats, Integers, Mask
from core.data.labels import Labelled
from core.matrix.blocks import Dense
from core.objective.kernels import Batch, Batches
from core.objective.loss import Loss
from core.objective.objective import Objective


@dataclass(frozen=True)
class _Gradients:
    """A row for each of `units`. The columns that `is_dense` does not mark stay sparse."""

    units: Integers
    is_dense: Mask
    dense: Floats
    rest: Csr

    def outer_products(self) -> Floats:
        cross, own = self.rest.T @ self.dense, (self.rest.T @ self.rest).toarray()
        products = np.block([[self.dense.T @ self.dense, cross.T], [cross, own]])
        places = (~self.is_dense).argsort(kind="stable").argsort()
        return products[np.ix_(places, places)]

    def take(self, rows: Mask) -> "_Gradients":
        return _Gradients(self.units[rows], self.is_dense, self.dense[rows], self.rest[rows])


class _Sums(NamedTuple):
    """The products of the units that are complete, and the gradients so far of the others."""

    products: Floats
    unfinished: list[_Gradients]


@dataclass(frozen=True)
class _Kernel:
    loss: Loss
    theta: Floats
    classifiers: Sequence[int]
    repeats: Floats | None  # By class, what turns a row's weight into its number of repeats.

    def over_rows(self, batches: Batches) -> _Sums:
        products = (self._gradients(batch).outer_products() for batch in batches)
        return _Sums(reduce(np.add, products, np.zeros(1)), [])

    def over_groups(self, batches: Batches, shared: Integers) -> _Sums:
        if not batches:
            return _Sums(np.zeros(1), [])
        (groups,) = _added([self._gradients(batch) for batch in batches])
        elsewhere = np.isin(groups.units, shared)
        return _Sums(groups.take(~elsewhere).outer_products(), [groups.take(elsewhere)])

    def _gradients(self, batch: Batch) -> _Gradients:
        design = batch.design
        slopes = batch.weigh(self.loss.losses(design.scores(self.theta), batch.targets)[1])
        if self.repeats is not None and batch.weights is not None:
            slopes /= np.sqrt(batch.weights * self.repeats[batch.labels])
        units, by_unit = _indicator(
            np.arange(design.rows) if batch.groups is None else batch.groups
        )
        blocks = [Dense(np.ones((design.rows, 1))), *(block for block, _ in design.spans)]
        dense, rest = [], [sparse.csr_array((len(units), 0))]
        for classifier in self.classifiers:
            weighted = sparse.csr_array(by_unit * slopes[classifier])
            dense += [weighted @ block.values for block in blocks if isinstance(block, Dense)]
            rest += [weighted @ block.matrix for block in blocks if not isinstance(block, Dense)]
        is_dense = np.repeat([isinstance(b, Dense) for b in blocks], [b.width for b in blocks])
        is_dense = np.tile(is_dense, len(self.classifiers))
        return _Gradients(units, is_dense, np.hstack(dense), sparse.hstack(rest, "csr"))


def gradient_products(
    data: Labelled, objective: Objective, theta: Floats, classifiers: Sequence[int], repeats: bool
) -> Floats:
    """Σ s sᵀ at θ (K × terms), as a square of side len(classifiers) × terms.

    Without groups, a row of weight w is one unit; or, with `repeats`, w independent ones.
    """
    counted = data.unbalance if repeats and not data.groups else None
    kernel = _Kernel(objective.loss, objective.widen(theta), classifiers, counted)
    if data.groups:
        by_piece = objective.pieces.map_with(kernel.over_groups, data.groups.shared)
        sums = by_piece.reduce(_Sums._make, _merge)
    else:
        sums = objective.pieces.reduce(kernel.over_rows, _merge)
    products: Floats = sum((part.outer_products() for part in sums.unfinished), sums.products)
    if objective.free is None:
        return products
    free = (objective.shape.width * np.arange(len(classifiers))[:, None] + objective.free).ravel()
    return products.take(free, axis=0).take(free, axis=1)


def _merge(a: _Sums, b: _Sums) -> _Sums:
    return _Sums(a.products + b.products, _added(a.unfinished + b.unfinished))


def _added(parts: list[_Gradients]) -> list[_Gradients]:
    """At most one, with a row for each distinct unit."""
    if len(parts) < 2:
        return parts
    units, by_unit = _indicator(np.concatenate([part.units for part in parts]))
    dense, rest = np.vstack([p.dense for p in parts]), sparse.vstack([p.rest for p in parts], "csr")
    return [_Gradients(units, parts[0].is_dense, by_unit @ dense, by_unit @ rest)]


def _indicator(units: Integers) -> tuple[Integers, Csr]:
    """The distinct units, and the (distinct × rows) matrix that adds up the rows of each."""
    distinct, index = np.unique(units, return_inverse=True)
    entries = np.ones(len(units)), (index, np.arange(len(units)))
    return distinct, sparse.csr_array(entries, (len(distinct), len(units)))

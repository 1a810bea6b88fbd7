"""Firth's bias-reduced objective: J less half the log-determinant of the information, over m."""

from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from math import inf
from operator import add

import numpy as np
from scipy.linalg import lapack

from core.arrays import Floats
from core.errors import DataError
from core.objective.cost_model import CostModel
from core.objective.kernels import Batch, Batches
from core.objective.loss import Logistic, sigmoid
from core.objective.objective import Objective, Point

# A step may move a row's log-odds this far, or by half the largest log-odds if that is more.
_LONGEST_MOVE = 5.0


@dataclass(frozen=True, eq=False)
class FirthObjective(Objective):
    """For two classes, so θ is (1 × terms).

    Its gradient is J's with each row's leverage added to its weight, half for either class. Its
    Hessian is taken to be that of the same weights, which is exact for a row with a term to itself.
    J's own would be far too flat wherever weights are smaller than leverages.
    """

    @classmethod
    def of(cls, objective: Objective) -> "FirthObjective":
        """An unpenalised objective with the term added; a DataError if it is singular."""
        whole = replace(objective, sample=None)
        firth = cls(*(getattr(whole, field.name) for field in fields(whole)))
        if not abs(firth.evaluate(firth.null).cost) < inf:
            message = (
                "the terms are too close to collinear for firth; exclude some, or lower degree"
            )
            raise DataError("singular", message)
        return firth

    @property
    def bounded(self) -> bool:
        return True

    @cached_property
    def cost_model(self) -> CostModel:
        """Every evaluation takes a Hessian, so one more costs little beside it."""
        return super().cost_model._replace(
            separate=1, exact=1, favours_half_the_rows=False, levels=None
        )

    def evaluate(self, theta: Floats) -> Point:
        _, cost, gradient = super().evaluate(theta)
        log_volume, root = self._information(theta)
        if root is None or not cost < inf:
            return Point(theta, inf, gradient)
        # Measured from θ = 0, where the information is greatest, the term is never negative,
        # and does not depend on the columns' units.
        cost += (self._greatest_log_volume - log_volume) / self.total_weight
        extra = self.pieces.reduce(partial(_penalty_gradient, self.widen(theta), root), add)
        return Point(theta, cost, gradient + self._narrow(extra))

    def hessians(self, theta: Floats, *, joint: bool = False, single: bool = False) -> Floats:
        root, pieces = self._information(theta)[1], self.pieces
        if root is not None:
            pieces = pieces.map(partial(_add_leverages, self.widen(theta), root))
        return Objective.hessians(replace(self, pieces=pieces), theta)

    def longest_step(self, theta: Floats, direction: Floats) -> float:
        """A light row that overshoots barely raises J, but the determinant is lost in rounding."""
        allowed = max(_LONGEST_MOVE, self.largest_change(np.zeros_like(theta), theta) / 2)
        return allowed / max(self.largest_change(theta, direction), 1e-300)

    def _information(self, theta: Floats) -> tuple[float, Floats | None]:
        """Half its log-determinant, and R (terms × width) with RᵀR its inverse, if it has one."""
        factor, failed = lapack.dpotrf(super().hessians(theta)[0])
        if failed:
            return -inf, None
        root = self.widen(lapack.dtrtri(factor)[0].T / np.sqrt(self.total_weight))
        return float(np.log(factor.diagonal()).sum()), root

    @cached_property
    def _greatest_log_volume(self) -> float:
        return self._information(np.zeros_like(self.null))[0]


def _penalty_gradient(theta: Floats, root: Floats, batches: Batches) -> Floats:
    """Σ leverageᵢ (hᵢ - ½) xᵢ."""
    gradient = np.zeros(theta.shape)
    for batch in batches:
        scores = batch.design.scores(theta)
        slopes = leverages(scores, root, batch) * (sigmoid(scores) - 0.5)
        gradient += batch.design.transposed_times(slopes)
    return gradient


def _add_leverages(theta: Floats, root: Floats, batches: Batches) -> Batches:
    return [
        batch._replace(
            weights=leverages(batch.design.scores(theta), root, batch)[0]
            + (1 if batch.weights is None else batch.weights)
        )
        for batch in batches
    ]


def leverages(scores: Floats, root: Floats, batch: Batch) -> Floats:
    """The hat matrix's diagonal, (1 × rows); `root` is R, with RᵀR the inverse information."""
    variances = np.zeros(len(batch.labels))
    for start in range(0, len(root), 64):
        variances += np.square(batch.design.times(root[start : start + 64])).sum(axis=0)
    return batch.weigh(Logistic(2).curvatures(scores) * variances)

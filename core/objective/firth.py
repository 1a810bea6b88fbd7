"""Firth's bias-reduced objective: J less half the log-determinant of the information, over m."""

from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from math import inf
from operator import add

import numpy as np
from scipy.linalg import lapack

from core.arrays import Floats
from core.errors import DataError
from core.objective.kernels import Shard
from core.objective.loss import sigmoid
from core.objective.objective import Objective, Point


@dataclass(frozen=True, eq=False)
class FirthObjective(Objective):
    """The Hessian is left as J's, which the added term barely changes."""

    @classmethod
    def of(cls, objective: Objective) -> "FirthObjective":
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

    def evaluate(self, theta: Floats) -> Point:
        _, cost, gradient = super().evaluate(theta)
        factor, failed = lapack.dpotrf(self.hessians(theta)[0])
        if failed or not cost < inf:
            return Point(theta, inf, gradient)
        # Measured from θ = 0, where the information is greatest, the term is never negative,
        # and does not depend on the columns' units.
        cost += (self._greatest_volume - np.log(factor.diagonal()).sum()) / self.total_weight
        root = self.widen(lapack.dtrtri(factor)[0].T / np.sqrt(self.total_weight))
        pull = self.shards.reduce(partial(_leverage_pull, self.widen(theta), root), add)
        return Point(theta, float(cost), gradient + self._narrow(pull))

    @cached_property
    def _greatest_volume(self) -> float:
        return float(np.linalg.slogdet(self.hessians(np.zeros_like(self.null))[0])[1] / 2)


def _leverage_pull(theta: Floats, root: Floats, shard: Shard) -> Floats:
    """Σ leverageᵢ (hᵢ - ½) xᵢ, where rootᵀ·root is the inverse of the information."""
    pull = np.zeros(theta.shape)
    for block in shard:
        chance = sigmoid(block.design.times(theta))
        spread = np.zeros(len(block.labels))
        for start in range(0, len(root), 64):
            spread += np.square(block.design.times(root[start : start + 64])).sum(axis=0)
        leverage = block.weigh(chance * (1 - chance) * spread)
        pull += block.design.transposed_times(leverage * (chance - 0.5))
    return pull

"""J and its derivatives, as sums over pieces. Solvers see this and never the data.

    J(θ) = (1/m) Σ wᵢ loss(θᵀxᵢ, yᵢ) + ½ Σ l2ⱼ θⱼ² + Σ l1ⱼ |θⱼ|

θ is (classifiers × terms), with the intercept first. The penalty vectors already hold the 1/m
and each column's unit. Gradients, vectors and steps have θ's shape.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import inf
from operator import add, itemgetter
from typing import Literal, NamedTuple, Self

import numpy as np

from core.arrays import Floats, Integers
from core.data.parts import Parts
from core.objective import kernels
from core.objective.cost_model import CostModel, Shape, estimate_costs
from core.objective.kernels import Batches
from core.objective.loss import Loss


class Point(NamedTuple):
    """`gradient` leaves out the l1 penalty, which has none at zero."""

    theta: Floats
    cost: float
    gradient: Floats


class Sample(NamedTuple):
    """Some of the rows, reweighted to stand for all; no weight grew more than `inflation` times.

    `variances` are those of the design's columns in the sample.
    """

    pieces: Parts[Batches]
    rows: int
    inflation: float
    variances: Floats


@dataclass(frozen=True, eq=False)
class Objective:
    """`free` lists the design columns that θ covers (None: all); the others are held at zero.

    `null` is the best θ with no features, `null_cost` its cost, and `lightest` the least weight.
    """

    pieces: Parts[Batches]
    shape: Shape
    loss: Loss
    total_weight: float
    lightest: float
    l2: Floats
    l1: Floats | None
    free: Integers | None
    null: Floats
    null_cost: float
    sample: Sample | None = None

    @cached_property
    def penalised(self) -> bool:
        return self.l1 is not None or bool(self.l2.any())

    @property
    def bounded(self) -> bool:
        """Whether a finite optimum exists whatever the data."""
        return self.penalised

    @cached_property
    def cost_model(self) -> CostModel:
        # The l1 solvers need the whole of a Hessian.
        shape = self.shape if self.l1 is None else self.shape._replace(levels=None)
        return estimate_costs(shape, len(self.null), len(self.l2), self.loss.coupled)

    def evaluate(self, theta: Floats) -> Point:
        """J and its gradient, in one pass over the rows."""
        sums = partial(kernels.cost_and_gradient, self.loss, self.widen(theta))
        total, gradient = self.pieces.reduce(sums, kernels.add)
        cost, gradient = total / self.total_weight, self._narrow(gradient)
        if self.penalised:
            ridge = self.l2 * theta
            cost += 0.5 * float(np.vdot(ridge, theta))
            gradient += ridge
        if self.l1 is not None:
            cost += float((np.abs(theta) @ self.l1).sum())
        return Point(theta, cost, gradient)

    def mean_loss(self, theta: Floats) -> float:
        """J without its penalties."""
        sums = partial(kernels.cost, self.loss, self.widen(theta))
        return self.pieces.reduce(sums, float.__add__) / self.total_weight

    def hessian_times(self, theta: Floats, vector: Floats) -> Floats:
        """The Hessian at θ times `vector`, in one pass."""
        sums = partial(kernels.hessian_times, self.loss, self.widen(theta), self.widen(vector))
        return self._narrow(self.pieces.reduce(sums, add)) + self.l2 * vector

    def hessian_arrowhead(self, theta: Floats) -> tuple[Floats, Floats]:
        """Each classifier's Hessian's first row, and its diagonal, both of θ's shape."""
        sums = partial(kernels.hessian_arrowhead, self.loss, self.widen(theta))
        first, diagonal = self._narrow(self.pieces.reduce(sums, add))
        return first, diagonal + self.l2

    def hessians(self, theta: Floats, *, joint: bool = False, single: bool = False) -> Floats:
        """(classifiers × terms × terms) or, if `joint` and they are coupled, (1 × n × n) for all n.

        `single` allows single precision.
        """
        joint = joint and self.loss.coupled
        outputs, terms = theta.shape
        # Picking columns copies them, which pays only if it leaves most of them behind.
        picked = self.free if 1.5 * terms < self.shape.width else None
        sums = partial(kernels.hessians, self.loss, self.widen(theta), picked, single, joint)
        grams = self.pieces.reduce(sums, _add_into)
        if picked is None and self.free is not None:
            grams = grams.take(self.free, axis=1).take(self.free, axis=2)
        grams *= 1 / self.total_weight
        if self.penalised:
            grams.reshape(len(grams), -1)[:outputs, :: terms + 1] += self.l2
        if not joint:
            return grams
        whole = np.empty((outputs, terms, outputs, terms))
        each = np.arange(outputs)
        first, second = np.triu_indices(outputs, 1)
        whole[each, :, each] = grams[:outputs]
        whole[first, :, second] = whole[second, :, first] = -grams[outputs:]
        return whole.reshape(1, theta.size, theta.size)

    def bordered_hessians(
        self, theta: Floats, levels: slice
    ) -> tuple[slice, Floats, Floats, Floats]:
        """Each classifier's Hessian in parts, around the design columns of a category's `levels`.

        Gives the n terms that those are; their diagonal (classifiers × n); their rows in the r
        other terms (classifiers × n × r); and the Hessian of those (classifiers × r × r).
        """
        sums = partial(kernels.bordered_hessians, self.loss, self.widen(theta), levels)
        parts = self.pieces.reduce(sums, kernels.add)
        diagonal, border, rest = (part / self.total_weight for part in parts)
        own = levels
        if self.free is not None:
            free = np.isin(np.arange(self.shape.width), self.free)
            own, others = (
                slice(*self.free.searchsorted([levels.start, levels.stop])),
                np.delete(free, levels),
            )
            rest, border = rest[:, others][:, :, others], border[:, free[levels]][:, :, others]
            diagonal = diagonal[:, free[levels]]
        rest += np.diag(np.delete(self.l2, own))
        return own, diagonal + self.l2[own], border, rest

    def largest_change(self, theta: Floats, step: Floats) -> float:
        """The furthest that `step` moves any row's log-odds from θ."""
        moves = partial(kernels.largest_change, self.loss, self.widen(theta), self.widen(step))
        return self.pieces.reduce(moves, max)

    def longest_step(self, theta: Floats, direction: Floats) -> float:
        """The largest multiple of `direction` that a line search from θ may try."""
        return inf

    def restrict(self, terms: Integers) -> Self:
        """The objective over some of its terms, the intercept among them."""
        free = terms if self.free is None else self.free[terms]
        l1 = None if self.l1 is None else self.l1[terms]
        return replace(self, l2=self.l2[terms], l1=l1, free=free, null=self.null[:, terms])

    @cached_property
    def estimate(self) -> "Objective | None":
        """The same objective, estimated from the sample."""
        if self.sample is None:
            return None
        shape = self.shape._replace(rows=self.sample.rows)
        return replace(self, pieces=self.sample.pieces, shape=shape, sample=None)

    def halved(self) -> Self:
        """The same objective, estimated from every other batch."""
        pieces = self.pieces.map(itemgetter(slice(None, None, 2)))
        return replace(self, pieces=pieces, total_weight=self.total_weight / 2)

    def passes(self, other: "Objective", hessian: Literal["separate", "exact"]) -> float:
        """What another objective's Hessian costs, in passes over this one's data."""
        passes: float = getattr(other.cost_model, hessian)
        return passes * other.cost_model.pass_time / self.cost_model.pass_time

    def widen(self, theta: Floats) -> Floats:
        """θ over all the design's columns, (classifiers × width)."""
        if self.free is None:
            return theta
        wide = np.zeros((len(theta), self.shape.width))
        wide[:, self.free] = theta
        return wide

    def _narrow(self, sums: Floats) -> Floats:
        return (sums if self.free is None else sums[..., self.free]) / self.total_weight


def _add_into(a: Floats, b: Floats) -> Floats:
    return np.add(a, b, out=a if a.flags.writeable else None)

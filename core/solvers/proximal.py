"""Proximal Newton for the l1 penalty: minimise J's quadratic model exactly, on a working set.

A term that has overshot has next to no curvature, so the model sends it arbitrarily far, and no
shortening of the whole step mends that. A step that fails is damped instead, as in
Levenberg-Marquardt: the model's diagonal is raised, and lowered again with each success.
"""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Integers, Mask
from core.objective.objective import Objective, Point
from core.solvers import orthant
from core.solvers.cholesky import Cholesky
from core.solvers.convergence import check_convergence, subgradient
from core.solvers.curvature import L1_JITTER
from core.solvers.line_search import ROUNDING
from core.solvers.run import Run, Solution

# Past this many passes for the working set's Hessian, a method that needs none is quicker.
# Sparse columns are seldom much correlated, which suits that method.
_BUDGET, _SPARSE_BUDGET = 150, 2
# A Hessian over all the terms outlasts one over a working set, so it is worth a few passes.
_CHEAP = 5
_GOOD_PROGRESS = 0.2


class _Model(NamedTuple):
    """Hessians over some terms, and the cost at which they were taken."""

    terms: Integers
    hessians: Floats
    cost: float

    def minimum(self, l1: Floats, point: Point, damping: Floats) -> tuple[Floats, float]:
        """The model's best θ, with `damping` added to its diagonal; and the first-order gain."""
        whole = np.broadcast_arrays(point.gradient, point.theta, l1, damping)
        sides = (side[:, self.terms].reshape(len(self.hessians), -1) for side in whole)
        found = [_minimise(*system) for system in zip(self.hessians, *sides, strict=True)]
        target = point.theta.copy()
        target[:, self.terms] = np.reshape(found, (len(target), -1))
        shrinkage = ((np.abs(point.theta) - np.abs(target)) @ l1).sum()
        return target, float(shrinkage - np.vdot(point.gradient, target - point.theta))


def resume(objective: Objective, l1: Floats, point: Point, run: Run) -> Solution:
    """Minimise J from `point`, whose cost `run` has recorded; `l1` is (terms,)."""
    threshold, sampled, model, last_gain = run.threshold(objective), True, None, np.inf
    budget = _SPARSE_BUDGET if objective.shape.sparse else _BUDGET
    damping = np.zeros_like(point.theta)
    while not run.over(objective, point):
        terms = _working_set(l1, point)
        if model is None or point.cost < 0.97 * model.cost or not np.isin(terms, model.terms).all():
            if objective.passes((sampled and objective.estimate) or objective, "exact") <= _CHEAP:
                terms = np.arange(len(l1))
            narrow = objective.restrict(terms)
            source = (sampled and narrow.estimate) or narrow
            if objective.passes(source, "exact") > budget:
                return orthant.resume(objective, l1, point, run)
            single = sampled and source.cost_model.favours_single_precision
            hessians = source.hessians(point.theta[:, terms], joint=True, single=single)
            model = _Model(terms, hessians, point.cost)
        target, gain = model.minimum(l1, point, damping)
        if abs(gain) <= 2 * threshold * point.cost:
            if not run.certify:
                break
            if (check := check_convergence(objective, point, run.aim)).within(run.aim, point):
                return run.finish(objective, point, check)
        trial = _try(objective, point, target, gain)
        misled = trial is None
        for boost in 10.0 ** np.arange(1, 12):
            if trial:
                break
            damping = boost * damping if damping.any() else _first_damping(objective)
            trial = _try(objective, point, *model.minimum(l1, point, damping))
        if not trial:
            break
        if misled or gain > _GOOD_PROGRESS * last_gain:
            # A model that misleads may have come from a sample that missed something.
            sampled, model = sampled and not misled and len(run.history) < 10, None
        point, last_gain, damping = trial, gain, damping / 10
        run.record(point.cost)
    return run.finish(objective, point)


def _try(objective: Objective, point: Point, target: Floats, gain: float) -> Point | None:
    """The target, or a point well on the way to it, if that lowers J enough."""
    if not -ROUNDING * point.cost < gain < 100 * point.cost:
        return None
    if objective.loss.coupled:
        # Nothing else stops the intercepts from drifting off together.
        target[:, 0] -= target[:, 0].mean()
    for length in (1, 1 / 3):
        trial = objective.evaluate(point.theta + length * (target - point.theta))
        if trial.cost <= point.cost * (1 + ROUNDING) - 1e-4 * length * gain:
            return trial
    return None


def _first_damping(objective: Objective) -> Floats:
    """A small share of the curvature at θ = 0, which no overshoot has flattened."""
    return 1e-4 * objective.hessian_arrowhead(np.zeros_like(objective.null))[1]


def _working_set(l1: Floats, point: Point) -> Integers:
    """The terms in use, and the worst violators of optimality among the rest."""
    active = point.theta.any(axis=0) | (l1 == 0)
    violation = np.abs(subgradient(l1, point)[0]).max(axis=0) * ~active / np.where(active, 1, l1)
    room = min(max(200, int(active.sum())), np.count_nonzero(violation))
    active[np.argsort(-violation)[:room]] = True
    return np.flatnonzero(active)


def _minimise(
    hessian: Floats, gradient: Floats, start: Floats, l1: Floats, damping: Floats
) -> Floats:
    """Coordinate descent picks the signs, and a Newton step on that face does the rest."""
    x, slope = start.copy(), gradient.copy()
    hessian = hessian + np.diag(damping + L1_JITTER * hessian.diagonal())
    diagonal = hessian.diagonal()
    solved = False
    for _ in range(100):
        face = (x != 0) | (l1 == 0)
        joining = ~face & (np.abs(slope) > l1 * (1 + 1e-11))
        if solved and not joining.any():
            break
        for j in np.flatnonzero((face | joining) & (diagonal > 0)).tolist():
            side = x[j] * diagonal[j] - slope[j]
            new = (side - min(max(side, -l1[j]), l1[j])) / diagonal[j]
            if new != x[j]:
                slope += (new - x[j]) * hessian[j]
                x[j] = new
        # A sweep would put back the term that a short step has just zeroed, again and again.
        for _ in range(len(x)):
            if solved := _step_on_face(hessian, slope, x, l1, (x != 0) | (l1 == 0)):
                break
    return x


def _step_on_face(hessian: Floats, slope: Floats, x: Floats, l1: Floats, face: Mask) -> bool:
    """Move `x` and `slope` towards the face's minimum; true if no sign stood in the way."""
    rows = hessian[face]
    block, here = rows[:, face], x[face]
    side = slope[face] + l1[face] * np.sign(here)
    step = -Cholesky(block).solve(side)
    crossing = (here * (here + step) < 0) & (l1[face] > 0)
    if crossing.any():
        meets = np.full(len(here), np.inf)
        meets[crossing] = -here[crossing] / step[crossing]
        # Stopping at the first sign change always gains; zeroing several at once is tried first.
        for length in (*(t for t in (1, 0.5, 0.1) if t > meets.min()), meets.min()):
            move = np.where(meets <= length, -here, length * step)
            if side @ move + 0.5 * move @ block @ move < 0:
                break
        step = move
    x[face] += step
    slope += step @ rows
    return not crossing.any()

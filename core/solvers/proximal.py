"""Proximal Newton for the l1 penalty: minimise J's quadratic model exactly, on a working set."""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Integers, Mask
from core.objective.objective import Objective, Point
from core.solvers import orthant
from core.solvers.convergence import judge, steepest
from core.solvers.curvature import back_substitute, cholesky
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

    def minimum(self, l1: Floats, point: Point) -> Floats:
        starts = point.theta[:, self.terms]
        sides = (
            point.gradient[:, self.terms],
            starts,
            np.broadcast_to(l1[self.terms], starts.shape),
        )
        systems = zip(
            self.hessians, *(s.reshape(len(self.hessians), -1) for s in sides), strict=True
        )
        target = point.theta.copy()
        target[:, self.terms] = np.reshape([_minimise(*system) for system in systems], starts.shape)
        return target


def resume(objective: Objective, l1: Floats, point: Point, run: Run) -> Solution:
    bar, sampled, model, last_gain = run.bar(objective), True, None, np.inf
    budget = _SPARSE_BUDGET if objective.shape.sparse else _BUDGET
    while not run.over(objective, point):
        terms = _working_set(l1, point)
        if model is None or point.cost < 0.97 * model.cost or not np.isin(terms, model.terms).all():
            if objective.passes((sampled and objective.estimate) or objective, "exact") <= _CHEAP:
                terms = np.arange(len(l1))
            narrow = objective.restrict(terms)
            source = (sampled and narrow.estimate) or narrow
            if objective.passes(source, "exact") > budget:
                return orthant.resume(objective, l1, point, run)
            rough = sampled and source.effort.favours_single_precision
            hessians = source.hessians(point.theta[:, terms], joint=True, rough=rough)
            model = _Model(terms, hessians, point.cost)
        target = model.minimum(l1, point)
        if objective.loss.coupled:
            # Nothing else stops the intercepts from drifting off together.
            target[:, 0] -= target[:, 0].mean()
        gain = -float(
            np.vdot(point.gradient, target - point.theta)
            + ((np.abs(target) - np.abs(point.theta)) @ l1).sum()
        )
        if sampled and not abs(gain) < 10 * point.cost:
            # Single precision can leave a model with no minimum.
            sampled, model = False, None
            continue
        if gain <= 2 * bar * point.cost:
            if not run.certify:
                break
            if (verdict := judge(objective, point, run.aim)).within(run.aim, point):
                return run.finish(objective, point, verdict)
        length = 1.0
        trial = objective.evaluate(target)
        while not trial.cost <= point.cost * (1 + ROUNDING) - 1e-4 * length * gain:
            # A model that misleads came from a sample that missed something.
            sampled, model, length = False, None, length / 3
            if length < 1e-12:
                return run.finish(objective, point)
            trial = objective.evaluate(point.theta + length * (target - point.theta))
        if gain > _GOOD_PROGRESS * last_gain:
            sampled, model = sampled and len(run.history) < 10, None
        point, last_gain = trial, gain
        run.record(point.cost)
    return run.finish(objective, point)


def _working_set(l1: Floats, point: Point) -> Integers:
    """The terms in use, and the most eager of those that want to join them."""
    active = point.theta.any(axis=0) | (l1 == 0)
    eagerness = np.abs(steepest(l1, point)[0]).max(axis=0) * ~active / np.where(active, 1, l1)
    room = min(max(200, int(active.sum())), np.count_nonzero(eagerness))
    active[np.argsort(-eagerness)[:room]] = True
    return np.flatnonzero(active)


def _minimise(hessian: Floats, gradient: Floats, start: Floats, l1: Floats) -> Floats:
    """Coordinate descent picks the signs, and a Newton step on that face does the rest."""
    x, slope = start.copy(), gradient.copy()
    bends = hessian.diagonal()
    solved = False
    for _ in range(100):
        face = (x != 0) | (l1 == 0)
        joining = ~face & (np.abs(slope) > l1 * (1 + 1e-11))
        if solved and not joining.any():
            break
        for j in np.flatnonzero((face | joining) & (bends > 0)).tolist():
            pull = x[j] * bends[j] - slope[j]
            new = (pull - min(max(pull, -l1[j]), l1[j])) / bends[j]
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
    pull = slope[face] + l1[face] * np.sign(here)
    step = -back_substitute(cholesky(block)[0], pull)
    crossing = (here * (here + step) < 0) & (l1[face] > 0)
    if crossing.any():
        meets = np.full(len(here), np.inf)
        meets[crossing] = -here[crossing] / step[crossing]
        # Stopping at the first sign change always gains; zeroing several at once is tried first.
        for length in (*(t for t in (1, 0.5, 0.1) if t > meets.min()), meets.min()):
            move = np.where(meets <= length, -here, length * step)
            if pull @ move + 0.5 * move @ block @ move < 0:
                break
        step = move
    x[face] += step
    slope += step @ rows
    return not crossing.any()

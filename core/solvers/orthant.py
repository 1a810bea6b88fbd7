"""Orthant-wise L-BFGS (OWL-QN), for l1 problems with too many active terms for a Hessian."""

from collections import deque
from dataclasses import replace

import numpy as np

from core.arrays import Floats
from core.objective.objective import Objective, Point
from core.solvers import curvature
from core.solvers.convergence import check_convergence, subgradient
from core.solvers.line_search import ROUNDING
from core.solvers.quasi_newton import QuasiNewton
from core.solvers.run import Run, Solution

_MEMORY = 8
_RESCALE_EVERY = 10


def resume(objective: Objective, l1: Floats, point: Point, run: Run) -> Solution:
    """Minimise J from `point`, whose cost `run` has recorded; `l1` is (terms,)."""
    updates: deque[tuple[Floats, Floats]] = deque(maxlen=_MEMORY)
    scaling = curvature.diagonal(objective, point.theta)
    threshold = run.threshold(objective)
    while not run.over(objective, point):
        gradient, face = subgradient(l1, point)
        method = QuasiNewton(_MEMORY)
        for step, change in updates:
            method.remember(step * face, change * face)
        direction = method.direction(gradient, _capped(scaling, l1, point).on(face))
        if -0.5 * np.vdot(gradient, direction) <= threshold * point.cost:
            if not run.certify:
                break
            if (check := check_convergence(objective, point, run.aim)).within(run.aim, point):
                return run.finish(objective, point, check)
            threshold /= 10
        found = _search(objective, l1, point, gradient, direction)
        if found is None:
            if not updates:
                break
            updates.clear()
            continue
        updates.append((found.theta - point.theta, found.gradient - point.gradient))
        point = found
        run.record(point.cost)
        if len(run.history) % _RESCALE_EVERY == 0:
            scaling = curvature.diagonal(objective, point.theta)
    return run.finish(objective, point)


def _capped(scaling: curvature.Diagonal, l1: Floats, point: Point) -> curvature.Diagonal:
    """A term that overshot has almost no curvature, yet needs to move no further than to zero."""
    overshot = (point.theta != 0) & (np.abs(point.gradient) < l1 / 2)
    most = np.divide(np.abs(point.theta), l1, np.full(overshot.shape, np.inf), where=overshot)
    return replace(scaling, inverse=np.minimum(scaling.inverse, most))


def _search(
    objective: Objective, l1: Floats, point: Point, gradient: Floats, direction: Floats
) -> Point | None:
    """Backtrack along a path on which a coefficient that would change sign stops at zero."""
    signs = np.where(point.theta == 0, -np.sign(gradient), np.sign(point.theta))
    for length in 0.4 ** np.arange(30):
        theta = point.theta + length * direction
        theta[(theta * signs <= 0) & (l1 > 0)] = 0
        promised = float(np.vdot(gradient, theta - point.theta))
        if promised < 0:
            trial = objective.evaluate(theta)
            if trial.cost <= point.cost * (1 + ROUNDING) + 1e-4 * promised:
                return trial
    return None

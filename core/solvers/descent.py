"""The loop of the line-search methods, which differ in how they choose a direction.

Directions are scaled by a `Curvature`. That is a change of variables which makes the columns'
units and correlations harmless, and leaves each method what it is.
"""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from core.arrays import Floats
from core.objective.objective import Objective, Point
from core.solvers import curvature
from core.solvers.convergence import NEGLIGIBLE, check_convergence
from core.solvers.curvature import Curvature, Factored
from core.solvers.line_search import extrapolate, search
from core.solvers.run import Run, Solution

_RESCALE_EVERY = 100


class Method(Protocol):
    """A rule for directions. A step must cut the slope to `wolfe_curvature` of what it was."""

    wolfe_curvature: float

    def direction(self, gradient: Floats, scaling: Curvature) -> Floats:
        """A step (classifiers × terms), whose length is the method's best guess."""

    def update(self, before: Point, after: Point, length: float) -> None:
        """The line search took `length` times the last direction."""

    def reset(self) -> None:
        """Drop what earlier steps have taught."""


# Given the new point and the gain last predicted: new scaling, or None to keep the old.
Rescale = Callable[[Point, float], Curvature | None]


def solve(objective: Objective, start: Floats, run: Run, method: Method) -> Solution:
    """Run a textbook method from `start` (classifiers × terms), rescaling now and then."""

    def rescale(point: Point, gain: float) -> Curvature | None:
        due = len(run.history) % _RESCALE_EVERY == 0
        return curvature.affordable(objective, point.theta, _RESCALE_EVERY) if due else None

    point = objective.evaluate(start)
    run.record(point.cost)
    scaling = curvature.affordable(objective, np.zeros_like(start), 10 * _RESCALE_EVERY)
    return descend(objective, point, run, method, scaling, rescale, take_newton_steps=False)


def descend(
    objective: Objective,
    point: Point,
    run: Run,
    method: Method,
    scaling: Curvature,
    rescale: Rescale,
    *,
    take_newton_steps: bool,
) -> Solution:
    """Minimise J from `point`, whose cost `run` has recorded, with `scaling` as preconditioner.

    With `take_newton_steps`, the Newton step of a convergence test is taken rather than wasted.
    """
    threshold = run.threshold(objective)
    floor = 0 if objective.bounded else NEGLIGIBLE * objective.null_cost
    stuck, last_gain = False, None
    while not run.over(objective, point):
        direction = method.direction(point.gradient, scaling)
        gain = -0.5 * float(np.vdot(point.gradient, direction))
        nearly_there = gain <= max(threshold * point.cost, floor)
        if last_gain is not None and not nearly_there and (fresh := rescale(point, last_gain)):
            scaling, last_gain = fresh, None
            if isinstance(fresh, Factored) or not take_newton_steps:
                method.reset()
            continue
        last_gain = None
        if stuck or nearly_there:
            if not run.certify:
                break
            check = check_convergence(objective, point, run.aim, scaling)
            if check.unbounded and (lower := extrapolate(objective, point, check.step)):
                point, scaling = lower, curvature.affordable(objective, lower.theta, _RESCALE_EVERY)
                method.reset()
                run.record(point.cost)
                continue
            if check.unbounded or check.within(run.aim, point):
                return (run.polish if take_newton_steps else run.finish)(objective, point, check)
            scaling = check.curvature
            if check.exact or stuck:
                method.reset()
            else:
                threshold /= 10
            direction = (
                check.step if take_newton_steps else method.direction(point.gradient, scaling)
            )
        found = search(objective, point, direction, method.wolfe_curvature)
        if found is None:
            if stuck:
                break
            stuck = True
            continue
        method.update(point, *found)
        point, stuck, last_gain = found[0], False, gain
        run.record(point.cost)
    return run.finish(objective, point)

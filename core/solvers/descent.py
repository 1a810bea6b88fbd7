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
from core.solvers.convergence import NEGLIGIBLE, judge
from core.solvers.curvature import Curvature, Factored
from core.solvers.line_search import leap, search
from core.solvers.run import Run, Solution

_RESCALE_EVERY = 100


class Method(Protocol):
    flatness: float

    def direction(self, gradient: Floats, scaling: Curvature) -> Floats:
        """A step, whose length is the method's best guess."""

    def learn(self, before: Point, after: Point, length: float) -> None:
        """The line search took `length` times the last direction."""

    def forget(self) -> None: ...


# Given the new point and the gain last predicted: new scaling, or None to keep the old.
Rescale = Callable[[Point, float], Curvature | None]


def solve(objective: Objective, start: Floats, run: Run, method: Method) -> Solution:
    """Run a method as the textbook has it, restarting with new scaling now and then."""

    def rescale(point: Point, gain: float) -> Curvature | None:
        due = len(run.history) % _RESCALE_EVERY == 0
        return curvature.affordable(objective, point.theta, _RESCALE_EVERY) if due else None

    point = objective.evaluate(start)
    run.record(point.cost)
    scaling = curvature.affordable(objective, np.zeros_like(start), 10 * _RESCALE_EVERY)
    return descend(objective, point, run, method, scaling, rescale, use_verdicts=False)


def descend(
    objective: Objective,
    point: Point,
    run: Run,
    method: Method,
    scaling: Curvature,
    rescale: Rescale,
    *,
    use_verdicts: bool,
) -> Solution:
    """With `use_verdicts`, the Newton step of a convergence test is taken rather than wasted."""
    bar = run.bar(objective)
    floor = 0 if objective.bounded else NEGLIGIBLE * objective.null_cost
    stuck = False
    while not run.over(objective, point):
        direction = method.direction(point.gradient, scaling)
        gain = -0.5 * float(np.vdot(point.gradient, direction))
        if stuck or gain <= max(bar * point.cost, floor):
            if not run.certify:
                break
            verdict = judge(objective, point, run.aim, scaling)
            if verdict.unbounded and (lower := leap(objective, point, verdict.step)):
                point, scaling = lower, curvature.affordable(objective, lower.theta, _RESCALE_EVERY)
                method.forget()
                run.record(point.cost)
                continue
            if verdict.unbounded or verdict.within(run.aim, point):
                return (run.polish if use_verdicts else run.finish)(objective, point, verdict)
            scaling = verdict.curvature
            if verdict.exact or stuck:
                method.forget()
            else:
                bar /= 10
            direction = verdict.step if use_verdicts else method.direction(point.gradient, scaling)
        found = search(objective, point, direction, method.flatness)
        if found is None:
            if stuck:
                break
            stuck = True
            continue
        method.learn(point, *found)
        point, stuck = found[0], False
        run.record(point.cost)
        if (fresh := rescale(point, gain)) is not None:
            scaling = fresh
            if isinstance(fresh, Factored) or not use_verdicts:
                method.forget()
    return run.finish(objective, point)

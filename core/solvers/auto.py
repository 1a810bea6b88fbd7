"""The tuned path, which spends as few passes over the data as it can.

It starts from a sample's optimum, and runs L-BFGS on exact gradients, scaled by a Hessian that is
renewed only when slow progress has cost as much as a new one would.
"""

from dataclasses import replace
from math import inf

from core.arrays import Floats
from core.objective.objective import Objective, Point
from core.solvers import curvature, proximal
from core.solvers.curvature import Curvature, Diagonal
from core.solvers.descent import descend
from core.solvers.quasi_newton import QuasiNewton
from core.solvers.run import OnIteration, Run, Solution

_FIRST_HESSIAN_PASSES = 40
_GOOD_PROGRESS = 0.05
_MEMORY = 6
# A Hessian is stale once the cost has fallen below this share of what it was.
_MOVED = 0.9


def solve(objective: Objective, start: Floats, run: Run) -> Solution:
    """The first iteration is the jump to a good start, unless `start` is one already."""
    point = objective.evaluate(start) if start.any() or not run.max_iter else None
    run.record(point.cost if point else objective.loss.zero_cost())
    if point is None or (point.cost > objective.null_cost and run.max_iter):
        point = _good_start(objective)
        run.record(point.cost)
    return _resume(objective, point, run)


def approach(
    objective: Objective, start: Floats | None, aim: float, report: OnIteration | None = None
) -> Floats:
    """A θ at a relative gap of about `aim`, for uses that need no proof of it."""
    run = Run(200, aim, report, certify=False)
    point = _good_start(objective) if start is None else objective.evaluate(start)
    run.record(point.cost)
    return _resume(objective, point, run).theta


def _resume(objective: Objective, point: Point, run: Run) -> Solution:
    if objective.l1 is not None:
        return proximal.resume(objective, objective.l1, point, run)
    scaling = curvature.affordable(objective, point.theta, _FIRST_HESSIAN_PASSES)
    renewal = _Renewal(objective, point, scaling)
    return descend(objective, point, run, QuasiNewton(_MEMORY), scaling, renewal, use_verdicts=True)


def _good_start(objective: Objective) -> Point:
    if objective.sample and (estimate := objective.estimate):
        # A sample may be separated where the data is not; a faint ridge keeps its optimum near.
        variances = objective.sample.variances
        ridge = variances if objective.free is None else variances[objective.free]
        ridge = ridge * objective.null_cost / (4 * len(objective.null) * estimate.shape.rows)
        estimate = replace(estimate, l2=estimate.l2 + ridge)
        noise = objective.null.shape[1] / estimate.shape.rows
        point = objective.evaluate(approach(estimate, objective.null, noise / 30))
        if point.cost < objective.null_cost:
            return point
    return objective.evaluate(objective.null)


class _Renewal:
    def __init__(self, objective: Objective, point: Point, scaling: Curvature) -> None:
        self._objective = objective
        self._factored = not isinstance(scaling, Diagonal)
        self._cost = point.cost
        self._gain = inf
        self._since_any = self._since_full = 0

    def __call__(self, point: Point, gain: float) -> Curvature | None:
        objective, effort = self._objective, self._objective.effort
        slow, self._gain = gain > _GOOD_PROGRESS * self._gain, gain
        moved = point.cost < _MOVED * self._cost
        self._since_any += 1
        self._since_full += 1
        if not (slow or moved):
            return None
        if self._since_full >= (effort.exact if objective.loss.coupled else inf) + 2:
            fresh: Curvature = curvature.factored(objective, point.theta, joint=True)
            self._since_full = 0
        elif self._since_full + 1 >= effort.separate and self._worth_full(moved):
            fresh = curvature.factored(objective, point.theta)
            self._since_full = 0
        elif moved and (objective.sample or (not self._factored and self._since_any >= 4)):
            fresh = curvature.affordable(objective, point.theta, self._since_any + 1)
            if self._factored and isinstance(fresh, Diagonal):
                return None
        else:
            return None
        self._factored = not isinstance(fresh, Diagonal)
        self._cost, self._gain, self._since_any = point.cost, inf, 0
        return fresh

    def _worth_full(self, moved: bool) -> bool:
        """Separate Hessians never suit coupled classes well, so new ones cure only staleness."""
        return moved or not (self._objective.loss.coupled and self._factored)

"""When L-BFGS gets a new preconditioner, and which.

An iteration costs about one pass over the data. So a Hessian that costs n passes is computed once
n iterations have run without one, and then only if progress is slow or the old one is stale. Time
lost either way, by waiting or by computing it, is at most about that of the better choice.
"""

from math import inf

from core.arrays import Floats
from core.objective.objective import Objective, Point
from core.solvers import curvature
from core.solvers.curvature import Curvature, Diagonal

# Progress is slow if an iteration's predicted gain is over this share of the one before.
_SLOW = 0.05
# A preconditioner is stale once the cost has fallen below this share of what it was.
_STALE = 0.9
_DIAGONAL_LIFETIME = 4


class Renewal:
    """Called after each iteration but the last; gives a new preconditioner, if one is due."""

    _last_gain: float
    _age: int

    def __init__(self, objective: Objective, point: Point, scaling: Curvature) -> None:
        self._objective = objective
        self._since_hessian = 0
        self._adopt(scaling, point)

    def __call__(self, point: Point, gain: float) -> Curvature | None:
        slow, stale = gain > _SLOW * self._last_gain, point.cost < _STALE * self._cost
        self._last_gain = gain
        self._age += 1
        self._since_hessian += 1
        fresh = self._from_all_rows(point.theta, stale) if slow or stale else None
        if fresh:
            self._since_hessian = 0
        elif stale:
            fresh = self._estimated(point.theta)
        if fresh:
            self._adopt(fresh, point)
        return fresh

    def _adopt(self, scaling: Curvature, point: Point) -> None:
        self._is_diagonal = isinstance(scaling, Diagonal)
        self._cost, self._last_gain, self._age = point.cost, inf, 0

    def _from_all_rows(self, theta: Floats, stale: bool) -> Curvature | None:
        """The joint Hessian of coupled classes, or one for each classifier, if it is due."""
        objective = self._objective
        costs, coupled = objective.cost_model, objective.loss.coupled
        if coupled and self._since_hessian >= costs.exact + 2:
            return curvature.factored(objective, theta, joint=True)
        # Separate Hessians never suit coupled classes well, so new ones cure only staleness.
        helps = stale or self._is_diagonal or not coupled
        if helps and self._since_hessian + 1 >= costs.separate:
            return curvature.factored(objective, theta)
        return None

    def _estimated(self, theta: Floats) -> Curvature | None:
        """The sample's Hessian, or a new diagonal; never a diagonal in place of a Hessian."""
        if not (self._objective.sample or (self._is_diagonal and self._age >= _DIAGONAL_LIFETIME)):
            return None
        fresh = curvature.affordable(self._objective, theta, self._age + 1)
        return fresh if self._is_diagonal or not isinstance(fresh, Diagonal) else None

"""Gradient descent: with a line search, or by the literal update θ := θ − α ∇J(θ)."""

from math import isfinite

from core.arrays import Floats
from core.errors import DataError
from core.objective.objective import Objective, Point
from core.solvers.convergence import check_convergence
from core.solvers.curvature import Curvature
from core.solvers.run import Run, Solution


class SteepestDescent:
    wolfe_curvature = 0.5

    def __init__(self) -> None:
        self._rate = 1.0

    def direction(self, gradient: Floats, scaling: Curvature) -> Floats:
        return -self._rate * scaling.solve(gradient)

    def update(self, before: Point, after: Point, length: float) -> None:
        self._rate *= length

    def reset(self) -> None:
        self._rate = 1.0


def solve_literally(objective: Objective, start: Floats, run: Run, rate: float) -> Solution:
    """θ := θ − `rate` ∇J(θ) from `start` (classifiers × terms); a DataError if it diverges."""
    point = objective.evaluate(start)
    run.record(point.cost)
    next_test = 0
    while not run.spent and isfinite(point.cost):
        before, point = point, objective.evaluate(point.theta - rate * point.gradient)
        run.record(point.cost)
        # The gap is at least the last gain, and tests are spaced out because they cost a Hessian.
        if 0 <= before.cost - point.cost <= run.aim * point.cost and len(run.history) > next_test:
            next_test = len(run.history) * 11 // 10
            check = check_convergence(objective, point, run.aim)
            if check.within(run.aim, point):
                return run.finish(objective, point, check)
    if not point.cost <= 2 * run.history[0]:
        end = f"{point.cost:.4g}" if isfinite(point.cost) else "infinity"
        raise DataError(
            "diverged",
            f"with learning_rate {rate:g} the cost rose from {run.history[0]:.4g} to {end}; "
            "lower learning_rate, or omit it to let a line search choose each step",
        )
    return run.finish(objective, point)

"""Newton's method, with a line search."""

from core.arrays import Floats
from core.objective.objective import Objective
from core.solvers.convergence import by_newton_step
from core.solvers.line_search import extrapolate, search
from core.solvers.run import Run, Solution

# Past this many passes for one Hessian, the step comes from Hessian products instead.
_BUDGET = 500


def solve(objective: Objective, start: Floats, run: Run) -> Solution:
    """Minimise J from `start` (classifiers × terms), until `run` says to stop."""
    point = objective.evaluate(start)
    run.record(point.cost)
    while not run.over(objective, point):
        check = by_newton_step(objective, point, run.aim, budget=_BUDGET)
        if check.within(run.aim, point):
            return run.polish(objective, point, check)
        if check.unbounded:
            lower = extrapolate(objective, point, check.step)
        else:
            lower, _ = search(objective, point, check.step) or (None, 0)
        if lower is None:
            return run.finish(objective, point, check)
        point = lower
        run.record(point.cost)
    return run.finish(objective, point)

"""Newton's method, with a line search."""

from core.arrays import Floats
from core.convergence import by_newton_step
from core.objective import Objective, Point
from core.solvers.line_search import search
from core.solvers.run import Run, Solution

# Past this many passes for one Hessian, the step comes from Hessian products instead.
_BUDGET = 500


def solve(objective: Objective, start: Floats, run: Run) -> Solution:
    point = objective.evaluate(start)
    run.record(point.cost)
    return resume(objective, point, run)


def resume(objective: Objective, point: Point, run: Run) -> Solution:
    while not run.over(objective, point):
        verdict = by_newton_step(objective, point, run.aim, budget=_BUDGET)
        if verdict.unbounded or verdict.within(run.aim, point):
            return run.polish(objective, point, verdict)
        found = search(objective, point, verdict.step)
        if found is None:
            return run.finish(objective, point, verdict)
        point = found[0]
        run.record(point.cost)
    return run.finish(objective, point)

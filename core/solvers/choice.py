"""The solvers by name."""

from core.arrays import Floats
from core.objective.objective import Objective
from core.options import Solver
from core.solvers import auto, descent, gradient_descent, newton
from core.solvers.conjugate_gradient import ConjugateGradient
from core.solvers.quasi_newton import QuasiNewton
from core.solvers.run import Run, Solution


def solve(
    objective: Objective, start: Floats, run: Run, solver: Solver, learning_rate: float | None
) -> Solution:
    """Minimise J from `start` (classifiers × terms); `learning_rate` is for "gd" alone."""
    method: descent.Method
    match solver:
        case "auto":
            return auto.solve(objective, start, run)
        case "newton":
            return newton.solve(objective, start, run)
        case "gd" if learning_rate is not None:
            return gradient_descent.solve_literally(objective, start, run, learning_rate)
        case "gd":
            method = gradient_descent.SteepestDescent()
        case "cg":
            method = ConjugateGradient()
        case "bfgs":
            method = QuasiNewton(memory=None)
        case "lbfgs":
            method = QuasiNewton(memory=10)
    return descent.solve(objective, start, run, method)

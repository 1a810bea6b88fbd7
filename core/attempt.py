"""Posing and solving the problem under one choice of penalty."""

from dataclasses import dataclass, replace

import numpy as np

from core import policy
from core.data.labels import Labelled
from core.objective.firth import FirthObjective
from core.objective.loss import loss_for
from core.objective.objective import Objective
from core.objective.problem import Problem, in_raw_units, pose
from core.options import Options
from core.policy import Penalty
from core.progress import Reporter
from core.solvers import auto
from core.solvers.choice import solve
from core.solvers.convergence import NEGLIGIBLE, TOLERANCE
from core.solvers.run import OnIteration, Run, Solution
from core.solvers.tuning import tune
from core.stats.coefficients import starting_point
from core.stats.separation import Separation, describe
from core.terms.encoding import Encoding

# Up to this size, full precision costs too little time to notice.
_SMALL_CELLS = 500_000
_ROUGH_AIM, _MOST_ROUGH_ITERATIONS = 1e-5, 1_000


@dataclass(frozen=True)
class Attempt:
    """`penalty` has any "cv" replaced by the strength that was chosen."""

    problem: Problem
    penalty: Penalty
    solution: Solution
    separation: Separation | None


@np.errstate(over="ignore", invalid="ignore")  # Solvers step back from what is not finite.
def attempt_fit(
    data: Labelled, encoding: Encoding, penalty: Penalty, options: Options, reporter: Reporter
) -> Attempt:
    """Tune any strength, and solve. An unpenalised fit is also checked for separation."""
    loss = loss_for(len(data.classes), options.scheme)
    standardize = penalty.standardize and penalty.applies
    problem = pose(data, encoding, loss, standardize=standardize, penalised=penalty.applies)
    l2, l1, start = penalty.l2, penalty.l1, None
    if l2 == "cv" or l1 == "cv":
        l2, l1, start = tune(data, problem, l2, l1, reporter)
        penalty = penalty._replace(l2=l2, l1=l1)

    separation = None
    if not (penalty.applies or options.firth):
        # Whether an optimum exists is a fact about the data, so `auto` settles it for any solver.
        steering = (options.max_iter, options.tol, options.initial_coefficients)
        as_asked = options.solver == "auto" and steering == (None, None, None)
        report = reporter.iteration if as_asked else reporter.heartbeat
        run = run_for(problem.objective, options if as_asked else Options(), report)
        solution = auto.solve(problem.objective, np.zeros_like(problem.objective.null), run)
        separation = describe(data, problem, solution)
        is_final = separation and (options.inference or policy.leaves_penalty_open(options))
        if as_asked or is_final:
            return Attempt(problem, penalty, solution, separation)

    if options.learning_rate is not None:
        problem = in_raw_units(problem, data, encoding)
    objective = problem.penalise(problem.objective, l2, l1)
    if options.firth:
        objective = FirthObjective.of(objective)
    if start is not None and not options.steering:
        # A strength that was found roughly does not repay the last digits, nor their proof.
        run = Run(_MOST_ROUGH_ITERATIONS, _ROUGH_AIM, reporter.iteration, certify=False)
        solution = replace(auto.solve(objective, start, run), converged=not run.spent)
        return Attempt(problem, penalty, solution, None)
    if start is None:
        start = starting_point(problem, objective, options)
    run = run_for(objective, options, reporter.iteration)
    solution = solve(objective, start, run, options.solver, options.learning_rate)
    return Attempt(problem, penalty, solution, separation)


def run_for(objective: Objective, options: Options, report: OnIteration) -> Run:
    """When to stop, as the options and the problem's size have it."""
    shape = objective.shape
    small = shape.rows * (shape.dense + shape.stored) * objective.loss.outputs <= _SMALL_CELLS
    aim = NEGLIGIBLE if small or options.inference else TOLERANCE
    if options.firth:
        # Steps converge only linearly here, so the last digits have to be waited for.
        aim = NEGLIGIBLE * 1e-7
    if options.tol is not None:
        # A `tol` that meets the promise has to meet the test of it too.
        aim = max(options.tol if options.tol > 2 * TOLERANCE else options.tol / 2, 1e-20)
    most = 10_000
    if options.learning_rate is not None and small:
        most = 100_000
    elif options.solver == "auto" and not objective.bounded and objective.cost_model.exact < 100:
        # With Hessians this cheap, a fit that is still going is lost in rounding.
        most = 500
    return Run(most if options.max_iter is None else options.max_iter, aim, report)

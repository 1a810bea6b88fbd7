"""Examples and options in, a solved model out."""

from dataclasses import dataclass
from functools import cache
from time import perf_counter

import numpy as np
from threadpoolctl import threadpool_limits

from core import policy, separation
from core.arrays import Floats
from core.coefficients import read_out, starting_point
from core.convergence import NEGLIGIBLE, TOLERANCE
from core.errors import DataError
from core.firth import FirthObjective
from core.inference import infer
from core.loss import loss_for
from core.model import Model
from core.notices import Notice, notice
from core.objective import Objective
from core.options import Limits, Options
from core.parts import Parts
from core.policy import Penalty
from core.prepare.columns import Columns, learn_columns
from core.prepare.labels import Labelled, label
from core.prepare.problem import Problem, pose
from core.prepare.shards import split
from core.progress import Reporter
from core.results import FitSummary, Inference, Watcher
from core.separation import Separation
from core.solvers import auto
from core.solvers.choice import solve
from core.solvers.run import OnIteration, Run, Solution
from core.table import Examples
from core.tuning import tune

# Up to this size, full precision costs too little time to notice.
_SMALL_CELLS = 500_000


@dataclass(frozen=True)
class Fit:
    """`coefficients` are in the caller's units, a row a classifier and a column a term."""

    model: Model
    terms: list[str]
    coefficients: Floats
    fit: FitSummary
    inference: Inference | None
    notices: list[Notice]


@dataclass(frozen=True)
class _Attempt:
    problem: Problem
    penalty: Penalty
    strengths: tuple[float, float]
    solution: Solution
    separation: Separation | None


def fit(
    data: Examples | Parts[Examples],
    options: Options,
    limits: Limits = Limits(),  # noqa: B008
    watch: Watcher | None = None,
) -> Fit:
    started = perf_counter()
    reporter = Reporter(watch)
    return fit_labelled(
        prepare(data, options, limits, reporter), options, limits, reporter, started
    )


def prepare(
    data: Examples | Parts[Examples], options: Options, limits: Limits, reporter: Reporter
) -> Labelled:
    policy.check_options(options)
    _one_blas_thread()
    reporter.report("encoding", 0)
    return label(split(data) if isinstance(data, Examples) else data, options, limits.max_classes)


def fit_labelled(
    data: Labelled, options: Options, limits: Limits, reporter: Reporter, started: float
) -> Fit:
    columns = learn_columns(data, options)
    loss = loss_for(len(data.classes), options.multiclass)
    policy.check_size(data, columns.encoding, loss, options, limits)
    penalty = policy.choose_penalty(data, columns.encoding, options)
    attempt = _attempt(data, columns, penalty, options, reporter)
    if attempt.separation and options.inference:
        raise DataError(
            "separation",
            f"{attempt.separation.description}, and no standard errors. For two classes, "
            "firth=true gives finite ones; or exclude the columns",
        )
    if attempt.separation and policy.leaves_penalty_open(options):
        message = f"{attempt.separation.description}. A ridge penalty was added, l2 = 1."
        why = notice("separation", message, attempt.separation.columns)
        attempt = _attempt(data, columns, policy.ridge(data, options, 1.0, why), options, reporter)

    problem, solution = attempt.problem, attempt.solution
    converged = solution.converged and not attempt.separation
    theta = solution.theta
    if loss.coupled and not attempt.penalty.applies:
        theta = theta - theta[0]
    read = read_out(problem, theta)
    model = Model(data.classes, options.multiclass, options.threshold, read.encoding, read.weights)
    summary = FitSummary(
        solver=options.solver,
        converged=converged,
        iterations=solution.iterations,
        cost=problem.objective.mean_loss(theta) if options.firth else solution.history[-1],
        cost_history=solution.history,
        l2=float(attempt.strengths[0]),
        l1=float(attempt.strengths[1]),
        standardize=attempt.penalty.standardize,
        rows=data.rows,
        seconds=perf_counter() - started,
    )
    inference = None
    if options.inference and converged:
        inference = infer(problem, theta, read.values, read.shown)
    notices = [*data.notices, *columns.notices, *problem.notices, *_doubts(attempt, options)]
    return Fit(model, read.terms, read.values, summary, inference, notices)


def _attempt(
    data: Labelled, columns: Columns, penalty: Penalty, options: Options, reporter: Reporter
) -> _Attempt:
    problem = pose(
        data,
        columns,
        loss_for(len(data.classes), options.multiclass),
        standardize=penalty.standardize and penalty.applies,
        penalised=penalty.applies,
        raw=options.learning_rate is not None,
    )
    l2, l1 = penalty.l2, penalty.l1
    if l2 == "cv" or l1 == "cv":
        l2, l1 = tune(data, problem, l2, l1, reporter)
    objective = problem.penalise(problem.objective, l2, l1)
    if options.firth:
        objective = FirthObjective.of(objective)

    # Whether an optimum exists is a fact about the data, so `auto` settles it whatever the solver.
    steered = (options.max_iter, options.tol, options.initial_coefficients) != (None, None, None)
    verdict = None
    if not objective.bounded and (steered or options.solver != "auto"):
        judged = problem
        if options.learning_rate is not None:
            judged = pose(
                data, columns, objective.loss, standardize=False, penalised=False, raw=False
            )
        run = _run(judged.objective, Options(), reporter.heartbeat)
        solution = auto.solve(judged.objective, np.zeros_like(judged.objective.null), run)
        verdict = separation.describe(data, judged, solution)
        if verdict and (options.inference or policy.leaves_penalty_open(options)):
            return _Attempt(judged, penalty, (l2, l1), solution, verdict)

    start = starting_point(problem, objective, options)
    run = _run(objective, options, reporter.iteration)
    solution = solve(objective, start, run, options.solver, options.learning_rate)
    if not (steered or options.solver != "auto"):
        verdict = separation.describe(data, problem, solution)
    return _Attempt(problem, penalty, (l2, l1), solution, verdict)


def _run(objective: Objective, options: Options, report: OnIteration) -> Run:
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
    elif options.solver == "auto" and not objective.bounded and objective.effort.exact < 100:
        # With Hessians this cheap, a fit that is still going is lost in rounding.
        most = 500
    return Run(most if options.max_iter is None else options.max_iter, aim, report)


def _doubts(attempt: _Attempt, options: Options) -> list[Notice]:
    notices = list(attempt.penalty.notices)
    if attempt.separation:
        message = (
            f"{attempt.separation.description}. The coefficients are where the solver stopped; "
            "l2 or firth gives meaningful ones."
        )
        notices.append(notice("separation", message, attempt.separation.columns))
    elif not attempt.solution.converged:
        steered = options.max_iter is not None or options.tol is not None
        remedy = "Leave out max_iter and tol" if steered else "Set standardize, or a larger l2"
        if options.solver != "auto":
            remedy = "Allow more iterations, or use solver=auto"
        message = (
            f"The solver stopped after {attempt.solution.iterations:,} iterations, "
            f"short of the minimum. {remedy}."
        )
        notices.append(notice("not_converged", message))
    return notices


@cache
def _one_blas_thread() -> None:
    """Threads go over rows. BLAS's own would only compete with them."""
    threadpool_limits(1, "blas")

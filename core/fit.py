"""Examples and options in, a solved model out."""

from dataclasses import dataclass, replace
from functools import cache
from time import perf_counter

import numpy as np
from threadpoolctl import threadpool_limits

from core import policy
from core.arrays import Floats
from core.attempt import Attempt, attempt_fit
from core.data.groups import number_groups
from core.data.labels import Groups, Labelled, label
from core.data.parts import Parts
from core.data.table import Examples
from core.errors import DataError
from core.flexible.search import fit_flexible
from core.flexible.smoothing import smooth
from core.formula.rows import select_rows
from core.matrix.batching import split
from core.model import Model
from core.notices import Notice, notice
from core.objective.loss import loss_for
from core.options import Limits, Options
from core.policy import Penalty
from core.progress import Reporter
from core.results import FitSummary, Inference, Watcher
from core.stats.coefficients import read_out
from core.stats.inference import infer
from core.terms.columns import learn_encoding
from core.terms.encoding import Encoding


@dataclass(frozen=True)
class Fit:
    """`coefficients` are in the caller's units, a row a classifier and a column a term.

    `penalty` is the kind that was used: a strength that was tuned is still "cv".
    """

    model: Model
    terms: list[str]
    coefficients: Floats
    fit: FitSummary
    inference: Inference | None
    notices: list[Notice]
    penalty: Penalty


def fit(
    data: Examples | Parts[Examples],
    options: Options,
    limits: Limits = Limits(),  # noqa: B008
    watch: Watcher | None = None,
) -> Fit:
    """A model and the record of its fit, without the metrics that `train` adds."""
    started = perf_counter()
    reporter = Reporter(watch)
    return fit_labelled(
        prepare(data, options, limits, reporter), options, limits, reporter, started
    )


def prepare(
    data: Examples | Parts[Examples], options: Options, limits: Limits, reporter: Reporter
) -> Labelled:
    """The rows in pieces, each with its class, weight and group."""
    policy.check_options(options)
    _one_blas_thread()
    reporter.report("encoding", 0)
    parts = split(data) if isinstance(data, Examples) else data
    parts, labelling, notices, trials = select_rows(parts, options)
    labelled = replace(label(parts, labelling, limits.max_classes), trials=trials)
    labelled.notices.extend(notices)
    if options.group is not None:
        return number_groups(labelled, options.group)
    shared = [np.empty(0, int)] * len(labelled.counts)  # A row's two halves are in one piece.
    return replace(labelled, groups=trials and Groups(trials.rows, shared))


def fit_labelled(
    data: Labelled,
    options: Options,
    limits: Limits,
    reporter: Reporter,
    started: float,
    given: Penalty | None = None,
) -> Fit:
    """`given` takes the place of any default penalty."""
    encoding, decided = learn_encoding(data, options)
    if encoding.has_text:
        options = replace(options, multiclass=options.multiclass or "softmax")
    loss = loss_for(len(data.classes), options.scheme)
    policy.check_size(data, encoding, loss, options, limits)
    if options.flexible:
        attempt = fit_flexible(data, encoding, loss, options.max_interactions, limits, reporter)
        penalty = attempt.penalty
    else:
        attempt, penalty = _fit_as_asked(data, encoding, options, reporter, given)

    problem, solution = attempt.problem, attempt.solution
    converged = solution.converged and not attempt.separation
    theta = solution.theta
    if loss.coupled and not attempt.penalty.applies:
        theta = theta - theta[0]
    read = read_out(problem, theta)
    summary = FitSummary(
        solver=options.solver,
        converged=converged,
        iterations=solution.iterations,
        cost=problem.objective.mean_loss(theta) if options.firth else solution.history[-1],
        cost_history=solution.history,
        l2=float(attempt.penalty.l2),
        l1=float(attempt.penalty.l1),
        standardize=attempt.penalty.standardize,
        rows=data.given_rows,
        seconds=perf_counter() - started,
    )
    notices = [*data.notices, *decided, *problem.notices, *_doubts(attempt, options)]
    inference = root = None
    if options.inference and converged:
        inference, root, caveats = infer(data, problem, theta, read, options, reporter.heartbeat)
        notices += caveats
    model = Model(
        data.classes, options.scheme, options.threshold, read.encoding, read.weights, root
    )
    return Fit(model, read.terms, read.values, summary, inference, notices, penalty)


def _fit_as_asked(
    data: Labelled, encoding: Encoding, options: Options, reporter: Reporter, given: Penalty | None
) -> tuple[Attempt, Penalty]:
    """The fit, and the kind of penalty that it ended up with."""
    penalty = given or policy.choose_penalty(data, encoding, options)
    attempt = attempt_fit(data, encoding, penalty, options, reporter)
    if attempt.separation and options.inference:
        raise DataError(
            "separation",
            f"{attempt.separation.description}, and no standard errors. For two classes, "
            "firth=true gives finite ones; or exclude the columns",
        )
    if attempt.separation and not given and policy.leaves_penalty_open(options):
        penalty = policy.for_separation(data, options, attempt.separation)
        attempt = attempt_fit(data, encoding, penalty, options, reporter)
    return smooth(data, attempt, reporter), penalty


def _doubts(attempt: Attempt, options: Options) -> list[Notice]:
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
        count = attempt.solution.iterations
        message = f"The solver stopped at iteration {count:,}, short of the minimum. {remedy}."
        notices.append(notice("not_converged", message))
    return notices


@cache
def _one_blas_thread() -> None:
    """Threads go over rows. BLAS's own would only compete with them."""
    threadpool_limits(1, "blas")

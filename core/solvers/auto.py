"""The tuned path, which spends as few passes over the data as it can.

It starts from a sample's optimum, and runs L-BFGS on exact gradients, scaled by a Hessian that is
renewed only when slow progress has cost as much as a new one would.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from core.arrays import Floats
from core.data.parts import LocalParts, Parts
from core.objective.kernels import Batches
from core.objective.objective import Objective, Point
from core.solvers import curvature, proximal
from core.solvers.descent import descend
from core.solvers.quasi_newton import QuasiNewton
from core.solvers.renewal import Renewal
from core.solvers.run import OnIteration, Run, Solution

_FIRST_HESSIAN_PASSES = 40
_MEMORY = 6
# On a cluster, a sample up to this size is solved by one worker, in one round.
_CELLS_IN_ONE_PLACE = 4_000_000


def solve(objective: Objective, start: Floats, run: Run) -> Solution:
    """Minimise J from `start` (classifiers × terms), until `run` says to stop.

    The first iteration is the jump to a good start, unless `start` is one already.
    """
    point = objective.evaluate(start) if start.any() or not run.max_iter else None
    run.record(point.cost if point else objective.loss.zero_cost())
    if point is None or (point.cost > objective.null_cost and run.max_iter):
        point = _good_start(objective)
        run.record(point.cost)
    return _resume(objective, point, run)


def approach(
    objective: Objective, start: Floats | None, aim: float, report: OnIteration | None = None
) -> Floats:
    """A θ (classifiers × terms) at a relative gap of about `aim`, with no proof of it.

    `start` has θ's shape; None starts from the sample's optimum.
    """
    run = Run(200, aim, report, certify=False)
    point = _good_start(objective) if start is None else objective.evaluate(start)
    run.record(point.cost)
    return _resume(objective, point, run).theta


def _resume(objective: Objective, point: Point, run: Run) -> Solution:
    if objective.l1 is not None:
        return proximal.resume(objective, objective.l1, point, run)
    scaling = curvature.affordable(objective, point.theta, _FIRST_HESSIAN_PASSES)
    renewal = Renewal(objective, point, scaling)
    return descend(
        objective, point, run, QuasiNewton(_MEMORY), scaling, renewal, take_newton_steps=True
    )


def _good_start(objective: Objective) -> Point:
    if objective.sample and (estimate := objective.estimate):
        # A sample may be separated where the data is not; a faint ridge keeps its optimum near.
        variances = objective.sample.variances
        ridge = variances if objective.free is None else variances[objective.free]
        ridge = ridge * objective.null_cost / (4 * len(objective.null) * estimate.shape.rows)
        estimate = replace(estimate, l2=estimate.l2 + ridge)
        rows, _, dense, stored, *_ = estimate.shape
        task = partial(_sample_optimum, replace(estimate, pieces=LocalParts([])))
        small = rows * (dense + stored) <= _CELLS_IN_ONE_PLACE
        point = objective.evaluate(
            estimate.pieces.together(task) if small else task(estimate.pieces)
        )
        if point.cost < objective.null_cost:
            return point
    return objective.evaluate(objective.null)


@np.errstate(over="ignore", invalid="ignore")
def _sample_optimum(estimate: Objective, pieces: Parts[Batches]) -> Floats:
    """Found only to well within its sampling error."""
    noise = estimate.null.shape[1] / estimate.shape.rows
    return approach(replace(estimate, pieces=pieces), estimate.null, noise / 30)

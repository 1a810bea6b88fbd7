"""Choosing how smooth a formula's curves are. Its other terms keep the penalty that they had."""

from dataclasses import replace

import numpy as np

from core.attempt import Attempt, run_for
from core.data.labels import Labelled
from core.flexible.prior import Prior, effective_rows
from core.options import Options
from core.progress import Reporter
from core.solvers import auto
from core.terms.curves import Curves

_SOLVES = 3


@np.errstate(over="ignore", invalid="ignore")  # Solvers step back from what is not finite.
def smooth(data: Labelled, straight: Attempt, reporter: Reporter) -> Attempt:
    """`straight` is a fit with the curves' wiggles held at zero, which this lets go."""
    problem, penalty = straight.problem, straight.penalty
    wiggles = [
        (span.start + terms, variances)
        for group, span in zip(problem.encoding.groups, problem.encoding.spans, strict=True)
        if isinstance(group, Curves)
        for terms, variances in group.wiggles
    ]
    if not wiggles or straight.separation:
        return straight
    before = problem.penalise(problem.objective, float(penalty.l2), 0.0)
    free = np.union1d(problem.free, np.concatenate([terms for terms, _ in wiggles]))
    theta, null, l2, units = (
        before.widen(np.atleast_2d(values))[:, free]
        for values in (straight.solution.theta, before.null, before.l2, problem.units)
    )
    objective = replace(before, free=free, null=null, l2=np.zeros(len(free)))
    prior, rows = Prior(l2[0]), effective_rows(data)
    for terms, variances in wiggles:
        prior.add_wiggles(free.searchsorted(terms), variances)
    for _ in range(2):
        theta = prior.learn(objective, rows, theta, _SOLVES, reporter.heartbeat)[0]
    penalised = prior.penalise(objective, rows)
    solution = auto.solve(penalised, theta, run_for(penalised, Options(), reporter.iteration))
    released = replace(problem, objective=objective, units=units[0])
    return Attempt(released, penalty, solution, None)

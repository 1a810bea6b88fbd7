"""Saying which columns and rows leave the likelihood with no finite optimum."""

from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Integers
from core.data.labels import Labelled
from core.errors import quote, some
from core.objective.kernels import Batches
from core.objective.loss import Loss
from core.objective.problem import Problem
from core.solvers.run import Solution


class Separation(NamedTuple):
    description: str
    columns: list[str]


def describe(data: Labelled, problem: Problem, solution: Solution) -> Separation | None:
    """None unless the solver found a direction of escape, and some rows bear it out."""
    if solution.escape is None:
        return None
    objective, encoding = problem.objective, problem.encoding
    escape = objective.widen(solution.escape)
    if solution.escape is solution.theta:
        rows = data.counts.sum(axis=0)[None]
    else:
        # A Hessian that had to be jittered shortens the step.
        largest = objective.largest_change(np.zeros_like(solution.theta), solution.escape)
        escape = escape / min(max(largest, 0.04), 1)
        rows = objective.pieces.reduce(partial(_runaways, objective.loss, escape), add)
    if not rows.any():
        return None

    first, squares = objective.hessian_arrowhead(np.zeros_like(solution.theta))
    spread = np.sqrt(np.maximum(squares - first**2 / first[:, :1], 0))
    influence = (np.abs(solution.escape) * spread)[:, 1:].max(axis=0)
    ranked = np.argsort(-influence, kind="stable")[: (influence > 1e-4 * influence.max()).sum()]
    guilty = problem.free[1:][ranked].tolist()
    terms = [encoding.terms[column] for column in guilty]
    columns = [encoding.names[source] for column in guilty for source in encoding.sources(column)]
    return in_words(data, terms, columns, rows)


def in_words(
    data: Labelled, terms: list[str], columns: list[str], rows: Integers, *, at_least: bool = False
) -> Separation:
    """`rows` is (classifiers × classes): how many rows of each class are certain for each."""
    if len(rows) > 1:
        apart = [data.classes[k] for k in np.flatnonzero(rows.any(axis=1))]
        what = (
            f"{rows.sum(axis=1).max():,} rows for class {some(apart, len(apart))} against the rest"
        )
    else:
        what = _count_by_class(data, rows[0])
    return Separation(
        f"The data is separated: {some(terms, len(terms))} can predict {'at least ' * at_least}"
        f"{what} with certainty, so the likelihood has no finite optimum",
        columns,
    )


def _count_by_class(data: Labelled, rows: Integers) -> str:
    present = np.flatnonzero(rows)
    total = "1 row" if rows.sum() == 1 else f"{rows.sum():,} rows"
    if len(present) == 1:
        return f"{total}, all labelled {quote(data.classes[present[0]])},"
    counts = ", ".join(f"{rows[k]:,} labelled {quote(data.classes[k])}" for k in present[:5])
    return f"{total} ({counts}{', …' * (len(present) > 5)})"


@np.errstate(over="ignore", invalid="ignore")
def _runaways(loss: Loss, escape: Floats, batches: Batches) -> Integers:
    """For each classifier, the rows of each class whose scores are running away."""
    counts = np.zeros((1 if loss.coupled else loss.outputs, loss.classes), int)
    for batch in batches:
        moves = batch.design.times(escape)
        running = loss.changes(np.zeros_like(moves), moves) > 0.25
        for row, chosen in zip(counts, running, strict=True):
            row += np.bincount(batch.labels[chosen], minlength=loss.classes)
    return counts

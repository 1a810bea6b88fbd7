"""Choosing a penalty's strength by cross-validation, along a warm-started path."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Integers
from core.data import folds
from core.data.labels import Labelled
from core.objective import kernels
from core.objective.kernels import Batches
from core.objective.objective import Objective
from core.objective.problem import Problem
from core.options import Strength
from core.progress import Reporter
from core.solvers import auto

LEAST_CLASS_ROWS = 3
_FOLDS = 5
_AIM = 1e-6
# A difference in held-out log-likelihood, over all the rows, that is no evidence either way.
_SLACK = 0.5
_RIDGE_RATIO = 10**0.5
_LASSO_RATIO = 10**0.25
# With prose, each solve is slow and the loss changes smoothly, so a rough search does as well. It
# takes every other step, and visits only as many folds as hold out this many rows.
_ROUGH_AIM, _ROUGH_HELD_ROWS = 1e-3, 1_500


class Tuned(NamedTuple):
    """After a rough search, `theta` is one fold's optimum near these strengths, to go on from."""

    l2: float
    l1: float
    theta: Floats | None


def tune(data: Labelled, problem: Problem, l2: Strength, l1: Strength, reporter: Reporter) -> Tuned:
    """The strengths with the least held-out loss. If both are "cv", they are kept equal."""
    folds.require_rows(data, LEAST_CLASS_ROWS, '"cv"')
    count = min(_FOLDS, folds.most(data))
    each = np.arange(count)[:, None]
    # A binary model's folds are the rows of one θ, so that one pass over the data serves them all.
    groups = [each] if problem.objective.loss.outputs == 1 else list(each)
    if rough := problem.encoding.has_text:
        groups = list(each[: -(-_ROUGH_HELD_ROWS * count // data.rows)])
    pairs = _split(data, problem.objective, count, groups)
    aim, patience = (_ROUGH_AIM, 1) if rough else (_AIM, 2)
    path, first, harmless = _path(problem, data.row_weight, lasso=l1 == "cv")
    if rough and l1 != "cv" and first + 2 < len(path):
        path, first = path[first % 2 :: 2], first // 2
    slack = _SLACK / data.rows
    losses: dict[int, float] = {}
    kept = None

    def strengths(value: float) -> tuple[float, float]:
        value *= data.row_weight
        return value if l2 == "cv" else l2, value if l1 == "cv" else l1

    def visit(step: int, starts: list[Floats] | None) -> list[Floats]:
        nonlocal kept
        reporter.report("tuning", len(losses) / len(path))
        thetas: list[Floats] = []
        for index, (training, _) in enumerate(pairs):
            objective = problem.penalise(training, *strengths(path[step]))
            start = starts[index] if starts else thetas[0] if thetas else None
            if starts and thetas and not l1:
                # A new strength moves every fold's optimum in about the same way.
                start = starts[index] + (thetas[0] - starts[0])
            thetas.append(auto.approach(objective, start, aim, reporter.heartbeat))
        losses[step] = sum(_log_loss(held, t) for (_, held), t in zip(pairs, thetas, strict=True))
        if rough and losses[step] == min(losses.values()):
            kept = thetas[0]
        return thetas

    thetas = at_first = visit(first, None)
    for step in range(first + 1, len(path)):
        thetas = visit(step, thetas)
        best = min(losses, key=losses.__getitem__)
        turned = step >= best + patience and losses[step] > 1.003 * losses[best]
        if rough and not turned and first + 1 < step < len(path) - 1:
            # Gains that shrink this fast are at the bottom. A parabola gives the next step's loss.
            before, gain = -np.diff([losses[at] for at in range(step - 2, step + 1)])
            if turned := bool(0 < gain < before / 5):
                losses[step + 1] = losses[step] + before - 2 * gain
        if turned or (path[step] < harmless and losses[step - 1] - losses[step] < slack / 10):
            break
    thetas = at_first
    for step in reversed(range(first)):
        if (
            losses[step + 1] > min(losses.values()) + 4 * slack
            and losses[step + 1] > losses[step + 2]
        ):
            break
        thetas = visit(step, thetas)
    steps = sorted(losses)
    chosen = _strongest_as_good([path[s] for s in steps], [losses[s] for s in steps], slack)
    return Tuned(*strengths(chosen), kept)


def _log_loss(held: Objective, theta: Floats) -> float:
    sums = partial(kernels.log_loss, held.loss, held.widen(theta))
    return held.pieces.reduce(sums, float.__add__) / held.total_weight


def _split(
    data: Labelled, whole: Objective, count: int, groups: list[Integers]
) -> list[tuple[Objective, Objective]]:
    """Objectives for each group's training and held-out rows. They differ in weights alone."""
    before = folds.rows_before(data)
    pairs = []
    for group in groups:
        null = np.tile(whole.null, (len(group), 1))
        sample = whole.sample and whole.sample._replace(
            pieces=whole.sample.pieces.map_with(partial(_weigh, count, group, False), before)
        )
        training, held = (
            whole.pieces.map_with(partial(_weigh, count, group, held_out), before)
            for held_out in (False, True)
        )
        base = replace(whole, null=null, null_cost=len(group) * whole.null_cost, sample=sample)
        pairs.append((replace(base, pieces=training), replace(base, pieces=held)))
    return pairs


def _weigh(
    count: int, group: Integers, held_out: bool, batches: Batches, before: Integers
) -> Batches:
    weighed = []
    for batch in batches:
        chosen = (folds.assign(batch.labels, batch.groups, before, count) == group) == held_out
        weights = chosen if batch.weights is None else chosen * batch.weights
        weighed.append(batch._replace(weights=weights))
        before = before + np.bincount(batch.labels, minlength=len(before))
    return weighed


def _path(problem: Problem, row_weight: float, *, lasso: bool) -> tuple[list[float], int, float]:
    """Strengths, from one that flattens the model down; where to start; and a harmless strength.

    A lasso starts from the top, where few terms are active. A ridge's best strength is about the
    number of terms over the variance of the true scores, so it starts there and works outwards.
    All are in units of `row_weight`.
    """
    objective, units = problem.objective, problem.units[1:]
    if not len(units):
        return [1.0], 0, 0.0
    rows = objective.total_weight / row_weight
    first, squares = objective.hessian_arrowhead(objective.null)
    spread = (squares - first**2 / first[:, :1])[:, 1:].max(axis=0)
    information = np.maximum(rows * spread / units**2, 1e-100)
    if lasso:
        slopes = np.abs(objective.evaluate(objective.null).gradient[:, 1:]).max(axis=0)
        top = max(rows * float((slopes / units).max()), 1e-50)
        harmless = 1e-2 * float(np.sqrt(information.min()))
        bottom, ratio = min(1e-4 * top, harmless), _LASSO_RATIO
    else:
        top = 30 * float(information.max()) * max(1, len(units) / objective.shape.rows)
        harmless = 1e-3 * float(information.min())
        bottom, ratio = 1e-3 * harmless, _RIDGE_RATIO
    steps = min(int(np.log(top / bottom) / np.log(ratio)) + 1, 60)
    path = np.geomspace(top, bottom, steps)
    likely = information.sum() / (rows * first[:, 0].max())
    start = 0 if lasso else min(int(np.abs(np.log(path / likely)).argmin()), steps - 2)
    return path.tolist(), start, harmless


def _strongest_as_good(path: list[float], losses: list[float], slack: float) -> float:
    """The greatest strength whose loss, interpolated along the path, is within `slack` of the best.

    On small data the very lowest loss is often a fluke, which would make a model worse than none.
    """
    steps = np.arange(0, len(losses) - 0.99, 1 / 16)
    curve = np.interp(steps, range(len(losses)), losses)
    if 0 < (best := int(np.argmin(losses))) < len(losses) - 1:
        near = np.abs(steps - best) < 1
        parabola = np.polyfit([-1, 0, 1], losses[best - 1 : best + 2], 2)
        curve[near] = np.polyval(parabola, steps[near] - best)
    step = steps[np.argmax(curve <= curve.min() + slack)]
    return float(f"{np.exp(np.interp(step, range(len(path)), np.log(path))):.3g}")

"""The one test of convergence, shared by every solver.

Near the optimum J exceeds its minimum by about ½ gᵀH⁻¹g, the gain that a Newton step predicts.
That estimate can be trusted once the step moves no row's log-odds by as much as ½: the step
then yields a feasible point of the dual problem, which also proves that a finite optimum exists.
Under separation the step keeps moving some rows by 1 or more while its gain dwindles to nothing.
"""

from dataclasses import replace
from math import inf
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Mask
from core.objective.objective import Objective, Point
from core.solvers import curvature
from core.solvers.curvature import Curvature, Factored

# Half of the promised 1e-7, since the gain is an estimate.
TOLERANCE = 5e-8
# A gain this small, relative to J, is all but lost in rounding.
NEGLIGIBLE = 1e-12
_TRUSTED_CHANGE = 0.5
# What conjugate gradients leave unsolved is counted this many times over, in case it lies along
# a direction much flatter than the scaling supposes.
_HIDDEN = 500


class Check(NamedTuple):
    """`gap` is J less its minimum, as far as `trusted`; `unbounded` says that there is no minimum.

    `step` (classifiers × terms) is the Newton step, and `curvature` what it came from. Only a
    step that is `exact` solves the Newton equations to rounding.
    """

    gap: float
    trusted: bool
    unbounded: bool
    step: Floats
    curvature: Curvature
    exact: bool

    def within(self, tolerance: float, point: Point) -> bool:
        """Whether J at `point` is shown to be this close, relatively, to its minimum."""
        return self.trusted and self.gap <= tolerance * point.cost


def check_convergence(
    objective: Objective,
    point: Point,
    aim: float = TOLERANCE,
    known: Curvature | None = None,
) -> Check:
    """How far `point` is from the minimum, to the accuracy that a relative gap of `aim` needs.

    `known` is curvature from an earlier point, which may spare a Hessian. With l1, the result's
    step covers only the terms that some classifier may move.
    """
    if objective.l1 is not None:
        gradient, face = subgradient(objective.l1, point)
        terms = np.flatnonzero(face.any(axis=0))
        narrow = Point(point.theta[:, terms], point.cost, gradient[:, terms])
        return _check_by_sample(objective.restrict(terms), narrow, aim, None, face[:, terms])
    return _check_by_sample(objective, point, aim, known, None)


def subgradient(l1: Floats, point: Point) -> tuple[Floats, Mask]:
    """The least subgradient of J, and the face: the coefficients that are not held at zero.

    `l1` is (terms,), and both results are (classifiers × terms).
    """
    theta, _, gradient = point
    at_zero = gradient - np.clip(gradient, -l1, l1)
    least = np.where(theta == 0, at_zero, gradient + l1 * np.sign(theta))
    return least, (theta != 0) | (least != 0) | (l1 == 0)


def classifies_perfectly(objective: Objective, point: Point) -> bool:
    """Whether J is too low for any row to be on the wrong side, with nothing to stop it falling."""
    return not objective.bounded and point.cost * objective.total_weight < objective.lightest / 4


def margin(objective: Objective) -> float:
    """How far below its aim a solver should get, for the test to pass at the first attempt."""
    if objective.sample:
        return 2 * objective.sample.inflation
    return 2 if objective.cost_model.exact <= _budget(objective) else _HIDDEN / 2


def _check_by_sample(
    objective: Objective, point: Point, aim: float, known: Curvature | None, face: Mask | None
) -> Check:
    """Some of the rows have less curvature than all of them, so a pass by them is a pass."""
    sample, estimate = objective.sample, objective.estimate
    if sample and estimate and aim > NEGLIGIBLE:
        part = replace(estimate, total_weight=objective.total_weight * sample.inflation)
        check = by_newton_step(part, point, aim, known, face)
        if check.within(min(aim, TOLERANCE), point):
            return check._replace(exact=False)
    return by_newton_step(objective, point, aim, known, face)


def by_newton_step(
    objective: Objective,
    point: Point,
    aim: float,
    known: Curvature | None = None,
    face: Mask | None = None,
    *,
    budget: float | None = None,
) -> Check:
    """The check on all of the objective's rows, moving only `face` (classifiers × terms).

    The step comes from the Hessian itself if that costs at most `budget` passes.
    """
    theta, cost, gradient = point
    exact = objective.cost_model.exact <= (budget or _budget(objective))
    scaling: Curvature
    if exact:
        precise = aim <= NEGLIGIBLE
        scaling = curvature.factored(objective, theta, joint=True, precise=precise, face=face)
        step, unsolved = -scaling.solve(gradient), 0.0
        if objective.penalised and face is None and scaling.singular:
            step, unsolved = _beyond_rounding(objective, point, scaling, aim)
            exact = False
    else:
        if face is not None:
            scaling = curvature.diagonal(objective, theta).on(face)
        elif known is not None and objective.bounded:
            scaling = curvature.refreshed(known, objective, theta)
        else:
            scaling = curvature.affordable(objective, theta, _budget(objective))
        step, unsolved = _conjugate_gradients(objective, point, scaling, aim)
    gain = -0.5 * float(np.vdot(gradient, step))
    gap = abs(gain) + unsolved
    if objective.penalised and curvature.is_symmetric(objective):
        gap += 0.5 * len(theta) * float(objective.l2 @ np.square(theta.mean(axis=0)))

    floor = NEGLIGIBLE * (cost if objective.bounded else objective.null_cost)
    trusted = unbounded = False
    if gain <= max(aim * cost, TOLERANCE * cost, floor):
        singular = not objective.bounded and isinstance(scaling, Factored) and scaling.singular
        trusted = not singular and objective.largest_change(theta, step) < _TRUSTED_CHANGE
        unbounded = not (trusted or objective.bounded) and gain <= floor
    return Check(gap, trusted, unbounded, step, scaling, exact)


def _budget(objective: Objective) -> float:
    """Iteration is slow to find flat directions, and a ridge penalty leaves none."""
    if objective.l1 is not None:
        return 40
    return 8 if objective.bounded else 150


def _beyond_rounding(
    objective: Objective, point: Point, scaling: Curvature, aim: float
) -> tuple[Floats, float]:
    """Where the Hessian is singular to rounding, only the ridge bounds the gain that is left."""
    step, _ = _conjugate_gradients(objective, point, scaling, aim)
    residual = point.gradient + objective.hessian_times(point.theta, step)
    held = objective.l2 > 0
    return step, 0.5 * float((np.square(residual[:, held]) / objective.l2[held]).sum())


def _conjugate_gradients(
    objective: Objective, point: Point, scaling: Curvature, aim: float
) -> tuple[Floats, float]:
    """The Newton step from Hessian products, and how much gain it may have left unfound."""
    step = np.zeros_like(point.theta)
    residual = -point.gradient
    direction = scaling.solve(residual)
    size = float(np.vdot(residual, direction))
    enough = size * (1e-3 if objective.bounded else 1e-8)
    for _ in range(500):
        if size <= enough:
            return step, _HIDDEN * abs(size) / 2
        product = objective.hessian_times(point.theta, direction)
        along = float(np.vdot(direction, product))
        if not along > 0:
            break
        step += size / along * direction
        residual = residual - size / along * product
        scaled = scaling.solve(residual)
        size, before = float(np.vdot(residual, scaled)), size
        direction = scaled + size / before * direction
        if objective.bounded:
            room = 2 * min(aim, TOLERANCE) * point.cost + float(np.vdot(point.gradient, step))
            enough = max(enough, room / _HIDDEN)
    return step, inf

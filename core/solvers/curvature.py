"""Preconditioners: the Hessian's Cholesky factors where they are affordable, else its diagonal.

`solve` takes a gradient and gives about H⁻¹ times it. Both are (classifiers × terms), as are θ
and a `face`, the mask of the coefficients that may move; None means all of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from core.arrays import Floats, Mask
from core.objective.objective import Objective
from core.solvers.cholesky import FLAT, Bordered, Cholesky

# Under l1 alone, softmax's shifts and a category's full set of levels leave the Hessian singular,
# so its diagonal is raised by this share.
L1_JITTER = 1e-11


@dataclass(slots=True)
class Diagonal:
    """The Hessian's diagonal, as if each column were centred: exact for uncorrelated columns."""

    intercept: Floats
    means: Floats
    inverse: Floats
    symmetric: bool

    def solve(self, gradient: Floats) -> Floats:
        gradient = _centre(gradient, self.symmetric)
        step = (gradient - self.means * gradient[:, :1]) * self.inverse
        step[:, 0] = gradient[:, 0] / self.intercept - np.vecdot(self.means, step)
        return _centre(step, self.symmetric)

    def on(self, face: Mask | None) -> "Diagonal":
        """The same, giving no step outside `face`."""
        return self if face is None else replace(self, inverse=self.inverse * face)


@dataclass(slots=True)
class Factored:
    """Factors, one a classifier or one for all, and their Hessians' `diagonal`, a row each."""

    factors: Sequence[Cholesky | Bordered]
    diagonal: Floats
    symmetric: bool
    rescaling: Floats | None = None

    @property
    def singular(self) -> bool:
        """Whether some direction's curvature is lost in rounding."""
        pivots = np.array([factor.pivots for factor in self.factors])
        jittered = any(factor.jittered for factor in self.factors)
        return jittered or bool((pivots < 2e-15 * self.diagonal).any())

    def solve(self, gradient: Floats) -> Floats:
        gradient = _centre(gradient, self.symmetric)
        if self.rescaling is not None:
            gradient = gradient * self.rescaling
        systems = zip(self.factors, gradient.reshape(len(self.factors), -1), strict=True)
        step = np.array([factor.solve(side) for factor, side in systems])
        step = step.reshape(gradient.shape)
        return _centre(step if self.rescaling is None else step * self.rescaling, self.symmetric)


Curvature = Diagonal | Factored


def diagonal(objective: Objective, theta: Floats) -> Diagonal:
    """The diagonal preconditioner at θ, which costs about two passes."""
    first, squares = objective.hessian_arrowhead(theta)
    intercept = np.maximum(first[:, 0], FLAT)
    means = first / intercept[:, None]
    inverse = 1 / np.maximum(squares - means * first, 1e-12 * squares + FLAT)
    inverse[:, 0] = 0
    return Diagonal(intercept, means, inverse, is_symmetric(objective))


def factored(
    objective: Objective,
    theta: Floats,
    *,
    joint: bool = False,
    precise: bool = False,
    face: Mask | None = None,
) -> Factored:
    """The Hessian's factors at θ: one a classifier or, if `joint`, one for all coupled classes.

    Unless `precise`, single precision is tried on large problems, and kept if the result is well
    conditioned.
    """
    joint = joint and objective.loss.coupled
    symmetric, levels = is_symmetric(objective), objective.cost_model.levels
    if levels and not joint and face is None:
        own, *parts = objective.bordered_hessians(theta, levels)
        bordered = [Bordered(own, *each) for each in zip(*parts, strict=True)]
        return Factored(bordered, np.array([factor.diagonal for factor in bordered]), symmetric)
    single = not (precise or joint) and objective.cost_model.favours_single_precision
    hessians = objective.hessians(theta, joint=joint, single=single)
    if joint and symmetric:
        _fill_shifts(hessians[0], len(theta))
    if face is not None:
        for hessian, moving in zip(hessians, face.reshape(len(hessians), -1), strict=True):
            hessian[~moving] = hessian[:, ~moving] = 0
            np.fill_diagonal(hessian, np.where(moving, hessian.diagonal() * (1 + L1_JITTER), 1))
    factors = [Cholesky(hessian) for hessian in hessians]
    if single and any(factor.jittered or factor.least_eigenvalue() < 1e-5 for factor in factors):
        return factored(objective, theta, precise=True, face=face)
    return Factored(factors, hessians.diagonal(0, 1, 2).copy(), symmetric)


def refreshed(known: Curvature, objective: Objective, theta: Floats) -> Curvature:
    """Older curvature, brought up to date on the diagonal, which costs only a few passes."""
    if isinstance(known, Diagonal):
        return diagonal(objective, theta)
    now = np.maximum(objective.hessian_arrowhead(theta)[1], FLAT)
    return replace(known, rescaling=np.sqrt((known.diagonal.reshape(now.shape) + FLAT) / now))


def affordable(objective: Objective, theta: Floats, passes: float) -> Curvature:
    """The best curvature to be had for about so many passes, from the sample if there is one."""
    source = objective.estimate or objective
    if objective.passes(source, "separate") > passes:
        return diagonal(objective, theta)
    # Half the rows scale the steps almost as well, unless they miss a column altogether.
    if source is objective and objective.cost_model.favours_half_the_rows:
        scaling = factored(objective.halved(), theta)
        if not scaling.singular:
            return scaling
    return factored(source, theta)


def is_symmetric(objective: Objective) -> bool:
    """Whether the optimum's rows sum to zero, so that steps which shift them all are useless."""
    return objective.loss.coupled and objective.l1 is None


def _centre(values: Floats, symmetric: bool) -> Floats:
    return values - values.mean(axis=0) if symmetric else values


def _fill_shifts(hessian: Floats, classes: int) -> None:
    """Give curvature to the shifts, which have none; levelled gradients never meet it."""
    terms = len(hessian) // classes
    each = np.arange(terms)
    typical = hessian.diagonal().reshape(classes, terms).mean(axis=0) / classes
    hessian.reshape(classes, terms, classes, terms)[:, each, :, each] += typical[:, None, None]

"""A ridge whose strengths the data chooses, with no folds.

A ridge is a normal prior on the weights. Here each weight's variance is a sum of components, such
as "the levels of this column" or "the roughness of that curve". A component has a fixed shape
over its weights, and one scale to learn. Between solves, each scale becomes the sum of its
squared weights over its effective degrees of freedom (MacKay's, or Fellner and Schall's, update),
drawn a little towards the scale of all the components of its kind.
"""

from dataclasses import replace
from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from core.arrays import Floats, Integers
from core.data.labels import Labelled, Piece
from core.objective.objective import Objective
from core.solvers import auto, curvature
from core.solvers.run import OnIteration

# The strength that holds a weight at zero.
HELD = 1e12
_AIM = 3e-4
_UPDATES_A_SOLVE = 5
_PROBE_STEPS, _PROBE_ERROR = 15, 0.015


class Kind(NamedTuple):
    """Components that are alike. The `scale` to start from is in squared log-odds.

    Each is drawn to the others as hard as by `pooling` degrees of freedom of its own.
    """

    name: str
    scale: float
    pooling: float = 0.5


SMOOTH, ROUGH = Kind("smooth", 0.1, 1), Kind("rough", 0.025, 1)


class Evidence(NamedTuple):
    """The log-likelihood's `slope` and `curvature` in each weight alone, both (K × terms)."""

    slope: Floats
    curvature: Floats


class Prior:
    """Weights in no component keep the strength that `fixed` gives them, (terms,).

    `overlap` is the model's degrees of freedom over the sum of its terms', were each alone.
    """

    def __init__(self, fixed: Floats) -> None:
        self.fixed = fixed
        self.overlap = 1.0
        self._kinds: list[Kind] = []
        self._scales = np.empty(0)
        self._entries: list[tuple[Integers, Floats]] = []
        self._overlaps: dict[Kind, float] = {}

    def add(self, kind: Kind, terms: Integers, shape: Floats, scale: float | None = None) -> None:
        self._kinds.append(kind)
        self._entries.append((terms, shape))
        self._scales = np.append(self._scales, scale or kind.scale)
        self.fixed = np.pad(self.fixed, (0, max(terms.max() + 1 - len(self.fixed), 0)))

    def add_wiggles(self, terms: Integers, variances: Floats) -> None:
        """A curve is the sum of a random walk and a smoother one, each with its own scale."""
        self.add(SMOOTH, terms, np.square(variances) / variances[0])
        self.add(ROUGH, terms, variances)

    @property
    def typical_scale(self) -> float:
        return float(np.median(self._scales)) if self._kinds else 1.0

    def penalise(self, objective: Objective, rows: float) -> Objective:
        """`rows` is what the objective's rows are worth as evidence: see `effective_rows`."""
        variances = self._shapes().T @ self._scales
        return replace(objective, l2=np.where(variances > 0, _invert(variances) / rows, self.fixed))

    def learn(
        self, objective: Objective, rows: float, theta: Floats, solves: int, report: OnIteration
    ) -> tuple[Floats, Evidence]:
        """Solve from `theta` (K × terms) and update the scales, so many times.

        `objective` has no penalty. The θ returned is the optimum for the last scales but one.
        """
        for solve in range(solves):
            penalised = self.penalise(objective, rows)
            theta = auto.approach(penalised, theta, _AIM, report)
            diagonal = curvature.diagonal(objective, theta)
            evidence = Evidence(
                -rows * objective.evaluate(theta).gradient, rows * _invert(diagonal.inverse)
            )
            if solve == solves - 1:
                self._measure_overlap(penalised, rows, theta, diagonal)
            self._update(theta, evidence, _free_share(objective))
        return theta, evidence

    def _shapes(self) -> csr_array:
        """(components × terms)."""
        terms = np.concatenate([np.empty(0, int), *(terms for terms, _ in self._entries)])
        shapes = np.concatenate([np.empty(0), *(shape for _, shape in self._entries)])
        starts = np.cumsum([0, *(len(shape) for _, shape in self._entries)])
        return csr_array((shapes, terms, starts), (len(self._kinds), len(self.fixed)))

    def _update(self, theta: Floats, evidence: Evidence, free_share: float) -> None:
        """Each weight is taken to follow its own penalty, with the others held where they are."""
        shapes, scales, information = self._shapes(), self._scales, evidence.curvature
        by_term, pull = shapes.T, evidence.slope + theta * information
        kinds = np.unique([kind.name for kind in self._kinds], return_inverse=True)[1]
        pooling = np.array([kind.pooling for kind in self._kinds])
        overlaps = np.array([self._overlaps.get(kind, self.overlap) for kind in self._kinds])
        for _ in range(_UPDATES_A_SOLVE):
            shrunk = 1 / (1 + information * (by_term @ scales))
            squares = np.square(scales) * (shapes @ np.square(pull * shrunk).sum(axis=0))
            freedom = scales * (shapes @ (information * shrunk).sum(axis=0))
            freedom *= overlaps * free_share
            typical = np.bincount(kinds, squares) / np.maximum(np.bincount(kinds, freedom), 1e-30)
            scales = ((squares + pooling * typical[kinds]) / (freedom + pooling)).clip(1e-9, 1e4)
        self._scales = scales

    def _measure_overlap(
        self, penalised: Objective, rows: float, theta: Floats, diagonal: curvature.Diagonal
    ) -> None:
        """Correlated terms share their degrees of freedom, which the diagonal counts twice.

        One random probe of the inverse Hessian (Hutchinson's) says by how much, for each kind.
        """
        information, l2 = _invert(diagonal.inverse), penalised.l2
        scaling = replace(diagonal, inverse=_invert(information + l2))
        probe = np.random.default_rng(0).choice([-1.0, 1.0], theta.shape)
        if penalised.loss.coupled:
            probe -= probe.mean(axis=0)
        root = np.sqrt(l2) * (l2 < HELD)
        alone = (information * scaling.inverse).sum(axis=0) * _free_share(penalised)
        solved = _solve(penalised, theta, scaling, probe * root, _PROBE_ERROR * alone.sum())
        probed = (probe * (probe - root * solved)).sum(axis=0)

        shapes, totals = self._shapes(), dict.fromkeys(self._kinds, np.zeros(2))
        both = self._scales[:, None] * (shapes @ (np.array([probed, alone]) * l2 * rows).T)
        for kind, freedom in zip(self._kinds, both, strict=True):
            totals[kind] = totals[kind] + freedom
        self.overlap = _overlap(both.sum(axis=0), 1.0)
        self._overlaps = {kind: _overlap(total, self.overlap) for kind, total in totals.items()}


def _solve(
    objective: Objective, theta: Floats, scaling: curvature.Diagonal, side: Floats, enough: float
) -> Floats:
    """H⁻¹ `side` by conjugate gradients, until a step adds less than `enough` to their product."""
    solved, direction, size = np.zeros_like(side), np.zeros_like(side), 1.0
    for _ in range(_PROBE_STEPS):
        scaled = scaling.solve(side)
        size, before = float(np.vdot(side, scaled)), size
        if not size > 0:
            break
        direction = scaled + size / before * direction
        product = objective.hessian_times(theta, direction)
        length = size / float(np.vdot(direction, product))
        solved, side = solved + length * direction, side - length * product
        if length * size < enough:
            break
    return solved


def _overlap(freedom: Floats, expected: float) -> float:
    """Probed over supposed degrees of freedom. Where they are few, the probe is mostly noise."""
    return float(np.clip((freedom[0] + 3 * expected) / (freedom[1] + 3), 0.05, 1))


def effective_rows(data: Labelled) -> float:
    """How many rows of equal weight would be as much evidence (Kish's effective size).

    Whole weights count as repeated rows. Fractional ones, and `class_weight`, only reweigh them.
    """
    squares: float = data.pieces.reduce(partial(_squares, data.unbalance, data.fractional), add)
    return float(data.weights.sum()) ** 2 / squares


def squared_weights(unbalance: Floats, fractional: bool, piece: Piece) -> Floats:
    """For each row, the sum of the squared weights of the rows that it stands for."""
    if piece.weights is None:
        return np.ones(len(piece.labels))
    return piece.weights * (piece.weights if fractional else 1 / unbalance[piece.labels])


def _squares(unbalance: Floats, fractional: bool, piece: Piece) -> float:
    return float(squared_weights(unbalance, fractional, piece).sum())


def _free_share(objective: Objective) -> float:
    """Softmax has one classifier more than it has any use for."""
    return 1 - objective.loss.coupled / objective.loss.outputs


def _invert(values: Floats) -> Floats:
    return np.divide(1, values, out=np.zeros_like(values), where=values > 0)

"""The covariance of the fitted weights, as a root R with RᵀR the covariance.

Each row of a root is an independent source of error, and converts to other units as weights do.
Converting the covariance itself would cancel badly.
"""

from collections.abc import Sequence
from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, lapack

from core.arrays import Floats
from core.data.labels import Labelled
from core.errors import DataError
from core.objective.firth import leverages
from core.objective.kernels import Batches
from core.objective.loss import sigmoid
from core.objective.objective import Objective
from core.stats.sandwich import gradient_products


class Root(NamedTuple):
    """For classifiers whose errors are taken together; `values` is (sources × those × terms)."""

    classifiers: Sequence[int]
    values: Floats


def inverse_information(objective: Objective, theta: Floats) -> list[Root]:
    """A root for each classifier of θ (K × terms); for softmax one, with the first held at zero."""
    outputs, terms = theta.shape
    hessians = objective.hessians(theta, joint=True)
    together = [[classifier] for classifier in range(outputs)]
    if objective.loss.coupled:
        hessians, together = hessians[:, terms:, terms:], [list(range(1, outputs))]
    roots = []
    for classifiers, hessian in zip(together, hessians, strict=True):
        factor, failed = lapack.dpotrf(hessian * objective.total_weight)
        if failed:
            raise DataError(
                "singular",
                "the columns are too close to collinear for standard errors; exclude some",
            )
        roots.append(Root(classifiers, lapack.dtrtri(factor)[0].T.reshape(len(factor), -1, terms)))
    return roots


def side_by_side(roots: Sequence[Root]) -> Root:
    """The roots of separate classifiers as one, which takes their errors to be independent."""
    values = block_diag(*(root.values[:, 0] for root in roots))
    return Root(range(len(roots)), values.reshape(len(values), len(roots), -1))


def sandwich(
    data: Labelled,
    objective: Objective,
    theta: Floats,
    bread: Root,
    *,
    repeats: bool,
    clusters: int | None,
    firth: bool,
) -> Root:
    """The robust covariance, from the inverse information `bread`.

    It is HC0 or, with G `clusters`, that times G / (G - 1). See `gradient_products` for `repeats`.
    """
    flat = bread.values.reshape(len(bread.values), -1)
    meat = gradient_products(data, objective, theta, bread.classifiers, repeats)
    if clusters:
        meat *= clusters / (clusters - 1)
    if firth:
        added = partial(_added_rows, objective.widen(theta), objective.widen(flat))
        free = slice(None) if objective.free is None else objective.free
        meat += objective.pieces.reduce(added, add)[free][:, free]
    whitened = flat @ meat @ flat.T
    if not whitened.trace() > 1e-10 * data.row_weight:
        raise DataError(
            "singular",
            "the model fits every group, or row of counts, exactly, which leaves nothing to find "
            "robust errors from; use fewer terms, or errors=model",
        )
    factor, order = pivoted_cholesky(whitened)
    return Root(bread.classifiers, np.tensordot(factor, bread.values[order], 1))


def pivoted_cholesky(matrix: Floats) -> tuple[Floats, Sequence[int]]:
    """U (rank × n), and an order of the rows and columns in which UᵀU is the (n × n) matrix."""
    factor, pivots, rank, _ = lapack.dpstrf(matrix, tol=1e-12 * matrix.diagonal().max())
    return np.triu(factor[:rank]), pivots - 1


def _added_rows(theta: Floats, root: Floats, batches: Batches) -> Floats:
    """Firth's fit adds half a row's leverage to either class, and those halves have gradients too.

    Without them, separated rows, which have almost no residuals, would seem to have no error.
    """
    products = np.zeros((1, theta.size, theta.size))
    for batch in batches:
        scores = batch.design.scores(theta)
        squares = (np.square(sigmoid(scores)) + np.square(sigmoid(-scores))) / 2
        batch.design.add_grams(leverages(scores, root, batch) * squares, products)
    return np.asarray(products[0])

"""Between the solver's θ and the coefficients that callers read and write."""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Integers
from core.errors import DataError, quote, some
from core.objective.objective import Objective
from core.objective.problem import Problem
from core.options import Options
from core.solvers.curvature import is_symmetric
from core.terms.encoding import Encoding


class Coefficients(NamedTuple):
    """What a model scores with, and what people read.

    Of the problem's design columns, `weights` are those `kept`, and `values` those `shown`.
    """

    encoding: Encoding
    weights: Floats
    kept: Integers | slice
    terms: list[str]
    values: Floats
    shown: Integers


@np.errstate(over="ignore", invalid="ignore")
def read_out(problem: Problem, theta: Floats) -> Coefficients:
    """The model and its coefficients, from the solver's θ (classifiers × terms)."""
    encoding = problem.encoding
    wide = problem.objective.widen(theta).copy()
    wide[:, 0] -= encoding.offset_mean
    shown, terms = _shown(problem, encoding.unlisted(wide))
    values = encoding.to_caller_units(wide)[:, shown]
    if not (finite := np.isfinite(values).all(axis=0)).all():
        raise DataError(
            "not_finite",
            f"the coefficient of {quote(terms[finite.argmin()])} overflows; rescale the columns",
        )
    kept: Integers | slice = slice(None)
    if problem.notices:
        # A column with no term left is no longer asked for.
        encoding, kept = encoding.keeping(shown)
    return Coefficients(encoding, wide[:, kept], kept, terms, values, shown)


def starting_point(problem: Problem, objective: Objective, options: Options) -> Floats:
    """θ (classifiers × terms): `initial_coefficients` in the solver's basis, or zeros."""
    if options.initial_coefficients is None:
        return np.zeros(objective.null.shape)
    shown, terms = _shown(problem)
    outputs = objective.loss.outputs
    try:
        given = np.array(options.initial_coefficients, float, ndmin=2)
    except ValueError:
        given = np.empty(0)
    if given.shape != (outputs, len(terms)):
        rows = "one row" if outputs == 1 else f"{outputs} rows"
        raise DataError(
            "invalid_option",
            f"initial_coefficients needs {rows} of {len(terms)} numbers, for the terms "
            f"{some(terms, len(terms))}",
        )
    wide = np.zeros((outputs, problem.encoding.width))
    wide[:, shown] = given
    wide[:, 0] += problem.encoding.offset_mean
    theta = problem.encoding.from_caller_units(wide)[:, problem.free]
    if not objective.evaluate(theta).cost < 1e100:
        raise DataError(
            "invalid_option", "initial_coefficients are so large that the cost overflows"
        )
    if is_symmetric(objective) and options.learning_rate is None and options.max_iter != 0:
        theta -= theta.mean(axis=0)
    return theta


def _shown(problem: Problem, unlisted: Integers | None = None) -> tuple[Integers, list[str]]:
    encoding = problem.encoding
    shown = encoding.order
    if problem.objective.free is not None:
        shown = shown[np.isin(shown, problem.free, kind="table")]
    if unlisted is not None and len(unlisted):
        shown = shown[~np.isin(shown, unlisted, kind="table")]
    return shown, list(map(encoding.terms.__getitem__, shown.tolist()))

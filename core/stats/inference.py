"""Standard errors and what follows from them."""

import numpy as np
from scipy.linalg import lapack
from scipy.special import ndtr, ndtri

from core.arrays import Floats, Integers
from core.errors import DataError
from core.objective.problem import Problem
from core.results import Inference, Rows


@np.errstate(all="ignore")
def infer(problem: Problem, theta: Floats, coefficients: Floats, shown: Integers) -> Inference:
    """`coefficients` are θ's in the caller's units, for the design columns `shown`."""
    objective = problem.objective
    outputs, terms = theta.shape
    hessians = objective.hessians(theta, joint=True)
    if objective.loss.coupled:
        hessians = hessians[:, terms:, terms:]
    # Each row of a factor's inverse is an independent source of error. Those are converted to
    # the caller's units, since converting the covariance itself would cancel badly.
    errors = [np.full(len(shown), np.nan)] * objective.loss.coupled
    for hessian in hessians:
        factor, failed = lapack.dpotrf(hessian * objective.total_weight)
        if failed:
            raise DataError(
                "singular",
                "the columns are too close to collinear for standard errors; exclude some",
            )
        sources = lapack.dtrtri(factor)[0].T
        for start in range(0, len(hessian), terms):
            part = objective.widen(sources[:, start : start + terms])
            errors.append(np.hypot.reduce(problem.encoding.to_caller_units(part)[:, shown], axis=0))
    std_errors = np.abs(errors)
    z_values = coefficients / std_errors
    reach = ndtri(0.975) * std_errors
    log_likelihood = -objective.mean_loss(theta) * objective.total_weight
    return Inference(
        std_errors=_rows(std_errors),
        z_values=_rows(z_values),
        p_values=_rows(2 * ndtr(-np.abs(z_values))),
        ci_lower=_rows(coefficients - reach),
        ci_upper=_rows(coefficients + reach),
        odds_ratios=_rows(np.exp(coefficients)),
        odds_ratio_ci_lower=_rows(np.exp(coefficients - reach)),
        odds_ratio_ci_upper=_rows(np.exp(coefficients + reach)),
        log_likelihood=log_likelihood,
        aic=2 * (outputs - objective.loss.coupled) * terms - 2 * log_likelihood,
    )


def _rows(values: Floats) -> Rows:
    return np.where(np.isfinite(values), values, None).tolist()  # type: ignore[call-overload, no-any-return]

"""Standard errors, intervals and tests for a fit without a penalty, or with Firth's."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import chdtrc, ndtr

from core.arrays import Floats
from core.data.labels import Labelled
from core.notices import Notice, notice
from core.objective.firth import FirthObjective
from core.objective.problem import Problem
from core.options import Options
from core.results import Inference, Rows, TermTest
from core.stats import covariance
from core.stats.coefficients import Coefficients
from core.stats.covariance import Root
from core.stats.intervals import MAX_WEIGHTS, Z

_FEW_GROUPS = 30
# Profiling a term takes about ten Hessians. This many rows × terms², over all the terms that are
# profiled, take some tens of seconds.
_PROFILE_WORK = 1e10
_LEAST_PROFILED = 3


class Inferred(NamedTuple):
    """`covariance_root` is for `Model`, unless there are too many weights to keep one."""

    inference: Inference
    covariance_root: Floats | None
    notices: list[Notice]


class _Table(NamedTuple):
    """Each array is (K × terms shown). `tests` is by column or interaction."""

    p_values: Floats
    lower: Floats
    upper: Floats
    tests: dict[str, TermTest]


@np.errstate(all="ignore")
def infer(
    data: Labelled,
    problem: Problem,
    theta: Floats,
    read: Coefficients,
    options: Options,
    heartbeat: Callable[[], None],
) -> Inferred:
    """`theta` (K × terms) is the optimum of `problem`; `read` is the same as callers see it."""
    objective, values = problem.objective, read.values
    clusters = data.groups.size if data.groups and options.group is not None else None
    default = "robust" if clusters or options.class_weight or data.fractional else "model"
    robust = (options.errors or default) == "robust"
    # Asking for robust errors says that even whole weights are sampling weights.
    repeats = not data.fractional and options.errors != "robust"
    sandwich = partial(
        covariance.sandwich,
        data,
        objective,
        theta,
        repeats=repeats,
        clusters=clusters,
        firth=options.firth,
    )
    breads = covariance.inverse_information(objective, theta)
    roots = list(map(sandwich, breads)) if robust else breads

    converted = [_in_caller_units(problem, read, root) for root in roots]
    std_errors = np.full(values.shape, np.nan)
    for classifiers, root in converted:
        std_errors[classifiers] = np.hypot.reduce(root, axis=0)
    z_values, effects = values / std_errors, _effects(problem, read)
    table = _Table(
        2 * ndtr(-np.abs(z_values)),
        values - Z * std_errors,
        values + Z * std_errors,
        {term: _wald_test(term, places, values, converted) for term, places in effects.items()},
    )
    notices = _few_groups(clusters, options) if robust else []
    if profiled := options.firth and not robust:
        root, directions = roots[0].values[:, 0], converted[0].values[:, 0]
        notices += _profile(problem, theta, read, root, directions, table, heartbeat)

    stored = None
    if read.weights.size <= MAX_WEIGHTS:
        # One-vs-all's classifiers share their rows, so only a sandwich has their joint errors.
        joint = roots[0] if len(roots) == 1 else sandwich(covariance.side_by_side(breads))
        stored = np.zeros((len(joint.values), *read.weights.shape))
        for place, classifier in enumerate(joint.classifiers):
            stored[:, classifier] = objective.widen(joint.values[:, place])[:, read.kept]

    log_likelihood = -objective.mean_loss(theta) * objective.total_weight
    log_likelihood += data.trials.log_orders if data.trials else 0
    inference = Inference(
        std_errors=_rows(std_errors),
        z_values=_rows(z_values),
        p_values=_rows(table.p_values),
        ci_lower=_rows(table.lower),
        ci_upper=_rows(table.upper),
        odds_ratios=_rows(np.exp(values)),
        odds_ratio_ci_lower=_rows(np.exp(table.lower)),
        odds_ratio_ci_upper=_rows(np.exp(table.upper)),
        log_likelihood=log_likelihood,
        aic=2 * theta[objective.loss.coupled :].size - 2 * log_likelihood,
        errors="robust" if robust else "model",
        groups=clusters if robust else None,
        method="profile" if profiled else "wald",
        term_tests=list(table.tests.values()),
    )
    return Inferred(inference, stored, notices)


def _in_caller_units(problem: Problem, read: Coefficients, root: Root) -> Root:
    sources, classifiers, terms = root.values.shape
    wide = problem.objective.widen(root.values.reshape(-1, terms))
    shown = problem.encoding.to_caller_units(wide)[:, read.shown]
    return Root(root.classifiers, shown.reshape(sources, classifiers, len(read.shown)))


def _effects(problem: Problem, read: Coefficients) -> dict[str, list[int]]:
    """For each column or interaction that has coefficients, their places on the card."""
    place = {column: at for at, column in enumerate(read.shown.tolist())}
    effects = problem.encoding.effects.items()
    found = {term: [place[c] for c in columns if c in place] for term, columns in effects}
    return {term: places for term, places in found.items() if places}


def _wald_test(term: str, places: list[int], values: Floats, roots: list[Root]) -> TermTest:
    """One-vs-all has a test for each classifier: the least p-value, by Bonferroni's rule."""
    p_values = []
    for classifiers, root in roots:
        estimates = values[np.ix_(classifiers, places)].ravel()
        directions = root[:, :, places].reshape(len(root), len(estimates))
        lengths = np.hypot.reduce(directions, axis=0)
        directions = np.nan_to_num(directions / lengths)
        factor, order = covariance.pivoted_cholesky(directions.T @ directions)
        if len(factor) < len(estimates):  # As when there are fewer groups than levels.
            return TermTest(term, len(estimates), None)
        whitened = solve_triangular(factor, (estimates / lengths)[order], trans="T")
        p_values.append(float(chdtrc(len(estimates), whitened @ whitened)))
    return TermTest(term, len(estimates), min(1.0, len(roots) * min(p_values)))


def _profile(
    problem: Problem,
    theta: Floats,
    read: Coefficients,
    root: Floats,
    directions: Floats,
    table: _Table,
    heartbeat: Callable[[], None],
) -> list[Notice]:
    """Puts the profile likelihood's figures in place of Wald's in `table`."""
    from core.stats.profile import Profile

    objective, values = problem.objective, read.values[0]
    profile = Profile(FirthObjective.of(objective), theta, root, heartbeat)
    chosen = list(range(len(values)))
    room = max(int(_PROFILE_WORK / objective.shape.rows / len(values) ** 2), _LEAST_PROFILED)
    if room < len(chosen):
        # Wald's figures are furthest out where a standard error moves some row's log-odds most.
        steps = (directions / np.hypot.reduce(directions, axis=0)).T @ root
        chosen = sorted(chosen, key=lambda at: -objective.largest_change(theta, steps[at, None]))[
            :room
        ]
    for at in chosen:
        table.lower[0, at] = values[at] - profile.reach(-directions[:, at], Z)
        table.upper[0, at] = values[at] + profile.reach(directions[:, at], Z)
        table.p_values[0, at] = profile.p_value(directions[:, [at]], values[[at]])
    for term, places in _effects(problem, read).items():
        if not set(places).isdisjoint(chosen):
            p = table.p_values[0, places[0]]
            if len(places) > 1:
                p = profile.p_value(directions[:, places], values[places])
            table.tests[term] = TermTest(term, len(places), None if np.isnan(p) else float(p))
    if len(chosen) == len(values):
        return []
    message = (
        f"The likelihood was profiled for the {len(chosen):,} of {len(values):,} terms that the "
        "rows determine least; the others have Wald intervals and p-values. To profile all, fit "
        "fewer terms."
    )
    return [notice("approximate_inference", message)]


def _few_groups(clusters: int | None, options: Options) -> list[Notice]:
    if not clusters or clusters >= _FEW_GROUPS:
        return []
    message = (
        f"There are only {clusters} groups. With fewer than about {_FEW_GROUPS}, clustered "
        "errors and p-values tend to be too small."
    )
    return [notice("approximate_inference", message, [str(options.group)])]


def _rows(values: Floats) -> Rows:
    return np.where(np.isfinite(values), values, None).tolist()  # type: ignore[call-overload, no-any-return]

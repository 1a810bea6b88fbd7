"""Every solver against scikit-learn, and `converged` against the true minimum."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array, random_array
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from core.errors import DataError
from tests.core.problems import (
    SOLVERS,
    codes,
    cost,
    fit_arrays,
    fit_frame,
    generate,
    gradient,
    probabilities,
)

KINDS = [(2, "ovr"), (4, "ovr"), (4, "softmax")]


def reference(x, y, l2, multiclass="ovr", solver="newton-cholesky"):
    """scikit-learn's coefficients at tight tolerance, intercept first."""
    several = multiclass == "ovr" and y.max() > 1
    rows = []
    for labels in [y == k for k in range(y.max() + 1)] if several else [y]:
        model = LogisticRegression(C=1 / l2 if l2 else np.inf, solver=solver, tol=1e-10)
        model.set_params(max_iter=1000).fit(x, labels)
        rows.append(np.column_stack([model.intercept_, model.coef_]))
    return np.vstack(rows)


@cache
def solved(rows, columns, classes, multiclass, l2):
    x, y = generate(rows, columns, classes, signal=1.5)
    x = x * np.geomspace(0.05, 20, columns) + np.arange(columns)
    return x, y, reference(x, y, l2, multiclass)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("l2", [0, 3])
@pytest.mark.parametrize(("classes", "multiclass"), KINDS)
@pytest.mark.parametrize(("rows", "columns"), [(300, 3), (900, 14)])
def test_every_solver_agrees_with_scikit_learn(rows, columns, classes, multiclass, l2, solver):
    x, y, expected = solved(rows, columns, classes, multiclass, l2)
    fitted = fit_arrays(x, y, solver=solver, l2=l2, multiclass=multiclass)
    if multiclass == "softmax" and not l2:
        expected = expected - expected[0]
    history = fitted.fit.cost_history

    assert fitted.fit.converged
    assert_allclose(fitted.coefficients, expected, rtol=1e-3, atol=1e-3)
    assert fitted.fit.cost == pytest.approx(cost(expected, x, y, l2, 0, multiclass), rel=1e-10)
    assert len(history) == fitted.fit.iterations + 1
    assert history[0] == pytest.approx(cost(0 * expected, x, y, 0, 0, multiclass))
    assert (np.diff(history) <= 1e-13).all()


def hard_problems():
    x, y = generate(60_000, 8, signal=2)
    rng = np.random.default_rng(1)
    yield "tall", x, y
    yield "sorted", x[np.argsort(y)], np.sort(y)
    yield "rare class", x, (x[:, 0] + rng.logistic(size=len(y)) > 8) * 1
    yield "rare column", np.column_stack([x, np.arange(len(y)) % 2500 == 0]), y
    yield "long tails", np.exp(2 * x), y
    yield "nearly collinear", np.column_stack([x, x[:, 0] + 1e-3 * rng.normal(size=len(y))]), y
    yield "steep", *generate(60_000, 8, signal=100)
    yield "several classes", *generate(40_000, 8, classes=4, signal=3)
    yield "wide", *generate(3_000, 250)
    yield "wider", *generate(7_000, 510)


@pytest.mark.parametrize("l2", [0, 1])
@pytest.mark.parametrize("problem", list(hard_problems()), ids=lambda problem: problem[0])
def test_auto_reaches_the_minimum_on_large_data(problem, l2):
    _, x, y = problem
    multiclass = "softmax" if y.max() > 1 else "ovr"
    fitted = fit_arrays(x, y, l2=l2, multiclass=multiclass)
    best = cost(reference(x, y, l2, multiclass), x, y, l2, 0, multiclass)
    assert (fitted.fit.converged, codes(fitted)) == (True, [])
    assert cost(fitted.coefficients, x, y, l2, 0, multiclass) <= best * (1 + 1e-7)
    assert fitted.fit.cost == pytest.approx(best, rel=1e-7)


@pytest.mark.parametrize(("classes", "multiclass"), KINDS)
@pytest.mark.parametrize("l2", [0, 1])
def test_a_category_of_many_levels_reaches_the_minimum(classes, multiclass, l2):
    rng = np.random.default_rng(0)
    x, y = generate(20_000, 2, classes, signal=0.5)
    levels = {"a": 3, "many": 250, "b": 4}
    frame = pd.DataFrame({name: rng.integers(n, size=len(y)) for name, n in levels.items()})
    frame = frame.astype(str).assign(u=x[:, 0], v=x[:, 1])
    fitted = fit_frame(frame.assign(y=y), l2=l2, multiclass=multiclass)
    dummies = pd.get_dummies(frame, prefix_sep="=", dtype=float)
    design = dummies[fitted.terms[1:]].to_numpy()
    best = cost(reference(csr_array(design), y, l2, multiclass), design, y, l2, 0, multiclass)
    assert fitted.fit.converged
    assert cost(fitted.coefficients, design, y, l2, 0, multiclass) == pytest.approx(best, rel=1e-7)


def sparse_problem(classes):
    rng = np.random.default_rng(0)
    x = random_array((4000, 6000), density=0.005, rng=rng, format="csr")
    scores = x @ rng.normal(size=(6000, classes)) + rng.gumbel(size=(4000, classes))
    return x, scores.argmax(axis=1)


@pytest.mark.parametrize("solver", ["auto", "cg", "lbfgs"])
@pytest.mark.parametrize(("classes", "multiclass"), KINDS)
def test_wide_sparse_data_needs_no_hessian(classes, multiclass, solver):
    x, y = sparse_problem(classes)
    fitted = fit_arrays(x, y, l2=1, multiclass=multiclass, solver=solver)
    best = cost(reference(x, y, 1, multiclass, "newton-cg"), x, y, 1, 0, multiclass)
    assert fitted.fit.converged
    assert cost(fitted.coefficients, x, y, 1, 0, multiclass) == pytest.approx(best, rel=1e-7)


@pytest.mark.parametrize("solver", SOLVERS)
def test_converged_tells_the_truth_wherever_a_solver_stops(solver):
    x, y, expected = solved(900, 14, 2, "ovr", 0)
    best = cost(expected, x, y)
    stops = [{"max_iter": n} for n in (0, 1, 2, 3, 5, 8, 13)] + [{"tol": 1e-2}, {"tol": 1e-5}]
    for stop in stops:
        fitted = fit_arrays(x, y, solver=solver, l2=0, **stop)
        gap = cost(fitted.coefficients, x, y) / best - 1
        assert gap <= 1e-7 if fitted.fit.converged else gap > 1e-9
        assert codes(fitted) == ([] if fitted.fit.converged else ["not_converged"])
        assert fitted.fit.iterations <= stop.get("max_iter", 100)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("l2", [None, 1])
def test_one_huge_value_does_not_hide_a_column(solver, l2):
    x, y = generate(500, 2, signal=3)
    clean = fit_arrays(x, y, l2=l2)
    sentinel = [999_999_999 * np.sign(clean.coefficients[0, 1]), 0]
    fitted = fit_arrays(np.vstack([x, sentinel]), [*y, 1], solver=solver, l2=l2)
    assert (fitted.fit.converged, codes(fitted)) == (True, [])
    assert_allclose(probabilities(fitted, x), probabilities(clean, x), atol=1e-4)


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_distant_start_still_converges(solver):
    x, y = generate(200, 3)
    fitted = fit_arrays(x, y, solver=solver, initial_coefficients=[300, -200, 100, 50])
    assert_allclose(fitted.coefficients, reference(x, y, 0), atol=1e-4)


def test_a_learning_rate_gives_the_literal_update():
    x, y = generate(50, 3, classes=3)
    x += 7
    theta = np.zeros((3, 4))
    for _ in range(25):
        theta -= 0.01 * gradient(theta, x, y, l2=2) / 50
    fitted = fit_arrays(x, y, solver="gd", learning_rate=0.01, max_iter=25, l2=2)
    assert_allclose(fitted.coefficients, theta, rtol=1e-10)
    assert fitted.fit.cost == pytest.approx(cost(theta, x, y, l2=2))


@pytest.mark.parametrize("rate", [50, 1e300])
def test_a_diverging_learning_rate_is_refused(rate):
    x, y = generate(50, 3)
    with pytest.raises(DataError, match="lower learning_rate, or omit it"):
        fit_arrays(100 * x, y, solver="gd", learning_rate=rate, max_iter=100)


def test_no_iterations_gives_the_cost_at_the_start():
    x, y = generate(80, 2)
    x, start = x * [1, 50] + [1000, 0], np.array([[-300, 0.3, -0.01]])
    fitted = fit_arrays(x, y, initial_coefficients=start.tolist(), max_iter=0, l2=4)
    assert fitted.fit.cost == pytest.approx(cost(start, x, y, l2=4))
    assert_allclose(fitted.coefficients, start)


def lasso_problems():
    for classes, multiclass in KINDS:
        yield f"tall {classes} {multiclass}", *generate(500, 30, classes), multiclass, 8
        yield f"wide {classes} {multiclass}", *generate(60, 300, classes, signal=5), multiclass, 1
        yield f"sparse {classes} {multiclass}", *sparse_problem(classes), multiclass, 0.3
    x, y = generate(300, 5)
    yield "repeated columns", np.hstack([x, x, x[::-1]]), y, "ovr", 20
    yield "sampled", *generate(50_000, 20), "ovr", 300


@pytest.mark.parametrize("l2", [0, 0.5])
@pytest.mark.parametrize("problem", list(lasso_problems()), ids=lambda problem: problem[0])
def test_l1_meets_the_optimality_conditions_with_exact_zeros(problem, l2):
    _, x, y, multiclass, l1 = problem
    fitted = fit_arrays(x, y, l1=l1, l2=l2, multiclass=multiclass)
    slopes = fitted.coefficients[:, 1:]
    pull = gradient(fitted.coefficients, x, y, l2, multiclass)[:, 1:]
    assert fitted.fit.converged
    assert 0 < np.count_nonzero(slopes) < slopes.size
    assert_allclose(pull[slopes != 0], -l1 * np.sign(slopes[slopes != 0]), rtol=5e-3)
    assert np.abs(pull[slopes == 0]).max() <= l1 * 1.005
    assert fitted.fit.cost == pytest.approx(cost(fitted.coefficients, x, y, l2, l1, multiclass))


def skewed_problem(seed):
    """A few numbers and a category with rare levels, under log-normal weights."""
    rng = np.random.default_rng(seed)
    rows, levels = rng.choice([40, 150, 400]), rng.choice([4, 10, 25])
    x, y = generate(rows, 4, classes=3, seed=seed, signal=rng.choice([0.5, 2, 6]))
    chosen = rng.choice(levels, rows, p=rng.dirichlet(np.full(levels, 0.7)))
    indicators = chosen[:, None] == np.unique(chosen)
    return np.column_stack([x, indicators]), y, rng.lognormal(0, 2 + seed % 2, rows)


@pytest.mark.parametrize("multiclass", ["ovr", "softmax"])
@pytest.mark.parametrize("l1", [0.01, 1])
def test_l1_converges_under_skewed_weights_and_rare_levels(l1, multiclass):
    for seed in range(15):
        x, y, weights = skewed_problem(seed)
        fitted = fit_arrays(x, y, weights, l1=l1, multiclass=multiclass)
        slopes = fitted.coefficients[:, 1:]
        pull = gradient(fitted.coefficients, x, y, 0, multiclass, weights)[:, 1:]
        assert fitted.fit.converged, seed
        assert_allclose(pull[slopes != 0], -l1 * np.sign(slopes[slopes != 0]), atol=0.02 * l1)
        assert np.abs(pull).max() <= 1.02 * l1


@pytest.mark.parametrize("skew", [1, 1.4])
def test_firth_solves_its_score_equations_under_skewed_weights(skew):
    for seed in range(40):
        x, y, weights = skewed_problem(seed)
        x, y, weights = x[:, :-1], np.minimum(y, 1), weights**skew
        fitted = fit_arrays(x, y, weights, firth=True)
        design = np.column_stack([np.ones(len(y)), x])
        chance = expit(design @ fitted.coefficients[0])
        basis = np.linalg.qr(design * np.sqrt(weights * chance * (1 - chance))[:, None]).Q
        residuals = weights * (y - chance) + np.square(basis).sum(axis=1) * (0.5 - chance)
        assert fitted.fit.converged, seed
        assert_allclose(residuals @ design / weights.sum(), 0, atol=1e-8)


def test_elastic_net_agrees_with_scikit_learn():
    x, y = generate(400, 20)
    model = LogisticRegression(C=1 / 10, l1_ratio=0.7, solver="saga", tol=1e-10, max_iter=10_000)
    expected = model.fit(x, y).coef_
    found = fit_arrays(x, y, l1=7, l2=3).coefficients[:, 1:]
    assert_allclose(found, expected, atol=1e-6)
    assert ((found == 0) == (expected == 0)).all()

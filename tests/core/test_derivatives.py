"""The loss, the design's products and the objective's derivatives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import random_array

from core.data.labels import label
from core.data.parts import LocalParts
from core.data.table import Examples
from core.fit import prepare
from core.matrix.blocks import Codes, Dense, Sparse
from core.matrix.design import Design
from core.objective.firth import FirthObjective
from core.objective.loss import Logistic, Softmax, loss_for
from core.objective.problem import pose
from core.options import Limits, Options
from core.progress import Reporter
from core.solvers.cholesky import Bordered
from core.terms.columns import learn_encoding
from tests.core.problems import mixed_frame, table


def test_losses_are_exact_at_extreme_scores():
    loss = Logistic(2)
    losses, slopes = loss.losses(np.array([[800.0, -800.0]]), loss.targets(np.array([1, 1])))
    assert losses.tolist() == [[0, 800]]
    assert_allclose(slopes, [[0, -1]], atol=1e-300)


@pytest.mark.parametrize(
    ("loss", "scores"), [(Logistic(3), [-1000, -1001, -2000]), (Softmax(3), [1000, 999, 0])]
)
def test_class_probabilities_are_normalised_in_log_space(loss, scores):
    found = np.exp(loss.log_probabilities(np.array(scores, float)[:, None]))
    assert_allclose(found[:, 0], [0.7311, 0.2689, 0], atol=5e-5)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("kinds", ["", "d", "dc", "s", "ddcv", "vsdcs"])
def test_any_mix_of_blocks_multiplies_as_its_dense_matrix(kinds, order):
    rng = np.random.default_rng(0)
    dense = np.asarray(rng.normal(size=(40, 3)), order=order)
    slots = (rng.integers(0, [2, 4, 3], (40, 3)) + np.array([0, 2, 6])).astype(np.int32)
    knots, values = rng.integers(0, 4, (40, 1)) + np.arange(2), rng.random((40, 2))
    sparse = random_array((40, 9), density=0.3, rng=rng, format="csr")
    both = {
        "d": (Dense(dense), dense),
        "c": (Codes(slots, [slice(0, 2), slice(2, 6), slice(6, 9)], 9), np.eye(9)[slots].sum(1)),
        "v": (
            Codes(knots, [slice(0, 4), slice(1, 5)], 5, values),
            (np.eye(5)[knots] * values[..., None]).sum(1),
        ),
        "s": (Sparse(sparse), sparse.toarray()),
    }
    offset = rng.normal(size=40)
    design = Design([both[kind][0] for kind in kinds], 40, offset)
    x = np.column_stack([np.ones(40), *(both[kind][1] for kind in kinds)])
    vectors, weights = rng.normal(size=(2, x.shape[1])), rng.random((2, 40))
    grams = np.zeros((2, x.shape[1], x.shape[1]))
    design.add_grams(weights, grams)
    chosen = np.arange(0, x.shape[1], 2)

    assert_allclose(design.times(vectors), vectors @ x.T)
    assert_allclose(design.scores_by_row(vectors), vectors @ x.T + offset)
    assert_allclose(design.take(slice(5, 9)).scores(vectors), (vectors @ x.T + offset)[:, 5:9])
    assert_allclose(design.transposed_times(weights), weights @ x)
    assert_allclose(design.squares(weights), weights @ x**2)
    assert_allclose(grams, np.einsum("kn,ni,nj->kij", weights, x, x))
    assert_allclose(design.select(chosen).transposed_times(weights), weights @ x[:, chosen])


def objective_for(classes, multiclass, penalised):
    rng = np.random.default_rng(1)
    frame = mixed_frame(120).assign(y=rng.integers(0, classes, 120), w=rng.random(120))
    frame[["age", "income"]] = rng.normal(size=(120, 2))
    options = Options(target="y", weight="w")
    data = label(LocalParts([Examples(table(frame))]), options, 10)
    encoding, loss = learn_encoding(data, options)[0], loss_for(classes, multiclass)
    problem = pose(data, encoding, loss, standardize=False, penalised=penalised)
    return problem.penalise(problem.objective, 2.0 * penalised, 0)


def differences(function, theta):
    steps = 1e-6 * np.eye(theta.size).reshape(-1, *theta.shape)
    return np.array([(function(theta + step) - function(theta - step)) / 2e-6 for step in steps])


@pytest.mark.parametrize("penalised", [False, True])
@pytest.mark.parametrize(("classes", "multiclass"), [(2, "ovr"), (3, "ovr"), (3, "softmax")])
def test_derivatives_match_finite_differences(classes, multiclass, penalised):
    objective = objective_for(classes, multiclass, penalised)
    rng = np.random.default_rng(2)
    theta, vector = rng.normal(size=(2, *objective.null.shape))
    slopes = differences(lambda t: objective.evaluate(t).cost, theta)
    hessian = differences(lambda t: objective.evaluate(t).gradient.ravel(), theta)
    own = np.einsum("kikj->kij", hessian.reshape(*theta.shape, *theta.shape))

    assert_allclose(objective.evaluate(theta).gradient.ravel(), slopes, atol=1e-8)
    assert_allclose(
        objective.hessian_times(theta, vector).ravel(), hessian @ vector.ravel(), atol=1e-8
    )
    assert_allclose(objective.hessians(theta), own, atol=1e-8)
    assert_allclose(
        objective.hessian_arrowhead(theta), [own[:, 0], own.diagonal(0, 1, 2)], atol=1e-8
    )
    if multiclass == "softmax":
        assert_allclose(objective.hessians(theta, joint=True)[0], hessian, atol=1e-8)


def test_firths_gradient_matches_finite_differences():
    objective = FirthObjective.of(objective_for(2, "ovr", False))
    theta = np.random.default_rng(3).normal(size=objective.null.shape)
    slopes = differences(lambda t: objective.evaluate(t).cost, theta)
    assert_allclose(objective.evaluate(theta).gradient[0], slopes, atol=1e-8)


@pytest.mark.parametrize("penalised", [False, True])
@pytest.mark.parametrize("terms", ["many", "x + a + many + b", "many + a", "a + x:many + a:b"])
def test_a_bordered_hessian_solves_as_the_whole_one_does(terms, penalised):
    rng = np.random.default_rng(0)
    sizes = {"a": 3, "many": 30, "b": 4}
    frame = {name: rng.integers(size, size=900).astype(str) for name, size in sizes.items()}
    frame["x"] = rng.normal(size=900)
    rows = table(frame | {"y": rng.integers(3, size=900)})
    options = Options(formula=f"y ~ {terms}")
    data = prepare(Examples(rows, weights=rng.random(900)), options, Limits(), Reporter(None))
    encoding = learn_encoding(data, options)[0]
    problem = pose(data, encoding, Logistic(3), standardize=False, penalised=penalised)
    objective = problem.penalise(problem.objective, 2.0 * penalised, 0)
    theta, sides = rng.normal(size=(2, *objective.null.shape))
    own, *parts = objective.bordered_hessians(theta, objective.shape.levels)
    for whole, side, *each in zip(objective.hessians(theta), sides, *parts, strict=True):
        assert_allclose(Bordered(own, *each).solve(side), np.linalg.solve(whole, side))

"""Known answers, and the inputs on which other solvers are silently wrong, over HTTP."""

import math

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx
from sklearn.datasets import load_iris

SOLVERS = ["auto", "gd", "cg", "bfgs", "lbfgs", "newton"]
T_X, T_Y = [0, 0, 0, 0, 1, 1, 1, 1], [0, 0, 0, 1, 0, 1, 1, 1]
IRIS_X, IRIS_Y = load_iris(return_X_y=True)

every_solver = pytest.mark.parametrize("solver", SOLVERS)


def body(x, y, **options):
    rows = np.asarray(x, float).reshape(len(x), -1).tolist()
    return {"features": rows, "labels": np.asarray(y).tolist(), **options}


def train(client, x, y, **options):
    reply = client.post("/train", json=body(x, y, **options))
    assert reply.status_code == 201, reply.text
    return reply.json()


def predict(client, card, x):
    rows = np.asarray(x, float).reshape(len(x), -1).tolist()
    reply = client.post("/predict", json={"model_id": card["model_id"], "features": rows}).json()
    return reply.get("probabilities") or reply["class_probabilities"]


def notices(card):
    return {notice["code"]: notice["columns"] for notice in card["notices"]}


@every_solver
@pytest.mark.parametrize(
    ("offset", "scale"), [(0, 1), (1.7e9, 86400), (1.7e9, 1), (1000, 1e-3), (0, 1e-6), (0, 1e100)]
)
def test_units_and_origins_change_nothing(client, solver, offset, scale):
    card = train(client, offset + scale * np.array(T_X), T_Y, solver=solver)
    assert (card["fit"]["converged"], card["notices"]) == (True, [])
    assert card["coefficients"][0][1] * scale == approx(2 * math.log(3), rel=1e-5)
    assert predict(client, card, [offset, offset + scale]) == approx([0.25, 0.75], abs=1e-6)


@every_solver
def test_a_rare_class(client, solver):
    y = [1] + [0] * 9999 + [1] * 4 + [0] * 9996
    card = train(client, [0] * 10_000 + [1] * 10_000, y, solver=solver)
    assert card["coefficients"][0][1] == approx(1.386594, abs=1e-6 if solver == "auto" else 2e-5)


@every_solver
@pytest.mark.parametrize("second", [T_X, [7] * 8])
def test_a_repeated_or_constant_column_is_named(client, solver, second):
    x = np.column_stack([T_X, second])
    card = train(client, x, T_Y, solver=solver)
    assert notices(card) == {"dropped_column": ["x2"]}
    assert predict(client, card, x[[0, -1]]) == approx([0.25, 0.75], abs=1e-6)


@every_solver
def test_separation(client, solver):
    card = train(client, range(1, 7), [0, 0, 0, 1, 1, 1], solver=solver)
    assert notices(card) == {"separation": ["x1"]}
    assert predict(client, card, [1]) == approx([0.154472], abs=2e-6)
    card = train(client, [0, 0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 1, 1, 1], solver=solver)
    assert notices(card) == {"separation": ["x1"]}


def test_firth(client):
    card = train(client, [0, 0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 1, 1, 1], firth=True)
    assert card["coefficients"][0] == approx([0, math.log(7)], abs=1e-8)


@every_solver
def test_a_weight_counts_as_copies(client, solver):
    card = train(client, T_X, T_Y, weight=[1, 1, 1, 3, 1, 1, 1, 1], solver=solver)
    assert card["coefficients"][0] == approx([0, math.log(3)], abs=1e-5)


@every_solver
def test_the_intercept_is_not_penalised(client, solver):
    card = train(client, [0] * 10 + [1] * 10, ([1] * 9 + [0]) * 2, l2=1, solver=solver)
    assert predict(client, card, [0]) == approx([0.9])


def test_positive_and_threshold(client):
    card = train(client, T_X, np.where(T_Y, "stay", "leave"), positive="leave", threshold=0.8)
    reply = client.post("/predict", json={"model_id": card["model_id"], "features": [0]}).json()
    assert (reply["classes"], reply["predictions"]) == (["stay", "leave"], ["stay"])
    assert reply["probabilities"] == approx([0.75])


def test_gradient_descent_stopped_early_says_so(client):
    options = {"solver": "gd", "max_iter": 3, "inference": True}
    card = train(client, IRIS_X[50:], IRIS_Y[50:], **options)
    assert (card["fit"]["converged"], card["fit"]["iterations"]) == (False, 3)
    assert (list(notices(card)), card["inference"]) == (["not_converged"], None)


@pytest.mark.parametrize(
    ("request_body", "cause"),
    [
        (body(T_X, [1] * 8), "one class"),
        (body(T_X, np.linspace(0, 1, 8)), "continuous"),
        (body(T_X, [*T_Y, 1]), "9 values for 8 rows"),
        (body(T_X, [*T_Y[:-1], 2], folds=3), "class 2"),
        (body(100 * np.array(T_X), T_Y, solver="gd", learning_rate=9, max_iter=50), "lower"),
    ],
)
def test_refusals_name_their_cause(client, request_body, cause):
    reply = client.post("/train", json=request_body)
    assert reply.status_code == 422
    assert cause in reply.json()["error"]["message"]


def test_a_circle_is_learnt_wherever_it_lies(client):
    x = np.random.default_rng(0).uniform(-1, 1, (300, 2))
    y = np.square(x).sum(axis=1) < 0.5
    near, far = train(client, x, y, degree=2), train(client, x + 1000, y, degree=2)
    assert near["metrics"]["training"]["accuracy"] > 0.95
    assert predict(client, far, x + 1000) == approx(predict(client, near, x), abs=1e-9)


@pytest.mark.parametrize(
    ("multiclass", "expected"),
    [("ovr", [0.896809, 0.103190, 0.000001]), ("softmax", [0.981583, 0.018416, 0])],
)
def test_iris(client, multiclass, expected):
    card = train(client, IRIS_X, IRIS_Y, l2=1, multiclass=multiclass)
    assert predict(client, card, IRIS_X[:1])[0] == approx(expected, abs=1e-6)


def test_iris_by_default_with_an_id_column(client):
    x = np.column_stack([np.arange(1, 151), IRIS_X])
    card = train(client, x, IRIS_Y, feature_names=["Id", "a", "b", "c", "d"])
    assert notices(card)["dropped_column"] == ["Id"]
    assert "separation" in notices(card)
    assert card["metrics"]["training"]["accuracy"] > 0.9


@every_solver
def test_anes96(client, solver):
    data = sm.datasets.anes96.load_pandas()
    x = data.exog[["logpopul", "selfLR", "age", "educ", "income"]]
    card = train(client, x, data.endog.astype(int), multiclass="softmax", solver=solver)
    assert 944 * card["fit"]["cost"] == approx(1461.9227, abs=1e-4)

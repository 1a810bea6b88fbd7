"""What a fit with no options decides, over HTTP, against answers worked out elsewhere."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.preprocessing import scale

from core.data import folds
from tests.core.problems import generate, mixed_frame


def post(client, frame, **options):
    body = {"file": frame.to_csv(index=False).encode()}
    return client.post("/train", params={"target": "y", **options}, files=body)


def train(client, frame, **options):
    return post(client, frame, **options).raise_for_status().json()


def frame_of(x, y):
    return pd.DataFrame(x).add_prefix("v").assign(y=y)


def notices(card):
    return {notice["code"]: notice["columns"] for notice in card["notices"]}


def test_several_classes_are_fitted_one_against_all(client):
    x, y = generate(300, 2, classes=3)
    card = train(client, frame_of(x, y))
    assert (card["multiclass"], card["positive"]) == ("ovr", None)
    for k, row in enumerate(card["coefficients"]):
        alone = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10).fit(x, y == k)
        assert row == approx([*alone.intercept_, *alone.coef_[0]])


@pytest.mark.parametrize(
    ("terms", "rarer", "shrunk"), [(15, 60, False), (16, 159, True), (16, 160, False)]
)
def test_few_rows_is_over_15_terms_and_under_10_rows_a_term(client, terms, rarer, shrunk):
    x, _ = generate(400, terms - 1)
    card = train(client, frame_of(x, (np.arange(400) < rarer) * 1))
    assert (len(card["terms"]), list(notices(card))) == (terms, ["few_rows"] * shrunk)
    assert (card["fit"]["l2"] > 0) == shrunk


def test_a_tuned_strength_is_the_greatest_that_five_folds_cannot_tell_from_the_best(client):
    x, y = generate(90, 20, signal=2, seed=3)
    x, fold = scale(x), folds.assign(y, None, np.zeros(2, int), 5)

    def held_out(l2):
        model, total = LogisticRegression(C=1 / l2, solver="newton-cholesky"), 0
        for held in (fold == k for k in range(5)):
            chances = model.fit(x[~held], y[~held]).predict_proba(x[held])
            total += log_loss(y[held], chances, normalize=False)
        return total

    strengths = np.geomspace(0.3, 30, 30)
    losses = np.array([held_out(l2) for l2 in strengths])
    best = losses.argmin()
    expected = np.interp(losses[best] + 0.5, losses[best:], strengths[best:])
    assert train(client, frame_of(x, y))["fit"]["l2"] == approx(expected, rel=0.1)


@pytest.mark.parametrize("unit", [1e-3, 2500.5])
@pytest.mark.parametrize("cause", ["separation", "few_rows"])
def test_the_scale_of_fractional_weights_changes_nothing(client, cause, unit):
    x, y = generate(40, 20 if cause == "few_rows" else 2, signal=3)
    frame = frame_of(x, y if cause == "few_rows" else (x[:, 0] > x[:, 1]) * 1)
    plain, even = train(client, frame), train(client, frame.assign(w=unit), weight="w")
    assert list(notices(even)) == [cause]
    assert even["coefficients"][0] == approx(plain["coefficients"][0], rel=1e-5)
    assert even["fit"]["l2"] == approx(unit * plain["fit"]["l2"])

    weights = np.random.default_rng(0).lognormal(size=40)
    one, other = (train(client, frame.assign(w=weights * by), weight="w") for by in (1, unit))
    assert other["coefficients"][0] == approx(one["coefficients"][0], rel=1e-5)


def test_whole_weights_still_count_as_rows(client):
    x, y = generate(120, 16)
    assert notices(train(client, frame_of(x, y).assign(w=50), weight="w")) == {}


LEAKS = {
    "a category": lambda y, noise: np.where(y, "closed", "open"),
    "one level": lambda y, noise: np.where(y & (noise > -0.5), "refunded", "paid"),
    "many levels": lambda y, noise: [f"s{label}{row % 6}" for row, label in enumerate(y)],
    "a number": lambda y, noise: 10 * y + noise,
    "an amount": lambda y, noise: y * np.maximum(noise + 0.5, 0),
    "a blank": lambda y, noise: np.where(y, noise, np.nan),
}


@pytest.mark.parametrize("leak", LEAKS)
def test_a_penalty_does_not_hide_a_column_that_gives_the_answer_away(client, leak):
    x, y = generate(60, 21)
    card = train(client, frame_of(x[:, 1:], y).assign(status=LEAKS[leak](y, x[:, 0] / 2)))
    assert notices(card) == {"few_rows": [], "separation": ["status"]}


@pytest.mark.parametrize(
    ("columns", "options", "reason"),
    [
        ({"ref": [f"k{row}" for row in range(20)], "one": 1}, {}, "'ref'"),
        ({"age": range(20)}, {"exclude": "age"}, "`exclude`"),
        ({"one": 1}, {"formula": "y ~ one"}, "'one'"),
    ],
)
def test_a_model_with_no_column_left_is_refused(client, columns, options, reason):
    reply = post(client, pd.DataFrame({**columns, "y": [0, 1] * 10}), **options)
    error = reply.json()["error"]
    assert (reply.status_code, error["code"]) == (422, "no_features")
    assert reason in error["message"]


def test_a_formula_may_ask_for_the_base_rate(client):
    card = train(client, pd.DataFrame({"one": 1, "y": [0, 0, 0, 1] * 5}), formula="y ~ 1")
    assert card["coefficients"] == [[approx(-np.log(3))]]


def test_a_probability_at_the_threshold_is_positive(client):
    model = {"classes": [0, 1], "features": [{"name": "x"}], "coefficients": [[0, 1]]}
    ref = client.post("/models", json=model).raise_for_status().json()["model_id"]
    rows = {"features": [[0], [-1]]}
    reply = client.post("/predict", json={"model_id": ref, **rows}).json()
    assert (reply["probabilities"][0], reply["predictions"]) == (0.5, [1, 0])
    judged = client.post(f"/models/{ref}/evaluate", json={**rows, "labels": [1, 0]}).json()
    assert judged["accuracy"] == 1


@pytest.mark.parametrize("options", [{}, {"l2": 1}, {"l2": 1, "standardize": True}])
def test_a_number_contributes_its_coefficient_times_its_distance_from_the_mean(client, options):
    frame = mixed_frame(300)[["age", "income", "y"]]
    card = train(client, frame, **options)
    row = {"age": 70, "income": 5_000}
    asked = {"model_id": card["model_id"], "features": [row], "explain": True}
    (explained,) = client.post("/predict", json=asked).json()["explanations"]
    slopes = dict(zip(card["terms"], card["coefficients"][0], strict=True))
    expected = {name: slopes[name] * (value - frame[name].mean()) for name, value in row.items()}
    assert explained["contributions"] == approx(expected)


def test_odds_ratios_have_woolfs_interval(client):
    cells = pd.DataFrame({"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "n": [30, 10, 15, 25]})
    found = train(client, cells, weight="n", inference=True)["inference"]
    factor = np.exp(1.959964 * np.sqrt((1 / cells.n).sum()))
    assert found["odds_ratio_ci_lower"][0][1] == approx(5 / factor)
    assert found["odds_ratio_ci_upper"][0][1] == approx(5 * factor)

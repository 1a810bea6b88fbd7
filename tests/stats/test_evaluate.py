"""/evaluate's comparisons and costs, over HTTP."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn import metrics as reference


def table(seed, rows=400):
    random = np.random.default_rng(seed)
    x, z, code = random.normal(size=rows), random.normal(size=rows), random.integers(3, size=rows)
    labels = np.where(random.random(rows) < expit(2 * x + 0.3 * z + code - 2), "yes", "no")
    columns = {"x": x, "z": z, "code": code, "y": labels}
    return [
        dict(zip(columns, row, strict=True))
        for row in zip(*map(np.ndarray.tolist, columns.values()), strict=True)
    ]


@pytest.fixture(scope="module")
def models(service):
    """The second lacks a column, types another differently, and has the other positive class."""
    weaker = {"exclude": ["x"], "categorical": ["code"], "positive": "no"}
    return [
        service.client.post("/train", json={"features": table(0), "target": "y", **options}).json()[
            "model_id"
        ]
        for options in ({}, weaker)
    ]


def test_against_pairs_models_with_different_columns_and_class_order(client, models):
    rows, (strong, weak) = table(1), models
    truth = [row["y"] == "yes" for row in rows]
    ours, theirs = (
        np.array(
            client.post("/predict", json={"model_id": m, "features": rows}).json()["probabilities"]
        )
        for m in models
    )
    text = "x,z,code,y\n" + "".join("{x},{z},{code},{y}\n".format(**row) for row in rows)
    path = f"/models/{strong}/evaluate"
    found = client.post(path, params={"against": weak}, files={"file": ("rows.csv", text)}).json()
    comparison = found["comparison"]
    for name, metric in {
        "log_loss": reference.log_loss,
        "auc": reference.roc_auc_score,
        "pr_auc": reference.average_precision_score,
        "brier": reference.brier_score_loss,
        "accuracy": lambda truth, chances: reference.accuracy_score(truth, chances >= 0.5),
    }.items():
        this, other, entry = metric(truth, ours), metric(truth, 1 - theirs), comparison[name]
        assert (found[name], entry["this"], entry["other"]) == pytest.approx((this, this, other))
        assert entry["ci_lower"] < this - other < entry["ci_upper"]
    assert (comparison["better"], comparison["model_id"]) == ("this", weak)

    assert client.post(path, json={"features": rows, "against": weak}).json() == found
    back = client.post(f"/models/{weak}/evaluate", json={"features": rows, "against": strong})
    assert back.json()["comparison"]["better"] == "other"


def test_a_fault_of_the_other_model_is_named_as_its_own(client, models):
    strong, weak = models
    rows = [{name: row[name] for name in ("z", "code", "y")} for row in table(1, 20)]
    path = f"/models/{weak}/evaluate"
    lacking = client.post(path, json={"features": rows, "against": strong})
    assert lacking.status_code == 422
    assert "`against`" in lacking.text
    assert "'x'" in lacking.text
    assert client.post(path, json={"features": rows, "against": "nobody"}).status_code == 404


def test_costs_add_a_threshold_that_falls_as_misses_cost_more(client, models):
    def best(**costs):
        reply = client.post(
            f"/models/{models[0]}/evaluate", params=costs, json={"features": table(1)}
        )
        return reply.json()["best_thresholds"]

    assert "cost" not in best()
    even = best(cost_fp=1)
    assert even["cost"]["value"] == pytest.approx(1 - even["accuracy"]["value"])
    assert best(cost_fp=1, cost_fn=50)["cost"]["threshold"] < 0.1 < even["cost"]["threshold"]

import csv
import gzip
import io
import json
import threading

import httpx
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import accuracy_score, log_loss, roc_auc_score

from app.schemas.predict import PredictResponse
from tests.edge.models import error_of


def as_csv(rows, **more):
    text = io.StringIO()
    writer = csv.DictWriter(text, [*rows[0], *more])
    writer.writeheader()
    for index, row in enumerate(rows):
        writer.writerow(row | {name: values[index] for name, values in more.items()})
    return text.getvalue().encode()


def test_vectors_by_name(client, numeric):
    reply = client.post("/predict", json={"model_id": "edge-numeric", "features": numeric.rows})
    body = PredictResponse.model_validate_json(reply.content)
    assert body.model_id == reply.headers["x-model-id"] == numeric.model_id
    assert body.predictions == numeric.predictions
    assert_allclose(body.probabilities, numeric.probabilities[:, 1], atol=1e-6)


def test_more_classes(client, three_classes):
    request = {"model_id": three_classes.model_id, "features": three_classes.rows}
    body = client.post("/predict", json=request).json()
    assert "probabilities" not in body
    assert_allclose(body["class_probabilities"], three_classes.probabilities, atol=1e-6)


@pytest.mark.parametrize("copies", [1, 100, 1200], ids=["inline", "many rows", "spooled"])
def test_a_batch_of_any_size_gives_the_same_answers(client, numeric, copies):
    request = {"model_id": numeric.model_id, "features": numeric.rows * copies, "threshold": 0.9}
    body = client.post("/predict", json=request).json()
    expected = np.tile(numeric.probabilities[:, 1], copies)
    assert_allclose(body["probabilities"], expected, atol=1e-6)
    assert body["predictions"] == (expected >= 0.9).astype(int).tolist()


@pytest.mark.parametrize("rows", [1, 100_000])
def test_refusals_do_not_depend_on_size(client, numeric, rows):
    request = {"model_id": "nobody", "features": [[1.0, 2.0]] * rows}
    assert "nobody" in error_of(client.post("/predict", json=request), 404)["message"]
    request["model_id"] = numeric.model_id
    assert error_of(client.post("/predict", json=request), 422)["code"] == "wrong_feature_count"


def test_a_small_body_that_asks_for_much(client, three_classes):
    request = {"model_id": three_classes.model_id, "features": three_classes.rows, "explain": True}
    few = client.post("/predict", json=request).json()
    many = client.post("/predict", json=request | {"features": three_classes.rows * 20}).json()
    assert many["explanations"] == few["explanations"] * 20


def test_small_predictions_are_answered_during_a_large_one(service, numeric):
    large = json.dumps({"model_id": numeric.model_id, "features": numeric.rows * 4000}).encode()
    sent = threading.Event()

    def body():
        yield large
        sent.set()

    replies = []
    with httpx.Client(base_url=service.url, timeout=120, trust_env=False) as other:
        thread = threading.Thread(
            target=lambda: replies.append(other.post("/predict", content=body()))
        )
        thread.start()
        assert sent.wait(120)
        # Each of these sees the large request still in flight, which a blocked loop could not.
        overlaps = 0
        while thread.is_alive():
            small = {"model_id": numeric.model_id, "features": numeric.rows[0]}
            assert service.client.post("/predict", json=small).status_code == 200
            overlaps += "logitd_requests_in_flight 2.0" in service.client.get("/metrics").text
    assert len(replies[0].json()["predictions"]) == 600_000
    assert overlaps >= 5


def test_csv_in_and_out(client, mixed):
    ids = [f"{number:05}" for number in range(len(mixed.rows))]
    reply = client.post(
        "/predict",
        params={"model_id": mixed.model_id, "keep": "id"},
        content=as_csv(mixed.rows, id=ids),
        headers={"content-type": "text/csv", "accept": "text/csv"},
    )
    assert reply.headers["content-type"] == "text/csv; charset=utf-8"
    assert reply.headers["x-model-id"] == mixed.model_id
    rows = list(csv.DictReader(io.StringIO(reply.text)))
    assert [row["id"] for row in rows] == ids
    assert [row["prediction"] for row in rows] == mixed.predictions


@pytest.mark.parametrize("copies", [1, 1200], ids=["small", "spooled"])
@pytest.mark.parametrize("name", ["new.csv", "NEW.CSV.GZ"])
def test_uploads_take_options_from_the_form(client, mixed, name, copies):
    content = as_csv(mixed.rows * copies)
    content = gzip.compress(content, 1) if name.endswith("GZ") else content
    form = {"model_id": mixed.model_id, "threshold": ""}
    reply = client.post("/predict", data=form, files={"file": (name, content)})
    assert reply.status_code == 200, reply.text
    assert reply.json()["predictions"] == mixed.predictions * copies


def test_options_that_the_reply_cannot_hold_are_refused(client, mixed):
    request = {"model_id": mixed.model_id, "features": mixed.rows}
    reply = client.post("/predict?explain=true", json=request, headers={"accept": "text/csv"})
    assert "JSON" in error_of(reply, 422)["message"]


def test_evaluate_agrees_with_scikit_learn(client, numeric):
    request = {"features": numeric.rows, "labels": numeric.labels}
    body = client.post("/models/edge-numeric/evaluate", json=request).json()
    chances = numeric.probabilities[:, 1]
    assert body["model_id"] == numeric.model_id
    assert body["accuracy"] == pytest.approx(accuracy_score(numeric.labels, numeric.predictions))
    assert body["log_loss"] == pytest.approx(log_loss(numeric.labels, chances))
    assert body["auc"] == pytest.approx(roc_auc_score(numeric.labels, chances))


def test_evaluate_remembers_the_target(client, mixed):
    file = {"file": ("rows.csv", as_csv(mixed.rows, left=mixed.labels))}
    model_id = client.post("/train?target=left", files=file).json()["model_id"]
    body = client.post(f"/models/{model_id}/evaluate", files=file).json()
    assert body["log_loss"] == pytest.approx(log_loss(mixed.labels, mixed.probabilities))
    error_of(client.post("/models/nobody/evaluate", files=file), 404)

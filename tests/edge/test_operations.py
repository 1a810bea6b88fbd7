"""Request IDs, errors, several workers, metrics and logs."""

import json
import logging

import httpx
import psutil
import pytest

from app.edge.logs import JsonFormatter
from app.edge.refusals import refusal
from app.errors import ApiError
from tests.edge.models import error_of
from tests.edge.watching import samples
from tests.service.fits import ask, eventually, serves, shares, train


def test_request_ids(client):
    made = {client.get(path).headers["x-request-id"] for path in ("/healthz", "/healthz", "/no")}
    assert len(made) == 3
    for offered, kept in ("trace-7", True), ("two words", False), ("x" * 200, False):
        reply = client.post("/predict", headers={"x-request-id": offered})
        assert (reply.headers["x-request-id"] == offered) is kept


def test_errors_from_the_router_have_the_same_format(client):
    assert error_of(client.get("/nowhere" * 2000), 404)["code"] == "no_such_route"
    reply = client.get("/predict")
    assert error_of(reply, 405)["code"] == "method_not_allowed"
    assert reply.headers["allow"] == "POST"
    assert "limit" in error_of(client.get("/models?limit=NaN"), 422)["message"]
    assert isinstance(error_of(client.get("/v2/nowhere"), 404), str)


@pytest.mark.parametrize("character", ["a", "\0", "\ud800", "😀"], ids=ascii)
def test_a_refusal_is_short_and_keeps_its_remedy(character):
    reply = refusal(ApiError(429, "busy", character * 9999 + "; wait"), "GET", "/", "id")
    assert len(reply.body) < 4096
    assert json.loads(reply.body)["error"]["message"].endswith("; wait")
    assert reply.headers["retry-after"] == "1"


def test_a_fault_of_the_service_shows_no_data_to_the_caller_or_the_log(caplog):
    with pytest.raises(ValueError, match="salary") as caught:
        float("salary")
    with caplog.at_level(logging.ERROR):
        reply = refusal(caught.value, "POST", "/predict", "trace-7")
    line = JsonFormatter(with_messages=False).format(caplog.records[0])
    assert reply.status_code == 500
    assert b"trace-7" in reply.body
    assert json.loads(line)["exception"] == "ValueError"
    assert "salary" not in line + reply.body.decode()


def test_every_worker_sees_a_change_at_once(guarded):
    fresh = {"limits": httpx.Limits(max_keepalive_connections=0), "trust_env": False, "timeout": 60}
    key = {"authorization": guarded.client.headers["authorization"]}
    models = {n: train(guarded.client, shares(n))["model_id"] for n in (1, 2, 3)}
    with httpx.Client(base_url=guarded.url, headers=key, **fresh) as client:
        for positives in [1, 2, 3] * 8:
            client.put("/names/moving", json={"model_id": models[positives]})
            assert all(serves(client, "moving", positives) for _ in range(4))
        client.delete(f"/models/{models[1]}?force=true")
        assert {ask(client, models[1]).status_code for _ in range(10)} == {404}


def test_metrics_add_up_over_workers(guarded):
    client = guarded.client
    eventually(lambda: samples(client)["logitd_workers",] == 2)
    request = {"model_id": "guarded", "features": [[1, 2, 3]] * 3}
    children = psutil.Process(guarded.process.pid).children()
    workers = [child for child in children if "--multiprocessing-fork" in child.cmdline()]

    def predict():
        """On a new connection, since an old one stays with its worker."""
        url, headers = f"{guarded.url}/predict", {"authorization": client.headers["authorization"]}
        return httpx.post(url, json=request, headers=headers, trust_env=False, timeout=60)

    def settled():
        eventually(lambda: samples(client)["logitd_requests_in_flight",] == 1)
        return samples(client)

    predict()
    before = settled()
    answerers = set()
    for worker in workers:
        worker.suspend()
        try:
            answerers.add(predict().headers["x-request-id"].partition("-")[0])
        finally:
            worker.resume()
    after = settled()
    assert len(answerers) == 2
    for key, each in {
        ("logitd_requests_total", "/predict", "200", "POST"): 1,
        ("logitd_request_duration_seconds_count", "/predict", "POST"): 1,
        ("logitd_predicted_rows_total",): 3,
    }.items():
        assert after[key] - before[key] == each * 2


def test_no_request_adds_a_label(client):
    def wander(numbers):
        for number in numbers:
            client.get(f"/unknown/{number}")
            client.get(f"/models/m{number}")
            client.request(("PATCH", "PURGE", "MOVE")[number % 3], "/predict")
        client.get("/metrics")
        return samples(client).keys()

    assert wander(range(1)) == wander(range(1, 60))


def test_logs_are_json_lines_without_keys_or_data(guarded):
    request = {"model_id": "guarded", "features": [[31337.25, "private-word", 3]]}
    guarded.client.get("/private-word", headers={"authorization": "Bearer wrong-secret"})
    guarded.client.post("/predict?private-word=1", json=request)
    guarded.client.post("/predict", json=request, headers={"x-request-id": "the-last-one"})
    eventually(lambda: "the-last-one" in guarded.log.read_text())
    text = guarded.log.read_text()
    lines = [json.loads(line) for line in text.splitlines()]
    (last,) = [line for line in lines if line.get("request_id") == "the-last-one"]
    assert (last["method"], last["route"], last["status"]) == ("POST", "/predict", 422)
    for private in "secret", "31337.25", "private-word":
        assert private not in text

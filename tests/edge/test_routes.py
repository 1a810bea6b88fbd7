"""What every route does with methods, query parameters and headers."""

import re

import pytest

from core.errors import near_miss
from tests.edge.models import error_of
from tests.service.fits import job_when, shares


@pytest.fixture(scope="module")
def document(service):
    return service.client.get("/openapi.json").json()


def filled(template):
    return re.sub(r"{\w+}", "1", template)


def test_every_route_refuses_an_unknown_query_parameter(client, document):
    for template, methods in ({"/docs": ["get"]} | document["paths"]).items():
        for method in methods:
            reply = client.request(method, filled(template), params={"zebra": ""})
            if template.startswith(("/v1", "/v2")):
                assert "'zebra'" in error_of(reply, 400)
            else:
                assert error_of(reply, 422)["code"] == "unknown_option", template
            assert "did you mean" not in reply.text


def test_a_slip_is_named_and_a_wrong_value_has_one_code(client):
    assert "did you mean 'force'?" in client.delete("/models/any?froce=true").text
    for reply in client.get("/models?limit=many"), client.post("/train?max_iter=many"):
        assert error_of(reply, 422)["code"] == "invalid_option"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *(("solvr", "solver"), ("nmae", "name"), ("Max-Iter", "max_iter"), ("weights", "weight")),
        *(("penalty", None), ("C", None), ("alpha", None), ("seed", None), ("", None), ("?", None)),
    ],
)
def test_only_a_near_miss_is_suggested(typed, meant):
    known = ["solver", "name", "max_iter", "weight", "cv", "l1", "header", "tol", "delimiter", "_"]
    assert near_miss(typed, known) == meant


def test_allow_lists_every_method_of_a_path(client, document):
    for template, methods in document["paths"].items():
        reply = client.patch(filled(template))
        assert reply.status_code == 405
        allowed = set(reply.headers["allow"].split(", "))
        assert allowed >= {*map(str.upper, methods)}, template
    assert client.patch("/names/a").headers["allow"] == "DELETE, GET, HEAD, PUT"


def test_head_is_get_without_the_body(client, numeric):
    path = f"/models/{numeric.model_id}"
    head, got = client.head(path), client.get(path)
    assert (head.status_code, head.content) == (200, b"")
    assert int(head.headers["content-length"]) == len(got.content)


@pytest.mark.parametrize("order", [1, -1])
def test_prefer_may_come_on_two_lines(client, order):
    headers = [("prefer", "wait=5"), ("prefer", "respond-async")][::order]
    reply = client.post("/train", json=shares(), headers=headers)
    assert reply.status_code == 202
    job_when(client, reply.json()["job_id"], "succeeded")


def test_kserve_lists_the_names(guarded):
    reply = guarded.client.get("/v1/models", headers={"authorization": "Bearer reader-secret"})
    names = [entry["name"] for entry in guarded.client.get("/names").json()["names"]]
    assert "guarded" in names
    assert reply.json() == {"models": names}

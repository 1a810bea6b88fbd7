import asyncio
import http.client
import re
from contextlib import closing

import httpx
import pytest

from app.main import create_app
from app.settings import Settings
from tests.edge.models import error_of

OPEN = {"/healthz", "/readyz", "/v2/health/live", "/v2/health/ready"}


def operations(client):
    for template, methods in client.get("/openapi.json").json()["paths"].items():
        for method in methods:
            yield method.upper(), re.sub(r"{\w+}", "1", template)


@pytest.mark.parametrize(
    "authorization", ["", "Bearer first-secre", "Basic first-secret", "Bearer"]
)
def test_every_route_but_the_health_checks_takes_a_key(guarded, authorization):
    for method, path in operations(guarded.client):
        reply = guarded.client.request(method, path, headers={"authorization": authorization})
        assert reply.status_code == (200 if path in OPEN else 401), path
        scheme = "Basic" if path.endswith("/report") else "Bearer"
        assert path in OPEN or reply.headers["www-authenticate"].split()[0] == scheme


def test_only_the_report_takes_the_key_as_a_password(guarded):
    def answer(path, auth, method="GET"):
        reply = guarded.client.request(method, path, auth=auth)
        return reply.status_code, reply.headers.get("www-authenticate", "").split(" ")[0]

    report = "/models/guarded/report"
    for right in ("anyone", "first-secret"), ("second-secret", ""):
        assert answer(report, right) == (200, "")
    for wrong in ("first-secret", "wrong"), ("anyone", "reader-secret"), ("", ""):
        assert answer(report, wrong) == (401, "Basic")
    for method, path in operations(guarded.client):
        if path not in OPEN and not path.endswith("/report"):
            assert answer(path, ("anyone", "first-secret"), method) == (401, "Bearer")


def test_a_predict_key_may_only_predict(guarded):
    headers = {"authorization": "bearer reader-secret"}
    for method, path in operations(guarded.client):
        allowed = path in OPEN or path.startswith(("/predict", "/metrics", "/v1", "/v2"))
        status = guarded.client.request(method, path, headers=headers).status_code
        assert status not in (401, 403) if allowed else status == 403, path


def test_each_full_key_works_under_any_host_name(guarded):
    headers = {"authorization": "Bearer second-secret", "host": "models.example.com"}
    assert guarded.client.get("/models", headers=headers).status_code == 200


@pytest.mark.parametrize("path", ["/", "/docs", "/docs/swagger-ui.css", "/openapi.json"])
def test_the_docs_take_no_key(guarded, path):
    assert guarded.client.get(path, headers={"authorization": ""}).status_code == 200


@pytest.mark.parametrize("path", ["/train", "/predict"])
def test_the_key_is_checked_before_the_body_is_read(guarded, path):
    with closing(http.client.HTTPConnection(guarded.url.removeprefix("http://"))) as connection:
        connection.request("POST", path, headers={"content-length": "1000"})
        assert connection.getresponse().status == 401


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"host": "rebound.example:8000"}, "host_not_allowed"),
        ({"host": "127.0.0.1.rebound.example"}, "host_not_allowed"),
        ({"host": "notlocalhost"}, "host_not_allowed"),
        ({"origin": "https://other.example"}, "origin_not_allowed"),
        ({"origin": "http://127.0.0.1:1"}, "origin_not_allowed"),
        ({"x-forwarded-for": "127.0.0.1"}, "keys_required"),
        ({"forwarded": "for=192.0.2.7"}, "keys_required"),
        ({"via": "1.1 gateway"}, "keys_required"),
        ({"x-real-ip": "192.0.2.7"}, "keys_required"),
        ({"origin": "null"}, "origin_not_allowed"),
        ({"sec-fetch-site": "cross-site", "sec-fetch-dest": "script"}, "origin_not_allowed"),
    ],
)
def test_without_keys_other_pages_and_proxies_reach_nothing(client, headers, code):
    assert error_of(client.get("/models", headers=headers), 403)["code"] == code
    for method, path in operations(client):
        status = client.request(method, path, headers=headers).status_code
        assert status == (200 if path in OPEN else 403), path


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "localhost:9", "origin": "http://localhost:9", "sec-fetch-site": "same-origin"},
        {"host": "[::1]:8000"},
        {"connection": "close"},
        {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"},
    ],
)
def test_without_keys_its_own_pages_and_links_work(client, headers):
    assert client.get("/models", headers=headers).status_code == 200


def status_at(address, host, **settings):
    """The status of a request that reached this address, without listening on it."""
    app = create_app(Settings(store="memory", **settings))

    async def ask():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
            headers = {"host": host}
            return (await client.get(f"http://{address}:8000/v2", headers=headers)).status_code

    return asyncio.run(ask())


@pytest.mark.parametrize(
    ("address", "host", "settings", "status"),
    [
        ("192.0.2.7", "192.0.2.7:8000", {}, 403),
        ("192.0.2.7", "localhost:8000", {}, 403),
        ("[::ffff:127.0.0.1]", "localhost:8000", {}, 200),
        ("testserver", "testserver", {}, 200),
        ("127.0.0.1", "logitd:8000", {}, 403),
        ("127.0.0.1", "Models.example", {"allowed_hosts": "models.example"}, 200),
        ("192.0.2.7", "localhost:8000", {"allow_no_keys": True}, 200),
        ("192.0.2.7", "logitd:8000", {"allow_no_keys": True}, 200),
        ("192.0.2.7", "logitd.ml.svc.cluster.local", {"allow_no_keys": True}, 200),
        ("192.0.2.7", "rebound.example:8000", {"allow_no_keys": True}, 403),
    ],
)
def test_beyond_loopback(address, host, settings, status):
    assert status_at(address, host, **settings) == status

"""What one connection may hold on to."""

import asyncio
import json
import socket
from contextlib import suppress
from functools import partial
from http.client import HTTPResponse

import pytest
import uvicorn
from uvicorn.server import ServerState

from app.edge.wire import Connection
from tests.edge.models import error_of
from tests.edge.watching import samples
from tests.service.fits import eventually

FILLER = b"a" * 8000


def connected(service):
    return socket.create_connection(("127.0.0.1", service.client.base_url.port), timeout=60)


@pytest.mark.parametrize(
    ("start", "more"),
    [
        (b"GET /", FILLER),
        (b"GET / HTTP/1.1\r\nx: ", FILLER),
        (b"GET / HTTP/1.1\r\n", b"x: %s\r\n" % FILLER),
        (b"POST /predict HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\n1\r\n{\r\n0\r\nx: ", FILLER),
    ],
    ids=["url", "header", "headers", "trailer"],
)
def test_a_head_with_no_end_is_cut_off(service, start, more):
    with connected(service) as connection, pytest.raises(ConnectionError):
        connection.sendall(start + more * 4000)


def test_a_long_head_is_taken_and_a_longer_one_is_explained(service, client):
    for _ in range(3):
        assert client.get("/healthz", headers={"cookie": "a" * 60_000}).status_code == 200
    with connected(service) as connection, connection.makefile("rb") as reply:
        connection.sendall(b"GET / HTTP/1.1\r\nx: ".ljust(65_537, b"a"))
        head, _, body = reply.read().partition(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 431")
    assert json.loads(body)["error"]["code"] == "headers_too_large"


@pytest.mark.parametrize("size", [66_000, 80 << 10, 600_000])
def test_a_head_that_is_too_long_is_refused_however_it_arrives(client, size):
    reply = client.get("/healthz", headers={"cookie": "a" * size})
    assert error_of(reply, 431)["code"] == "headers_too_large"


@pytest.mark.parametrize("offer", [b"Upgrade: h2c", b"upgrade:H2C", b"UPGRADE: TLS/1.2, websocket"])
@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("step", [7, 10_000])
def test_an_offer_to_upgrade_is_declined_and_the_body_kept(service, numeric, offer, chunked, step):
    body = json.dumps({"model_id": numeric.model_id, "features": numeric.rows[:9]}).encode()
    framed = b"content-length: %d\r\n\r\n%s" % (len(body), body)
    if chunked:
        framed = b"transfer-encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
    sent = b"POST /predict HTTP/1.1\r\nconnection: Upgrade\r\n%s\r\n%s" % (offer, framed)
    with connected(service) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for _ in range(2):
            for start in range(0, len(sent), step):
                connection.sendall(sent[start : start + step])
            with HTTPResponse(connection) as reply:
                reply.begin()
                assert json.load(reply)["predictions"] == numeric.predictions[:9]


def test_what_is_not_http_gets_the_error_format(client):
    for method in "NONSENSE", "CONNECT":
        assert error_of(client.request(method, "/predict"), 400)["code"] == "bad_request"


@pytest.mark.parametrize("sent", [b"", b"GET / HT"])
def test_a_connection_with_no_request_is_closed(sent):
    async def scenario():
        config = uvicorn.Config(lambda *_: None, log_config=None, timeout_keep_alive=0.05)
        shared = {"config": config, "server_state": ServerState(), "app_state": {}}
        ours, theirs = socket.socketpair()
        with ours:
            ours.sendall(sent)
            ours.setblocking(False)
            loop = asyncio.get_running_loop()
            await loop.connect_accepted_socket(
                partial(Connection, stall_seconds=1, **shared), theirs
            )
            return await asyncio.wait_for(loop.sock_recv(ours, 1), 60)

    assert asyncio.run(scenario()) == b""


def test_a_caller_that_stops_reading_is_dropped(guarded):
    question = {"model_id": "guarded", "features": [[1, 2, 3]] * 150_000, "explain": True}
    body = json.dumps(question).encode()
    head = b"POST /predict HTTP/1.1\r\nauthorization: Bearer first-secret\r\ncontent-length: %d"
    with connected(guarded) as connection, connection.makefile("rb") as reply:
        connection.sendall(head % len(body) + b"\r\n\r\n" + body)
        assert reply.readline().startswith(b"HTTP/1.1 200")
        eventually(lambda: samples(guarded.client)["logitd_requests_in_flight",] == 1)
        with suppress(ConnectionError):
            assert not reply.read().rstrip().endswith(b"]}")

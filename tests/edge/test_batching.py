"""One-row requests that arrive together are scored together, and get what each would alone."""

import socket
from contextlib import ExitStack
from http.client import HTTPResponse

import numpy as np
import orjson
import pytest

WORDS = ["late parcel again", "thanks for the quick help", "please refund my order now"]


def records(count, seed):
    random = np.random.default_rng(seed)
    return [
        {
            "age": None if random.random() < 0.2 else random.normal(40, 9),
            "plan": [None, "basic", "Pro", "team"][random.integers(4)],
            "note": " and ".join(random.choice(WORDS, 2)),
            "tags": random.choice(list("abcd"), random.integers(1, 4)).tolist(),
            "place": random.normal(size=3).tolist(),
        }
        for _ in range(count)
    ]


def ask_at_once(service, bodies):
    """Every request lacks only its last byte, until all of them get it."""
    with ExitStack() as stack:
        address = "127.0.0.1", service.client.base_url.port
        peers = [stack.enter_context(socket.create_connection(address)) for _ in bodies]
        for peer, body in zip(peers, bodies, strict=True):
            head = b"POST /predict HTTP/1.1\r\nhost: localhost\r\ncontent-length: %d\r\n\r\n"
            peer.sendall(head % len(body) + body[:-1])
        for peer, body in zip(peers, bodies, strict=True):
            peer.sendall(body[-1:])
        replies = [stack.enter_context(HTTPResponse(peer)) for peer in peers]
        for reply in replies:
            reply.begin()
        return [(reply.status, reply.read()) for reply in replies]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("odd", [{}, {"plan": "new"}, {"age": 1e9}, {"place": [1]}])
def test_each_gets_its_own_reply_and_is_counted_once(service, client, classes, odd):
    labels = [row % classes for row in range(120)]
    request = {"features": records(120, 0), "labels": labels, "text": ["note"], "l2": 1}
    model = client.post("/train", json=request).raise_for_status().json()["model_id"]
    rows = records(80, 1)
    rows[40] |= odd
    bodies = [orjson.dumps({"model_id": model, "features": row}) for row in rows]

    together = ask_at_once(service, bodies)

    alone = [client.post("/predict", content=body) for body in bodies]
    assert together == [(reply.status_code, reply.content) for reply in alone]
    scored = sum(reply.is_success for reply in alone)
    assert client.get(f"/models/{model}/drift").json()["rows"] == 2 * scored >= 158

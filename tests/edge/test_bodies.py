import asyncio
import gzip
import http.client
import json
import os
import sys
import threading
import zlib
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.edge import bodies
from app.formats.payload import Payload
from tests.edge.models import error_of
from tests.service.fits import eventually

GZIP = {"content-encoding": "gzip"}
SPACES = b" " * 1_000_000


def question(rows=1):
    return json.dumps({"model_id": "guarded", "features": [[1, 2, 3]] * rows}).encode()


def begun(service, length, start=b""):
    """The reply to a request whose body stops after `start`."""
    connection = http.client.HTTPConnection(service.url.removeprefix("http://"), timeout=60)
    with closing(connection):
        headers = {"content-length": length, "authorization": "Bearer first-secret"}
        connection.request("POST", "/predict", start, headers)
        reply = connection.getresponse()
        return reply.status, json.load(reply)["error"]["message"]


def test_a_declared_length_is_refused_before_the_body_comes(guarded):
    status, message = begun(guarded, 3_000_001)
    assert status == 413
    assert "LOGITD_MAX_PREDICT_BYTES" in message


def test_a_stalled_body_is_given_up(guarded):
    status, message = begun(guarded, 100, b'{"model_id"')
    assert status == 408
    assert "LOGITD_MAX_STALL_SECONDS" in message


def test_the_limit_is_exact(guarded):
    padded = question().ljust(3_000_000)
    assert guarded.client.post("/predict", content=iter([padded])).status_code == 200
    error_of(guarded.client.post("/predict", content=iter([padded, b" "])), 413)


@pytest.mark.parametrize(
    ("path", "setting"),
    [
        ("/predict", "LOGITD_MAX_PREDICT_BYTES"),
        ("/v2/models/guarded/infer", "LOGITD_MAX_PREDICT_BYTES"),
        ("/v1/models/guarded:predict", "LOGITD_MAX_PREDICT_BYTES"),
        ("/models/guarded/evaluate", "LOGITD_MAX_TRAIN_BYTES"),
        ("/train", "LOGITD_MAX_TRAIN_BYTES"),
    ],
)
def test_bytes_are_counted_as_they_arrive_and_once_unpacked(guarded, path, setting):
    chunked = guarded.client.post(path, content=iter([SPACES] * 4))
    packed = guarded.client.post(path, content=gzip.compress(SPACES * 4), headers=GZIP)
    for reply in chunked, packed:
        assert setting in str(error_of(reply, 413))


def test_uploads_are_counted_too(guarded):
    for file in ("a.csv", SPACES * 4), ("a.csv.gz", gzip.compress(SPACES * 4)):
        error_of(guarded.client.post("/predict?model_id=guarded", files={"file": file}), 413)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_no_temporary_file_outlives_its_request(guarded):
    client = guarded.client
    error_of(client.post("/predict", content=iter([SPACES] * 4)), 413)
    part = b'--x\r\ncontent-disposition: form-data; name="file"; filename="a.csv"\r\n\r\n'
    form = {"content-type": "multipart/form-data; boundary=x"}
    error_of(client.post("/predict", content=iter([part, *[SPACES] * 4]), headers=form), 413)
    error_of(
        client.post("/predict?model_id=nobody", files={"file": SPACES * 2 + SPACES[:200_000]}), 404
    )
    assert client.post("/predict", content=question(250_000)).status_code == 200
    processes = psutil.Process(guarded.process.pid).children(recursive=True)

    def nameless_files():
        links = [link for p in processes for link in Path(f"/proc/{p.pid}/fd").glob("*")]
        return [link for link in links if os.path.realpath(link).endswith("(deleted)")]

    eventually(lambda: not nameless_files())


def test_a_large_body_is_not_freed_on_the_event_loop():
    closers = []
    file = SimpleNamespace(close=lambda: closers.append(threading.current_thread()))

    async def release():
        bodies.release(Payload("csv", file, 1 << 30))

    asyncio.run(release())
    assert len(closers) == 1
    assert closers[0] is not threading.current_thread()


@settings(max_examples=25)
@given(
    rows=st.integers(1, 3000), cuts=st.lists(st.floats(0, 1), max_size=3), size=st.integers(7, 999)
)
def test_gzip_in_any_members_and_chunks(guarded, rows, cuts, size):
    body = question(rows)
    ends = [0, *sorted(int(cut * len(body)) for cut in cuts), len(body)]
    packed = b"".join(gzip.compress(body[start:end]) for start, end in pairwise(ends))
    chunks = (packed[start : start + size] for start in range(0, len(packed), size))
    reply = guarded.client.post("/predict", content=chunks, headers=GZIP)
    assert len(reply.json()["predictions"]) == rows


@pytest.mark.parametrize("excess", [-1, 0, 1, 200])
def test_deflate_that_ends_beside_a_step(guarded, excess):
    packed = zlib.compress(question().ljust((1 << 20) + excess))
    reply = guarded.client.post("/predict", content=packed, headers={"content-encoding": "deflate"})
    assert reply.status_code == 200


@pytest.mark.parametrize(
    ("content", "headers", "status", "code"),
    [
        (question(), GZIP, 400, "bad_gzip"),
        (gzip.compress(question(), mtime=0)[:-5], GZIP, 400, "bad_gzip"),
        (question(), {"content-encoding": "br"}, 415, "unsupported_encoding"),
        (question(), {"content-type": "image/png"}, 415, "unsupported_media_type"),
        (question(), {"content-type": "multipart/form-data"}, 400, "bad_upload"),
        (question(), {"content-type": "multipart/form-data; boundary=x"}, 400, "bad_upload"),
        (b"--x--\r\n", {"content-type": "multipart/form-data; boundary=x"}, 400, "bad_upload"),
    ],
    ids=["plain", "cut", "brotli", "image", "no boundary", "not a form", "no file"],
)
def test_unreadable_bodies(guarded, content, headers, status, code):
    reply = guarded.client.post("/predict", content=content, headers=headers)
    assert error_of(reply, status)["code"] == code


def test_an_upload_that_is_cut_short_is_not_scored(guarded):
    part = b'--x\r\ncontent-disposition: form-data; name="file"; filename="a.csv"\r\n\r\n'
    reply = guarded.client.post(
        "/predict?model_id=guarded",
        content=part + b"1,2,3\n4,5,6\n",
        headers={"content-type": "multipart/form-data; boundary=x"},
    )
    assert error_of(reply, 400)["code"] == "bad_upload"

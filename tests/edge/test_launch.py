"""Starting and stopping, through `logitd serve` and through plain uvicorn."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from http.client import HTTPResponse
from types import SimpleNamespace

import httpx
import psutil
import pytest

from app.edge import draining
from tests.edge import models
from tests.edge.watching import samples
from tests.running import LOGITD, free_port, running
from tests.service.fits import eventually, gone

UVICORN = [sys.executable, "-m", "uvicorn", "app.main:app"]


def environment(folder, **settings):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("LOGITD_")}
    settings = {"store": folder / "store", "port": 0, **settings}
    named = {f"LOGITD_{name.upper()}": str(value) for name, value in settings.items()}
    return inherited | named | {"TMPDIR": str(folder)}


def failure(command, folder, **settings):
    env = environment(folder, **settings)
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)
    assert done.returncode
    assert "Traceback" not in done.stderr
    return done.stderr


@pytest.mark.parametrize(
    ("command", "settings", "words"),
    [
        ([LOGITD, "serve"], {"host": "0.0.0.0"}, "LOGITD_ALLOW_NO_KEYS"),
        ([LOGITD, "serve"], {"store": "memory", "workers": 2}, "share no memory"),
        (UVICORN, {"max_train_bytes": "plenty"}, "LOGITD_MAX_TRAIN_BYTES"),
    ],
)
def test_a_wrong_setting_is_one_line(tmp_path, command, settings, words):
    (line,) = failure(command, tmp_path, **settings).splitlines()
    assert words in line


@pytest.mark.parametrize("command", [[LOGITD, "serve"], UVICORN])
def test_no_temporary_folder_is_one_line(tmp_path, command):
    (line,) = failure(command, tmp_path / "absent", store="memory").splitlines()
    assert "set TMPDIR" in line


def test_a_busy_port_is_one_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        (line,) = failure([LOGITD, "serve"], tmp_path, port=taken.getsockname()[1]).splitlines()
    assert "--port" in line


def test_an_unusable_store_is_explained(tmp_path):
    (tmp_path / "store").write_text("a file, not a folder")
    log = failure([LOGITD, "serve"], tmp_path)
    assert "cannot start" in log
    assert "listening" not in log


def test_start_up_loads_no_heavy_library():
    program = "import sys, app.server, app.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    heavy = {"scipy", "polars", "duckdb", "pyarrow", "dask", "jinja2", "sqlglot", "core.fit"}
    assert not heavy & {*loaded}


def test_plain_uvicorn_shares_metrics_logs_no_query_and_explains_a_lost_body(tmp_path):
    port = free_port()
    command = [*UVICORN, "--port", str(port), "--workers", "2"]
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False)

    def both_are_up():
        with suppress(httpx.TransportError):
            return samples(client)["logitd_workers",] == 2

    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with client, subprocess.Popen(command, env=environment(tmp_path), **output) as process:
        try:
            eventually(both_are_up)
            client.get("/models?private-word")
            offer = b"connection: upgrade\r\nupgrade: h2c\r\ncontent-length: 2\r\n\r\n{}"
            with socket.create_connection(("127.0.0.1", port)) as raw, HTTPResponse(raw) as reply:
                raw.sendall(b"POST /predict HTTP/1.1\r\n" + offer)
                reply.begin()
                assert b"Upgrade header" in reply.read()
        finally:
            process.terminate()
        log = process.communicate(timeout=60)[0]
    assert '"route":"/models"' in log
    assert "private-word" not in log
    assert not list(tmp_path.glob("logitd-metrics-*"))


def test_workers_do_not_outlive_a_killed_parent():
    with running(workers=2) as service:
        workers = psutil.Process(service.process.pid).children()
        assert len(workers) >= 2
        service.process.kill()
        eventually(lambda: all(map(gone, workers)))


def test_jobs_get_what_requests_leave_of_the_time_to_drain(monkeypatch):
    handlers, heard, clock = {}, [], SimpleNamespace(monotonic=lambda: 100)
    monkeypatch.setattr(signal, "getsignal", lambda _: lambda number, _: heard.append(number))
    monkeypatch.setattr(signal, "signal", handlers.__setitem__)
    monkeypatch.setattr(draining, "time", clock)
    drain = draining.Drain(30)
    assert drain.seconds_left() == 30
    for now, left in (200, 30), (220, 10), (240, 0):
        clock.monotonic = lambda now=now: now
        handlers[signal.SIGTERM](signal.SIGTERM, None)
        assert drain.seconds_left() == left
    assert heard == [signal.SIGTERM] * 3


def test_sigterm_lets_a_request_finish():
    with running() as service:
        known = models.numeric(service.client)
        body = json.dumps({"model_id": known.model_id, "features": known.rows}).encode()

        def refuses_connections():
            try:
                socket.create_connection(("127.0.0.1", httpx.URL(service.url).port)).close()
            except ConnectionError:
                return True
            return False

        def slowly():
            yield body[:10]
            eventually(lambda: samples(service.client)["logitd_requests_in_flight",] == 2)
            service.process.terminate()
            eventually(refuses_connections)
            yield body[10:]

        reply = httpx.post(f"{service.url}/predict", content=slowly(), trust_env=False)
        assert reply.json()["predictions"] == known.predictions
        assert service.process.wait(60) == 0
        assert f"listening on {service.url}" in service.log.read_text()

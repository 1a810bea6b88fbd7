"""Jobs, the queue, and fits that must fail alone."""

import json
import signal
import sqlite3
from contextlib import closing
from http.client import HTTPConnection

import numpy as np
import psutil
import pytest

from tests.edge.watching import samples
from tests.running import running
from tests.service.fits import (
    ASYNC,
    children,
    endless,
    eventually,
    fitting,
    gone,
    job_when,
    refusal,
    serves,
    shares,
    slow_child,
    submit,
    train,
)


@pytest.fixture(scope="module")
def service():
    with running(max_running_fits=1, max_queued_fits=2, max_fit_memory_bytes=150 << 20) as service:
        yield service


def test_a_job_reports_its_model_or_its_error(client):
    reply = client.post("/train", json=shares(), headers={"prefer": "wait=1, Respond-Async"})
    assert reply.status_code == 202
    job = job_when(client, reply.json()["job_id"], "succeeded")
    assert client.get(reply.headers["location"]).json() == job
    assert (job["progress"]["fraction"], job["error"]) == (1, None)
    assert serves(client, job["model_id"], 3)
    assert refusal(client.delete(f"/jobs/{job['job_id']}")) == (409, "job_finished")

    bad = shares(labels=[1] * 8)
    failed = job_when(client, submit(client, bad), "failed")
    assert failed["error"] == client.post("/train", json=bad).json()["error"] | {"status": 422}


def test_a_large_body_outlives_its_request_but_not_its_job(service, client):
    body = "x,y\n" + "0,0\n0,0\n0,0\n0,1\n1,0\n1,1\n1,1\n1,1\n" * 80_000
    headers = ASYNC | {"content-type": "text/csv", "idempotency-key": "large"}
    first, again = (client.post("/train?target=y", content=body, headers=headers) for _ in "12")
    assert first.json()["job_id"] == again.json()["job_id"]
    assert serves(client, job_when(client, first.json()["job_id"], "succeeded")["model_id"], 3)
    processes = [psutil.Process(service.process.pid), *children(service)]
    eventually(lambda: all(f.position < len(body) // 2 for p in processes for f in p.open_files()))


def test_the_queue_is_bounded_small_fits_pass_it_and_a_cancel_frees_it(service, client):
    first = submit(client, endless())
    fitting(client, first)
    child = slow_child(service)
    assert job_when(client, submit(client, shares()), "succeeded")

    second, third = submit(client, endless()), submit(client, endless())
    full = client.post("/train", json=shares(), headers=ASYNC)
    assert refusal(full) == (429, "queue_full")
    assert "LOGITD_MAX_QUEUED_FITS" in full.text
    assert int(full.headers["retry-after"]) > 0
    assert client.delete(f"/jobs/{third}").json()["status"] == "cancelled"
    assert serves(client, train(client, shares())["model_id"], 3)
    assert client.get(f"/jobs/{second}").json()["status"] == "queued"

    assert client.delete(f"/jobs/{first}").json()["status"] == "cancelled"
    eventually(lambda: gone(child))
    fitting(client, second)
    slow_child(service).send_signal(signal.SIGKILL)
    assert job_when(client, second, "failed")["error"]["code"] == "process_died"
    assert client.get(f"/jobs/{first}").json()["model_id"] is None


def hang_up_on_a_fit(service, headers):
    """The child that was working on it."""
    with closing(HTTPConnection("127.0.0.1", service.client.base_url.port)) as connection:
        connection.request("POST", "/train", json.dumps(endless(), separators=",:"), headers)
        child = slow_child(service)
    eventually(lambda: samples(service.client)["logitd_requests_in_flight",] == 1)
    return child


def test_a_small_body_with_big_work_yields_and_stops_when_its_caller_hangs_up(service):
    child = hang_up_on_a_fit(service, {})
    eventually(lambda: gone(child))


def test_a_fit_with_a_key_goes_on_for_the_retry(service, client):
    key = {"idempotency-key": "timed-out"}
    child = hang_up_on_a_fit(service, key)
    retry = client.post("/train", json=endless(), headers=ASYNC | key).json()
    assert retry["status"] == "running"
    assert not gone(child)
    client.delete(f"/jobs/{retry['job_id']}")
    eventually(lambda: gone(child))


def test_a_fit_that_takes_too_much_memory_fails_alone(client):
    rows = np.random.default_rng(0).integers(0, 99, (20_000, 10))
    body = {"features": rows.tolist(), "labels": [0, 1] * 10_000, "degree": 5, "l2": 1}
    reply = client.post("/train", json=body)
    assert refusal(reply) == (413, "out_of_memory")
    assert "LOGITD_MAX_FIT_MEMORY_BYTES" in reply.text
    assert serves(client, train(client, shares())["model_id"], 3)


def test_a_fit_or_a_batch_that_takes_too_long_is_stopped_wherever_the_service_was_started(
    service, tmp_path, monkeypatch
):
    model_id = train(service.client, shares())["model_id"]
    for package in ("app", "core"):
        (tmp_path / package).mkdir()
        (tmp_path / package / "__init__.py").write_text("raise SystemExit('wrong package')")
    monkeypatch.chdir(tmp_path)
    batch = {"model_id": model_id, "features": [[1]] * 500_000, "explain": True}
    with running(store=service.log.with_name("store"), max_fit_seconds=0.001) as hasty:
        eventually(lambda: children(hasty))  # Before any request needs one.
        for path, body, late in ("/train", endless(), "fit_"), ("/predict", batch, ""):
            reply = hasty.client.post(path, json=body)
            assert refusal(reply) == (422, f"{late}timed_out")
            assert "LOGITD_MAX_FIT_SECONDS" in reply.text
        assert serves(hasty.client, model_id, 3)


def test_a_crash_and_a_shutdown_each_leave_jobs_that_say_what_happened(tmp_path):
    with running(store=tmp_path) as service:
        orphan = submit(service.client, endless())
        fitting(service.client, orphan)
        child = slow_child(service)
        service.process.kill()
        eventually(lambda: gone(child))
    with closing(sqlite3.connect(tmp_path / "logitd.sqlite")) as database, database:
        database.execute("UPDATE logitd_jobs SET touched = touched - 60")

    with running(store=tmp_path, drain_seconds=0.1) as service:
        assert job_when(service.client, orphan, "failed")["error"]["code"] == "job_orphaned"
        cut_short = submit(service.client, endless())
    with running(store=tmp_path) as service:
        assert job_when(service.client, cut_short, "failed")["error"]["code"] == "shutting_down"
        drained = submit(service.client, shares())
    with closing(sqlite3.connect(tmp_path / "logitd.sqlite")) as database:
        saved = database.execute(
            "SELECT job_id FROM logitd_jobs JOIN logitd_models USING (model_id)"
        )
        assert saved.fetchall() == [(drained,)]

"""Requests with known answers, and ways to watch what a service does with them."""

import random
import time
import uuid
from contextlib import suppress

import psutil
import pytest

ASYNC = {"prefer": "respond-async"}


def shares(positives=3, **options):
    """Rows whose fit is exact: P(x = 0) is 0.25, and P(x = 1) is `positives` in 4."""
    labels = [0, 0, 0, 1] + [0] * (4 - positives) + [1] * positives
    return {"features": [[0]] * 4 + [[1]] * 4, "labels": labels, **options}


def endless(**options):
    """A tiny body that asks for hours of work."""
    return shares(solver="gd", learning_rate=1e-9, max_iter=10**9, tol=1e-300, **options)


def shuffled(records, seed=0):
    """The same records, with their labels in `y` dealt out at random."""
    labels = random.Random(seed).sample([row["y"] for row in records], len(records))
    return [row | {"y": label} for row, label in zip(records, labels, strict=True)]


def fresh_name():
    return f"name-{uuid.uuid4().hex[:12]}"


def train(client, body, **request):
    reply = client.post("/train", json=body, **request)
    assert reply.status_code == 201, reply.text
    return reply.json()


def submit(client, body, **headers):
    reply = client.post("/train", json=body, headers=ASYNC | headers)
    assert reply.status_code == 202, reply.text
    return reply.json()["job_id"]


def ask(client, ref):
    return client.post("/predict", json={"model_id": ref, "features": [[1]]})


def serves(client, ref, positives):
    reply = ask(client, ref)
    return reply.json().get("probabilities") == [pytest.approx(positives / 4)]


def refusal(reply):
    return reply.status_code, reply.json()["error"]["code"]


def eventually(check, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)
    return result


def job_when(client, job_id, *statuses):
    def reached():
        job = client.get(f"/jobs/{job_id}").json()
        assert job["status"] in ("queued", "running", *statuses), job
        return job["status"] in statuses and job

    return eventually(reached)


def fitting(client, job_id):
    """The job, once its solver has taken some steps."""

    def started():
        job = job_when(client, job_id, "running")
        return job["progress"]["iteration"] > 0 and job

    return eventually(started)


def children(service):
    found = []
    for process in psutil.Process(service.process.pid).children(recursive=True):
        with suppress(psutil.Error):
            if "app.workers.child" in " ".join(process.cmdline()):
                found.append(process)
    return found


def slow_child(service):
    """The one child that is at work at low priority, once any others have settled."""
    own = psutil.Process(service.process.pid).nice()

    def working():
        with suppress(psutil.Error):
            before = {c: c.cpu_times().user for c in children(service) if c.nice() > own}
            time.sleep(0.1)
            found = [c for c in before if c.cpu_times().user > before[c] or c.status() == "running"]
            return found[0] if len(found) == 1 else None
        return None

    return eventually(working)


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True

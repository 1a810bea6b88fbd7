"""Workers that share a folder, and instances that share PostgreSQL."""

import httpx
import pytest

from tests.running import running
from tests.service.fits import (
    ask,
    endless,
    eventually,
    fitting,
    fresh_name,
    gone,
    refusal,
    serves,
    shares,
    slow_child,
    submit,
    train,
)
from tests.service.postgres import cluster


@pytest.fixture(scope="module")
def database():
    with cluster() as database:
        yield database


@pytest.fixture(scope="module")
def replicas(database):
    # Spelt differently, the URLs share no bell, as if the instances were on two machines.
    with (
        running(store=database.url) as one,
        running(store=f"{database.url}?application_name=other") as other,
    ):
        yield one, other


def test_every_worker_sees_a_change_at_once():
    fresh_connections = httpx.Limits(max_keepalive_connections=0)
    with (
        running(workers=2) as service,
        httpx.Client(base_url=service.url, limits=fresh_connections, trust_env=False) as client,
    ):
        models = {n: train(service.client, shares(n))["model_id"] for n in (1, 2, 3)}
        for positives in [1, 2, 3] * 8:
            client.put("/names/moving", json={"model_id": models[positives]})
            assert all(serves(client, "moving", positives) for _ in range(4))
        client.delete(f"/models/{models[1]}?force=true")
        assert {ask(client, models[1]).status_code for _ in range(10)} == {404}


def test_instances_share_models_and_names(replicas):
    one, other = (replica.client for replica in replicas)
    name = fresh_name()
    first = train(one, shares(1, name=name))["model_id"]
    assert serves(other, name, 1)
    train(one, shares(2, name=name))
    eventually(lambda: serves(other, name, 2))
    assert serves(other, first, 1)
    one.delete(f"/models/{first}?force=true")
    eventually(lambda: ask(other, first).status_code == 404)


def test_instances_share_jobs_and_keys(replicas):
    one, other = (replica.client for replica in replicas)
    key = {"idempotency-key": fresh_name()}
    job_id = submit(one, endless(), **key)
    assert submit(other, endless(), **key) == job_id
    fitting(other, job_id)
    child = slow_child(replicas[0])
    assert other.delete(f"/jobs/{job_id}").json()["status"] == "cancelled"
    eventually(lambda: gone(child))


def test_cached_models_outlast_an_outage(database, replicas):
    client, name = replicas[0].client, fresh_name()
    old = train(client, shares(1, name=name))["model_id"]
    assert serves(client, name, 1)
    unused = train(client, shares(3))["model_id"]
    train(client, shares(2, name=name))
    assert serves(client, name, 2)

    database.stop()
    try:
        assert client.get("/readyz").status_code == 503
        for reply in (
            client.post("/train", json=shares()),
            client.put(f"/names/{name}", json={"model_id": old}),
            ask(client, unused),
        ):
            assert refusal(reply) == (503, "store_unavailable")
            assert "retry-after" in reply.headers
        assert serves(client, name, 2)
        assert serves(client, old, 1)
    finally:
        database.start()
    assert client.get("/readyz").status_code == 200
    assert train(client, shares(name=name))["version"] == 3


def test_a_silent_database_counts_as_down(database, replicas):
    client, name = replicas[0].client, fresh_name()
    train(client, shares(name=name))
    assert serves(client, name, 3)
    with database.frozen():
        assert serves(client, name, 3)
        assert refusal(client.get("/models", timeout=30)) == (503, "store_unavailable")
        assert serves(client, name, 3)
    eventually(lambda: client.get("/models").status_code == 200)

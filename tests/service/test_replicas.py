"""Instances that share PostgreSQL."""

import pytest

from tests.edge.watching import samples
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


@pytest.fixture(scope="module")
def replicas(database, on_postgres):
    # Spelt differently, the URLs share no change signal, as if the instances were on two machines.
    with running(store=f"{database.url}?application_name=other") as other:
        yield on_postgres, other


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


def test_instances_add_up_the_rows_that_they_score(replicas):
    one, other = (replica.client for replica in replicas)
    name = train(one, shares(name=fresh_name()))["name"]
    for client in (one, other, other):
        ask(client, name)
    assert [samples(client)["logitd_name_rows_total", name] for client in (one, other)] == [1, 2]
    assert one.get(f"/models/{name}/drift").json()["rows"] == 3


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
    assert samples(client)["logitd_name_rows_total", name] == 2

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
        assert samples(client)[("logitd_workers",)] == 1
    finally:
        database.start()
    eventually(lambda: client.get("/readyz").status_code == 200)
    assert train(client, shares(name=name))["version"] == 3
    eventually(lambda: samples(client).get(("logitd_name_rows_total", name)) == 3)


def test_a_silent_database_counts_as_down(database, replicas):
    client, name = replicas[0].client, fresh_name()
    train(client, shares(name=name))
    assert serves(client, name, 3)
    with database.frozen():
        assert serves(client, name, 3)
        assert refusal(client.get("/models", timeout=30)) == (503, "store_unavailable")
        assert serves(client, name, 3)
    eventually(lambda: client.get("/models").status_code == 200)

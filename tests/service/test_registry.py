"""Models, names and keys behave alike on every kind of store."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.running import running
from tests.service.fits import (
    ask,
    fresh_name,
    job_when,
    refusal,
    serves,
    shares,
    submit,
    train,
)


@pytest.fixture(scope="module", params=["service", "memory", "on_postgres"])
def client(request):
    if request.param == "memory":
        with running(store="memory") as service:
            yield service.client
    else:
        yield request.getfixturevalue(request.param).client


def move(client, name, ref, **query):
    return client.put(f"/names/{name}", json={"model_id": ref}, params=query)


def test_a_model_is_there_until_it_is_deleted(client):
    reply = client.post("/train", json=shares())
    card, path = reply.json(), reply.headers["location"]
    assert (card["name"], card["version"]) == (None, None)
    assert client.get(path).json() == card
    assert serves(client, card["model_id"], 3)
    assert client.delete(path).status_code == 204
    for reply in (client.get(path), client.delete(path), ask(client, card["model_id"])):
        assert refusal(reply) == (404, "model_not_found")


@pytest.mark.parametrize("ref", ["a%00b", "x:0", "x:" + "9" * 30, "x:1:2", "%F0%9F%99%82", "'--"])
def test_odd_references_are_simply_not_found(client, ref):
    for kind in ("models", "names", "jobs"):
        assert client.get(f"/{kind}/{ref}").status_code == 404
        assert client.delete(f"/{kind}/{ref}").status_code == 404


def test_pages_hold_each_model_once_even_as_models_come_and_go(client):
    made = [train(client, shares())["model_id"] for _ in range(5)]
    first = client.get("/models?limit=2").json()
    assert [m["model_id"] for m in first["models"]] == [made[4], made[3]]
    train(client, shares())
    client.delete(f"/models/{made[3]}")
    second = client.get(first["next"]).json()["models"]
    assert [m["model_id"] for m in second] == [made[2], made[1]]
    assert (second[0]["rows"], second[0]["term_count"], second[0]["accuracy"]) == (8, 2, 0.75)


def test_names_are_paged(client):
    model_id = train(client, shares())["model_id"]
    made = {move(client, fresh_name(), model_id).json()["name"] for _ in range(5)}
    listed, path = [], "/names?limit=2"
    while path:
        page = client.get(path).json()
        listed += [entry["name"] for entry in page["names"]]
        path = page["next"]
    assert len(listed) == len(set(listed))
    assert made <= set(listed)


def test_retraining_promotion_and_rollback(client):
    name = fresh_name()
    first = train(client, shares(1, name=name))
    assert serves(client, name, 1)
    assert train(client, shares(2, name=name))["version"] == 2
    assert serves(client, name, 2)
    assert move(client, name, train(client, shares(3))["model_id"]).json()["version"] == 3
    assert serves(client, name, 3)
    history = move(client, name, f"{name}:1").json()
    assert serves(client, name, 1)
    assert serves(client, f"{name}:2", 2)
    assert history == client.get(f"/names/{name}").json()
    assert [entry["version"] for entry in history["versions"]] == [1, 2, 3, 4]
    assert history["model_id"] == first["model_id"]
    assert client.get(f"/models/{name}").json() == first | {"version": 4}
    assert client.get(f"/models/{first['model_id']}").json() == first


def test_version_numbers_are_never_reused(client):
    name = fresh_name()
    model_id = train(client, shares(name=name))["model_id"]
    assert serves(client, f"{name}:1", 3)
    assert client.delete(f"/names/{name}").status_code == 204
    assert ask(client, name).status_code == ask(client, f"{name}:1").status_code == 404
    assert client.get(f"/models/{model_id}").json()["name"] is None
    assert train(client, shares(name=name))["version"] == 2


def test_concurrent_writers_get_distinct_versions(client):
    name = fresh_name()
    with ThreadPoolExecutor(12) as threads:
        cards = list(threads.map(lambda _: train(client, shares(name=name)), range(24)))
    versions = client.get(f"/names/{name}").json()["versions"]
    assert sorted((c["version"], c["model_id"]) for c in cards) == [
        (number, entry["model_id"]) for number, entry in enumerate(versions, 1)
    ]


def test_a_version_protects_its_model(client):
    name = fresh_name()
    old, new = (train(client, shares(n, name=name))["model_id"] for n in (1, 2))
    assert serves(client, f"{name}:1", 1)
    for path in (old, new, f"{new}?force=true", f"{name}?force=true"):
        assert refusal(client.delete(f"/models/{path}")) == (409, "model_in_use")
    assert client.delete(f"/models/{old}?force=true").status_code == 204
    assert ask(client, f"{name}:1").status_code == 404
    assert [v["version"] for v in client.get(f"/names/{name}").json()["versions"]] == [2]


def test_a_bad_fit_is_never_served(client):
    name = fresh_name()
    train(client, shares(1, name=name))
    assert client.post("/train", json=shares(name=name, labels=[1] * 8)).status_code == 422
    unfinished = train(client, shares(name=name, solver="gd", learning_rate=0.01, max_iter=1))
    assert (unfinished["name"], unfinished["version"]) == (name, None)

    relabelled = shares(name=name, labels=list("nnnynyyy"))
    refused = client.post("/train", json=relabelled)
    assert refusal(refused) == (409, "breaking_change")
    assert serves(client, name, 1)

    kept = client.get("/models?limit=1").json()["models"][0]["model_id"]
    assert kept in refused.json()["error"]["message"]
    assert refusal(move(client, name, kept)) == (409, "breaking_change")
    assert move(client, name, kept, force=True).json()["version"] == 2
    assert train(client, shares(name=name), params={"force": True})["version"] == 3


def test_a_name_cannot_pass_for_an_id(client):
    model_id = train(client, shares())["model_id"]
    assert refusal(move(client, model_id, model_id)) == (422, "invalid_name")
    assert refusal(move(client, "a:1", model_id)) == (422, "invalid_name")
    assert refusal(client.post("/train", json=shares(name=model_id))) == (422, "invalid_name")


def test_retries_with_a_key_get_the_first_model(client):
    name, key = fresh_name(), {"idempotency-key": fresh_name()}
    with ThreadPoolExecutor(6) as threads:
        cards = list(threads.map(lambda _: train(client, shares(name=name), headers=key), range(6)))
    assert cards == [cards[0]] * 6
    assert client.get(f"/names/{name}").json()["version"] == 1
    job = job_when(client, submit(client, shares(name=name), **key), "succeeded")
    assert job["model_id"] == cards[0]["model_id"]
    for other in ({"json": shares(2, name=name)}, {"json": shares(name=name), "params": {"l2": 1}}):
        reply = client.post("/train", headers=key, **other)
        assert refusal(reply) == (422, "idempotency_key_reused")


def test_a_key_is_free_again_after_a_failure_or_a_deletion(client):
    key = {"idempotency-key": fresh_name()}
    assert client.post("/train", json=shares(labels=[1] * 8), headers=key).status_code == 422
    first = train(client, shares(), headers=key)["model_id"]
    client.delete(f"/models/{first}")
    assert train(client, shares(), headers=key)["model_id"] != first

"""A version's threshold, moves that race, and the record of who changed what."""

import asyncio
import json
from contextlib import closing

import pytest

from app.documents.packing import repack
from app.schemas.names import Move
from app.store import engines, names
from app.store.database import Database
from app.store.publishing import Origin, publish
from tests.running import running
from tests.service.fits import eventually, fresh_name, job_when, refusal, shares, submit, train
from tests.service.releases import FIXTURES


def put(client, name, ref, **body):
    return client.put(f"/names/{name}", json={"model_id": ref, **body})


def predictions(client, ref):
    """What each way of asking makes of x = 1, whose probability is 0.75."""
    name, _, version = ref.partition(":")
    tensor = {"name": "x", "datatype": "FP64", "shape": [1, 1], "data": [1]}
    v2 = f"/v2/models/{name}{version and f'/versions/{version}'}/infer"
    outputs = client.post(v2, json={"inputs": [tensor]}).json()["outputs"]
    file, labelled = {"file": ("x.csv", "x1\n1\n")}, {"features": [[1]], "labels": [1]}
    as_csv = client.post(f"/predict?model_id={ref}", files=file, headers={"accept": "text/csv"})
    copy = client.post("/models", content=client.get(f"/models/{ref}/export").content).json()
    against = client.post(f"/models/{copy['model_id']}/evaluate?against={ref}", json=labelled)
    return {
        *(
            client.post("/predict", json={"model_id": asked, "features": [[1]] * rows}).json()[
                "predictions"
            ][0]
            for asked, rows in ((ref, 1), (ref, 30_000), (copy["model_id"], 1))
        ),
        int(as_csv.text.splitlines()[1][0]),
        outputs[0]["data"][0],
        client.post(f"/v1/models/{ref}:predict", json={"instances": [[1]]}).json()["predictions"][
            0
        ],
        client.post(f"/models/{ref}/evaluate", json=labelled).json()["accuracy"],
        against.json()["comparison"]["accuracy"]["other"],
        int(client.get(f"/models/{ref}").json()["threshold"] < 0.75),
    }


def test_a_version_s_threshold_holds_however_it_is_asked(client):
    name = fresh_name()
    model_id = train(client, shares(name=name))["model_id"]
    assert predictions(client, name) == {1}
    assert put(client, name, model_id, threshold=0.9).json()["threshold"] == 0.9
    assert predictions(client, name) == predictions(client, f"{name}:2") == {0}
    assert predictions(client, f"{name}:1") == predictions(client, model_id) == {1}
    assert client.get(f"/models/{name}/report").status_code == 200
    reply = client.post("/predict", json={"model_id": name, "features": [[1]], "threshold": 0.6})
    assert reply.json()["predictions"] == [1]

    for ref in (model_id, f"{name}:2"):
        history = put(client, name, ref).json()
    assert [v["threshold"] for v in history["versions"]] == [None, 0.9, None, 0.9]
    assert (
        client.put(f"/names/{name}?threshold=0", json={"model_id": name}).json()["threshold"] == 0
    )


def test_a_threshold_must_make_sense(client):
    name = fresh_name()
    three = train(client, shares(labels=[0, 1, 2, 0, 1, 2, 0, 1]))["model_id"]
    assert refusal(put(client, name, three, threshold=0.5)) == (422, "invalid_option")
    reply = put(client, name, three, threshold=2)
    assert (reply.status_code, "`threshold`" in reply.text) == (422, True)


def test_if_version_moves_a_name_only_from_where_it_was_seen(client):
    name, model_id = fresh_name(), train(client, shares())["model_id"]
    replies = [put(client, name, model_id, if_version=v, force=True) for v in (1, 0, 0, 1, 1)]
    assert [reply.status_code for reply in replies] == [409, 200, 409, 200, 409]
    assert refusal(replies[-1]) == (409, "name_moved")
    assert client.put(f"/names/{name}?if_version=1", json={"model_id": name}).status_code == 409


def test_lists_mark_what_is_served(client):
    name = fresh_name()
    first, second = (train(client, shares(name=name))["model_id"] for _ in range(2))
    assert [v["serving"] for v in put(client, name, first).json()["versions"]] == [0, 0, 1]
    listed = {m["model_id"]: m["served_as"] for m in client.get("/models").json()["models"]}
    assert (listed[first], listed[second]) == ([f"{name}:3"], [])


def test_a_fit_yields_to_what_came_after_its_request(new_store):
    packed = repack((FIXTURES / "document-1.json").read_bytes())

    async def scenario(database):
        async def served_despite(change, detached):
            await asyncio.sleep(0.003)  # SQLite's clock counts milliseconds.
            origin = Origin(await database.read(engines.now), detached=detached)
            await asyncio.sleep(0.003)
            await change()
            identity, _ = await database.write(publish, packed, "m", True, origin)
            assert (identity.version is None) == bool(identity.withheld)
            return identity.version is not None

        async def training(age=0):
            origin = Origin(await database.read(engines.now) - age)
            await database.write(publish, packed, "m", False, origin)

        assert await served_despite(training, detached=False)
        assert not await served_despite(training, detached=True)
        assert await served_despite(lambda: training(age=1), detached=True)
        for change in (
            (names.move, "m", Move(model_id="m:1")),
            (publish, packed, "m", False),
            (names.remove, "m"),
        ):
            assert not await served_despite(lambda c=change: database.write(*c), detached=False)

    with closing(Database(new_store)) as database:
        asyncio.run(scenario(database))


@pytest.fixture(scope="module")
def keyed():
    with running(api_keys="first-secret,second-secret", max_running_fits=1) as service:
        service.client.headers["authorization"] = "Bearer second-secret"
        yield service


def test_a_job_does_not_undo_a_rollback(keyed):
    client, name = keyed.client, fresh_name()
    for positives in (3, 2):
        train(client, shares(positives, name=name))
    # A padded body is large, so it waits for the place that the endless fit holds.
    holder = submit(client, shares(solver="gd", learning_rate=1e-9, max_iter=10**9, tol=1e-300))
    job_when(client, holder, "running")
    padded = json.dumps(shares(name=name)) + " " * (2 << 20)
    job = client.post("/train", content=padded, headers={"prefer": "respond-async"}).json()
    put(client, name, f"{name}:1")
    client.delete(f"/jobs/{holder}")
    card = client.get(f"/models/{job_when(client, job['job_id'], 'succeeded')['model_id']}").json()
    assert (card["version"], "was moved" in card["withheld"]) == (None, True)
    assert client.get(f"/names/{name}").json()["version"] == 3


def test_each_write_logs_its_name_model_and_key(keyed):
    client, name, other = keyed.client, fresh_name(), {"authorization": "Bearer first-secret"}
    first = job_when(client, submit(client, shares(name=name), **other), "succeeded")["model_id"]
    document = client.get(f"/models/{first}/export").content
    second = client.post(f"/models?name={name}", content=document).json()["model_id"]
    put(client, name, first)
    put(client, name, first, if_version=9)
    client.delete(f"/models/{name}:2?force=true", headers=other)
    client.delete(f"/names/{name}")

    def writes():
        lines = [json.loads(line) for line in keyed.log.read_text().splitlines() if name in line]
        return len(lines) >= 5 and lines

    fields = ("action", "model_id", "version", "key")
    assert [tuple(map(line.get, fields)) for line in eventually(writes)] == [
        ("train", first, 1, 1),
        ("import", second, 2, 2),
        ("move_name", first, 3, 2),
        ("delete_model", second, 2, 1),
        ("delete_name", first, 3, 2),
    ]
    assert "secret" not in keyed.log.read_text()

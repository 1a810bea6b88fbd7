"""What each release stored opens whole, and scores the numbers that it scored."""

import asyncio
import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import inspect

from app.documents.packing import repack
from app.schemas.models import ModelCard
from app.store import models, tables
from app.store.database import Database
from app.store.engines import open_engine
from tests.project.manual import ROOT
from tests.running import running
from tests.service.fits import shares, shuffled, train
from tests.service.fixtures.record import ROWS, only
from tests.service.releases import (
    FIXTURES,
    KINDS,
    RELEASE_1,
    RELEASE_2,
    empty_store,
    execute,
    restore,
)

MODELS = RELEASE_1["models"]


@pytest.fixture
def old_store(new_store):
    return restore(new_store)


@pytest.fixture(scope="module", params=KINDS)
def upgraded(request):
    with running(store=restore(empty_store(request))) as service:
        yield service.client


def assert_holds(now, then, place="the reply"):
    """Everything in `then` is in `now`, which may have more fields."""
    if isinstance(then, dict):
        for key in then:
            assert key in now, f"{place} has lost {key}"
            assert_holds(now[key], then[key], f"{place}.{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), place
        for index, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, f"{place}[{index}]")
    elif isinstance(then, float):
        assert now == pytest.approx(then, rel=1e-9, abs=1e-13), place
    else:
        assert (type(now), now) == (type(then), then), place


def assert_scores_alike(client, model_id, answers):
    query = {"model_id": model_id, "explain": True}
    for (media, body), then in answers:
        reply = client.post("/predict", params=query, content=body, headers={"content-type": media})
        assert reply.status_code == 200, reply.text
        assert_holds(reply.json(), {k: then[k] for k in then.keys() - {"model_id", "notices"}})


@pytest.mark.parametrize("name", MODELS)
def test_a_stored_model_keeps_its_card_and_its_numbers(upgraded, name):
    then = MODELS[name]["card"]
    card = upgraded.get(then["links"]["card"]).json()
    assert card.keys() == ModelCard.model_validate(card).model_dump().keys()
    assert_holds(card, then)
    assert_scores_alike(upgraded, card["model_id"], MODELS[name]["answers"])
    assert upgraded.get(card["links"]["report"]).status_code == 200


def test_a_store_of_format_2_keeps_its_cards_and_its_numbers(tmp_path):
    with running(store=restore(tmp_path, RELEASE_2["sql"])) as service:
        for then in RELEASE_2["models"].values():
            card = service.client.get(then["card"]["links"]["card"]).json()
            assert_holds(card, then["card"])
            assert_scores_alike(service.client, card["model_id"], then["answers"])
        assert_holds(service.client.get("/names/live").json(), RELEASE_2["history"])


@pytest.mark.parametrize("name", MODELS)
def test_an_exported_model_is_imported_and_scores_alike(client, tmp_path, name):
    model_id = MODELS[name]["card"]["model_id"]
    query = f"SELECT document FROM logitd_contents WHERE model_id = '{model_id}'"
    reply = client.post("/models", content=execute(restore(tmp_path), query)[0][0])
    assert reply.status_code == 201, reply.text
    assert_scores_alike(client, reply.json()["model_id"], MODELS[name]["answers"])
    exported = client.get(reply.json()["links"]["export"]).content
    again = client.post("/models", content=exported).json()
    assert client.get(again["links"]["export"]).content == exported


def test_names_keep_their_history_and_take_new_versions(upgraded):
    assert_holds(upgraded.get("/names/live").json(), RELEASE_1["history"])
    listed = upgraded.get("/models").json()["models"]
    assert [model["name"] for model in reversed(listed)][: len(MODELS)] == list(MODELS)
    assert upgraded.put("/names/live", json={"model_id": "live:1"}).json()["version"] == 4
    newest = train(upgraded, shares())["model_id"]
    assert upgraded.get("/models").json()["models"][0]["model_id"] == newest


def test_an_upgraded_name_is_guarded_and_passes_on_its_choices(upgraded):
    def retrain(name, rows, **options):
        body = {"features": rows, "name": name, "like": name, **options}
        return upgraded.post("/train", json=body).json()

    rows = only("town fee plan y", ROWS)
    card = retrain("pooled", rows, like=None, target="y")
    assert (card["version"], card["threshold"], card["classes"]) == (2, 0.3, ["yes", "no"])
    assert retrain("boundary", shuffled(only("age fee y", ROWS)))["version"] is None
    refused = retrain("firth", only("fee plan member", ROWS), target="member")
    assert "predicts 'member'" in refused["error"]["message"]
    rows = [row | {"site": f"site {row['id'] % 2}"} for row in ROWS]
    assert retrain("mixed", only("id age fee joined plan member zip site y", rows))["version"] == 2

    assert retrain("european", only("fee joined plan y", ROWS))["version"] == 2
    rows = [{"fee": 9, "plan": "pro", "joined": day} for day in ("01/02/2022", "2022-02-01")]
    replies = [
        upgraded.post("/predict", json={"model_id": "european", "features": [r]}) for r in rows
    ]
    assert replies[0].json()["probabilities"] == replies[1].json()["probabilities"]


def test_a_small_store_with_a_job_and_known_shares(tmp_path):
    # Both samples were fitted on four rows of each of these, with these shares of "yes".
    rows = [{"age": age, "plan": plan} for plan in ("basic", "pro") for age in (20, 60)]
    with running(store=restore(tmp_path, (FIXTURES / "store-1.sql").read_text())) as service:
        client, document = service.client, (FIXTURES / "document-1.json").read_bytes()
        assert client.post("/models?name=churn", content=document).json()["version"] == 2
        for ref in ("churn:1", "churn:2"):
            reply = client.post("/predict", json={"model_id": ref, "features": rows})
            assert reply.json()["probabilities"] == pytest.approx([0.25, 0.5, 0.5, 0.75])
        job = client.get("/jobs/c2658b367ad54576bbca07adfa11b0c0").json()
        assert job["status"] == "succeeded"


def test_of_several_that_start_together_one_upgrades(old_store, monkeypatch):
    rewritten, rewrite = [], models.rewrite
    monkeypatch.setattr(models, "rewrite", lambda *given: rewritten.append(rewrite(*given)))
    with ThreadPoolExecutor(4) as threads:
        engines = list(threads.map(open_engine, [old_store] * 4))
    found = inspect(engines[0])
    columns = {t: {c["name"] for c in found.get_columns(t)} for t in found.get_table_names()}
    for engine in engines:
        engine.dispose()
    assert columns == {t.name: {c.name for c in t.c} for t in tables.metadata.sorted_tables}
    assert len(rewritten) == len(MODELS)
    assert execute(old_store, "SELECT * FROM logitd_store") == [(tables.SCHEMA_VERSION,)]


def test_an_upgrade_that_fails_half_way_changes_nothing(old_store, monkeypatch):
    def contents():
        names = ("store", "contents", "models", "versions")
        return [set(execute(old_store, f"SELECT * FROM logitd_{name}")) for name in names]

    def rewrite_once(*given, rewrite=models.rewrite):
        rewrite(*given)
        raise MemoryError

    before = contents()
    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(models, "rewrite", rewrite_once)
        open_engine(old_store)
    assert contents() == before
    open_engine(old_store).dispose()
    assert contents() != before


def test_the_manual_s_backup_upgrade_and_restore(old_store, tmp_path, request):
    blocks = re.findall(r"```bash\n(.*?)```", (ROOT / "docs/replicas.md").read_text(), re.DOTALL)
    back_up, put_back = blocks[2:] if "://" in old_store else blocks[:2]
    path = os.environ["PATH"]
    if "://" in old_store:
        path = f"{request.getfixturevalue('database').programs}:{path}"
    elif not shutil.which("sqlite3"):
        pytest.skip("no sqlite3 command: install it")

    def run(block):
        env = os.environ | {"LOGITD_STORE": old_store, "PATH": path}
        subprocess.run(["bash", "-ec", block], cwd=tmp_path, env=env, check=True)

    def add_a_model():
        """Opens the store as a start does. Returns the new model's place in the list."""
        with closing(Database(old_store)) as database:
            packed = repack((FIXTURES / "document-1.json").read_bytes())
            asyncio.run(database.write(models.add, packed, None))
        return execute(old_store, "SELECT count(*), max(position) FROM logitd_models")

    for version, count in ((1, len(MODELS)), (tables.SCHEMA_VERSION, len(MODELS) + 1)):
        before = set(execute(old_store, "SELECT * FROM logitd_contents"))
        run(back_up)
        assert add_a_model() == [(count + 1, count + 1)]
        run(put_back)
        assert execute(old_store, "SELECT * FROM logitd_store") == [(version,)]
        assert set(execute(old_store, "SELECT * FROM logitd_contents")) == before
        assert add_a_model() == [(count + 1, count + 1)]

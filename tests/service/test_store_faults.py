"""Whatever befalls the store, a reply tells the truth about what was written."""

import asyncio
import resource
import shutil
import threading
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import event, update

from app.errors import ApiError
from app.store import changes, tables
from app.store.database import Database
from app.store.engines import StoreSetupError, open_engine
from tests.running import running
from tests.service.fits import ask, refusal, serves, shares, train
from tests.service.releases import RELEASE_1, execute, restore


def recorded(store):
    return [row[0] for row in execute(store, "SELECT subject FROM logitd_changes ORDER BY number")]


async def failure(call):
    with pytest.raises(ApiError) as caught:
        await call
    return caught.value.status, caught.value.code


def test_writes_that_gave_up_on_a_lock_never_land(new_store, monkeypatch):
    async def scenario(database, other):
        with other.begin() as connection, monkeypatch.context() as patch:
            connection.execute(update(tables.store).values([tables.SCHEMA_VERSION]))
            patch.setattr("app.store.database._QUERY_SECONDS", 0.1)
            writes = [failure(database.write(changes.record, "refused")) for _ in range(3)]
            assert set(await asyncio.gather(*writes)) == {(503, "store_unavailable")}
        await database.write(changes.record, "accepted")

    with closing(Database(new_store)) as database:
        asyncio.run(scenario(database, other := open_engine(new_store)))
    other.dispose()
    assert recorded(new_store) == ["accepted"]


def test_a_write_whose_caller_has_gone_never_lands(tmp_path):
    begun, gone = threading.Event(), threading.Event()

    def slowly(connection):
        changes.record(connection, "cancelled")
        begun.set()
        gone.wait()

    async def scenario(database):
        write = asyncio.create_task(database.write(slowly))
        await asyncio.to_thread(begun.wait)
        write.cancel()
        await asyncio.wait([write])
        gone.set()
        await database.write(changes.record, "accepted")

    with closing(Database(str(tmp_path))) as database:
        asyncio.run(scenario(database))
    assert recorded(tmp_path) == ["accepted"]


def test_a_commit_that_outlasts_the_wait_is_not_called_a_refusal(new_store, monkeypatch):
    answered = threading.Event()

    def slow_to_commit(connection):
        event.listen(connection, "commit", lambda _: answered.wait())
        changes.record(connection, "late")

    monkeypatch.setattr("app.store.database._QUERY_SECONDS", 0.5)
    with closing(Database(new_store)) as database:
        try:
            assert asyncio.run(failure(database.write(slow_to_commit))) == (504, "outcome_unknown")
        finally:
            answered.set()
    assert recorded(new_store) == ["late"]


@pytest.mark.parametrize(
    ("when", "reply"),
    [("IMMEDIATE", (503, "store_unavailable")), ("DEFERRED", (504, "outcome_unknown"))],
)
def test_a_connection_that_is_lost_before_or_during_the_commit(database, when, reply):
    url = database.new_database()
    with closing(Database(url)) as store:
        execute(
            url,
            "CREATE FUNCTION hang_up() RETURNS trigger LANGUAGE plpgsql AS "
            "$$ BEGIN PERFORM pg_terminate_backend(pg_backend_pid()); RETURN NULL; END $$;"
            "CREATE CONSTRAINT TRIGGER hang_up AFTER INSERT ON logitd_changes "
            f"DEFERRABLE INITIALLY {when} FOR EACH ROW EXECUTE FUNCTION hang_up()",
        )
        assert asyncio.run(failure(store.write(changes.record, "a"))) == reply


def test_a_commit_that_passes_a_quota_is_a_plain_refusal(tmp_path):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    with closing(Database(str(tmp_path))) as database:
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, before[1]))
        try:
            reply = asyncio.run(failure(database.write(changes.record, "x" * (1 << 20))))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert (reply, recorded(tmp_path)) == ((503, "store_full"), [])


def test_nothing_is_written_to_a_store_that_a_later_release_has_upgraded(new_store):
    with closing(Database(new_store)) as database:
        execute(new_store, "UPDATE logitd_store SET schema_version = 99")
        assert asyncio.run(failure(database.write(changes.record, "a")))[0] == 503
    assert recorded(new_store) == []


def replace_file(folder):
    shutil.copy(folder / "logitd.sqlite", folder / "copy").rename(folder / "logitd.sqlite")


LOSSES = {
    "folder deleted": shutil.rmtree,
    "folder made anew": lambda folder: (shutil.rmtree(folder), open_engine(str(folder)).dispose()),
    "file deleted": lambda folder: Path(folder, "logitd.sqlite").unlink(),
    "file emptied": lambda folder: Path(folder, "logitd.sqlite").write_bytes(b""),
    "file replaced": replace_file,
    "journal deleted": lambda folder: Path(folder, "logitd.sqlite-wal").unlink(),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_lost_files_are_noticed_at_once(tmp_path, loss):
    async def scenario(database):
        await database.write(changes.record, "a")
        LOSSES[loss](tmp_path)
        for call in (database.probe(changes.latest), database.write(changes.record, "b")):
            assert await failure(call) == (503, "store_unavailable")

    with closing(Database(str(tmp_path))) as database:
        asyncio.run(scenario(database))


@pytest.mark.parametrize("loss", ["file emptied", "file deleted"])
@pytest.mark.parametrize("written", [0, 3])
def test_no_start_after_a_loss_while_running(tmp_path, loss, written):
    open_engine(restore(tmp_path)).dispose()
    with closing(Database(str(tmp_path))) as database:
        for _ in range(written):
            asyncio.run(database.write(changes.record, "a"))
        LOSSES[loss](tmp_path)
    with pytest.raises(StoreSetupError):
        open_engine(str(tmp_path))


def test_an_emptied_file_is_refused_and_left_alone(tmp_path):
    (tmp_path / "logitd.sqlite").touch()
    with pytest.raises(StoreSetupError, match="emptied or deleted; restore"):
        open_engine(str(tmp_path))
    assert [path.stat().st_size for path in tmp_path.iterdir()] == [0]


def test_damage_is_named_and_a_deleted_folder_is_an_outage(tmp_path):
    old = RELEASE_1["models"]["degree"]["card"]["model_id"]

    def alter(model_id, statement):
        execute(tmp_path, f"{statement} WHERE model_id = '{model_id}'")

    def names_it(model_id, *replies):
        for reply in replies:
            assert refusal(reply) == (503, "model_damaged")
            assert model_id in reply.json()["error"]["message"]

    restore(tmp_path)
    alter(old, "UPDATE logitd_contents SET document = substr(document, 1, 99)")
    with running(store=tmp_path) as service:
        client = service.client
        names_it(old, ask(client, "degree"))
        assert old in service.log.read_text()
        for statement in (
            "UPDATE logitd_contents SET document = 'words', card = x'00'",
            "UPDATE logitd_contents SET document = replace(document, '0.5', '0.6'), card = 7",
            "DELETE FROM logitd_contents",
        ):
            model_id = train(client, shares(name="hurt"))["model_id"]
            alter(model_id, statement)
            paths = (f"/models/hurt{end}" for end in ("", "/export", "/report"))
            names_it(model_id, ask(client, "hurt"), *map(client.get, paths))
            assert client.delete("/names/hurt").status_code == 204
        alter(model_id, "UPDATE logitd_models SET summary = '{'")
        names_it(model_id, client.get("/models"))
        assert client.delete(f"/models/{model_id}").status_code == 204
        assert client.get("/models").status_code == 200

        assert serves(client, train(client, shares(name="sound"))["name"], 3)
        shutil.rmtree(tmp_path)
        assert client.get("/readyz").status_code == 503
        assert refusal(client.post("/train", json=shares())) == (503, "store_unavailable")
        assert serves(client, "sound", 3)

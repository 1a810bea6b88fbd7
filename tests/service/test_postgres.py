"""PostgreSQL as it is deployed: connection strings, a pooler, logical replication."""

from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from app.store.engines import StoreSetupError, is_remote, open_engine
from tests.running import free_port, running
from tests.service.fits import job_when, serves, shares, submit, train
from tests.service.postgres import execute, pgbouncer
from tests.service.releases import restore


@pytest.mark.parametrize(
    "spelling",
    [
        "host=127.0.0.1 port={port} user=logitd dbname=postgres password='a b@c/d'",
        " dbname = postgres user = logitd host = {folder} port = {port}",
        "postgres://logitd:a%40b@127.0.0.1:{closed},127.0.0.1:{port}/postgres",
        "postgresql://logitd@{quoted}:{port}/postgres",
        "postgresql:///postgres?host={folder}&port={port}&user=logitd&password=a@b",
        "service=models",
    ],
)
def test_what_libpq_accepts_is_a_store(database, spelling, tmp_path, monkeypatch):
    services = tmp_path / "services"
    services.write_text(
        f"[models]\nhost=127.0.0.1\nport={database.port}\nuser=logitd\ndbname=postgres\n"
    )
    monkeypatch.setenv("PGSERVICEFILE", str(services))
    monkeypatch.chdir(tmp_path)
    more = {"closed": free_port(), "quoted": quote(database.folder, safe="")}
    engine = open_engine(spelling.format(**vars(database), **more))
    with engine.connect() as connection:
        assert connection.exec_driver_sql("SHOW port").scalar() == str(database.port)
    engine.dispose()
    assert list(tmp_path.iterdir()) == [services]


@pytest.mark.parametrize(
    "store",
    [
        "mysql://user:secret@127.0.0.1/models",
        "postgresql://user:a@secret@127.0.0.1/db",
        "postgresql://127.0.0.1:secret/db",
        "postgresql://127.0.0.1:12/secret@127.0.0.1/db",
        "postgresql://user:secret%zz@127.0.0.1/db",
        "postgresql://user:secret@[::1/db",
        "postgresql://user:secret@127.0.0.1:{closed}/db",
        "user:secret@127.0.0.1/db",
        "host=127.0.0.1 password=top secret",
        "hots=127.0.0.1 password=secret",
        "host=127.0.0.1;password=secret",
        "host=127.0.0.1 port={closed} user= password=secret",
        "host=127.0.0.1 port={closed} password=secret",
        "'host=127.0.0.1 password=secret'",
    ],
)
def test_a_faulty_connection_string_shows_no_password(store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(StoreSetupError, match=r"write it as|refused") as caught:
        open_engine(store.format(closed=free_port()))
    assert "secret" not in str(caught.value)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("store", ["data", "./env=prod", "/srv/a=b/c d", "~me@work/x", "a/b:c@d"])
def test_a_path_is_a_folder(store):
    assert not is_remote(store)


def test_an_upgrade_and_writes_through_pgbouncer_to_a_published_database(database):
    url = restore(database.new_database())
    execute(url, "CREATE PUBLICATION everything FOR ALL TABLES")
    with pgbouncer(url) as pooled, running(store=pooled) as service:
        client = service.client
        first, second = (train(client, shares(n, name="m"))["model_id"] for n in (1, 2))

        def move(_):
            moved = client.put("/names/m", json={"model_id": second})
            return moved.status_code, client.get("/models/m").status_code

        with ThreadPoolExecutor(4) as threads:
            assert set(threads.map(move, range(24))) == {(200, 200)}
        job_when(client, submit(client, shares(3, name="m")), "succeeded")
        assert serves(client, "m", 3)
        assert client.delete(f"/models/{first}?force=true").status_code == 204
        assert client.delete("/names/m").status_code == 204
        assert execute(pooled, "SELECT name FROM pg_settings WHERE source = 'session'") in (
            [],
            [("application_name",)],  # PgBouncer sets this for each client.
        )
        assert execute(pooled, "SELECT * FROM pg_prepared_statements") == []


def test_every_table_of_a_new_store_can_be_published(database):
    open_engine(url := database.new_database()).dispose()
    keyed = "SELECT conrelid::regclass::text FROM pg_constraint WHERE contype = 'p'"
    every = "SELECT tablename FROM pg_tables WHERE tablename LIKE 'logitd%'"
    assert {("logitd_store",)} < set(execute(url, every)) <= set(execute(url, keyed))

"""The store and the cache, below HTTP."""

import asyncio
import random
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from sqlalchemy import delete

from app.documents.packing import repack, unpack
from app.errors import ApiError
from app.schemas.models import Identity
from app.services.cache import ModelCache
from app.store import changes, models, publishing, tables
from app.store.database import Database
from app.store.engines import StoreSetupError, open_engine
from tests.service.releases import FIXTURES


def packed(size=10):
    return replace(repack((FIXTURES / "document-1.json").read_bytes()), document=b"x" * size)


def test_a_folder_is_durable_and_a_later_schema_is_refused(tmp_path):
    engine = open_engine(str(tmp_path))
    with engine.connect() as connection:
        settings = [
            connection.exec_driver_sql(f"PRAGMA {p}") for p in ("journal_mode", "synchronous")
        ]
        assert [setting.scalar() for setting in settings] == ["wal", 2]
    engine.dispose()
    with closing(sqlite3.connect(tmp_path / "logitd.sqlite")) as database, database:
        database.execute("UPDATE logitd_store SET schema_version = 99")
    with pytest.raises(StoreSetupError, match="schema version 99"):
        open_engine(str(tmp_path))


def test_a_full_store_says_so_and_keeps_nothing_of_the_write():
    async def scenario(database):
        await database.write(publishing.publish, packed(), "kept", False)
        await database.read(lambda c: c.exec_driver_sql("PRAGMA max_page_count = 100").all())
        with pytest.raises(ApiError) as caught:
            await database.write(publishing.publish, packed(1 << 20), "kept", False)
        assert (caught.value.status, caught.value.code) == (503, "store_full")
        assert len((await database.read(models.page, 10, None))[0]) == 1
        identity, _ = await database.write(publishing.publish, packed(), "kept", False)
        assert identity.version == 2

    with closing(Database("memory")) as database:
        asyncio.run(scenario(database))


def test_the_log_admits_when_it_cannot_say_what_changed():
    engine = open_engine("memory")
    with engine.begin() as connection:
        assert changes.since(connection, 0) == (0, set())
        for subject in "abc":
            changes.record(connection, subject)
        assert changes.since(connection, 0) == (3, {"a", "b", "c"})
        assert changes.since(connection, 2) == (3, {"c"})
        assert changes.since(connection, 7) == (3, None)
        connection.execute(delete(tables.changes).where(tables.changes.c.number < 3))
        assert changes.since(connection, 0) == changes.since(connection, 1) == (3, None)
    engine.dispose()


def test_the_cache_keeps_to_its_budget_and_never_answers_from_the_past():
    choose = random.Random(0).choice
    ids, names = [f"{n:032x}" for n in range(8)], list("abcd")
    cache, truth = ModelCache(budget_bytes=35_000), {}
    for _ in range(3000):
        name, model_id = choose(names), choose(ids)
        if choose([True, False]):
            if not cache.model(model_id):
                cache.add(model_id, f"model {model_id}", beside=bytes(10_000))
            cache.point(name, Identity(model_id, "", name, 1))
            truth[name] = model_id
            assert cache.get(name).model == f"model {model_id}"
        else:
            subjects = choose([{name}, {model_id}, {name, model_id}, None])
            cache.forget(subjects)
            truth = {n: i for n, i in truth.items() if subjects and not {n, i} & subjects}
        assert sum(cache.get(i) is not None for i in ids) <= 3
        assert all(truth.get(n) == served.model_id for n in names if (served := cache.get(n)))


def test_the_cache_drops_the_least_recently_used():
    cache = ModelCache(budget_bytes=25_000)
    for model_id in "abc":
        cache.add(model_id, model_id, beside=bytes(10_000))
        cache.point(model_id, Identity(model_id, "", None, None))
        cache.get("a")
    assert [cache.model(model_id) for model_id in "abc"] == ["a", None, "c"]


def test_the_cache_counts_the_copy_that_a_versions_threshold_makes():
    model = unpack(repack((FIXTURES / "document-1.json").read_bytes()).document)
    cache = ModelCache(budget_bytes=1_000_000)
    cache.add("idle", "idle")
    cache.add("used", model)
    cache.point("name", Identity("used", "", "name", 1, threshold=0.123))
    cache.trim()
    assert cache.model("idle")
    vars(cache.get("name").model)["derived"] = np.ones(125_000)
    cache.trim()
    assert cache.model("idle") is None

"""Making a new store's tables, and upgrading those of an earlier release, with their models."""

import logging
from contextlib import ExitStack

from sqlalchemy import (
    Connection,
    Engine,
    Executable,
    LargeBinary,
    cast,
    insert,
    inspect,
    select,
    update,
)

from app.documents import packing
from app.migration import Steps, UnknownVersionError, migrate
from app.store import models, tables
from core.errors import DataError

log = logging.getLogger("logitd.store")


def _to_schema_2(connection: Connection) -> None:
    run = connection.exec_driver_sql
    if connection.dialect.name == "postgresql":
        # Logical replication needs it. SQLite cannot add a key, and has no use for this one.
        run("ALTER TABLE logitd_store ADD PRIMARY KEY (schema_version)")
    for table, column in (
        ("names", "moved_at DOUBLE PRECISION NOT NULL DEFAULT 0"),
        ("names", "trained_at DOUBLE PRECISION NOT NULL DEFAULT 0"),
        ("names", "callers INTEGER NOT NULL DEFAULT 0"),
        ("versions", "threshold DOUBLE PRECISION"),
        ("models", "withheld VARCHAR"),
        *(("contents", f"{part}_crc BIGINT") for part in ("signature", "card", "document")),
    ):
        run(f"ALTER TABLE logitd_{table} ADD COLUMN {column}")
    # So that an instance of schema 1 which is still running can store no model in the old format.
    run("ALTER TABLE logitd_contents RENAME COLUMN signature TO interface")


# A step spells out its own SQL, since `tables` moves on. New tables need no step.
STEPS: Steps[Connection] = {1: _to_schema_2}


def prepare(engine: Engine, lock: Executable | None = None) -> None:
    """Make or upgrade the tables, in one transaction. If that fails, the engine is closed.

    Only one process at a time may do so: `lock` waits for its turn, unless the caller has.
    """
    with ExitStack() as on_failure:
        on_failure.callback(engine.dispose)
        with engine.begin() as connection:
            if lock is not None:
                connection.execute(lock)
            if (found := _version(connection)) != tables.SCHEMA_VERSION:
                _upgrade(connection, found)
        on_failure.pop_all()


def _version(connection: Connection) -> int | None:
    """None if the store is new."""
    if not inspect(connection).has_table(tables.models.name):
        return None
    return connection.scalar(select(tables.store.c.schema_version)) or 0


def _upgrade(connection: Connection, found: int | None) -> None:
    latest = tables.SCHEMA_VERSION
    if connection.dialect.name == "sqlite":
        # Its driver would commit each change of schema by itself.
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    try:
        migrate(connection, latest if found is None else found, latest, STEPS)
    except UnknownVersionError:
        raise OSError(
            f"it has schema version {found}, and this logitd reads up to version {latest}; "
            "run the logitd that wrote it, or a later one"
        ) from None
    tables.metadata.create_all(connection)
    connection.execute((insert if found is None else update)(tables.store).values([latest]))
    if found is not None:
        log.info("upgrading the store from schema version %d to %d", found, latest)
        for model_id in connection.scalars(select(tables.contents.c.model_id)).all():
            _repack(connection, model_id)


def _repack(connection: Connection, model_id: str) -> None:
    stored = tables.contents.c
    query = select(cast(stored.document, LargeBinary)).where(stored.model_id == model_id)
    try:
        packed = packing.repack(connection.scalars(query).one())
    except (DataError, ValueError) as error:
        # One bad model must not keep the others from being served.
        log.error("model %s is damaged, and is left as it was: %.300s", model_id, error)
    else:
        models.rewrite(connection, model_id, packed)

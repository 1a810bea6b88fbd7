"""Making a new store's tables, and upgrading those of an earlier release, with their models."""

import logging

from sqlalchemy import Connection, insert, inspect, select, update

from app.documents import packing
from app.migration import Steps, migrate
from app.store import models, tables
from core.errors import DataError

log = logging.getLogger("logitd.store")


def _to_schema_2(connection: Connection) -> None:
    run = connection.exec_driver_sql
    if connection.dialect.name == "postgresql":
        # Logical replication needs it. SQLite cannot add a key, and has no use for this one.
        run("ALTER TABLE logitd_store ADD PRIMARY KEY (schema_version)")
    run("ALTER TABLE logitd_versions ADD COLUMN threshold DOUBLE PRECISION")
    for part in ("signature", "card", "document"):
        run(f"ALTER TABLE logitd_contents ADD COLUMN {part}_crc BIGINT")
    # So that an instance of schema 1 which is still running can store no model in the old format.
    run("ALTER TABLE logitd_contents RENAME COLUMN signature TO interface")


# A step spells out its own SQL, since `tables` moves on. New tables need no step.
STEPS: Steps[Connection] = {1: _to_schema_2}


def version(connection: Connection) -> int | None:
    """The store's schema version; None if it is new."""
    if not inspect(connection).has_table(tables.store.name):
        return None
    found: int | None = connection.scalar(select(tables.store.c.schema_version))
    return found


def upgrade(connection: Connection, found: int | None) -> None:
    """To be run in one transaction, by one process at a time."""
    latest = tables.SCHEMA_VERSION
    if found is not None:
        migrate(connection, found, latest, STEPS)
    tables.metadata.create_all(connection)
    connection.execute((insert if found is None else update)(tables.store).values([latest]))
    if found is not None:
        log.info("upgrading the store from schema version %d to %d", found, latest)
        for model_id in connection.scalars(select(tables.contents.c.model_id)).all():
            _repack(connection, model_id)


def _repack(connection: Connection, model_id: str) -> None:
    query = select(tables.contents.c.document).where(tables.contents.c.model_id == model_id)
    try:
        packed = packing.repack(connection.scalars(query).one())
    except (DataError, TypeError, ValueError) as error:
        # One bad model must not keep the others from being served.
        log.error("model %s is damaged, and is left as it was: %.300s", model_id, error)
    else:
        models.rewrite(connection, model_id, packed)

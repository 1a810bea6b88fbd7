"""Everything that differs between memory, SQLite and PostgreSQL."""

import fcntl
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Double,
    Engine,
    StaticPool,
    cast,
    create_engine,
    event,
    extract,
    func,
    make_url,
    select,
)
from sqlalchemy.exc import DBAPIError

from app.migration import UnknownVersionError
from app.store import migration, tables

MEMORY = "memory"
_SETUP_LOCK = 0x6C6F67697464
_UNIX_EPOCH_AS_JULIAN_DAY = 2440587.5
_POSTGRES_URL = re.compile(r"\w+://([^:/]*(:[^@]*)?@)?(\[[^]]*]|[^:/@?]*)(:\d+)?([/?][^@]*)?")
# Without these, a database that has gone silent holds a connection for many minutes.
_POSTGRES_DEFAULTS = {
    "connect_timeout": "3",
    "tcp_user_timeout": "10000",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "application_name": "logitd",
}


class StoreSetupError(OSError):
    """The store cannot be opened. The message is for the operator, and holds no password."""


def is_postgres(store: str) -> bool:
    return store.startswith(("postgresql://", "postgres://"))


def open_engine(store: str) -> Engine:
    """An engine on a store whose tables exist and are of this schema version."""
    try:
        if is_postgres(store):
            return _postgres(store)
        if "://" in store:
            raise StoreSetupError("it must be a folder, `memory` or a postgresql:// URL")
        return _memory() if store == MEMORY else _sqlite(Path(store))
    except (OSError, DBAPIError) as error:
        cause = error.orig if isinstance(error, DBAPIError) else error
        raise StoreSetupError(f"LOGITD_STORE cannot be opened: {cause}") from None


def clock(connection: Connection) -> ColumnElement[float]:
    """Seconds since 1970 by the database's clock, on which all replicas agree."""
    if connection.dialect.name == "postgresql":
        return cast(extract("epoch", func.clock_timestamp()), Double)
    return (func.julianday("now", type_=Double) - _UNIX_EPOCH_AS_JULIAN_DAY) * 86400


def is_full(error: DBAPIError) -> bool:
    return (
        getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        or getattr(error.orig, "sqlstate", None) == "53100"
    )


def _memory() -> Engine:
    engine = create_engine(
        "sqlite://",
        poolclass=StaticPool,
        connect_args={"check_same_thread": False},
        hide_parameters=True,
    )
    with _setting_up(engine) as connection:
        _prepare(connection)
    return engine


def _sqlite(folder: Path) -> Engine:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    url = URL.create("sqlite", database=str(folder.resolve() / "logitd.sqlite"))
    engine = create_engine(url, connect_args={"timeout": 20}, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def make_durable(connection: sqlite3.Connection, _: Any) -> None:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute(f"PRAGMA journal_size_limit = {64 << 20}")

    # Workers start together, and SQLite does not wait its turn to switch a new file to WAL.
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        with _setting_up(engine) as connection:
            _prepare(connection)
    finally:
        os.close(descriptor)
    return engine


def _postgres(store: str) -> Engine:
    # An error about a host or port would quote the part of a password that was taken for one.
    if not _POSTGRES_URL.fullmatch(store):
        raise StoreSetupError(
            "write it as postgresql://user:password@host:port/database, "
            "with any @ in the password as %40"
        )
    url = make_url(store).set(drivername="postgresql+psycopg")
    url = url.set(query={**_POSTGRES_DEFAULTS, **url.query})
    try:
        engine = create_engine(
            url, isolation_level="READ COMMITTED", pool_pre_ping=True, hide_parameters=True
        )
    except ImportError:
        raise StoreSetupError("a PostgreSQL store needs the extra `logitd[postgres]`") from None

    @event.listens_for(engine, "connect")
    def limit_turns(connection: Any, _: Any) -> None:
        # Writers take turns, so a replica that froze in mid-write would hold up all the others.
        connection.execute("SET idle_in_transaction_session_timeout = '30s'")
        connection.commit()

    with _setting_up(engine) as connection:
        connection.execute(select(func.pg_advisory_xact_lock(_SETUP_LOCK)))
        _prepare(connection)
    return engine


@contextmanager
def _setting_up(engine: Engine) -> Iterator[Connection]:
    """A first transaction. If it fails, nobody gets the engine, so it is closed here."""
    with ExitStack() as on_failure:
        on_failure.callback(engine.dispose)
        with engine.begin() as connection:
            yield connection
        on_failure.pop_all()


def _prepare(connection: Connection) -> None:
    found = migration.version(connection)
    if found == tables.SCHEMA_VERSION:
        return
    if connection.dialect.name == "sqlite":
        # Its driver would commit each change of schema by itself.
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    try:
        migration.upgrade(connection, found)
    except UnknownVersionError:
        raise StoreSetupError(
            f"it has schema version {found}, and this logitd reads up to version "
            f"{tables.SCHEMA_VERSION}; run the logitd that wrote it, or a later one"
        ) from None

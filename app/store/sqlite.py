"""Opening a store in a folder, or in memory."""

import fcntl
import os
import sqlite3
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, StaticPool, create_engine, event

from app.store import migration

_LOCK_WAIT_SECONDS = 20


def open_memory() -> Engine:
    engine = create_engine(
        "sqlite://",
        poolclass=StaticPool,
        connect_args={"check_same_thread": False},
        hide_parameters=True,
    )
    migration.prepare(engine)
    return engine


def open_folder(folder: Path) -> Engine:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    file = folder.resolve() / "logitd.sqlite"
    journal = file.with_name("logitd.sqlite-wal")
    url = URL.create("sqlite", database=str(file))
    engine = create_engine(url, connect_args={"timeout": _LOCK_WAIT_SECONDS}, hide_parameters=True)
    event.listen(engine, "connect", _make_durable)

    # Workers start together, and SQLite does not wait its turn to switch a new file to WAL.
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        # SQLite would take either for a new database, and throw the journal away.
        if not file.stat().st_size if file.exists() else journal.exists():
            raise OSError(
                f"{file} has been emptied or deleted; restore it from a backup, "
                "or delete its folder to start a new store"
            )
        migration.prepare(engine)
    finally:
        os.close(descriptor)
    _require_same_files(engine, file, journal)
    return engine


def _make_durable(connection: sqlite3.Connection, _: Any) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute(f"PRAGMA journal_size_limit = {64 << 20}")


def _require_same_files(engine: Engine, file: Path, journal: Path) -> None:
    """SQLite goes on committing to a file that has been deleted, which no restart would find.

    The journal lasts for as long as any connection, and the engine always keeps one.
    """
    opened = {path: path.stat() for path in (file, journal)}

    def check(*_: object) -> None:
        same = all(os.path.samestat(path.stat(), was) for path, was in opened.items())
        if not (same and file.stat().st_size):
            raise OSError(f"{file} has been emptied or replaced; restore it, and restart logitd")

    for moment in ("do_connect", "begin", "commit"):
        event.listen(engine, moment, check)

"""Which kind of store a setting names, and the SQL that differs between the kinds."""

import re
from pathlib import Path

from sqlalchemy import ColumnElement, Connection, Double, Engine, cast, extract, func, select
from sqlalchemy.exc import DBAPIError

from app.store import postgres, sqlite

MEMORY = "memory"
_UNIX_EPOCH_AS_JULIAN_DAY = 2440587.5
# A mistyped connection string must not become a folder, named after its password.
_CONNECTION_STRING = re.compile(r"://|password\s*=|^\s*\w+\s*=|^[^/]*:.*@", re.IGNORECASE)


class StoreSetupError(OSError):
    """The store cannot be opened. The message is for the operator, and holds no password."""


def is_remote(store: str) -> bool:
    return bool(_CONNECTION_STRING.search(store))


def open_engine(store: str) -> Engine:
    """An engine on a store whose tables exist and are of this schema version."""
    try:
        if is_remote(store):
            return postgres.open_database(store)
        return sqlite.open_memory() if store == MEMORY else sqlite.open_folder(Path(store))
    except (OSError, DBAPIError) as error:
        raise StoreSetupError(f"LOGITD_STORE cannot be opened: {cause(error)}") from None


def clock(connection: Connection) -> ColumnElement[float]:
    """Seconds since 1970 by the database's clock, on which all replicas agree."""
    if connection.dialect.name == "postgresql":
        return cast(extract("epoch", func.clock_timestamp()), Double)
    return (func.julianday("now", type_=Double) - _UNIX_EPOCH_AS_JULIAN_DAY) * 86400


def now(connection: Connection) -> float:
    return connection.scalars(select(clock(connection))).one()


def cause(error: Exception) -> str:
    """In the driver's words, without the SQL."""
    return str(error.orig if isinstance(error, DBAPIError) else error)


def is_full(error: Exception) -> bool:
    """SQLite reports a quota or a limit on file size as a failed write, which commits nothing."""
    driver = getattr(error, "orig", None)
    return (
        getattr(driver, "sqlite_errorname", None) in ("SQLITE_FULL", "SQLITE_IOERR_WRITE")
        or getattr(driver, "sqlstate", None) == "53100"
    )

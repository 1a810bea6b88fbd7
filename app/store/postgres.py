"""Opening a store in PostgreSQL.

A connection keeps nothing from one transaction to the next: no setting, lock or prepared statement.
So a pooler such as PgBouncer may give each transaction to another of its own.
"""

import re
from typing import Any

from sqlalchemy import Engine, create_engine, func, select

from app.store import migration

_SETUP_LOCK = select(func.pg_advisory_xact_lock(0x6C6F67697464))
# Without these, a database that has gone silent holds a connection for many minutes.
_DEFAULTS = {
    "connect_timeout": "3",
    "tcp_user_timeout": "10000",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "fallback_application_name": "logitd",
}
_UNESCAPED_PASSWORD = re.compile(r"\w+://[^@/]*[@/][^?]*@")

# Writers take turns, so a replica that froze in mid-write would hold up all the others.
LIMIT_TURN = select(
    func.set_config("idle_in_transaction_session_timeout", "30s", True),
    func.set_config("lock_timeout", "40s", True),
)


def open_database(store: str) -> Engine:
    engine = create_engine(
        "postgresql+psycopg://",
        connect_args=_DEFAULTS | _parameters(store) | {"prepare_threshold": None},
        isolation_level="READ COMMITTED",
        pool_pre_ping=True,
        hide_parameters=True,
    )
    migration.prepare(engine, _SETUP_LOCK)
    return engine


def _parameters(store: str) -> dict[str, Any]:
    """As libpq reads them. Its own complaints are not passed on, since they quote the password."""
    try:
        from psycopg import ProgrammingError, conninfo
    except ImportError:
        raise OSError("a PostgreSQL store needs the extra `logitd[postgres]`") from None
    try:
        parameters = conninfo.conninfo_to_dict(store)
        if not _misplaces_password(store, parameters):
            return parameters
    except (ProgrammingError, UnicodeError):
        pass
    raise OSError(
        "write it as postgresql://user:password@host:port/database, with any @ in the password "
        "as %40 and / as %2F, or as host=... user=... password='...' dbname=...; "
        "to name a folder, start with ./"
    )


def _misplaces_password(store: str, parameters: dict[str, Any]) -> bool:
    """Whether part of it was taken for a host, port or user, which an error would quote."""
    others = [value for key, value in parameters.items() if "password" not in key]
    return bool(
        _UNESCAPED_PASSWORD.match(store)
        or re.search(r"[^\d, ]", parameters.get("port", ""))
        or any("password=" in value.lower() for value in others)
    )

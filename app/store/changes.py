"""The log of names that moved and models that went, from which workers update their caches."""

from sqlalchemy import Connection, bindparam, delete, func, insert, select

from app.store.tables import changes

RECORDED = "recorded a change"
_KEPT = 10_000

_LATEST = select(func.max(changes.c.number))
_SINCE = select(changes).where(changes.c.number > bindparam("seen")).order_by(changes.c.number)


def latest(connection: Connection) -> int:
    return connection.scalar(_LATEST) or 0


def record(connection: Connection, subject: str) -> None:
    """Note that this name or model ID no longer means what it did."""
    number = latest(connection) + 1
    connection.execute(insert(changes), {"number": number, "subject": subject})
    if number % 100 == 0:
        connection.execute(delete(changes).where(changes.c.number <= number - _KEPT))
    connection.info[RECORDED] = True


def since(connection: Connection, seen: int) -> tuple[int, set[str] | None]:
    """The latest change's number and the subjects after `seen`: None if the log cannot say."""
    rows = connection.execute(_SINCE, {"seen": seen - 1}).all()
    # The log has moved on past `seen`, or the database was restored from an older backup.
    if seen and (not rows or rows[0].number != seen):
        return latest(connection), None
    if not seen and rows and rows[0].number != 1:
        return rows[-1].number, None
    return rows[-1].number if rows else 0, {row.subject for row in rows if row.number > seen}

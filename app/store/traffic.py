"""Queries on the counts of scored rows. Every worker adds its own to them, and old ones expire."""

import zlib
from collections import Counter
from collections.abc import Mapping

import numpy as np
import orjson
from sqlalchemy import Connection, delete, insert, select

from app.store.engines import now
from app.store.tables import histograms, totals, versions
from core.arrays import Integers
from core.drift.reference import WIDTH

MAX_NAMES = 100

_MAX_SERIES = 60
_HOUR = 3600


def add(
    connection: Connection,
    by_model: Mapping[str, Integers],
    by_name: Mapping[str, Counter[str]],
    instance: str,
) -> None:
    """Add to this hour's histograms of some models, and to this instance's totals for names."""
    hour = _hour(connection)
    for model_id, counts in by_model.items():
        own = (histograms.c.model_id == model_id) & (histograms.c.hour == hour)
        stored = connection.scalar(delete(histograms).where(own).returning(histograms.c.counts))
        total = counts + _unpacked(stored) if stored else counts
        packed = zlib.compress(total.astype("<i8").tobytes(), 1)
        connection.execute(insert(histograms).values(model_id=model_id, hour=hour, counts=packed))
    for name, more in by_name.items():
        own = (totals.c.instance == instance) & (totals.c.name == name)
        stored = connection.scalar(delete(totals).where(own).returning(totals.c.series))
        series = Counter(orjson.loads(stored or b"{}"))
        # Versions with ever new classes would add series without end. These start again from 0.
        series = Counter() if len({*series, *more}) > _MAX_SERIES else series
        series.update(more)
        row = {"instance": instance, "name": name, "hour": hour, "series": orjson.dumps(series)}
        connection.execute(insert(totals), row)


def expire(connection: Connection, hours: int) -> None:
    first = _hour(connection) - hours
    for table in (histograms, totals):
        connection.execute(delete(table).where(table.c.hour < first))


def recent(connection: Connection, model_id: str, hours: int) -> Integers | None:
    """The sum of the model's histograms for the hour under way and so many before it, if any."""
    lately = (histograms.c.model_id == model_id) & (histograms.c.hour >= _hour(connection) - hours)
    found = connection.scalars(select(histograms.c.counts).where(lately))
    each = map(_unpacked, found)
    return None if (first := next(each, None)) is None else sum(each, first)


def by_name(connection: Connection, instance: str) -> dict[str, dict[str, float]]:
    """The totals of the names that this instance has served most lately, and that still exist."""
    query = (
        select(totals.c.name, totals.c.series)
        .where(totals.c.instance == instance, totals.c.name.in_(select(versions.c.name)))
        .order_by(totals.c.hour.desc(), totals.c.name)
        .limit(MAX_NAMES)
    )
    return {name: orjson.loads(series) for name, series in connection.execute(query)}


def _hour(connection: Connection) -> int:
    return int(now(connection) // _HOUR)


def _unpacked(stored: bytes) -> Integers:
    return np.frombuffer(zlib.decompress(stored), "<i8").reshape(-1, WIDTH)

"""Watching what is scored. Each worker counts rows in memory, and adds them to the store's."""

import asyncio
import math
import socket
import time
from collections import Counter, defaultdict
from contextlib import suppress

from app.errors import ApiError
from app.schemas.drift import DEFAULT_HOURS
from app.services.cache import Served
from app.settings import Settings
from app.store import traffic
from app.store.database import Database, StoreError
from core.arrays import Integers
from core.data.table import level_text
from core.drift.comparison import Drift, compare
from core.drift.counting import TENTHS, RowCounter
from core.drift.reference import MISSING, OUT_OF_RANGE, UNSEEN

_SAVE_SECONDS = 3
_EXPIRE_SECONDS = 3600
# Neither a scrape nor a shutdown waits longer for the store.
_PATIENCE_SECONDS = 2
_MAX_CLASSES = 20
_MAX_LABEL_CHARACTERS = 100
_CELLS = {"missing": MISSING, "unseen": UNSEEN, "out_of_range": OUT_OF_RANGE}


class Monitor:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._database = database
        self._hours = settings.drift_hours
        self._instance = f"{socket.gethostname()}:{settings.port}"
        self._counters: dict[tuple[str, str | None], RowCounter] = {}
        # What the store has yet to take. These hold no model, and do not grow in an outage.
        self._by_model: dict[str, Integers] = {}
        self._by_name: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._saving = asyncio.Lock()
        self._saved_at, self._expired_at = time.monotonic(), -math.inf

    def counter(self, served: Served) -> RowCounter | None:
        """Where to count the rows that were just scored; not to be kept across an `await`."""
        key = served.model_id, served.name
        if (counter := self._counters.get(key)) is None and self._hours:
            counter = self._counters[key] = RowCounter(served.model)
        return counter

    async def recent(self, model_id: str, hours: int = DEFAULT_HOURS) -> Integers | None:
        """The histograms of the rows that a model has scored lately, if there were any."""
        await self.save_briefly()
        return await self._database.read(traffic.recent, model_id, min(hours, self._hours))

    async def drift(self, served: Served, hours: int) -> Drift:
        if (counts := await self.recent(served.model_id, hours)) is None:
            counts = RowCounter(served.model).total().histograms
        return await asyncio.to_thread(compare, served.model, counts)

    async def totals(self) -> dict[str, dict[str, float]]:
        """Each name's series, by `kind` or `kind:label`; none while the store is down."""
        await self.save_briefly()
        with suppress(StoreError, TimeoutError):
            async with asyncio.timeout(_PATIENCE_SECONDS):
                return await self._database.read(traffic.by_name, self._instance)
        return {}

    async def keep_up(self) -> None:
        if time.monotonic() - self._saved_at > _SAVE_SECONDS:
            self._saved_at = time.monotonic()
            await asyncio.shield(self._save())

    async def save_briefly(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.shield(self._save()), _PATIENCE_SECONDS)

    async def _save(self) -> None:
        self._gather()
        async with self._saving:
            by_model, self._by_model = self._by_model, {}
            by_name, self._by_name = self._by_name, defaultdict(Counter)
            try:
                if by_model:
                    await self._database.write(traffic.add, by_model, by_name, self._instance)
            except ApiError as error:
                if error.code != "outcome_unknown":  # Better to lose a count than to double it.
                    for model_id, histograms in by_model.items():
                        self._keep(model_id, histograms)
                    for name, series in by_name.items():
                        self._by_name[name].update(series)
        if time.monotonic() - self._expired_at > _EXPIRE_SECONDS:
            self._expired_at = time.monotonic()
            with suppress(StoreError):
                await self._database.write(traffic.expire, self._hours)

    def _gather(self) -> None:
        counters, self._counters = self._counters, {}
        for (model_id, name), counter in counters.items():
            if not (histograms := counter.total().histograms).any():
                continue
            self._keep(model_id, histograms)
            if name:
                self._by_name[name].update(_series(counter))

    def _keep(self, model_id: str, histograms: Integers) -> None:
        self._by_model[model_id] = self._by_model.get(model_id, 0) + histograms


def _series(counter: RowCounter) -> Counter[str]:
    counts = counter.total()
    series = Counter({"rows": int(counts.classes.sum()), "score_sum": counts.score_sum})
    for at, rows in enumerate(counts.classes.tolist()):
        label = level_text(counter.model.classes[at]) if at < _MAX_CLASSES else "(other)"
        series[f"class:{label[:_MAX_LABEL_CHARACTERS]}"] += rows
    series.update({kind: int(counts.histograms[:, cell].sum()) for kind, cell in _CELLS.items()})
    series.update({f"score:{t}": int(n) for t, n in zip(TENTHS, counts.tenths, strict=True)})
    return series

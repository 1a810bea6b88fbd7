"""Models and names: reading and changing them, and keeping each worker's cache true."""

import asyncio
import pickle
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from app.documents import packing
from app.documents.signatures import Callers
from app.errors import ApiError
from app.formats.payload import Payload
from app.schemas.models import Card, Identity
from app.schemas.names import Move, NameHistory, NameSummary, check_name
from app.services import audit, reporting
from app.services.cache import ModelCache, Served
from app.settings import Settings
from app.store import changes, models, names, publishing
from app.store.database import Database, StoreError
from app.store.publishing import Origin
from app.workers import kept_models
from app.workers.pool import Pool
from core.arrays import Integers
from core.model import Model

# Parsing holds the interpreter's lock, so past this size it is done in another process.
_THREAD_BYTES = 8 << 20
# A model is loaded once, but its report may be asked for again and again.
_REPORT_THREAD_BYTES = 512 << 10

# The histograms of the rows that a model has scored lately, by its ID.
Traffic = Callable[[str], Awaitable[Integers | None]]


class Registry:
    def __init__(self, settings: Settings, database: Database, pool: Pool) -> None:
        self._limits = settings.limits
        self._database = database
        self._pool = pool
        self._cache = ModelCache(settings.model_cache_bytes)
        self._loading: dict[str, asyncio.Task[Model]] = {}
        self._peek = database.signal.peek
        self._heeded = self._peek()
        self._catching_up = asyncio.Lock()
        self._seen = 0
        self._to_refresh: set[str] = set()
        self._callers: set[tuple[str, Callers]] = set()

    async def start(self) -> None:
        self._seen = await self._database.read(changes.latest)

    async def resolve(self, ref: str) -> Served:
        """The model that `ref` stands for now. If it is cached, this neither waits nor does I/O."""
        if self._peek() != self._heeded:
            await self._heed_signal()
        return self._cache.get(ref) or await self._look_up(ref)

    async def follow_changes(self) -> None:
        """Learn of other instances' changes, which send no signal here."""
        await self._heed_signal()
        if await self._database.probe(changes.latest) != self._seen:
            async with self._catching_up:
                await self._catch_up()

    async def refresh(self) -> None:
        """Look up again the names in use that have moved, so that they outlast an outage."""
        self._cache.trim()
        refs, self._to_refresh = self._to_refresh, set()
        for ref in refs:
            with suppress(ApiError):
                await self.resolve(ref)

    async def report(self, ref: str, url: str, needs_key: bool, traffic: Traffic) -> reporting.Page:
        identity, document = await self.export(ref)
        counts = await traffic(identity.model_id)
        aside = asyncio.to_thread if len(document) <= _REPORT_THREAD_BYTES else self._pool.run
        return await aside(reporting.draw, identity, document, url, needs_key, counts)

    async def card(self, ref: str) -> Card:
        return Card(*await self._database.read(models.fetch, ref, "card"))

    async def export(self, ref: str) -> tuple[Identity, bytes]:
        return await self._database.read(models.fetch, ref, "document")

    async def summaries(self, limit: int, before: int | None) -> tuple[list[bytes], int | None]:
        found, following = await self._database.read(models.page, limit, before)
        serving = await self._database.read(names.serving, [each.model_id for each, _ in found])
        listed = [each.joined(body, served_as=serving[each.model_id]) for each, body in found]
        return listed, following

    async def import_model(self, payload: Payload, name: str | None, force: bool) -> Card:
        if name is not None:
            check_name(name)
        return await self.publish(
            await self._pool.run(packing.pack_import, payload, self._limits), name, force
        )

    async def publish(
        self, packed: packing.Packed, name: str | None, force: bool, origin: Origin | None = None
    ) -> Card:
        """Store a model that was trained for `origin`, or else imported."""
        await self.record_callers()
        identity, refusal = await self._database.write(
            publishing.publish, packed, name, force, origin
        )
        audit.record("train" if origin else "import", identity, withheld=identity.withheld)
        if refusal:
            raise refusal
        return Card(identity, packed.card)

    async def delete(self, ref: str, force: bool) -> None:
        audit.record("delete_model", await self._database.write(models.remove, ref, force))
        await self._heed_signal()

    async def list_names(self, limit: int, after: str | None) -> list[NameSummary]:
        return await self._database.read(names.page, limit, after)

    async def history(self, name: str, before: int | None) -> NameHistory:
        return await self._database.read(names.history, name, before)

    async def move_name(self, name: str, wanted: Move) -> NameHistory:
        check_name(name)
        await self.record_callers()
        history = await self._database.write(names.move, name, wanted)
        audit.record("move_name", history, threshold=history.threshold)
        await self._heed_signal()
        return history

    async def delete_name(self, name: str) -> None:
        audit.record("delete_name", await self._database.write(names.remove, name))
        await self._heed_signal()

    def note_caller(self, served: Served, named: bool) -> None:
        """Rows with or without names were scored, which the guard on a name takes into account."""
        if served.name and named not in served.forms_seen:
            served.forms_seen.add(named)
            self._callers.add((served.name, Callers.BY_NAME if named else Callers.BY_POSITION))

    async def record_callers(self) -> None:
        if noted := set(self._callers):
            await self._database.write(names.note_callers, noted)
            self._callers -= noted

    async def _heed_signal(self) -> None:
        async with self._catching_up:
            signal = self._peek()
            if signal != self._heeded:
                # If the store is down the cache answers, and `follow_changes` tries again.
                with suppress(StoreError):
                    await self._catch_up()
                self._heeded = signal

    async def _catch_up(self) -> None:
        self._seen, subjects = await self._database.probe(partial(changes.since, seen=self._seen))
        self._to_refresh |= self._cache.forget(subjects)

    async def _look_up(self, ref: str) -> Served:
        seen = self._seen
        identity = await self._database.read(models.locate, ref)
        try:
            model = self._cache.model(identity.model_id) or await self._load(identity.model_id)
        except ApiError as error:
            if error.status != 404 or ref == identity.model_id:
                raise
            return await self._look_up(ref)  # The name moved on, and its old model was deleted.
        # A change that was applied meanwhile may be one that this answer predates.
        if seen == self._seen:
            self._cache.point(ref, identity)
        return Served(identity, model, by_name=ref != identity.model_id)

    async def _load(self, model_id: str) -> Model:
        """Requests that miss together share one load, which outlives any that gives up."""
        if model_id not in self._loading:
            self._loading[model_id] = asyncio.create_task(self._read_model(model_id))
        return await asyncio.shield(self._loading[model_id])

    async def _read_model(self, model_id: str) -> Model:
        try:
            document = await self._database.read(models.content, model_id, "document")
            aside = asyncio.to_thread if len(document) <= _THREAD_BYTES else self._pool.run
            pickled: bytes = await aside(_pickled_model, document)
            model = kept_models.share(model_id, pickled)
            self._cache.add(model_id, model, beside=pickled)
            return model
        finally:
            del self._loading[model_id]


def _pickled_model(document: bytes) -> bytes:
    return pickle.dumps(packing.unpack(document), pickle.HIGHEST_PROTOCOL)

"""The services of one worker, opened and closed together."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Any

from app.services.children import Children
from app.services.jobs import Jobs
from app.services.registry import Registry
from app.services.training import Training
from app.settings import Settings
from app.store import changes
from app.store.database import Database, StoreError


@dataclass(frozen=True)
class Services:
    settings: Settings
    children: Children
    registry: Registry
    jobs: Jobs
    training: Training
    _database: Database

    @classmethod
    @asynccontextmanager
    async def open(cls, settings: Settings) -> AsyncIterator["Services"]:
        """Raises `StoreSetupError` if the store is unusable. On exit, jobs get time to finish."""
        async with AsyncExitStack() as stack:
            database = Database(settings.store)
            stack.callback(database.close)
            children = Children()
            stack.push_async_callback(children.close)

            registry = Registry(settings, database, children)
            await registry.start()
            await stack.enter_async_context(_in_background(registry.follow_changes()))
            jobs = Jobs(database)
            await stack.enter_async_context(_in_background(jobs.keep_in_touch()))
            training = Training(settings, database, children, registry, jobs)
            stack.push_async_callback(training.drain)
            yield cls(settings, children, registry, jobs, training, database)

    async def ready(self) -> bool:
        """Whether the store answers."""
        try:
            await self._database.probe(changes.latest)
        except StoreError:
            return False
        return True


@asynccontextmanager
async def _in_background(work: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    task = asyncio.create_task(work)
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])

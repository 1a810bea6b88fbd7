"""The services of one worker, opened and closed together."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from app.services import fitting
from app.services.jobs import Jobs
from app.services.monitoring import Monitor
from app.services.registry import Registry
from app.services.training import Training
from app.settings import Settings
from app.store import changes
from app.store.database import Database, StoreError
from app.workers.pool import Pool

_CHORE_SECONDS = 0.25
# A child's imports would otherwise compete with the first predictions.
_WARM_AFTER_SECONDS = 0.4

log = logging.getLogger("logitd")


@dataclass(frozen=True)
class Services:
    settings: Settings
    pool: Pool
    registry: Registry
    jobs: Jobs
    training: Training
    monitor: Monitor
    _database: Database

    @classmethod
    @asynccontextmanager
    async def open(
        cls, settings: Settings, seconds_left: Callable[[], float]
    ) -> AsyncIterator["Services"]:
        """Raises `StoreSetupError` if the store is unusable. On exit, jobs get `seconds_left`."""
        async with AsyncExitStack() as stack:
            database = Database(settings.store)
            stack.callback(database.close)
            pool = Pool(settings, fitting.warm_up)
            stack.push_async_callback(pool.close)

            registry = Registry(settings, database, pool)
            await registry.start()
            jobs = Jobs(database)
            monitor = Monitor(settings, database)
            stack.push_async_callback(monitor.save_briefly)
            chores = registry.follow_changes, registry.refresh, registry.record_callers
            for chore in (*chores, jobs.keep_in_touch, monitor.keep_up):
                stack.push_async_callback(_stop, asyncio.create_task(_repeat(chore)))
            training = Training(settings, database, pool, registry, jobs)
            stack.push_async_callback(lambda: training.drain(seconds_left()))
            if settings.warm_start:
                asyncio.get_running_loop().call_later(_WARM_AFTER_SECONDS, pool.warm)
            yield cls(settings, pool, registry, jobs, training, monitor, database)

    async def ready(self) -> bool:
        """Whether the store answers."""
        try:
            await self._database.probe(changes.latest)
        except StoreError:
            return False
        return True


async def _repeat(chore: Callable[[], Awaitable[None]]) -> None:
    while True:
        await asyncio.sleep(_CHORE_SECONDS)
        try:
            await chore()
        except StoreError:
            pass  # The store has logged it, and the next round tries again.
        except Exception:
            log.exception("a background chore failed")


async def _stop(task: asyncio.Task[None]) -> None:
    task.cancel()
    await asyncio.wait([task])

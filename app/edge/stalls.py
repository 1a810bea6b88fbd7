"""Giving up on bodies that stop arriving."""

import asyncio
from time import monotonic
from typing import Any

from starlette.types import Message, Receive

from app.errors import ApiError


class StallWatch:
    """One timer for all requests: a timer each would cost as much as a prediction does."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._loop = asyncio.get_running_loop()
        self._waiting: dict[asyncio.Task[Any] | None, float] = {}
        self._sweep()

    async def next_message(self, receive: Receive) -> Message:
        task = asyncio.current_task(self._loop)
        self._waiting[task] = monotonic()
        try:
            return await receive()
        except asyncio.CancelledError:
            if task is None or task in self._waiting or task.uncancel():
                raise
            message = (
                f"no part of the body came for {self._seconds:g} seconds; "
                "send it again, or raise LOGITD_MAX_STALL_SECONDS"
            )
            raise ApiError(408, "body_stalled", message) from None
        finally:
            self._waiting.pop(task, None)

    def close(self) -> None:
        self._timer.cancel()

    def _sweep(self) -> None:
        overdue = monotonic() - self._seconds
        for task, since in list(self._waiting.items()):
            if task and since < overdue:
                del self._waiting[task]
                task.cancel()
        self._timer = self._loop.call_later(min(1, self._seconds / 4), self._sweep)

"""The one clock by which open requests and jobs both drain."""

import signal
import threading
import time
from collections.abc import Callable
from functools import partial
from types import FrameType


class Drain:
    """uvicorn waits for requests before it tells the application, so the signal is overheard."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._began: float | None = None
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                # uvicorn puts back the handlers that it found when it stops.
                if callable(handler := signal.getsignal(number)):
                    signal.signal(number, partial(self._overhear, handler))

    def seconds_left(self) -> float:
        spent = 0 if self._began is None else time.monotonic() - self._began
        return max(0, self._seconds - spent)

    def _overhear(
        self,
        handler: Callable[[int, FrameType | None], object],
        number: int,
        frame: FrameType | None,
    ) -> None:
        self._began = self._began or time.monotonic()
        handler(number, frame)

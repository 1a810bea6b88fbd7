"""Telling a watcher how far a fit has come."""

from core.results import Progress, Stage, Watcher

_SPANS: dict[Stage, tuple[float, float]] = {
    "encoding": (0.05, 0.1),
    "tuning": (0.1, 0.6),
    "fitting": (0.1, 0.9),
    "assessing": (0.9, 1.0),
}


class Reporter:
    def __init__(self, watch: Watcher | None) -> None:
        self._watch = watch
        self._last = Progress("encoding", 0.0)

    def report(
        self, stage: Stage, done: float, iteration: int = 0, cost: float | None = None
    ) -> None:
        """`done` is the share of the stage that is behind."""
        if self._watch:
            start, end = _SPANS[stage]
            fraction = max(self._last.fraction, start + done * (end - start))
            self._last = Progress(stage, fraction, iteration, cost)
            self._watch(self._last)

    def iteration(self, iteration: int, cost: float) -> None:
        self.report(
            "fitting", iteration / (iteration + 6), iteration, cost if cost < 1e300 else None
        )

    def heartbeat(self, *_: object) -> None:
        """No news, but a chance to cancel."""
        if self._watch:
            self._watch(self._last)

"""Dynamic batching: one-row requests that arrive together are scored together.

An array operation costs about the same for one row as for dozens, and no row's result depends on
the others. Nothing waits for company: a batch is what one turn of the event loop brought.
"""

import asyncio
from collections.abc import Hashable
from contextlib import suppress

from app.services.cache import Served
from app.services.monitoring import Monitor
from core.data.table import Table, stack_rows
from core.errors import DataError
from core.model import Prediction
from core.scorer import ScoredBatch

_MOST_ROWS = 64

_Outcome = asyncio.Future[ScoredBatch | None]
_Group = tuple[Served, list[Table], list[_Outcome]]


class Batcher:
    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._groups: dict[Hashable, _Group] = {}
        self._arrivals = 0
        self._busy = False

    def join(self, served: Served, row: Table) -> _Outcome | None:
        """The row, scored with default options and counted; or None, now or later, to do it alone.

        That is so for a lone caller, and when a row of the batch earns a notice or an error.
        """
        loop = asyncio.get_running_loop()
        self._arrivals += 1
        if self._arrivals == 1:
            loop.call_soon(self._score_all)
            if not self._busy:
                return None
        if row.sparse or row.words:
            return None
        key = id(served), row.named, row.names, row.kinds
        _, rows, outcomes = self._groups.setdefault(key, (served, [], []))
        if len(rows) == _MOST_ROWS:
            return None
        rows.append(row)
        outcomes.append(outcome := loop.create_future())
        return outcome

    def _score_all(self) -> None:
        groups, self._groups = self._groups, {}
        self._busy, self._arrivals = self._arrivals > 1, 0
        scored: dict[_Outcome, ScoredBatch] = {}
        try:
            for served, rows, outcomes in groups.values():
                with suppress(DataError):
                    scored.update(zip(outcomes, self._score(served, rows), strict=False))
        finally:
            for _, _, outcomes in groups.values():
                for outcome in outcomes:
                    if not outcome.cancelled():
                        outcome.set_result(scored.get(outcome))

    def _score(self, served: Served, rows: list[Table]) -> list[ScoredBatch]:
        together = served.model.predict(stack_rows(rows))
        if together.flags:
            return []
        if counter := self._monitor.counter(served):
            counter.add(together)
        each = zip(together.indices[:, None], together.probabilities[:, None], strict=True)
        return [
            ScoredBatch(0, 1, Prediction(index, probability, None, None, None, []), {}, None)
            for index, probability in each
        ]

"""Scoring one request's rows a batch at a time, so that memory does not grow with their number."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from core.arrays import Integers, Mask
from core.data.table import Table
from core.errors import DataError
from core.model import Model, Prediction
from core.notices import Notice
from core.terms.unseen import UnseenCounts

_CELLS_A_BATCH = 1 << 19


class Asked(NamedTuple):
    """What to work out for each row, as `Model.predict` takes it."""

    threshold: float | None = None
    strict: bool = False
    explain: bool = False
    interval: bool = False

    def cells(self, model: Model, table: Table) -> int:
        """About how many numbers that makes for a row of `table`."""
        columns = len(model.encoding.required) if self.explain else 0
        if columns and table.sparse and model.encoding.keeps_sparse:
            columns = 1 + table.numbers.size // max(table.rows, 1)
        return len(model.weights) * (1 + 2 * self.interval + columns)


class ScoredBatch(NamedTuple):
    """A batch of `count` rows below `start` others.

    `faults` has a message for each row that could not be scored, by its index in the batch.
    `prediction` is of the others, which `good` marks; it is None if there are no faults.
    """

    start: int
    count: int  # type: ignore[assignment]
    prediction: Prediction
    faults: dict[int, str]
    good: Mask | None


class Scorer:
    """Every row that any protocol asks about is scored by `_score`. `rows` counts them."""

    __slots__ = ("_asked", "_model", "_unseen", "rows")

    def __init__(self, model: Model, asked: Asked) -> None:
        self._model, self._asked = model, asked
        self._unseen: UnseenCounts | None = None
        self.rows = 0

    def score(self, table: Table, faults: dict[int, str] | None = None) -> Iterable[ScoredBatch]:
        """The next rows, in batches whose results are of a bounded size.

        Given the `faults` found so far, by index in `table`, a bad row joins them. Without, the
        first is raised.
        """
        if table.rows == 1:
            return [self._score(table, faults)]
        return self._in_batches(table, faults)

    def notices(self) -> list[Notice]:
        """About all the rows so far."""
        return self._unseen.notices() if self._unseen else []

    def _in_batches(self, table: Table, faults: dict[int, str] | None) -> Iterator[ScoredBatch]:
        cells = self._asked.cells(self._model, table)
        if table.sparse and not self._model.encoding.keeps_sparse:
            cells += len(self._model.encoding.required)  # A prediction holds them, made dense.
        rows, step = table.rows, max(_CELLS_A_BATCH // cells, 1)
        for start in range(0, rows, step):
            stop = min(start + step, rows)
            batch = table if step >= rows else table.take(slice(start, stop))
            own = faults and {at - start: faults[at] for at in range(start, stop) if at in faults}
            yield self._score(batch, None if faults is None else dict(own or ()))

    def _score(self, table: Table, faults: dict[int, str] | None) -> ScoredBatch:
        start, count = self.rows, table.rows
        places = good = None
        if faults is None:
            prediction = self._predict(table, start, self._asked.strict)
        else:
            prediction, places = self._around_faults(table, faults)
            good = np.isin(np.arange(count), places) if faults else None
        if prediction.unseen:
            self._unseen = self._unseen or UnseenCounts(self._model.encoding.inputs)
            self._unseen.add(
                prediction.unseen, start + (np.arange(count) if places is None else places)
            )
        self.rows += count
        return ScoredBatch(start, count, prediction, faults or {}, good)

    def _around_faults(self, table: Table, faults: dict[int, str]) -> tuple[Prediction, Integers]:
        """The prediction for the rows that have no fault, and their places."""
        places = np.delete(np.arange(table.rows), list(faults))
        try:
            prediction = self._predict(table.take(places) if faults else table)
        except DataError:
            self._predict(table.take(slice(0)))  # What fails for no rows is no row's fault.
            self._find_faults(table, places, faults)
            if len(faults) + len(places) == table.rows:
                raise
            return self._around_faults(table, faults)
        if not (self._asked.strict and prediction.unseen):
            return prediction, places
        for at, error in prediction.unseen.refusals(self.rows + places):
            faults.setdefault(int(places[at]), error.message)
        return self._around_faults(table, faults)

    def _find_faults(self, table: Table, places: Integers, faults: dict[int, str]) -> None:
        """The model refuses a batch at its first bad row, so halving finds every one."""
        try:
            self._model.scores(table.take(places), first_row=self.rows + int(places[0]))
        except DataError as error:
            if len(places) == 1:
                faults[int(places[0])] = error.message
                return
            for half in np.array_split(places, 2):
                self._find_faults(table, half, faults)

    def _predict(self, table: Table, first_row: int = 0, strict: bool = False) -> Prediction:
        threshold, _, explain, interval = self._asked
        return self._model.predict(
            table,
            threshold=threshold,
            strict=strict,
            explain=explain,
            interval=interval,
            first_row=first_row,
        )

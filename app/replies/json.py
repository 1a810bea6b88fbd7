"""The JSON reply that `PredictResponse` describes: a list for each thing said of the rows."""

from collections.abc import Mapping, Sequence
from typing import IO, Any

import numpy as np
import orjson

from app.formats.payload import Spooled
from app.formats.sheet import Column
from app.replies.objects import explanations, reasons
from app.replies.writer import Extras, Reply, dumps, values
from core.arrays import Mask
from core.model import Model
from core.notices import Notice
from core.scorer import ScoredBatch

_Lists = dict[str, Any]  # each a list, an array or JSON; but `kept` is a map of lists


class JsonWriter:
    __slots__ = ("_extras", "_first", "_head", "_model", "_sink", "_spool")

    def __init__(
        self,
        sink: IO[bytes] | None,
        model_id: str,
        model: Model,
        threshold: float | None,
        extras: Extras,
    ) -> None:
        self._sink, self._model, self._extras = sink, model, extras
        self._spool: _Spool | None = None
        self._head: dict[str, Any] = {"model_id": model_id, "classes": model.classes}
        if len(model.classes) == 2:
            self._head["positive"] = model.classes[1]
            self._head["threshold"] = model.threshold if threshold is None else threshold

    def add(self, scored: ScoredBatch, kept: Mapping[str, Column]) -> None:
        if not scored.start:
            self._first = self._lists(scored, kept)
            return
        if self._spool is None:
            assert self._sink
            self._sink.write(dumps(self._head)[:-1])
            self._spool = _Spool(self._sink)
            self._spool.add(self._first)
            del self._first
        self._spool.add(self._lists(scored, kept))

    def finish(self, notices: Sequence[Notice]) -> Reply:
        if self._spool is None:
            return Reply(dumps({**self._head, **self._first, "notices": notices}))
        self._spool.finish()
        return Reply(b',"notices":%s}' % dumps(notices))

    def _lists(self, scored: ScoredBatch, kept: Mapping[str, Column]) -> _Lists:
        """The longest comes first."""
        prediction, good, extras = scored.prediction, scored.good, self._extras
        lists: _Lists = {}
        if extras.explanations:
            lists["explanations"] = orjson.Fragment(explanations(prediction, good))
        labels = list(map(self._model.classes.__getitem__, prediction.indices.tolist()))
        lists["predictions"] = labels if good is None else _with_nulls(labels, good)
        name = "probabilities" if prediction.probabilities.ndim == 1 else "class_probabilities"
        lists[name] = _with_nulls(np.ascontiguousarray(prediction.probabilities), good)
        if prediction.intervals is not None:
            lists["intervals"] = _with_nulls(np.ascontiguousarray(prediction.intervals), good)
        if extras.reasons:
            lists["reasons"] = orjson.Fragment(reasons(prediction, extras.reasons, good))
        if extras.errors:
            faults = sorted(scored.faults.items())
            lists["errors"] = [{"row": scored.start + at + 1, "message": m} for at, m in faults]
        if kept:
            lists["kept"] = {column: values(cells) for column, cells in kept.items()}
        return lists


class _Spool:
    """Joins the batches' lists. The first is written as it comes; the others wait in a file."""

    def __init__(self, sink: IO[bytes]) -> None:
        self._sink, self._started = sink, False
        self._file = Spooled()
        self._lists: dict[str, list[range]] = {}
        self._kept: dict[str, list[range]] = {}

    def add(self, lists: _Lists) -> None:
        kept = lists.pop("kept", {})
        (name, first), *others = lists.items()
        opening = b"," if self._started else b",%s:[" % dumps(name)
        self._sink.writelines([opening, memoryview(dumps(first))[1:-1]])
        self._started = True
        for places, given in ((self._lists, others), (self._kept, kept.items())):
            for name, items in given:
                start, length = self._file.tell(), self._file.write(dumps(items)[1:-1])
                places.setdefault(name, []).append(range(start, start + length))

    def finish(self) -> None:
        with self._file:
            self._sink.write(b"],")
            self._copy(self._lists)
            if self._kept:
                self._sink.write(b',"kept":{')
                self._copy(self._kept)
                self._sink.write(b"}")

    def _copy(self, lists: dict[str, list[range]]) -> None:
        for later, (name, places) in enumerate(lists.items()):
            self._sink.write(b"," * bool(later) + dumps(name) + b":[")
            for at, place in enumerate(filter(None, places)):
                self._file.seek(place.start)
                self._sink.writelines([b"," * bool(at), self._file.read(len(place))])
            self._sink.write(b"]")


def _with_nulls(items: Column, good: Mask | None) -> Column:
    """`items`, with a null for each row that is not `good`."""
    if good is None:
        return items
    given = iter(values(items))
    return [next(given) if sound else None for sound in good.tolist()]

"""The JSON reply that `PredictResponse` describes.

It has a list for each thing that is said of the rows. The first is written as the batches come,
and the others wait their turn in a file.
"""

from collections.abc import Iterator, Mapping, Sequence
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
import orjson

from app.formats.sheet import Column
from app.replies.objects import explanations, reasons
from app.replies.writer import JSON, Extras, Heading, copied, dumps, values
from core.arrays import Mask
from core.model import Model
from core.notices import Notice
from core.scorer import ScoredBatch

_Key = tuple[bytes, bytes]  # the object that holds a list (none, or `kept`), and the list's name


class JsonWriter:
    __slots__ = ("_extras", "_lists", "_model", "_sink", "_waiting")

    def __init__(
        self,
        sink: IO[bytes],
        model_id: str,
        model: Model,
        threshold: float | None,
        extras: Extras,
    ) -> None:
        self._sink, self._model, self._extras = sink, model, extras
        self._lists: dict[_Key, list[bytes | slice]] = {}
        self._waiting: IO[bytes] | None = None
        head: dict[str, Any] = {"model_id": model_id, "classes": model.classes}
        if len(model.classes) == 2:
            head["positive"] = model.classes[1]
            head["threshold"] = model.threshold if threshold is None else threshold
        sink.write(orjson.dumps(head)[:-1])

    def add(self, scored: ScoredBatch, kept: Mapping[str, Column]) -> None:
        (_, name), items = next(lists := self._items(scored, kept))
        self._sink.writelines((b"," if scored.start else b",%s:[" % name, items))
        for key, items in lists:
            pieces = self._lists.setdefault(key, [])
            if items:
                pieces.append(self._put_aside(items) if scored.start else items)

    def finish(self, notices: Sequence[Notice]) -> Heading:
        write, inside = self._sink.write, b""
        for (holder, name), pieces in self._lists.items():
            write(b"],%s%s:[" % (holder if holder != inside else b"", name))
            inside = holder
            for at, piece in enumerate(pieces):
                write(b"," * bool(at) + (piece if type(piece) is bytes else self._fetch(piece)))
        write(b']%s,"notices":%s}' % (b"}" if inside else b"", orjson.dumps(notices)))
        if self._waiting:
            self._waiting.close()
        return JSON

    def _items(
        self, scored: ScoredBatch, kept: Mapping[str, Column]
    ) -> Iterator[tuple[_Key, bytes]]:
        """Each list's share of this batch, without the brackets. The longest list comes first."""
        prediction, good, extras = scored.prediction, scored.good, self._extras
        if extras.explanations:
            yield (b"", b'"explanations"'), explanations(prediction, good)
        labels = list(map(self._model.classes.__getitem__, prediction.indices.tolist()))
        yield (b"", b'"predictions"'), _listed(labels, good)
        binary = prediction.probabilities.ndim == 1
        name = b'"probabilities"' if binary else b'"class_probabilities"'
        yield (b"", name), _listed(np.ascontiguousarray(prediction.probabilities), good)
        if prediction.intervals is not None:
            yield (b"", b'"intervals"'), _listed(np.ascontiguousarray(prediction.intervals), good)
        if extras.reasons:
            yield (b"", b'"reasons"'), reasons(prediction, extras.reasons, good)
        if extras.errors:
            faults = sorted(scored.faults.items())
            errors = [{"row": scored.start + at + 1, "message": text} for at, text in faults]
            yield (b"", b'"errors"'), _listed(errors)
        for column, cells in kept.items():
            yield (b'"kept":{', orjson.dumps(column)), copied(values(cells))[1:-1]

    def _put_aside(self, items: bytes) -> slice:
        self._waiting = self._waiting or TemporaryFile()  # noqa: SIM115
        start = self._waiting.tell()
        return slice(start, start + self._waiting.write(items))

    def _fetch(self, piece: Any) -> bytes:
        assert self._waiting
        self._waiting.seek(piece.start)
        return self._waiting.read(piece.stop - piece.start)


def _listed(items: list[Any] | np.ndarray, good: Mask | None = None) -> bytes:
    """`items`, with a null for each row that is not `good`."""
    if good is not None:
        given = iter(values(items))
        items = [next(given) if sound else None for sound in good.tolist()]
    return dumps(items)[1:-1]

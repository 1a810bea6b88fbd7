"""Scoring, for /predict, /evaluate and the standard protocols alike.

Small JSON and tensors are scored on the event loop, where a hand-over would cost more than the
work. The rest goes to a child process: in a thread, a long parse would still hold the GIL.
"""

import asyncio
import os
import tempfile
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import IO, TYPE_CHECKING, NamedTuple, Protocol

import orjson

from app import scratch
from app.errors import ApiError, no_space
from app.formats.payload import Payload
from app.formats.sheet import no_rows
from app.replies.writer import Reply, Writer
from app.schemas.query import Query
from app.services import drift, evaluation
from app.services.batching import Batcher
from app.services.cache import Served
from app.tables.scoring import Batch
from app.workers.process import Child
from core.data.parts import cores
from core.data.table import Table
from core.drift.comparison import Drift
from core.drift.counting import Counts, RowCounter
from core.model import Model
from core.options import Limits
from core.scorer import Asked, Scorer

if TYPE_CHECKING:
    from app.services.lifespan import Services

# Each of these takes a few milliseconds at most.
_INLINE_BYTES = 768 << 10
_INLINE_MARKS = 10_000
_INLINE_PRODUCTS = 1_000_000
_INLINE_REPLY_CELLS = 20_000

_STRIDE = 101
_PLAIN = Asked()


class Question(Protocol):
    """A request to score rows, in any protocol. `light` if its reply takes no file library."""

    ref: str
    asked: Asked
    light: bool

    def batches(self, model: Model, limits: Limits) -> Iterable[Batch]: ...

    def writer(self, served: Served, sink: IO[bytes] | None) -> Writer: ...


class Answer(NamedTuple):
    """A child's reply has its body in a file, which the receiver closes, and its `counts`."""

    model_id: str
    rows: int
    reply: Reply
    named: bool
    counts: Counts | None = None


Reader = Callable[[Payload], Question]


class Predictor:
    def __init__(self, services: "Services") -> None:
        self._services = services
        self._limits = services.settings.limits
        self._batcher = Batcher(services.monitor)
        # Small files take turns among themselves, so that they never wait for a large batch.
        self._turns = {large: asyncio.Semaphore(max(2, cores())) for large in (False, True)}

    async def predict(self, read: Reader, payload: Payload, texts: int = 0) -> Answer:
        """Answer the question that `read` finds in `payload`; `read` must pickle.

        `texts` is how many the payload may hold outside its JSON.
        """
        large = payload.size > _INLINE_BYTES
        if payload.format == "json" and (large or texts + _marks(payload.content) > _INLINE_MARKS):
            return await self._predict_unread(read, payload, large)
        question = read(payload)  # Of a file, this reads only the options beside it.
        served = await self._services.registry.resolve(question.ref)
        if payload.format == "json" and question.light:  # Only children load the file libraries.
            batch, *more = question.batches(served.model, self._limits)
            large = bool(more) or _is_laborious(served.model, batch.table, question.asked)
            if not large:
                plain = batch.table.rows == 1 and batch.faults is None and question.asked == _PLAIN
                waiting = self._batcher.join(served, batch.table) if plain else None
                if waiting and (scored := await waiting):
                    writer = question.writer(served, None)
                    writer.add(scored, batch.kept)
                    reply = writer.finish(batch.notices)
                    answer = Answer(served.model_id, 1, reply, batch.table.named)
                else:
                    counter = self._services.monitor.counter(served)
                    answer = _answer(question, served, (batch,), None, counter)
                self._services.registry.note_caller(served, answer.named)
                return answer
        async with self._child(large) as child:
            return await self._collect(child, served, _score_payload, read, payload)

    async def evaluate(self, ref: str, payload: Payload, query: Query) -> bytes:
        """The metrics of a model on labelled rows, as JSON."""
        registry = self._services.registry
        served = await registry.resolve(ref)
        target = orjson.loads((await registry.card(served.model_id)).body)["options"].get("target")
        rows = evaluation.Rows(payload, query, target, self._limits)
        against = dict(query).get("against")
        while True:  # Twice at most: an `against` in a JSON body is found by the child.
            other = await registry.resolve(against) if against else None
            async with self._child(payload.size > _INLINE_BYTES) as child:
                outcome = await child.call(evaluation.evaluate, rows, served, other)
            if isinstance(outcome, bytes):
                return outcome
            against = outcome

    async def drift(self, served: Served, payload: Payload, query: Query) -> Drift:
        async with self._child(payload.size > _INLINE_BYTES) as child:
            return await child.call(drift.measure, payload, query, served, self._limits)

    async def _predict_unread(self, read: Reader, payload: Payload, large: bool) -> Answer:
        """The model is named inside the body, which is parsed once and held in the child."""
        async with self._child(large) as child:
            ref = await child.call(_hold, read, payload)
            try:
                served = await self._services.registry.resolve(ref)
            except ApiError:
                await child.call(_drop)
                raise
            return await self._collect(child, served, _score_held)

    async def _collect(
        self, child: Child, served: Served, score: Callable[..., Answer], *arguments: object
    ) -> Answer:
        """The reply's body comes back in a file, so that the event loop never copies it whole."""
        try:
            sink = tempfile.TemporaryFile()  # noqa: SIM115
        except OSError as error:
            raise no_space("the reply", error) from error
        try:
            answer = await child.call(score, *arguments, served, self._limits, sink)
        except BaseException:
            scratch.discard(sink)
            raise
        self._services.registry.note_caller(served, answer.named)
        if answer.counts and (counter := self._services.monitor.counter(served)):
            counter.merge(answer.counts)
        return answer._replace(reply=answer.reply._replace(body=sink))

    @asynccontextmanager
    async def _child(self, large: bool) -> AsyncIterator[Child]:
        async with self._turns[large], self._services.pool.borrow(low_priority=large) as child:
            yield child


def _marks(content: bytes | IO[bytes]) -> int:
    """About how many texts and lists it holds; each costs as much as ten numbers."""
    if not isinstance(content, bytes) or len(content) <= _INLINE_MARKS:
        return 0
    # A sample will do, and a prime stride keeps in step with no usual length of row.
    sample = content[::_STRIDE]
    return (sample.count(b'"') + sample.count(b"[") + sample.count(b",") // 10) * _STRIDE


def _is_laborious(model: Model, table: Table, asked: Asked) -> bool:
    """Few bytes can still ask for much: many classes, a high degree, explanations, intervals."""
    terms = model.encoding.dense_width + model.encoding.stored
    if table.sparse:
        terms = 1 + table.numbers.size // max(table.rows, 1)
    if asked.interval:
        terms *= model.weights.size
    rows = table.rows
    products, reply_cells = rows * len(model.weights) * terms, rows * asked.cells(model, table)
    return bool(products > _INLINE_PRODUCTS or reply_cells > _INLINE_REPLY_CELLS)


def _answer(
    question: Question,
    served: Served,
    batches: Iterable[Batch],
    sink: IO[bytes] | None,
    counter: RowCounter | None,
) -> Answer:
    """Reads, scores, writes and counts a batch at a time. A small reply needs no `sink`."""
    scorer, writer = Scorer(served.model, question.asked), question.writer(served, sink)
    for table, kept, faults, notices in batches:  # noqa: B007
        above = scorer.rows
        for scored in scorer.score(table, faults):
            start, stop = scored.start - above, scorer.rows - above
            writer.add(scored, kept and {name: cells[start:stop] for name, cells in kept.items()})
            if counter:
                counter.add(scored.prediction)
    if not scorer.rows:
        raise no_rows()
    reply = writer.finish([*notices, *scorer.notices()])
    return Answer(served.model_id, scorer.rows, reply, table.named)


# What follows runs in a child process.

_held: list[Question] = []


def _hold(read: Reader, payload: Payload) -> str:
    _held[:] = [read(payload)]
    return _held[0].ref


def _drop() -> None:
    _held.clear()


def _score_held(served: Served, limits: Limits, sink: IO[bytes]) -> Answer:
    return _score_into(sink, _held.pop(), served, limits)


def _score_payload(
    read: Reader, payload: Payload, served: Served, limits: Limits, sink: IO[bytes]
) -> Answer:
    return _score_into(sink, read(payload), served, limits)


def _score_into(sink: IO[bytes], question: Question, served: Served, limits: Limits) -> Answer:
    """The reply is complete before any of it is sent, so a bad row can still be refused."""
    batches, counter = iter(question.batches(served.model, limits)), RowCounter(served.model)
    try:
        with os.fdopen(sink.fileno(), "wb", closefd=False) as file, ThreadPoolExecutor(1) as reader:
            answer = _answer(question, served, _read_ahead(batches, reader), file, counter)
            assert isinstance(answer.reply.body, bytes)
            file.write(answer.reply.body)
    except OSError as error:
        raise no_space("the reply", error) from None
    return answer._replace(reply=answer.reply._replace(body=b""), counts=counter.total())


def _read_ahead(batches: Iterator[Batch], reader: Executor) -> Iterator[Batch]:
    """Scoring and writing use one core, so the next batch is read meanwhile."""
    batch = next(batches, None)
    while batch is not None:
        following = reader.submit(lambda: next(batches, None))
        yield batch
        batch = following.result()

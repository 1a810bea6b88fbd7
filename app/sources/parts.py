"""`Parts` on a Dask cluster.

Core maps a table to labelled pieces, and those to encoded shards, and often each is a view of the
one before. Held apart, the same memory would be counted and spilled three times. So a map's
results become futures only if they own their memory; a view is a step in the tasks that use it.

Nothing is scattered: every future can be computed again from the files if its worker is lost.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, Generic, NamedTuple, TypeVar
from uuid import uuid4

from dask.task_spec import DataNode, Task, TaskRef

from app.sources import tasks
from app.sources.cluster import Cluster
from app.sources.partition import PARTITION_BYTES
from app.sources.tasks import Batch, Parcel

T = TypeVar("T")
R = TypeVar("R")
V = TypeVar("V")

_FAN_IN = 16
_BATCH_BYTES = 2 * PARTITION_BYTES
_BATCHES_A_THREAD = 2
_INLINE_BYTES = 16 << 10


class _Batches(NamedTuple):
    """Which pieces share a task, and which task has the most data."""

    cluster: Cluster
    runs: list[slice]
    largest: int


class _Step(NamedTuple):
    name: str
    function: Parcel
    values: list[Parcel] | None


class DaskParts(Generic[T]):
    """Until first used, only a step from `parent`. From then on, `steps` from `held` futures."""

    def __init__(self, batches: _Batches, parent: "DaskParts[Any] | None", step: _Step) -> None:
        self._batches = batches
        self._parent = parent
        self._steps = [step]
        self._held: list[Any] | None = None

    def map(self, function: Callable[[T], R]) -> "DaskParts[R]":
        return DaskParts(self._batches, self, _Step(uuid4().hex, Parcel(function), None))

    def map_with(self, function: Callable[[T, V], R], values: Sequence[V]) -> "DaskParts[R]":
        return DaskParts(self._batches, self, _step_with(self._batches, function, values))

    def reduce(self, function: Callable[[T], R], merge: Callable[[R, R], R]) -> R:
        self._place()
        graph = _Graph()
        functions = graph.share(Parcel(function)), graph.share(Parcel(merge))
        level = [
            graph.add(tasks.summarise, *functions, *self._inputs(graph, index))
            for index in range(len(self._batches.runs))
        ]
        while len(level) > 1:
            runs = (level[start : start + _FAN_IN] for start in range(0, len(level), _FAN_IN))
            level = [graph.add(tasks.combine, functions[1], *run) for run in runs]
        result: R = self._batches.cluster.compute(graph.nodes, level[0].key, graph.bytes)
        return result

    def _place(self) -> None:
        if (parent := self._parent) is None:
            return
        parent._place()
        self._parent, self._held, self._steps = None, parent._held, parent._steps + self._steps
        cluster = self._batches.cluster
        if self._held is not None:
            graph = _Graph()
            trial = graph.add(tasks.is_view, *self._inputs(graph, self._batches.largest))
            if cluster.compute(graph.nodes, trial.key, graph.bytes):
                return
        graph = _Graph()
        each = range(len(self._batches.runs))
        keys = [graph.add(tasks.keep, *self._inputs(graph, index)).key for index in each]
        self._held, self._steps = cluster.start(graph.nodes, keys, graph.bytes), []

    def _inputs(self, graph: "_Graph", index: int) -> list[Any]:
        run = self._batches.runs[index]
        inputs = [self._held[index] if self._held else Batch([None] * (run.stop - run.start))]
        for name, function, values in self._steps:
            inputs += [name, graph.share(function), values and graph.share(values[index])]
        return inputs


def spread(cluster: Cluster, values: Sequence[T], sizes: Sequence[int]) -> DaskParts[T]:
    """Small neighbours share a task, as long as that leaves work for every thread."""
    sizes = [max(size, 1) for size in sizes]
    most = min(_BATCH_BYTES, sum(sizes) / (_BATCHES_A_THREAD * cluster.threads))
    starts, filled = [0], 0
    for index, size in enumerate(sizes):
        if filled and filled + size > most:
            starts.append(index)
            filled = 0
        filled += size
    runs = [slice(*bounds) for bounds in pairwise([*starts, len(sizes)])]
    totals = [sum(sizes[run]) for run in runs]
    batches = _Batches(cluster, runs, totals.index(max(totals)))
    return DaskParts(batches, None, _step_with(batches, _given, values))


def _step_with(batches: _Batches, function: object, values: Sequence[Any]) -> _Step:
    return _Step(uuid4().hex, Parcel(function), [Parcel(values[run]) for run in batches.runs])


def _given(_: None, value: T) -> T:
    return value


class _Graph:
    """The tasks of one round, which go to the scheduler in one message."""

    def __init__(self) -> None:
        self.nodes: dict[Any, Any] = {}
        self.bytes = 0
        self._name = uuid4().hex
        self._shared: dict[Parcel, Parcel | TaskRef] = {}

    def add(self, function: Callable[..., Any], *arguments: object) -> TaskRef:
        key = (f"{function.__name__}-{self._name}", len(self.nodes))
        self.nodes[key] = Task(key, function, *arguments)
        return TaskRef(key)

    def share(self, parcel: Parcel) -> Parcel | TaskRef:
        """A large argument is a node of its own, so that it travels once to each worker."""
        if parcel not in self._shared:
            self.bytes += len(parcel.data)
            self._shared[parcel] = parcel
            if len(parcel.data) > _INLINE_BYTES:
                key = (f"argument-{self._name}", len(self.nodes))
                self.nodes[key] = DataNode(key, parcel)
                self._shared[parcel] = TaskRef(key)
        return self._shared[parcel]

"""`Parts` on a Dask cluster.

Core maps a table to labelled pieces, and those to encoded batches, and often each is a view of the
one before. Held apart, the same memory would be counted and spilled three times. So a map's
results become futures only if they own their memory; a view is a step in the tasks that use it.

Nothing is scattered: every future can be computed again from the files if its worker is lost.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar
from uuid import uuid4

from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
from dask.task_spec import DataNode, Task, TaskRef

from app.sources import tasks
from app.sources.cluster import Cluster
from app.sources.piece import PIECE_BYTES
from app.sources.tasks import Batch, Pickled
from core.data.parts import Parts

T = TypeVar("T")
R = TypeVar("R")
V = TypeVar("V")

_FAN_IN, _WIDE_FAN_IN = 32, 4
_BATCH_BYTES = 2 * PIECE_BYTES
_BATCHES_A_THREAD = 2
# With this little for each worker, views are held too: finding them out would cost a round each.
_SMALL_BYTES = 96 << 20
_LARGE_BYTES = 16 << 10
# Merges go first, since each frees the results that it takes.
_URGENT = 1 << 30


class _Batches(NamedTuple):
    """Which pieces share a task, which task has the most data, and whether all have little."""

    cluster: Cluster
    runs: list[slice]
    largest: int
    small: bool


class _Held:
    """A future for each batch."""

    def __init__(self, futures: list[Any]) -> None:
        self.futures = futures
        self._direction = 1

    def turn(self) -> int:
        """Passes go to and fro, so that each starts on what the last one left in memory.

        Always going one way, a worker short of memory would spill each batch just before its use.
        """
        self._direction *= -1
        return self._direction


class _Step(NamedTuple):
    name: str
    function: Pickled
    values: list[Pickled] | None


class DaskParts(Parts[T]):
    """Until first used, only a step from `parent`. From then on, `steps` from `held` futures."""

    def __init__(self, batches: _Batches, parent: "DaskParts[Any] | None", step: _Step) -> None:
        self._batches = batches
        self._parent = parent
        self._steps = [step]
        self._held: _Held | None = None
        self._wide: bool = _is_large(step.function) or bool(parent and parent._wide)

    def map(self, function: Callable[[T], R]) -> Parts[R]:
        return DaskParts(self._batches, self, _Step(uuid4().hex, Pickled(function), None))

    def map_with(self, function: Callable[[T, V], R], values: Sequence[V]) -> Parts[R]:
        return DaskParts(self._batches, self, _step_with(self._batches, function, values))

    def reduce(self, function: Callable[[T], R], merge: Callable[[R, R], R]) -> R:
        self._place()
        graph = _Graph()
        summary = Pickled(function)
        functions = graph.share(summary), graph.share(Pickled(merge))
        # A merge holds all its inputs at once, and large arguments foretell large results.
        fan_in = _WIDE_FAN_IN if self._wide or _is_large(summary) else _FAN_IN
        level = self._for_each(graph, tasks.summarise, *functions)
        while len(level) > 1:
            runs = (level[start : start + fan_in] for start in range(0, len(level), fan_in))
            level = [graph.add(tasks.combine, functions[1], *run) for run in runs]
        result: R = self._batches.cluster.compute(graph.finished(), level[0].key, graph.bytes)
        return result

    def together(self, function: Callable[[Parts[T]], R]) -> R:
        self._place()
        graph = _Graph()
        batches = self._for_each(graph, tasks.view)
        task = graph.add(tasks.run_together, graph.share(Pickled(function)), *batches)
        result: R = self._batches.cluster.compute(graph.finished(), task.key, graph.bytes)
        return result

    def _place(self) -> None:
        if (parent := self._parent) is None:
            return
        parent._place()
        self._parent, self._held, self._steps = None, parent._held, parent._steps + self._steps
        cluster = self._batches.cluster
        if self._held is not None and not self._batches.small:
            graph = _Graph()
            trial = graph.add(tasks.is_view, *self._inputs(graph, self._batches.largest))
            if cluster.compute(graph.finished(), trial.key, graph.bytes):
                return
        graph = _Graph()
        keys = [task.key for task in self._for_each(graph, tasks.keep)]
        self._held, self._steps = _Held(cluster.start(graph.finished(), keys, graph.bytes)), []

    def _for_each(self, graph: "_Graph", task: Callable[..., Any], *first: object) -> list[TaskRef]:
        direction = self._held.turn() if self._held else 1
        return [
            graph.add(task, *first, *self._inputs(graph, index), priority=-direction * index)
            for index in range(len(self._batches.runs))
        ]

    def _inputs(self, graph: "_Graph", index: int) -> list[Any]:
        run = self._batches.runs[index]
        held = self._held
        inputs = [held.futures[index] if held else Batch([None] * (run.stop - run.start))]
        for name, function, values in self._steps:
            inputs += [name, graph.share(function), values and graph.share(values[index])]
        return inputs


def spread(cluster: Cluster, values: Sequence[T], sizes: Sequence[int]) -> Parts[T]:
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
    batches = _Batches(
        cluster, runs, totals.index(max(totals)), sum(totals) <= _SMALL_BYTES * cluster.workers
    )
    return DaskParts(batches, None, _step_with(batches, _given, values))


def _step_with(batches: _Batches, function: object, values: Sequence[Any]) -> _Step:
    return _Step(uuid4().hex, Pickled(function), [Pickled(values[run]) for run in batches.runs])


def _is_large(pickled: Pickled) -> bool:
    return len(pickled.data) > _LARGE_BYTES


def _given(_: None, value: T) -> T:
    return value


class _Graph:
    """The tasks of one round, which go to the scheduler in one message."""

    def __init__(self) -> None:
        self.bytes = 0
        self._nodes: dict[Any, Any] = {}
        self._priorities: dict[Any, int] = {}
        self._name = uuid4().hex
        self._shared: dict[Pickled, Pickled | TaskRef] = {}

    def add(
        self, function: Callable[..., Any], *arguments: object, priority: int = _URGENT
    ) -> TaskRef:
        key = (f"{function.__name__}-{self._name}", len(self._nodes))
        self._nodes[key] = Task(key, function, *arguments)
        self._priorities[key] = priority
        return TaskRef(key)

    def share(self, pickled: Pickled) -> Pickled | TaskRef:
        """A large argument is a node of its own, so that it travels once to each worker."""
        if pickled not in self._shared:
            self.bytes += len(pickled.data)
            self._shared[pickled] = pickled
            if _is_large(pickled):
                key = (f"argument-{self._name}", len(self._nodes))
                self._nodes[key] = DataNode(key, pickled)
                self._priorities[key] = _URGENT
                self._shared[pickled] = TaskRef(key)
        return self._shared[pickled]

    def finished(self) -> HighLevelGraph:
        layer = MaterializedLayer(self._nodes, annotations={"priority": self._priorities.get})
        return HighLevelGraph({self._name: layer}, {self._name: set()})

"""One fit's connection to a Dask scheduler. No wait on it is endless."""

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from concurrent.futures import CancelledError, wait
from contextlib import contextmanager, suppress
from importlib.metadata import version
from statistics import median
from typing import Any

import dask
from dask.utils import parse_timedelta
from distributed import Client, KilledWorker

from app.errors import ApiError
from core.errors import DataError

_CONNECT_SECONDS = 5
_CHECK_SECONDS = 0.5
_CLOSE_SECONDS = 2


class Cluster:
    """`heartbeat` is called during every wait, and may raise to end it."""

    def __init__(self, client: Any, patience: float, heartbeat: Callable[[], None]) -> None:
        self._client = client
        self._patience = patience
        self._heartbeat = heartbeat
        self._sent: list[int] = []
        self._received: list[int] = []
        self._tasks = 0
        self._last_staffed = time.monotonic()
        while not (threads := self._working_threads()):
            time.sleep(_CHECK_SECONDS / 5)
        self.workers, self.threads = len(threads), sum(threads)
        self._check_installations()

    def start(self, graph: Mapping[Any, Any], keys: list[Any], size: int) -> list[Any]:
        """Futures for `keys`. Dask frees each result when its future is dropped."""
        self._sent.append(size)
        self._tasks += len(graph)
        if self._client.status != "running":
            raise _lost()
        return self._client.get(graph, keys, sync=False)  # type: ignore[no-any-return]

    def compute(self, graph: Mapping[Any, Any], key: Any, size: int) -> Any:
        """One round: the value that `key` gives, unpickled."""
        (future,) = self.start(graph, [key], size)
        try:
            pickled = self._await(lambda: self._client.gather(future, asynchronous=True))
        except (ApiError, DataError, MemoryError):
            raise
        except Exception as error:
            # A worker may have joined since the fit began.
            self._check_installations()
            if not isinstance(error, KilledWorker):
                raise
            message = (
                "several workers died on the same piece, most likely for lack of memory; "
                "give each more, or store the data in smaller files or row groups"
            )
            raise ApiError(503, "workers_died", message, retry_after=30) from None
        self._received.append(len(pickled.data))
        return pickled.open()

    def record_traffic(self) -> None:
        """Leave the fit's figures in the scheduler's event log."""
        traffic = {
            "rounds": len(self._received),
            "tasks": self._tasks,
            "sent_bytes": sum(self._sent),
            "received_bytes": sum(self._received),
            "median_sent_bytes": median(self._sent),
            "median_received_bytes": median(self._received),
        }
        with suppress(ApiError):
            self._await(lambda: self._client.scheduler.log_event(topic="logitd", msg=traffic))

    def _await(self, call: Callable[[], Awaitable[Any]]) -> Any:
        async def run() -> Any:
            return await call()

        pending = asyncio.run_coroutine_threadsafe(run(), self._client.loop.asyncio_loop)
        self._last_staffed = time.monotonic()
        try:
            while not wait([pending], _CHECK_SECONDS).done:
                self._working_threads()
            return pending.result()
        except (CancelledError, OSError):
            raise _lost() from None
        finally:
            pending.cancel()

    def _working_threads(self) -> list[int]:
        """Each running worker's threads. Raises if the scheduler is silent, or long has none."""
        self._heartbeat()
        if self._client.status != "running" or (scheduler := self._client.scheduler) is None:
            raise _lost()
        try:
            state = self._client.sync(
                scheduler.identity, n_workers=-1, callback_timeout=self._patience
            )
        except (CancelledError, OSError):
            raise _lost() from None
        threads = [w["nthreads"] for w in state["workers"].values() if w["status"] == "running"]
        if threads:
            self._last_staffed = time.monotonic()
        elif time.monotonic() - self._last_staffed > self._patience:
            fault = "has no workers; start some with `dask worker`"
            if state["workers"]:
                fault = "has only workers that paused for lack of memory; give them more"
            raise ApiError(503, "no_workers", f"the Dask cluster {fault}", retry_after=30)
        return threads

    def _check_pythons(self) -> list[str]:
        """The workers' addresses. This sends no code, which would crash another Python version."""
        found = self._await(self._client.get_versions)
        ours = "{}.{}".format(*sys.version_info)
        members = [("the Dask scheduler", found["scheduler"])]
        for who, versions in members + [("a Dask worker", v) for v in found["workers"].values()]:
            theirs = ".".join(versions["host"]["python"].split(".")[:2])
            if theirs != ours:
                message = f"{who} runs Python {theirs}; start it with {ours}, as the service has"
                raise ApiError(503, "cluster_mismatch", message, retry_after=30)
        return list(found["workers"])

    def _check_installations(self) -> None:
        workers = self._check_pythons()

        # Defined here, it travels by value, and so runs where logitd is absent.
        def installed(*modules: str) -> str:
            import importlib.metadata

            try:
                for module in modules:
                    importlib.import_module(module)
                return "has logitd " + importlib.metadata.version("logitd")
            except Exception:
                return "cannot import logitd"

        client, needed = self._client, ("app.tables.examples", "core.train")
        found = self._await(
            lambda: client.run(
                installed, *needed, workers=workers, on_error="ignore", asynchronous=True
            )
        )
        answers = {"a Dask worker": set(found.values())}
        answers["the Dask scheduler"] = {
            self._await(
                lambda: client.run_on_scheduler(installed, "app.sources.tasks", asynchronous=True)
            )
        }
        for who, said in answers.items():
            if faults := said - {f"has logitd {version('logitd')}"}:
                message = (
                    f"{who} {min(faults)}; install logitd[dask] {version('logitd')} there, and "
                    "start it from a folder that has no app/ or core/ of its own"
                )
                raise ApiError(503, "cluster_mismatch", message, retry_after=30)


@contextmanager
def connect(address: str, heartbeat: Callable[[], None]) -> Iterator[Cluster]:
    """Leaving, for whatever reason, drops the fit's waiting tasks and frees all its data."""
    patience = parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
    try:
        timeout = min(patience, _CONNECT_SECONDS)
        client: Any = Client(address, timeout=timeout, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError):
        message = (
            "the Dask scheduler cannot be reached; start it, or correct LOGITD_DASK_SCHEDULER, "
            "as in tcp://host:8786"
        )
        raise ApiError(503, "cluster_unavailable", message, retry_after=30) from None
    try:
        # Large arguments are put in the graph on purpose: unlike scattered ones, they survive.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            yield Cluster(client, patience, heartbeat)
    finally:
        with suppress(OSError, CancelledError):
            client.close(timeout=_CLOSE_SECONDS)


def _lost() -> ApiError:
    message = (
        "the Dask scheduler went away or stopped answering during the fit, and no model was "
        "saved; send the request again once LOGITD_DASK_SCHEDULER is back"
    )
    return ApiError(503, "cluster_unavailable", message, retry_after=30)

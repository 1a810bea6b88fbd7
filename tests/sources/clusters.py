"""A real Dask scheduler and workers, each a process of its own, on loopback only."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from distributed import Client

from tests.running import free_port

DASK = str(Path(sys.executable).with_name("dask"))
# Without a dashboard there is still a server for health checks, by default on every interface.
QUIET = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
NO_PROFILER = {"DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False"}


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        port = free_port()
        self.address = f"tcp://127.0.0.1:{port}"
        self.processes = []
        self.scheduler = self._start(["scheduler", "--port", str(port)])
        self.client = None

    def add_worker(self, **variables):
        options = ["--nthreads", "1", "--no-nanny", "--local-directory", str(self.folder)]
        return self._start(["worker", self.address, *options], **variables)

    def workers(self):
        return self.client.scheduler_info()["workers"]

    def await_workers(self, count):
        until(lambda: len(self.workers()) == count)

    def is_empty(self):
        """Whether no task is known to the scheduler, and no worker holds or runs any."""
        known = self.client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))
        held = self.client.run(lambda dask_worker: len(dask_worker.state.tasks))
        return not known and not any(held.values())

    def _start(self, arguments, **variables):
        with (self.folder / "log").open("ab") as log:
            process = subprocess.Popen(
                [DASK, *arguments, *QUIET],
                cwd=self.folder,
                env=os.environ | NO_PROFILER | variables,
                stdout=log,
                stderr=log,
            )
        self.processes.append(process)
        return process


@contextmanager
def clustered(folder, workers):
    cluster = Cluster(folder)
    try:
        for _ in range(workers):
            cluster.add_worker()
        with Client(cluster.address, set_as_default=False, timeout=60) as cluster.client:
            cluster.await_workers(workers)
            yield cluster
    finally:
        for process in cluster.processes:
            process.send_signal(signal.SIGKILL)
            process.wait()


def until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.03)
    return found

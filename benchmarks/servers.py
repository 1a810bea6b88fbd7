"""Servers to measure: each a process group of its own, listening on loopback only."""

import ipaddress
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from benchmarks.environments import ROOT, Unavailable
from benchmarks.tables import progress
from benchmarks.workers import timed

LOOPBACK = "127.0.0.1"
LOGITD = Path(sys.executable).with_name("logitd")
LONGEST_START = 120


@dataclass(frozen=True)
class Server:
    url: str
    client: httpx.Client
    process: psutil.Process
    launched: float  # on the clock of time.perf_counter

    @property
    def processes(self):
        return [self.process, *self.process.children(recursive=True)]

    def resident_bytes(self):
        return sum(process.memory_info().rss for process in self.processes)

    def watch(self, action):
        """An action's time and result, and the most that the processes grew by meanwhile."""
        peak = idle = self.resident_bytes()
        with ThreadPoolExecutor(1) as thread:
            running = thread.submit(timed, action)
            while wait([running], 0.02).not_done:
                with suppress(psutil.NoSuchProcess):
                    peak = max(peak, self.resident_bytes())
        return *running.result(), peak - idle

    def curl(self, route, *words):
        """The reply's body."""
        command = ["curl", "--silent", "--fail-with-body", "--noproxy", "*", self.url + route]
        done = subprocess.run([*command, *words], capture_output=True)
        if done.returncode:
            raise Unavailable(f"was refused: {done.stdout[:300]}")
        return done.stdout


def free_port():
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]


def pinned(command, core):
    return command if core is None else ["taskset", "--cpu-list", core, *command]


def child_environment(**variables):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("LOGITD_")}
    return inherited | {"DO_NOT_TRACK": "1"} | {k: str(v) for k, v in variables.items()}


def logitd(store, core=None, **settings):
    """`logitd serve`, at its defaults but for `settings`."""
    port = free_port()
    variables = {f"LOGITD_{name.upper()}": value for name, value in settings.items()}
    command = [LOGITD, "serve", "--port", port, "--store", store]
    return launch(command, port, "/healthz", core, **variables)


@contextmanager
def launch(command, port, ready_path, core=None, **variables):
    """Yield a Server as soon as `ready_path` answers 200."""
    url = f"http://{LOOPBACK}:{port}"
    with (
        tempfile.NamedTemporaryFile() as log,
        httpx.Client(base_url=url, timeout=3600, trust_env=False) as client,
    ):
        launched = time.perf_counter()
        process = subprocess.Popen(
            [str(word) for word in pinned(command, core)],
            cwd=ROOT,
            env=child_environment(**variables),
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            while not _answers(client, ready_path):
                if process.poll() is not None or time.perf_counter() > launched + LONGEST_START:
                    progress(Path(log.name).read_text()[-2000:])
                    raise Unavailable("did not start")
                time.sleep(0.01)
            server = Server(url, client, psutil.Process(process.pid), launched)
            _require_loopback(server)
            yield server
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(5)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _answers(client, path):
    with suppress(httpx.TransportError):
        return client.get(path).is_success
    return False


def _require_loopback(server):
    for process in server.processes:
        try:
            connections = process.net_connections()
        except psutil.NoSuchProcess:
            continue
        for connection in connections:
            address = ipaddress.ip_address(connection.laddr.ip)
            if not (getattr(address, "ipv4_mapped", None) or address).is_loopback:
                raise Unavailable(f"was stopped, as it listened on {address}")

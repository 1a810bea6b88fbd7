"""A real `logitd serve` process on a free loopback port."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

LOGITD = str(Path(sys.executable).with_name("logitd"))


@dataclass
class Service:
    url: str
    client: httpx.Client
    process: subprocess.Popen
    log: Path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running(**settings):
    """Serve with these settings, as in `running(workers=2)`; by default on a new, empty store."""
    with tempfile.TemporaryDirectory() as folder:
        settings = {"port": free_port(), "store": f"{folder}/store", **settings}
        env = {k: v for k, v in os.environ.items() if not k.startswith("LOGITD_")}
        env |= {f"LOGITD_{name.upper()}": str(value) for name, value in settings.items()}
        log = Path(folder, "log")
        with log.open("wb") as sink:
            process = subprocess.Popen(
                [LOGITD, "serve"], env=env, stdout=sink, stderr=sink, start_new_session=True
            )
        url = f"http://127.0.0.1:{settings['port']}"
        try:
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                _await_health(client, process, log)
                yield Service(url, client, process, log)
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(10)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _await_health(client, process, log):
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            client.get("/healthz")
            return
        time.sleep(0.03)
    raise RuntimeError(f"logitd did not start:\n{log.read_text()}")

"""Runs the application on uvicorn: what `logitd serve` does."""

import multiprocessing
import os
import signal
import socket
import sys
import threading
from functools import partial
from multiprocessing.process import BaseProcess
from typing import Any, cast

import uvicorn
from starlette.types import ASGIApp
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from app import scratch, startup
from app.edge import logs
from app.edge.access import KEYLESS_REMEDY, is_loopback
from app.edge.wire import Connection
from app.settings import Settings

# Longer than load balancers' usual 60 s, so that they are the ones to close an idle connection.
_KEEP_ALIVE_SECONDS = 75
# uvicorn kills a worker that is silent for this long; its own 5 s is too soon on a busy machine.
_WORKER_SILENCE_SECONDS = 10


def serve(settings: Settings) -> None:
    """Serve until SIGTERM or Ctrl-C. What prevents a start ends the program with one line."""
    if not (settings.has_keys or settings.allow_no_keys or is_loopback(settings.host)):
        sys.exit(f"logitd: listening on {settings.host} takes keys; {KEYLESS_REMEDY}")
    scratch.require_folder()
    logs.configure(settings.log_level)
    with _listen(settings.host, settings.port) as listener:
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        config = _config(settings, f"http://{host}:{listener.getsockname()[1]}")
        if settings.workers == 1:
            # uvicorn raises the signal again once it has drained, and that is a clean exit.
            signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
            uvicorn.Server(config).run([listener])
        else:
            startup.end()
            supervisor = Multiprocess(config, [listener])
            supervisor.run()
            if any(worker.exitcode == STARTUP_FAILURE for worker in supervisor.processes):
                sys.exit(STARTUP_FAILURE)


def _config(settings: Settings, url: str) -> uvicorn.Config:
    return uvicorn.Config(
        partial(_application, settings, url),
        factory=True,
        workers=settings.workers,
        loop="uvloop",
        http=cast(Any, partial(Connection, stall_seconds=settings.max_stall_seconds)),
        root_path=settings.root_path,
        ws="none",
        lifespan="on",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=cast(int, settings.drain_seconds),
        timeout_worker_healthcheck=_WORKER_SILENCE_SECONDS,
    )


def _application(settings: Settings, url: str) -> ASGIApp:
    startup.begin()
    from app.main import create_app  # The parent of several workers never needs it.

    if parent := multiprocessing.parent_process():
        threading.Thread(target=_stop_after, args=[parent], daemon=True).start()
    return create_app(settings, url)


def _stop_after(parent: BaseProcess) -> None:
    """A worker whose parent was killed drains and ends, or it would hold the port for ever."""
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        remedy = "choose another --host or --port"
        sys.exit(f"logitd: cannot listen on {host} port {port}: {cause}; {remedy}")

"""The program that a child process runs: call each function that arrives, send back the outcome.

A message is an 8-byte length and a pickle. Both ends are this program, on a private socket pair.
"""

import ctypes
import io
import os
import pickle
import signal
import socket
import struct
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from app import startup
from app.errors import ApiError
from app.workers import kept_models
from core.errors import DataError

Tag = Literal["progress", "kept", "asked", "returned", "raised"]

HEADER = struct.Struct("!Q")
_MAX_FILES = 8
_PR_SET_PDEATHSIG = 1

_channel: socket.socket
_sending = threading.Lock()
_files: list[io.BufferedReader] = []


def main(descriptor: int, parent: int, model_bytes: int) -> None:
    global _channel
    _yield_to(parent)
    _channel = socket.socket(fileno=descriptor)
    _channel.setblocking(True)
    startup.begin()
    with suppress(ConnectionError):  # The parent hangs up on a call that passes a limit.
        _answer_one(model_bytes)  # The first call loads the libraries.
        startup.end()
        while _answer_one(model_bytes):
            pass


def report(progress: object) -> None:
    """Tell the parent how the current call is going."""
    _send("progress", progress)


def ask(*question: object) -> Any:
    """What the parent's `Child.answer` returns for these arguments; it may raise `ApiError`."""
    _send("asked", question)
    with _channel.makefile("rb") as stream:
        if not (header := stream.read(HEADER.size)):
            sys.exit()
        answer, refusal = pickle.loads(stream.read(HEADER.unpack(header)[0]))
    if refusal:
        raise refusal
    return answer


def received_file(index: int) -> io.BufferedReader:
    """What an open file among the current call's arguments unpickles to."""
    _files[index].seek(0)
    return _files[index]


def _yield_to(parent: int) -> None:
    # A supervisor may send SIGTERM to every process at once; draining is the parent's decision.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        # When the machine runs out of memory, the kernel picks this process before the server.
        score = Path("/proc/self/oom_score_adj")
        if os.access(score, os.W_OK):
            score.write_text("1000")
    if os.getppid() != parent:
        sys.exit()


def _answer_one(model_bytes: int) -> bool:
    header, descriptors, _, _ = socket.recv_fds(_channel, HEADER.size, _MAX_FILES)
    if not header:
        return False
    with _channel.makefile("rb") as stream:
        message = stream.read(HEADER.unpack(header)[0])
    _files[:] = [os.fdopen(descriptor, "rb") for descriptor in descriptors]
    outcome: tuple[Tag, object]
    try:
        function, arguments = pickle.loads(message)
        outcome = "returned", function(*arguments)
    except (ApiError, DataError) as error:
        outcome = "raised", error.with_traceback(None)
    except MemoryError:
        outcome = "raised", MemoryError()
    except Exception as error:
        # Without the exception's text, which may quote a caller's data and is bound for the log.
        frames = "".join(traceback.format_tb(error.__traceback__))
        outcome = "raised", RuntimeError(f"{type(error).__name__} in a child process:\n{frames}")
    finally:
        for file in _files:
            file.close()
    _send("kept", kept_models.trim(model_bytes))
    _send(*outcome)
    return True


def _send(tag: Tag, value: object) -> None:
    message = pickle.dumps((tag, value), pickle.HIGHEST_PROTOCOL)
    with _sending:
        _channel.sendall(HEADER.pack(len(message)))
        _channel.sendall(message)

"""logitd train: sends the file as a job, follows it, and cancels it if interrupted."""

import signal
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from itertools import chain
from typing import Any

from rich.progress import Progress

from app.cli.arguments import query
from app.cli.bars import progress_bars
from app.cli.client import Client, model_path
from app.cli.failure import Exit, Failure, refusal
from app.cli.files import Upload, reading
from app.cli.naming import served
from app.cli.summary import show_card
from app.cli.terminal import say, show_json

_LONGEST_POLL_SECONDS = 0.2


class Interruption:
    """Notes a first Ctrl-C, so that it cannot fall between a job's start and news of its ID."""

    def __init__(self) -> None:
        self.asked = False
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._note)

    def _note(self, *_: object) -> None:
        if self.asked:
            raise KeyboardInterrupt
        self.asked = True

    def guard(self, upload: Upload) -> Iterator[bytes]:
        """Breaks off an upload, which leaves the service with no job."""
        # Ctrl-C also ends a pipe's writer, and what has come by then must not pass for the whole.
        last_check = [] if "content-length" in upload.headers else [b""]
        for chunk in chain(upload.chunks, last_check):
            if self.asked:
                raise Failure(Exit.INTERRUPTED, "the upload was stopped; no model was saved")
            yield chunk


def run(arguments: Namespace) -> Exit:
    options = query(arguments)
    if (arguments.file is None) != ("source" in dict(options)):
        raise Failure(Exit.USAGE, "give one FILE to learn from, or --source in its place")
    with Client(arguments.url) as client:
        with progress_bars() as bars:
            file = reading(arguments.file, arguments.format, bars) if arguments.file else None
            with file or nullcontext() as upload:
                interruption = Interruption()
                upload = upload and replace(upload, chunks=interruption.guard(upload))
                job = client.json("POST", "/train", options, upload, {"prefer": "respond-async"})
            model_id = _follow(client, f"/jobs/{job['job_id']}", bars, interruption)
        card = client.json("GET", model_path(model_id))
    if arguments.json:
        show_json(card)
    else:
        show_card(card, client.url)
    if not card["fit"]["converged"]:
        say("logitd: the fit did not converge; the model is saved, but no name serves it")
        return Exit.NOT_CONVERGED
    return served(card)


def _follow(client: Client, path: str, bars: Progress, interruption: Interruption) -> str:
    """The ID of the job's model, once there is one."""
    task, pause = bars.add_task("queued", total=1, detail=""), 0.01
    while True:
        job = _cancel(client, path) if interruption.asked else client.json("GET", path)
        match job["status"]:
            case "succeeded":
                return str(job["model_id"])
            case "failed":
                raise refusal(**job["error"])
            case "cancelled":
                status = Exit.INTERRUPTED if interruption.asked else Exit.REFUSED
                message = f"job {job['job_id']} was cancelled; no model was saved"
                raise Failure(status, message, "cancelled")
        if progress := job["progress"]:
            step = f"iteration {progress['iteration']:,}" if progress["iteration"] else ""
            cost = "" if progress["cost"] is None else f"cost {progress['cost']:.6g}"
            stage, fraction = progress["stage"], progress["fraction"]
            bars.update(task, description=stage, completed=fraction, detail=f"{step}  {cost}")
        time.sleep(pause)
        pause = min(1.5 * pause, _LONGEST_POLL_SECONDS)


def _cancel(client: Client, path: str) -> Any:
    """The job, cancelled; or as it ended, if that came first."""
    try:
        return client.json("DELETE", path)
    except Failure as failure:
        if failure.status is not Exit.REFUSED:
            raise
    say("logitd: the job ended before it could be cancelled")
    return client.json("GET", path)

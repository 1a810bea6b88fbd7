import json
import os
import pty
import select
import shutil
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.running import LOGITD

EXAMPLES = Path(__file__).parents[2] / "examples"


class Shell:
    """Runs `logitd` in a copy of examples/, against the tests' own service."""

    def __init__(self, url, folder):
        self.folder = shutil.copytree(EXAMPLES, folder / "examples")
        paths = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
        self.env = paths | {"LOGITD_URL": url, "TERM": "xterm"}

    def __call__(self, *words, status=0, input=b"", **variables):
        done = subprocess.run(
            [LOGITD, *words],
            cwd=self.folder,
            env=self.env | variables,
            input=input,
            capture_output=True,
            timeout=120,
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    def json(self, *words, **how):
        return json.loads(self(*words, "--json", **how).stdout)

    @contextmanager
    def on_terminal(self, *words):
        """The process, and a function that reads its screen up to some text, or to the end."""
        ours, theirs = pty.openpty()
        process = subprocess.Popen(
            [LOGITD, *words],
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.PIPE,
            stdout=theirs,
            stderr=theirs,
        )
        os.close(theirs)

        def read(until=None):
            screen = b""
            with suppress(OSError):  # How Linux reports that the other end has closed.
                while not (until and until in screen) and select.select([ours], [], [], 60)[0]:
                    if not (chunk := os.read(ours, 1 << 16)):
                        break
                    screen += chunk
            return screen.decode(errors="replace")

        try:
            yield process, read
        finally:
            process.kill()
            process.wait()
            process.stdin.close()
            os.close(ours)


@pytest.fixture
def logitd(service, tmp_path):
    return Shell(service.url, tmp_path)


@pytest.fixture(scope="session")
def churn(service):
    """The ID of a model of examples/churn.csv."""
    with (EXAMPLES / "churn.csv").open("rb") as file:
        return service.client.post("/train?target=churned", files={"file": file}).json()["model_id"]

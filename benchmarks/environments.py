"""Peers run in environments of their own, built on first use from `requirements/`."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PEERS = ROOT / ".peers"
CACHE = PEERS / "cache"


class Unavailable(Exception):
    """A contestant could not be installed, started or run. Tables say so in place of a figure."""


def peer_python(name: str) -> Path:
    """The interpreter of an environment that holds exactly `requirements/<name>.txt`."""
    pins = ROOT / "benchmarks" / "requirements" / f"{name}.txt"
    home = PEERS / name
    python, installed = home / "bin" / "python", home / "installed.txt"
    if not installed.exists() or installed.read_text() != pins.read_text():
        print(f"Installing {name} in {home}", file=sys.stderr)
        for step in (
            ["venv", "--allow-existing", "--python", sys.executable, home],
            ["pip", "sync", "--compile-bytecode", "--python", python, pins],
        ):
            done = subprocess.run(
                [sys.executable, "-m", "uv", "--quiet", *step], capture_output=True, text=True
            )
            if done.returncode:
                print(done.stderr, file=sys.stderr)
                raise Unavailable("could not be installed")
        installed.write_text(pins.read_text())
    return python

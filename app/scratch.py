"""Letting go of the nameless files that hold large bodies and replies."""

import asyncio
from contextlib import suppress
from typing import IO


def discard(file: IO[bytes]) -> None:
    """Close it in a thread: freeing takes about 20 ms for each 100 MB, too long for the loop."""
    asyncio.get_running_loop().run_in_executor(None, _close, file)


def _close(file: IO[bytes]) -> None:
    with suppress(OSError):  # A full disk refuses the last bytes, which nobody wants now.
        file.close()

"""The nameless files that hold large bodies and replies."""

import asyncio
import os
import sys
import tempfile
from contextlib import suppress
from typing import IO


def require_folder() -> None:
    """End the program if none can be written, or not in the folder that TMPDIR names."""
    try:
        with tempfile.TemporaryFile(buffering=0, dir=os.environ.get("TMPDIR") or None) as file:
            file.write(b"logitd")
    except OSError as error:
        sys.exit(
            f"logitd: cannot write a temporary file ({error.strerror}); "
            "set TMPDIR to a writable folder, with room for the largest request"
        )


def discard(file: IO[bytes]) -> None:
    """Close it in a thread: freeing takes about 20 ms for each 100 MB, too long for the loop."""
    asyncio.get_running_loop().run_in_executor(None, _close, file)


def _close(file: IO[bytes]) -> None:
    with suppress(OSError):  # A full disk refuses the last bytes, which nobody wants now.
        file.close()

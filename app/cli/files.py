"""The user's files, streamed to and from the service."""

import codecs
import os
import shutil
import stat
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TypeAlias

import httpx
from rich.filesize import decimal
from rich.progress import Progress

from app.cli.failure import Exit, Failure
from app.cli.terminal import harmless_lines, say
from app.formats.media import MEDIA_TYPES, format_for_filename
from app.formats.payload import Format
from core.errors import DataError

Write: TypeAlias = Callable[[bytes], object]

_CHUNK_BYTES = 1 << 20
_STANDARD_OUTPUT = ("-", "/dev/stdout")
_CONTENT_TYPES = {format: media_type for media_type, format in MEDIA_TYPES.items()}


@dataclass(frozen=True)
class Upload:
    headers: dict[str, str]
    chunks: Iterator[bytes]


@contextmanager
def reading(name: str, format: Format | None, bars: Progress) -> Iterator[Upload]:
    """The file `name`, or standard input for `-`, as a request's body."""
    with ExitStack() as stack:
        with _blaming("read", name):
            file = sys.stdin.buffer if name == "-" else stack.enter_context(Path(name).open("rb"))
        try:
            headers = {"content-type": _CONTENT_TYPES[format or format_for_filename(name)]}
        except DataError as error:
            raise Failure(Exit.USAGE, error.message, error.code) from None
        if name.lower().endswith(".gz"):
            headers["content-encoding"] = "gzip"
        facts = os.fstat(file.fileno())
        size = facts.st_size - file.tell() if stat.S_ISREG(facts.st_mode) else None
        if size is not None:
            # With the size in hand, the service can refuse a file before it is sent.
            headers["content-length"] = str(size)
        yield Upload(headers, _chunks(file, name, size, bars))


def _chunks(file: BinaryIO, name: str, size: int | None, bars: Progress) -> Iterator[bytes]:
    task, sent = bars.add_task("uploading", total=size, detail=""), 0
    with _blaming("read", name):
        while chunk := file.read(_CHUNK_BYTES):
            sent += len(chunk)
            if size is not None and sent > size:
                break
            yield chunk
            bars.update(task, completed=sent, detail=decimal(sent))
    if size not in (None, sent):
        raise Failure(Exit.USAGE, f"{name} changed while it was being sent; try again")


@contextmanager
def writing(name: str | None, bars: Progress) -> Iterator[Write]:
    """Writes to `name`, which changes only if the block succeeds; or to standard output."""
    if name is None or name in _STANDARD_OUTPUT:
        with _blaming("write", "standard output"):
            yield _to_terminal(bars) if sys.stdout.isatty() else sys.stdout.buffer.write
            sys.stdout.flush()
        return
    with _blaming("write", name):
        if Path(name).exists() and not Path(name).is_file():
            # A device or a pipe cannot be replaced, and has no contents to protect.
            with Path(name).open("wb") as file:
                yield file.write
            return
        path = Path(os.path.realpath(name))
        partial = path.with_name(f".logitd-{uuid.uuid4().hex}.part")
        try:
            with partial.open("xb") as file:
                if path.exists():
                    shutil.copymode(path, partial)
                yield file.write
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    bars.stop()
    say(f"Wrote {name}")


def save(reply: httpx.Response, write: Write, bars: Progress) -> None:
    size = int(reply.headers.get("content-length", 0)) or None
    task = bars.add_task("downloading", total=size, detail="")
    for chunk in reply.iter_bytes():
        write(chunk)
        done = reply.num_bytes_downloaded
        bars.update(task, completed=done, detail=decimal(done))


def _to_terminal(bars: Progress) -> Write:
    decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def write(chunk: bytes) -> None:
        bars.stop()  # They would be drawn over the text.
        sys.stdout.write(harmless_lines(decoder.decode(chunk)))

    return write


@contextmanager
def _blaming(verb: str, name: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Failure(Exit.USAGE, f"cannot {verb} {name}: {error.strerror}", "file") from None

"""Saving one of a model's resources, as `report` and `export` do."""

from collections.abc import Sequence

from app.cli.bars import progress_bars
from app.cli.client import Client
from app.cli.files import save, writing


def download(
    url: str, path: str, output: str | None, query: Sequence[tuple[str, str]] = ()
) -> None:
    with (
        Client(url) as client,
        progress_bars() as bars,
        writing(output, bars) as write,
        client.stream("GET", path, query) as reply,
    ):
        save(reply, write, bars)

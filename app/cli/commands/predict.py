"""logitd predict"""

from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from app.cli.arguments import query
from app.cli.bars import progress_bars
from app.cli.client import Client
from app.cli.failure import Exit, Failure
from app.cli.files import reading, save, writing
from app.cli.noticed import NoticedRows
from app.cli.terminal import say


def run(arguments: Namespace) -> None:
    output = arguments.output
    with suppress(OSError):
        if output and Path(output).is_file() and Path(output).samefile(arguments.file):
            raise Failure(Exit.USAGE, f"writing {output} would destroy the input; name another")
    options = [("model_id", arguments.model), *query(arguments)]
    ending = Path(output or "").suffix.lower()
    explains = ("explain", "true") in options
    if explains and ending == ".csv":
        raise Failure(Exit.USAGE, "--explain writes JSON; name an output that ends in .json")
    as_json = arguments.json or ending == ".json" or explains
    noticed = NoticedRows()
    accept = {"accept": "application/json" if as_json else "text/csv"}
    with (
        Client(arguments.url) as client,
        progress_bars() as bars,
        reading(arguments.file, arguments.format, bars) as upload,
        writing(output, bars) as write,
        client.stream("POST", "/predict", options, upload, accept) as reply,
    ):
        save(reply, write if as_json else noticed.counting(write), bars)
    if noticed.count:
        say(
            f"logitd: {noticed.count:,} of {noticed.rows:,} rows had a level or a blank that "
            "training did not; see the notices column, or refuse them with --strict"
        )

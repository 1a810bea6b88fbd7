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
from app.replies.media import MEDIA_TYPES, Form

_ENDINGS: dict[str, Form] = {
    ".csv": "csv",
    ".json": "json",
    ".parquet": "parquet",
    ".pq": "parquet",
}
_OTHER_FORMATS = ".tsv .jsonl .ndjson .arrow .feather .xlsx .xls .gz .zip"


def run(arguments: Namespace) -> None:
    output = arguments.output
    with suppress(OSError):
        if output and Path(output).is_file() and Path(output).samefile(arguments.file):
            raise Failure(Exit.USAGE, f"writing {output} would destroy the input; name another")
    options = [("model_id", arguments.model), *query(arguments)]
    form = _form(output, as_json=arguments.json, explains=("explain", "true") in options)
    noticed = NoticedRows()
    accept = {"accept": MEDIA_TYPES[form]}
    with (
        Client(arguments.url) as client,
        progress_bars() as bars,
        reading(arguments.file, arguments.format, bars) as upload,
        writing(output, bars) as write,
        client.stream("POST", "/predict", options, upload, accept) as reply,
    ):
        save(reply, noticed.counting(write) if form == "csv" else write, bars)
    if noticed.count:
        say(
            f"logitd: {noticed.count:,} of {noticed.rows:,} rows had a value or a blank unlike "
            "any in training; see the notices column, or refuse them with --strict"
        )
    elif codes := reply.headers.get("x-notices"):
        say(f"logitd: there were notices ({codes}); --json gives their messages")
    if errors := reply.headers.get("x-errors"):
        say(f"logitd: {int(errors):,} of the rows could not be scored; see the error column")


def _form(output: str | None, *, as_json: bool, explains: bool) -> Form:
    """What a file's name promises is what it holds."""
    ending = Path(output or "").suffix.lower()
    if ending in _OTHER_FORMATS.split():
        message = f"cannot write {ending}; name an output that ends in .csv, .json or .parquet"
        raise Failure(Exit.USAGE, message)
    if not (as_json or explains):
        return _ENDINGS.get(ending, "csv")
    if _ENDINGS.get(ending, "json") != "json":
        flag = "--explain" if explains else "--json"
        raise Failure(Exit.USAGE, f"{flag} writes JSON; name an output that ends in .json")
    return "json"

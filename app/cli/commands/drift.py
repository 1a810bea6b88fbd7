"""logitd drift"""

from argparse import Namespace

from app.cli.arguments import query
from app.cli.bars import progress_bars
from app.cli.client import Client, model_path
from app.cli.failure import Exit
from app.cli.files import reading
from app.cli.summary import show_drift
from app.cli.terminal import show_json


def run(arguments: Namespace) -> Exit:
    path = f"{model_path(arguments.model)}/drift"
    with Client(arguments.url) as client:
        if arguments.file is None:
            drift = client.json("GET", path, query(arguments))
        else:
            with progress_bars() as bars, reading(arguments.file, arguments.format, bars) as upload:
                drift = client.json("POST", path, query(arguments), upload)
    (show_json if arguments.json else show_drift)(drift)
    return Exit.DRIFTED if arguments.check and drift["drifted"] else Exit.OK

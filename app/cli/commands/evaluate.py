"""logitd evaluate"""

from argparse import Namespace

from app.cli.arguments import query
from app.cli.bars import progress_bars
from app.cli.client import Client, model_path
from app.cli.files import reading
from app.cli.summary import show_evaluation
from app.cli.terminal import show_json


def run(arguments: Namespace) -> None:
    path = f"{model_path(arguments.model)}/evaluate"
    with (
        Client(arguments.url) as client,
        progress_bars() as bars,
        reading(arguments.file, arguments.format, bars) as upload,
    ):
        evaluation = client.json("POST", path, query(arguments), upload)
    (show_json if arguments.json else show_evaluation)(evaluation)

"""logitd import"""

from argparse import Namespace

from app.cli.arguments import query
from app.cli.bars import progress_bars
from app.cli.client import Client
from app.cli.failure import Exit
from app.cli.files import reading
from app.cli.naming import served
from app.cli.summary import show_card
from app.cli.terminal import show_json


def run(arguments: Namespace) -> Exit:
    with (
        Client(arguments.url) as client,
        progress_bars() as bars,
        reading(arguments.file, "json", bars) as upload,
    ):
        card = client.json("POST", "/models", query(arguments), upload)
    if arguments.json:
        show_json(card)
    else:
        show_card(card, client.url)
    return served(card)

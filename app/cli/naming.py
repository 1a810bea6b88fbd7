"""Moving a name, and saying where it stands."""

import json
from argparse import Namespace
from typing import Any

from app.cli.client import Client, name_path
from app.cli.failure import Exit
from app.cli.files import Upload
from app.cli.terminal import say, show_json


def move(client: Client, arguments: Namespace, **wanted: object) -> None:
    body = json.dumps(wanted | {"force": arguments.force}).encode()
    upload = Upload({"content-type": "application/json"}, iter([body]))
    moved = client.json("PUT", name_path(arguments.name), upload=upload)
    if arguments.json:
        return show_json(moved)
    threshold = "" if moved["threshold"] is None else f", at threshold {moved['threshold']:g}"
    return print(f"{moved['name']}:{moved['version']} serves model {moved['model_id']}{threshold}")


def served(card: dict[str, Any]) -> Exit:
    """The exit code for a new model, with a remark if its name was not moved to it."""
    if not card["withheld"]:
        return Exit.OK
    say(
        f"logitd: the model is saved, but {card['name']} does not serve it: {card['withheld']}. "
        f"To serve it anyway: logitd promote {card['model_id']} {card['name']}"
    )
    return Exit.NOT_SERVED

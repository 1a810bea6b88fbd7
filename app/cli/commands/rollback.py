"""logitd rollback"""

from argparse import Namespace

from app.cli.client import Client, name_path
from app.cli.failure import Exit, Failure
from app.cli.naming import move


def run(arguments: Namespace) -> None:
    name = arguments.name
    with Client(arguments.url) as client:
        *earlier, served = client.json("GET", name_path(name))["versions"]
        if arguments.to is None and not earlier:
            raise Failure(Exit.REFUSED, f"{name} has no earlier version to go back to")
        version = earlier[-1]["version"] if arguments.to is None else arguments.to
        move(client, arguments, model_id=f"{name}:{version}", if_version=served["version"])

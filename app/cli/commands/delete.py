"""logitd delete"""

from argparse import Namespace

from app.cli.arguments import query
from app.cli.client import Client, model_path, name_path


def run(arguments: Namespace) -> None:
    with Client(arguments.url) as client:
        if arguments.name is None:
            request = client.stream("DELETE", model_path(arguments.model), query(arguments))
        else:
            request = client.stream("DELETE", name_path(arguments.name))
        with request:
            pass

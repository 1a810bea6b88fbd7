"""logitd export"""

from argparse import Namespace

from app.cli.arguments import query
from app.cli.client import model_path
from app.cli.download import download


def run(arguments: Namespace) -> None:
    path = f"{model_path(arguments.model)}/export"
    download(arguments.url, path, arguments.output, query(arguments))

"""logitd export"""

from argparse import Namespace

from app.cli.client import model_path
from app.cli.download import download


def run(arguments: Namespace) -> None:
    download(arguments.url, f"{model_path(arguments.model)}/export", arguments.output)

"""logitd serve"""

from argparse import Namespace

from app.cli.arguments import SERVE_FLAGS
from app.server import serve
from app.settings import load_settings


def run(arguments: Namespace) -> None:
    flags = {name: value for name in SERVE_FLAGS if (value := getattr(arguments, name)) is not None}
    serve(load_settings(**flags))

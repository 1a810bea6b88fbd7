"""logitd serve"""

from argparse import Namespace

from app import startup
from app.cli.arguments import SERVE_FLAGS


def run(arguments: Namespace) -> None:
    startup.begin()
    from app.server import serve
    from app.settings import load_settings

    flags = {name: value for name in SERVE_FLAGS if (value := getattr(arguments, name)) is not None}
    serve(load_settings(**flags))

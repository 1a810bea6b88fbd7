"""logitd serve"""

import sys
from argparse import Namespace

from app import startup
from app.cli.arguments import SERVE_FLAGS
from app.cli.failure import Exit, Failure


def run(arguments: Namespace) -> None:
    if sys.platform == "win32":
        message = "the service runs on Linux and macOS; on Windows, start it in WSL or Docker"
        raise Failure(Exit.USAGE, message)
    startup.begin()
    from app.server import serve
    from app.settings import load_settings

    flags = {name: value for name in SERVE_FLAGS if (value := getattr(arguments, name)) is not None}
    serve(load_settings(**flags))

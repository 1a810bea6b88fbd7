"""logitd serve"""

from argparse import ArgumentParser, Namespace

from app.cli.failure import Exit, Failure

FLAGS = {
    "host": "address to listen on (default: 127.0.0.1)",
    "port": "port to listen on (default: 8000)",
    "workers": "processes that answer requests (default: 1)",
    "store": "a folder, `memory`, or a postgresql:// URL (default: ./logitd-data)",
}


def configure(parser: ArgumentParser) -> None:
    for name, meaning in FLAGS.items():
        parser.add_argument(f"--{name}", help=meaning)
    parser.epilog = "Each flag overrides its variable, such as LOGITD_STORE. See docs/settings.md."


def run(arguments: Namespace) -> None:
    from pydantic import ValidationError

    from app.settings import Settings

    flags = {name: value for name in FLAGS if (value := getattr(arguments, name)) is not None}
    try:
        settings = Settings(**flags)
    except ValidationError as error:
        # The value is left out: it may be a key, or a URL with a password.
        problem = error.errors()[0]
        message = problem["msg"].removeprefix("Value error, ")
        if problem["loc"]:
            name = str(problem["loc"][0])
            source = f"--{name}" if name in flags else f"LOGITD_{name.upper()}"
            message = f"{source}: {message}"
        raise Failure(Exit.USAGE, message) from None

    from app.server import serve

    serve(settings)

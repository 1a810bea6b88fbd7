"""Finds the subcommand and runs it. Only that one is imported, so that `--help` is quick."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from app.cli.failure import Exit, Failure

COMMANDS = {
    "serve": "Start the service.",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else list(argv)
    parser = argparse.ArgumentParser(prog="logitd")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:
            module = import_module(f"app.cli.commands.{name}")
            module.configure(subparser)
            subparser.set_defaults(run=module.run)
    arguments = parser.parse_args(words)
    try:
        arguments.run(arguments)
    except Failure as failure:
        print(f"logitd: {failure.message}", file=sys.stderr)
        return failure.status
    except KeyboardInterrupt:
        return Exit.INTERRUPTED
    return Exit.OK

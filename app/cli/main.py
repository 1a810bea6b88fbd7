"""Runs a subcommand. Its module is imported only after parsing, so that `--help` is quick."""

import os
import signal
import sys
from importlib import import_module
from keyword import iskeyword

from app.cli.arguments import parse
from app.cli.failure import Exit, Failure
from app.cli.terminal import say, show_json


def main() -> int:
    arguments = parse(sys.argv[1:])
    name = arguments.command
    if name != "serve":
        # Being told to stop cancels the job and clears away a partial file, as Ctrl-C does.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        command = import_module(f"app.cli.commands.{name}{'_' * iskeyword(name)}")
        status: Exit | None = command.run(arguments)
        sys.stdout.flush()
    except Failure as failure:
        say(f"logitd: {failure.message}")
        if getattr(arguments, "json", False):
            show_json({"error": {"code": failure.code, "message": failure.message}})
        return failure.status
    except KeyboardInterrupt:
        return Exit.INTERRUPTED
    except BrokenPipeError:
        # As under `| head`. Python would complain again when it flushes on the way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Exit.OK
    return status or Exit.OK

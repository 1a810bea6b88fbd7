"""The grammar of the command line. Options for the service come from its Pydantic models."""

import json
import os
import re
from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, get_args

from core.errors import near_miss

if TYPE_CHECKING:
    from pydantic import BaseModel

DEFAULT_URL = "http://127.0.0.1:8000"
SERVE_FLAGS = {
    "host": "Address to listen on (default: 127.0.0.1).",
    "port": "Port to listen on (default: 8000).",
    "workers": "Processes that answer requests (default: 1).",
    "store": "A folder, `memory`, or a PostgreSQL connection string (default: ./logitd-data).",
    "root_path": "The path prefix that a proxy in front strips, such as /scoring.",
}

_MODEL = "A model's ID, a name, or name:version."
_OPTION = "option:"
_EPILOG = (
    "Start with `logitd serve`. Then, in another terminal: "
    "`logitd train churn.csv --target churned --name churn` and "
    "`logitd predict churn new.csv -o scored.csv`."
)


def parse(words: Sequence[str]) -> Namespace:
    parser = ArgumentParser(
        prog="logitd",
        description="Trains and serves logistic regression.",
        epilog=_EPILOG,
        allow_abbrev=False,
    )
    parser.add_argument(
        "--url",
        default=os.environ.get("LOGITD_URL") or DEFAULT_URL,
        help=f"The service (default: LOGITD_URL, or {DEFAULT_URL}). A key goes in LOGITD_API_KEY.",
    )
    parser.add_argument("--version", action="version", version=_version(words))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (summary, configure) in COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        # Some commands' flags take Pydantic, which is slow to import.
        if name in words:
            configure(subparser)
    arguments, unknown = parser.parse_known_args(words or ["--help"])
    if unknown:
        _refuse(commands.choices[arguments.command], unknown[0])
    return arguments


def query(arguments: Namespace) -> list[tuple[str, str]]:
    """The options that were given for the service, as a query string's pairs."""
    return [
        (name.removeprefix(_OPTION), str(value).lower() if isinstance(value, bool) else value)
        for name, given in vars(arguments).items()
        if name.startswith(_OPTION) and given is not None
        for value in (given if isinstance(given, list) else [given])
    ]


def _version(words: Sequence[str]) -> str:
    """Looking it up would double the time of `--help`, so it is blank unless asked for."""
    if "--version" not in words:
        return ""
    from importlib.metadata import version

    return f"logitd {version('logitd')}"


def _refuse(command: ArgumentParser, word: str) -> None:
    """argparse would answer with the usage of `logitd` itself, which has none of these flags."""
    flag = word.partition("=")[0]
    flags = re.findall(r"(?:^  |, )(--[\w-]+)", command.format_help(), re.MULTILINE)
    meant = near_miss(flag, flags) if word.startswith("-") else None
    remedy = f"did you mean {meant}?" if meant else f"see `{command.prog} --help`"
    command.error(f"{flag!r} is not expected here; {remedy}")


def _serve(parser: ArgumentParser) -> None:
    for name, meaning in SERVE_FLAGS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", help=meaning)
    parser.epilog = "Each flag overrides its variable, such as LOGITD_STORE."


def _train(parser: ArgumentParser) -> None:
    from app.schemas.train import TrainOptions

    parser.usage = "%(prog)s FILE --target COLUMN [options]"
    _data(parser, nargs="?")
    _client(parser, as_json="Print the model's card as JSON.")
    _options(parser, TrainOptions)


def _predict(parser: ArgumentParser) -> None:
    from app.schemas.predict import PredictOptions

    parser.usage = "%(prog)s MODEL FILE [-o OUTPUT] [options]"
    parser.add_argument("model", metavar="MODEL", help=_MODEL)
    _data(parser)
    _output(parser)
    _client(parser, as_json="Write JSON in place of CSV, as for an OUTPUT that ends in .json.")
    _options(parser, PredictOptions, without=["model_id"])


def _evaluate(parser: ArgumentParser) -> None:
    from app.schemas.train import EvaluateOptions

    parser.usage = "%(prog)s MODEL FILE [options]"
    parser.add_argument("model", metavar="MODEL", help=_MODEL)
    _data(parser)
    _client(parser, as_json="Print every figure as JSON.")
    _options(parser, EvaluateOptions)


def _drift(parser: ArgumentParser) -> None:
    from app.schemas.drift import DEFAULT_HOURS, DriftOptions

    parser.usage = "%(prog)s MODEL [FILE] [options]"
    parser.add_argument("model", metavar="MODEL", help=_MODEL)
    _data(parser, nargs="?")
    meaning = f"Without FILE, how far back to look at what was scored (default: {DEFAULT_HOURS})."
    parser.add_argument("--hours", dest=f"{_OPTION}hours", metavar="HOURS", help=meaning)
    parser.add_argument("--check", action="store_true", help="Exit with 8 if a column has drifted.")
    _client(parser, as_json="Print every figure as JSON.")
    _options(parser, DriftOptions)


def _models(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", nargs="?", help=_MODEL)
    parser.add_argument("--all", action="store_true", help="List all, not just the newest page.")
    _client(parser, as_json="Print the list, or the card, as JSON.")


def _download(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=_MODEL)
    _output(parser)
    _client(parser)


def _export(parser: ArgumentParser) -> None:
    from app.schemas.export import ExportOptions

    _download(parser)
    _options(parser, ExportOptions)


def _import(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="An exported model, or - for standard input.")
    meaning = "Make the model the next version of this name."
    parser.add_argument("--name", dest=f"{_OPTION}name", metavar="NAME", help=meaning)
    _force(parser, "Serve the model under --name even if that would break the name's callers.")
    _client(parser, as_json="Print the model's card as JSON.")


def _promote(parser: ArgumentParser) -> None:
    from app.schemas.train import EvaluateOptions

    parser.usage = "%(prog)s MODEL NAME [--if-better FILE] [options]"
    parser.add_argument("model", metavar="MODEL", help=_MODEL)
    _move(parser)
    parser.add_argument("--threshold", type=float, help="Predict y = 1 from this probability up.")
    meaning = "Only if the name is at this version; 0 if it is to be new."
    parser.add_argument("--if-version", type=int, metavar="VERSION", help=meaning)
    meaning = "Only if MODEL is clearly better than the served one, on these labelled rows."
    parser.add_argument("--if-better", metavar="FILE", help=meaning)
    _format(parser)
    _options(parser, EvaluateOptions, without=["threshold", "against", "cost_fp", "cost_fn"])


def _rollback(parser: ArgumentParser) -> None:
    _move(parser)
    meaning = "The version to go back to (default: the one before the served one)."
    parser.add_argument("--to", type=int, metavar="VERSION", help=meaning)


def _move(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="The name to move.")
    parser.add_argument("--force", action="store_true", help="Even if that would break callers.")
    _client(parser, as_json="Print the name's history as JSON.")


def _delete(parser: ArgumentParser) -> None:
    subject = parser.add_mutually_exclusive_group(required=True)
    subject.add_argument("model", metavar="MODEL", nargs="?", help=_MODEL)
    subject.add_argument("--name", help="Delete this name, and keep its models.")
    _force(parser, "Also delete the older versions that MODEL is.")
    _client(parser)


def _data(parser: ArgumentParser, **arity: Any) -> None:
    meaning = "The rows, which may be gzipped; or - for standard input."
    parser.add_argument("file", metavar="FILE", help=meaning, **arity)
    _format(parser)


def _format(parser: ArgumentParser) -> None:
    from app.formats.payload import Format

    parser.add_argument(
        "--format", choices=get_args(Format), help="By default FILE's ending tells; else CSV."
    )


def _force(parser: ArgumentParser, meaning: str) -> None:
    parser.add_argument(
        "--force", dest=f"{_OPTION}force", action="store_const", const=True, help=meaning
    )


def _output(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", help="The file to write (default: standard output).")


def _client(parser: ArgumentParser, as_json: str | None = None) -> None:
    # With no default of its own, it gives way to a --url that stands before the command.
    parser.add_argument("--url", default=SUPPRESS, help="The service (default: LOGITD_URL).")
    if as_json:
        parser.add_argument("--json", action="store_true", help=as_json)


def _options(parser: ArgumentParser, model: type["BaseModel"], without: Sequence[str] = ()) -> None:
    """A flag for each field. Values go as they were typed, for the service to judge."""
    from app.schemas.rows import TextOptions

    general = parser.add_argument_group("options for the service")
    textual = parser.add_argument_group("if a text file is misread")
    for name, field in model.model_json_schema()["properties"].items():
        if name in without:
            continue
        forms = [form for form in field.get("anyOf", [field]) if form.get("type") != "null"]
        kinds = {form.get("type") for form in forms}
        meaning = field["description"].replace("%", "%%")
        manner: dict[str, Any] = {"metavar": name.upper()}
        if kinds == {"boolean"}:
            manner = {"action": BooleanOptionalAction}
        elif kinds in ({"array"}, {"object"}):
            manner["action"] = "append"
            meaning += " Repeat it for each."
        elif len(forms) == 1 and (choices := forms[0].get("enum") or forms[0].get("const")):
            meaning += f" Takes {json.dumps(choices).strip('[]')}."
        if field.get("default"):
            meaning += f" Default: {field['default']}."
        flag = f"--{name.replace('_', '-')}"
        group = textual if name in TextOptions.model_fields else general
        group.add_argument(flag, dest=_OPTION + name, help=meaning, **manner)


COMMANDS: dict[str, tuple[str, Callable[[ArgumentParser], None]]] = {
    "serve": ("Start the service.", _serve),
    "train": ("Fit a model to a file of labelled rows.", _train),
    "predict": ("Score a file's rows.", _predict),
    "evaluate": ("Measure a model on a file of labelled rows.", _evaluate),
    "drift": ("Compare the rows scored lately, or a file's, with the training rows.", _drift),
    "models": ("List the models, or describe one.", _models),
    "report": ("Save a model's report, as one HTML page.", _download),
    "export": ("Save a model as a JSON document, or as SQL.", _export),
    "import": ("Add a model from a JSON document.", _import),
    "promote": ("Make a name serve a model.", _promote),
    "rollback": ("Make a name serve an earlier version again.", _rollback),
    "delete": ("Delete a model or a name.", _delete),
}

"""logitd promote"""

from argparse import Namespace

from app.cli.arguments import query
from app.cli.bars import progress_bars
from app.cli.client import Client, model_path, name_path
from app.cli.failure import Exit, Failure
from app.cli.files import reading
from app.cli.naming import move
from app.cli.summary import show_evaluation


def run(arguments: Namespace) -> None:
    with Client(arguments.url) as client:
        ref, version = arguments.model, arguments.if_version
        if arguments.if_better:
            # Both are pinned, so that what was compared is what is replaced, and by what.
            card = client.json("GET", model_path(ref))
            ref = ref if ref == card["model_id"] else f"{card['name']}:{card['version']}"
            version = _served_version(client, arguments.name) if version is None else version
            if version:
                _require_better(client, arguments, ref, f"{arguments.name}:{version}")
        move(client, arguments, model_id=ref, threshold=arguments.threshold, if_version=version)


def _served_version(client: Client, name: str) -> int:
    try:
        return int(client.json("GET", name_path(name))["version"])
    except Failure as failure:
        if failure.code != "name_not_found":
            raise
        return 0


def _require_better(client: Client, arguments: Namespace, ref: str, served: str) -> None:
    options = [*query(arguments), ("against", served)]
    with progress_bars() as bars, reading(arguments.if_better, arguments.format, bars) as upload:
        evaluation = client.json("POST", f"{model_path(ref)}/evaluate", options, upload)
    if not arguments.json:
        show_evaluation(evaluation)
    if (better := evaluation["comparison"]["better"]) != "this":
        verdict = "worse" if better else "not clearly better"
        message = f"{ref} is {verdict} than {served} on these rows, so the name was not moved"
        raise Failure(Exit.NOT_SERVED, message, "not_better")

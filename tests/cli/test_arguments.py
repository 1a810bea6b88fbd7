import subprocess
import sys

import pytest

from app.cli.arguments import COMMANDS, parse, query
from app.schemas.query import from_query
from app.schemas.train import TrainOptions


def test_every_training_option_has_a_flag(capsys):
    with pytest.raises(SystemExit):
        parse(["train", "--help"])
    shown = capsys.readouterr().out
    assert all(f"--{name.replace('_', '-')}" in shown for name in TrainOptions.model_fields)


def test_flags_become_the_options_that_the_service_reads():
    words = "train a.csv --exclude a,b --exclude c --no-header --firth --l2 cv --positive yes"
    expected = TrainOptions(exclude=["a,b", "c"], header=False, firth=True, l2="cv", positive="yes")
    assert from_query(TrainOptions, query(parse(words.split()))) == expected


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_imports_nothing_that_is_slow(command):
    program = "from app.cli.main import main; main()"
    words = [sys.executable, "-X", "importtime", "-c", program, *command.split(), "--help"]
    log = subprocess.run(words, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "argparse" in imported
    assert not imported & {"httpx", "rich", "fastapi", "scipy", "polars"}
    flags_from_schemas = ("train", "predict", "evaluate", "drift", "promote", "export")
    assert ("pydantic" in imported) == (command in flags_from_schemas)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("train a.csv --targt y", "did you mean --target?"),
        ("train a.csv --max_iter=3", "did you mean --max-iter?"),
        ("train a.csv y", "usage: logitd train FILE --target COLUMN"),
    ],
)
def test_a_stray_word_is_answered_by_its_own_command(capsys, words, said):
    with pytest.raises(SystemExit, match="2"):
        parse(words.split())
    assert said in capsys.readouterr().err


def test_version(logitd, client):
    assert logitd("--version").stdout == f"logitd {client.get('/v2').json()['version']}\n"

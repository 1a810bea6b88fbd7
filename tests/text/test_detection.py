"""Which columns are taken for prose."""

import random

import pytest

from app.columns.cells import column_of
from app.columns.decision import Candidate, decide
from app.columns.profile import profile_of
from app.columns.spelling import Spelling
from tests.text.messages import LANGUAGES, messages

PICK = random.Random(0)
FIRST = ["Anna", "Maria", "José", "Owen", "Li", "Pieter", "Fatima", "John", "Elsa", "Noor"]
LAST = ["Braund", "Okafor", "Silva", "Nguyen", "Berg", "Haddad", "Moreau", "Kovacs", "Ito", "Shah"]


def made(pattern):
    def one():
        first, middle, last, other = *PICK.sample(FIRST, 2), *PICK.sample(LAST, 2)
        number, code = PICK.randrange(1, 9999), f"{PICK.getrandbits(64):x}"
        han = "".join(PICK.sample("王李张刘陈杨黄赵伟芳娜敏静丽强磊", 3))
        return pattern.format_map(locals())

    return [one() for _ in range(300)]


def is_text(values):
    spelling = Spelling.of("body")
    profile = profile_of(column_of(values, "x", False), spelling)
    return decide(Candidate("x", "guess", profile, take_prose=True), spelling).type.kind == "text"


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("case", [str, str.capitalize, str.upper, str.title])
def test_sentences_are_prose(language, case):
    assert is_text([case(note) for note in messages(200, language=language)["note"]])


def test_sentences_with_numbers_or_many_blanks_are_prose():
    assert is_text(made("Order {number} has not come yet, says {first}"))
    assert is_text([*messages(100)["note"], *[None, ""] * 400])


@pytest.mark.parametrize(
    "pattern",
    [
        "{last}, Mrs. {first} {middle} ({other})",
        "{first} {middle} van der {last}",
        "{han}",
        "{number} {last} Street, Apt 4, Port {other}, IL 62704",
        "Flat {number}, {last} Court, High Street, Little {other}, Norfolk, United Kingdom",
        "{number} rue de la {last}, 75002 Paris",
        "北京市朝阳区{han}路{number}号",
        "{code}",
        "{code}-ab-cd-ef-{code}",
        "https://example.com/{last}/some/long/path/to/a/page?id={code}",
        "{first}.{last}{number}@example.com",
        "{last} {other} Model {number}",
    ],
)
@pytest.mark.parametrize("case", [str, str.upper])
def test_names_addresses_and_codes_are_not(pattern, case):
    assert not is_text(list(map(case, made(pattern))))


def test_stock_answers_are_categories():
    answers = messages(8)["note"].sample(400, with_replacement=True, seed=0)
    assert not is_text(answers.to_list())

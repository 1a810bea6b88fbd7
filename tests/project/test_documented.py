"""The manual names everything that a user can reach, and its links lead somewhere."""

import json
import re
from contextlib import suppress
from typing import get_args

import pytest

from app.schemas.predict import PredictOptions
from app.schemas.train import EvaluateOptions, TrainOptions
from app.settings import Settings
from core.notices import NoticeCode
from tests.project.manual import DOCS, PAGES, README, ROOT

MANUAL = "\n".join(page.read_text() for page in DOCS)
QUOTED = " ".join(re.findall(r"`([^`\n]+)`", MANUAL))


def unmentioned(names):
    return sorted(set(names) - set(re.findall(r"\w+", QUOTED)))


def test_every_route_is_documented(client):
    paths = client.get("/openapi.json").json()["paths"]
    assert "/train" in paths
    lines = MANUAL.splitlines()
    missing = []
    for path, operations in paths.items():
        # A page may give a path's parameters other names.
        pattern = re.sub(r"\\\{\w+\\\}", r"\\{\\w+\\}", re.escape(path))
        mentions = " ".join(line for line in lines if re.search(rf"[ `]{pattern}[ `?]", line))
        missing += [f"{verb} {path}" for verb in map(str.upper, operations) if verb not in mentions]
    assert missing == []


def test_every_setting_is_documented():
    assert unmentioned(f"LOGITD_{name.upper()}" for name in Settings.model_fields) == []


@pytest.mark.parametrize("options", [TrainOptions, PredictOptions, EvaluateOptions])
def test_every_option_is_documented(options):
    assert unmentioned(options.model_fields) == []


def stated_defaults(page):
    """The `Default` cell of each name that heads a row of the page's tables."""
    found, column = {}, None
    for line in (ROOT / "docs" / page).read_text().splitlines():
        cells = [cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
        if not cells or "Default" in cells:
            column = cells.index("Default") if cells else None
        elif column:
            for name in re.findall(r"`(\w+)`", cells[0]):
                found.setdefault(name, []).append(cells[column])
    return found


def value_of(cell):
    """What a cell states: None if it is blank or says in words how the service chooses."""
    if size := re.fullmatch(r"(\d+) ([MG])iB", cell):
        return int(size[1]) << {"M": 20, "G": 30}[size[2]]
    with suppress(ValueError):
        return json.loads(cell.strip("`"))
    return word[1] if (word := re.fullmatch(r"`([^`]+)`", cell)) else None


def default_of(field):
    return None if field.is_required() or field.default in ((), [], "") else field.default


def test_the_settings_defaults_are_those_documented():
    stated = {name: value_of(cell) for name, (cell,) in stated_defaults("settings.md").items()}
    fields = Settings.model_fields.items()
    assert stated == {f"LOGITD_{name.upper()}": default_of(field) for name, field in fields}


@pytest.mark.parametrize("options", [TrainOptions, PredictOptions])
def test_the_options_defaults_are_those_documented(options):
    stated = stated_defaults("data.md")
    wrong = {
        name: (default_of(field), stated.get(name))
        for name, field in options.model_fields.items()
        if default_of(field) not in map(value_of, stated.get(name, [""]))
    }
    assert wrong == {}


def test_every_notice_is_documented():
    assert unmentioned(get_args(NoticeCode)) == []


def test_readme_lists_every_page():
    assert [page.name for page in DOCS if f"(docs/{page.name})" not in README.read_text()] == []


def test_links_lead_to_files():
    links = [
        page.parent / target
        for page in PAGES
        for target in re.findall(r"\]\((?!\w+:)([^)#]+)", page.read_text())
    ]
    assert links
    assert [link for link in links if not link.exists()] == []

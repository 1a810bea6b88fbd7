"""The manual names everything that a user can reach, and its links lead somewhere."""

import re
from typing import get_args

import pytest

from app.schemas.predict import PredictOptions
from app.schemas.train import EvaluateOptions, TrainOptions
from app.settings import Settings
from core.notices import NoticeCode
from tests.project.manual import DOCS, PAGES, README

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

"""The real tritonclient and kserve clients, unchanged and at their defaults."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

from tests.edge import models

HERE = Path(__file__).parent
GIVEN = os.environ.get("LOGITD_TEST_CLIENTS_PYTHON")
PYTHON = Path(GIVEN or HERE.parents[1] / ".venv/clients/bin/python")

pytestmark = pytest.mark.skipif(
    not GIVEN and not PYTHON.exists(),
    reason="tritonclient and kserve are not installed; see tests/clients/requirements.txt",
)


@pytest.fixture(scope="module")
def known(service):
    return {
        "matrix": models.numeric(service.client, name="clients-numeric"),
        "columns": models.mixed(service.client, name="clients-mixed"),
    }


@pytest.fixture(scope="module")
def answers(service, known):
    given = json.dumps([service.url, known["matrix"].rows, known["columns"].rows])
    env = os.environ | {"no_proxy": "127.0.0.1"}
    return json.loads(
        subprocess.check_output([PYTHON, HERE / "drive.py"], input=given, text=True, env=env)
    )


@pytest.mark.parametrize(
    ("library", "form"),
    [("triton", form) for form in ("binary", "version", "gzip", "json", "columns")]
    + [("kserve", form) for form in ("binary", "json", "columns")],
)
def test_inference(answers, known, library, form):
    model = known["columns" if form == "columns" else "matrix"]
    labels, probabilities = answers[library][form]
    assert labels == model.predictions
    assert_allclose(probabilities, model.probabilities, atol=1e-6)


def test_kserve_v1(answers, known):
    assert answers["kserve"]["v1"]["predictions"] == known["matrix"].predictions


def test_health_and_errors(answers):
    assert answers["triton"]["health"] == [True] * 5
    assert answers["kserve"]["health"] == [True] * 6
    assert "nobody" in answers["triton"]["error"]

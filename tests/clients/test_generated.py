"""Clients generated from /openapi.json, with each generator at its defaults."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from tests.edge import models

SOURCES = Path(__file__).with_name("generated")
HOME = Path(__file__).parents[2] / ".venv/generators"
NODE_BIN = HOME / "node_modules/.bin"

pytestmark = pytest.mark.skipif(
    not NODE_BIN.exists(), reason="the client generators need tests/clients/generated/install"
)


@pytest.fixture(scope="module")
def known(service):
    """The rows to send, and scikit-learn's probabilities for them."""
    numeric, mixed = models.numeric(service.client), models.mixed(service.client)
    frame = pd.DataFrame(mixed.rows)
    rows = {
        "vectors": numeric.rows,
        "vector_labels": numeric.labels,
        "records": mixed.rows,
        "record_labels": mixed.labels,
        "csv": frame.to_csv(index=False),
        "split": frame.to_dict("split", index=False),
        "lists": frame.to_dict("list"),
    }
    vectors, records = (pytest.approx(m.probabilities[:, 1], abs=1e-6) for m in (numeric, mixed))
    vector, record = (pytest.approx(m.probabilities[:1, 1], abs=1e-6) for m in (numeric, mixed))
    answers = {"vectors": vectors, "vector": vector, "records": records, "record": record}
    return json.dumps(rows), answers | {
        "split": records,
        "lists": records,
        "refusal": "model_not_found",
    }


@pytest.fixture
def run(client, tmp_path):
    """Runs a command in a folder that holds the service's description and the callers' programs."""
    shutil.copytree(SOURCES, tmp_path, dirs_exist_ok=True)
    (tmp_path / "openapi.json").write_bytes(client.get("/openapi.json").content)
    (tmp_path / "node_modules").symlink_to(HOME / "node_modules")
    env = os.environ | {"PATH": f"{HOME}/bin:{os.environ['PATH']}", "no_proxy": "127.0.0.1"}

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    return run


def test_openapi_python_client(service, known, run):
    options = ["--path", "openapi.json", "--meta", "none", "--output-path", "generated"]
    done = run("openapi-python-client", "generate", *options)
    # It sends files as uploads only. Nothing else may be left out.
    complaints = done.stdout + done.stderr
    assert complaints.count("WARNING") == complaints.count("Unsupported content type")
    assert "Unable to" not in complaints

    rows, expected = known
    same_rows = dict.fromkeys(["dictionaries", "copy", "upload"], expected["records"])
    assert json.loads(run("python", "drive.py", service.url, rows).stdout) == expected | same_rows


def test_openapi_typescript(service, known, run):
    run(NODE_BIN / "openapi-typescript", "openapi.json", "--output", "generated.d.ts")
    options = ["--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2022"]
    run(NODE_BIN / "tsc", *options, "drive.mts")
    rows, expected = known
    assert json.loads(run("node", "drive.mjs", service.url, rows).stdout) == expected

"""Every ```sh block in the README and the manual runs as written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.project.manual import PAGES, ROOT
from tests.running import running

BLOCK = re.compile(r"^ *```sh\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
ERROR_CODE = re.compile(r'"error": ?\{\s*"code": ?"(\w+)"')
END_OF_BLOCK = "--- end of block ---"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_shell_blocks_run(page, tmp_path):
    _, *pieces = BLOCK.split(page.read_text())
    blocks, following_texts = pieces[::2], pieces[1::2]
    folder = shutil.copytree(ROOT / "examples", tmp_path / "examples")
    with running() as service:
        script = f"echo '{END_OF_BLOCK}'\n".join(blocks)
        script = script.replace("localhost:8000", service.url.removeprefix("http://"))
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        done = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", script],
            cwd=folder,
            env=os.environ | {"PATH": path, "LOGITD_URL": service.url, "no_proxy": "127.0.0.1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    # curl succeeds on an error reply, so an error passes only where the page goes on to show it.
    outputs = done.stdout.split(END_OF_BLOCK)
    for block, output, text in zip(blocks, outputs, following_texts, strict=True):
        for code in ERROR_CODE.findall(output):
            assert code in block + text.partition("\n#")[0], block + output


def test_example_files_are_what_their_script_writes(tmp_path):
    subprocess.run(
        [sys.executable, shutil.copy(ROOT / "examples/generate.py", tmp_path)], check=True
    )
    written = {path.name: path.read_bytes() for path in tmp_path.glob("*.csv")}
    assert written == {path.name: path.read_bytes() for path in ROOT.glob("examples/*.csv")}


def test_churn_example_needs_no_rescue(client):
    with (ROOT / "examples/churn.csv").open("rb") as file:
        card = client.post("/train?target=churned", files={"file": file}).json()
    assert card["fit"]["converged"]
    assert [(notice["code"], notice["columns"]) for notice in card["notices"]] == [
        ("dropped_column", ["customer_id"])
    ]

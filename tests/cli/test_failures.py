import socket
import stat
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.running import running


@contextmanager
def answering(reply):
    """The URL of a server that sends these bytes to one request, and hangs up."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(reply)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"


def test_with_no_service_it_says_how_to_start_one(logitd):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://me:secret@127.0.0.1:{reserved.getsockname()[1]}"
        said = logitd("--url", url, "train", "exams.csv", "--target", "admitted", status=3).stderr
    assert "logitd serve" in said
    assert "secret" not in said


def test_another_kind_of_server_is_told_apart(logitd):
    with answering(b"HTTP/1.0 404 Not Found\r\n\r\n<html>") as url:
        assert "not as logitd does" in logitd("models", "--url", url, status=3).stderr


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("train exams.csv --target admited", 1, "admitted"),
        ("train exams.csv --target admitted --l2 much", 1, "l2"),
        ("train exams.csv", 1, "add --target COLUMN"),
        ("predict nothing new.csv", 5, "no model 'nothing'; `logitd models`"),
        ("predict nothing new.csv --explain -o out.csv", 2, ".json"),
        ("train absent.csv --target y", 2, "cannot read absent.csv"),
        ("train --target y", 2, "FILE"),
        ("models --url ftp://127.0.0.1", 2, "--url"),
        ("predict nothing new.csv -o new.csv", 2, "destroy the input"),
        ("predict nothing new.csv -o absent/out.json", 2, "cannot write"),
        ("evaluate ../healthz new.csv", 5, ""),
    ],
)
def test_a_failure_has_its_exit_code_and_one_line(logitd, words, status, said):
    error = logitd.json(*words.split(), status=status)["error"]
    assert said in error["message"]
    assert "\n" not in error["message"]


def test_a_fit_that_did_not_converge_is_shown_but_is_no_success(logitd):
    words = "train exams.csv --target admitted --solver gd --max-iter 1"
    assert logitd.json(*words.split(), status=6)["fit"]["converged"] is False


def test_an_output_file_changes_only_on_success(logitd, churn):
    output = logitd.folder / "out.json"
    output.write_text("precious")
    output.chmod(0o600)
    before = set(logitd.folder.iterdir())
    logitd("predict", churn, "exams.csv", "-o", "out.json", status=1)
    with answering(b"HTTP/1.0 200 OK\r\ncontent-length: 99\r\n\r\nhalf") as url:
        logitd("export", churn, "-o", "out.json", "--url", url, status=3)
    assert output.read_text() == "precious"
    logitd("export", churn, "-o", "out.json")
    assert output.read_text().startswith("{")
    assert stat.S_IMODE(output.stat().st_mode) == 0o600
    assert set(logitd.folder.iterdir()) == before


def test_a_service_with_keys_that_refuses_before_the_upload_ends(logitd):
    (logitd.folder / "large.csv").write_bytes(b"1,0\n" * 8_000_000)
    with running(api_keys="a-key-for-this-test", max_train_bytes=1000) as service:
        words = ("train", "large.csv", "--target", "x2", "--url", service.url)
        assert "LOGITD_API_KEY" in logitd(*words, status=4).stderr
        refused = logitd(*words, status=1, LOGITD_API_KEY="a-key-for-this-test")
        assert "LOGITD_MAX_TRAIN_BYTES" in refused.stderr

        service.client.headers["authorization"] = "Bearer a-key-for-this-test"
        document = {"classes": [0, 1], "features": ["a"], "coefficients": [[0, 1]]}
        card = service.client.post("/models", json=document).json()
        page = service.client.get(card["links"]["report"]).text
        assert "Authorization: Bearer $LOGITD_API_KEY" in page
        assert "a-key-for-this-test" not in page


def test_serve_names_a_bad_setting_and_flags_override_variables(logitd):
    said = logitd("serve", "--port", "0", status=2, LOGITD_PORT="x", LOGITD_WORKERS="0").stderr
    assert said.startswith("logitd: LOGITD_WORKERS: ")
    assert said.count("\n") == 1


def test_a_breaking_change_names_the_flag_that_accepts_it(logitd, client, churn):
    client.put("/names/cli-breaks", json={"model_id": churn})
    words = ("train", "exams.csv", "--target", "admitted", "--name", "cli-breaks")
    assert "--force" in logitd(*words, status=1).stderr
    assert logitd.json(*words, "--force")["version"] == 2

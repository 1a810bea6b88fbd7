import csv
import gzip
import re
import signal

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from tests.formats.saving import workbook

EXAMS = ("train", "exams.csv", "--target", "admitted")


def test_from_a_file_to_scores_and_a_report(logitd, client):
    trained = logitd("train", "churn.csv", "--target", "churned", "--name", "cli", "--inference")
    card = client.get("/models/cli").json()
    assert f"{card['model_id']} is cli:1" in trained.stdout
    assert re.search(rf"\nage +{card['coefficients'][0][1]:.5g} ", trained.stdout)
    assert "dropped_column" in trained.stdout
    assert trained.stderr == ""

    logitd("predict", "cli", "new.csv", "-o", "scored.csv", "--keep", "customer_id")
    scored = list(csv.DictReader((logitd.folder / "scored.csv").read_text().splitlines()))
    upload = {"file": (logitd.folder / "new.csv").read_bytes()}
    expected = client.post("/predict?model_id=cli", files=upload).json()
    assert [row["prediction"] for row in scored] == expected["predictions"]
    assert scored[0]["customer_id"] == "C01001"
    assert logitd.json("predict", "cli:1", "new.csv") == expected

    evaluated = logitd("evaluate", "cli", "churn.csv").stdout
    assert f"{card['metrics']['training']['auc']:.4f}" in evaluated
    assert re.search(rf"{card['model_id']} +cli:1 ", logitd("models").stdout)
    logitd("report", "cli", "-o", "cli.html")
    assert (logitd.folder / "cli.html").read_bytes() == client.get("/models/cli/report").content


def test_options_reach_the_fit_from_a_gzipped_file_or_a_pipe(logitd):
    content = (logitd.folder / "exams.csv").read_bytes()
    (logitd.folder / "exams.csv.gz").write_bytes(gzip.compress(content))
    rows = np.loadtxt(logitd.folder / "exams.csv", delimiter=",", skiprows=1)
    peer = LogisticRegression(C=1 / 30, solver="newton-cholesky", tol=1e-12)
    peer.fit(rows[:, :2], rows[:, 2] == 0)
    options = ("--target", "admitted", "--l2", "30", "--no-standardize", "--positive", "0")
    for card in (
        logitd.json("train", "exams.csv.gz", *options),
        logitd.json("train", "-", "--format", "tsv", *options, input=content.replace(b",", b"\t")),
    ):
        assert card["coefficients"][0] == pytest.approx([*peer.intercept_, *peer.coef_[0]], 1e-4)


def test_export_then_import(logitd, churn):
    document = logitd("export", churn).stdout
    copy = logitd.json("import", "-", "--name", "cli-copy", input=document.encode())
    assert (copy["name"], copy["version"]) == ("cli-copy", 1)
    assert logitd("export", "cli-copy").stdout == document
    listed = logitd.json("models", "--all")
    assert {churn, copy["model_id"]} <= {model["model_id"] for model in listed["models"]}


def test_summaries_of_large_and_imported_models_are_short(logitd, client):
    document = {
        "classes": list(range(20)),
        "multiclass": "ovr",
        "features": [f"word{n}" for n in range(500)],
        "coefficients": [list(range(501))] * 20,
    }
    summary = logitd("models", client.post("/models", json=document).json()["model_id"]).stdout
    assert "first of 501 terms" in summary
    assert summary.count("\n") < 80


def test_a_long_summary_ranks_columns_in_place_of_terms(logitd, client):
    rows = [{"town": f"t{n % 97}", "seconds": n * 100, "y": n > 500} for n in range(1000)]
    card = client.post(
        "/train", json={"features": rows, "target": "y", "l2": 1, "standardize": True}
    ).json()
    summary = logitd("models", card["model_id"]).stdout
    assert re.search(
        rf"importance\nseconds +#{{20}} +{card['importance'][0]['value']:.4f}\ntown ", summary
    )
    assert "town=" not in summary
    assert "99 terms" in summary


def test_predict_says_how_many_rows_have_notices(logitd, churn):
    text = (logitd.folder / "churn.csv").read_text()
    assert logitd("predict", churn, "churn.csv").stderr == ""
    (logitd.folder / "odd.csv").write_text(text.replace(",basic,", ",gold,", 3))
    assert "3 of 1,000 rows" in logitd("predict", churn, "odd.csv", "-o", "out.csv").stderr


def test_an_output_holds_what_its_name_says(logitd, churn):
    frame = pd.read_csv(logitd.folder / "new.csv", dtype=str)
    frame.loc[1, frame.columns[frame.iloc[1].str.isdigit().fillna(False)][0]] = "many"
    (logitd.folder / "new.xlsx").write_bytes(
        workbook(data=[list(frame), *frame.fillna("").to_numpy().tolist()])
    )
    flags = ("--keep", "customer_id", "--reasons", "1", "--on-error", "report")
    done = logitd("predict", churn, "new.xlsx", "-o", "out.parquet", *flags)
    assert "1 of the rows could not be scored" in done.stderr
    scored = pd.read_parquet(logitd.folder / "out.parquet")
    assert scored["customer_id"].tolist() == frame["customer_id"].tolist()
    assert scored.index[scored["reason_1"].isna()].tolist() == [1]
    assert ".parquet" in logitd("predict", churn, "new.csv", "-o", "out.xlsx", status=2).stderr


def test_ctrl_c_cancels_the_job(logitd, client):
    endless = ("--solver", "gd", "--learning-rate", "1e-9", "--max-iter", "1000000000")
    with logitd.on_terminal(*EXAMS, *endless) as (process, read):
        screen = read(until=b"iteration")
        assert "uploading" in screen
        assert "fitting" in screen
        process.send_signal(signal.SIGINT)
        job_id = re.search(r"job (\w+) was cancelled", read())[1]
        assert process.wait() == 130
    assert client.get(f"/jobs/{job_id}").json()["status"] == "cancelled"


def test_ctrl_c_in_a_pipeline_trains_nothing_on_the_rows_so_far(logitd, client):
    words = ("train", "-", "--target", "admitted", "--name", "cli-cut")
    with logitd.on_terminal(*words) as (process, read):
        read(until=b"uploading")
        process.stdin.write((logitd.folder / "exams.csv").read_bytes())
        process.send_signal(signal.SIGINT)
        process.stdin.close()
        assert "no model was saved" in read()
        assert process.wait() == 130
    assert client.get("/models/cli-cut").status_code == 404


def test_users_text_cannot_command_the_terminal(logitd):
    evil = "\x1b]0;title\x07\x9b2J[red]"
    rows = "".join(f"{n % 5},1,{evil}{n % 2}\n" for n in range(20))
    (logitd.folder / "evil.csv").write_text(f"a{evil},b{evil},y\n{rows}")
    summary = logitd("train", "evil.csv", "--target", "y", "--name", "cli-evil").stdout
    with logitd.on_terminal("predict", "cli-evil", "evil.csv") as (_, read):
        screen = read()
    for shown in (summary, screen):
        assert "\\u001b]0;title\\u0007\\u009b2J[red]" in shown
        assert not re.search("\x1b]|\x07|\x9b", shown)
    assert evil in logitd("predict", "cli-evil", "evil.csv").stdout


def test_on_a_terminal_the_report_goes_to_a_new_file(logitd, churn):
    for status in (0, 2):
        with logitd.on_terminal("report", churn) as (process, read):
            assert f"{churn}-report.html" in read()
            assert process.wait() == status
    assert (logitd.folder / f"{churn}-report.html").read_text().startswith("<!doctype html>")

import html
import json
import os
import re
import subprocess

import numpy as np
import pytest

from tests.report.samples import HOSTILE, SAMPLES


def report(client, card):
    reply = client.get(f"/models/{card['model_id']}/report")
    assert reply.status_code == 200, reply.text
    return reply.text


def words(page):
    return " ".join(
        html.unescape(
            re.sub(r"<style>.*</style>|<[^>]+>", " ", page.replace("<wbr>", ""), flags=re.S)
        ).split()
    )


def run_curl_line(page, folder):
    line = html.unescape(re.search(r"<pre>(.*)</pre>", page, re.S)[1])
    env = {"PATH": os.environ["PATH"]}
    done = subprocess.run(
        ["bash", "-c", line], cwd=folder, env=env, capture_output=True, check=True
    )
    return json.loads(done.stdout)


@pytest.mark.parametrize("sample", SAMPLES)
def test_every_page_is_whole_small_and_has_a_curl_line_that_works(
    client, trained, sample, tmp_path
):
    card = trained(sample)
    page = report(client, card)
    for part in ("effects", "roc", "calibration", "confusion", "cost"):
        assert f'id="{part}"' in page
    assert ('id="boundary"' in page) == (sample not in ("hostile", "wide", "flexible"))
    assert len(page) < 200_000
    assert not re.search(r"\b(nan|inf|None)\b", page)
    reply = run_curl_line(page, tmp_path)
    assert (reply["model_id"], reply["notices"]) == (card["model_id"], [])
    assert not list(tmp_path.iterdir())


def test_odds_ratios_and_intervals_are_the_cards(client, trained):
    card = trained("straight")
    text = words(report(client, card))
    slope, error = card["coefficients"][0][1], card["inference"]["std_errors"][0][1]
    for step, lead in ((100, "exam for 100 more"), (1, "per unit")):
        expected = [step * (slope + z * error) for z in (0, -1.96, 1.96)]
        shown = re.search(rf"{lead} (\S+) \((\S+) to (\S+)\)", text).groups()
        assert np.log(np.array(shown, float)) == pytest.approx(expected, rel=0.03)


def test_it_opens_with_the_cards_ranking_in_proportion(client, trained):
    card = trained("straight")
    first = re.search(r"<section.*?</section>", report(client, card), re.S)[0]
    (one, most), (other, less) = (entry.values() for entry in card["importance"])
    assert f"{one} ±{most:.3f} {other} ±{less:.3f}" in words(first)
    assert re.findall(r'rect width="(.*?)%"', first) == ["100.0", f"{100 * less / most:.1f}"]


def test_it_says_which_rows_the_figures_are_from(client, trained):
    for sample, key, tag in (
        ("straight", "training", "training data"),
        ("curved", "cross_validated", "cross-validated"),
    ):
        card = trained(sample)
        text = words(report(client, card))
        assert f"AUC {tag} {card['metrics'][key]['auc']:.3f}" in text
        assert all(f"{chart} {tag}" in text for chart in ("ROC curve", "Confusion matrix"))
    assert "inference=true" in text


def test_users_text_stays_text(client, trained):
    reply = client.get(f"/models/{trained('hostile')['model_id']}/report")
    assert "<script" not in reply.text
    assert "<b>same" not in reply.text
    assert HOSTILE in words(reply.text)
    assert "Some columns were left out" in reply.text
    assert reply.headers["content-security-policy"].startswith("default-src 'none'")


def test_the_strongest_of_many_terms_are_shown(client, trained):
    card = trained("wide")
    strongest = card["terms"][1 + np.abs(card["coefficients"][0][1:]).argmax()]
    text = words(report(client, card))
    assert f"Coefficient {strongest} " in text
    assert "largest 30 of 50,000 terms" in text


def test_no_training_value_is_kept(client, trained):
    card = trained("straight")
    exported = client.get(f"/models/{card['model_id']}/export").text
    kept = np.array(re.findall(r"-?\d+\.\d+(?:e-?\d+)?", exported), float)
    rows = SAMPLES["straight"]()["features"]
    scores = client.post("/predict", json={"model_id": card["model_id"], "features": rows}).json()
    private = np.append(rows, scores["probabilities"])
    assert not np.isclose(kept[:, None], private, rtol=1e-9, atol=0).any()


@pytest.mark.parametrize(
    "document",
    [
        {"classes": [False, True], "features": ["a", "b"], "coefficients": [[1, 900, -1e200]]},
        {"classes": [0, 1], "features": ["a"], "coefficients": [[0, 0]], "threshold": 1},
        {
            "classes": list(range(300)),
            "multiclass": "ovr",
            "features": [{"name": "a", "type": "category", "levels": ["u", "v"]}],
            "coefficients": [[0, 1, -1]] * 300,
        },
    ],
)
def test_imported_models_have_a_report(client, document, tmp_path):
    page = report(client, client.post("/models", json=document).json())
    assert "fitted elsewhere" in page
    assert len(page) < 50_000
    assert len(run_curl_line(page, tmp_path)["predictions"]) == 1


def test_counts_at_the_edge_of_a_float_can_be_drawn(client, trained):
    document = client.get(f"/models/{trained('straight')['model_id']}/export").json()
    document["metrics"]["training"]["confusion_matrix"][0][0] = 1e308
    assert "1e+308" in report(client, client.post("/models", json=document).json())


def test_many_classes_and_dates(client):
    days = np.datetime64("2024-01-01") + np.arange(600)
    rows = [{"day": str(day), "size": n % 17, "y": f"k{n // 5}"} for n, day in enumerate(days)]
    card = client.post("/train", json={"features": rows, "target": "y", "l2": 1}).json()
    text = words(report(client, card))
    assert "Commonest confusions" in text
    assert "110 more" in text
    assert re.search(r"Decision boundary training data 202\d-\d\d-\d\d", text)


def test_options_in_a_notice_are_set_as_code_and_a_flags_example_is_a_flag(client):
    rows = [{"`id`": f"c{n}", "old": int(n % 7 == 0), "y": n % 2} for n in range(70)]
    page = report(client, client.post("/train", json={"features": rows, "target": "y"}).json())
    assert "<code>include</code>" in page
    assert "'`id`'" in words(page)
    assert '{"old": 0}' in words(page)


def test_it_does_not_advise_inference_that_would_be_refused(client):
    body = {"features": [[n] for n in range(30)], "labels": [n // 10 for n in range(30)]}
    assert client.post("/train", json=body | {"inference": True}).status_code == 422
    assert "inference=true" not in report(client, client.post("/train", json=body).json())


def test_an_odds_ratio_above_one_is_marked_to_the_right(client):
    rows = [[0, 0], [1, 0], [0, 1]] * 4
    body = {"features": rows, "labels": [0, 1, 0] * 2 + [1, 1, 0] + [1, 0, 1]}
    card = client.post("/train", json=body | {"feature_names": ["helps", "harms"]}).json()
    mark = r'<th>(helps|harms) .*?<circle class="dot" cx="([\d.]+)%"'
    places = dict(re.findall(mark, report(client, card), re.S))
    assert float(places["harms"]) < 50 < float(places["helps"])

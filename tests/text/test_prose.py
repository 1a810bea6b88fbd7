"""Prose over HTTP, against scikit-learn on n-grams that are made here."""

import json
import random
import re
import subprocess
import sys
import unicodedata
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import hstack
from scipy.special import logit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from app.documents.packing import unpack
from app.formats.json_lines import CHUNK_BYTES
from app.tables.scoring import table_from_columns, table_from_rows
from tests.service.fits import fresh_name, refusal
from tests.service.test_documents import ODD_VALUES, damage, places
from tests.text.messages import LANGUAGES, fitted, messages, scored, send, types


def with_columns(frame, seed):
    random = np.random.default_rng(seed)
    billing = (frame["topic"] == "billing").to_numpy()
    return frame.with_columns(
        age=(random.normal(size=len(frame)) + 0.5 * billing).round(2),
        plan=random.choice(["basic", "pro"], len(frame)),
    )


FRAME, FRESH = with_columns(messages(500), 0), with_columns(messages(100, 1), 1)
FRAME[0, "note"] = "Dear Zebulon Quixley, my invoice is wrong again and again."


@pytest.fixture(scope="module")
def card(service):
    return fitted(service.client, FRAME, target="topic", folds=2)


def ngrams(text):
    words = re.findall(r"\w+|\S", text.lower())
    padded = [f" {word} " for word in words]
    pieces = [w[at : at + n] for w in padded for n in (3, 4) for at in range(len(w) - n + 1)]
    pieces = [f"piece:{piece}" for piece in pieces if piece[0] + piece[-1] != "  "]
    return [*words, *map(" ".join, pairwise(words)), *pieces]


@pytest.mark.parametrize("topics", [2, 3])
def test_the_fit_is_scikit_learns(client, topics):
    frame, fresh = (with_columns(messages(300, seed, topics=topics), seed) for seed in (0, 1))
    weights = np.arange(300) % 3 + 0.5
    card = fitted(
        client, frame.with_columns(w=weights), target="topic", weight="w", l2=0.5, exclude="plan"
    )
    tfidf = TfidfVectorizer(analyzer=ngrams, min_df=5, sublinear_tf=True, smooth_idf=False)
    tfidf.fit(frame["note"])
    known, new = (
        hstack([tfidf.transform(f["note"]), f["age"].to_numpy()[:, None]]) for f in (frame, fresh)
    )
    peer = LogisticRegression(C=2, tol=1e-10, solver="newton-cg").fit(
        known, frame["topic"], weights
    )
    reply = send(client, "/predict", fresh, model_id=card["model_id"]).json()
    expected = peer.predict_proba(new)
    if topics == 2:
        np.testing.assert_allclose(reply["probabilities"], expected[:, 1], atol=2e-4)
    else:
        np.testing.assert_allclose(reply["class_probabilities"], expected, atol=2e-4)


@pytest.mark.parametrize("language", LANGUAGES)
def test_any_script_is_learnt_unasked(client, language):
    card = fitted(client, messages(300, 0, language), target="topic")
    assert types(card) == {"note": "text"}
    judged = send(client, card["links"]["evaluate"], messages(200, 1, language)).json()
    assert judged["accuracy"] > 0.9
    page = client.get(card["links"]["report"]).text.replace("<wbr>", "")
    listed = re.findall("<th>(.*?)</th>", re.search("For billing.*?</table>", page, re.DOTALL)[0])
    telling = unicodedata.normalize("NFKC", LANGUAGES[language][2]["billing"])
    assert sum(word.strip("*") in telling for word in listed) >= 3


def test_the_card_is_short_and_the_document_names_nothing_rare(client, card):
    assert types(card) == {"note": "text", "age": "number", "plan": "category"}
    assert [entry["column"] for entry in card["importance"]] == ["note", "age", "plan"]
    assert card["metrics"]["cross_validated"]["accuracy"] > 0.9
    assert len(card["terms"]) == 1 + 200 + 1 + 2
    document = client.get(card["links"]["export"])
    assert not re.search("zeb|quix|dear", document.text, re.IGNORECASE)
    copy = client.post("/models", content=document.content).json()
    assert client.get(copy["links"]["export"]).content == document.content


def test_explanations_add_up_and_give_the_importance(client, card):
    reply = scored(client, card, FRAME.to_dicts(), explain=True).json()
    parts = pl.DataFrame([row["contributions"] for row in reply["explanations"]])
    total = reply["explanations"][0]["baseline"] + parts.sum_horizontal().to_numpy()
    assert total == pytest.approx(logit(reply["probabilities"]))
    assert parts["note"].mean() == pytest.approx(0, abs=1e-9)
    assert parts["note"].std(0) == pytest.approx(card["importance"][0]["value"])


@pytest.fixture(scope="module")
def model(service, card):
    return unpack(service.client.get(card["links"]["export"]).content)


@given(st.lists(st.text() | st.sampled_from(FRESH["note"].to_list()), min_size=2, max_size=5))
def test_one_message_scores_as_it_does_among_others(model, notes):
    rest = {"age": 1, "plan": "pro"}
    columns = {"note": notes} | {name: [value] * len(notes) for name, value in rest.items()}
    together = model.scores(table_from_columns(columns, model.encoding))[0][0]
    rows = [table_from_rows([rest | {"note": note}], model.encoding) for note in notes]
    assert [model.scores(row)[0].item() for row in rows] == together.tolist()


def test_callers_who_left_the_column_out_still_can(client):
    name, rest = fresh_name(), FRESH.drop("note")
    fitted(client, FRAME, target="topic", name=name, inference=True)
    card = fitted(client, FRAME, target="topic", name=name)
    assert card["version"] == 2
    reply = scored(client, card, rest.to_dicts(), explain=True).json()
    assert [notice["code"] for notice in reply["notices"]] == ["missing_value"]
    assert reply["explanations"][0]["contributions"]["note"] == pytest.approx(0)
    assert (
        scored(client, card, rest.row(0, named=True)).json()["probabilities"]
        == reply["probabilities"][:1]
    )
    for format in ("csv", "ndjson", "parquet"):
        other = send(client, "/predict", rest, format, model_id=name).json()
        assert other["probabilities"] == reply["probabilities"]
    assert refusal(scored(client, card, rest.to_dicts(), strict=True)) == (422, "missing_value")


def test_prose_counts_when_it_starts_late_in_json_lines(client, card):
    rest, note = {"age": 1, "plan": "pro"}, {"note": "my parcel is late"}
    lines = [rest | {"filler": "x" * CHUNK_BYTES}, rest, rest | note]
    body = {"file": ("rows.jsonl", "\n".join(map(json.dumps, lines)))}
    reply = client.post("/predict", params={"model_id": card["model_id"]}, files=body).json()
    assert reply["probabilities"] == scored(client, card, lines).json()["probabilities"]


def test_a_model_of_prose_alone_needs_it(client):
    card = fitted(client, messages(100), target="topic")
    assert refusal(scored(client, card, {"nite": "A misspelt key."})) == (422, "missing_column")


def test_a_blank_that_training_had_is_a_term(client):
    notes = pl.when(pl.col("topic") == "billing", pl.col("age") > 0).then(None).otherwise("note")
    card = fitted(client, FRAME.with_columns(note=notes), target="topic")
    assert "note is missing" in card["terms"]
    reply = scored(client, card, [{"age": 0, "plan": "pro", "note": n} for n in (None, " ")]).json()
    assert (reply["predictions"], reply["notices"]) == (["billing"] * 2, [])


@pytest.mark.parametrize(
    "options", [{"text": "note", "target": "topic"}, {"formula": "topic ~ text(note)"}]
)
def test_short_labels_can_be_made_prose(client, options):
    frame = FRAME.select("topic", note=pl.col("topic").str.slice(0, 4) + " desk")
    assert types(fitted(client, frame, target="topic")) == {"note": "category"}
    card = fitted(client, frame, **options)
    assert types(card) == {"note": "text"}
    assert scored(client, card, {"note": "BILL office"}).json()["predictions"] == ["billing"]


def test_with_flexible_and_many_classes(client):
    frame, fresh = (with_columns(messages(400, seed, topics=3), seed) for seed in (0, 1))
    for options, scheme in ({"flexible": True}, "softmax"), ({"multiclass": "ovr"}, "ovr"):
        card = fitted(client, frame, target="topic", **options)
        assert (card["multiclass"], types(card)["note"]) == (scheme, "text")
        assert send(client, card["links"]["evaluate"], fresh).json()["accuracy"] > 0.9


def test_a_column_with_no_common_ngram_is_left_out(client):
    frame = FRAME[:60].with_columns(note=pl.Series([chr(0x4E00 + at) for at in range(60)]))
    card = fitted(client, frame, target="topic", text="note")
    assert list(types(card)) == ["age", "plan"]
    assert card["notices"][1]["columns"] == ["note"]


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"text": "note", "inference": True}, "leave out inference"),
        ({"text": "notes"}, "'notes'"),
        ({"formula": "topic ~ note * age"}, "cannot be in a product"),
        ({"formula": "topic ~ log(note)"}, "is no number"),
        ({"formula": "topic ~ s(note)"}, "does not suit"),
    ],
)
def test_what_prose_cannot_do(client, options, named):
    reply = send(client, "/train", FRAME, target="topic", **options)
    assert reply.status_code == 422
    assert named in reply.json()["error"]["message"]


def test_a_damaged_document_never_earns_a_500(client):
    lists = {"tags": [["a"], ["b"]] * 20, "vector": [[1, 2], [3, 5], [0, 0], [2, 1]] * 10}
    frame = messages(40).with_columns(**{name: pl.Series(v) for name, v in lists.items()})
    card = fitted(client, frame, "parquet", target="topic")
    document, pick = client.get(card["links"]["export"]).json(), random.Random(0)
    paths = [
        p for p in places(document) if p[:1] in [("groups",), ("features",)] and not any(p[3:])
    ]
    for path in pick.choices(paths, k=25):
        body = json.dumps(damage(document, path, pick.choice(ODD_VALUES)))
        if (reply := client.post("/models", content=body)).status_code == 201:
            assert client.get(reply.json()["links"]["report"]).status_code == 200
            reply = scored(client, reply.json(), frame.to_dicts(), explain=True)
        assert reply.status_code in (200, 422), path


def test_a_message_is_scored_without_polars_or_scipy(client, card):
    program = """if True:
        import sys
        from app.documents.packing import unpack
        from app.tables.scoring import table_from_rows
        model = unpack(sys.stdin.buffer.read())
        rows = [{"note": "my parcel is late", "age": 1, "plan": "pro"}]
        for count in 1, 3:
            model.predict(table_from_rows(rows * count, model.encoding), explain=True)
        assert not {"polars", "scipy"} & sys.modules.keys()"""
    document = client.get(card["links"]["export"]).content
    subprocess.run([sys.executable, "-c", program], input=document, check=True)


def test_the_report_lists_words_and_not_numbers(client):
    frame = messages(200).with_columns(
        pl.col("note") + pl.when(topic="billing").then(pl.lit(" 0800123")).otherwise(pl.lit(""))
    )
    page = client.get(fitted(client, frame, target="topic")["links"]["report"]).text
    assert "refund" in page
    assert "0800123" not in page

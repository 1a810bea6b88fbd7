"""Rows spelt as a model's training data was are read as that was, however few they are."""

import pytest

from tests.formats.reading import delimited
from tests.formats.test_served import post
from tests.running import running

SHARES = ["no"] * 3 + ["yes", "no"] + ["yes"] * 3


def trained(client, low, high, delimiter=",", **options):
    """A model that gives 0.25 at `low` and 0.75 at `high`."""
    rows = [("x", "y"), *zip([low] * 4 + [high] * 4, SHARES, strict=True)]
    body = delimited(rows, delimiter=delimiter)
    reply = post(client, "/train", body, "csv", target="y", **options)
    assert reply.status_code == 201, reply.text
    return reply.json()["model_id"]


def outcome(client, model, body, **options):
    if isinstance(body, list):
        reply = client.post("/predict", json={"model_id": model, "features": body, **options})
    else:
        reply = post(client, "/predict", body, "csv", model_id=model, **options)
    found = reply.json()
    return [round(p, 6) for p in found["probabilities"]] if reply.is_success else found["error"]


@pytest.mark.parametrize(
    ("low", "high", "delimiter", "options"),
    [
        ("0,5", "1.234", ";", {}),
        ("0.5", "1.234", ";", {}),
        ("0,5", "1,234", ",", {}),
        ("0.5", "1,234", ",", {}),
        ("1", "1.234", ",", {"decimal": ","}),
        ("1", "1.234", "\t", {"decimal": ","}),
        ("1", "1,234", ",", {"decimal": "."}),
        ("0,5", "1.234", "^", {"delimiter": "^", "decimal": ","}),
        ("31/01/2024", "01/02/2024", ",", {}),
        ("01/31/2024", "02/01/2024", ";", {}),
        ("01.02.2024", "01.03.2024 12:00", ",", {"date_format": "%m.%d.%Y"}),
        ("2024-01-02 00:00:00", "2024-02-02 00:00:00", ",", {"date_format": "%Y-%d-%m %H:%M:%S"}),
        ("24-01-15", "24-02-03", ",", {"date_format": "%y-%m-%d"}),
    ],
)
def test_any_part_of_the_training_file_reads_as_the_whole(client, low, high, delimiter, options):
    rows = [("x", "y"), *zip([low] * 4 + [high] * 4, SHARES, strict=True)]
    body = delimited(rows, delimiter=delimiter)
    card = post(client, "/train", body, "csv", target="y", **options).json()
    model = client.post("/models", content=client.get(card["links"]["export"]).content).json()
    model = model["model_id"]
    labelled = delimited([("x", "y"), (high, "yes")], delimiter=delimiter)
    for text in (labelled, delimited([("x",), (high,)], delimiter=delimiter)):
        assert outcome(client, model, text) == [0.75]
    long = delimited([("x", "y"), *[(high, "yes")] * 600], delimiter=delimiter)
    assert outcome(client, model, long) == [0.75] * 600
    judged = post(client, f"/models/{model}/evaluate", labelled, "csv").json()
    assert judged["log_loss"] == pytest.approx(0.287682, abs=1e-6)


def test_clean_rows_keep_their_meaning_for_a_model_of_decimal_commas(client):
    model = trained(client, "0,5", "1,234", ";")
    assert outcome(client, model, "id,x\na,1.234\n") == [0.75]
    assert outcome(client, model, "id\tx\na\t1.234\nb\t0.5\n") == [0.75, 0.25]
    assert outcome(client, model, [{"x": 1.234}, {"x": "0.5"}]) == [0.75, 0.25]
    assert outcome(client, model, "id;x\na;1.234\n", decimal=".") == [0.75]
    for unclear in ("id\tx\na\t1.234\n", [{"x": "1.234"}], "id;x\na;1.234\nb;0.5\n"):
        assert outcome(client, model, unclear)["code"] == "ambiguous_number"
    late = "id;x\n" + "a;1.234\n" * 600 + "b;0.5\n"
    assert outcome(client, model, late)["code"] == "ambiguous_number"


def test_a_model_of_a_clean_file_takes_no_view_of_commas(client):
    model = trained(client, "0.5", "1.234")
    assert outcome(client, model, 'id,x\na,"1,234"\nb,"0,5"\n') == [0.75, 0.25]
    assert outcome(client, model, 'id,x\na,"1,234"\n')["code"] == "ambiguous_number"


def test_dates_follow_the_model_in_every_form(client):
    model = trained(client, "31/01/2024", "01/02/2024")
    for body in ("01/02/2024\n", "x\n2024-02-01\n", [["01/02/2024"]], [{"x": "1/2/24"}]):
        assert outcome(client, model, body) == [0.75]
    reply = client.post(f"/v1/models/{model}:predict", json={"instances": [["01/02/2024"]]})
    assert reply.json()["probabilities"] == pytest.approx([0.75])
    other_order = "x\n02/01/2024\n01/31/2024\n"
    assert "does not follow '%d/%m/%Y'" in outcome(client, model, other_order)["message"]
    assert outcome(client, model, other_order, date_format="%m/%d/%Y") == [0.75, 0.25]


def test_a_model_of_a_source_has_conventions_too(tmp_path):
    rows = [("x", "y"), *zip(["0,5"] * 4 + ["1.234"] * 4, SHARES, strict=True)]
    (tmp_path / "rows.csv").write_text(delimited(rows, delimiter=";"))
    with running(data_root=str(tmp_path)) as service:
        card = service.client.post("/train", json={"source": "rows.csv", "target": "y"}).json()
        assert outcome(service.client, card["model_id"], "id;x\na;1.234\n") == [0.75]

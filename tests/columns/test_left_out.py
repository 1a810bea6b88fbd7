"""Counters, IDs and addresses are left out, and columns that only resemble them stay."""

import numpy as np
import pytest

from app.tables.training import read_training
from tests.columns.models import Trained, outcomes, table
from tests.formats.reading import LIMITS, pairs, payload

RANDOM = np.random.default_rng(0)


def left_out(body, **options):
    return read_training(payload(body), pairs({"target": "y", **options}), LIMITS).findings.left_out


def file(name, values, first=False):
    rows = len(values)
    others = {"x": RANDOM.normal(size=rows).round(3), "y": np.arange(rows) % 2}
    return table(**({name: values} | others if first else others | {name: values}))


@pytest.mark.parametrize(
    "name",
    [
        *("Id", "customerID", "USERID", "row_index", "user id", "index", "Unnamed: 0", "#"),
        *("rownames", "RowNumber", "sl_no", "Sr. No.", "S.No", "serial", "account_number"),
    ],
)
def test_distinct_whole_numbers_are_left_out_by_name(name):
    body = file(name, [7, 3, 12, 5, 9, 1])
    assert left_out(body) == [name]
    assert left_out(body, include=name) == left_out(file(name, [1, 2, 3, 1, 2, 3])) == []


@pytest.mark.parametrize(
    ("name", "values", "first", "dropped"),
    [
        ("k", np.arange(60), False, True),
        ("k", np.arange(5001, 5301), False, True),
        ("k", np.sort(RANDOM.permutation(400)[:300]), False, True),
        ("k", RANDOM.permutation(400)[:300], True, True),
        ("k", np.sort(RANDOM.permutation(2500)[:500]), False, True),
        ("seconds", np.arange(0, 6000, 10), True, False),
        ("", [1, 2, 3, 1, 2, 3], True, True),
        ("rownames", [1, 1.1, 2, 3], True, True),
        ("hours", np.arange(1, 21), True, False),
        ("X", np.arange(1, 9), True, True),
        ("...1", np.arange(1, 31), True, True),
        ("X", [7, 3, 12, 5], True, False),
        ("customer_id", [*range(500, 0, -3), 8], False, True),
        ("store_id", np.arange(300) % 200, False, False),
        ("risk_index", RANDOM.permutation(300), True, False),
        ("credit score", 300 + RANDOM.permutation(550)[:300], True, False),
        ("paid", [7, 3, 12, 5], False, False),
        ("risk_index", [7, 3, 12, 5], True, False),
        ("risk_index", RANDOM.permutation(300), False, False),
        ("year", np.arange(1900, 2020), True, False),
        ("income", np.sort(RANDOM.permutation(90_000)[:300]), True, False),
    ],
)
def test_a_counter_is_known_by_its_values(name, values, first, dropped):
    assert left_out(file(name, values, first)) == [name] * dropped


@pytest.mark.parametrize("name", ["dose", "X"])
def test_a_lone_feature_stays(name):
    assert left_out(table(**{name: range(200)}, y=np.arange(200) % 2)) == []


@pytest.mark.parametrize(("rows", "dropped"), [(10, []), (15, ["trial"])])
def test_a_short_table_of_several_features_is_no_toy(rows, dropped):
    a, b = RANDOM.normal(size=(2, rows))
    assert left_out(table(a=a, trial=range(1, rows + 1), b=b, y=np.arange(rows) % 2)) == dropped


def test_a_counter_in_a_file_sorted_by_its_label_predicts_nothing(client):
    rows = [(0, 0)] * 80 + [(1, 0)] * 20 + [(0, 1)] * 20 + [(1, 1)] * 80
    body = "".join(f"{number},{x},{y}\n" for number, (x, y) in enumerate(rows, 1))
    model = Trained(client, body, target="x3")
    assert "'x1'" in model.notice("dropped_column")
    assert model.ask([1, 0], [999, 0])["probabilities"] == pytest.approx([0.2, 0.2])
    vectors = [[number, x] for number, (x, _) in enumerate(rows)]
    card = client.post("/train", json={"features": vectors, "labels": [y for _, y in rows]}).json()
    assert card["terms"] == ["intercept", "x2"]


@pytest.mark.parametrize(
    ("values", "dropped"),
    [
        ([f"guest {n}" for n in [*range(45), 0]], True),
        ([f"{n:05}" for n in range(40)], True),
        ([f"k{n}" if n % 3 else "" for n in range(6000)], True),
        ([f"k{n % 5900}" for n in range(6000)], True),
        ([f"k{n % 3000}" for n in range(6000)], False),
        ([f"k{n}" if n % 2 else "none" for n in range(6000)], False),
        ([f"@team{n % 30}" for n in range(300)], False),
    ],
)
def test_text_that_almost_never_repeats_is_left_out(values, dropped):
    assert left_out(file("who", values)) == ["who"] * dropped


@pytest.mark.parametrize(("people", "rows"), [(45, 46), (300, 4000)])
def test_no_address_is_named_in_the_card_or_the_report(client, people, rows):
    x = RANDOM.normal(size=rows)
    body = table(to=[f"p{n % people}@mail.test" for n in range(rows)], x=x, y=outcomes(x))
    model = Trained(client, body)
    assert model.types == {"x": "number"}
    for link in ("export", "report"):
        assert "mail.test" not in client.get(model.card["links"][link]).text
    assert "to" in Trained(client, body, include="to", l2=1).types


def test_the_reports_example_names_nobody(client):
    x = RANDOM.normal(size=600)
    body = table(
        agent=[f"Agent{n % 40}" for n in range(600)],
        plan=["pro", "pro", "max"] * 200,
        y=outcomes(x),
    )
    page = client.get(Trained(client, body).card["links"]["report"]).text
    example = page[page.index("curl ") :].split("</")[0]
    assert "pro" in example
    assert "Agent" not in example

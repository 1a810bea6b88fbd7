"""Words among numbers, sentinels, two-digit years and levels get the meaning that they have."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm

from tests.columns.models import QUARTERS, Trained, outcomes, table
from tests.formats.reading import learnt, refusal, written
from tests.formats.test_served import post

AGES = np.random.default_rng(1).integers(18, 90, 120)
LABELS = outcomes(AGES)
BY_AGE = sm.Logit(LABELS, sm.add_constant(AGES)).fit(disp=0)


def with_cells(*cells, values=AGES):
    """Each cell goes on eight more rows: half are 1 for the first, a quarter for the second."""
    labels = [[1, 0] * 4, [1, 0, 0, 0] * 2][: len(cells)]
    return table(x=[*values, *np.repeat(cells, 8)], y=[*LABELS, *np.ravel(labels)])


def column(cells, **options):
    return learnt(table(x=cells, y=[1] * len(cells)), target="y", **options)["x"]


@pytest.mark.parametrize("word", ["unknown", "<5", "n.a.", "#DIV/0!"])
def test_a_word_that_recurs_among_numbers_gets_a_term(client, word):
    model = Trained(client, with_cells(word, ""))
    assert set(model.terms) == {"intercept", "x", "x is missing", f"x={word}"}
    assert model.terms["x"] == pytest.approx(BY_AGE.params[1])
    assert [model.at("x", v) for v in (word.upper(), None)] == pytest.approx([0.5, 0.25])
    assert word in model.notice("words_in_numbers")
    assert "'other' is not a number" in model.ask({"x": "other"})["error"]["message"]


def test_a_one_off_word_is_refused_however_short_the_column():
    cells = [*np.arange(9) + 0.5, "unknown"]
    assert "row 10: 'unknown' is not a number" in refusal(column, cells)
    assert column(cells, missing="Unknown")[1][-2:] == [8.5, None]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["0", "1", "2", "3+"] * 5, "category"),
        (["0", "1", "2"] * 40 + ["3+"] * 2, "category"),
        (["0", "1", "2"] * 40 + ["3+"], "category"),
        (["2", "3", "4", "5more"] * 5, "category"),
        ([*"012", "More"] * 5, "category"),
        ([*"01234", ">4"] * 5, "category"),
        ([*map(str, range(2, 11)), *"JQKA"] * 4, "category"),
        ([*"12345", "n.a.", "#DIV/0!"] * 5, "number"),
        ([*"56789", "<5"] * 5, "number"),
        ([*map(str, AGES), *["under 18", "over 90"] * 9], "number"),
        ([*map(str, range(100, 400, 7)), *(f"PC {n}" for n in range(9))] * 2, "category"),
        ([*map(str, range(1, 17)), "C", "D"], "category"),
        (["true", "false", "unknown"] * 3, "category"),
        ([*map(str, AGES), *["refused"] * 300], "number"),
        ([*map(str, AGES), *[f"<{n}" for n in range(8)] * 2], "number"),
        ([*(f"2024-01-{day}" for day in range(10, 30)), *["never"] * 5], "date"),
    ],
)
def test_levels_and_codes_are_told_from_measurements(cells, kind):
    assert column(cells)[0] == kind


@pytest.mark.parametrize("sentinel", [-999, -99, -9999.0, -999.9, -9, -998, -999.25, -32768])
def test_a_sentinel_is_missing(client, sentinel):
    model = Trained(client, with_cells(sentinel))
    assert model.terms["x"] == pytest.approx(BY_AGE.params[1])
    assert [model.at("x", sentinel), model.at("x", None)] == pytest.approx([0.5, 0.5])
    assert f"{sentinel:g} in 'x'" in model.notice("read_as_missing")


def test_only_a_value_that_lies_apart_is_a_sentinel():
    assert column([20_000, 90_000, 45_000, -999])[1][-1] is None
    assert column([-20, 4000, 1500, -999])[1][-1] is None
    assert column([3, 5, 8, -99, -999])[1][-2:] == [None, None]
    for cells in (
        [-2000, 500, -999],
        [-99, -97.5, -80, -71],
        [4, 7, 30, -9],
        [3, 5, -1, -1],
        [3.5, 80, -9.99, -9.99],
    ):
        assert column(cells)[1] == cells
    assert column([3, 5, -999], include="x")[1] == [3, 5, -999]


def test_far_out_nines_stay_until_named_in_missing(client):
    body = with_cells(9999)
    model = Trained(client, body)
    assert "x is missing" not in model.terms
    assert "`missing`" in model.notice("possible_sentinel")
    model = Trained(client, body, missing=9999)
    assert not model.card["notices"]
    assert model.terms["x"] == pytest.approx(BY_AGE.params[1])


@pytest.mark.parametrize(("cell", "sent"), [(-1, -1.0), (0, 0), ("inf", "Inf"), ("skip", "SKIP")])
def test_missing_is_kept_with_the_model_and_spares_the_labels(client, cell, sent):
    model = Trained(client, with_cells(cell), missing=cell)
    exported = client.get(model.card["links"]["export"]).content
    model.card = client.post("/models", content=exported).json()
    assert list(model.terms) == ["intercept", "x", "x is missing"]
    assert model.at("x", sent) == pytest.approx(0.5)


def test_missing_holds_for_categories(client):
    model = Trained(
        client, table(g=["a"] * 4 + ["none", "", "None", "-1"], y=QUARTERS), missing=["none", -1]
    )
    assert [model.at("g", v) for v in ("a", None, "NONE", -1)] == pytest.approx([0.25, *[0.75] * 3])


@pytest.mark.parametrize(
    "never",
    [
        "9999-12-31",
        "12/31/9999 23:59:59",
        "9999-12-31 23:59:59.999999",
        "3000-01-01",
        "1900-01-01",
        "0001-01-01",
    ],
)
def test_a_date_that_means_never_is_missing(client, never):
    days = [date(2020, 1, 1) + timedelta(int(age)) for age in AGES]
    model = Trained(client, with_cells(never, values=days))
    assert model.terms["x"] == pytest.approx(BY_AGE.params[1])
    assert model.at("x", never) == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("years", "options"),
    [
        (range(1950, 1996), {}),
        (range(1931, 1961), {}),
        (range(1920, 1951), {}),
        (range(1928, 2008), {}),
        (range(2019, 2050), {}),
        (range(1945, 1990), {"date_format": "%m/%d/%y"}),
        (range(1905, 1925), {"first_year": 1900}),
    ],
)
def test_a_run_of_two_digit_years_is_never_split(years, options):
    days = [(date(year, 3, 15) - date(1970, 1, 1)).days for year in years]
    assert column([f"3/15/{year % 100:02}" for year in years], **options) == ("date", days)


@pytest.mark.parametrize("pattern", ["%m/%d/%y", "%Y-%m-%d", "%d%b%Y", "%d%b%y:%H:%M:%S"])
def test_at_prediction_the_century_is_that_nearest_the_training_dates(client, pattern):
    born = [date(1920 + age, 3, 15).strftime(pattern).upper() for age in AGES]
    model = Trained(client, table(x=born, y=LABELS))
    assert (f"{1920 + min(AGES)} to {1920 + max(AGES)}" in model.notice("two_digit_years")) == (
        "%y" in pattern
    )
    for text, age in [("1950-03-15", 30), ("3/15/50", 30), ("15MAR30", 10), ("3/15/15", 95)]:
        assert model.at("x", text) == pytest.approx(BY_AGE.predict([1, age])[0], abs=1e-4)


@pytest.mark.parametrize("format", ["parquet", "arrow"])
def test_a_declared_category_is_a_category(client, format):
    codes = pl.Series(["1"] * 4 + ["2"] * 4 + ["3"] * 4, dtype=pl.Categorical)
    body = written(pl.DataFrame({"g": codes, "y": QUARTERS + QUARTERS[:4]}), format)
    model = Trained(client, body, format)
    assert [model.at("g", code) for code in (1, 2, "3")] == pytest.approx([0.25, 0.75, 0.25])
    assert "`numeric`" in model.notice("read_as_category")
    assert Trained(client, body, format, numeric="g").types == {"g": "number"}


@pytest.mark.parametrize(
    ("low", "high", "asked"),
    [
        ("10001", "02134", [2134, "2134", 2134.0]),
        ("No", "Yes", [True, "TRUE", 1, "y"]),
        ("N", "Y", [True, "yes"]),
        ("a", "NA", [None, ""]),
        ("a", "", ["NA", "n/a"]),
        ("a", "New York", ["New\u00a0York", "Ｎｅｗ\u3000Ｙｏｒｋ", "\u200bnew york"]),
    ],
)
def test_a_value_finds_the_level_that_it_plainly_means(client, low, high, asked):
    model = Trained(client, table(g=[low] * 4 + [high] * 4, y=QUARTERS))
    assert [model.at("g", value) for value in asked] == pytest.approx([0.75] * len(asked))


@pytest.mark.parametrize(
    ("levels", "asked"), [(["007", "07"], 7), (["yes", "maybe"], True), (["m2", "x"], "m²")]
)
def test_a_value_that_could_mean_something_else_is_unseen(client, levels, asked):
    model = Trained(client, table(g=np.repeat(levels, 4), y=QUARTERS))
    assert model.ask({"g": asked})["notices"][0]["code"] == "unseen_level"


def test_true_is_yes_beside_a_third_answer(client):
    model = Trained(
        client, table(g=np.repeat(["no", "yes", "unsure"], 4), y=[*QUARTERS, 0, 1, 0, 1])
    )
    assert [model.at("g", answer) for answer in (False, True)] == pytest.approx([0.25, 0.75])


def test_spaces_and_widths_make_no_new_level_in_training(client):
    cells = ["A B", "A B", "A\u00a0B", "Ａ Ｂ", *"cccc"]
    assert list(Trained(client, table(g=cells, y=QUARTERS)).terms) == ["intercept", "g=c"]


def test_a_class_spelt_na_is_named_and_can_be_kept(client):
    body = table(x=AGES, y=["EU", "NA", "APAC"] * 40)
    model = Trained(client, body)
    (message,) = (n["message"] for n in model.card["notices"] if n["code"] == "dropped_rows")
    assert all(part in message for part in ("'NA'", "`categorical`", "40 rows"))
    card = Trained(client, body, categorical="y").card
    assert card["classes"] == ["APAC", "EU", "NA"]
    assert post(client, f"/models/{card['model_id']}/evaluate", body, "csv").json()["rows"] == 120


def test_a_lone_class_beside_na_is_refused_by_naming_both():
    message = refusal(learnt, table(x=AGES, y=["EU", "NA"] * 60), target="y")
    assert "'EU' or 'NA'" in message
    assert "`categorical`" in message


def test_classes_that_only_case_tells_apart_stay_apart(client):
    model = Trained(client, table(x=AGES, y=["AA", "Aa", "aa"] * 40))
    assert model.card["classes"] == ["AA", "Aa", "aa"]
    assert model.notice("similar_labels")
    reply = post(client, "/train", table(x=AGES, y=["No", "no"] * 60), "csv", target="y")
    assert reply.json()["error"]["code"] == "one_class"


@pytest.mark.parametrize(
    ("text", "iso"),
    [
        ("Tue May  4 21:30:05 2021", "2021-05-04 21:30:05"),
        ("Tue May 04 21:30:05 +0100 2021", "2021-05-04 20:30:05"),
        ("04-MAY-2021 09.30.05.000000 PM", "2021-05-04 21:30:05"),
        ("May 4, 2021 at 9:30 PM", "2021-05-04 21:30"),
        ("2021年5月4日", "2021-05-04"),
        ("05/2021", "2021-05-01"),
    ],
)
def test_dates_as_other_programs_write_them(text, iso):
    days = np.datetime64(iso, "s").astype(int) / 86_400
    for rows in (2, 300):
        assert column([text] * rows) == ("date", pytest.approx([days] * rows, abs=1e-8))


def test_a_dollar_sign_may_follow_its_country():
    assert column(["R$ 12.50", "US$3", "-A$4.25"]) == ("number", [12.5, 3, -4.25])


def test_an_infinite_label_is_no_class():
    assert "row 3: the number is infinite" in refusal(
        learnt, table(x=[1, 2, 3], y=[0, 1, "inf"]), target="y"
    )

"""What cells mean, in short columns and in those long enough for the vectorised reader."""

from datetime import date

import pytest

from app.columns.shapes import LONG
from tests.formats.reading import delimited, examples, learnt, refusal, scored, values

JANUARY_31 = (date(2024, 1, 31) - date(1970, 1, 1)).days


def file(cells, **dialect):
    return delimited([("x", "y"), *((cell, 1) for cell in cells)], **dialect)


def records(cells):
    return [{"x": cell, "y": 1} for cell in cells]


@pytest.mark.parametrize("copies", [1, LONG])
@pytest.mark.parametrize(
    ("cells", "kind", "expected"),
    [
        (["1", " 2.5 ", "-3e2", "+.5"], "number", [1, 2.5, -300, 0.5]),
        (["1", "", " ", "NA", "?", "n/a", "NaN"], "number", [1, *[None] * 6]),
        (
            ["1,234.5", "1,234", "$12", "(3)", "−4", "50%"],
            "number",
            [1234.5, 1234, 12, -3, -4, 0.5],
        ),
        (["12,5", "1.234,5", "1 234,5", "1,234"], "number", [12.5, 1234.5, 1234.5, 1.234]),
        (["1.234", "2.345"], "number", [1.234, 2.345]),
        ([" $1,234.50 ", " $(3.00)", " $-   "], "number", [1234.5, -3, 0]),
        (["Feb 2024", "February-2024"], "date", [JANUARY_31 + 1] * 2),
        (
            [
                *("2024-01-31T05:30:00+0530", "2024-01-30 18:00:00.000000000-06", "NA"),
                *("2024-01-31 01:00:00+01:00", "2024-01-31 00:00:00", ""),
            ],
            "date",
            [JANUARY_31, JANUARY_31, None] * 2,
        ),
        (["01.5", "02"], "number", [1.5, 2]),
        (["True", "FALSE", ""], "boolean", [1, 0, None]),
        (["yes", "no", "NA", " "], "category", ["yes", "no", "NA", None]),
        (["90210", "01234"], "category", ["90210", "01234"]),
        (["1", "2", "many"], "category", ["1", "2", "many"]),
        ([f"{n}.jpg" for n in range(20)], "category", [f"{n}.jpg" for n in range(20)]),
        (["1.2.10", "2.0.11"], "category", ["1.2.10", "2.0.11"]),
        (["2024-01-31", "NA", "2024-01-31T12:00"], "date", [JANUARY_31, None, JANUARY_31 + 0.5]),
        (
            ["2024-01-31 06:00:00.000", "2024-01-31T00:00:00Z"],
            "date",
            [JANUARY_31 + 0.25, JANUARY_31],
        ),
        (["31/01/2024", "01/02/2024"], "date", [JANUARY_31, JANUARY_31 + 1]),
        (["1/31/24", "2/1/24 6:00 PM"], "date", [JANUARY_31, JANUARY_31 + 1.75]),
        (["01.02.2024", "2024/01/31"], "date", [JANUARY_31 + 1, JANUARY_31]),
        (["31 Jan 2024", "January 31st, 2024", "31-Jan-24"], "date", [JANUARY_31] * 3),
        (["2024-01-31T06:00:00+06:00", "2024-01-31 00:00:00 UTC"], "date", [JANUARY_31] * 2),
    ],
)
def test_text_has_one_meaning_in_files_and_in_json(cells, kind, expected, copies):
    for body in (file(cells * copies), records(cells * copies)):
        assert learnt(body, target="y")["x"] == (kind, expected * copies)


@pytest.mark.parametrize("copies", [1, LONG])
@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["1", "inf"], "infinite"),
        (["1,234", "5"], "`decimal`"),
        (["1.234", "12,5"], "`decimal`"),
        (["1.5", "2,5"], "`decimal`"),
        (["01/02/2024", "03/04/2024"], "`date_format`"),
        (["31/01/2024", "01/31/2024"], "`date_format`"),
        (["24-01-15"], "`date_format`"),
        ([f"{weight}.5 kg" for weight in range(20)], "unit"),
    ],
)
def test_what_is_unclear_is_refused(cells, words, copies):
    for body in (file(cells * copies), records(cells * copies)):
        assert words in refusal(learnt, body, target="y")


@pytest.mark.parametrize("rows", [19, 7 * LONG])
@pytest.mark.parametrize(
    ("spelling", "stray", "wanted"),
    [
        ("{}", "oops", "a number"),
        ("{:04}-01-31", "2024-02-31", "a date"),
        ("{:04}-01-31 00:00:00", "2024-01-31 24:00:00", "a date"),
    ],
)
def test_a_lone_stray_is_named(spelling, stray, wanted, rows):
    cells = [*(spelling.format(7 * n + 1) for n in range(rows)), stray]
    for body in (file(cells), records(cells)):
        words = f"column 'x', row {len(cells)}: '{stray}' is not {wanted}"
        assert words in refusal(learnt, body, target="y")


def test_options_settle_what_is_unclear():
    assert learnt(file(["1,234"]), target="y", decimal=",")["x"][1] == [1.234]
    assert learnt(file(["1,234"]), target="y", decimal=".")["x"][1] == [1234]
    assert learnt(file(["1.234"] * LONG), target="y", decimal=",")["x"][1] == [1234] * LONG
    dates = file(["02/01/2024", "02/01/2024 12:00", "2024-01-31"])
    expected = [JANUARY_31 + 1, JANUARY_31 + 1.5, JANUARY_31]
    assert learnt(dates, target="y", date_format="%m/%d/%Y")["x"][1] == expected


def test_semicolons_put_a_point_in_doubt():
    assert "`decimal`" in refusal(learnt, file(["1.234"], delimiter=";"), target="y")
    assert learnt(file(["1.234", "0.5"], delimiter=";"), target="y")["x"][1] == [1.234, 0.5]
    assert learnt(file(["1.234", "0,5"], delimiter=";"), target="y")["x"][1] == [1234, 0.5]


@pytest.mark.parametrize(
    ("last", "kind", "value"), [("01234", "category", "01234"), ("NA", "number", None)]
)
def test_the_last_row_counts_as_much_as_the_first(last, kind, value):
    found = learnt(file(["90210"] * 60_000 + [last]), target="y")["x"]
    assert (found[0], found[1][-1]) == (kind, value)


def test_many_bad_rows_give_a_count_and_one_example():
    body = file(["1.5"] * 200_000 + [f"word{n}" for n in range(10_000)])
    assert "row 200001: 'word0' is not a number (10,000 rows" in refusal(learnt, body, target="y")


def test_categorical_columns_keep_their_spelling():
    assert learnt(file(["1.10", "1.1", "NA"]), target="y", categorical="x")["x"] == (
        "category",
        ["1.10", "1.1", "NA"],
    )
    found = learnt(records([3, 3.0, True, 1, None]), target="y", categorical="x")
    assert found["x"] == ("category", ["3", "3", "true", "1", None])


def test_columns_left_out_cannot_fail():
    assert (
        learnt('x,z,y\n"1,5",1.234,1\ninf,2.345,0\n', target="y", exclude="x")["z"][1][0] == 1.234
    )
    assert "x" in learnt(records([[1], {"a": 2}]), target="y", exclude="x")
    assert scored('x,z\n"1,5",1.234\n', {"x": None, "z": "number"}) == {"z": ("number", [1.234])}


def test_labels_in_a_file_may_be_missing():
    assert learnt("x,y\n1,a\n2,NA\n3,?\n4,none\n", target="y")["y"][1] == ["a", None, None, "none"]
    assert learnt("x,y\n1,0\n2,NA\n3,-\n", target="y")["y"] == ("number", [0, None, None])
    assert learnt("x,y\n1,+\n2,-\n", target="y")["y"] == ("category", ["+", "-"])


def test_labels_too_large_for_a_float_are_never_merged():
    labels = [2**53, 2**53 + 1, 10**19]
    text = delimited([("x", "y"), *enumerate(labels)])
    assert learnt(text, target="y")["y"] == ("category", list(map(str, labels)))
    rows = [{"x": 1, "y": label} for label in labels]
    assert "`categorical`" in refusal(learnt, rows, target="y")
    assert learnt(rows, target="y", categorical="y")["y"][1] == list(map(str, labels))


def test_json_labels_keep_their_types():
    for labels in (["0", "1"], [True, False], [1, 2.5], ["NA", " na"], [None, "a"]):
        found = values(examples({"features": [[1], [2]], "labels": labels}).labels)
        assert [(type(v), v) for v in found] == [(type(v), v) for v in labels]
    rows = [{"x": 1, "y": "0"}, {"x": 2, "y": "NA"}]
    assert learnt(rows, target="y")["y"] == ("category", ["0", "NA"])


@pytest.mark.parametrize("labels", [[True, 1], [0, False], [1, "1"]])
def test_mixed_labels_are_refused(labels):
    assert "mixes types" in refusal(examples, {"features": [[1], [2]], "labels": labels})
    assert "mixes types" in refusal(examples, [{"x": 1, "y": y} for y in labels], target="y")


def test_prediction_never_guesses_again():
    kinds = {"code": "category", "size": "number"}
    expected = {"code": ("category", ["12"]), "size": ("number", [7])}
    assert scored("code,size\n12,007\n", kinds) == expected
    assert scored([{"size": "007", "code": 12.0}], kinds) == expected
    assert "'big' is not a number" in refusal(scored, "code,size\n12,big\n", kinds)
    assert "2024-01-31" in refusal(scored, [{"x": 19753}], {"x": "date"})
    assert "2024-01-31" in refusal(scored, [[19753]], {"x": "date"})


@pytest.mark.parametrize(
    ("kind", "cells", "option"),
    [
        ("date", ["01/02/2024", "31/01/2024"], "date_format"),
        ("number", ["1,234", "0.5"], "decimal"),
    ],
)
def test_json_neighbours_settle_nothing_at_prediction(kind, cells, option):
    assert option in refusal(scored, records(cells), {"x": kind})
    assert option in refusal(scored, file(cells[:1]), {"x": kind})

"""Files as people save them give the clean file's table, or an error that names the cause."""

import csv
import tempfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.errors import ApiError
from app.formats.payload import Payload
from app.tables.training import read_training
from core.errors import DataError
from core.options import Limits
from tests.formats.reading import LIMITS, columns, delimited, examples, learnt, refusal, scored

ROWS = [
    ["age", "fee", "town", "left"],
    ["31", "12.5", "Zürich", "no"],
    ["", "7.25", 'St. "Paul", MN', "yes"],
    ["58", "30", "Málaga", ""],
]
KINDS = {"age": "number", "fee": "number", "town": "category"}
EXPECTED = {
    "age": ("number", [31, None, 58]),
    "fee": ("number", [12.5, 7.25, 30]),
    "town": ("category", ["Zürich", 'St. "Paul", MN', "Málaga"]),
}
CLEAN = delimited(ROWS)
COMMAS = [[row[0], row[1].replace(".", ","), *row[2:]] for row in ROWS]
VARIANTS = {
    "clean": CLEAN,
    **{f"delimiter {d!r}": delimited(ROWS, delimiter=d) for d in ";\t|"},
    "spaces": delimited(ROWS, delimiter=" ", quoting=csv.QUOTE_ALL).replace('" "', '"   "'),
    "decimal commas": delimited(COMMAS, delimiter=";"),
    "quoted decimal commas": delimited(COMMAS),
    **{e: CLEAN.encode(e) for e in ("utf-8-sig", "utf-16", "utf-32")},
    **{f"ends {e!r}": delimited(ROWS, lineterminator=e) for e in ("\r\n", "\r", "\r\r\n")},
    "no last end": CLEAN.rstrip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n  \n"),
    "blank last lines": CLEAN + "\n\n",
    "empty last rows": CLEAN + ",,,\n,,,\n",
    "title": "Members, by town\n\n" + CLEAN,
    "padded title": "Members,,,\n,,,\nExported,2024-01-31,,\n" + CLEAN,
    "sep line": "sep=;\n" + delimited(ROWS, delimiter=";"),
    "all quoted": delimited(ROWS, quoting=csv.QUOTE_ALL),
    "single quotes": delimited(ROWS, quoting=csv.QUOTE_ALL, quotechar="'"),
    "padded": delimited(ROWS, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "upper-case names": delimited([[f" {name.upper()} " for name in ROWS[0]], *ROWS[1:]]),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_variant_trains_as_the_clean_file(name):
    found = {key.lower(): value for key, value in learnt(VARIANTS[name], target="left").items()}
    assert found == EXPECTED | {"left": ("category", ["no", "yes", None])}


@pytest.mark.parametrize("name", VARIANTS)
def test_variant_scores_as_the_clean_file(name):
    assert scored(VARIANTS[name], KINDS) == EXPECTED


def test_a_spooled_file_reads_as_bytes_do():
    for content in (CLEAN.encode(), VARIANTS["utf-16"], VARIANTS["padded"].encode()):
        with tempfile.TemporaryFile() as file:
            file.write(content)
            query = [("target", "left"), ("include", "town")]
            found, *_ = read_training(Payload("csv", file, len(content)), query, LIMITS)
            assert columns(found.table)["town"] == EXPECTED["town"]
            assert not file.closed


@pytest.mark.parametrize("start", ["", "\ufeff", "Exam scores\n"])
def test_a_file_with_no_header_has_numbered_columns(start):
    table = examples(start + "1.5,a,0\n2.5,b,1\n", target="x3").table
    assert not table.named
    assert columns(table)["x1"] == ("number", [1.5, 2.5])
    assert list(learnt(start + "1,0\n2,1\n", target="y", feature_names=["a", "y"])) == ["a", "y"]
    found = scored(start + "1.5,a\n", {"size": "number", "kind": "category"})
    assert found == {"x1": ("number", [1.5]), "x2": ("category", ["a"])}


def test_decimal_commas_without_a_header():
    assert learnt("1,5;2,5;0\n3,5;4,5;1\n", target="x3")["x2"] == ("number", [2.5, 4.5])


@pytest.mark.parametrize("gap", " \t,")
def test_the_row_names_of_r(gap):
    text = '"a" "y"\n"1" 5 0\n"2" NA 1\n'.replace(" ", gap)
    assert learnt(text, target="y")["a"] == ("number", [5, None])
    assert scored(text, {"a": "number"})["a"] == ("number", [5, None])


def test_numbered_names():
    assert learnt("0,1,2\n5,6,0\n", target="2")["1"] == ("number", [6])
    kinds = dict.fromkeys(["x1", "x2", "x3"], "number")
    assert "`header`" in refusal(scored, "0,1,2\n5,6,0\n", kinds)
    assert scored("0,1,2\n5,6,0\n", kinds, header=False)["x2"][1] == [1, 6]


def test_one_column():
    assert scored("town\nNew York\nSan Jose\n", {"town": "category"})["town"][1][0] == "New York"
    assert scored("fee\n1,5\n\n2\n", {"fee": "number"})["fee"][1] == [1.5, None, 2]


def test_an_empty_row_keeps_its_place_in_the_reply_but_teaches_nothing():
    text = "a,y\n1,0\n,\n2,1\n"
    assert scored(text, {"a": "number"})["a"][1] == [1, None, 2]
    assert learnt(text, target="y")["a"][1] == [1, 2]


def test_a_blank_line_changes_no_spelling():
    assert scored("n,a\n1, b \n\n2,c\n", {"a": "category"})["a"][1] == [" b ", "c"]


def test_awkward_cells_and_names():
    assert learnt('a,y\n5" pipe,0\nnail,1\n6" pipe,1\n', target="y")["a"][1][2] == '6" pipe'
    assert learnt('a,y\n"one\ntwo, 3",0\nb,1\n', target="y")["a"][1] == ["one\ntwo, 3", "b"]
    assert list(learnt("x^2,y\n1,0\n", target="y")) == ["x^2", "y"]
    assert list(learnt(",a,,,y\n0,1,,,0\n", target="y")) == ["", "a", "x3", "x4", "y"]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("a,b,y\n1,2,0\n1,0\n1,2,3,0\n", "line 4 has 4 cells"),
        ("a,b,y\n1,2,0\n1;2;0\n3,4,1\n", "line 3 has 1 cell,"),
        ("a,y\n1,2,0\n3,4,1\n", "line 2 has 3 cells"),
        ("a,b,y\n" + "1,2,0\n" * 500 + "Source: survey\n", "line 502 has 1 cell,"),
        ('a,y\n1,0\n2,"no\n3,1\n', "line 3 opens a quote"),
        ("a,y\np,1\nq,1\nTotal,2\n", "looks like totals"),
        ("a,a,y\n1,2,0\n", "2 columns are called 'a'"),
        (",,y\n1,2,0\n", "2 columns have no name"),
        ("a,y\n", "no_rows"),
        ("\n\n", "no_rows"),
        (("a,y\n" + "Москва Тверь,0\n" * 9).encode("cp1251"), "`encoding`"),
        (bytes(range(128, 256)) * 9, "`encoding`"),
    ],
)
def test_damage_is_named(body, words):
    assert words in refusal(examples, body, target="y")


def test_blank_lines_under_a_wide_header_take_no_room():
    names = [f"c{number}" for number in range(3000)]
    body = delimited([names, range(3000)]) + "\n" * 300_000 + delimited([range(3000)])
    assert examples(body, target="c0", limits=Limits(max_cells=10_000)).table.rows == 2


pieces = st.sampled_from([*"ay10,,;\t\n\n\r\"' .:-\0é\ufeff", "NA", "1 1:", "a,y\n", "1/2/24"])


@settings(max_examples=300)
@given(st.lists(pieces, max_size=25).map("".join), st.sampled_from(["csv", "tsv", "libsvm"]))
def test_any_text_gives_a_table_or_a_refusal(text, format):
    try:
        table = examples(text, format, **({} if format == "libsvm" else {"target": "y"})).table
    except (DataError, ApiError) as error:
        assert error.message
    else:
        assert 0 < table.rows <= len(text.splitlines())


def test_limits_name_their_setting():
    assert "LOGITD_MAX_CELLS" in refusal(examples, CLEAN, target="left", limits=Limits(max_cells=5))

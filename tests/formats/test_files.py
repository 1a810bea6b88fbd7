"""Files of every kind over real HTTP: encodings, containers, odd rows, and foreign formats."""

import csv
import gzip
import io
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from app.errors import ApiError
from app.formats.payload import ByteLimit, Payload
from app.formats.readers import open_sheet
from app.schemas.rows import TextOptions
from tests.formats.saving import COEFFICIENTS, LABELS, ROWS, TEXT, workbook, zipped

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def send(client, path, body, media="text/csv", **options):
    return client.post(path, content=body, params=options, headers={"content-type": media}).json()


def upload(client, path, *file, **options):
    return client.post(path, files={"file": file}, params=options).json()


def codes(reply):
    return [notice["code"] for notice in reply["notices"]]


@pytest.fixture(scope="module")
def model(service):
    return send(service.client, "/train", TEXT, target="y")["model_id"]


def levels(*names):
    return "c,y\n" + "".join(f"{names[at // 4]},{y}\n" for at, y in enumerate(LABELS))


@pytest.mark.parametrize(
    ("encoding", "level"),
    [("iso-8859-15", "€"), ("cp1252", "ü"), ("cp1251", "я"), ("gbk", "北京"), ("utf-16-be", "é")],
)
def test_a_declared_encoding_is_obeyed_and_none_is_guessed(client, encoding, level):
    body, media = levels("a", level).encode(encoding), f'text/csv; Charset="{encoding}"'
    for card in (
        send(client, "/train", body, media, target="y"),
        send(client, "/train", body, "text/csv; charset=koi8-r", target="y", encoding=encoding),
        upload(client, "/train", "a.csv", body, media, target="y"),
        upload(client, "/train", "a.csv.gz", gzip.compress(body), media, target="y"),
        upload(client, "/train", "a.zip", zipped({"a.csv": body}), target="y", encoding=encoding),
    ):
        assert card["terms"] == ["intercept", f"c={level}"]
    model, record = card["model_id"], f'{{"c": "{level}"}}'
    assert "encoding=" in send(client, "/predict", body, model_id=model)["error"]["message"]
    for media, text in (("application/json", f"[{record}]"), ("application/x-ndjson", record)):
        declared = f"{media}; charset={encoding}"
        reply = send(client, "/predict", text.encode(encoding), declared, model_id=model)
        assert reply["probabilities"] == pytest.approx([0.75])
        reply = send(client, "/predict", text.encode(encoding), media, model_id=model)
        assert "encoding=" in reply["error"]["message"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_a_byte_order_mark_outranks_a_default_charset(client, encoding):
    body = levels("a", "é").encode(encoding)
    card = send(client, "/train", body, "text/csv; charset=iso-8859-1", target="y")
    assert card["terms"] == ["intercept", "c=é"]


@pytest.mark.parametrize("encoding", ["utf-8", "no-such", "zlib", "punycode", "\0"])
def test_a_wrong_encoding_is_refused(client, encoding):
    body = b"c,y\n" + b"a,0\nb,1\n" * 2_000 + b"\xfc,0\n"
    error = send(client, "/train", body, target="y", encoding=encoding)["error"]
    assert (error["code"], "`encoding`" in error["message"]) == ("unreadable_file", True)


def test_a_part_has_its_own_content_type(client):
    lines = "".join(f'{{"x": {x}, "y": {y}}}\n' for x, y in ROWS[1:])
    for file in (
        ("blob", lines, "application/x-ndjson"),
        ("a.jsonl", lines, "text/csv"),
        ("a.csv", TEXT, "application/vnd.ms-excel"),
        ("a.xls", TEXT.replace(",", "\t"), "application/octet-stream"),
    ):
        assert upload(client, "/train", *file, target="y")["coefficients"][0] == COEFFICIENTS


CONTAINERS = {
    "plain.xlsx": workbook(data=ROWS),
    "titled.xlsx": workbook((3, 2), data=[["Survey, 2024"], [], *ROWS]),
    "second.xlsx": workbook(empty=[], about=[["Read me"], ["Made up"]], data=ROWS),
    "plain.zip": zipped({"a.csv": TEXT}),
    "mac.zip": zipped({"d/": "", "d/a.csv": TEXT, "__MACOSX/d/._a.csv": "\0", "README.md": "Hi"}),
    "text.zip": zipped({"a.txt": TEXT.replace(",", "\t")}),
    "workbook.zip": zipped({"a.xlsx": workbook(data=ROWS)}),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_workbooks_and_zip_files(client, name):
    card = upload(client, "/train", name, CONTAINERS[name], target="y")
    assert card["coefficients"][0] == COEFFICIENTS
    media = XLSX if name.endswith("xlsx") else "application/zip"
    reply = send(client, "/predict", CONTAINERS[name], media, model_id=card["model_id"])
    assert reply["probabilities"] == pytest.approx([0.25] * 4 + [0.75] * 4)


def test_a_workbooks_cells_keep_their_values(client, model):
    row = [1.5, 7, "007", 0.1 + 1e-15, True, datetime(2024, 1, 31), 'a,"b"\nc']
    body = workbook(data=[["x", *"abcdef"], row])
    reply = client.post(
        "/predict",
        files={"file": ("a.xlsx", body)},
        params={"model_id": model, "keep": list("abcdef")},
        headers={"accept": "text/csv"},
    )
    kept = list(csv.reader(io.StringIO(reply.text)))[1][:6]
    assert kept == ["7", "007", "0.100000000000001", "True", "2024-01-31", row[-1]]


def test_a_decimal_mark_applies_only_to_a_workbooks_text(client, model):
    body = workbook(data=[["x"], [1.234], ["1,234"]])
    reply = send(client, "/predict", body, XLSX, model_id=model, decimal=",")
    assert reply["probabilities"] == pytest.approx([1 / (1 + 3 ** (4 - 2 * 1.234))] * 2)


def test_a_sheet_can_be_named(client, model):
    body = workbook(old=[["x"], [1.5]], new=[["x"], [2.5]])
    for options, expected in (({}, 0.25), ({"sheet": "new"}, 0.75)):
        reply = send(client, "/predict", body, XLSX, model_id=model, **options)
        assert reply["probabilities"] == pytest.approx([expected])
    reply = send(client, "/predict", body, XLSX, model_id=model, sheet="newer")
    assert "'old', 'new'" in reply["error"]["message"]


@pytest.mark.parametrize(
    ("format", "content"),
    [("zip", zipped({"a.csv": TEXT * 2_000})), ("xlsx", workbook(data=ROWS * 200))],
    ids=["zip", "xlsx"],
)
def test_what_is_unpacked_is_limited(format, content):
    payload = Payload(format, content, len(content), limit=ByteLimit(50_000, "max_train_bytes"))
    assert payload.size < 50_000
    with pytest.raises(ApiError, match=r"once unpacked.*LOGITD_MAX_TRAIN_BYTES"):
        open_sheet(payload, TextOptions(), [])


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.zip", zipped({"a.csv": TEXT, "b.csv": TEXT}), "'a.csv', 'b.csv'"),
        ("a.zip", zipped({}), "no file"),
        ("a.zip", zipped({"a.csv": TEXT})[:-30], "damaged"),
        ("a.zip", zipped({"a.sav": "-"}), "SPSS"),
        ("a.xlsx", TEXT, "another format"),
        ("a.xlsx", zipped({"a.csv": TEXT}), "workbook cannot be read"),
        ("a.xlsx", workbook(data=[]), "no rows"),
        ("a.sav", "-", "SPSS"),
        ("a.DTA", "-", "Stata"),
        ("a.arff.gz", gzip.compress(b"-"), "ARFF"),
        ("a.sas7bdat", "-", "SAS"),
        ("a.csv", b"$FL2@(#) SPSS DATA FILE", "SPSS"),
        ("a.csv", b"<stata_dta><header>", "Stata"),
        ("a.csv", b"\x72\x02\x01\x00\x02\x00", "Stata"),
        ("a.txt", "% Iris\n\n@RELATION iris\n@attribute x real\n@data\n1,0\n", "ARFF"),
        ("a.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", ".xlsx"),
        ("a.csv", workbook(data=ROWS), "Content-Type"),
        ("a.json", gzip.compress(b"{}"), "Content-Encoding"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_what_cannot_be_read_is_named(client, name, content, words):
    reply = client.post("/train?target=y", files={"file": (name, content)})
    assert reply.status_code == 422
    assert words in reply.json()["error"]["message"]


@pytest.mark.parametrize(
    ("header", "ends"),
    [
        ("x,y,,", [",,", ",,note", ",a,"]),
        ("x,y,", [",", ",see above"]),
        ("x,y", [",", "", ",,"]),
        ("x,y,,", [""]),
        ("x,y,note", ["", ",", ""]),
    ],
)
def test_trailing_commas_and_short_rows(client, header, ends):
    rows = (f"{x},{y}{ends[at % len(ends)]}" for at, (x, y) in enumerate(ROWS[1:]))
    body = "\n".join([header, *rows])
    card = send(client, "/train", body, target="y")
    assert card["coefficients"][0] == COEFFICIENTS
    reply = send(client, "/predict", body, model_id=card["model_id"])
    assert reply["probabilities"] == pytest.approx([0.25] * 4 + [0.75] * 4)


@pytest.mark.parametrize(
    ("header", "rows"), [("0,1", "3,1\n4,0\n"), ("0", "1.5\n2.5\n"), ("0,1,2", "5,6,7\n1,1,1\n")]
)
def test_the_header_that_pandas_gives_a_matrix(client, header, rows):
    width = header.count(",") + 1
    body = {"features": [[at] * width for at in range(4)], "labels": [0, 1, 0, 1], "l2": 1}
    model = client.post("/train", json=body).json()["model_id"]
    text = f"{header}\n{rows}"
    assert send(client, "/predict", text, model_id=model)["error"]["code"] == "ambiguous_header"
    without = send(client, "/predict", rows, model_id=model)["probabilities"]
    assert send(client, "/predict", text, model_id=model, header=True)["probabilities"] == without
    with_first = send(client, "/predict", text, model_id=model, header=False)["probabilities"]
    assert with_first[1:] == without


def test_int96_times_reach_past_2262(client, model):
    times = [datetime(9999, 12, 31), datetime(1500, 1, 1, 12)]
    sink = io.BytesIO()
    table = pa.table({"x": [1.5, 2.5], "until": times})
    pq.write_table(table, sink, use_deprecated_int96_timestamps=True, store_schema=False)
    reply = client.post(
        "/predict",
        files={"file": ("a.parquet", sink.getvalue())},
        params={"model_id": model, "keep": "until"},
        headers={"accept": "text/csv"},
    )
    assert [line[:13] for line in reply.text.splitlines()[1:]] == ["9999-12-31 00", "1500-01-01 12"]


@pytest.mark.parametrize(
    ("line", "options"),
    [
        ("{x},{y}", {"target": "x2"}),
        ("{y},{x}", {"target": "x1"}),
        ("1,{y},{x}", {"target": "y", "weight": "w", "feature_names": ["w", "y", "x"]}),
    ],
)
def test_a_file_with_no_header_is_scored_with_its_label_in_place(client, line, options):
    body = "".join(line.format(x=x, y=y) + "\n" for x, y in ROWS[1:])
    model = send(client, "/train", body, **options)["model_id"]
    for text in (body, "1.5\n2.5\n", f"{line.format(x=1.5, y='')}\n{line.format(x=2.5, y='?')}"):
        found = send(client, "/predict", text, model_id=model)["probabilities"]
        assert (found[0], found[-1]) == pytest.approx((0.25, 0.75))
    with_an_id = send(client, "/predict", "71,1.5\n72,2.5\n", model_id=model)
    assert with_an_id["error"]["code"] == "wrong_feature_count"


def test_what_was_odd_about_a_file_gets_a_notice(client, model):
    for text, expected in (
        ("x,z\n1.5,a\n\n", []),
        ("x,z\n1.5,a\n,\n,\n", ["dropped_rows"]),
        ('x\n1.5\n""\n', ["dropped_rows"]),
        ("x,z\n1.5\n", ["short_rows"]),
        ("x,z,\n1.5,a,\n", []),
        ("x,z,\n1.5,a,b\n", ["dropped_column"]),
    ):
        reply = send(client, "/predict", text, model_id=model)
        assert (reply["probabilities"], codes(reply)) == (pytest.approx([0.25]), expected)
    card = upload(client, "/train", "a.xlsx", CONTAINERS["second.xlsx"], target="y")
    assert codes(card) == ["chosen_sheet"]

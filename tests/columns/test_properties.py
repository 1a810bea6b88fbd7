"""Long columns read as single cells do, and the same rows give the same model however they come."""

from datetime import UTC, datetime
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.columns.cells import column_of
from app.columns.dates import Calendar
from app.columns.faults import Faults
from app.columns.numerals import Decimals
from app.columns.numeric import Date, Number
from tests.formats.reading import MEDIA, written
from tests.sources.files import assert_same_fit, from_source, from_upload, write_parts

SWAP = str.maketrans(".,", ",.")


def converted(found, texts, faults=None):
    """From a list, and from a series that is long enough for Polars."""
    short, long = (
        found.convert(column_of(raw, "x", False), Faults("x", 0, faults)).values
        for raw in (texts[:50], pl.Series(texts))
    )
    np.testing.assert_array_equal(short, long[:50])
    return long


@pytest.mark.parametrize(
    ("pattern", "given"),
    [
        ("%Y-%m-%dT%H:%M:%S.%f+05:30", None),
        ("%m/%d/%Y %I:%M %p", "%m/%d/%Y"),
        ("%d.%m.%Y %H:%M:%S", None),
        (" %A, %B %d, %Y ", None),
        ("%d%b%Y:%H:%M:%S", None),
        ("%Y年%m月%d日", "%Y年%m月%d日"),
        ("%Y day %j", "%Y day %j"),
    ],
)
def test_dates_are_what_strptime_makes_of_them(pattern, given):
    seconds = np.random.default_rng(0).uniform(-9e9, 9e9, 1500)
    texts = [datetime.fromtimestamp(second, UTC).strftime(pattern) for second in seconds]
    times = (datetime.strptime(text, pattern.replace("+05:30", "%z")) for text in texts)
    expected = [time.replace(tzinfo=time.tzinfo or UTC).timestamp() / 86400 for time in times]
    found = Date("date", calendar=Calendar.of(given))
    np.testing.assert_allclose(converted(found, texts), expected, rtol=0, atol=1e-10)
    np.testing.assert_allclose(list(map(found.convert_one, texts)), expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("style", ["{:.2f}", "${:,.2f}", "{:,.3f}\u00a0€", "{:.17e}", " {:+.0f} "])
def test_numbers_are_what_float_makes_of_them(style, mark):
    random = np.random.default_rng(0)
    values = random.lognormal(3, 4, 1500) * random.choice([-1, 1], 1500)
    texts = [style.format(value) for value in values]
    expected = [float(text.strip("$€\u00a0").replace(",", "")) for text in texts]
    texts = [text.translate(SWAP) if mark == "," else text for text in texts]
    assert converted(Number("number", decimals=Decimals(mark)), texts).tolist() == expected


def test_very_many_amounts_of_one_shape_are_exact():
    cents = np.random.default_rng(0).integers(100_000, 1_000_000, 30_000)
    texts = [f"${amount / 100:,.2f}" for amount in cents]
    assert converted(Number("number"), texts).tolist() == (cents / 100).tolist()


def test_a_converter_can_name_every_bad_row():
    texts, faults = [f"{n}.5" for n in range(1500)], {}
    texts[3], texts[700], texts[1400] = "oops", "1,234", "1e999"
    values = converted(Number("number"), texts, faults)
    assert sorted(faults) == np.flatnonzero(np.isnan(values)).tolist() == [3, 700, 1400]
    assert "row 701: '1,234' could be 1234 or 1.234" in faults[700]


def sprinkled(random, cells, *others):
    cells = np.array(cells, object)
    for other in others:
        cells[random.permutation(len(cells))[:12]] = other
    return cells.tolist()


COLUMNS = {
    "counter": lambda r, n: np.arange(n),
    "user_id": lambda r, n: r.permutation(9 * n)[:n],
    "key": lambda r, n: [f"k{v:x}" for v in r.permutation(n)],
    "mail": lambda r, n: [f"p{v}@mail.test" for v in r.integers(0, 20, n)],
    "age": lambda r, n: sprinkled(r, r.integers(18, 90, n).tolist(), -999, None),
    "level": lambda r, n: sprinkled(r, r.normal(size=n).round(2).astype(str), "<5", "NA", "n.a."),
    "kids": lambda r, n: np.sort(r.choice(["0", "1", "2", "3+"], n)),
    "fee": lambda r, n: [f"${v:,.2f}" for v in r.lognormal(6, 1, n)],
    "zip": lambda r, n: np.sort(r.choice(["02134", "10001", "90210"], n)),
    "born": lambda r, n: [
        f"{r.integers(1, 29)}/3/{v % 100:02}" for v in np.sort(r.integers(40, 105, n))
    ],
    "ends": lambda r, n: sprinkled(
        r, [f"2024-03-{v}" for v in r.integers(10, 30, n)], "9999-12-31"
    ),
    "plan": lambda r, n: r.choice(["pro", "Pro ", "NA", "free"], n),
    "member": lambda r, n: r.random(n) < 0.5,
}


@settings(max_examples=10)
@given(
    st.lists(st.sampled_from([*COLUMNS]), min_size=4, unique=True),
    st.sampled_from([150, 1300]),
    st.lists(st.floats(0, 1), min_size=1, max_size=3),
    st.integers(0, 99),
)
def test_the_same_rows_give_the_same_model(tmp_path_factory, names, rows, cuts, seed):
    random = np.random.default_rng(seed)
    frame = pl.DataFrame({name: COLUMNS[name](random, rows) for name in names})
    frame = frame.with_columns(x=random.normal(size=rows), y=random.integers(0, 2, rows))
    expected = from_upload(written(frame, "csv"), target="y", l2=1)
    for format in MEDIA:
        assert_same_fit(from_upload(written(frame, format), format, target="y", l2=1), expected)
    bounds = [0, *sorted(int(cut * rows) for cut in cuts), rows]
    root = tmp_path_factory.mktemp("rows")
    for ending in ("csv", "parquet"):
        write_parts(root / ending, [frame[a:b] for a, b in pairwise(bounds)], ending)
        assert_same_fit(from_source(root, f"{ending}/*", target="y", l2=1), expected)

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.report import frame, wording
from app.report.contours import outlines
from core.notices import NoticeCode


def encloses(loops, x, y):
    """The even-odd rule, as a browser fills a path."""
    crossings = 0
    for loop in loops:
        for (x0, y0), (x1, y1) in zip(loop, np.roll(loop, 1, axis=0), strict=True):
            crossings += (y0 > y) != (y1 > y) and x < x0 + (y - y0) * (x1 - x0) / (y1 - y0)
    return crossings % 2 == 1


@given(st.integers(0, 999))
def test_outlines_enclose_exactly_the_region(seed):
    field = np.random.default_rng(seed).normal(size=(6, 7))
    loops = list(outlines(field))
    for x, y in np.ndindex(4, 5):
        assert encloses(loops, x + 1, y + 1) == (field[x + 1, y + 1] >= 0)


def test_a_circles_outline_is_round():
    x, y = np.mgrid[:41, :41]
    (loop,) = outlines(15 - np.hypot(x - 20, y - 20))
    assert np.hypot(*(loop - 20).T) == pytest.approx(15, abs=0.02)


@pytest.mark.parametrize(
    ("lower", "upper"),
    [(0, 1), (-3e-7, 2e-7), (1.7e9, 1.7e9 + 2), (1e100, 3e100), (1000, 1000.001)],
)
def test_ticks_are_distinct_and_say_their_value(lower, upper):
    ticks = frame.numbers("x", lower, upper).ticks
    assert len({text for _, text in ticks}) == len(ticks) >= 2
    for value, text in ticks:
        said = float(text.replace(",", "").replace("−", "-"))
        assert said == pytest.approx(value, rel=0, abs=(upper - lower) / 1e4)


def test_odds_ratios_of_any_size_are_readable():
    shown = [wording.odds(x) for x in (0, np.log(2), 3.1e-5, np.log(12345), 1000, -1000)]
    assert shown == ["1.00", "2.00", "1.000031", "12,345", "2e+434", "5.1e−435"]


def test_every_notice_has_plain_words():
    assert set(wording.NOTICES) == set(NoticeCode.__args__)

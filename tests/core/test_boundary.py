from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.data.labels import Piece
from core.data.levels import Levels
from core.data.parts import LocalParts
from core.data.table import Numbers, Table
from core.model import Model
from core.stats.boundary import CELLS, survey
from core.terms.encoding import Encoding
from core.terms.inputs import Inputs
from core.terms.registry import plain_groups


def model_of(*kinds, classes=2, unused=()):
    width = len(kinds)
    inputs = Inputs(
        names=tuple("abc"[:width]),
        kinds=kinds,
        used=~np.isin(np.arange(width), unused),
        mean=np.zeros(width),
        deviation=np.ones(width),
        blanks=np.zeros(width, bool),
        levels={c: Levels(("u",), (1.0,)) for c in range(width) if kinds[c] == "category"},
    )
    encoding = Encoding(inputs, plain_groups(inputs))
    weights = np.zeros((1 if classes == 2 else classes, encoding.width))
    return Model(tuple(range(classes)), "ovr", 0.5, encoding, weights)


def surveyed(points, codes, parts=1, classes=2):
    whole = Table.from_columns({"a": Numbers(points[:, 0]), "b": Numbers(points[:, 1])}, len(codes))
    runs = np.array_split(np.arange(len(codes)), parts)
    pieces = [Piece(whole.take(rows), codes[rows], None) for rows in runs]
    return survey(LocalParts(pieces), model_of("number", "number", classes=classes))


@settings(max_examples=40)
@given(
    seed=st.integers(0, 99),
    rows=st.sampled_from([3, 40, 6000]),
    parts=st.sampled_from([1, 5]),
    units=st.sampled_from([(1, 0), (1e-6, 0), (60, 1.7e9), (1e100, 0)]),
)
def test_counts_are_a_histogram_between_bounds_that_are_no_rows_value(seed, rows, parts, units):
    random = np.random.default_rng(seed)
    points = random.uniform(size=(rows, 2)) * units[0] + units[1]
    codes = random.integers(3, size=rows)
    found = surveyed(points, codes, parts, classes=3)

    bounds = [(axis.lower, axis.upper) for axis in (found.x, found.y)]
    expected, _ = np.histogramdd((*points.T, codes), (CELLS, CELLS, 3), [*bounds, (0, 3)])
    counts = np.zeros_like(expected)
    for *place, count in found.counts:
        counts[tuple(place)] = count
    assert (counts == expected).all()
    assert found.omitted == 0
    assert not np.isin(bounds, points).any()
    assert (np.ptp(bounds, axis=1) < 1.3 * np.ptp(points, axis=0)).all()


@pytest.mark.parametrize("rows", [12, 50_000])
def test_outliers_and_blanks_are_omitted(rows):
    points = np.random.default_rng(0).uniform(size=(rows, 2))
    points[0, 0], points[1, 1], points[2, 1] = 1e300, -999, np.nan
    found = surveyed(points, np.arange(rows) % 2, parts=2)
    assert found.omitted == 3
    assert found.x.upper <= 1.2
    assert found.y.lower >= -0.2


def test_whole_numbers_lie_strictly_inside_and_a_nudge_leaves_no_trace():
    points = np.array([[0, 0], [1, 10], [0, 3.33], [1, 7.77]])
    found = surveyed(points, np.arange(4) % 2)
    assert found.x.lower < 0 < 1 < found.x.upper
    points[2:, 1] += 0.001
    assert asdict(surveyed(points, np.arange(4) % 2)) == asdict(found)


def test_many_classes_stay_bounded():
    codes = np.arange(2000) // 4
    points = np.column_stack((np.arange(2000) % 2, np.arange(2000) // 2 % 2)).astype(float)
    found = surveyed(points, codes, classes=500)
    assert (len(found.counts), found.omitted) == (40, 1960)


def test_only_models_of_two_numeric_columns_have_one():
    values = np.arange(6.0)
    columns = {"c": Numbers(values + 100), "b": Numbers(values), "a": Numbers(values, "date")}
    parts = LocalParts([Piece(Table.from_columns(columns, 6), np.arange(6) % 2, None)])
    assert survey(parts, model_of("date", "number", "number")) is None
    assert survey(parts, model_of("date", "category")) is None
    found = survey(parts, model_of("date", "number", "number", unused=[1]))
    assert (found.x.name, found.y.name) == ("a", "c")
    assert 99 < found.y.lower < 100

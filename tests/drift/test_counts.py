"""Histograms, beside NumPy's own, and what the reference gives away."""

import numpy as np
import pytest
from scipy.sparse import csr_array, random_array

from core.data.moments import extremes
from core.data.table import Numbers, Table
from core.drift.reference import FIRST_BIN, MAX_COLUMNS, MISSING, OUT_OF_RANGE
from tests.drift.feeds import NUMBERS, counts, draw, drift, model_of, table, with_blanks


def test_counts_are_numpys_however_the_rows_come():
    rng = np.random.default_rng(0)
    model, rows = model_of(draw(rng, 500)), draw(rng, 1500)
    rows["normal"] = with_blanks(rng, rng.normal(50, 200, 1500), 0.1)
    whole = table(rows)
    found = counts(model, whole)
    singly = counts(model, *(whole.take(slice(at, at + 1)) for at in range(1500)))
    assert (singly.histograms == found.histograms).all()
    assert (found.histograms.sum(axis=1) == 1500).all()
    for histogram, cells in zip(model.reference.columns, found.histograms[1:], strict=True):
        if histogram.name in NUMBERS:
            values, (low, high) = rows[histogram.name].values, histogram.bounds
            inside = np.histogram(values[~np.isnan(values)], [low, *histogram.edges, high])[0]
            assert cells[FIRST_BIN:][: len(inside)].tolist() == inside.tolist()
            assert cells[MISSING] == np.isnan(values).sum()
            assert cells[OUT_OF_RANGE] == ((values < low) | (values > high)).sum()


def test_extremes_of_tall_rows_are_numpys():
    values = np.random.default_rng(0).normal(size=(5003, 3))
    values[-1, 0], values[7, 1] = 9, np.nan
    assert (extremes(values) == [np.nanmin(values, 0), -np.nanmax(values, 0)]).all()


def test_psi_is_the_textbooks():
    rng = np.random.default_rng(0)
    before, after = rng.normal(size=8000), rng.normal(0.5, size=8000)
    edges = np.quantile(before, np.arange(1, 10) / 10)
    p, q = (np.bincount(edges.searchsorted(values)) / 8000 for values in (before, after))
    found = drift(model_of({"x": Numbers(before)}), {"x": Numbers(after)})
    assert found.columns[0].psi == pytest.approx((q - p) @ np.log(q / p), rel=0.01)


def test_sparse_rows_count_as_dense_ones_do():
    own, fresh = (random_array((400, 150), density=0.2, rng=seed).tocsr() for seed in (0, 1))
    model, fresh = model_of(Table.from_matrix(own)), fresh.toarray()
    watched = int(model.reference.columns[3].name[1:]) - 1
    fresh[[7, 9], watched] = 500, -500
    dense, sparse = Table.from_matrix(fresh), Table.from_matrix(csr_array(fresh))
    halves = (sparse.take(slice(200)), dense.take(slice(200, 400)))
    assert len(model.reference.columns) == 100
    assert (counts(model, *halves).histograms == counts(model, dense).histograms).all()
    assert model.predict(sparse).notices == model.predict(dense).notices
    assert np.flatnonzero(model.predict(sparse).flags[0][2]).tolist() == [7, 9]


def test_of_very_many_columns_those_that_matter_are_watched():
    rows = draw(np.random.default_rng(0), 60, {"x": NUMBERS["normal"]}, MAX_COLUMNS + 20)
    rows["last"] = Numbers(np.arange(60) % 2 * 100 + rows["x"].values)
    found = drift(model_of(rows), rows)
    assert (len(found.columns), found.columns[-1].name) == (MAX_COLUMNS, "last")
    assert [(n.code, len(n.columns)) for n in found.notices] == [("unwatched_column", 21)]


@pytest.mark.parametrize("rows", [4, 30, 2000])
def test_the_reference_holds_no_value_of_any_row(rows):
    own = draw(np.random.default_rng(0), rows, NUMBERS)
    for histogram in model_of(own).reference.columns:
        kept = {*histogram.edges, *(histogram.bounds or ())}
        assert kept.isdisjoint(own[histogram.name].values.tolist())

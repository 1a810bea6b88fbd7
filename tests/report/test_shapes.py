"""Curves, heat maps and words show what the model does."""

import re

import numpy as np
import pytest

from app.report import shapes
from app.report.palette import Palette
from app.schemas.document import Scorer
from core.terms.drawings import Words
from core.terms.numeric import Linear
from tests.core.problems import fit_frame, table
from tests.report.samples import HOSTILE, flexible
from tests.report.test_page import report, words


def drawn(model):
    return shapes.draw(model, Palette(model.classes, None))


@pytest.mark.parametrize(
    "options", [{"formula": "y ~ s(dose) + age"}, {"flexible": True, "max_interactions": 0}]
)
def test_a_curve_follows_the_log_odds_over_a_histogram_of_the_rows(options):
    rows = flexible()["features"]
    model = fit_frame(rows, **options).model
    curve = drawn(model).curves[0]
    plot = curve.chart.frame
    across, down = (
        np.array(re.findall(r"[\d.]+", curve.chart.lines[0].path), float).reshape(-1, 2).T
    )
    doses = plot.x.lower + across / plot.across * (plot.x.upper - plot.x.lower)
    heights = plot.y.upper - down / plot.down * (plot.y.upper - plot.y.lower)
    scores = model.scores(table([rows[0] | {"dose": dose} for dose in doses]))[0][0]
    assert curve.title == "dose"
    assert np.ptp(scores) > 4
    assert np.ptp(scores - heights) < 0.1

    counts = np.histogram([row["dose"] for row in rows], 6, (plot.x.lower, plot.x.upper))[0]
    bars = np.array(curve.bars)[:, 2].reshape(6, -1).sum(axis=1)
    assert bars / bars.sum() == pytest.approx(counts / counts.sum(), abs=0.025)


def test_a_pair_is_a_heat_map_and_its_knots_are_not_listed(client, trained):
    card = trained("flexible")
    document = client.get(f"/models/{card['model_id']}/export").content
    pair = drawn(Scorer.model_validate_json(document).to_model()).pairs[0]
    assert (pair.titles, pair.across) == (["age", "site"], [HOSTILE, "south"])
    assert (np.sign([pair.cells[0], pair.cells[-1]]) == [[-1, 1], [1, -1]]).all()
    page = report(client, card)
    assert "age and site" in words(page)
    assert "dose at" not in words(page)
    assert "<script" not in page


def test_words_are_listed_for_the_class_that_they_favour(monkeypatch):
    offered = Words(0, ["win", "lunch", "free"], np.array([[1.0, -2, 3]]), np.full(3, 0.1))
    monkeypatch.setattr(Linear, "drawings", lambda *_: [offered])
    [(column, lists)] = drawn(fit_frame(flexible()["features"]).model).texts
    assert column == "dose"
    assert [(each.code, each.words) for each in lists] == [
        (1, [("free", 3), ("win", 1)]),
        (0, [("lunch", 2)]),
    ]

"""`importance` is the deviation of what `explain` gives, however it was found."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from core.data.parts import LocalParts
from core.data.table import Examples
from core.options import Options
from core.stats import importance
from core.train import train
from tests.core.problems import examples, generate, mixed_frame, table


def frame(classes=2):
    rows = mixed_frame(900).assign(w=np.arange(900) % 3 + 1)
    rows.loc[::7, "income"] = np.nan
    return rows.assign(y=rows.y + (rows.index % 2) * (classes > 2))


def ranked(trained):
    return {entry.column: entry.value for entry in trained.importance}


@pytest.mark.parametrize(
    ("classes", "options"),
    [
        (2, {}),
        (2, {"degree": 2, "l2": 1, "standardize": True}),
        (2, {"formula": "y ~ age * plan + log(income) + region + offset(age / 50)"}),
        (3, {}),
        (3, {"multiclass": "softmax"}),
    ],
)
def test_it_is_the_weighted_deviation_of_the_contributions(classes, options):
    rows = frame(classes)
    trained = train(Examples(table(rows)), Options(target="y", weight="w", **options))
    explained = trained.model.predict(table(rows), explain=True).explanation
    parts = explained.contributions.repeat(rows.w, axis=1)
    if "multiclass" in options:
        parts -= parts.mean(axis=0)
    expected = np.sqrt(parts.var(axis=1).mean(axis=0))
    assert ranked(trained) == pytest.approx(dict(zip(explained.columns, expected, strict=True)))
    assert list(ranked(trained).values()) == pytest.approx(sorted(expected, reverse=True))


def test_it_ignores_units_and_storage():
    x, y = generate(500, 4)
    x[np.abs(x) < 0.5] = 0
    plain = ranked(train(examples(x, y), Options()))
    for same in (x * [1e-4, 1, 1e6, 3] + 50, csr_array(x)):
        assert ranked(train(examples(same, y), Options())) == pytest.approx(plain)


def test_a_sample_of_the_rows_is_close_and_the_same_for_any_pieces(monkeypatch):
    rows, options = frame(), Options(target="y", weight="w")
    exact = ranked(train(Examples(table(rows)), options))
    monkeypatch.setattr(importance, "_SAMPLE_CELLS", 0)
    monkeypatch.setattr(importance, "_SAMPLE_ROWS", 450)
    pieces = LocalParts([Examples(table(rows[:301])), Examples(table(rows[301:]))])
    whole, cut = (ranked(train(data, options)) for data in (Examples(table(rows)), pieces))
    assert whole == pytest.approx(cut)
    assert whole["income"] != exact["income"]
    assert whole == pytest.approx(exact, rel=0.1)

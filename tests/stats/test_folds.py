"""Cross-validation: whole groups, and the stored model's kind of penalty."""

from operator import add

import numpy as np
import pytest

from core.data import folds
from core.data.parts import LocalParts
from core.data.table import Examples
from core.errors import DataError
from core.fit import prepare
from core.options import Limits, Options
from core.progress import Reporter
from core.train import train
from tests.core.problems import codes, examples, generate, table


def members(pieces):
    return pieces.reduce(lambda piece: piece.table.numbers[:, 0].tolist(), add)


def test_folds_keep_groups_whole_and_even_however_the_rows_are_cut():
    family = np.random.default_rng(0).integers(60, size=500)
    columns = {"family": family, "y": 1 * (family < 10)}
    found = []
    for count in (1, 3):
        cuts = np.array_split(range(500), count)
        parts = [Examples(table({name: v[rows] for name, v in columns.items()})) for rows in cuts]
        data = prepare(LocalParts(parts), Options("y", group="family"), Limits(), Reporter(None))
        for fold in range(5):
            rest, held = folds.hold_out(data, fold, 5)
            families = set(members(held))
            assert families.isdisjoint(members(rest.pieces))
            assert (len(families), sum(f < 10 for f in families)) == (12, 2)
            # What is left can be dealt out as evenly again, to tune a penalty.
            sizes = [len(set(members(folds.hold_out(rest, inner, 5)[1]))) for inner in range(5)]
            assert sizes == [10, 10, 10, 9, 9]
            found.append(families)
    assert found[:5] == found[5:]


def test_groups_stop_folds_and_tuning_from_rewarding_memory():
    """Each subject's rows are alike, and its label is a coin's toss."""
    random = np.random.default_rng(0)
    subject = np.arange(300) % 50
    columns = {f"x{at}": random.normal(size=50)[subject] for at in range(40)}
    columns["y"] = random.integers(2, size=50)[subject]
    leaky = train(Examples(table(columns)), Options("y", l2="cv", folds=3))
    grouped = Options("y", l2="cv", folds=3, group="subject")
    honest = train(Examples(table(columns | {"subject": subject})), grouped)
    assert leaky.cross_validated.auc > 0.95
    assert honest.cross_validated.auc < 0.7
    assert honest.fit.l2 > 100 * leaky.fit.l2


def test_a_class_in_one_group_can_be_tuned_but_not_cross_validated():
    site = np.arange(90) % 6
    rows = Examples(table({"x": generate(90, 1)[0][:, 0], "site": site, "y": 1 * (site == 0)}))
    assert train(rows, Options("y", group="site", l2="cv")).fit.converged
    with pytest.raises(DataError, match="class 1 is in too few groups"):
        train(rows, Options("y", group="site", folds=3))


def test_folds_have_no_penalty_if_the_model_has_none():
    # The whole has just enough rows a term to need no ridge; four fifths of it would not.
    x, y = generate(400, 16)
    assert 160 <= np.bincount(y).min() < 200
    default, plain = (train(examples(x, y), Options(folds=5, **o)) for o in ({}, {"l2": 0}))
    assert (default.fit.l2, codes(default)) == (0, [])
    assert default.cross_validated == plain.cross_validated


def test_folds_have_the_ridge_that_separation_gave_the_model():
    x, y = generate(200, 2)
    x[:, 1] = np.arange(200) == 0  # Only the folds that learn from this row are separated.
    ridge = {"l2": 1, "standardize": True}
    default, asked = (train(examples(x, y), Options(folds=4, **o)) for o in ({}, ridge))
    assert codes(default) == ["separation"]
    assert default.cross_validated == asked.cross_validated

"""Rows like the training ones raise no alarm, and a changed feed does."""

import numpy as np
import pytest

from core.data.table import Categories, Numbers
from tests.drift.feeds import NUMBERS, draw, drift, levels, model_of, table, with_blanks


@pytest.mark.parametrize(
    ("trained", "copies"), [(12, 1), (60, 2), (700, 1), (300, 20), (15_000, 1)]
)
def test_fresh_rows_have_not_drifted(trained, copies):
    for seed in range(8 if trained * copies < 1000 else 1):
        rng = np.random.default_rng([seed, trained])
        own = draw(rng, trained, copies=copies)
        model = model_of(own)
        assert drift(model, own).drifted == []
        for rows in (1, 5, 30, 200, 20_000 // copies):
            assert drift(model, draw(rng, rows, copies=copies)).drifted == [], (seed, rows)


def test_levels_that_all_have_just_enough_rows_have_not_drifted():
    model = model_of({"subject": levels(np.arange(305) % 61)})
    assert drift(model, {"subject": levels(np.arange(6100) % 61)}).drifted == []


def test_the_sample_does_not_keep_in_step_with_a_cycle():
    rows = {"hour": Numbers(np.arange(40_000) // 2 % 4.0)}
    assert drift(model_of(rows), rows).columns[0].psi < 0.005


CHANGES = {
    "uniform": lambda rng, c: Numbers(c.values * 100),
    "income": lambda rng, c: Numbers(c.values / 100),
    "normal": lambda rng, c: Numbers(c.values + 8),
    "calls": lambda rng, c: Numbers(c.values * 0),
    "claim": lambda rng, c: with_blanks(rng, c.values, 0.2),
    "flag": lambda rng, c: Numbers(1 - c.values),
    "plan": lambda rng, c: Categories(c.codes, ["renamed", *c.levels[1:]]),
    "region": lambda rng, c: Categories(c.codes // 3, c.levels),
    "city": lambda rng, c: Categories(c.codes, [f"{level}!" for level in c.levels]),
}


def test_a_changed_column_is_named_and_no_other():
    rng = np.random.default_rng(0)
    model = model_of(draw(rng, 1000))
    for name, change in CHANGES.items():
        rows = draw(rng, 300)
        assert drift(model, rows | {name: change(rng, rows[name])}).drifted == [name]


@pytest.mark.parametrize(("trained", "most"), [(50, 1e-3), (1000, 2e-5), (30_000, 5e-6)])
def test_fresh_values_are_in_range_however_skewed(trained, most):
    rng, rates = np.random.default_rng(trained), []
    for _ in range(2 if trained > 1000 else 10):
        own = draw(rng, trained, NUMBERS)
        model = model_of(own)
        assert "out_of_range" not in [n.code for n in model.predict(table(own)).notices]
        rates += [c.out_of_range_rate for c in drift(model, draw(rng, 10_000, NUMBERS)).columns]
    assert np.mean(rates) <= most


def test_an_outlier_that_the_sample_missed_is_in_range():
    values = np.random.default_rng(0).normal(size=(2, 200_000))
    values[0, 12_345], values[1, 54_321] = 1e4, -1e4
    rows = {"a": Numbers(values[0]), "b": Numbers(values[1])}
    assert model_of(rows).predict(table(rows)).notices == []


@pytest.mark.parametrize("trained", [8, 100, 5000])
@pytest.mark.parametrize("name", ["normal", "uniform", "income"])
def test_a_typical_value_in_cents_is_out_of_range(name, trained):
    rows = draw(np.random.default_rng(1), trained, {name: NUMBERS[name]})
    cents = {name: Numbers(100 * rows[name].values.mean(keepdims=True))}
    (found,) = model_of(rows).predict(table(cents)).notices
    assert (found.code, found.columns) == ("out_of_range", (name,))

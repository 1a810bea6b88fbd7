"""Inputs at the edge of floating point, and ones that lead a solver astray."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

from core.options import Options
from core.train import train
from tests.core.problems import (
    codes,
    examples,
    fit_arrays,
    fit_frame,
    generate,
    gradient,
    mixed_frame,
    table,
)


@pytest.mark.parametrize(
    "options", [{}, {"solver": "newton"}, {"l2": 1}, {"l2": 1, "solver": "newton"}, {"l1": 1}]
)
@pytest.mark.parametrize("size", [1e12, 1e20])
def test_an_enormous_cell_cannot_fake_convergence(size, options):
    x, y = generate(500, 2, signal=3)
    clean = fit_arrays(x, y, **options)
    huge = [size * np.sign(clean.coefficients[0, 1]), 0]
    fitted = fit_arrays(np.vstack([x, huge]), [*y, 1], **options)
    assert fitted.fit.converged
    assert 501 * fitted.fit.cost == pytest.approx(500 * clean.fit.cost, rel=1e-7)


@pytest.mark.parametrize("spread", [1e6, 1e8, 1e9, 1e11])
def test_columns_that_differ_in_their_last_digits_converge_or_say_not(spread):
    x, y = generate(1000, 2, signal=3, correlation=0)
    start = 1.7e9 + spread * x[:, 0]
    fitted = fit_arrays(np.column_stack([start, start + x[:, 1]]), y, l2=1)
    # The slopes are all but -b and b, so the same problem has these columns and this penalty.
    same = fit_arrays(
        np.column_stack([1e6 * x[:, 0], ((start + x[:, 1]) - start) / 2**0.5]), y, l2=1
    )
    assert fitted.fit.converged or spread > 1e6
    assert fitted.fit.cost <= same.fit.cost * (1 + 1e-7) or codes(fitted) == ["not_converged"]


def test_a_row_of_sentinels_does_not_make_columns_collinear():
    x, y = generate(1000, 2, signal=3)
    clean = fit_arrays(x, y)
    fitted = fit_arrays(
        np.vstack([x, [999_999_999] * 2]), [*y, clean.coefficients[0, 1:].sum() > 0]
    )
    assert (codes(fitted), fitted.fit.converged) == ([], True)
    assert_allclose(fitted.coefficients, clean.coefficients, rtol=1e-6)


def test_a_repeated_timestamp_column_converges_under_a_ridge():
    x, y = generate(1000, 1)
    assert fit_arrays(1.7e9 + 1e8 * np.hstack([x, x]), y, l2=1).fit.converged


def test_l1_copes_with_the_powers_of_a_year():
    frame = mixed_frame().assign(year=2000 + np.arange(1500) % 25)
    fitted = fit_frame(frame, l1=1, degree=2, max_iter=50)
    assert fitted.fit.converged


def test_a_weak_l1_on_word_counts_reaches_the_optimum():
    rng = np.random.default_rng(0)
    words = (rng.zipf(1.2, 60_000) - 1) % 8000
    x = csr_array((np.ones(60_000), (np.arange(60_000) // 20, words)))
    x = x[:, np.unique(words)]
    y = (x @ rng.normal(size=x.shape[1]) / 4 + rng.logistic(size=3000) > 0) * 1
    fitted = fit_arrays(x, y, l1=0.05)
    assert fitted.fit.converged
    assert np.abs(gradient(fitted.coefficients, x, y)).max() <= 0.0505


def test_coefficients_give_the_scores_when_a_number_repeats_a_level():
    frame = mixed_frame()[["plan", "age", "y"]]
    frame.insert(1, "pro", 1.0 * (frame.plan == "pro"))
    fitted = fit_frame(frame, degree=2)
    age, pro = frame.age, frame.pro
    values = {"intercept": 1, "plan=team": frame.plan == "team", "pro": pro, "age": age}
    values |= {"pro*age": pro * age, "age^2": age**2}
    scores = sum(c * values[t] for t, c in zip(fitted.terms, fitted.coefficients[0], strict=True))
    assert_allclose(scores, fitted.model.scores(table(frame))[0][0], atol=1e-9)


def test_a_learning_rate_never_mistakes_a_timestamp_for_the_intercept():
    x, y = 1.7e9 + np.repeat([0.0, 1], 4)[:, None], [0, 0, 0, 1, 0, 1, 1, 1]
    fitted = fit_arrays(x, y, solver="gd", learning_rate=1e-30, max_iter=5)
    assert (fitted.terms, codes(fitted)) == (["intercept", "x1"], ["not_converged"])


def test_a_table_of_counts_keeps_its_levels_and_survey_weights_do_not_name_rows():
    regions = np.repeat([f"r{number}" for number in range(60)], 2)
    frame = pd.DataFrame({"region": regions, "y": [0, 1] * 60, "w": 100 + 7 * np.arange(120) % 50})
    expanded = fit_frame(frame.loc[frame.index.repeat(frame.w)].drop(columns="w"))
    assert_allclose(fit_frame(frame, weight="w").coefficients, expanded.coefficients, atol=1e-4)
    assert fit_frame(frame.assign(w=frame.w + 0.37), weight="w").terms == ["intercept"]


def test_a_gradient_that_underflows_is_no_crash():
    fitted = fit_arrays(np.array([[0.0], [1], [2]]), [0, 1, 1], l2=1e-300, solver="cg")
    assert np.isfinite(fitted.coefficients).all()


def test_a_learning_rate_honours_standardize():
    x, y = generate(200, 2)
    options = {"l2": 30, "standardize": True}
    literal = fit_arrays(x * [3, 1] + [0, 5], y, solver="gd", learning_rate=0.1, **options)
    expected = fit_arrays(x * [3, 1] + [0, 5], y, **options)
    assert_allclose(literal.coefficients, expected.coefficients, rtol=1e-4)


def test_a_fold_too_small_to_tune_takes_the_models_strength():
    rows = examples(generate(12, 2)[0], [0] * 9 + [1] * 3)
    tuned = train(rows, Options(l2="cv", folds=3))
    fixed = train(rows, Options(l2=tuned.fit.l2, standardize=True, folds=3))
    assert tuned.cross_validated == fixed.cross_validated

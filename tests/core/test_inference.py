"""Coefficients and standard errors for mixed tables, against statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

from tests.core.problems import codes, fit_arrays, fit_frame, generate, mixed_frame

FORMULA = "y ~ age + plan + income + region"


def by_our_terms(values, terms):
    names = [name.replace("[T.", "=").rstrip("]").lower() for name in values.index]
    return values.set_axis(names).loc[terms].to_numpy()


def test_a_weighted_mixed_table_matches_a_glm():
    frame = mixed_frame().assign(w=np.arange(1500) % 3 + 1)
    glm = smf.glm(FORMULA, frame, family=sm.families.Binomial(), freq_weights=frame.w)
    expected = glm.fit(tol=1e-13)
    fitted = fit_frame(frame, weight="w", inference=True)
    found, interval = fitted.inference, expected.conf_int()
    pairs = [
        (fitted.coefficients, expected.params),
        (found.std_errors, expected.bse),
        (found.z_values, expected.tvalues),
        (found.p_values, expected.pvalues),
        (found.ci_lower, interval[0]),
        (found.odds_ratio_ci_upper, np.exp(interval[1])),
    ]
    for ours, theirs in pairs:
        assert_allclose(ours[0], by_our_terms(theirs, fitted.terms), rtol=1e-6)
    assert found.aic == pytest.approx(expected.aic)


def test_softmax_reports_against_the_first_class():
    frame = mixed_frame()
    frame["y"] += frame.index % 2
    expected = smf.mnlogit(FORMULA, frame).fit(disp=0, tol=1e-13)
    fitted = fit_frame(frame, multiclass="softmax", inference=True)
    assert not fitted.coefficients[0].any()
    assert set(fitted.inference.std_errors[0]) == {None}
    assert_allclose(
        fitted.coefficients[1:], by_our_terms(expected.params, fitted.terms).T, rtol=1e-6
    )
    errors = by_our_terms(expected.bse, fitted.terms).T
    assert_allclose(fitted.inference.std_errors[1:], errors, rtol=1e-6)
    assert fitted.inference.aic == pytest.approx(expected.aic)


def test_one_vs_all_with_products_and_offsets():
    x, y = generate(900, 2, classes=3)
    x += [20, -5]
    a, b = x.T
    design = np.column_stack([np.ones(900), a, b, a * a, a * b, b * b])
    fitted = fit_arrays(x, y, degree=2, inference=True)
    assert fitted.terms == ["intercept", "x1", "x2", "x1^2", "x1*x2", "x2^2"]
    for k in range(3):
        expected = sm.Logit(y == k, design).fit(disp=0, tol=1e-12)
        assert_allclose(fitted.coefficients[k], expected.params, rtol=1e-6)
        assert_allclose(fitted.inference.std_errors[k], expected.bse, rtol=1e-6)


def test_firth_adds_a_half_to_each_cell_of_a_two_by_two_table():
    x = np.array([0, 0, 1, 1.0])[:, None]
    fitted = fit_arrays(x, [0, 1, 0, 1], np.array([9, 4, 0, 6.0]), firth=True, inference=True)
    assert_allclose(fitted.coefficients[0], np.log([4.5 / 9.5, 6.5 / 0.5 * 9.5 / 4.5]), rtol=1e-8)
    assert fitted.fit.converged


def test_a_fit_that_stopped_short_has_no_p_values():
    fitted = fit_arrays(*generate(200, 3, signal=3), solver="gd", max_iter=1, inference=True)
    assert (fitted.inference, codes(fitted)) == (None, ["not_converged"])

"""`s(x)` in a formula."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import logit

from core.errors import DataError
from tests.core.problems import codes, fit_frame, table
from tests.flexible.test_fits import FRESH, additive, columns, excess, labelled, linear

FRAME = labelled(frame := columns(4000, 0), additive(frame))


def test_curves_bend_and_the_other_terms_keep_their_baseline():
    fitted = fit_frame(FRAME, formula='y ~ s(a) + s(b) + C(plan, ref="team")')
    assert (fitted.fit.converged, fitted.fit.l2, codes(fitted)) == (True, 0, [])
    assert fitted.terms[-2:] == ["plan=basic", "plan=pro"]
    assert fitted.coefficients[0, -2:] == pytest.approx([0, 1], abs=0.2)
    assert excess(fitted, FRESH, additive(FRESH)) < 0.007


def test_a_curve_of_a_straight_effect_is_all_but_straight():
    rows = labelled(frame, linear(frame))
    curved, plain = (
        fit_frame(rows, formula=f"y ~ {a} + b + plan").model.predict(table(FRESH)).probabilities
        for a in ("s(a)", "a")
    )
    assert np.abs(curved - plain).mean() < 0.005


def test_with_inference_a_curve_has_no_penalty_and_agrees_with_statsmodels():
    fitted = fit_frame(FRAME, formula="y ~ s(a) + b", inference=True)
    (curve,) = next(g.curves for g in fitted.model.encoding.groups if g.kind == "curves")
    terms = [np.interp(FRAME.a, curve.axis.knots, function) for function in curve.functions]
    expected = sm.Logit(FRAME.y, sm.add_constant(np.c_[np.transpose(terms), FRAME.b])).fit(disp=0)
    assert fitted.coefficients[0] == pytest.approx(expected.params.to_numpy(), abs=1e-6)
    assert fitted.inference.std_errors[0] == pytest.approx(expected.bse.to_numpy(), rel=1e-6)
    assert fitted.inference.aic == pytest.approx(expected.aic)
    assert [(test.term, test.df) for test in fitted.inference.term_tests] == [("a", 8), ("b", 1)]


def test_flexible_starts_from_a_formulas_terms():
    fitted = fit_frame(FRAME, formula="y ~ s(a) + I(b^2) + plan", flexible=True)
    assert set(fitted.model.encoding.required) == {"a", "b", "plan"}
    assert excess(fitted, FRESH, additive(FRESH)) < 0.004


def test_flexible_with_no_terms_gives_the_base_rate():
    fitted = fit_frame(FRAME, formula="y ~ 1", flexible=True)
    assert fitted.coefficients.tolist() == [[pytest.approx(logit(FRAME.y.mean()))]]


def test_a_category_has_no_curve():
    with pytest.raises(DataError, match="does not suit this column"):
        fit_frame(FRAME, formula="y ~ s(plan)")

"""Firth's profile likelihood, against the definition written out plainly."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import chi2

from core.stats import inference
from tests.core.problems import codes, fit_arrays, fit_frame, generate


def deviance(design, y, best, fixed):
    """Twice the fall in penalised log-likelihood when the coefficients in `fixed` are held."""

    def cost(beta):
        scores = design @ beta
        information = design.T * (expit(scores) * expit(-scores)) @ design
        return (np.logaddexp(0, scores) - y * scores).sum() - np.linalg.slogdet(information)[1] / 2

    held, free = list(fixed), [at for at in range(len(best)) if at not in fixed]
    # The free columns are made orthonormal, and start by making up for the held ones.
    basis = np.linalg.inv(np.linalg.qr(design[:, free])[1])
    start = np.zeros(len(best))
    start[held] = list(fixed.values())
    start[free] = np.linalg.lstsq(design[:, free], design @ (best - start))[0]
    steps = np.eye(len(best))[:, free] @ basis
    return 2 * (minimize(lambda u: cost(start + steps @ u), np.zeros(len(free))).fun - cost(best))


@pytest.mark.parametrize("seed", range(4))
def test_bounds_and_p_values_are_those_of_the_profile(seed):
    x, y = generate(50, 2, seed=seed, signal=2)
    x[:, 0] += 40  # So the intercept is a mix of the weights that the solver has.
    flag = (np.arange(50) < 12) & (y == 1)  # It separates its rows.
    fitted = fit_arrays(np.column_stack([x, flag]), y, firth=True, inference=True)
    found, best = fitted.inference, fitted.coefficients[0]
    design = np.column_stack([np.ones(50), x, flag])
    assert found.method == "profile"
    for at in range(4):
        assert found.ci_lower[0][at] < best[at] < found.ci_upper[0][at]
        for end in (found.ci_lower[0][at], found.ci_upper[0][at]):
            assert deviance(design, y, best, {at: end}) == pytest.approx(3.841459, abs=1e-4)
        expected = chi2.sf(deviance(design, y, best, {at: 0}), 1)
        assert found.p_values[0][at] == pytest.approx(expected, rel=1e-4)
    assert [test.p_value for test in found.term_tests] == found.p_values[0][1:]


def test_a_category_gets_a_likelihood_ratio_test():
    x, y = generate(60, 1)
    level = np.where((np.arange(60) < 15) & (y == 1), 2, np.arange(60) % 2)
    fitted = fit_frame(
        {"x": x[:, 0], "c": np.array(list("abc"))[level], "y": y}, firth=True, inference=True
    )
    design = np.column_stack([np.ones(60), x, level == 1, level == 2])
    expected = chi2.sf(deviance(design, y, fitted.coefficients[0], {2: 0, 3: 0}), 2)
    assert fitted.inference.term_tests[1].p_value == pytest.approx(expected, rel=1e-4)


def test_a_large_fit_profiles_its_least_certain_terms_and_says_so(monkeypatch):
    x, y = generate(400, 6)
    x[:, 4] = (np.arange(400) < 12) & (y == 1)
    whole = fit_arrays(x, y, firth=True, inference=True)
    monkeypatch.setattr(inference, "_PROFILE_WORK", 0)
    some = fit_arrays(x, y, firth=True, inference=True)
    assert (codes(whole), codes(some)) == ([], ["approximate_inference"])
    assert some.inference.ci_upper[0][5] == whole.inference.ci_upper[0][5]


def test_robust_errors_do_not_vanish_for_separated_rows():
    x = np.repeat([0.0, 1], [40, 13])[:, None]
    y = np.append(np.arange(40) % 2, np.ones(13))
    model, robust = (fit_arrays(x, y, firth=True, errors=e).inference for e in ("model", "robust"))
    assert robust.method == "wald"
    assert robust.std_errors[0] == pytest.approx(model.std_errors[0], rel=0.05)

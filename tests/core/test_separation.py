"""Separation, against a linear program that decides it exactly."""

import numpy as np
import pytest
from scipy.optimize import linprog

from core.errors import DataError
from tests.core.problems import SOLVERS, codes, fit_arrays, fit_frame, generate, mixed_frame


def separated(x, y, multiclass):
    """Whether some direction lowers no row's margin and raises one."""
    x, classes = np.column_stack([np.ones(len(x)), x]), y.max() + 1
    unit = np.eye(classes)
    if multiclass == "softmax":
        pairs = [(row, k) for row in range(len(y)) for k in range(classes) if k != y[row]]
        systems = [np.array([np.kron(unit[y[row]] - unit[k], x[row]) for row, k in pairs])]
    else:
        systems = [np.where(y == k, 1, -1)[:, None] * x for k in range(classes)]
    gains = (-linprog(-m.sum(0), -m, np.zeros(len(m)), bounds=(-1, 1)).fun for m in systems)
    return max(gains) > 1e-6


@pytest.mark.parametrize(("classes", "multiclass"), [(2, "ovr"), (3, "ovr"), (3, "softmax")])
def test_the_notice_appears_exactly_when_no_finite_optimum_exists(classes, multiclass):
    verdicts = []
    for seed in range(120):
        rng = np.random.default_rng(seed)
        x, y = generate(rng.integers(12, 60), rng.integers(1, 6), classes, seed, 1 + seed % 4)
        if seed % 3:
            x = np.round(x / (seed % 3))
        if len(set(y)) < classes:
            continue
        shown = x * 10.0 ** rng.integers(-6, 6, x.shape[1])
        fitted = fit_arrays(shown, y, multiclass=multiclass, solver=SOLVERS[seed % 12 % 7 % 6])
        verdicts.append(separated(x, y, multiclass))
        assert ("separation" in codes(fitted)) == verdicts[-1], seed
        assert fitted.fit.converged, seed
        assert fitted.fit.l2 == verdicts[-1]
    assert 10 < sum(verdicts) < len(verdicts) - 10


@pytest.mark.parametrize("overlap", [1, 1e-3, 1e-6])
def test_a_steep_fit_is_not_called_separated(overlap):
    x = np.array([*range(-500, 0), *range(1, 501), overlap, -overlap], float)
    fitted = fit_arrays(x[:, None], [0] * 500 + [1] * 500 + [0, 1])
    assert (codes(fitted), fitted.fit.converged, fitted.fit.l2) == ([], True, 0)


@pytest.mark.parametrize("level", ["a first level", "z last level"])
@pytest.mark.parametrize("rows", [1500, 150_000])
def test_one_pure_level_is_found_named_and_counted(rows, level):
    frame = mixed_frame(rows)
    frame.loc[frame.index[frame.y == 0][:11], "plan"] = level
    (notice,) = fit_frame(frame).notices
    assert (notice.code, notice.columns) == ("separation", ("plan",))
    assert "11 rows, all labelled 0" in notice.message


@pytest.mark.parametrize("solver", SOLVERS)
def test_an_unpenalised_fit_of_separated_data_is_finite_and_unconverged(solver):
    for x, y in [(range(6), [0, 0, 0, 1, 1, 1]), ([0, 0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 1, 1, 1])]:
        fitted = fit_arrays(np.array(x, float)[:, None], y, l2=0, solver=solver)
        assert (codes(fitted), fitted.fit.converged) == (["separation"], False)
        assert np.isfinite(fitted.coefficients).all()


def test_inference_on_separated_data_points_to_firth():
    with pytest.raises(DataError, match="firth"):
        fit_arrays(np.arange(6.0)[:, None], [0, 0, 0, 1, 1, 1], inference=True)


@pytest.mark.parametrize("classes", [2, 3])
def test_counting_finds_what_a_fit_would_have_to_chase(classes):
    frame = mixed_frame(80_000)
    frame.loc[frame.index[frame.y == 0][:7], "income"] = np.nan
    frame.loc[frame.index[frame.y == 1][:4], "plan"] = "gift"
    frame["refund"] = np.where((frame.y == 1) & (frame.age > 80), frame.age, 0)
    frame.loc[100:3000, "y"] = classes - 1
    frame.loc[100:3000, "refund"] = 0
    counted, chased = fit_frame(frame), fit_frame(frame, l2=0)
    assert set(counted.notices[0].columns) == {"income", "plan", "refund"}
    assert set(chased.notices[0].columns) >= {"income", "plan", "refund"}
    asked = fit_frame(frame, l2=1, standardize=True)
    assert (counted.coefficients == asked.coefficients).all()


@pytest.mark.parametrize("classes", [2, 4])
def test_shuffled_labels_get_no_column_blamed(classes):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        frame = {f"c{n}": rng.choice(list("abcdefghijklmnop")[:n], 50) for n in range(2, 16, 3)}
        frame |= {f"flag{n}": (rng.random(50) < 0.1) * 1 for n in range(10)}
        labels = np.minimum(rng.permutation(50) // 6, classes - 1)
        assert "separation" not in codes(fit_frame(frame | {"y": labels}))

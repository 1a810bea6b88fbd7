"""The default penalty, cross-validation, and refusals."""

import numpy as np
import pytest
from scipy.sparse import random_array
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from core.data import folds
from core.data.table import Examples
from core.errors import DataError
from core.options import Options
from core.train import train
from tests.core.problems import (
    codes,
    examples,
    fit_arrays,
    generate,
    mixed_frame,
    probabilities,
    table,
)


@pytest.mark.parametrize(("rows", "columns"), [(200, 40), (100, 1000)])
def test_small_data_does_as_well_as_a_tuned_pipeline(rows, columns):
    ours, theirs = [], []
    for seed in range(3):
        x, y = generate(rows + 3000, columns, seed=seed, signal=0.5)
        fitted = fit_arrays(x[:rows], y[:rows])
        assert (codes(fitted), fitted.fit.converged) == (["few_rows"], True)
        grid = {"C": np.logspace(-4, 4, 10)}
        search = GridSearchCV(LogisticRegression(max_iter=1000), grid, scoring="neg_log_loss")
        pipeline = make_pipeline(StandardScaler(), search).fit(x[:rows], y[:rows])
        ours.append(log_loss(y[rows:], probabilities(fitted, x[rows:])))
        theirs.append(log_loss(y[rows:], pipeline.predict_proba(x[rows:])))
    assert np.mean(ours) < min(1.01 * np.mean(theirs), 1.01 * np.log(2))


@pytest.mark.parametrize("multiclass", ["ovr", "softmax"])
@pytest.mark.parametrize("options", [{"l2": "cv"}, {"l1": "cv"}, {"l1": "cv", "l2": "cv"}])
def test_a_tuned_strength_beats_weak_and_strong_ones(options, multiclass):
    x, y = generate(4200, 3, classes=3, signal=2)
    x = np.column_stack([x, np.random.default_rng(1).normal(size=(4200, 40))])

    def held_out(**options):
        fitted = fit_arrays(x[:200], y[:200], multiclass=multiclass, standardize=True, **options)
        return log_loss(y[200:], probabilities(fitted, x[200:]))

    fixed = [held_out(**dict.fromkeys(options, value)) for value in (0.03, 0.3, 3, 10, 30, 300)]
    assert held_out(**options) < 1.03 * min(fixed)


def test_a_class_too_small_to_fold_gets_a_fixed_penalty():
    x, _ = generate(50, 20)
    fitted = fit_arrays(x, [1] + [0] * 49)
    assert (codes(fitted), fitted.fit.l2) == (["few_rows"], 1)


def test_many_terms_get_a_fixed_penalty():
    rng = np.random.default_rng(0)
    x = random_array((120_000, 5100), density=0.001, rng=rng, format="csr")
    fitted = fit_arrays(x, np.arange(120_000) % 2)
    assert (codes(fitted), fitted.fit.l2, fitted.fit.standardize) == (["many_terms"], 1, False)


def test_folds_are_stratified():
    labels = np.random.default_rng(0).choice(3, 1003, p=[0.9, 0.09, 0.01])
    chosen = folds.assign(labels, None, np.zeros(3, int), 5)
    for k in range(3):
        assert np.ptp(np.bincount(chosen[labels == k], minlength=5)) <= 1


def test_cross_validated_metrics_match_scikit_learn_on_the_same_folds():
    x, y = generate(300, 5)
    chosen, held = folds.assign(y, None, np.zeros(2, int), 4), np.zeros(300)
    for fold in range(4):
        model = LogisticRegression(C=0.05, solver="newton-cholesky", tol=1e-12)
        pipeline = make_pipeline(StandardScaler(), model).fit(x[chosen != fold], y[chosen != fold])
        held[chosen == fold] = pipeline.predict_proba(x[chosen == fold])[:, 1]
    trained = train(examples(x, y), Options(folds=4, l2=20, standardize=True))
    assert trained.cross_validated.log_loss == pytest.approx(log_loss(y, held))


def test_a_watcher_sees_progress_and_can_cancel():
    seen = []
    train(examples(*generate(200, 30)), Options(folds=2), watch=seen.append)
    assert {p.stage for p in seen} == {"encoding", "tuning", "fitting", "assessing"}
    assert (np.diff([p.fraction for p in seen]) >= 0).all()

    def cancel(progress):
        if progress.iteration == 2:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        train(examples(*generate(200, 3)), Options(), watch=cancel)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"y": 1}, {}, "one class"),
        ({"y": np.linspace(0, 1, 60)}, {}, "continuous"),
        ({"y": np.nan}, {}, "no labelled rows"),
        ({"y": [2] + [0, 1] * 29 + [0]}, {"folds": 3}, "class 2 has 1 row"),
        ({"age": [np.inf] + [1] * 59}, {}, "'age' has a value that is infinite"),
        ({"w": -1}, {"weight": "w"}, "row 1 has the weight -1"),
        ({}, {"exclude": ["agee"]}, "did you mean 'age'"),
        ({}, {"positive": 7}, "positive is 7"),
        ({}, {"l1": 1, "solver": "gd"}, "l1 needs solver=auto"),
        ({}, {"l2": 1, "inference": True}, "unpenalised"),
        ({}, {"degree": 10_000}, "LOGITD_MAX_TERMS"),
        ({}, {"degree": 120, "solver": "newton"}, "up to 5,000 terms"),
        ({}, {"initial_coefficients": [1, 2]}, "needs one row of"),
    ],
)
def test_bad_input_is_refused_with_its_cause(columns, options, message):
    with pytest.raises(DataError, match=message):
        train(Examples(table(mixed_frame(60).assign(**columns))), Options(target="y", **options))

"""Robust and clustered errors, joint tests and intervals, against statsmodels."""

import io

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy.linalg import block_diag
from scipy.special import expit, logit, softmax
from scipy.stats import chi2

from core.data.parts import LocalParts
from core.data.table import Examples
from core.errors import DataError
from core.fit import fit
from core.options import Options
from core.train import train
from tests.core.problems import codes, fit_frame, mixed_frame, table
from tests.core.test_inference import FORMULA, by_our_terms

pytestmark = pytest.mark.filterwarnings("ignore:cov_type not fully supported")

ROWS = 600
Z = 1.959964


def visits(classes=2):
    frame = mixed_frame(ROWS)
    patient = np.random.default_rng(1).integers(80, size=ROWS)
    frame["y"] |= patient % 7 == 0
    frame["y"] += (frame.index % 2) * (classes > 2)
    return frame, patient


def glm(frame, weights=None, **covariance):
    model = smf.glm(FORMULA, frame, family=sm.families.Binomial(), var_weights=weights)
    return model.fit(tol=1e-13, **covariance)


def clustered(patient):
    return {"cov_type": "cluster", "cov_kwds": {"groups": patient, "use_correction": False}}


def assert_same_errors(fitted, expected, factor=1.0):
    errors = by_our_terms(expected.bse, fitted.terms) * factor
    assert_allclose(fitted.inference.std_errors[0], errors, rtol=1e-6)


@pytest.mark.parametrize("scale", [1e-3, 1, 2500.5])
def test_fractional_weights_get_the_sandwich_whatever_their_scale(scale):
    frame, _ = visits()
    weights = np.random.default_rng(2).lognormal(size=ROWS)
    fitted = fit_frame(frame.assign(w=weights * scale), weight="w", inference=True)
    assert fitted.inference.errors == "robust"
    assert_same_errors(fitted, glm(frame, weights, cov_type="HC0"))


def test_errors_chooses_what_whole_weights_mean_and_implies_inference():
    frame, _ = visits()
    frame["w"] = np.arange(ROWS) % 4 + 1
    for errors, expected in (("robust", "HC0"), ("model", "nonrobust")):
        fitted = fit_frame(frame, weight="w", errors=errors)
        assert_same_errors(fitted, glm(frame, frame.w, cov_type=expected))


def test_class_weight_gets_the_sandwich_of_the_repeated_rows_and_a_notice():
    frame, _ = visits()
    frame["w"] = np.arange(ROWS) % 3 + 1
    repeated = frame.loc[frame.index.repeat(frame.w)].reset_index()
    balance = 1 / repeated.groupby("y").y.transform("size")
    fitted = fit_frame(frame, weight="w", class_weight="balanced", inference=True)
    assert_same_errors(fitted, glm(repeated, balance, cov_type="HC0"))
    assert codes(fitted) == ["class_weight"]


@pytest.mark.parametrize(("pieces", "named"), [(1, False), (4, True), (7, False)])
def test_clustered_errors_and_joint_tests_however_the_rows_are_cut(pieces, named):
    frame, patient = visits()
    frame["patient"] = [f"P-{number}" for number in patient] if named else patient
    # Some groups lie in one piece, and some in several.
    cut = frame.iloc[np.argsort(np.where(patient < 40, patient, np.arange(ROWS) % 40))]
    parts = [Examples(table(cut.iloc[rows])) for rows in np.array_split(range(ROWS), pieces)]
    fitted = fit(LocalParts(parts), Options(target="y", group="patient", inference=True))
    expected = glm(frame, **clustered(patient))
    assert_same_errors(fitted, expected, np.sqrt(80 / 79))
    assert (fitted.inference.groups, fitted.notices) == (80, [])
    assert "patient" not in fitted.model.encoding.names

    tests = expected.wald_test_terms(scalar=True).table
    assert [test.term for test in fitted.inference.term_tests] == [
        "age",
        "plan",
        "income",
        "region",
    ]
    for test in fitted.inference.term_tests:
        statistic, _, df = tests.loc[test.term]
        assert (test.df, test.p_value) == (
            df,
            pytest.approx(chi2.sf(statistic * 79 / 80, df), 1e-5),
        )


def test_one_vs_all_tests_each_classifier_and_takes_the_least():
    frame, patient = visits(3)
    fitted = fit_frame(frame.assign(id=patient), group="id", errors="model")
    each = [glm(frame.assign(y=1 * (frame.y == k))).wald_test_terms(scalar=True) for k in range(3)]
    for test in fitted.inference.term_tests:
        least = min(found.table.pvalue[test.term] for found in each)
        assert test.p_value == pytest.approx(min(1, 3 * least), rel=1e-5)


@pytest.mark.parametrize("multiclass", ["ovr", "softmax"])
def test_clustered_intervals_of_several_classes_follow_the_delta_method(multiclass):
    frame, patient = visits(3)
    frame["income"] /= 1e4
    fitted = fit_frame(frame.assign(id=patient), group="id", inference=True, multiclass=multiclass)
    if multiclass == "ovr":
        fits = [glm(frame.assign(y=1 * (frame.y == k))) for k in range(3)]
    else:
        fits = [smf.mnlogit(FORMULA, frame).fit(disp=0, tol=1e-13)]
    x, weights = fits[0].model.exog, [np.ravel(each.params, order="F") for each in fits]
    gradients = np.hstack([f.model.score_obs(w) for f, w in zip(fits, weights, strict=True)])
    totals = np.eye(80)[patient].T @ gradients
    bread = block_diag(*(np.asarray(each.cov_params()) for each in fits))
    covariance = bread @ totals.T @ totals @ bread * 80 / 79
    errors = np.sqrt(covariance.diagonal()).reshape(-1, x.shape[1])
    assert_allclose(
        np.sort(fitted.inference.std_errors[-len(errors) :]), np.sort(errors), rtol=1e-6
    )

    def log_odds(flat):
        scores = x[:20] @ flat.reshape(-1, x.shape[1]).T
        logs = np.log(expit(scores)) if multiclass == "ovr" else np.insert(scores, 0, 0, axis=1)
        return logit(softmax(logs, axis=1))

    flat = np.concatenate(weights)
    slopes = np.array([log_odds(flat + h) - log_odds(flat - h) for h in 1e-7 * np.eye(flat.size)])
    margin = Z * np.sqrt(np.einsum("irk,ij,jrk->rk", slopes, covariance, slopes)) / 2e-7
    found = fitted.model.predict(table(frame[:20]), interval=True).intervals
    assert_allclose(
        found, expit(log_odds(flat)[..., None] + margin[..., None] * [-1, 1]), rtol=1e-5
    )
    if multiclass == "softmax":
        assert [test.df for test in fitted.inference.term_tests] == [2, 4, 2, 6]


def test_a_row_of_counts_is_one_draw_for_the_sandwich_and_for_folds():
    random = np.random.default_rng(3)
    dose = random.normal(size=40)
    dead = random.binomial(50, expit(dose + random.normal(size=40)))
    columns = {"dose": dose, "dead": dead, "alive": 50 - dead}
    parts = [Examples(table({n: v[half::2] for n, v in columns.items()})) for half in (0, 1)]
    options = Options(formula="cbind(dead, alive) ~ dose", errors="robust", folds=40)
    trained = train(LocalParts(parts), options)

    def fitted(rows):
        model = sm.GLM(dead[rows] / 50, sm.add_constant(dose)[rows], sm.families.Binomial())
        return model.fit(tol=1e-13, cov_type="HC0")

    assert_allclose(trained.inference.std_errors[0], fitted(slice(None)).bse, rtol=1e-6)
    held = np.array([fitted(np.arange(40) != at).predict([1, dose[at]])[0] for at in range(40)])
    loss = -(dead @ np.log(held) + (50 - dead) @ np.log(1 - held)) / 2000
    assert trained.cross_validated.log_loss == pytest.approx(loss)


def test_few_groups_get_a_notice_and_no_test_that_they_cannot_support():
    frame, patient = visits()
    fitted = fit_frame(frame.assign(site=patient % 3), group="site", inference=True)
    assert codes(fitted) == ["approximate_inference"]
    assert [test.term for test in fitted.inference.term_tests if test.p_value is None] == ["region"]


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (["a", "b", None], {}, "blank in 200 of the rows"),
        ([1, 1, 1], {}, "one value only"),
        ([1, 2, 3], {"group": "y"}, "names the labels' column"),
        ([1, 2, 3], {"formula": "y ~ C(copy)", "inference": True}, "fits every group"),
        ([1, 2, 3], {"folds": 4}, "more than the 3 groups"),
        ([1, 2, 3], {"group": "sight"}, "group names 'sight'"),
    ],
)
def test_groups_that_cannot_serve_are_refused(values, options, message):
    frame = visits()[0].assign(site=values * 200, copy=values * 200)
    with pytest.raises(DataError, match=message):
        train(Examples(table(frame)), Options(**{"target": "y", "group": "site"} | options))


def test_intervals_over_http_in_json_and_csv_and_after_export(client):
    frame, _ = visits()
    frame["copy"] = frame.age * 2  # It is left out, and the covariance has to follow.
    frame = frame[["age", "copy", "plan", "income", "region", "y"]]
    rows = frame[:30].to_dict("records")

    def trained(**options):
        files = {"file": ("rows.csv", frame.to_csv(index=False))}
        return client.post("/train", params={"target": "y", **options}, files=files).json()[
            "model_id"
        ]

    def predict(model, **more):
        body = {"model_id": model, "features": rows, "interval": True}
        return client.post("/predict", json=body, **more)

    model = trained(inference=True)
    expected = glm(frame).get_prediction(frame[:30]).conf_int()
    assert_allclose(predict(model).json()["intervals"], expected, rtol=1e-6)
    text = predict(model, headers={"accept": "text/csv"}).text
    sheet = pd.read_csv(io.StringIO(text))
    assert_allclose(sheet[["probability_lower", "probability_upper"]], expected, rtol=1e-6)

    document = client.get(f"/models/{model}/export").json()
    imported = client.post("/models", json=document).json()["model_id"]
    assert predict(imported).json()["intervals"] == predict(model).json()["intervals"]
    document["covariance_root"][0].pop()
    assert "covariance_root" in client.post("/models", json=document).text

    refusal = predict(trained())
    assert (refusal.status_code, "inference=true" in refusal.text) == (422, True)

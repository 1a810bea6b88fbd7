"""What becomes of each kind of column, in training and in prediction."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import PolynomialFeatures

from core.data.parts import LocalParts
from core.data.table import Examples
from core.errors import DataError
from core.options import Options
from core.train import train
from tests.core.problems import (
    codes,
    fit_arrays,
    fit_frame,
    generate,
    mixed_frame,
    probabilities,
    table,
)


@settings(max_examples=40)
@given(
    power=st.integers(-30, 30),
    offset=st.sampled_from([0, 3, 1e3, -1e7]),
    degree=st.integers(1, 3),
    shape=st.sampled_from([(300, 2, 1), (12, 2, 50), (80, 4, 1)]),
)
def test_default_predictions_ignore_units_and_origins(power, offset, degree, shape):
    x, y = generate(*shape[:2], signal=shape[2])
    moved = x.copy()
    moved[:, 0] = (x[:, 0] + offset) * 10.0**power
    plain, other = fit_arrays(x, y, degree=degree), fit_arrays(moved, y, degree=degree)
    assert codes(plain) == codes(other)
    assert_allclose(probabilities(other, moved), probabilities(plain, x), atol=1e-6)


def test_sparse_rows_fit_and_score_as_dense_ones_timestamps_too():
    x, y = generate(300, 5)
    x[np.abs(x) < 0.8] = 0
    x[:, 1] += 1.7e9
    dense, sparse = fit_arrays(x, y), fit_arrays(csr_array(x), y)
    assert_allclose(sparse.coefficients, dense.coefficients, rtol=1e-6)
    for model in (dense, sparse):
        assert_allclose(probabilities(model, csr_array(x)), probabilities(dense, x), atol=1e-7)


@pytest.mark.parametrize("degree", [1, 2])
def test_standardize_scales_before_products_and_leaves_two_values_as_0_and_1(degree):
    x, y = generate(300, 3)
    weights = np.arange(300) % 4 + 0.5
    flag = x[:, 2] > 1
    centred = x - np.average(x, 0, weights)
    scaled = centred / np.sqrt(np.average(centred**2, 0, weights))
    scaled[:, 2], x[:, 2] = flag, 10 + 5 * flag
    design = PolynomialFeatures(degree, include_bias=False).fit_transform(scaled)
    model = LogisticRegression(C=1 / 20, solver="newton-cholesky", tol=1e-12)
    expected = model.fit(design, y, weights).predict_proba(design)[:, 1]
    x = x * [100, 1e-3, 1] + [5000, 0, 0]
    fitted = fit_arrays(x, y, weights, l2=20, standardize=True, degree=degree)
    assert_allclose(probabilities(fitted, x), expected, atol=1e-9)
    raw = PolynomialFeatures(degree).fit_transform(x)
    assert_allclose(raw @ fitted.coefficients[0], logit(expected), atol=1e-7)


@pytest.mark.parametrize(
    "options", [{}, {"l2": 5, "standardize": True}, {"class_weight": "balanced"}]
)
def test_a_weight_is_so_many_copies(options):
    frame = mixed_frame(400)
    frame.loc[::9, "age"] = np.nan
    copies = np.arange(400) % 4
    weighted = fit_frame(frame.assign(w=copies), weight="w", **options)
    repeated = fit_frame(frame.loc[frame.index.repeat(copies)], **options)
    assert_allclose(weighted.coefficients, repeated.coefficients, rtol=1e-7)
    assert weighted.fit.cost == pytest.approx(repeated.fit.cost)


def test_balanced_weights_match_scikit_learn():
    x, y = generate(300, 3)
    y[:150] = 0
    model = LogisticRegression(class_weight="balanced", solver="newton-cholesky", tol=1e-12)
    fitted = fit_arrays(x, y, l2=1, class_weight="balanced")
    assert_allclose(probabilities(fitted, x), model.fit(x, y).predict_proba(x)[:, 1], atol=1e-9)


def test_terms_follow_the_columns_with_a_baseline_only_when_unpenalised():
    frame = mixed_frame()[["plan", "age", "y"]]
    frame.loc[::7, "age"] = np.nan
    frame.loc[::11, "plan"] = None
    terms = ["intercept", "plan=basic", "plan=pro", "plan=team", "plan is missing"]
    terms += ["age", "age is missing"]
    assert fit_frame(frame, l2=1).terms == terms
    assert fit_frame(frame).terms == [term for term in terms if term != "plan=basic"]


def test_pooled_levels_score_as_they_were_fitted():
    shops = [f"big{n % 3}" for n in range(900)] + [f"small{n // 2}" for n in range(200)]
    frame = pd.DataFrame(
        {"shop": shops, "y": [int((n % 10 == 0) == (n < 900)) for n in range(1100)]}
    )
    trained = train(Examples(table(frame)), Options(target="y"))
    found = trained.model.predict(table({"shop": ["small7", "new"]}), explain=True)
    assert_allclose(found.probabilities, 0.9)
    assert "rare levels" in found.notices[0].message
    assert trained.training.log_loss == pytest.approx(trained.fit.cost)
    parts = found.explanation
    assert_allclose(parts.baseline + parts.contributions[0, :, 0], logit(0.9))


def test_spellings_merge_unless_the_category_is_forced():
    frame = mixed_frame()
    messy = frame.copy()
    messy.loc[::3, "plan"] = " " + messy.plan[::3].str.upper()
    fitted = fit_frame(messy)
    assert codes(fitted) == ["merged_levels"]
    assert fitted.terms == fit_frame(frame).terms
    assert_allclose(fitted.coefficients, fit_frame(frame).coefficients)
    assert "plan= PRO" in fit_frame(messy, categorical=["plan"], l2=1).terms


def test_composed_and_decomposed_accents_are_one_level():
    frame = mixed_frame().assign(town=["Z\u00fcrich", "Z\u00fcrich", "Zu\u0308rich", "Bern"] * 375)
    assert [term for term in fit_frame(frame).terms if "town" in term] == ["town=Z\u00fcrich"]


def test_rare_levels_are_pooled_and_not_named():
    frame = mixed_frame().assign(
        shop=[f"s{i % 40}" if i > 99 else f"p{i // 4}" for i in range(1500)]
    )
    fitted = fit_frame(frame, l2=1)
    assert [t for t in fitted.terms if t.startswith("shop") and "=s" not in t] == ["shop is rare"]


def test_left_out_columns_are_named_and_records_may_omit_them():
    frame = mixed_frame()
    extra = frame.assign(one=1.0, blank=np.nan, same="x", key=frame.index.map("k{}".format))
    extra = extra.assign(months=12 * frame.age + 6, copy=frame.plan)
    fitted = fit_frame(extra)
    named = {column for notice in fitted.notices for column in notice.columns}
    assert named == {"one", "blank", "same", "key", "months", "copy"}
    expected = fit_frame(frame).model.predict(table(frame)).probabilities
    assert_allclose(fitted.model.predict(table(frame)).probabilities, expected)


def test_powers_of_a_two_valued_column_are_dropped_without_changing_the_fit():
    x, y = generate(500, 2)
    x[:, 0] = 3 + (x[:, 0] > 0)
    fitted = fit_arrays(x, y, degree=3)
    a, b = x.T
    assert fitted.terms == ["intercept", "x1", "x2", "x1*x2", "x2^2", "x1*x2^2", "x2^3"]
    raw = np.column_stack([a**0, a, b, a * b, b**2, a * b**2, b**3])
    assert_allclose(raw @ fitted.coefficients[0], logit(probabilities(fitted, x)), atol=1e-9)


def test_surprises_score_as_the_columns_average_effect():
    frame = mixed_frame()
    model = fit_frame(frame).model
    for column, value, code in [
        ("plan", "new", "unseen_level"),
        ("plan", " ", "missing_value"),
        ("age", np.nan, "missing_value"),
    ]:
        varied = frame.iloc[[0] * len(frame)].assign(**{column: frame[column].to_numpy()})
        average = logit(model.predict(table(varied)).probabilities).mean()
        row = table(frame[:1].assign(**{column: value}))
        found = model.predict(row)
        assert logit(found.probabilities[0]) == pytest.approx(average)
        assert [(notice.code, notice.columns) for notice in found.notices] == [(code, (column,))]
        with pytest.raises(DataError, match=f"row 1 .* '{column}'"):
            model.predict(row, strict=True)


def wide_frame(classes):
    rng = np.random.default_rng(0)
    frame = mixed_frame(600).assign(y=np.arange(600) % classes)
    frame = frame.assign(**{f"c{i}": rng.choice(list("abc"), 600) for i in range(9)})
    frame.loc[::5, "age"] = np.nan
    return frame


@pytest.mark.parametrize("classes", [2, 9])
def test_a_row_scores_to_the_bit_alone_or_among_others(classes):
    frame = wide_frame(classes)
    model = fit_frame(frame, l2=1, standardize=True, degree=3).model
    together = model.predict(table(frame)).probabilities
    for row in range(12):
        assert (model.predict(table(frame[row : row + 1])).probabilities == together[row]).all()


@pytest.mark.parametrize("classes", [2, 3])
def test_explanations_add_up_to_the_log_odds(classes):
    frame = wide_frame(classes)
    model = fit_frame(frame, l2=1, standardize=True, degree=2).model
    rows = table(frame.assign(region="unseen"))
    found = model.predict(rows, explain=True).explanation
    assert found.columns == tuple(frame.columns.drop("y"))
    assert_allclose(
        found.baseline[:, None] + found.contributions.sum(axis=2), model.scores(rows)[0]
    )
    assert not found.contributions[:, :, found.columns.index("region")].any()


@pytest.mark.parametrize("options", [{"inference": True}, {"l2": "cv", "folds": 3}])
def test_the_model_does_not_depend_on_how_rows_are_cut_into_pieces(options):
    frame = mixed_frame().sort_values("y", ignore_index=True)
    frame.loc[:40, "age"] = np.nan
    frame.loc[1400:, "age"] = np.nan
    frame.loc[700:800, "plan"] = "only here"
    cuts = [frame[:30], frame[30:30], frame[30:900], frame[900:]]
    pieces = LocalParts([Examples(table(cut)) for cut in cuts])
    options = Options(target="y", **options)
    whole, pieced = train(Examples(table(frame)), options), train(pieces, options)
    assert pieced.terms == whole.terms
    assert_allclose(pieced.coefficients, whole.coefficients, rtol=1e-6, atol=1e-12)
    assert pieced.training.auc == pytest.approx(whole.training.auc)


def test_a_column_that_repeats_only_across_pieces_is_kept():
    keys = [f"k{i}" for i in range(5200)]
    month = pd.DataFrame({"key": keys, "y": np.arange(5200) % 2})
    fitted = train(LocalParts([Examples(table(month))] * 5), Options(target="y", l2=1))
    assert len(fitted.terms) == 5201

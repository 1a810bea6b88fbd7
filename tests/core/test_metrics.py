import json
import pickle
from dataclasses import asdict
from functools import reduce

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter
from scipy.special import log_softmax
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve

from core.metrics.summary import Metrics, summarise
from core.metrics.tally import merge, tally


def sample(rows, classes=2, seed=0, strength=1.5, decimals=None):
    random = np.random.default_rng(seed)
    codes = random.integers(classes, size=rows)
    scores = random.normal(size=(classes, rows))
    scores[codes, np.arange(rows)] += strength
    if decimals is not None:
        scores = (scores - scores[0]).round(decimals)
    return log_softmax(scores, axis=0), codes


def measure(logs, codes, weights=None, parts=1, exact=False, threshold=0.5):
    tallies = [
        tally(logs[:, r], codes[r], None if weights is None else weights[r], threshold, exact=exact)
        for r in np.array_split(np.arange(len(codes)), parts)
    ]
    return summarise(reduce(merge, tallies), list(range(len(logs))))


@settings(max_examples=40)
@given(
    seed=st.integers(0, 999),
    classes=st.integers(2, 4),
    decimals=st.sampled_from([0, None]),
    weighted=st.booleans(),
    parts=st.sampled_from([1, 3]),
)
def test_figures_equal_scikit_learns(seed, classes, decimals, weighted, parts):
    logs, codes = sample(120, classes, seed, decimals=decimals)
    weights = np.random.default_rng(seed + 1).choice([0, 0.3, 1, 7], 120) if weighted else None
    found = measure(logs, codes, weights, parts, threshold=0.4)

    predicted = (np.exp(logs[1]) >= 0.4).astype(int) if classes == 2 else logs.argmax(axis=0)
    by = {"sample_weight": weights}
    areas = [reference.roc_auc_score(codes == k, logs[k], **by) for k in range(classes)]
    assert found.rows == 120
    assert found.auc == pytest.approx(areas[1] if classes == 2 else np.mean(areas), abs=1e-12)
    assert found.accuracy == pytest.approx(reference.accuracy_score(codes, predicted, **by))
    assert found.log_loss == pytest.approx(reference.log_loss(codes, np.exp(logs.T), **by))
    assert np.allclose(found.confusion_matrix, reference.confusion_matrix(codes, predicted, **by))
    assert np.allclose(
        [(c.precision, c.recall, c.f1, c.support) for c in found.per_class],
        np.transpose(reference.precision_recall_fscore_support(codes, predicted, **by)),
    )


@pytest.mark.parametrize("decimals", [0, None])
def test_roc_points_lie_on_the_curve(decimals):
    logs, codes = sample(1013, decimals=decimals)
    roc = measure(logs, codes).roc
    across, up, _ = reference.roc_curve(codes, logs[1])
    expected = np.interp(roc.false_positive_rate[1:], across, up)
    assert roc.true_positive_rate == pytest.approx([0, *expected], abs=1e-4)


def test_exact_calibration_and_thresholds_equal_scikit_learns():
    logs, codes = sample(3000)
    probabilities = np.exp(logs[1])
    found = measure(logs, codes, exact=True, parts=2)
    observed, predicted = calibration_curve(codes, probabilities, n_bins=10)
    assert [b.observed for b in found.calibration] == pytest.approx(observed)
    assert [b.predicted for b in found.calibration] == pytest.approx(predicted)

    precision, recall, _ = reference.precision_recall_curve(codes, probabilities)
    across, up, _ = reference.roc_curve(codes, probabilities)
    best = found.best_thresholds
    assert best.f1.value == pytest.approx(np.max(2 * precision * recall / (precision + recall)))
    assert best.balanced_accuracy.value == pytest.approx(np.max(up + 1 - across) / 2)
    for name in ("accuracy", "balanced_accuracy", "f1"):
        choice, score = getattr(best, name), getattr(reference, f"{name}_score")
        assert score(codes, probabilities >= choice.threshold) == pytest.approx(choice.value)


@pytest.mark.parametrize(
    ("shape", "parts", "weighted"),
    [
        ({}, 1, False),
        ({}, 40, True),
        ({"strength": 5}, 3, False),
        ({"decimals": 1}, 3, True),
        ({"decimals": 4}, 2, False),
    ],
)
def test_thinned_auc_is_within_a_millionth_or_two(shape, parts, weighted):
    logs, codes = sample(400_000, **shape)
    weights = np.random.default_rng(1).exponential(size=len(codes)) if weighted else None
    expected = reference.roc_auc_score(codes, logs[1], sample_weight=weights)
    assert measure(logs, codes, weights, parts).auc == pytest.approx(expected, abs=2e-6)
    assert measure(logs, codes, weights, parts, exact=True).auc == pytest.approx(
        expected, abs=1e-11
    )


def test_tallies_stay_small_however_many_are_merged():
    part = tally(*sample(200_000), None, 0.5)
    assert len(pickle.dumps(part)) < 600_000
    assert len(pickle.dumps(reduce(merge, [part] * 50))) < 6_000_000


def test_a_thousand_classes_give_a_bounded_summary():
    found = measure(*sample(3000, 1000), parts=2)
    assert found.confusion_matrix is None
    assert len(found.common_mistakes) == 10
    assert len(json.dumps(asdict(found))) < 200_000


def test_empty_parts_and_absent_classes():
    logs, codes = sample(30, 3)
    codes = codes % 2
    found = measure(logs, codes, parts=40)
    areas = [reference.roc_auc_score(codes == k, logs[k]) for k in (0, 1)]
    assert found.auc == pytest.approx(np.mean(areas))
    assert (found.per_class[2].recall, found.per_class[2].auc) == (None, None)

    nothing = measure(logs[:2, :0], codes[:0], parts=2)
    assert (nothing.rows, nothing.accuracy, nothing.log_loss, nothing.auc) == (0, None, None, None)
    assert measure(sample(9)[0], np.ones(9, int)).best_thresholds is None


def test_metrics_pass_through_json_unchanged_even_for_certain_mistakes():
    logs = np.array([[0, -np.inf, -800], [-np.inf, 0, 0]])
    found = summarise(tally(logs, np.array([1, 1, 0]), None, 0.5), [False, True])
    assert found.log_loss is None
    assert TypeAdapter(Metrics).validate_json(json.dumps(asdict(found), allow_nan=False)) == found


def test_stored_metrics_hold_no_rows_score():
    """Nudging the one row in the top bin must leave no trace but in the overall loss."""

    def stored(outlier):
        probabilities = np.append(np.linspace(0.11, 0.38, 20), outlier)
        codes = np.append(np.arange(20) % 2, 1)
        return asdict(measure(np.log([1 - probabilities, probabilities]), codes))

    one, other = stored(0.9312), stored(0.9317)
    assert one | {"log_loss": 0} == other | {"log_loss": 0}
    assert min(b["count"] for b in one["calibration"]) >= 5
    assert sum(b["count"] for b in one["calibration"]) == 21

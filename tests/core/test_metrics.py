import json
import pickle
from dataclasses import asdict, astuple
from functools import reduce

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter
from scipy.special import log_softmax
from scipy.stats import ks_2samp, ttest_rel
from scipy.stats import t as student
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve

from core.metrics.comparison import compare
from core.metrics.summary import Metrics, summarise
from core.metrics.tally import Scored, merge, tally
from core.metrics.thresholds import Costs


def sample(rows, classes=2, seed=0, strength=1.5, decimals=None):
    random = np.random.default_rng(seed)
    codes = random.integers(classes, size=rows)
    scores = random.normal(size=(classes, rows))
    scores[codes, np.arange(rows)] += strength
    if decimals is not None:
        scores = (scores - scores[0]).round(decimals)
    return log_softmax(scores, axis=0), codes


def measure(logs, codes, weights=None, parts=1, exact=False, threshold=0.5, costs=None):
    tallies = [
        tally(
            Scored(logs[:, r], codes[r], None if weights is None else weights[r], threshold),
            exact=exact,
        )
        for r in np.array_split(np.arange(len(codes)), parts)
    ]
    return summarise(reduce(merge, tallies), list(range(len(logs))), costs)


def references(logs, codes, weights=None):
    """Each comparable metric, by scikit-learn."""
    by, chances = {"sample_weight": weights}, np.exp(logs.T)
    ranked = [1] if len(logs) == 2 else range(len(logs))

    def widest_gap(own, scores, **by):
        across, up, _ = reference.roc_curve(own, scores, **by)
        return np.abs(up - across).max()

    ranks = {
        "auc": reference.roc_auc_score,
        "pr_auc": reference.average_precision_score,
        "ks": widest_gap,
    }
    return {
        "log_loss": reference.log_loss(codes, chances, **by),
        "brier": reference.brier_score_loss(codes, chances, **by),
    } | {
        name: np.mean([metric(codes == k, logs[k], **by) for k in ranked])
        for name, metric in ranks.items()
    }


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
    weights = np.random.default_rng(seed + 1).choice([0.3, 1, 7], 120) if weighted else None
    found = measure(logs, codes, weights, parts, threshold=0.4)

    predicted = (np.exp(logs[1]) >= 0.4).astype(int) if classes == 2 else logs.argmax(axis=0)
    by = {"sample_weight": weights}
    assert found.rows == 120
    for name, expected in references(logs, codes, weights).items():
        assert getattr(found, name) == pytest.approx(expected, abs=1e-12), name
    assert found.accuracy == pytest.approx(reference.accuracy_score(codes, predicted, **by))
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


@pytest.mark.parametrize("strength", [1, -1])
def test_ks_equals_scipys(strength):
    logs, codes = sample(500, strength=strength, decimals=1)
    expected = ks_2samp(logs[1, codes == 1], logs[1, codes == 0]).statistic
    assert measure(logs, codes).ks == pytest.approx(expected)


@pytest.mark.parametrize(("classes", "decimals"), [(2, None), (2, 0), (4, None)])
def test_calibration_bins_are_scikit_learns_quantiles(classes, decimals):
    logs, codes = sample(3007, classes, decimals=decimals)
    true, chances = codes, np.exp(logs[1])
    if classes > 2:
        true, chances = logs.argmax(axis=0) == codes, np.exp(logs.max(axis=0))
    bins = measure(logs, codes, exact=True, parts=2).calibration
    observed, predicted = calibration_curve(true, chances, n_bins=10, strategy="quantile")
    assert [b.observed for b in bins] == pytest.approx(observed)
    assert [b.predicted for b in bins] == pytest.approx(predicted)
    assert [((b.lower <= chances) & (chances < b.upper)).sum() for b in bins] == [
        b.count for b in bins
    ]


def test_whole_weights_give_the_bins_of_repeated_rows():
    logs, codes = sample(203)
    times = np.random.default_rng(1).integers(1, 5, 203)
    weighted = measure(logs, codes, times.astype(float), exact=True)
    repeated = measure(logs.repeat(times, axis=1), codes.repeat(times), exact=True)
    assert np.allclose(*([astuple(b) for b in m.calibration] for m in (weighted, repeated)))


def test_a_rare_class_fills_ten_bins_and_large_ties_keep_their_own():
    random = np.random.default_rng(0)
    for chances, counts in (
        (random.uniform(0, 0.004, 100_000), [10_000] * 10),
        (np.repeat([0.001, 0.002, 0.003], 50_000), [50_000] * 3),
    ):
        codes = (random.random(len(chances)) < chances).astype(int)
        bins = measure(np.log([1 - chances, chances]), codes).calibration
        assert [b.count for b in bins] == pytest.approx(counts, rel=0.005)


def test_exact_thresholds_are_the_best_of_all():
    logs, codes = sample(3000)
    probabilities = np.exp(logs[1])
    found = measure(logs, codes, exact=True, parts=2, costs=Costs(2, 50))
    precision, recall, _ = reference.precision_recall_curve(codes, probabilities)
    across, up, _ = reference.roc_curve(codes, probabilities)
    best = found.best_thresholds
    assert best["f1"].value == pytest.approx(np.max(2 * precision * recall / (precision + recall)))
    assert best["balanced_accuracy"].value == pytest.approx(np.max(up + 1 - across) / 2)
    for name in ("accuracy", "balanced_accuracy", "f1"):
        choice, score = best[name], getattr(reference, f"{name}_score")
        assert score(codes, probabilities >= choice.threshold) == pytest.approx(choice.value)

    def cost(threshold):
        return np.where(probabilities >= threshold, 2 * (1 - codes), 50 * codes).mean()

    assert cost(best["cost"].threshold) == pytest.approx(best["cost"].value)
    assert best["cost"].value == pytest.approx(min(map(cost, probabilities)))


@pytest.mark.parametrize(("classes", "fractional"), [(2, False), (2, True), (3, False)])
def test_paired_intervals_follow_scikit_learns_derivatives_in_the_weights(classes, fractional):
    ours, codes = sample(16, classes, seed=3)
    random = np.random.default_rng(5)
    theirs = log_softmax((ours + random.normal(size=ours.shape)).round(1), axis=0)
    weights = random.uniform(0.5, 3, 16) if fractional else random.integers(1, 40, 16) * 1.0
    # The other model has its classes in the opposite order.
    found = compare(
        Scored(ours, codes, weights, 0.5), Scored(theirs[::-1], classes - 1 - codes, weights, 0.5)
    )

    def differences(weights):
        one, other = references(ours, codes, weights), references(theirs, codes, weights)
        return np.array([one[name] - other[name] for name in one])

    centre = differences(weights)
    slopes = np.array([differences(weights + step) - centre for step in 1e-6 * np.eye(16)]) / 1e-6
    rows = 16 if fractional else weights.sum()
    variances = weights ** (1 + fractional) @ slopes**2 * rows / (rows - 1)
    margins = student.ppf(0.975, rows - 1) * np.sqrt(variances)
    for name, middle, margin in zip(references(ours, codes), centre, margins, strict=True):
        expected = (middle, middle - margin, middle + margin)
        assert astuple(getattr(found, name))[2:] == pytest.approx(expected, abs=1e-5), name


def test_better_follows_the_paired_t_test_of_log_loss():
    logs, codes = sample(400)
    good, blunt = (Scored(log_softmax(k * logs, axis=0), codes, None, 0.5) for k in (1, 0.3))
    found = compare(good, blunt)
    expected = ttest_rel(good.losses(), blunt.losses()).confidence_interval()
    assert (found.log_loss.ci_lower, found.log_loss.ci_upper) == pytest.approx(expected)
    verdicts = [compare(a, b).better for a, b in ((good, blunt), (blunt, good), (good, good))]
    assert verdicts == ["this", "other", None]
    one_row = compare(
        *(Scored(s.log_probabilities[:, :1], codes[:1], None, 0.5) for s in (good, blunt))
    )
    assert (one_row.better, one_row.auc, one_row.log_loss.ci_lower) == (None, None, None)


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
    thinned, exact = (measure(logs, codes, weights, parts, exact) for exact in (False, True))
    assert thinned.auc == pytest.approx(expected, abs=2e-6)
    assert exact.auc == pytest.approx(expected, abs=1e-11)
    assert (thinned.pr_auc, thinned.ks) == pytest.approx((exact.pr_auc, exact.ks), abs=2e-4)


def test_tallies_stay_small_however_many_are_merged():
    part = tally(Scored(*sample(200_000), None, 0.5))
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
    found = summarise(tally(Scored(logs, np.array([1, 1, 0]), None, 0.5)), [False, True])
    assert found.log_loss is None
    assert TypeAdapter(Metrics).validate_json(json.dumps(asdict(found), allow_nan=False)) == found


def test_stored_metrics_hold_no_rows_score():
    """Nudging the one row in the top bin must leave no trace but in the overall losses."""

    def stored(outlier):
        probabilities = np.append(np.linspace(0.11, 0.38, 20), outlier)
        codes = np.append(np.arange(20) % 2, 1)
        return asdict(measure(np.log([1 - probabilities, probabilities]), codes))

    one, other = stored(0.9312), stored(0.9317)
    assert one | {"log_loss": 0, "brier": 0} == other | {"log_loss": 0, "brier": 0}
    assert min(b["count"] for b in one["calibration"]) >= 5
    assert sum(b["count"] for b in one["calibration"]) == 21

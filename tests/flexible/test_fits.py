"""Flexible fits of made-up data, judged against the log-odds that made it."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, log_softmax

from core.data.table import Examples, Numbers, Table, categorise
from core.errors import DataError
from core.fit import fit
from core.flexible import search
from core.options import Limits, Options
from tests.core.problems import codes, fit_frame, table


def columns(rows, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 4)), columns=list("abcd"))
    return frame.assign(plan=rng.choice(["basic", "pro", "team"], rows))


def labelled(frame, log_odds, seed=0):
    noise = np.random.default_rng([seed, 1]).logistic(size=len(frame))
    return frame.assign(y=(np.asarray(log_odds) > noise).astype(int))


def excess(fitted, frame, log_odds):
    """The expected log loss, less that of the true probabilities."""
    truth = np.array([expit(-log_odds), expit(log_odds)])
    return (truth * (np.log(truth) - fitted.model.log_probabilities(table(frame)))).sum(0).mean()


def pairs(fitted):
    return {label for label in fitted.model.encoding.effects if ":" in label}


def linear(frame):
    return frame.a - 0.5 * frame.b + (frame.plan == "pro")


def additive(frame):
    return np.sin(2 * frame.a) + frame.b**2 / 2 - 1 + (frame.plan == "pro")


def crossed(frame):
    return additive(frame) + np.tanh(frame.c) * np.tanh(2 * frame.d) + frame.a * (frame.plan > "s")


FRESH = columns(4000, seed=99)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("truth", "expected"), [(additive, set()), (crossed, {"c:d", "a:plan"})], ids=["alone", "pairs"]
)
def test_it_finds_the_curves_and_the_true_pairs(truth, expected, seed):
    frame = columns(5000, seed)
    fitted = fit_frame(labelled(frame, truth(frame), seed), flexible=True)
    assert pairs(fitted) >= expected
    assert len(pairs(fitted) - expected) <= len(expected) // 2
    assert fitted.fit.converged
    assert excess(fitted, FRESH, truth(FRESH)) < 0.012


@pytest.mark.parametrize("rows", [60, 300, 3000])
def test_on_linear_data_it_is_about_the_plain_fit(rows):
    found = []
    for seed in range(4):
        frame = labelled(frame := columns(rows, seed), linear(frame), seed)
        fits = fit_frame(frame, flexible=True), fit_frame(frame)
        found.append([excess(fitted, FRESH, linear(FRESH)) for fitted in fits])
    flexible, plain = np.mean(found, axis=0)
    assert flexible < plain + 0.005


@pytest.mark.parametrize(("most", "count"), [(0, 0), (1, 1)])
def test_max_interactions(most, count):
    frame = labelled(frame := columns(3000, 0), crossed(frame))
    assert len(pairs(fit_frame(frame, flexible=True, max_interactions=most))) == count


@pytest.mark.parametrize(
    "distort",
    [
        lambda x: np.exp(4 * x),
        lambda x: x * 1e-200,
        lambda x: x * 1e200,
        lambda x: x + 1e9,
        lambda x: x.mask(x.index % 200 == 0, 1e12),
        lambda x: x.mask(x.index % 25 == 0, -1e6 * x.index),
    ],
)
def test_skew_units_and_outliers_do_no_harm(distort):
    frame = labelled(frame := columns(3000, 0), linear(frame))
    fitted = fit_frame(frame.assign(a=distort(frame.a)), flexible=True)
    fresh = FRESH.assign(a=distort(FRESH.a))[FRESH.index % 25 > 0]
    assert excess(fitted, fresh, linear(FRESH)[fresh.index]) < 0.006


def test_a_curve_is_flat_beyond_the_data():
    fitted = fit_frame(labelled(frame := columns(500, 0), linear(frame)), flexible=True)
    far = FRESH.iloc[[0] * 4].assign(a=[-1e150, -9, 9, 1e150])
    low, less_low, less_high, high = fitted.model.predict(table(far)).probabilities
    assert low == less_low < less_high == high


def test_blanks_and_a_spike_have_effects_of_their_own():
    def made(rows, seed):
        frame = columns(rows, seed)
        frame = frame.assign(a=frame.a.mask(frame.c > 0.8), b=frame.b.clip(0.5))
        return frame.drop(columns="c"), frame.a.fillna(2) + np.where(frame.b > 0.5, -frame.b, 1)

    assert excess(fit_frame(labelled(*made(5000, 0)), flexible=True), *made(2000, 1)) < 0.008


def test_a_date_has_calendar_parts():
    def made(seed):
        seconds = np.random.default_rng(seed).integers(1.5e9, 1.6e9, 6000)
        when = pd.to_datetime(seconds, unit="s")
        log_odds = (
            2.0 * (when.day_of_week >= 5) + np.cos(when.hour / 24 * 2 * np.pi) - when.month / 6
        )
        return Table.from_columns({"t": Numbers(seconds / 86400, "date")}, 6000), np.array(log_odds)

    (rows, log_odds), (fresh, truth) = made(0), made(1)
    labels = categorise(Numbers(labelled(pd.DataFrame(log_odds), log_odds).y.to_numpy(float)))
    fitted = fit(Examples(rows, labels), Options(flexible=True))
    assert set(fitted.model.encoding.effects) >= {"month(t)", "weekday(t)", "hour(t)"}
    assert np.abs(fitted.model.scores(fresh)[0][0] - truth).mean() < 0.16


def test_thousands_of_levels_are_shrunk_by_how_much_they_differ():
    rng = np.random.default_rng(0)
    effects, (real, noise) = rng.normal(size=2000), rng.integers(2000, size=(2, 24_000))
    frame = pd.DataFrame({"real": real.astype(str), "noise": noise.astype(str)})
    fitted = fit_frame(labelled(frame, effects[real]), flexible=True)
    weight = dict(zip(fitted.terms, fitted.coefficients[0], strict=True))
    found = [[weight.get(f"{name}={level}", 0) for level in range(2000)] for name in frame]
    # A posterior mean is right on average: the truth rises one for one with it.
    assert np.polyfit(found[0], effects, 1)[0] == pytest.approx(1, abs=0.15)
    assert np.std(found[1]) < 0.1  # Unshrunk, 12 rows a level would give over 0.5.


def test_a_wide_table_finds_its_few_curves_and_pairs():
    def made(seed):
        frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(2000, 100))).add_prefix("x")
        return frame, frame.x7**2 + frame.x90 + frame.x40 + 1.5 * np.tanh(frame.x90 * frame.x40) - 1

    fitted = fit_frame(labelled(*made(0)), flexible=True)
    assert pairs(fitted) == {"x40:x90"}
    assert excess(fitted, *made(1)) < 0.05


@pytest.mark.parametrize(("given", "used"), [(None, "softmax"), ("ovr", "ovr")])
def test_several_classes(given, used):
    def scores(frame):
        return np.array([additive(frame), frame.c * np.tanh(frame.d), 0 * frame.a])

    frame = columns(5000, 0)
    frame["y"] = (scores(frame) + np.random.default_rng(1).gumbel(size=(3, 5000))).argmax(axis=0)
    fitted = fit_frame(frame, flexible=True, multiclass=given)
    truth = log_softmax(scores(FRESH), axis=0)
    gap = np.exp(truth) * (truth - fitted.model.log_probabilities(table(FRESH)))
    assert fitted.model.multiclass == used
    assert gap.sum(axis=0).mean() < 0.02


def test_whole_weights_are_repeated_rows_and_fractional_ones_have_no_scale():
    frame = labelled(frame := columns(1500, 0), crossed(frame)).assign(w=[1, 2, 3] * 500)

    def scored(rows, **options):
        return fit_frame(rows, flexible=True, **options).model.predict(table(FRESH)).probabilities

    repeated = scored(frame.loc[frame.index.repeat(frame.w)].drop(columns="w"))
    assert scored(frame, weight="w") == pytest.approx(repeated, abs=1e-3)
    small, large = (scored(frame.assign(w=frame.w * k), weight="w") for k in (1e-30, 1000.1))
    assert small == pytest.approx(large, abs=1e-3)


def test_class_weight_adds_no_evidence():
    frame = labelled(frame := columns(6000, 0), linear(frame) - 5)
    fitted = fit_frame(frame, flexible=True, class_weight="balanced")
    assert not pairs(fitted)
    assert np.corrcoef(fitted.model.scores(table(FRESH))[0][0], linear(FRESH))[0, 1] > 0.93


def test_terms_chosen_on_a_sample_are_fitted_to_all_the_rows(monkeypatch):
    monkeypatch.setattr(search, "_SEARCH_ROWS", 6000)
    frame = labelled(frame := columns(60_000, 0), crossed(frame) - 3)
    frame = frame.assign(rare=(frame.index == 1) * 1.0).sort_values("y")
    fitted = fit_frame(frame, flexible=True)
    assert pairs(fitted) >= {"c:d", "a:plan"}
    assert excess(fitted, FRESH.assign(rare=0.0), crossed(FRESH) - 3) < 0.002


@pytest.mark.parametrize(
    "features",
    [
        {"x": [0.0, 1.0]},
        {"x": [1.0, np.nan] * 3},
        {"x": ["a", "b"] * 10},
        {"x": np.arange(40.0) % 2, "z": np.arange(40.0) % 2},
        {"x": [5e-324, 1.0, 0.0, 2.0] * 5},
    ],
)
def test_tiny_and_separated_tables(features):
    frame = pd.DataFrame(features)
    frame["y"] = frame.index % 2
    fitted = fit_frame(frame, flexible=True)
    assert np.isfinite(fitted.coefficients).all()
    assert fitted.model.predict(table(frame)).indices.tolist() == frame.y.tolist()


def test_a_leak_is_named():
    frame = labelled(frame := columns(300, 0), linear(frame))
    fitted = fit_frame(frame.assign(status=frame.y.map({0: "open", 1: "shut"})), flexible=True)
    assert codes(fitted) == ["separation"]
    assert list(fitted.notices[0].columns) == ["status"]


def test_limits_refuse_the_curves_or_leave_out_the_pairs():
    rows = Examples(table(labelled(frame := columns(3000, 0), crossed(frame))))
    options = Options(target="y", flexible=True)
    with pytest.raises(DataError, match="LOGITD_MAX_TERMS"):
        fit(rows, options, Limits(max_terms=100))
    assert not pairs(fit(rows, options, Limits(max_terms=300)))

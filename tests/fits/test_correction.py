"""The correction of the extended model's forecasts."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import diseasecourse as dc
from diseasecourse.evaluation import Corrected, LastValue, MixedModel, cross_validate, score
from diseasecourse.evaluation.dropout_designs import dropout_design
from diseasecourse.fits.request import Request

MARKERS = [dc.Marker("a", "up"), dc.Marker("b", "down")]


def survivors(n, seed):
    """Yearly visits, which stop for good once a subject is too ill to come. No end is recorded."""
    rng, years = np.random.default_rng(seed), np.arange(10)
    age = rng.uniform(60, 75, (n, 1)) + years
    level = 10 * special.expit(0.3 * (age - rng.normal(76, 6, (n, 1))))
    level += rng.normal(0, 0.4, age.shape).cumsum(axis=1)
    comes = np.cumprod((rng.random(age.shape) > special.expit(level - 5)) | (years < 2), axis=1)
    who, when = np.nonzero(comes)
    a, b = rng.normal(level[who, when], 0.7, (2, len(who)))
    frame = pd.DataFrame({"subject": who, "age": age[who, when], "a": a, "b": -b})
    return dc.Cohort.from_frame(frame, subject="subject", age="age", markers=MARKERS)


@pytest.fixture(scope="module")
def fit():
    return dc.ExtendedSigmoidModel().fit(survivors(400, seed=0))


@pytest.fixture(scope="module")
def new():
    return survivors(300, seed=1)


def uncorrected(fit):
    return replace(fit, correction=None, measured_correction=None)


def with_correction(fit, shift=0, slopes=0, log_spread=0):
    weights, log_spread = np.tile([shift] + 4 * [slopes], (2, 1)), np.full(2, log_spread)
    made = replace(fit.measured_correction, weights=weights, log_spread=log_spread)
    return replace(fit, correction=made, measured_correction=None)


def test_it_removes_the_bias_of_measuring_only_those_who_stay_well(fit, new):
    later = new.to_long().query("visit >= 2")
    at = later[["subject", "age"]].drop_duplicates()
    raw, corrected = (
        later.merge(one.forecast(new.first_visits(2), at, given="measured")).query("marker == 'a'")
        for one in (with_correction(fit), fit)
    )
    worst = raw["median"] > raw["median"].quantile(0.8)
    assert (raw["value"] < raw["median"])[worst].mean() > 0.58
    assert (corrected["value"] < corrected["median"])[worst].mean() == pytest.approx(0.5, abs=0.06)
    before, after = ((cells["value"] - cells["median"]).abs().mean() for cells in (raw, corrected))
    assert after < 0.98 * before
    assert 0.86 < corrected["value"].between(corrected["lower"], corrected["upper"]).mean() < 0.94


def test_a_shift_and_a_widening_read_the_uncorrected_forecast_at_other_quantiles(fit, new):
    history = new.select(range(5)).first_visits(2)
    at = history.visits.groupby("subject", as_index=False)["age"].max().eval("age = age + 3")
    moved = with_correction(fit, shift=0.4, log_spread=np.log(1.2))
    plain, scores = uncorrected(fit), np.array([-1.3, 0, 1])
    found = moved.quantiles(history, at, special.ndtr(scores)).query("marker == 'a'")
    wanted = plain.quantiles(history, at, special.ndtr(0.4 + 1.2 * scores)).query("marker == 'a'")
    assert_allclose(found["value"], wanted["value"], atol=0.03)


def test_chances_and_quantiles_share_the_correction(fit, new):
    history = new.select([0]).first_visits(2)
    at = pd.DataFrame({"subject": [0], "age": history.visits["age"].max() + 6})
    for row in fit.quantiles(history, at, [0.2]).itertuples():
        chance = fit.probability_worse(history, at, row.marker, row.value)["probability"].item()
        assert chance == pytest.approx(0.8 if row.marker == "a" else 0.2, abs=0.01)


def test_neither_the_past_nor_a_subject_never_seen_is_moved(fit, new):
    moved = with_correction(fit, shift=1, slopes=0.3)
    longest = new.select([new.visits["subject"].value_counts().idxmax()])
    at = longest.visits[["subject", "age"]][:1]
    for history in (longest, longest.first_visits(0)):
        found, wanted = (one.forecast(history, at) for one in (moved, with_correction(fit)))
        assert_allclose(found["median"], wanted["median"], atol=0.005)


def test_recent_values_are_exponentially_weighted_means(fit, new):
    cohort = new.select(range(20)).with_markers(["b"])
    at = pd.DataFrame({"subject": cohort.subject_ids, "age": 80.0})
    found = Request(fit.encoding, cohort, at).recent
    by_subject = cohort.to_frame().groupby("subject", sort=False)["b"]
    wanted = by_subject.agg(lambda values: values.ewm(alpha=0.6).mean().iloc[-1])
    assert_allclose(fit.encoding.markers[1].decode(found[:, 1]), wanted, atol=1e-4)
    assert np.isnan(found[:, 0]).all()


def test_a_cohort_of_single_visits_leaves_forecasts_unmoved():
    fit = dc.ExtendedSigmoidModel().fit(survivors(60, seed=2).first_visits(1))
    assert not fit.correction.weights.any()
    assert (fit.correction.log_spread > 0).all()


def test_the_correction_is_no_part_of_the_parameters(fit):
    with pytest.warns(dc.ConvergenceWarning):
        model = dc.ExtendedSigmoidModel(calibrated=False)
        plain = model.fit(survivors(400, seed=0), max_iterations=1)
    assert not plain.correction.weights.any()
    assert len(plain.theta) == len(fit.theta)


def test_wrapping_the_plain_model_moves_forecasts_as_its_own_correction_does(fit, new):
    """They are not equal, because a table of quantiles gives the level as a median, not a mean."""

    class Plain:
        def fit(self, cohort):
            return uncorrected(fit)

    wrapped = Corrected(Plain()).fit(survivors(400, seed=0))
    history = new.select(range(40)).first_visits(2)
    at = history.visits.groupby("subject", as_index=False)["age"].max().eval("age = age + 4")
    found, own, raw = (
        one.forecast(history, at, given="measured") for one in (wrapped, fit, wrapped.raw)
    )
    line = stats.linregress(own["median"] - raw["median"], found["median"] - raw["median"])
    assert line.rvalue > 0.9
    assert line.slope == pytest.approx(1, abs=0.3)


def test_it_wraps_a_baseline_and_removes_its_bias_too(new):
    corrected = Corrected(MixedModel()).fit(survivors(400, seed=0), seed=0)
    later = new.to_long().query("visit >= 2")
    at = later[["subject", "age"]].drop_duplicates()
    before = later.merge(corrected.raw.forecast(new.first_visits(2), at))
    after = later.merge(corrected.forecast(new.first_visits(2), at, given="measured"))
    errors = [(cells["value"] - cells["median"]).abs().mean() for cells in (before, after)]
    assert errors[1] < errors[0]
    assert 0.86 < after["value"].between(after["lower"], after["upper"]).mean() < 0.94
    assert corrected.forecast(new, at[:0]).empty


def test_a_method_that_gives_only_points_gains_a_trend_and_intervals(new):
    cells = cross_validate({"raw": LastValue(), "corrected": Corrected(LastValue())}, new, folds=2)
    raw, corrected = score(cells, by=["method"]).itertuples()
    assert corrected.mae < 0.9 * raw.mae and 0.85 < corrected.coverage < 0.95


def test_the_default_is_for_everyone_alive_though_the_sicker_stop_coming():
    old, new = (dropout_design(400, seed) for seed in (0, 1))
    fit, later = (
        dc.ExtendedSigmoidModel().fit(old.measured),
        new.alive.to_long().query("visit >= 4"),
    )
    history, at = (
        new.measured.first_visits(2).trusting(),
        later[["subject", "age"]].drop_duplicates(),
    )
    alive, measured = (
        later.merge(fit.forecast(history, at, **options)) for options in ({}, {"given": "measured"})
    )
    assert abs((alive["mean"] - alive["value"]).mean()) < 0.03  # of a change of 1
    assert (measured["mean"] - alive["mean"]).mean() < -0.03
    assert 0.85 < alive["value"].between(alive["lower"], alive["upper"]).mean() < 0.93

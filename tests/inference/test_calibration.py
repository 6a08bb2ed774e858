"""The correction of the extended model's forecasts."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special

import diseasecourse as dc
from diseasecourse.inference.calibration import recent_values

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


def with_correction(fit, **values):
    params = fit.structure.unflatten(fit.theta)
    zeros = dict.fromkeys(["forecast_shift", "forecast_slopes", "forecast_log_spread"], 0)
    return replace(fit, theta=fit.structure.flatten(params | zeros | values))


def test_it_removes_the_bias_of_measuring_only_those_who_stay_well(fit, new):
    later = new.to_long().query("visit >= 2")
    at = later[["subject", "age"]].drop_duplicates()
    raw, corrected = (
        later.merge(one.forecast(new.first_visits(2), at)).query("marker == 'a'")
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
    moved = with_correction(fit, forecast_shift=0.4, forecast_log_spread=np.log(1.2))
    plain, scores = replace(fit, model=replace(fit.model, calibrated=False)), np.array([-1.3, 0, 1])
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
    moved = with_correction(fit, forecast_shift=1, forecast_slopes=0.3)
    longest = new.select([new.visits["subject"].value_counts().idxmax()])
    at = longest.visits[["subject", "age"]][:1]
    for history in (longest, longest.first_visits(0)):
        found, wanted = (one.forecast(history, at) for one in (moved, with_correction(fit)))
        assert_allclose(found["median"], wanted["median"], atol=0.005)


def test_recent_values_are_exponentially_weighted_means(fit, new):
    cohort = new.select(range(20)).with_markers(["b"])
    found = recent_values(fit.encoding.panel(cohort, fit.structure.family))
    by_subject = cohort.to_frame().groupby("subject", sort=False)["b"]
    wanted = by_subject.agg(lambda values: values.ewm(alpha=0.6).mean().iloc[-1])
    assert_allclose(fit.encoding.markers[1].decode(found[:, 1]), wanted, atol=1e-4)
    assert np.isnan(found[:, 0]).all()


def test_a_cohort_of_single_visits_leaves_forecasts_unmoved():
    fit = dc.ExtendedSigmoidModel().fit(survivors(60, seed=2).first_visits(1))
    params = fit.structure.unflatten(fit.theta)
    assert not params["forecast_shift"].any()
    assert not params["forecast_slopes"].any()
    assert (params["forecast_log_spread"] > 0).all()

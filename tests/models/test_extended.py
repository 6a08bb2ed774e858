"""The extended model's hazard, survival and forecasts against brute force."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import integrate, special, stats

import diseasecourse as dc
from diseasecourse.inference.importance import ImportanceSampling
from diseasecourse.inference.integrand import Latents, project
from diseasecourse.inference.panel import Cells
from diseasecourse.parts.layout import unflatten
from diseasecourse.parts.subjects import Occasions

from .mistakes import CHANCE, with_mistakes

MARKERS = [dc.Marker("load", "up"), dc.Marker("score", "down", bounds=(0, 30))]
LOG_HAZARD_RATIO = 0.25  # for one unit of load
LOGGED = ["rate", "rate_ratio", "rate_sd", "memory", "amplitude", "noise", "tail"]


def build(frame):
    options = {"covariates": ["x"], "end": "end", "event": "event"}
    return dc.Cohort.from_frame(frame, subject="subject", age="age", markers=MARKERS, **options)


@pytest.fixture(scope="module")
def frame():
    """Yearly visits for up to seven years, ended by a hazard that grows with the true load."""
    rng, n, time = np.random.default_rng(0), 400, np.arange(0, 8, 0.02)
    entry, x = rng.uniform(60, 80, (n, 1)), rng.integers(0, 2, (n, 1))
    onset = rng.normal(76 + 3 * x, 5)
    progress = special.expit(rng.lognormal(np.log(0.3), 0.2, (n, 1)) * (entry + time - onset))
    load = rng.normal(1, 0.5, (n, 1)) + 10 * progress
    lived = np.cumsum(0.02 * np.exp(-3.8 + LOG_HAZARD_RATIO * load), 1) < rng.exponential(1, (n, 1))
    who, when = np.nonzero(lived & (np.arange(len(time)) % 50 == 0))
    frame = {
        "subject": who,
        "age": entry[who, 0] + time[when],
        "x": x[who, 0],
        "load": rng.normal(load[who, when], 0.5),
        "score": rng.normal(30 - 25 * progress[who, when], 1.5).round().clip(0, 30),
        "end": (entry[:, 0] + 0.02 * lived.sum(axis=1))[who],
        "event": ~lived[who, -1],
    }
    return pd.DataFrame(frame)


@pytest.fixture(scope="module")
def fit(frame):
    return dc.ExtendedSigmoidModel().fit(build(frame[frame["subject"] >= 60]), seed=0)


@pytest.fixture(scope="module")
def held_out(frame):
    return build(frame[frame["subject"] < 60])


class PriorDraws:
    """One subject under draws from the prior, with the hazard integrated on a fine grid."""

    def __init__(self, fit, cohort, n, follow_up=False):
        model = fit.composition
        batch = fit.encoding.panel(cohort, model.family, follow_up=follow_up).batch()
        self.likelihood, self.subjects = model.at(fit.theta, batch), batch.subjects
        latents = stats.norm.ppf(stats.qmc.Sobol(model.sizes.n_latents, rng=0).random(n))
        self.z = project(
            self.likelihood, Latents.from_draws(np.float32(latents[:, None]), model.sizes)
        )

    def until(self, age):
        """Return each draw's log hazard at an age, and its log chance of lasting from entry."""
        ages = np.linspace(self.subjects.entry[0], age, 41, dtype=np.float32)
        log = self.likelihood.log_hazard(self.z, tf.constant(ages[None, :, None]))[:, :, 0]
        return log[0, -1].numpy(), -integrate.simpson(np.exp(log[0]), x=ages, axis=0)


def test_the_hazard_ratio_is_recovered(fit):
    assert fit.diagnostics.converged
    ratios = fit.summary().query("parameter == 'hazard_level'").set_index("marker")["estimate"]
    # The two markers move together, so only the effect of a whole course is well determined.
    course = 10 * ratios["load"] - 25 * ratios["score"]
    assert course == pytest.approx(10 * LOG_HAZARD_RATIO, abs=0.7)


def test_the_likelihood_is_that_of_the_books_equations(fit, held_out):
    rng, layout = np.random.default_rng(0), fit.composition.layout
    p = unflatten(fit.theta + rng.normal(0, 0.05, len(fit.theta)), layout.shapes)
    p |= {name: unflatten(fit.theta, layout.shapes)[name] for name in ["wild"]}
    fit = replace(fit, theta=layout.flatten(p))
    p |= {f"log_{name}": p[name] for name in LOGGED}
    p |= {f"offset{end}": p[f"baseline{end}"] for end in ("", "_effect", "_entry")}
    scores = held_out.to_frame().groupby("subject")["score"]
    cohort = held_out.select([scores.agg(lambda s: (s == 30).sum() * (s < 30).sum()).idxmax()])
    panel = fit.encoding.panel(cohort)
    x, entry, _, end, *_ = (part[0] for part in panel.subjects)
    latents = rng.standard_normal(9)
    shared, own, late = latents[:3], latents[3:].reshape(3, 2), entry - p["mean_entry"]

    onset, offset, drift = (
        p[name] + p[f"{name}_effect"] @ x + p[f"{name}_entry"] * late
        + p[f"{name}_loading"] @ shared + p[f"{name}_sd"] * own[index]
        for index, name in enumerate(["onset", "offset", "drift"])
    )  # fmt: skip
    onset += p["common_effect"] @ x + p["entry_delay"] * late + p["common_loading"] @ shared
    log_slope = p["log_rate"] + p["rate_effect"] @ x + p["rate_entry"] * late
    slope = np.exp(log_slope + p["log_rate_ratio"] + np.exp(p["log_rate_sd"]) * shared[0])

    def course(age):
        memory = np.exp(p["log_memory"])
        clock = memory * (1 - np.exp((entry - age) / memory))
        sigmoid = np.exp(p["log_amplitude"]) * special.expit((age - onset) * slope)
        return offset + drift * clock + sigmoid, clock

    def hazard(age):
        base = p["hazard"] + p["hazard_effect"] @ x + p["hazard_age"] * age
        time, bend = (
            np.pi * min((age - entry) / p["hazard_span"], 1) ** 0.5,
            np.pi * np.tanh(age / 2),
        )
        base += p["hazard_time"] @ np.cos(time * np.arange(1, 4))
        base += p["hazard_bend"] @ [np.cos(bend), np.sin(bend)]
        return np.exp(base + course(age)[0] @ p["hazard_level"]).item()

    def cdf(value, age):
        level, clock = course(age)
        log_noise = p["log_noise"] + p["noise_time"] * clock
        scale = p["rounding"] / 2 + np.exp(log_noise + p["noise_level"] * 3 * np.tanh(level / 3))
        tail, skew = 2.5 + np.exp(p["log_tail"]), p["skew"]
        error = (value - level - p["first_visit"] * (age == entry)) / scale
        angle = np.arcsinh(error * np.cosh(skew) / tail + np.sinh(skew))
        return stats.logistic.cdf(tail * (angle - skew))

    total = stats.norm.logpdf(latents).sum() - integrate.quad(hazard, entry, end)[0]
    ceiling = (29.5 - fit.encoding.markers[1].centre) / fit.encoding.markers[1].scale
    assert (panel.value < ceiling + 1e-6).any()  # some scores are at it
    for k, age, value in zip(panel.marker, panel.age, panel.value.astype(float), strict=True):
        density = (cdf(value + 1e-5, age) - cdf(value - 1e-5, age)) / 2e-5
        if k == 1 and value < ceiling + 1e-6:
            mistake = stats.t.cdf(ceiling, 2, course(age)[0], np.sqrt(2))
            total += np.log((1 - CHANCE) * cdf(ceiling, age) + CHANCE * mistake)[k]
        else:
            total += np.log(with_mistakes(density, value, course(age)[0], 1))[k]
    found = fit.posterior(cohort).unnormalized_log_prob(latents=latents[None].astype(np.float32))
    assert float(found) == pytest.approx(total, abs=0.01)


def test_the_elbo_is_that_of_many_draws_from_the_surrogate(fit, held_out):
    few = held_out.select(held_out.subject_ids[:10])
    q = fit.surrogate_posterior(few)
    draws = q.sample(4000, seed=(0, 1))
    terms = (fit.posterior(few).unnormalized_log_prob(latents=draws) - q.log_prob(draws)).numpy()
    assert terms.std() / np.sqrt(len(terms)) < 0.1
    by_rule = replace(fit, refined=False).log_likelihood(few).sum()
    assert by_rule == pytest.approx(terms.mean(), abs=0.35)


def test_the_hazard_is_integrated_from_entry_to_the_end_of_follow_up(fit, held_out):
    longest = held_out.follow_up.assign(visits=held_out.visits["subject"].value_counts())
    for subject in longest.groupby("event")["visits"].idxmax():
        one = PriorDraws(fit, held_out.select(subject), 64, follow_up=True)
        end, event = held_out.follow_up.loc[subject]
        log_hazard, lasted = one.until(fit.encoding.ages(end))
        found = one.likelihood.across_series(one.z)
        assert_allclose(found[0], event * log_hazard + lasted, atol=0.005)


def test_survival_and_forecasts_for_survivors_match_brute_force(fit):
    fit = replace(fit, correction=None)
    visits = {"age": [70.0, 71.5], "load": [3.1, None], "score": [None, 22], "end": 72, "event": 1}
    history = build(pd.DataFrame(visits).assign(subject=0, x=1))
    at = pd.DataFrame({"subject": 0, "age": [71.5, 74.0, 78.0, 85.0]})
    one = PriorDraws(fit, history, 2**16)
    measured = one.likelihood.by_series(one.z)[0].numpy()
    ages = fit.encoding.ages([71.5, 74, 78, 85])
    weights = np.exp([measured.sum(axis=0) + one.until(age)[1] for age in ages])
    assert weights[2].sum() ** 2 / (weights[2] ** 2).sum() > 1000  # enough draws count
    assert fit.log_likelihood(history).item() == pytest.approx(np.log(weights[0].mean()), abs=0.05)
    survival = weights.sum(axis=1) / weights[0].sum()
    assert_allclose(fit.survival(history, at)["survival"], survival, atol=0.01)

    load, scale = fit.forecast(history, at[2:3]).iloc[0], fit.encoding.markers[0]
    cell = Cells(np.zeros(1, np.int32), ages[2:3, None], None)
    one.likelihood.occasions = [Occasions.of_cells(one.likelihood.subjects, cell, 2)]
    (law,) = one.likelihood.laws(one.z)
    ends = (load[["lower", "median", "upper"]].to_numpy(np.float32) - scale.centre) / scale.scale
    chances = law.cdf(ends[:, None]).numpy() @ weights[2] / weights[2].sum()
    assert_allclose(chances, [0.05, 0.5, 0.95], atol=0.02)


def test_a_held_out_subjects_end_and_event_change_nothing(fit, held_out, frame):
    at = pd.DataFrame({"subject": held_out.subject_ids, "age": 88.0})
    other = build(frame[frame["subject"] < 60].assign(end=110, event=lambda f: ~f["event"]))
    for ask in (fit.forecast, fit.survival):
        assert_frame_equal(ask(other, at), ask(held_out, at), check_exact=True)
        assert_frame_equal(ask(held_out.without_follow_up(), at), ask(other, at), check_exact=True)


def test_intervals_cover_held_out_measurements_and_keep_to_bounds(fit, held_out):
    later = held_out.to_long().query("visit >= 2")
    forecast = fit.forecast(held_out.first_visits(2), later[["subject", "age"]].drop_duplicates())
    cells = later.merge(forecast)
    load, score = (cells[cells["marker"] == name] for name in ("load", "score"))
    assert 0.82 < load["value"].between(load["lower"], load["upper"]).mean() < 0.97
    assert 0 <= score["lower"].min() < score["upper"].max() <= 30


def test_no_history_and_distant_ages_give_numbers(fit, held_out):
    at = pd.DataFrame({"subject": held_out.subject_ids[0], "age": [0.0, 75, 300]})
    for history in (held_out, held_out.first_visits(0), held_out.with_markers(["score"])):
        assert np.isfinite(fit.forecast(history, at).loc[:, "mean":]).all(axis=None)
    assert np.isfinite(fit.curves([60, 80])["value"]).all()
    assert fit.simulate(held_out, seed=0).to_frame()["score"].between(0, 30).all()


def test_curves_follow_one_subject_who_enters_at_the_mean_age(fit, frame):
    train = frame[frame["subject"] >= 60]
    entry, ages = train.groupby("subject")["age"].min().mean(), np.array([60.0, 70, 80, 90])
    drifting = fit.composition.layout.changed(fit.theta, drift=0.3, memory=1e4, first_visit=1.0)
    fit = replace(fit, theta=drifting)
    p = fit.summary().query("marker == 'load'").set_index("parameter")["estimate"]
    typical, mean_x = (
        fit.ordering().set_index("marker").loc["load"],
        train.groupby("subject")["x"].first().mean(),
    )
    progress = special.expit(typical["rate"] * (ages - typical["onset"]))
    healthy = (
        p["baseline"] + p["baseline_effect"] * mean_x + p["drift"] * np.maximum(ages - entry, 0)
    )
    curves = fit.curves(ages).query("marker == 'load'")
    assert_allclose(curves["progress"], progress, atol=1e-5)
    assert_allclose(curves["value"], healthy + p["amplitude"] * progress, atol=0.02)


def test_survival_needs_a_hazard_and_a_measurement(fit, held_out):
    at = pd.DataFrame({"subject": held_out.subject_ids[:1], "age": 80.0})
    with pytest.raises(dc.DataError, match="has no measurement"):
        fit.survival(held_out.first_visits(0), at)
    with pytest.raises(dc.DataError, match="no hazard"):
        fit.model.draw(held_out.without_follow_up(), seed=0).survival(held_out, at)


def test_no_sick_patients_posterior_rests_on_a_handful_of_draws():
    cohort = dc.datasets.pbc().with_markers(["log_bili", "albumin", "log_protime"])
    fit = dc.ExtendedSigmoidModel(calibrated=False).fit(cohort)
    panel = fit.encoding.panel(cohort.first_visits(2))
    nodes = ImportanceSampling(fit.composition, panel, 1024).posterior(fit.theta)[1]
    effective = 1 / (nodes.weights[:, 0] ** 2).sum(axis=1)
    assert np.quantile(effective, 0.02) > 40
    rows = np.sort(np.argsort(effective)[:16])
    many = ImportanceSampling(fit.composition, panel.take(rows), 16_384).posterior(fit.theta)[1]
    mean = (many.weights[:, :1] * many.shared).sum(axis=-1)
    sd = np.sqrt((many.weights[:, :1] * many.shared**2).sum(axis=-1) - mean**2)
    assert (np.abs((nodes.weights[:, :1] * nodes.shared).sum(axis=-1)[rows] - mean) < sd / 2).all()

"""Subtypes, treatment and competing causes in one model, at globals that no fit has moved."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

import diseasecourse as dc
from diseasecourse.evaluation.course_designs import course_design
from diseasecourse.fits.training import Training
from diseasecourse.inference.batches import as_tensors
from diseasecourse.parts.subjects import Occasions
from diseasecourse.parts.treatment import exposure

MODELS = dc.SigmoidModel, dc.MEFF, dc.ExtendedSigmoidModel


def build(frame, **options):
    return dc.Cohort.from_frame(
        frame,
        subject="subject",
        age="age",
        markers=[dc.Marker(name, "up", scale="linear") for name in "AB"],
        covariates=["x", "z"],
        trusted=["A", "B"],
        **{"entry": "entry", "end": "end", "event": "cause", "treatment": "on"} | options,
        causes={"death": "death", "transplant": "transplant"},
    )


@pytest.fixture(scope="module")
def frame():
    """Treatment comes and goes, and subjects enter half a year before they are measured."""
    cohort, rng = course_design(60, 0, events=True).cohort, np.random.default_rng(0)
    frame = cohort.to_frame().join(cohort.follow_up.fillna("none"), on="subject")
    facts = pd.DataFrame(rng.normal(size=(60, 2)), columns=["x", "z"])
    entry = frame.groupby("subject")["age"].transform("min") - 0.5
    return frame.assign(entry=entry, on=rng.integers(2, size=len(frame))).join(facts, on="subject")


def untrained(model, cohort):
    training = Training(model, model.fit_class, cohort, plain=False)
    return replace(training.draw(0), theta=training.prior.jittered(np.random.default_rng(1), 0.3))


def test_the_likelihood_is_that_of_the_books_equations(frame):
    cohort = build(frame)
    fit = untrained(dc.SigmoidModel(n_subtypes=2, hazard=True), cohort)
    layout = fit.composition.layout
    fit = replace(fit, theta=layout.changed(fit.theta, slowing=0.4, hazard_treatment=[0.7, -0.5]))
    switches = frame.groupby("subject")["on"].agg(lambda on: on.diff().abs().sum())
    one = cohort.select([switches.idxmax()])
    p, panel, u = layout.values(fit.theta), fit.encoding.panel(one), np.array([0.3, -0.5, 0.8])
    x, entry, first, last = (part[0].astype(float) for part in panel.subjects[:4])
    ages, on, late = np.unique(panel.age), one.treatment.to_numpy(), entry - p.mean_entry

    def level(age, kind):
        exposure = np.interp(age, ages, np.append(0, np.cumsum(on[:-1] * np.diff(ages))))
        time = entry + np.exp(p.speed_entry * late) * (age - entry - 0.4 * exposure)
        onset = p.onset + p.onset_effect @ x + p.onset_sd * u[1:] + p.entry_delay * late
        onset = onset + p.subtype_onset[:, kind] - p.subtype_onset.mean(axis=1)
        slope = p.rate * (1 + p.rate_effect @ x + p.rate_cv * u[0])
        slope *= np.exp(p.subtype_pace[kind] - p.subtype_pace.mean())
        return p.baseline + p.amplitude * special.expit(slope * (time - onset))

    def hazard(age, kind):
        time, bend = np.pi * np.sqrt((age - entry) / p.hazard_span), np.pi * np.tanh(age / 2)
        base = p.hazard + p.hazard_age * age + p.hazard_time @ np.cos(time * np.arange(1, 4))
        base += p.hazard_bend @ [np.cos(bend), np.sin(bend)] + p.hazard_effect @ x
        base += p.hazard_treatment * on[np.searchsorted(ages, age) - 1]
        return np.exp(base + level(age, kind) @ p.hazard_level).sum()

    terms = special.log_softmax(p.subtype_odds + p.subtype_effect @ x)
    for kind in range(2):
        means = np.ravel([level(age, kind) for age in ages])
        terms[kind] += stats.norm.logpdf(
            panel.value, means, np.hypot(p.noise, p.rounding)[panel.marker]
        ).sum()
        terms[kind] -= integrate.quad(hazard, first, last, (kind,), points=ages)[0]
    found = fit.posterior(one).unnormalized_log_prob(latents=np.float32([u]))
    expected = special.logsumexp(terms) + stats.norm.logpdf(u).sum()
    assert switches.max() > 2 and float(found) == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("kind", MODELS)
def test_every_model_takes_every_part_and_is_saved_whole(kind, frame, tmp_path):
    cohort, effects = build(frame), {"onset": ["x"], "pace": ["z"], "level": ["z"], "hazard": []}
    fit = untrained(kind(n_subtypes=3, hazard=True, effects=effects), cohort)
    table = fit.summary()
    acting = table.dropna(subset="covariate").groupby("parameter")["covariate"].agg(set)
    assert [acting[f"{name}_effect"] for name in ("onset", "rate", "baseline")] == [
        {"x"},
        {"z"},
        {"z"},
    ]
    assert "hazard_effect" not in acting and acting["subtype_effect"] == {"x", "z"}
    assert len(table) >= fit.n_parameters and np.isfinite(table["estimate"]).all()
    assert table["cause"].dropna().unique().tolist() == ["death", "transplant"]
    shares = table.query("parameter == 'subtype_share'")["estimate"]
    assert len(shares) == 3 and shares.sum() == pytest.approx(1)

    for covariates in "means", "zero", {"x": 1.5}:  # both tables give one onset, and name it
        order = fit.ordering(covariates=covariates).set_index(["subtype", "marker"])
        rows = fit.summary(covariates=covariates).query("parameter == 'onset'")
        rows = rows.dropna(subset="subtype").set_index(["subtype", "marker"]).loc[order.index]
        assert_allclose(rows["estimate"], order["onset"])
        assert set(rows["reference"]) == set(order["reference"])
    assert set(order["reference"]) == {"x = 1.5, other covariates at their means"}

    fit.save(tmp_path / "fit.npz")
    again = dc.load(tmp_path / "fit.npz")
    pd.testing.assert_frame_equal(again.summary(), table)
    assert again.methods() == fit.methods() and again.model == fit.model
    for words in (
        "3 subtypes",
        "We let x act on onsets.",
        "transplant (n = ",
        "their first measurement",
    ):
        assert words in fit.methods()


def test_the_joint_distribution_sums_to_the_likelihood_and_draws_each_cause(frame):
    cohort = build(frame)
    fit = untrained(dc.SigmoidModel(n_subtypes=2, hazard=True, clock="age"), cohort)
    table, years = cohort.follow_up, fit.encoding.age_scale
    one = cohort.select([table.index[table["cause"] == "transplant"][0]])
    joint, seen = fit.joint_distribution(one), fit.observations(one)
    assert seen["event"].tolist() == [2]
    panel = fit.encoding.panel(one, follow_up=True)
    likelihood, p = (
        fit.composition.at(fit.theta, panel.batch()),
        fit.composition.layout.values(fit.theta),
    )
    for kind in range(2):
        z = [
            np.float32([[[0.1], [0.4]]]),
            np.float32([[[1.2]]]),
            np.eye(2, dtype="f")[None, :, [kind]],
        ]
        traits = likelihood.traits(z)
        onset, slope = (
            fit.encoding.years(likelihood.onsets(z)[..., 0]),
            np.float64(traits.rate[:, 0, 0] * likelihood.speed) / years,
        )
        parts = joint.log_prob_parts(
            subtype=np.array([kind + 1.0]), slope=slope, onset=onset, **seen
        )
        ending = likelihood.across_series(z).numpy().item() - np.log(years)
        assert float(parts.end + parts.event) == pytest.approx(ending, abs=1e-3)
        cells = likelihood.by_series(z).numpy().sum()
        cells -= np.log([s.scale for s in fit.encoding.markers])[panel.marker].sum()
        assert float(parts.subtype + parts.measurements) == pytest.approx(cells, abs=1e-2)
    drawn = joint.sample(400, seed=(0, 1))
    odds = p.subtype_odds + p.subtype_effect @ panel.subjects.covariates[0]
    assert np.mean(drawn.subtype == 2) == pytest.approx(special.softmax(odds)[1], abs=0.08)
    assert set(np.ravel(drawn.event)) == {0, 1, 2}


def test_time_before_the_first_measurement_counts_only_if_it_held_events(frame):
    model = dc.MEFF(hazard=True)
    early = pd.DataFrame({"subject": [98, 99], "entry": 70, "end": 70.2, "x": 0, "z": 0})
    kept = build(pd.concat([frame, early.assign(cause=["death", "transplant"])]))
    without, within = untrained(model, kept), untrained(model, kept.with_treatment(None))
    assert not untrained(model, build(frame, treatment=None)).composition.events.from_entry
    assert not without.composition.events.from_entry and within.composition.events.from_entry
    assert within.n_subjects == without.n_subjects + 2
    assert sum(within.encoding.outcome.counts) == sum(without.encoding.outcome.counts) + 2
    with pytest.raises(dc.DataError, match="entry too"):
        within.posterior(build(frame, entry=None))


def test_a_drug_begun_on_the_day_of_a_diagnosis_did_not_cause_it(frame):
    visit = frame.groupby("subject").cumcount()
    end = frame["subject"].map(frame[visit == 2].set_index("subject")["age"])
    rows = frame.assign(end=end, cause="transplant", on=1 * (visit >= 2)).dropna(subset="end")
    fit = untrained(dc.MEFF(hazard=True), cohort := build(rows, terminal=False))
    model, batch = fit.composition, fit.encoding.panel(cohort, follow_up=True).batch()
    z = [np.zeros((cohort.n_subjects, 2, 1), "f")]
    thetas = (model.layout.changed(fit.theta, hazard_treatment=effect) for effect in (0, 2))
    assert_allclose(*(model.at(theta, batch).across_series(z) for theta in thetas), atol=1e-4)


def test_an_arm_is_treated_from_entry_and_an_untreated_onset_is_halfway(frame):
    cohort = build(frame.assign(on=frame["subject"] % 2))
    fit = untrained(dc.SigmoidModel(), cohort)
    model, panel = fit.composition, fit.encoding.panel(cohort)
    at_first = exposure(as_tensors(panel.subjects), panel.subjects.first_visit[:, None, None])
    assert_allclose(np.ravel(at_first) * fit.encoding.age_scale, np.arange(60) % 2 / 2, atol=1e-4)
    likelihood = model.at(
        model.layout.changed(fit.theta, slowing=0, speed_entry=0.3), panel.batch()
    )
    z = [np.full((60, 2, 1), 0.5, "f"), np.ones((60, 1, 1), "f")]
    at = Occasions.of_ages(likelihood.subjects, likelihood.onsets(z)[:, :1], 2)
    assert_allclose(likelihood.course(z, at).progress, 0.5, atol=1e-5)


def test_a_visit_shows_that_a_subject_is_alive_but_not_that_they_are_undiagnosed(frame):
    fit = untrained(dc.MEFF(hazard=True), build(frame, terminal=["death"]))
    layout, latents = fit.composition.layout, np.zeros((60, 1), "f")

    def density(more):
        theta = layout.changed(fit.theta, hazard=layout.values(fit.theta).hazard + more)
        return float(
            replace(fit, theta=theta).posterior(build(frame)).unnormalized_log_prob(latents=latents)
        )

    assert density([0, 1]) == density([0, 0]) > density([1, 0]) + 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_subtypes": 0}, "n_subtypes"),
        ({"n_subtypes": 11}, "1 to 10"),
        ({"effects": ["x"]}, "by role"),
        ({"effects": {"onst": ["x"]}}, "mean 'onset'"),
        ({"effects": {"pace": ["sex"]}}, "'sex', which is not a covariate"),
    ],
)
def test_impossible_settings_are_refused(settings, message, frame):
    with pytest.raises(dc.DataError, match=message):
        dc.SigmoidModel(**settings).fit(build(frame))


def test_treatment_needs_a_contrast_and_keeps_its_effect_from_a_covariate(frame):
    arm = frame["subject"] % 2
    fit = untrained(dc.SigmoidModel(), build(frame.assign(on=arm, z=arm, entry=np.nan)))
    assert fit.encoding.left_out == {"z": "it says only who was treated"}
    with pytest.raises(dc.DataError, match="does not record"):
        fit.posterior(build(frame, treatment=None))
    with pytest.raises(dc.DataError, match="fewer than 4 subjects were followed off treatment"):
        untrained(dc.SigmoidModel(), build(frame.assign(on=1))).treatment_effect()

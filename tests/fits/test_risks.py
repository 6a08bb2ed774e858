"""Risks of two competing causes, against the simulator's own."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import diseasecourse as dc
from diseasecourse.evaluation.course_designs import course_design
from diseasecourse.fits.risks import hazard_shift


@pytest.fixture(scope="module")
def fit():
    cohort = course_design(300, 0, "meff", events=True).cohort.with_markers(["A", "D"])
    return dc.MEFF(hazard=True, clock="age").fit(cohort)


@pytest.fixture(scope="module")
def new():
    return course_design(150, 1, "meff", events=True)


def test_each_causes_risk_is_near_the_truth(fit, new):
    risks = fit.risk(new.cohort, years=5).pivot(index="subject", columns="cause", values="risk")
    truth = new.truth[list(risks)]
    assert (risks.corrwith(truth) > 0.6).all()
    assert_allclose(risks.mean(), truth.mean(), atol=0.05)


def test_risks_rise_from_zero_and_add_up_to_the_chance_of_any_event(fit, new):
    history = new.cohort.select(range(10)).first_visits(2)
    risks = fit.risk(history, years=[5, 0, 1]).pivot(index=["subject", "cause"], columns="years")
    assert (risks["risk", 0] == 0).all() and (risks["risk"].diff(axis=1).iloc[:, 1:] > 0).all(
        axis=None
    )
    at = history.visits.groupby("subject")["age"].max().add(5).reset_index()
    either = risks["risk", 5].groupby("subject").sum()
    assert_allclose(either, 1 - fit.survival(history, at)["survival"], atol=0.005)


def test_a_forecast_comes_with_the_chance_of_being_alive(fit, new):
    history = new.cohort.select(range(10)).first_visits(2)
    at = pd.DataFrame({"subject": range(10), "years": 3})
    alive = fit.forecast(history, at).groupby("subject")["alive"].first()
    either = fit.risk(history, years=3).groupby("subject")["risk"].sum()
    assert_allclose(alive, 1 - either, atol=0.005)


def test_risks_are_brought_back_to_the_events_that_followed_in_training(fit):
    cohort = course_design(300, 0, "meff", events=True).cohort.with_markers(["A", "D"])
    layout = fit.composition.layout
    assert_allclose(fit.hazard_shift, 0, atol=0.05)
    wrong = layout.changed(fit.theta, hazard=layout.values(fit.theta).hazard + np.array([-1, 0]))
    shift = hazard_shift(replace(fit, theta=wrong)._scorer, cohort)
    assert_allclose(shift, [1, 0], atol=0.15)


def test_constant_hazards_give_the_textbook_risks(fit, new):
    layout, rates = fit.composition.layout, np.array([0.1, 0.3])
    flat = dict.fromkeys(["hazard_age", "hazard_level", "hazard_time", "hazard_bend"], 0)
    theta = layout.changed(fit.theta, hazard=np.log(rates * fit.encoding.age_scale), **flat)
    constant = replace(fit, theta=theta, hazard_shift=None)
    risks = constant.risk(new.cohort.select([0]), years=[4])["risk"]
    assert_allclose(risks, rates / 0.4 * (1 - np.exp(-1.6)), rtol=1e-4)
    assert_allclose(
        constant.unchecked().summary().query("parameter == 'hazard'")["estimate"], np.log(rates)
    )


def test_a_subjects_own_fate_is_not_read_unless_it_is_a_past_diagnosis(fit, new):
    history = new.cohort.select(range(4))
    pd.testing.assert_frame_equal(fit.risk(history), fit.risk(history.without_follow_up()))
    frame = history.to_frame().assign(
        end=lambda f: f["subject"].map(f.groupby("subject")["age"].min())
    )
    diagnosed = dc.Cohort.from_frame(
        frame.assign(event=1 * (frame["subject"] == 2)),
        subject="subject",
        age="age",
        markers=history.markers,
        end="end",
        event="event",
        terminal=False,
    )
    assert set(fit.risk(diagnosed).query("risk != risk")["subject"]) == {2}
    assert fit.risk(history.first_visits(0))["risk"].isna().all()
    with pytest.raises(dc.DataError, match="from the latest visit"):
        fit.risk(history, years=[-1])


def test_hazard_ratios_are_the_exponentials_of_the_effects(fit):
    table = fit.summary().dropna(subset="hazard_ratio")
    assert set(table["parameter"]) == {"hazard_age", "hazard_level"}
    assert_allclose(np.log(table["hazard_ratio"]), table["estimate"])


def test_intervals_survive_a_subject_whose_follow_up_ended_as_it_began(new):
    frame = new.cohort.to_frame().join(new.cohort.follow_up, on="subject")
    frame = frame[(frame["subject"] > 0) | ~frame["subject"].duplicated()]
    frame.loc[0, ["end", "event"]] = frame.at[0, "age"], 0
    markers = [dc.Marker(name, "up") for name in "AD"]
    cohort = dc.Cohort.from_frame(
        frame, subject="subject", age="age", markers=markers, end="end", event="event"
    )
    fit = dc.MEFF(hazard=True, clock="age").fit(cohort, intervals=True)
    assert fit.summary().query("parameter == 'hazard_level'")["se"].between(0.05, 2).all()
    assert_allclose(fit.onset_draws()[1].std(), fit.summary()["se"][:2], rtol=1e-3)

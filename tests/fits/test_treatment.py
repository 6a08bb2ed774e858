"""The slowing, in a trial with an older treated arm, on a curve that is not a sigmoid."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import diseasecourse as dc
from diseasecourse.evaluation.course_designs import course_design
from diseasecourse.trials import simulate_pool


@pytest.fixture(scope="module")
def trial():
    return course_design(120, 0, slowing=0.5, older_arm=4, shape="ramp").cohort.with_markers(
        [*"ABC"]
    )


@pytest.fixture(scope="module")
def fit(trial):
    return dc.SigmoidModel().fit(trial)


def test_the_slowing_is_recovered_with_an_interval(fit):
    effect = fit.treatment_effect(years=3)
    slowing = effect.loc["slowing"]
    assert slowing["lower"] < 0.5 < slowing["upper"] < slowing["lower"] + 0.25
    assert_allclose(effect.loc["time_saved"], 3 * slowing)
    row = fit.summary().set_index("parameter").loc["slowing"]
    assert row["se"] == pytest.approx((slowing["upper"] - slowing["lower"]) / 3.92, rel=0.05)


def test_a_slowing_is_never_given_without_its_interval(fit):
    with pytest.raises(dc.DataError, match="no interval"):
        replace(fit, covariance=None).treatment_effect()
    with pytest.raises(dc.DataError, match="positive"):
        fit.treatment_effect(years=0)


def test_the_treated_reach_each_value_later_by_the_time_saved(fit):
    saved = fit.treatment_effect(years=4).loc["time_saved"]
    arms = fit.arm_curves([0, 4, *(4 - saved)]).query("marker == 'B'").reset_index()
    assert arms["treated"][0] == pytest.approx(arms["untreated"][0])
    assert_allclose(
        arms.loc[1, ["treated", "upper", "lower"]].astype(float), arms["untreated"][2:], atol=1e-3
    )
    late = fit.curves([70, 76], treated_from=72).query("marker == 'B'")["value"]
    assert_allclose(
        late, fit.curves([70, 76 - saved["estimate"]]).query("marker == 'B'")["value"], atol=1e-3
    )


def test_a_forecast_keeps_to_the_latest_treatment(fit, trial):
    history = trial.select(range(6)).first_visits(1)
    at = history.visits.assign(age=lambda visits: visits["age"] + 4)
    on, off = (fit.forecast(history.with_treatment(arm), at)["median"] for arm in (1, 0))
    assert (on <= off + 1e-3).all() and (off - on).mean() > 0.05
    expected = on.where(np.repeat(history.treatment.to_numpy(), 3) == 1, off)
    pd.testing.assert_series_equal(fit.forecast(history, at)["median"], expected)


def test_a_planned_trial_has_untreated_controls(fit, trial):
    pool = simulate_pool(fit, trial, slowing=0, visits=[0, 4], n_subjects=400, seed=0)
    curve = fit.arm_curves([0, 4]).query("marker == 'B'")
    untreated, treated = curve[["untreated", "treated"]].diff().iloc[1] / 4
    slope = pool.slopes("B")["control"].mean()
    assert abs(slope - untreated) < abs(slope - treated)


def test_a_jump_that_both_arms_share_is_not_credited_to_the_treatment():
    cohort = course_design(120, 0, slowing=0.0, relief=0.1).cohort.with_markers([*"ABC"])
    later = cohort.visits["subject"].duplicated()
    practised = cohort.with_values(cohort.to_frame()[[*"ABC"]].sub(0.05 * later, axis=0))
    plain, found = (
        dc.SigmoidModel().fit(one).summary().groupby("parameter")["estimate"].mean()
        for one in (cohort, practised)
    )
    change = (found - plain)[["slowing", "symptomatic", "placebo"]]
    assert_allclose(change, [0, 0, -0.05], atol=0.005)


def test_relief_of_symptoms_is_not_taken_for_a_slowing(fit):
    assert "symptomatic" not in set(fit.summary()["parameter"])
    designs = (course_design(120, 0, slowing=0.0, relief=relief) for relief in (0.1, 0.2))
    fits = [dc.SigmoidModel().fit(design.cohort.with_markers([*"ABC"])) for design in designs]
    assert_allclose(*(one.treatment_effect().loc["slowing"] for one in fits), atol=0.015)
    less, more = (one.summary().query("parameter == 'symptomatic'")["estimate"] for one in fits)
    assert_allclose(more - less, [-0.1] * 3, atol=0.005)
    assert "shifts the markers" in repr(fits[0]) and "symptomatic effect" in fits[0].methods()
    arms = fits[0].arm_curves([0, 0.01]).query("marker == 'A'")
    assert_allclose(arms["treated"] - arms["untreated"], [0, less.iloc[0]], atol=2e-3)

"""Stages, residuals, curves and comparisons, from one fit of a cohort with a known truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import diseasecourse as dc
from diseasecourse.evaluation.course_designs import course_design


@pytest.fixture(scope="module")
def design():
    return course_design(200, 0)


@pytest.fixture(scope="module")
def own(design):
    return dc.SigmoidModel(clock="age").fit(design.cohort)


def test_stages_follow_the_truth_and_their_intervals_hold_it(own, design):
    found, truth = own.stage(design.cohort), design.truth
    assert found["stage"].corr(truth["stage"]) > 0.97 and found["pace"].corr(truth["pace"]) > 0.4
    assert 0.84 < truth["stage"].between(found["lower"], found["upper"]).mean() < 0.96
    assert own.stage(design.cohort.first_visits(0))["stage"].isna().all()


def test_the_stage_at_entry_is_the_mean_age_then_less_the_mean_onset(own, design):
    entry = design.cohort.visits.groupby("subject")["age"].min().mean()
    assert own.entry_stage == pytest.approx(entry - own.ordering()["onset"].mean(), abs=1e-3)


def test_a_stage_is_that_of_weighted_draws_from_the_prior(own, design):
    """A wide spread of slopes puts some below zero, whose stages count backwards."""
    fit = replace(own, theta=own.composition.layout.changed(own.theta, rate_cv=0.8))
    one = design.cohort.select([(design.truth["stage"] - 4).abs().idxmin()]).first_visits(1)
    g = {name: rows.to_numpy() for name, rows in fit.summary().groupby("parameter")["estimate"]}
    rng, visit = np.random.default_rng(0), one.to_frame().iloc[0]
    slope = rng.normal(g["rate"], g["rate_sd"], (2_000_000, 1))
    since = visit["age"] - rng.normal(g["onset"], g["onset_sd"], (len(slope), 4))
    level = g["baseline"] + g["amplitude"] * special.expit(slope * since)
    weights = special.softmax(
        -(((visit[[*"ABCD"]].to_numpy() - level) / g["noise_sd"]) ** 2).sum(1) / 2
    )
    stage, found = np.sign(slope[:, 0]) * since.mean(axis=1), fit.stage(one, level=0.8).iloc[0]
    ends = np.quantile(stage, [0.1, 0.9], weights=weights, method="inverted_cdf")
    assert_allclose(found[["stage", "lower", "upper"]], [weights @ stage, *ends], atol=0.15)
    assert found["pace"] == pytest.approx(weights @ slope[:, 0] / g["rate"].item(), abs=0.05)


def test_the_timeline_lines_records_up_better_than_age_does(own, design):
    records = own.timeline(design.cohort)
    cells = design.cohort.to_long().drop(columns="visit")
    pd.testing.assert_frame_equal(records[list(cells)], cells)
    by_age = own.curves(np.unique(cells["age"])).merge(cells, on=["age", "marker"])
    assert (records["value"] - records["typical"]).std() < 0.95 * (
        by_age["value_x"] - by_age["value_y"]
    ).std()
    assert records.groupby("subject")["time"].last().corr(design.truth["stage"]) > 0.95


def test_residuals_are_standard_normal_unless_the_model_is_wrong(own, design):
    table = own.residuals(design.cohort)
    assert stats.kstest(table["score"], "norm").pvalue > 0.01
    assert abs(table["score"].corr(table["progress"])) < 0.05
    assert table["residual"].corr(table["score"]) > 0.8 and table["residual"].std() < 0.097
    layout = own.composition.layout
    quiet = replace(own, theta=layout.changed(own.theta, noise=layout.values(own.theta).noise / 2))
    assert quiet.residuals(design.cohort)["score"].std() > 1.5


def test_residuals_of_a_bounded_falling_score_keep_their_sign_and_spread(fit, cohort):
    table = fit.residuals(cohort).query("marker == 'b'")
    assert (table["value"] == 30).any() and table["residual"].corr(table["score"]) > 0.6
    assert table["score"].std() == pytest.approx(1, abs=0.12)


def test_curves_move_with_a_covariate_by_its_effect(fit):
    effect = fit.summary().set_index("parameter")["estimate"]["onset_effect"]
    women, men = (fit.ordering(covariates={"x": sex}).set_index("marker") for sex in "fm")
    assert_allclose(men["onset"] - women["onset"], effect)
    halfway = fit.curves([men["onset"]["a"]], covariates={"x": "m"}).set_index("marker")
    assert halfway["progress"]["a"] == pytest.approx(0.5, abs=1e-4)
    for covariates, message in ({"x": "other"}, "no category"), ({"y": 1}, "no covariate"):
        with pytest.raises(dc.DataError, match=message):
            fit.curves([70], covariates=covariates)


def test_fits_are_compared_in_the_markers_own_units(own, design):
    frame = design.cohort.to_frame()[[*"ABCD"]]
    scales = [replace(s, centre=10 * s.centre, scale=10 * s.scale) for s in own.encoding.markers]
    tenfold = replace(own, encoding=replace(own.encoding, markers=tuple(scales)))
    first = dc.compare_fits({"a": own}, design.cohort).iloc[0]
    second = dc.compare_fits({"b": tenfold}, design.cohort.with_values(10 * frame)).iloc[0]
    assert first["log_likelihood"] - second["log_likelihood"] == pytest.approx(
        frame.size * np.log(10), abs=0.1
    )
    expected = own.diagnostics.objective - len(frame) * np.log(frame.std()).sum()
    assert first["log_likelihood"] == pytest.approx(expected, abs=3)
    assert first["bic"] == pytest.approx(
        own.n_parameters * np.log(200) - 2 * first["log_likelihood"]
    )
    fewer = dc.SigmoidModel().draw(design.cohort.with_markers(["A"]), seed=0)
    with pytest.raises(dc.DataError, match="differ in their markers"):
        dc.compare_fits({"all": own, "one": fewer}, design.cohort)


def test_the_extended_models_intervals_hold_when_subjects_differ_in_every_way():
    cohort, truth = course_design(300, 1, "extended")
    found = dc.ExtendedSigmoidModel(calibrated=False).fit(cohort).stage(cohort)
    assert 0.83 < truth["stage"].between(found["lower"], found["upper"]).mean() < 0.96

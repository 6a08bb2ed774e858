"""The findings from one simulated trial with planted effects, beside simpler analyses of it."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.duration.hazard_regression import PHReg

import diseasecourse as dc
from diseasecourse.cohort import rebuilt
from diseasecourse.evaluation.course_designs import course_design
from diseasecourse.fits.checks.record import Check
from diseasecourse.report.analysis import analyse
from diseasecourse.report.answers import answers, errors, events, subtypes, treatment
from diseasecourse.report.answers.answer import with_intervals
from diseasecourse.report.plan import make_plan
from diseasecourse.report.results import files_only
from diseasecourse.report.subtype_search import search_subtypes

N = 200


@pytest.fixture(scope="module")
def frame():
    """Treatment slows by 40%, men's D is 3 points higher, and D is recorded as falling points."""
    cohort = course_design(N, 0, "meff", slowing=0.4, events=True).cohort
    frame = cohort.to_frame().assign(arm=cohort.treatment).join(cohort.follow_up, on="subject")
    frame["sex"] = np.where(np.random.default_rng(0).random(N)[frame["subject"]] < 0.5, "m", "f")
    frame["D"] = 30 - 20 * frame["D"] + 3 * (frame["sex"] == "m")
    return frame.assign(died=1 * (frame["cause"] == "death"))


@pytest.fixture(scope="module")
def analysis(frame):
    markers = [dc.Marker("A", "up"), dc.Marker("B", "up"), dc.Marker("D", "down", unit="points")]
    roles = {"covariates": ["sex"], "treatment": "arm", "end": "end", "event": "died"}
    cohort = dc.Cohort.from_frame(frame, subject="subject", age="age", markers=markers, **roles)
    return analyse(make_plan(cohort, ["meff"]), folds=2, seed=0)


def by_name(analysis):
    names = ["order", "speed", "covariates", "subtypes", "treatment", "events", "errors"]
    return dict(zip(names, answers(analysis, "died"), strict=True))


@pytest.fixture(scope="module")
def found(analysis):
    return by_name(analysis)


def said(answer):
    return " ".join(answer.paragraphs)


def test_the_order_is_the_planted_one_and_says_how_sure_it_is(found):
    table = found["order"].table.frame
    assert table["before"].tolist() == ["B and D", "D", ""]
    assert table["estimate"].to_numpy() == pytest.approx([66, 69, 75], abs=1.5)
    assert re.search(r"first to be halfway is clearly A, at age 6\d", said(found["order"]))


def test_changes_and_differences_are_a_mixed_models(found, frame):
    entry = frame.groupby("subject")["age"].transform("min")
    data = frame.assign(t=frame["age"] - entry, entry=entry - entry.mean())
    mixed = smf.mixedlm("D ~ t * entry + t:arm + sex", data, groups="subject", re_formula="t").fit()
    change = found["speed"].table.frame.set_index("marker").loc["D"]
    effects = found["covariates"].table.frame.set_index("marker")
    assert change["lower"] < mixed.params["t"] < change["upper"] < 0
    assert 0 < effects.at["D", "lower"] < mixed.params["sex[T.m]"] < effects.at["D", "upper"]
    assert effects["clear"].tolist() == [False, False, True, False]
    assert re.search(r"D falls by [\d.]+ points a year \(\d", said(found["speed"]))
    assert re.match(r"Where sex is m rather than f, D is higher by \d", said(found["covariates"]))


def test_the_planted_slowing_is_found_and_no_subtype_is(found):
    slowing, months = found["treatment"].table.frame["estimate"]
    assert slowing == pytest.approx(40, abs=10) and months == pytest.approx(0.48 * slowing)
    assert said(found["treatment"]).startswith("Yes") and "at random" in said(found["treatment"])
    assert said(found["subtypes"]).startswith("None were found")


def test_hazard_ratios_are_a_cox_models_widened_for_every_comparison(found, frame):
    first, table = frame.groupby("subject").first(), found["events"].table.frame
    cox = PHReg(first["end"] - first["age"], first[["D", "age"]], first["died"], ties="efron").fit()
    row = table.set_index("comparison").loc["D is lower by 5 points"]
    assert np.log(row["estimate"]) == pytest.approx(-5 * cox.params[0], rel=1e-3)
    n = len(table) + len(found["covariates"].table.frame)
    half = stats.t.ppf(1 - 0.025 / 2 / n, N - 1) * 5 * cox.bse[0]
    assert n == 10 and np.log(row["upper"] / row["estimate"]) == pytest.approx(half, rel=1e-3)
    assert "The rate of the event (died) is multiplied" in said(found["events"])


def test_a_shift_on_treatment_is_given_whole(analysis):
    fit, names = analysis.best, ["A", "B", "D"]
    encoding = replace(fit.encoding, symptomatic=True)
    theta = fit.composition.layout.changed(fit.theta, slowing=0, symptomatic=0.5)
    shifted = replace(analysis, best=replace(fit, encoding=encoding, theta=theta))
    expected = [0.5 * encoding.markers[encoding.index(name)].scale for name in names]
    assert treatment.measure(shifted)["estimate"].tolist() == pytest.approx(expected, rel=0.01)


def test_events_all_on_one_side_are_not_called_no_effect(analysis, frame):
    causes = frame.groupby("subject").first().query("died == 1 and arm == 0")["cause"]
    causes = causes.reindex(analysis.cohort.subject_ids)
    table = with_intervals(events.measure(analysis, causes), N)
    text = said(events.answer(analysis, causes, table))
    assert "is treated, because all or nearly all of the events were in patients without" in text


def test_the_years_of_an_answer_are_within_the_follow_up(analysis):
    frame = analysis.cohort.to_frame()
    entry = frame.groupby("subject")["age"].transform("min")
    short = frame.assign(age=entry + (frame["age"] - entry) * 1.5 / 4)
    assert (analysis.years, replace(analysis, cohort=rebuilt(analysis.cohort, short)).years) == (
        4,
        1.5,
    )


def failing(analysis, names):
    failed = (Check("predictive", name, False, "Unlike.", "timing") for name in names)
    return replace(analysis, best=replace(analysis.best, findings=tuple(failed)))


def test_a_marker_that_failed_its_check_gets_a_reason_and_no_number(analysis):
    found = by_name(failing(analysis, "D"))
    for name in "order", "speed", "covariates":
        row = found[name].table.frame.set_index("marker").loc["D"]
        assert row[["estimate", "lower", "upper"]].isna().all()
        assert "No number is given for D, because the model's simulated" in said(found[name])
        assert not re.search(r"D (falls|is higher)", said(found[name]))
    assert said(found["treatment"]).startswith("Yes")
    most = by_name(failing(analysis, "BD"))["treatment"]
    assert "cannot answer" in said(most) and not re.search(r"\d", said(most) + most.table.html())


def test_without_intervals_the_model_gives_no_number(analysis):
    fit = replace(analysis.best, covariance=None)
    found = by_name(replace(analysis, best=fit, search=None))
    for name in "order", "speed", "covariates", "subtypes", "treatment":
        assert "cannot answer" in said(found[name]) and found[name].table is None


def test_a_halfway_time_beyond_the_ages_seen_is_in_no_table(analysis):
    encoding = replace(analysis.best.encoding, age_range=(60, 72))
    younger = replace(analysis, best=replace(analysis.best, encoding=encoding))
    assert "No number is given for D" in said(by_name(younger)["order"])
    onsets = files_only(younger)["parameters"].query("parameter == 'onset'")
    assert onsets["estimate"].isna().tolist() == [False, False, True]


def test_planted_subtypes_become_part_of_the_best_fit_if_two_fits_agree(monkeypatch):
    cohort = course_design(150, 0, "meff", subtypes=True).cohort.with_markers(["A", "B", "D"])
    analysis = analyse(make_plan(cohort, ["meff"]), folds=2, seed=0)
    found = by_name(analysis)
    assert analysis.best.model.n_subtypes == 2 and analysis.fits["meff"].model.n_subtypes == 1
    assert analysis.contest.fits["MEFF"][0].fit.model.n_subtypes == 2
    text = said(found["subtypes"])
    share, pace = (float(re.search(p, text)[1]) for p in (r"2 has (\d+)%", r"at ([\d.]+) times"))
    assert share == pytest.approx(40, abs=8) and pace == pytest.approx(1.3, abs=0.2)
    delays = found["subtypes"].table.frame.set_index("marker")["estimate"]
    assert delays[["A", "D"]].tolist() == pytest.approx([9, -9], abs=2.5)
    assert re.search(
        r"In subtype 1, .* clearly A.* In subtype 2, .* clearly D", said(found["order"])
    )

    monkeypatch.setattr("sklearn.metrics.adjusted_rand_score", lambda *classes: 0.4)
    search = search_subtypes(analysis.fits, "meff", cohort, cohort, seed=0)
    doubted = replace(analysis, best=analysis.fits["meff"], search=search)
    assert search.fit is None and said(subtypes.answer(doubted)).startswith("None stood up")


def test_one_interval_in_twenty_families_misses():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"estimate": rng.standard_t(49, 40_000), "error": 1.0, "reason": ""})
    clear = with_intervals(table, 50, 20)["clear"].to_numpy().reshape(-1, 20)
    assert clear.any(axis=1).mean() == pytest.approx(0.049, abs=0.012)


@pytest.mark.parametrize(
    ("slowing", "words"),
    [
        ([30, 10, 50], "more slowly on treatment, by 30% (10% to 50%), which saves 7 months"),
        ([20, -10, 50], "No slowing is clear. The estimate is 20% (−10% to 50%)"),
        ([-30, -50, -10], "faster on treatment, by 30% (10% to 50%), which costs 7 months"),
    ],
)
def test_a_slowing_is_reported_with_its_direction(slowing, words):
    effect = pd.DataFrame([slowing, 0.24 * np.array(slowing)], ["slowing", "time_saved"])
    assert words in treatment.verdict(effect, 2)


def test_the_winner_of_each_marker_is_said_plainly():
    wobble = np.tile([0.1, -0.1], 10)
    misses = {
        "MEFF": {"a": 1, "b": 4, "c": 1 + wobble},
        "Last value": {"a": 2, "b": 5, "c": 1.01 - wobble},
        "Mixed model": {"a": 3, "b": 3, "c": 2},
    }
    cells = {
        method: pd.concat(
            pd.DataFrame({"subject": range(20), "marker": marker, "median": miss})
            for marker, miss in own.items()
        ).assign(method=method, observed=0.0)
        for method, own in misses.items()
    }
    assert errors.verdict(cells.pop("MEFF"), cells).endswith(
        "It clearly beat all of them for a. A straight line for each patient missed by less for "
        "b (25% less)."
    )

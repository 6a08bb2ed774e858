"""Scores of risks under censoring, against what the uncensored outcomes would give."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import diseasecourse as dc
from diseasecourse import evaluation as ev
from diseasecourse.evaluation.course_designs import course_design
from diseasecourse.evaluation.risks import landmark

LABELS = {"method": "true", "history": 1, "years": 5.0, "cause": "death"}


@pytest.fixture(scope="module")
def simulated():
    """Return true risks with censored outcomes, and whether each subject in fact died in time."""
    rng, n = np.random.default_rng(0), 8000
    rate = rng.lognormal(-2.5, 1, n)
    times = rng.exponential(np.column_stack([1 / rate, np.full(n, 20), np.full(n, 8)]))
    risk = rate / (rate + 0.05) * (1 - np.exp(-5 * (rate + 0.05)))
    outcome = np.array(["death", "transplant", None])[times.argmin(axis=1)]
    table = pd.DataFrame(
        {"subject": range(n), "risk": risk, "time": times.min(1), "outcome": outcome}
    )
    return table.assign(**LABELS), times[:, 0] < np.minimum(times[:, 1], 5)


def test_weights_undo_the_censoring(simulated):
    table, died = simulated
    row, risk = ev.score_risks(table).iloc[0], table["risk"]
    auc = stats.mannwhitneyu(risk[died], risk[~died]).statistic / died.sum() / (~died).sum()
    assert_allclose(row[["auc", "observed"]].astype(float), [auc, died.mean()], atol=0.012)
    assert row["brier"] == pytest.approx(((risk - died) ** 2).mean(), abs=0.004)
    assert row["events"] < 0.85 * died.sum()  # so there was censoring to undo


def test_a_worse_method_is_clearly_worse_and_off_the_diagonal(simulated):
    table = pd.concat(
        [simulated[0], simulated[0].assign(method="low", risk=lambda t: t["risk"] / 2)]
    )
    scores = ev.score_risks(table, against="true").set_index("method")
    assert scores["lower"]["low"] > 0 and scores["auc"].nunique() == 1
    assert scores["difference"]["low"] == pytest.approx(scores["brier"].diff().iloc[1])
    groups = ev.risk_calibration(table)
    held = (
        groups["expected"].between(groups["lower"], groups["upper"]).groupby(groups["method"]).sum()
    )
    assert held["true"] >= 4 and held["low"] == 0


def test_four_subjects_by_hand():
    rows = {"subject": range(4), "risk": [0.8, 0.9, 0.5, 0.1], "time": [1, 2, 3, 6]}
    table = pd.DataFrame(rows).assign(outcome=["death", None, "transplant", None], **LABELS)
    row = ev.score_risks(table).iloc[0]
    assert row["brier"] == pytest.approx((0.04 + 1.5 * 0.25 + 1.5 * 0.01) / 4)
    assert (row["observed"], row["auc"]) == (0.25, 1)
    assert np.isnan(ev.score_risks(table.assign(years=7.0))["brier"].item())


def test_a_landmark_keeps_those_at_risk_and_hides_their_future(pbc):
    past, after = landmark(pbc, 3)
    third = pbc.visits.groupby("subject").nth(2).set_index("subject")["age"]
    assert_allclose(after["time"], pbc.follow_up["end"][third.index] - third)
    assert past.follow_up is None and past.n_visits == 3 * len(third)


def test_a_cause_that_a_fold_never_saw_is_still_scored(pbc):
    class Unaware:
        def risk(self, history, years):
            return pd.DataFrame(
                {"subject": history.subject_ids, "years": 5.0, "cause": "death", "risk": 0.3}
            )

    cohort = dc.datasets.pbc(causes=True)
    fits = [ev.FoldFit("unaware", fold, Unaware()) for fold in ev.make_folds(pbc, 2)]
    row = (
        ev.score_risks(ev.risk_folds(fits, cohort, history=1)).set_index("cause").loc["transplant"]
    )
    assert row["expected"] == 0 and row["events"] == 15


def test_a_landmark_cox_model_is_calibrated_for_both_causes():
    cohort = course_design(500, 0, events=True).cohort
    fits = ev.fit_folds({"Cox": ev.LandmarkCox()}, cohort, folds=2)
    scores = ev.score_risks(ev.risk_folds(fits, cohort, history=[1, 2], years=[3]))
    assert len(scores) == 4 and (scores.query("cause == 'death'")["auc"] > 0.55).all()
    assert_allclose(scores["expected"], scores["observed"], atol=0.015)
    with pytest.raises(dc.DataError, match="end and event"):
        ev.LandmarkCox().fit(cohort.without_follow_up())

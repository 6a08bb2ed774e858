import numpy as np
import pandas as pd
import pytest
from lifelines.utils import concordance_index

from diseasecourse.evaluation import make_folds
from diseasecourse.evaluation.staging import (
    concordance,
    concordance_table,
    first_visit,
    first_visit_stage,
    held_out_cox,
    order_agreement,
    verdict,
)


@pytest.fixture
def deaths(pbc):
    return pd.DataFrame({"time": pbc.subjects["years_followed"], "event": pbc.subjects["died"]})


def test_concordance_matches_lifelines_with_ties_and_gaps(pbc, deaths):
    deaths = deaths.assign(time=deaths["time"].round())
    risks = first_visit(pbc)[["log_bili", "edema", "platelet"]]
    table = concordance(risks, deaths[::-1], n_resamples=200)
    known = risks.join(deaths).dropna()
    for name in risks:
        expected = concordance_index(known["time"], -known[name], known["event"])
        assert table.loc[name, "concordance"] == pytest.approx(expected)
    assert (table["subjects"] == len(known)).all()
    assert table["concordance"].between(table["lower"], table["upper"]).all()
    assert table.loc["log_bili", "difference_upper"] == 0 > table.loc["edema", "difference_upper"]
    assert verdict(table, "edema") == "better than"
    assert concordance_table(table, table).loc["edema", "Minus log_bili"].count("−") == 2


def test_concordance_within_folds_ignores_each_folds_zero(pbc, deaths):
    folds, risk = make_folds(pbc, 3), first_visit(pbc)["log_bili"]
    risks = pd.DataFrame({"plain": risk, "shifted": risk + 9 * risk.index.isin(folds[0].test)})
    assert concordance(risks, deaths, within=folds).loc["shifted", "difference"] == 0
    assert concordance(risks, deaths).loc["shifted", "difference"] < -0.05


def test_a_stage_uses_the_first_visit_alone(pbc):
    class Recorder:
        def unchecked(self):
            return self

        def onsets(self, cohort):
            assert cohort.n_visits == cohort.n_subjects
            return pd.DataFrame({"a": 40.0, "b": 60.0}, cohort.subject_ids)

    stage = first_visit_stage(Recorder(), pbc)
    np.testing.assert_allclose(stage, pbc.subjects["entry_age"] - 50)


def test_a_cox_score_ignores_the_subjects_own_outcome(pbc, deaths):
    folds, features = make_folds(pbc, 2), first_visit(pbc)[["log_bili", "platelet", "sex"]]
    scores = held_out_cox(features, deaths, folds)
    test, changed = list(folds[0].test), deaths.copy()
    changed.loc[test, "time"] = changed.loc[test[::-1], "time"].to_numpy()
    moved = (held_out_cox(features, changed, folds) - scores).abs() > 1e-9
    assert not moved[test].any() and moved.drop(test).all()
    assert concordance_index(deaths["time"], -scores, deaths["event"]) > 0.7


def test_order_agreement_counts_reversals_of_distant_pairs():
    onsets = pd.DataFrame([[50, 50, 61], [51, 49, 52], [60, 60, 60]], list("abc"))
    assert order_agreement(onsets).to_numpy().tolist() == [["a", "c", 10, 1], ["b", "c", 9, 0]]

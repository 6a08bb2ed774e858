import csv

import numpy as np
import pandas as pd
import pytest

import diseasecourse as dc
from diseasecourse.report import findings
from diseasecourse.report.analysis import scorable_folds
from diseasecourse.report.results import compare_spread, head_to_head
from diseasecourse.report.safe_csv import csv_text


def test_the_winner_of_each_marker_is_said_plainly():
    wobble = np.tile([0.1, -0.1], 10)
    errors = {
        "a": {"MEFF": 1, "Sigmoid model": 4, "Last value": 2, "Mixed model": 3},
        "b": {"MEFF": 3, "Last value": 5, "Mixed model": 2},
        "c": {"MEFF": 1 + wobble, "Last value": 1.01 - wobble},
    }
    cells = pd.concat(
        pd.DataFrame({"subject": range(20), "marker": marker, "method": method, "median": error})
        for marker, methods in errors.items()
        for method, error in methods.items()
    ).assign(observed=0.0, lower=np.nan, upper=np.nan, crps=np.nan)
    table = head_to_head(cells.reset_index(drop=True))
    assert table["advantage"].tolist() == pytest.approx([1, -1, 0.01])
    assert list(findings.conclusions({"comparison": table})) == [
        "A baseline wins on b (Mixed model): prefer it to the models for those forecasts.",
        "A model forecasts a (MEFF) better than every baseline.",
        "No model clearly beats the best baseline on c.",
    ]


def test_simulations_that_move_too_much_and_failed_fits_are_doubted():
    measured = pd.DataFrame({"subject": [1, 1, 2, 2], "marker": "a", "value": [0, 1, 4, 5]})
    replicates = pd.concat(measured.assign(draw=draw, value=[0, 4, 1, 5]) for draw in range(2))
    checks = compare_spread(measured, replicates).assign(model="MEFF")
    assert checks[["spread", "movement"]].iloc[0].tolist() == pytest.approx([1, 4])
    fit = pd.DataFrame([{"model": "MEFF", "subjects": 9, "parameters": 20, "converged": False}])
    own = pd.DataFrame({"model": "MEFF", "passed": [True, False], "message": ["Well.", "Wild."]})
    tables = {"checks": checks, "convergence": fit, "self_checks": own}
    first, second, third, fourth = findings.doubts(tables, None)
    assert "did not converge" in first and "cannot support" in second and "not resemble" in fourth
    assert third == "MEFF: Wild."


@pytest.mark.parametrize(
    ("lower", "upper", "verdict"),
    [(0.1, 0.5, "slows"), (-0.1, 0.5, "does not clearly slow"), (-0.5, -0.1, "hastens")],
)
def test_a_slowing_is_reported_with_its_direction(lower, upper, verdict):
    row = {"model": "MEFF", "parameter": "slowing", "estimate": (lower + upper) / 2}
    tables = {"parameters": pd.DataFrame([row | {"lower": lower, "upper": upper}])}
    (sentence,) = findings.conclusions(tables)
    assert f"treatment {verdict} the disease" in sentence and "at random" in sentence


def test_a_category_of_one_subject_is_trained_on_but_never_tested(visits):
    frame = visits.assign(sex=visits["sex"].mask(visits["ID"] == "S07", "x"))
    cohort = dc.Cohort.from_frame(
        frame, subject="ID", age="age", markers=[dc.Marker("load", "up")], covariates=["sex"]
    )
    tested = {subject for fold in scorable_folds(cohort, 3, 0) for subject in fold.test}
    assert set(cohort.subject_ids) - tested == {"S07"}


def test_text_in_a_csv_is_no_formula_and_numbers_stay_numbers():
    texts = ["=1+1", "+1", "-x", "@SUM(A1)", " =1", "a;=1", "a-b", 'say "=", twice']
    rows = list(csv.reader(csv_text(pd.DataFrame({"=a": texts, "b": -1.5})).splitlines()))
    assert rows[0] == ["'=a", "b"]
    expected = ["'=1+1", "'+1", "'-x", "'@SUM(A1)", "' =1", "a;'=1", "a-b", 'say "=", twice']
    assert rows[1:] == [[text, "-1.5"] for text in expected]

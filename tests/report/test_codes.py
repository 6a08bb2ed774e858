"""The commands refuse what Python refuses, before they write anything."""

import pytest
from typer.testing import CliRunner

from diseasecourse import DataError
from diseasecourse.cli import app
from diseasecourse.report.plan import make_plan
from diseasecourse.report.study import StudyFile


@pytest.mark.parametrize("column", ["age", "smoker", "left"])
def test_a_report_stops_at_a_code_before_writing_anything(study_file, visits, tmp_path, column):
    frame = visits.assign(smoker=(visits["sex"] == "m").astype(int), left=90, died=0)
    frame.loc[frame["ID"] == "S01", column] = 999
    study = study_file(frame, covariates=["smoker"], end="left", event="died")
    result = CliRunner().invoke(app, ["report", str(study)])
    assert result.exit_code == 2
    assert f"visits.csv: Column '{column}' has 999.0 for subject 'S01'" in result.stderr
    assert not (tmp_path / "study_report").exists()


def test_a_study_can_vouch_for_a_column(study_file, visits):
    frame = visits.assign(age=visits["age"].mask(visits.index == 7, 130))
    assert StudyFile.load(study_file(frame, trusted="age")).read().visits["age"].max() == 130


def test_ages_in_months_are_pointed_out(study_file, visits):
    plan = make_plan(StudyFile.load(study_file(visits.assign(age=12 * visits["age"]))).read())
    assert "Ages are taken to be in years" in plan.cautions[0]


def test_a_code_for_the_age_at_baseline_is_refused(study_file, visits):
    frame = visits.assign(
        entry=70 + 929 * (visits["ID"] == "S03") + (visits["ID"] > "S20"), t=[0, 1, 2, 3] * 48
    )
    study = study_file(frame, age=None, baseline_age="entry", elapsed="t", elapsed_unit="years")
    with pytest.raises(DataError, match=r"999\.0 for subject 'S03'"):
        StudyFile.load(study).read()


def test_a_study_may_have_no_ages_and_limits_of_detection(study_file, visits):
    frame = visits.assign(t=[0, 6, 12, 18] * 48, load=visits["load"].astype(object))
    frame.loc[visits["load"] < 1, "load"] = "<1"
    markers = {"load": {"worsens": "up", "scale": "log"}}
    study = study_file(frame, age=None, elapsed="t", elapsed_unit="months", markers=markers)
    cohort = StudyFile.load(study).read()
    assert not cohort.has_ages and cohort.visits["age"].max() == 1.5
    assert (cohort.censored["load"] == -1).tolist() == (visits["load"] < 1).tolist()

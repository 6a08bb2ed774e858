import pandas as pd
import pytest
from diseasecourse.report.codes import refuse_codes, stray_codes
from typer.testing import CliRunner

from diseasecourse import DataError
from diseasecourse.cli import app
from diseasecourse.report.plan import make_plan
from diseasecourse.report.study import StudyFile


@pytest.mark.parametrize(
    ("values", "stray"),
    [
        ([*range(31), 88, 99, 999], [88, 99, 999]),
        ([0, 1, 2, 9], [9]),
        ([*range(1000, 5000, 100), -999], [-999]),
        ([*range(-20, 5000, 100), -999], [-999]),
        ([*range(31), -1], [-1]),
        ([*range(101)], []),
        ([*range(-12, 30)], []),
        ([-1, 0, 1], []),
        ([0, 1, 2, 1234], []),
        ([0, 9, None], []),
    ],
)
def test_a_code_is_stray_only_where_it_does_not_belong(values, stray):
    column = pd.Series(values, dtype=float)
    assert column[stray_codes(column)].tolist() == stray


@pytest.mark.parametrize("column", ["score", "grade", "age"])
def test_a_report_stops_at_a_code_before_writing_anything(study_file, visits, tmp_path, column):
    study = study_file(visits.assign(**{column: visits[column].mask(visits.index == 7, 999)}))
    result = CliRunner().invoke(app, ["report", str(study)])
    assert result.exit_code == 2
    assert f"visits.csv: Column '{column}' has 999.0 for subject 'S01'" in result.stderr
    assert not (tmp_path / "study_report").exists()


def test_listing_the_code_or_bounding_the_marker_settles_it(study_file, visits):
    frame = visits.assign(score=visits["score"].mask(visits.index == 7, 999))

    def highest(bounds, **changes):
        markers = {"score": {"worsens": "down", "bounds": bounds}}
        cohort = StudyFile.load(study_file(frame, markers=markers, **changes)).read()
        refuse_codes(cohort)
        return cohort.to_frame()["score"].max()

    assert highest(None, missing=[999]) == visits["score"].drop(7).max()
    assert highest([0, 1000]) == 999
    with pytest.raises(DataError, match="looks like a code"):
        highest([0, None])


def test_a_covariate_with_a_code_is_left_out_and_months_are_pointed_out(study_file, visits):
    smoker = (visits["sex"] == "m").astype(int).mask(visits["ID"] == "S03", 9)
    frame = visits.assign(smoker=smoker, age=12 * visits["age"])
    plan = make_plan(StudyFile.load(study_file(frame, covariates=["sex", "smoker"])).read())
    assert plan.cohort.covariates == ["sex"]
    assert "Ages are taken to be in years" in plan.cautions[0]
    assert "'smoker' is left out: its 9 looks like a code" in plan.cautions[1]


def test_a_code_for_the_age_at_baseline_is_refused(study_file, visits):
    frame = visits.assign(
        entry=70 + 929 * (visits["ID"] == "S03") + (visits["ID"] > "S20"), t=[0, 1, 2, 3] * 48
    )
    study = study_file(frame, age=None, baseline_age="entry", elapsed="t", elapsed_unit="years")
    with pytest.raises(DataError, match=r"999\.0 for subject 'S03'"):
        refuse_codes(StudyFile.load(study).read())

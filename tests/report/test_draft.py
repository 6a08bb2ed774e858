import pandas as pd
import pytest
import yaml
from typer.testing import CliRunner

from diseasecourse.cli import app
from diseasecourse.report.study import StudyFile


def init(tmp_path, frame):
    frame.to_csv(tmp_path / "my visits.csv", index=False)
    target = tmp_path / "studies/a.yml"
    return CliRunner().invoke(app, ["init", str(tmp_path / "my visits.csv"), "--out", str(target)])


def drafted(tmp_path, frame):
    assert init(tmp_path, frame).exit_code == 0
    return StudyFile.load(tmp_path / "studies/a.yml")


def test_the_draft_reads_its_table_and_takes_no_outcome_for_a_covariate(tmp_path, visits):
    frame = visits.assign(
        died=visits["ID"] > "S20", visit=[1, 2, 3, 4] * 48, months=[0, 1, 2, 3] * 48
    )
    cohort = drafted(tmp_path, frame).read()
    assert [(m.name, m.worsens, m.kind) for m in cohort.markers] == [
        ("score", "down", "continuous"),
        ("load", "up", "continuous"),
        ("grade", "up", "ordinal"),
    ]
    assert (cohort.covariates, cohort.n_visits) == (["sex"], 192)


@pytest.mark.parametrize(
    "name", ["no", "007", "a: b # c", 'it\'s "x", {y}', "<<", "Aβ\n42", "null"]
)
def test_any_name_survives(tmp_path, visits, name):
    study = drafted(tmp_path, visits.rename(columns={"score": name}).assign(**{f"{name} 2": 1}))
    assert study.read().marker_names == [name, "load", "grade"]


@pytest.mark.parametrize("way", ["elapsed", "birth", "baseline"])
def test_each_way_of_giving_age_is_found(tmp_path, visits, way):
    entry = visits.groupby("ID")["age"].transform("min")
    date = pd.Timestamp("1940-01-01") + pd.to_timedelta((visits["age"] * 365.25).round(), "D")
    columns = {
        "elapsed": {"age": entry, "Month": 12 * (visits["age"] - entry)},
        "birth": {"DOB": "1940-01-01", "Visit date": date},
        "baseline": {"age_at_entry": entry, "seen": date},
    }
    cohort = drafted(tmp_path, visits.drop(columns="age").assign(**columns[way])).read()
    assert cohort.marker_names == ["score", "load", "grade"]
    assert cohort.visits["age"].tolist() == pytest.approx(visits["age"].tolist(), abs=0.01)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ("BaselineAge MonthsSinceBaseline", ["BaselineAge", "MonthsSinceBaseline", "months"]),
        ("age_at_death age_bl month", ["age_bl", "month", "months"]),
        ("age days_in_hospital years_since_diagnosis month", ["age", "month", "months"]),
        ("age brain_age month", ["age", "month", "months"]),
        ("age_at_death month", [None, "month", "months"]),
        ("age birth_weight last_updated exam_dt", ["age", "exam_dt"]),
        ("age year", ["age", "year"]),
        ("DoB age_years exam_dt", ["DoB", "exam_dt"]),
        ("age_months", [None]),
    ],
)
def test_a_column_that_only_resembles_the_clock_is_not_taken_for_it(
    tmp_path, visits, columns, expected
):
    entry = visits.groupby("ID")["age"].transform("min")
    years = (visits["age"] - entry).round()
    date = pd.Timestamp("2000-01-01") + pd.to_timedelta(365 * years, "D")
    known = {
        **dict.fromkeys(["age", "age_bl", "BaselineAge"], entry),
        **dict.fromkeys(["month", "MonthsSinceBaseline"], 12 * years),
        **dict.fromkeys(["exam_dt", "last_updated"], date),
        **{"age_at_death": entry + 13, "age_months": 12 * visits["age"], "year": 2000 + years},
        **{"age_years": visits["age"].round(), "brain_age": visits["age"] + 4, "DoB": "1940-01-01"},
        **{"days_in_hospital": [0, 4, 0, 2] * 48, "years_since_diagnosis": years + 2},
        "birth_weight": 3000 + entry,
    }
    frame = visits.drop(columns="age").assign(**{name: known[name] for name in columns.split()})
    draft = yaml.safe_load(init(tmp_path, frame).stdout)
    keys = ["age", "birth_date", "baseline_age", "visit_date", "elapsed", "elapsed_unit"]
    assert [draft[key] for key in keys if key in draft] == expected
    assert set(draft["markers"]) - {"days_in_hospital"} == {"score", "load", "grade"}


def test_a_row_number_is_not_the_subject(tmp_path, visits):
    frame = visits.rename(columns={"ID": "patient"}).reset_index(names="id")
    assert drafted(tmp_path, frame).subject == "patient"


def test_a_code_is_pointed_out_and_does_not_turn_a_marker_round(tmp_path, visits):
    frame = visits.assign(score=visits["score"].mask(visits.index % 8 == 3, 999))
    assert "score: {worsens: down}  # 999 looks like a code" in init(tmp_path, frame).stdout


def test_an_existing_study_file_is_kept(tmp_path, visits):
    init(tmp_path, visits)
    (tmp_path / "studies/a.yml").write_text("mine")
    result = init(tmp_path, visits)
    assert result.exit_code == 2 and "already exists" in result.stderr
    assert (tmp_path / "studies/a.yml").read_text() == "mine"


def test_a_row_a_subject_is_refused(tmp_path, visits):
    result = init(tmp_path, visits.drop_duplicates("ID"))
    assert result.exit_code == 2 and "a row a visit" in result.stderr

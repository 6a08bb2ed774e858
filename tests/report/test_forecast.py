"""Reading new patients for a fit that was drawn from its prior, which is quick."""

import re

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from openpyxl import load_workbook
from typer.testing import CliRunner

import diseasecourse as dc
from diseasecourse.cli import app
from diseasecourse.report.files import save_fit
from diseasecourse.report.forecast import Patients, read_patients
from diseasecourse.report.patients import _chance, _numbers, patients_page
from diseasecourse.report.study import StudyFile

READING = {"subject": "ID", "age": "age", "sheet": None}


@pytest.fixture(scope="module")
def table(visits):
    return visits.assign(smoker=(visits["sex"] == "m").astype(int))


@pytest.fixture(scope="module")
def fit(table):
    markers = [dc.Marker("score", "down"), dc.Marker("load", "up", bounds=(0, 100))]
    cohort = dc.Cohort.from_frame(
        table[table["load"] > 0], subject="ID", age="age", markers=markers, covariates=["smoker"]
    )
    return dc.SigmoidModel().draw(cohort, seed=0)


def read(fit, frame, folder, say=print, **reading):
    frame.to_csv(folder / "new.csv", index=False)
    return read_patients(fit, folder / "new.csv", READING | reading, say)


@pytest.mark.parametrize(("column", "code"), [("score", 999), ("score", -99), ("smoker", 9)])
def test_a_code_is_refused_even_in_one_row(fit, table, tmp_path, column, code):
    with pytest.raises(dc.DataError, match=rf"new\.csv: Column '{column}' has {code}.*a code"):
        read(fit, table[:1].assign(**{column: code}), tmp_path)


def test_a_plausible_or_bounded_value_is_no_code(fit, table, tmp_path):
    history = read(fit, table[:1].assign(score=9, load=99), tmp_path)
    assert history.to_long()["value"].tolist() == [9, 99]


def test_a_misspelt_marker_gets_its_nearest_match(fit, table, tmp_path):
    with pytest.raises(dc.DataError, match="If it is 'scores', rename"):
        read(fit, table[:2].rename(columns={"score": "scores"}), tmp_path)
    notes = []
    history = read(fit, table[:2].drop(columns="score"), tmp_path, notes.append)
    assert history.marker_names == ["load"] and "no column for 'score'" in notes[0]


def test_a_trusted_value_is_taken_and_another_unit_is_not(fit, table, tmp_path):
    history = read(fit, table[:1].assign(score=99), tmp_path, trusted=["score", "elsewhere"])
    assert history.to_long()["value"].iloc[0] == 99
    score = dc.Marker("score", "down", unit="points")
    cohort = dc.Cohort.from_frame(table, subject="ID", age="age", markers=[score])
    with pytest.raises(dc.DataError, match="in points, and this cohort has it in %"):
        read(dc.SigmoidModel().draw(cohort, seed=0), table[:1], tmp_path, units={"score": "%"})


def test_the_studys_sheet_does_not_apply_to_a_csv_file(fit, table, tmp_path):
    assert read(fit, table[:2], tmp_path, sheet="Data").n_visits == 2


def test_other_sheets_neither_stop_a_forecast_nor_hide_a_fault(fit, table, tmp_path):
    def read_book(frame):
        with pd.ExcelWriter(tmp_path / "new.xlsx") as book:
            frame.to_excel(book, sheet_name="Data", index=False)
            codebook = pd.DataFrame({"Variable": ["x"], "Meaning": ["y"], "Unit": ["z"]})
            codebook.to_excel(book, sheet_name="Codebook", index=False)
        return read_patients(fit, tmp_path / "new.xlsx", READING, print)

    assert read_book(table[:2].drop(columns="load")).marker_names == ["score"]
    with pytest.raises(dc.DataError, match="'score' has 'refused'"):
        read_book(table[:2].assign(score="refused"))


def test_a_refusal_says_where_an_option_goes(fit, table, tmp_path):
    fit.save(tmp_path / "fit.npz")
    table[:2].assign(note="é").to_csv(tmp_path / "new.csv", index=False, encoding="cp1252")
    with pytest.raises(dc.DataError, match=r"option encoding.*--study"):
        Patients.read(tmp_path / "fit.npz", tmp_path / "new.csv", [1])


def test_words_for_levels_outlast_saving_and_name_the_results(table, tmp_path):
    words = ["steady", "slow", "frozen"]
    frame = table.assign(grade=table["grade"].map(dict(enumerate(words))))

    def cohort(levels):
        markers = [dc.Marker("grade", "up", kind="ordinal", levels=levels)]
        return dc.Cohort.from_frame(frame, subject="ID", age="age", markers=markers)

    dc.MEFF().draw(cohort(words), seed=0).save(tmp_path / "fit.npz")
    fit, at = dc.load(tmp_path / "fit.npz"), pd.DataFrame({"subject": ["S00"], "age": [85.0]})
    history = read(fit, frame[:4], tmp_path)
    assert history.to_long()["value"].tolist() == table["grade"][:4].tolist()
    chances = fit.level_probabilities(history, at).set_index("level")["probability"]
    worse = fit.probability_worse(history, at, "grade", "slow")["probability"]
    assert chances.index.tolist() == words and worse[0] == pytest.approx(chances["frozen"])
    with pytest.raises(dc.DataError, match="declare the same"):
        fit.forecast(cohort(words[::-1]), at)


def test_new_patients_may_have_a_row_a_result(fit, table, tmp_path):
    rows = table[:2].melt(["ID", "age", "smoker"], ["score"], "test", "value")
    history = read(fit, rows, tmp_path, result_name="test", result_value="value")
    assert history.to_long()["value"].tolist() == table["score"][:2].tolist()


def test_a_fit_with_treatment_entry_subtypes_and_deaths_forecasts_a_file(table, tmp_path):
    ages = table.groupby("ID")["age"]
    frame = table.assign(joined=ages.transform("min") - 1, end=ages.transform("max") + 1)
    frame = frame.assign(arm=frame["smoker"], died=1 * (frame["ID"] < "S20"))
    frame.to_csv(tmp_path / "visits.csv", index=False)
    (tmp_path / "study.yml").write_text(
        "data: visits.csv\nsubject: ID\nage: age\nentry: joined\ntreatment: arm\n"
        "end: end\nevent: died\nmarkers:\n  score: {worsens: down}\n"
    )
    cohort = StudyFile.load(tmp_path / "study.yml").read()
    fit = dc.MEFF(n_subtypes=2, hazard=True).draw(cohort, seed=0).with_slowing(0.5)
    fit.save(tmp_path / "fit.npz")
    files = {"fit_file": tmp_path / "fit.npz", "data": tmp_path / "visits.csv"}
    patients = Patients.read(**files, years=[2], study_file=tmp_path / "study.yml", events=True)
    found = patients.table([2])
    assert set(found.pop("forecast_for")) == {
        "a patient whose follow-up has not ended in the event (died) by then, whether or not "
        "they still attend, and whose treatment stays as it last was"
    }
    at = pd.DataFrame({"subject": cohort.subject_ids, "years": 2})
    pd.testing.assert_frame_equal(found, fit.forecast(cohort, at))
    assert found["alive"].between(0, 1).all()
    assert not found.equals(fit.forecast(cohort.with_treatment(0), at))

    page = BeautifulSoup(patients_page(patients, [2, 20], 0.9), "html.parser")
    dead, living = (
        {term.text: term.find_next("dd").text for term in part.select("dt")}
        for part in page.select(".patient")[19:21]
    )
    assert dead["Risks"] == "The file records the event (died), so no risk is given."
    one = cohort.select(["S20"])
    risk, chance = fit.risk(one, 2)["risk"].item(), fit.subtypes(one).to_numpy().max()
    assert living["Risk of the event (died)"] == f"{_chance(risk).capitalize()} within 2 years."
    assert living["Subtype"].startswith(f"The chances are {_chance(chance)} for subtype")
    ahead = float(re.search(r"is ([\d.]+) years", living["Stage"])[1])
    ahead *= 1 if "further along" in living["Stage"] else -1
    assert ahead == pytest.approx(fit.stage(one)["stage"].item() - fit.entry_stage, abs=0.5)


def test_a_file_of_living_controls_is_read_and_its_event_keeps_its_name(table, tmp_path):
    frame = table.assign(end=table.groupby("ID")["age"].transform("max") + 1)
    frame = frame.assign(arm=1 + frame["smoker"], CNSR=np.repeat([0, 1, 2] * 16, 4))
    frame.to_csv(tmp_path / "visits.csv", index=False)
    frame.query("arm == 1 and CNSR > 0").to_csv(tmp_path / "new.csv", index=False)
    (tmp_path / "study.yml").write_text(
        "data: visits.csv\nsubject: ID\nage: age\ntreatment: arm\ntreated: 2\nend: end\n"
        "event: CNSR\ncauses: {0: event}\nmarkers:\n  score: {worsens: down}\n"
    )
    study = StudyFile.load(tmp_path / "study.yml")
    fit = dc.MEFF(hazard=True).draw(study.read(), seed=0).with_slowing(0.5)
    save_fit(fit, study, tmp_path / "fit.npz")
    patients = Patients.read(tmp_path / "fit.npz", tmp_path / "new.csv", [20], events=True)
    assert not patients.history.treatment.any() and not patients.history.follow_up["event"].any()
    assert "has not ended in the event by then" in patients.whom
    assert patients.notes[1:3] == [
        "Nobody in training was followed beyond year 10.",
        "Nobody in the file is treated.",
    ]


def test_only_a_whole_numbered_score_has_its_interval_rounded(fit):
    rows = pd.DataFrame({"marker": ["load"], "years": 1, "median": 3.0, "lower": 2.6, "upper": 3.4})
    table = _numbers(fit, rows, 0.975)
    assert table.frame["In 1 year"].item() == "3.0 (2.6 to 3.4)" and "97.5%" in table.caption


@pytest.mark.parametrize("suffix", [".csv", ".TSV", ".xlsx", ".parquet"])
def test_forecasts_are_written_in_the_format_that_the_suffix_names(fit, table, tmp_path, suffix):
    fit.save(tmp_path / "fit.npz")
    table[:5].assign(ID=["=1+1"] * 4 + ["007"]).to_csv(tmp_path / "new.csv", index=False)
    files, out = [tmp_path / "fit.npz", tmp_path / "new.csv"], tmp_path / f"fc{suffix}"
    assert CliRunner().invoke(app, ["forecast", *map(str, files), "--out", str(out)]).exit_code == 0
    expected = Patients.read(*files, [1, 2, 5]).table([1.0, 2.0, 5.0])
    if suffix == ".xlsx":
        assert {cell.data_type for cell in load_workbook(out).active["A"]} == {"s"}
        found = pd.read_excel(out, dtype={"subject": str})
    elif suffix == ".parquet":
        found = pd.read_parquet(out)
    else:
        found = pd.read_csv(out, sep="," if suffix == ".csv" else "\t", dtype={"subject": str})
        expected["subject"] = expected["subject"].replace("=1+1", "'=1+1")
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)


@pytest.mark.parametrize("name", ["fc.xls", "fc.pdf", "fc"])
def test_any_other_suffix_is_refused_before_the_work(tmp_path, name):
    result = CliRunner().invoke(
        app, ["forecast", "no.npz", "no.csv", "--out", str(tmp_path / name)]
    )
    assert result.exit_code == 2 and "must end in .html" in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_page_of_too_many_patients_is_refused(fit, table, tmp_path, monkeypatch):
    monkeypatch.setattr("diseasecourse.report.patients.MAX_PANELS", 94)
    with pytest.raises(dc.DataError, match="at most 47 patients"):
        patients_page(
            Patients(fit, read(fit, table[::4].drop(columns="load"), tmp_path), None, []), [1], 0.9
        )

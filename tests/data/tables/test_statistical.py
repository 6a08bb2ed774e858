"""Files of SPSS, Stata, SAS and R, on invented rows."""

import gzip
import shutil
from datetime import date
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import diseasecourse as dc
from diseasecourse.data.tables import read_table

BY_R = Path(__file__).parent / "written_by_r"
DATES = {"birth_date": "born", "visit_date": "seen"}
GAIT = ["steady", "shuffling", "frozen"]
AGES = [60, 60, 64]  # of the last subject, who is sorted first, and then of the other


def frame(**columns):
    born = [date(1950, 1, 1), date(1950, 1, 1), date(1960, 1, 1)]
    seen = [date(2010, 1, 1), date(2014, 1, 1), date(2020, 1, 1)]
    return pd.DataFrame({"ID": [8.0, 8, 7], "born": born, "seen": seen, **columns})


def cells(cohort, name):
    return [None if pd.isna(cell) else cell for cell in cohort.to_frame()[name]]


@pytest.fixture(params=["sav", "zsav", "dta"])
def labelled(request, tmp_path):
    path, stata = tmp_path / f"visits.{request.param}", request.param == "dta"
    table = frame(
        y=[1.5, "a" if stata else 99, 3.0],
        sex=[2, 2, 1],
        apoe=[1, 1, 9],
        drug=[0, 9, 1],
        gait=[1, 2, 9],
        school=[12, 12, 98],
        status=[2, 2, 0],
        last=[date(2022, 1, 1)] * 3,
    )
    labels = {
        "sex": {1: "male", 2: "female"},
        "gait": {1: "steady", 2: "shuffling", 3: "frozen", 9: "Not done"},
        "apoe": {1: "33", 9: "Don't know"},
        "drug": {0: "no", 1: "yes", 9: "unknown"},
        "school": {98: "unknown"},
        "status": {0: "alive", 2: "dead"},
    }
    if stata:
        declared = {"missing_user_values": {"y": ["a"]}}
        pyreadstat.write_dta(table, path, variable_value_labels=labels, **declared)
    else:
        declared = {"missing_ranges": {"y": [{"lo": 97, "hi": 99}]}}
        packed = request.param == "zsav"
        pyreadstat.write_sav(table, path, variable_value_labels=labels, compress=packed, **declared)
    return path


def test_declared_missing_values_labels_and_dates(read, labelled, counted):
    cohort = read(labelled, covariates=["sex", "school"], **DATES)
    assert cells(cohort, "age") == pytest.approx(AGES, abs=0.002)
    assert (cells(cohort, "y"), counted(cohort, "y holding a code")) == ([3, 1.5, None], 1)
    assert cells(cohort, "sex") == ["male", "female", "female"]
    assert cells(cohort, "school") == [None, 12, 12]
    assert read_table(labelled).levels["gait"][:3] == GAIT


@pytest.mark.parametrize(("levels", "values"), [(None, [None, 1, 2]), (GAIT, [None, 0, 1])])
def test_a_labelled_marker_is_read_by_its_codes_or_its_words(read, labelled, levels, values):
    markers = [dc.Marker("gait", "up", kind="ordinal", levels=levels)]
    assert cells(read(labelled, markers=markers, **DATES), "gait") == values


@pytest.mark.parametrize("code", [2, "Dead"])
def test_so_is_a_cause(read, labelled, code):
    cohort = read(labelled, end_date="last", event="status", causes={code: "death"}, **DATES)
    assert cohort.follow_up["event"].tolist() == [0, 1]


@pytest.mark.parametrize("treated", [None, "yes"])
def test_a_label_for_no_answer_is_missing_and_one_of_digits_is_a_category(read, labelled, treated):
    cohort = read(labelled, covariates="apoe", treatment="drug", treated=treated, **DATES)
    assert (cells(cohort, "apoe"), cohort.treatment.tolist()) == ([None, "33", "33"], [1, 0, 0])


def test_a_sas_transport_file(read, tmp_path):
    pyreadstat.write_xport(frame(y=[1.5, np.nan, 3]), tmp_path / "visits.xpt")
    cohort = read(tmp_path / "visits.xpt", **DATES)
    assert cells(cohort, "age") == pytest.approx(AGES, abs=0.002)
    assert cells(cohort, "y") == [3, 1.5, None]


def test_a_sas_file_takes_labels_from_the_catalogue_beside_it(read, tmp_path, monkeypatch, counted):
    path = Path(shutil.copy(BY_R / "visits.sas7bdat", tmp_path))
    cohort = read(path, covariates="sex", **DATES)
    assert cells(cohort, "age") == pytest.approx([60, 64, 60], abs=0.002)
    assert (cells(cohort, "y"), counted(cohort, "y holding a code")) == ([1.5, None, 3], 1)
    assert cells(cohort, "sex") == [2, 2, 1]
    (tmp_path / "formats.sas7bcat").touch()  # only SAS can write one
    catalogue = SimpleNamespace(value_labels={"SEX": {1.0: "male", 2.0: "female"}})
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda _: (None, catalogue))
    assert cells(read(path, covariates="sex", **DATES), "sex") == ["female", "female", "male"]


@pytest.mark.parametrize("name", ["visits.rds", "visits.rda"])
def test_rs_own_types(read, name):
    markers = [dc.Marker("y", "up"), dc.Marker("falls", "up", kind="count")]
    markers += [dc.Marker("gait", "up", kind="ordinal", levels=GAIT)]
    options = {"covariates": ["sex", "site"], "visit_annotations": "note", **DATES}
    cohort = read(BY_R / name, markers=markers, **options)
    assert cohort.subject_ids.tolist() == ["7", "9007199254740993"]
    assert cells(cohort, "age") == [days / 365.25 for days in (21915, 21915, 23376)]
    assert {name: cells(cohort, name) for name in ("y", "falls", "gait", "sex", "site")} == {
        "y": [3, 1.5, None],
        "falls": [0, 2, None],
        "gait": [None, 0, 1],
        "sex": ["male", "female", "female"],
        "site": ["Oslo", "Zürich", "Zürich"],
    }
    assert cohort.visits["note"].tolist() == ["b", "a", None]
    with pytest.raises(dc.DataError, match="'unused' is a list"):
        read(BY_R / name, covariates="unused", **DATES)


def test_one_of_an_r_files_frames_can_be_named_and_read_whole():
    assert read_table(BY_R / "visits.rda", sheet="sites").frame.to_dict("list") == {
        "site": ["Oslo"],
        "beds": [3],
    }
    table = read_table(BY_R / "visits.rda")
    assert table.levels["gait"] == GAIT and "site" not in table.levels


def test_limits_count_unpacked_bytes(read, tmp_path, monkeypatch):
    (tmp_path / "visits.rds").write_bytes(gzip.compress(gzip.compress(bytes(3_000_000))))
    table = pd.DataFrame({"ID": ["x" * 200] * 15_000, "age": 70, "y": 1})
    pyreadstat.write_sav(table, tmp_path / "visits.zsav", compress=True)
    monkeypatch.setattr("diseasecourse.limits.MAX_BYTES", 2_000_000)
    for name in ("visits.rds", "visits.zsav"):
        with pytest.raises(dc.DataError, match=r"unpacks to .*limit of 2 MB"):
            read(tmp_path / name)

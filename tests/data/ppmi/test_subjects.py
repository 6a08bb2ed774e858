"""PPMI's cohorts, sex, ages and medication, on invented rows."""

import pytest

import diseasecourse as dc

SDMT, LOG = "Symbol_Digit_Modalities_Test", "LEDD_Concomitant_Medication_Log"


def test_a_month_means_its_fifteenth_day(read):
    assert read().to_frame()["age"].tolist() == [22280 / 365.25, 22707 / 365.25]
    to_the_day = read({"Demographics": "PATNO,BIRTHDT,SEX\n1,1950-03-01,1\n"})
    assert to_the_day.to_frame().loc[0, "age"] == 22294 / 365.25


@pytest.mark.parametrize(
    ("table", "column", "code", "male"),
    [
        ("Demographics", "SEX", 0, 0),
        ("Demographics", "SEX", 1, 1),
        ("Randomization_table", "GENDER", 0, 0),
        ("Randomization_table", "GENDER", 1, 0),
        ("Randomization_table", "GENDER", 2, 1),
    ],
)
def test_the_code_1_changed_sex(read, table, column, code, male):
    cohort = read({"Demographics": None} | {table: f"PATNO,BIRTHDT,{column}\n1,03/1950,{code}\n"})
    assert cohort.covariate_values.to_dict() == {"male": {1: male}}


@pytest.mark.parametrize(
    ("columns", "cells", "group"),
    [
        ("COHORT", "1", "PD"),
        ("COHORT", "2", "HC"),
        ("COHORT", "3", "SWEDD"),
        ("COHORT", "4", "Prodromal"),
        ("COHORT_DEFINITION", "Parkinson's Disease", "PD"),
        ("COHORT,COHORT_DEFINITION", ",Healthy Control", "HC"),
        ("COHORT,ENRLSRDC,ENRLGBA,ENRLLRRK2", "1,1,0,", "PD"),
        ("COHORT,ENRLRBD,ENRLHPSM", "4,1,1", "Prodromal"),
        ("COHORT,ENRLGBA", "4,1", "GCUN"),
        ("COHORT,ENRLGBA", "2,1", "HC"),
        *[(f"COHORT,ENRL{g}", "1,1", "GCPD") for g in ("LRRK2", "GBA", "SNCA", "PRKN", "PINK1")],
        ("ENROLL_CAT", "PRODROMA", "Prodromal"),
        ("ENROLL_CAT", "GENPD", "GCPD"),
        ("ENROLL_CAT", "GENUN", "GCUN"),
        ("ENROLL_CAT", "REGPD", "GRPD"),
        ("ENROLL_CAT", "REGUN", "GRUN"),
    ],
)
def test_cohorts(read, columns, cells, group):
    name = "Patient_Status" if columns == "ENROLL_CAT" else "Participant_Status"
    status = f"PATNO,{columns},ENROLL_STATUS\n1,{cells},Enrolled\n"
    assert read({"Participant_Status": None} | {name: status}).subjects.loc[1, "group"] == group


@pytest.fixture
def six():
    states = ["1,enrolled", "2,WITHDREW", "4,Complete", "1,Screen failed", "1,Moved", "8,Enrolled"]
    return {
        name: header + "".join(f"{n},{cells or state}\n" for n, state in enumerate(states, 1))
        for name, header, cells in [
            ("Participant_Status", "PATNO,COHORT,ENROLL_STATUS\n", None),
            ("Demographics", "PATNO,BIRTHDT,SEX\n", "03/1950,1"),
            (SDMT, "PATNO,EVENT_ID,INFODT,SDMTOTAL\n", "BL,03/2011,45"),
        ]
    }


def test_enrolment_in_any_case_and_new_values_reported(read, six, counted):
    cohort = read(six)
    assert cohort.subject_ids.tolist() == [1, 2, 3]
    for words in ("never enrolled", "ENROLL_STATUS 'Moved'", "COHORT '8'"):
        assert counted(cohort, words) == 1
    assert read(six, codes={"enrolment": {"Moved": "enrolled"}}).subject_ids.tolist() == [
        1,
        2,
        3,
        5,
    ]


def test_baseline_statuses_and_the_early_imaging_cohort_are_kept(read, six):
    states = ["1,Baseline", "4,Baseline Withdraw", "9,Enrolled", "4,Screen Scheduled", "1,Declined"]
    rows = "".join(f"{n},{state}\n" for n, state in enumerate(states, 1))
    cohort = read(six | {"Participant_Status": "PATNO,COHORT,ENROLL_STATUS\n" + rows})
    assert cohort.subjects["group"].to_dict() == {1: "PD", 2: "Prodromal", 3: "PD"}
    assert "unrecognised" not in repr(cohort.account)


@pytest.mark.parametrize(
    "dose", [r'"\"as needed\", at night"', '"1" tab"', '"said "one", or two"', '"1 tab', r'"C:\"']
)
def test_a_stray_quotation_mark_in_an_unused_cell_is_harmless(read, dose):
    log = f'"PATNO","DOSE","STARTDT"\n"1",{dose},"03/2012"\n"1","2 tabs","03/2013"\n'
    cohort = read({"LEDD_Concomitant_Medication_Log": log})
    assert cohort.subjects.loc[1, "years_to_medication"] == pytest.approx(366 / 365.25)


def test_restricting_to_cohorts(read, six):
    assert read(six, cohorts=["pd", "Prodromal"]).subject_ids.tolist() == [1, 3]
    with pytest.raises(dc.DataError, match="choose from PD, HC"):
        read(cohorts=["MCI"])


@pytest.mark.parametrize(
    ("rows", "options", "days", "medicated"),
    [
        ("1,02/2012,300\n1,09/2011,LD x 0.33\n1,,100\n", {}, 184, 1),
        ("2,09/2011,300\n", {}, 427, 0),
        ("1,01/2009,300\n", {}, 0, 1),
        ("1,09/2012,300\n", {"cutoff": "2012-06-30"}, 427, 0),
        ("1,02/2012,300\n", {"cutoff": "2011-12-31"}, 0, 0),
    ],
)
def test_medication_starts_at_the_logs_earliest_date(read, rows, options, days, medicated):
    subject = read({LOG: "PATNO,STARTDT,LEDD\n" + rows}, **options).subjects.loc[1]
    assert subject["years_to_medication"] == pytest.approx(days / 365.25)
    assert subject["medicated"] == medicated


@pytest.mark.parametrize("date", ["05/2012", ""])
def test_legacy_medication_starts_at_the_first_yes(read, date):
    rows = f"PATNO,EVENT_ID,INFODT,PDMEDYN\n1,V06,03/2013,1\n1,BL,03/2011,0\n1,V04,{date},1\n"
    subject = read({"Use_of_PD_Medication": rows}).subjects.loc[1]
    assert subject[["years_to_medication", "medicated"]].tolist() == pytest.approx(
        [427 / 365.25, 1]
    )


@pytest.mark.parametrize("tables", [{}, {LOG: "PATNO,STARTDT\n1,\n"}])
def test_unknown_medication_is_not_censoring(read, tables):
    assert read(tables).subjects[["years_to_medication", "medicated"]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("absent", "looked_for"),
    [
        ("Participant_Status", "Participant_Status.csv, Patient_Status.csv"),
        ("Demographics", "Demographics.csv, Randomization_table.csv"),
        (SDMT, "MDS-UPDRS_Part_III.csv"),
    ],
)
def test_required_tables(read, absent, looked_for):
    with pytest.raises(dc.DataError, match=looked_for):
        read({absent: None})


def test_the_curated_cut_is_explained(typed):
    name = "PPMI_Curated_Data_Cut_Public_20250321.xlsx"
    folder = typed({name: ""})
    for path in folder, folder / name:
        with pytest.raises(dc.DataError, match="curated data cut, which gives totals"):
            dc.read_ppmi(path)

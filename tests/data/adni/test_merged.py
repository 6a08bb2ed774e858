"""ADNIMERGE and TADPOLE, on invented rows."""

import numpy as np
import pytest

import diseasecourse as dc

MERGED = """
RID,VISCODE,COLPROT,EXAMDATE,DX_bl,AGE,PTGENDER,PTEDUCAT,APOE4,ABETA,CDRSB,ADAS11,ADAS13,MMSE,Ventricles,Hippocampus,ICV,DX,EXAMDATE_bl,Years_bl
2,bl,ADNI1,2006-01-10,CN,70.0,Male,16,0,>1700,0,6.33,9.33,29,30000,7500,1500000,CN,2006-01-10,0
2,m12,ADNI1,2007-04-11,CN,70.0,Male,16,0,,0.5,8,12,28,32000,7200,1600000,MCI,2006-01-10,1.25
2,m72,ADNI2,2012-01-10,CN,70.0,Male,16,0,,5,20,31,22,,,,Dementia,2006-01-10,6
10,bl,ADNI2,2012-03-01,EMCI,80.5,Female,12,2,<200,1.5,11,18,27,,,,,2012-03-01,0
10,m06,ADNI2,2012-08-31,EMCI,80.5,Female,12,2,,2,12,19,26,42000,5600,1400000,MCI,2012-03-01,0.5
"""
SHORT = "RID,VISCODE,EXAMDATE,AGE,DX,MMSE,ADAS11,CDRSB,Years_bl\n"


def without(text, *columns):
    rows = [line.split(",") for line in text.strip().splitlines()]
    kept = [i for i, name in enumerate(rows[0]) if name not in columns]
    return "".join(",".join(row[i] for i in kept) + "\n" for row in rows)


@pytest.fixture
def read(typed):
    return lambda text=MERGED, **options: dc.read_adni(typed({"ADNIMERGE": text}), **options)


def test_age_at_a_visit_is_baseline_age_plus_elapsed_time_not_the_visit_code(read):
    assert read().to_frame()["age"].tolist() == [70, 71.25, 76, 80.5, 81]


@pytest.mark.parametrize("absent", [["Years_bl"], ["Years_bl", "EXAMDATE_bl"]])
def test_elapsed_time_comes_from_dates_without_years_bl(read, absent):
    ages = read(without(MERGED, *absent)).to_frame()["age"]
    assert ages.tolist() == pytest.approx(
        [70, 70 + 456 / 365.25, 70 + 2191 / 365.25, 80.5, 80.5 + 183 / 365.25]
    )


def test_markers_and_covariates(read):
    cohort = read()
    assert cohort.marker_names == ["MMSE", "ADAS11", "CDRSB", "hippocampus", "ventricles"]
    assert cohort.to_frame().iloc[1].to_dict() == {
        "subject": 2,
        "age": 71.25,
        "MMSE": 28,
        "ADAS11": 8,
        "CDRSB": 0.5,
        "hippocampus": 0.0045,
        "ventricles": 0.02,
        "apoe4": 0,
        "education": 16,
        "male": 1,
        "hippocampus_baseline": 0.005,
        "ventricles_baseline": 0.02,
    }
    assert cohort.covariate_values.loc[10, ["apoe4", "education", "male"]].tolist() == [2, 12, 0]
    assert cohort.visits["ADAS13"].tolist() == [9.33, 12, 31, 18, 19]


def test_a_later_scan_never_stands_in_for_baseline(read):
    cohort = read()
    assert cohort.to_frame()["hippocampus"].iloc[-1] == 0.004
    assert cohort.covariate_values.loc[10].filter(like="_baseline").isna().all()


def test_no_elapsed_time_is_baseline_even_without_a_visit_code(read):
    assert (
        read(MERGED.replace(",bl,", ",,")).covariate_values.loc[2, "hippocampus_baseline"] == 0.005
    )


def test_r_exports_spell_names_with_dots(read):
    cohort = read(without(MERGED, "EXAMDATE").replace("_bl", ".bl"))
    assert cohort.to_frame()["age"].tolist() == [70, 71.25, 76, 80.5, 81]
    assert cohort.subjects["diagnosis"].tolist() == ["CN", "MCI"]


@pytest.mark.parametrize(
    ("group", "diagnosis"),
    [("CN", "CN"), ("SMC", "CN"), ("EMCI", "MCI"), ("LMCI", "MCI"), ("AD", "Dementia")],
)
def test_the_screening_group_fills_a_blank_baseline_diagnosis(read, group, diagnosis):
    assert read(MERGED.replace("EMCI", group)).subjects.loc[10, "diagnosis"] == diagnosis


@pytest.mark.parametrize("code", ["", " ", "-4", "-1", "-4.0", "NA", "−4"])
def test_missing_value_codes(read, code):
    cohort = read(
        SHORT + f"1,bl,2010-01-01,70,CN,29,5,0,0\n1,m06,2010-07-01,70,{code},{code},6,0,0.5"
    )
    assert cohort.to_frame()["MMSE"].isna().tolist() == [False, True]
    assert cohort.visits["diagnosis"].isna().tolist() == [False, True]
    assert "unrecognised" not in repr(cohort.account)


def test_impossible_and_unreadable_values_are_counted(read, counted):
    cohort = read(
        SHORT + "1,bl,2010-01-01,70,CN,31,-2,0,0\n1,m06,2010-07-01,70,Other,high,6,0,0.5\n"
    )
    assert cohort.to_frame()["MMSE"].isna().all()
    assert cohort.to_frame()["ADAS11"].tolist() == pytest.approx([np.nan, 6], nan_ok=True)
    assert counted(cohort, "MMSE outside 0 to 30") == counted(cohort, "ADAS11 outside") == 1
    assert counted(cohort, "unrecognised MMSE 'high'") == counted(cohort, "DX 'Other'") == 1


@pytest.mark.parametrize(
    ("history", "course"),
    [
        (["NL", "NL"], "stable CN"),
        (["NL", "NL to MCI", "MCI"], "CN to MCI"),
        (["NL", "NL to MCI", "MCI to Dementia"], "CN to dementia"),
        (["NL", "NL to Dementia"], "CN to dementia"),
        (["MCI", "", "MCI"], "stable MCI"),
        (["MCI", "MCI to Dementia", ""], "MCI to dementia"),
        (["Dementia"], "stable dementia"),
        (["MCI", "MCI to NL"], "reverted"),
        (["MCI", "MCI to Dementia", "Dementia to MCI"], "reverted"),
        (["", "MCI"], "unknown"),
    ],
)
def test_in_tadpole_the_last_word_is_the_current_state(typed, history, course):
    rows = [f"1,m{12 * i:02},201{i}-01-01,70,{dx},25,9,1,{i}\n" for i, dx in enumerate(history)]
    cohort = dc.read_adni(typed({"TADPOLE_D1_D2": SHORT + "".join(rows)}))
    assert cohort.subjects["course"].tolist() == [course]
    expected = [dx.split(" ")[-1].replace("NL", "CN") for dx in history]
    assert cohort.visits["diagnosis"].fillna("").tolist() == expected


def test_tadpoles_duplicates_empty_rows_wrong_date_and_implausible_icv(typed, counted):
    table = """
    RID,VISCODE,D1,D2,EXAMDATE,AGE,DX,MMSE,ADAS11,CDRSB,Hippocampus,ICV,MMSE_UPENNBIOMK9_04_19_17,update_stamp
    1,bl,1,1,2010-01-01,70,NL,29,5,0,7500,1500000,3,
    1,m12,1,1,2011-01-01,70,NL,20,6,,7400,15000,3,2012-01-01 10:00:00.0
    1,m12,1,1,2011-01-01,70,NL,28,,0.5,,,3,2012-01-01 11:00:00.0
    1,m18,1,1,2011-07-01,70,,,,,,,,
    ,,,,,,,,,,,,,
    1,m24,1,1,2021-01-01,70,NL,27,7,0,,,3,
    1,m06,1,1,2009-07-01,70,NL,26,7,0,,,3,
    """
    cohort = dc.read_adni(typed({"TADPOLE_D1_D2": table}))
    frame = cohort.to_frame()
    assert frame[["MMSE", "ADAS11", "CDRSB"]].to_numpy().tolist() == [[29, 5, 0], [28, 6, 0.5]]
    assert frame["hippocampus"].tolist() == pytest.approx([0.005, np.nan], nan_ok=True)
    for words in ("empty rows", "repeat a visit", "no marker measured", "ICV outside"):
        assert counted(cohort, words) == 1
    assert counted(cohort, "dates that contradict") == counted(cohort, "no usable date") == 2


def test_a_diagnosis_at_a_visit_with_no_marker_still_sets_the_course(read):
    cohort = read(SHORT + "1,bl,2010-01-01,70,MCI,27,9,1,0\n1,m12,2011-01-01,70,Dementia,,,,1\n")
    assert (cohort.n_visits, cohort.subjects.loc[1, "course"]) == (1, "MCI to dementia")


@pytest.mark.parametrize("option", [{"phases": ["ADNI1"]}, {"cutoff": "2007-04-11"}])
def test_restrictions_also_hide_later_diagnoses(read, option):
    assert read().subjects.loc[2, "course"] == "CN to dementia"
    cohort = read(**option)
    assert cohort.to_frame()["MMSE"].tolist() == [29, 28]
    assert cohort.subjects["course"].to_dict() == {2: "CN to MCI"}


def test_a_later_phase_keeps_the_true_baseline(read):
    cohort = read(phases="adni 2")
    assert cohort.to_frame()["MMSE"].tolist() == [22, 27, 26]
    assert cohort.subjects.loc[2, "diagnosis"] == "CN"
    assert cohort.covariate_values.loc[2, "hippocampus_baseline"] == 0.005


def test_cohorts_are_baseline_diagnoses(read):
    assert read(cohorts=["mci"]).subject_ids.tolist() == [10]


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"phases": ["ADNI9"]}, "no 'ADNI9'; choose from ADNI1, ADNIGO"),
        ({"cohorts": ["PD"]}, "choose from CN, MCI, Dementia"),
        ({"cutoff": "03/04/2010"}, "cutoff must be a date"),
        ({"cutoff": "1999-01-01"}, r"after the cut-off date \(5\)"),
        ({"phases": ["ADNI4"]}, r"visits in other phases \(5\)"),
    ],
)
def test_impossible_restrictions(read, option, message):
    with pytest.raises(dc.DataError, match=message):
        read(**option)


def test_a_restriction_needs_its_column(read):
    with pytest.raises(dc.DataError, match="no phase"):
        read(without(MERGED, "COLPROT"), phases=["ADNI1"])


def test_an_optional_column_costs_its_marker_or_covariate(read, counted):
    cohort = read(without(MERGED, "Ventricles", "APOE4"))
    assert cohort.marker_names == ["MMSE", "ADAS11", "CDRSB", "hippocampus"]
    assert cohort.covariates == ["education", "male", "hippocampus_baseline"]
    assert counted(cohort, "notice no column") == 2

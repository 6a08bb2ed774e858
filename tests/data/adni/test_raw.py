"""ADNI's separate tables, on invented rows."""

from pathlib import Path

import numpy as np
import pytest

import diseasecourse as dc

TABLES = {
    "PTDEMOG": "RID,PTDOB,PTGENDER,PTEDUCAT\n1,03/1940,1,16\n",
    "DXSUM": "RID,VISCODE2,EXAMDATE,DIAGNOSIS\n1,bl,2010-03-15,2\n",
    "MMSE": "RID,VISCODE2,VISDATE,MMSCORE\n1,sc,2010-02-10,27\n",
}
SCANS = "RID,VISCODE2,EXAMDATE,ST29SV,ST88SV,ST37SV,ST96SV,ST30SV,ST89SV,ST10CV"
VOLUMES = "3500,4000,14000,15000,400,600,1500000"
SMALLER = "3000,3000,14000,15000,400,600,1500000"


@pytest.fixture
def read(typed):
    return lambda options=None, **tables: dc.read_adni(typed(TABLES | tables), **(options or {}))


def column(cohort, name):
    return cohort.to_frame()[name].tolist()


def gappy(*values):
    return pytest.approx([np.nan if value is None else value for value in values], nan_ok=True)


def test_three_tables_are_enough_and_the_rest_are_noticed(read, counted):
    cohort = read()
    assert cohort.to_frame().to_dict("records") == [
        {"subject": 1, "age": 25567 / 365.25, "MMSE": 27, "education": 16, "male": 1}
    ]
    assert counted(cohort, "notice table not found") == 4


@pytest.mark.parametrize(
    ("columns", "cells", "days"),
    [
        ("PTDOB", "03/1940", 25567),
        ("PTDOBYY,PTDOBMM", "1940,3", 25567),
        ("PTDOBYY,PTDOBMM", "1940-01-01,3", 25567),
        ("PTDOB,PTDOBYY", "03/1940,1940-01-01", 25567),
        ("PTDOB,PTDOBYY", ",1940-01-01", 25567 - 108),  # 1 July, not 1 January
    ],
)
def test_birth_dates(read, columns, cells, days):
    assert column(read(PTDEMOG=f"RID,{columns}\n1,{cells}\n"), "age") == [days / 365.25]


def test_demographics_take_the_first_value_that_is_there(read):
    rows = "RID,PTDOB,PTGENDER,PTEDUCAT\n1,,-4,-1\n1,03/1940,2,\n1,04/1941,1,12\n1,,,18\n"
    frame = read(PTDEMOG=rows).to_frame()
    assert frame.loc[0, ["age", "male", "education"]].tolist() == [25567 / 365.25, 0, 12]


def test_subjects_with_no_birth_date_are_counted(read, counted):
    cohort = read(MMSE=TABLES["MMSE"] + "2,sc,2010-02-10,20\n")
    assert cohort.subject_ids.tolist() == [1]
    assert counted(cohort, "no birth date") == 1


def test_r_exports_have_labels_for_codes(read):
    cohort = read(
        PTDEMOG="RID,PTDOB,PTGENDER\n1,03/1940,Female\n",
        DXSUM="RID,VISCODE2,EXAMDATE,DIAGNOSIS\n1,bl,2010-03-15,Dementia\n",
    )
    assert (column(cohort, "male"), cohort.subjects.loc[1, "diagnosis"]) == ([0], "Dementia")


@pytest.mark.parametrize(
    ("columns", "cells", "count"),
    [
        ("GENOTYPE", "3/4", 1),
        ("GENOTYPE", "4/4", 2),
        ("GENOTYPE", "2/3", 0),
        ("APGEN1,APGEN2", "4,4", 2),
        ("APGEN1,APGEN2", "2,4", 1),
        ("APGEN1,APGEN2", "4,-4", None),
        ("GENOTYPE,APGEN1,APGEN2", ",3,3", 0),
    ],
)
def test_apoe4_with_or_without_apgen(read, columns, cells, count):
    assert column(read(APOERES=f"RID,{columns}\n1,{cells}\n"), "apoe4") == gappy(count)


@pytest.mark.parametrize(
    ("cells", "diagnosis"),
    [("1,,", "CN"), ("2,,", "MCI"), ("3,-4,", "Dementia"), (",1,", "CN"), ("-4,3,-4", "Dementia")]
    + [(f",,{code}", "CN") for code in (1, 7, 9)]
    + [(f",,{code}", "MCI") for code in (2, 4, 8)]
    + [(f",,{code}", "Dementia") for code in (3, 5, 6)],
)
def test_diagnosis_is_coalesced_row_by_row(read, cells, diagnosis):
    rows = f"""
    RID,VISCODE2,EXAMDATE,DIAGNOSIS,DXCURREN,DXCHANGE
    1,bl,2010-03-15,{cells}
    1,m96,2018-03-15,3,,
    """
    assert read(DXSUM=rows).subjects.loc[1, "diagnosis"] == diagnosis


@pytest.mark.parametrize("code", ["sc", "scmri", "m0", "4_sc", "4_bl", "BL"])
def test_codes_that_mean_baseline(read, code):
    cohort = read(MMSE=f"RID,VISCODE2,VISDATE,MMSCORE\n1,{code},2010-01-05,27\n")
    assert cohort.visits[["age", "visit_code", "diagnosis"]].to_numpy().tolist() == [
        [25567 / 365.25, "bl", "MCI"]
    ]


def test_baseline_beats_screening_which_fills_its_gaps(read):
    cohort = read(
        MMSE="RID,VISCODE2,VISDATE,MMSCORE\n1,sc,2010-02-10,27\n1,bl,2010-03-15,25\n",
        CDR="RID,VISCODE2,VISDATE,CDRSB\n1,sc,2009-06-10,1.5\n1,bl,2010-03-15,-4\n",
        DXSUM="RID,VISCODE2,EXAMDATE,DIAGNOSIS\n1,sc,2010-02-10,1\n1,bl,2010-03-15,2\n",
    )
    assert (column(cohort, "MMSE"), column(cohort, "CDRSB")) == ([25], [1.5])
    assert cohort.subjects.loc[1].tolist() == ["MCI", "stable MCI"]


@pytest.mark.parametrize("code", ["sc", "bl"])
def test_either_screening_or_baseline_may_lack_a_diagnosis(read, code):
    cohort = read(DXSUM=f"RID,VISCODE2,EXAMDATE,DIAGNOSIS\n1,{code},2010-02-10,3\n")
    assert cohort.subjects.loc[1, "diagnosis"] == "Dementia"


def test_viscode2_joins_visits_and_viscode_only_fills_in(read):
    cohort = read(
        MMSE="""
        RID,VISCODE,VISCODE2,VISDATE,USERDATE,MMSCORE
        1,v11,m12,2011-03-15,2011-12-01,26
        1,m24,,2012-03-15,2012-12-01,25
        1,m06,m36,2013-03-15,2013-12-01,24
        """,
        CDR="RID,VISCODE,EXAMDATE,CDRSB\n1,m12,2011-05-20,1\n1,m24,2012-05-20,2\n1,m36,2013-05-20,3\n",
    )
    assert column(cohort, "age") == [days / 365.25 for days in (25932, 26298, 26663)]
    assert (column(cohort, "MMSE"), column(cohort, "CDRSB")) == ([26, 25, 24], [1, 2, 3])


def test_failed_screenings_are_dropped(read, counted):
    cohort = read(MMSE=TABLES["MMSE"] + "1,f,2009-02-10,12\n")
    assert (column(cohort, "MMSE"), counted(cohort, "failed screening")) == ([27], 1)


@pytest.mark.parametrize("code", ["uns1", "nv", "", "y1"])
def test_other_codes_are_placed_by_date(read, counted, code):
    cohort = read(
        MMSE=TABLES["MMSE"] + f"1,{code},2010-03-20,11\n1,{code},2011-03-15,22\n1,{code},,13\n",
        CDR=f"RID,VISCODE2,VISDATE,CDRSB\n1,{code},2010-03-25,1\n1,{code},2011-03-18,4\n",
    )
    assert column(cohort, "age") == [25567 / 365.25, 25932 / 365.25]
    assert (column(cohort, "MMSE"), column(cohort, "CDRSB")) == ([27, 22], [1, 4])
    assert counted(cohort, "no usable date") == 1


def test_one_tables_slip_does_not_move_a_visit(read):
    cohort = read(
        DXSUM=TABLES["DXSUM"] + "1,m12,2012-03-15,2\n",
        MMSE="RID,VISCODE2,VISDATE,MMSCORE\n1,m12,2011-03-15,26\n",
        CDR="RID,VISCODE2,VISDATE,CDRSB\n1,m12,2011-03-15,2\n",
    )
    assert column(cohort, "age") == [25932 / 365.25]
    assert cohort.visits["visit_code"].tolist() == ["m12"]


@pytest.mark.parametrize("name", ["PHASE", "Phase", "COLPROT"])
def test_adni4_and_the_three_names_of_the_phase_column(read, name):
    cohort = read(
        {"phases": ["ADNI4"]},
        PTDEMOG=TABLES["PTDEMOG"] + "10234,03/1950,2,14\n",
        MMSE=f"""
        {name},RID,VISCODE,VISCODE2,VISDATE,MMSCORE
        ADNIGO,1,sc,sc,2010-02-10,27
        ADNI4,10234,4_sc,,2024-03-15,30
        ADNI4,10234,4_m12,,2025-03-15,29
        """,
    )
    assert (cohort.subject_ids.tolist(), column(cohort, "MMSE")) == ([10234], [30, 29])
    assert cohort.visits["visit_code"].tolist() == ["bl", "m12"]


def test_cdr_is_summed_only_from_all_six_boxes(read):
    rows = """
    RID,VISCODE2,EXAMDATE,CDMEMORY,CDORIENT,CDJUDGE,CDCOMMUN,CDHOME,CDCARE,CDGLOBAL
    1,sc,2010-02-10,1,0.5,0.5,0,2,1,1
    1,m12,2011-03-15,1,1,1,1,1,-1,1
    """
    assert column(read(CDR=rows), "CDRSB") == [5]


@pytest.mark.parametrize("name", ["ADAS", "ADAS_ADNIGO23", "ADAS_ADNIGO2"])
def test_adni1s_adas_table_joins_the_later_one(read, name):
    cohort = read(
        ADASSCORES="RID,VISCODE,EXAMDATE,TOTAL11,TOTALMOD\n1,bl,2010-03-15,10.67,18.67\n",
        **{name: "RID,VISCODE2,VISDATE,TOTSCORE,TOTAL13\n1,m12,2011-03-15,13,21\n"},
    )
    assert column(cohort, "ADAS11") == [10.67, 13]
    assert cohort.visits["ADAS13"].tolist() == [18.67, 21]


@pytest.mark.parametrize(
    "name", ["UCSFFSX7", "UCSFFSX6", "UCSFFSX51_11_08_19_20Nov2023", "UCSFFSX"]
)
def test_volumes_are_sums_of_regions_over_icv(read, name):
    cohort = read(**{name: f"{SCANS}\n1,scmri,2010-02-20,{VOLUMES}\n"})
    names = ["hippocampus", "ventricles", "hippocampus_baseline", "ventricles_baseline"]
    assert cohort.to_frame()[names].to_numpy().tolist() == [[0.005, 0.02, 0.005, 0.02]]
    assert cohort.visits["whole_brain_mm3"].isna().all()


def test_a_volume_needs_every_part(read):
    cohort = read(UCSFFSX7=f"{SCANS}\n1,scmri,2010-02-20,{VOLUMES.replace('3500', '')}\n")
    assert column(cohort, "hippocampus") + column(cohort, "ventricles") == gappy(None, 0.02)


@pytest.mark.parametrize(
    ("check", "hippocampus", "ventricles"),
    [
        ("OVERALLQC", None, None),
        ("VENTQC", 0.005, None),
        ("HIPPOQC", None, 0.02),
        ("LHIPQC", None, 0.02),
        ("RHIPQC", None, 0.02),
    ],
)
def test_failed_quality_control(read, check, hippocampus, ventricles):
    cohort = read(UCSFFSX51=f"{SCANS},{check}\n1,scmri,2010-02-20,{VOLUMES},Fail\n")
    found = column(cohort, "hippocampus") + column(cohort, "ventricles")
    assert found == gappy(hippocampus, ventricles)


def test_of_repeated_scans_a_passed_one_wins_then_the_latest(read, counted):
    rows = f"""
    {SCANS},OVERALLQC,STATUS,update_stamp
    1,scmri,2010-02-20,{SMALLER},,partial,2024-01-01 00:00:00.0
    1,scmri,2010-02-20,{SMALLER},Pass,complete,2019-01-01 00:00:00.0
    1,scmri,2010-02-20,{VOLUMES},Pass,complete,2020-01-01 00:00:00.0
    1,m12,2011-03-15,{SMALLER},,partial,2024-01-01 00:00:00.0
    """
    cohort = read(UCSFFSX7=rows)
    assert column(cohort, "hippocampus") == [0.005, 0.004]
    assert counted(cohort, "not yet reviewed") == counted(cohort, "repeat a visit") == 2


def test_a_subject_keeps_one_freesurfer_version(read, counted):
    cohort = read(
        UCSFFSX51=f"{SCANS}\n1,scmri,2010-02-20,{VOLUMES}\n1,m12,2011-03-15,{VOLUMES}\n",
        UCSFFSX7=f"{SCANS}\n1,scmri,2010-02-20,{SMALLER}\n",
        UCSFFSX6=f"{SCANS}\n1,m96,2018-03-15,{SMALLER}\n",
    )
    assert column(cohort, "hippocampus") == [0.005, 0.005]
    assert counted(cohort, "other FreeSurfer versions") == 2


def test_the_newest_version_breaks_a_tie(read):
    old, new = (f"{SCANS}\n1,scmri,2010-02-20,{cells}\n" for cells in (VOLUMES, SMALLER))
    assert column(read(UCSFFSX51=old, UCSFFSX7=new), "hippocampus") == [0.004]


@pytest.mark.parametrize("icv", ["430000", "4700000"])
def test_an_implausible_icv_costs_the_fractions(read, counted, icv):
    cohort = read(UCSFFSX7=f"{SCANS}\n1,scmri,2010-02-20,{VOLUMES.replace('1500000', icv)}\n")
    assert column(cohort, "hippocampus") == gappy(None)
    assert counted(cohort, "ST10CV outside") == 1


@pytest.mark.parametrize("code", ["m12", "scmri"])
def test_a_scan_a_year_on_is_not_baseline_whatever_its_code(read, code):
    cohort = read(UCSFFSX7=f"{SCANS}\n1,{code},2011-03-15,{VOLUMES}\n")
    assert column(cohort, "hippocampus") == gappy(None, 0.005)
    assert column(cohort, "hippocampus_baseline") == gappy(None, None)


def test_raw_tables_win_over_adnimerge_only_if_complete(read, counted):
    merged = "RID,VISCODE,AGE,Years_bl,DX,MMSE,ADAS11,CDRSB\n1,bl,70,0,MCI,20,9,1\n"
    cohort = read(ADNIMERGE=merged)
    assert (column(cohort, "MMSE"), counted(cohort, "in place of the raw tables")) == ([20], 1)
    cohort = read(
        APOERES="RID,GENOTYPE\n1,3/3\n",
        CDR="RID,VISCODE2,VISDATE,CDRSB\n",
        ADAS="RID,VISCODE2,VISDATE,TOTSCORE\n1,bl,2010-03-15,9\n",
        UCSFFSX7=f"{SCANS}\n1,scmri,2010-02-20,{VOLUMES}\n",
    )
    assert (column(cohort, "MMSE"), counted(cohort, "left unread", "ADNIMERGE")) == ([27], 1)


@pytest.mark.parametrize("absent", TABLES)
def test_required_tables(read, absent):
    with pytest.raises(dc.DataError, match=f"Looked for .*{absent}.csv.* Found "):
        read(**{absent: None})


EARLIER = """\
RID,VISCODE,VISCODE2,VISDATE,MMSCORE,update_stamp
1,v01,sc,2010-02-10,30,2010-04-01
1,v11,m12,2011-03-15,29,2011-04-01
"""


@pytest.mark.parametrize(
    "returns", ["4_init,m168,2024-03-15", "4_init,,2024-03-15", "4_sc,,2024-03-15"]
)
def test_adni4s_codes_count_from_a_participants_return(read, returns):
    later = f"1,{returns},22,2024-04-01\n1,4_m12,,2025-03-15,17,2025-04-01\n"
    cohort = read(MMSE=EARLIER + later + "1,4_m24,,2026-03-15,12,2026-04-01\n")
    assert column(cohort, "MMSE") == [30, 29, 22, 17, 12]
    assert column(cohort, "age") == pytest.approx([70, 71, 84, 85, 86], abs=0.01)


@pytest.mark.parametrize(
    ("row", "why"), [("y1,m12,2025-03-15", "dated years from"), ("4_m12,,", "no usable date")]
)
def test_no_row_replaces_one_whose_date_disagrees(read, counted, row, why):
    cohort = read(MMSE=EARLIER + f"1,{row},17,2025-04-01\n")
    assert (column(cohort, "MMSE"), counted(cohort, why)) == ([30, 29], 1)


@pytest.mark.parametrize("table", ["PTDEMOG", "MMSE"])
def test_withdrawn_participants_are_excluded_whichever_table_shows_them(read, counted, table):
    ptids = ["381_S_0001", "381_S_10999", "382_S_10998"]
    tables = {}
    for name, text in TABLES.items():
        header, row = text.splitlines()
        marks = ptids if name == table else [""] * 3
        rows = (f"{mark},{n}{row[1:]}\n" for n, mark in enumerate(marks, 1))
        tables[name] = f"PTID,{header}\n" + "".join(rows)
    cohort = read(**tables)
    assert cohort.subject_ids.tolist() == [1, 3]
    assert counted(cohort, "withdrew", "subjects") == 1


def test_tables_in_r_files():
    cohort = dc.read_adni(Path(__file__).parents[1] / "tables/written_by_r/invented_adni")
    assert cohort.to_frame().to_numpy().tolist() == [
        [1, 25567 / 365.25, 27, 0],
        [1, 25932 / 365.25, 25, 0],
    ]
    assert cohort.visits.loc[0, ["diagnosis", "phase"]].tolist() == ["MCI", "ADNI2"]

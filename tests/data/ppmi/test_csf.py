"""PPMI's long table of laboratory results, on invented rows."""

from math import log

import pytest

import diseasecourse as dc

HEADER = "PATNO,CLINICAL_EVENT,TESTNAME,TESTVALUE,PROJECTID,RUNDATE,UNITS,TYPE\n"
USUAL = "2018-01-05,pg/mL,Cerebrospinal Fluid"


def results(*rows, name="Current_Biospecimen_Analysis_Results"):
    return {name: HEADER + "".join(f"1,{row}\n" for row in rows)}


@pytest.mark.parametrize(
    "name", ["Current_Biospecimen_Analysis_Results", "Biospecimen_Analysis_Results"]
)
def test_results_are_logged_and_borrow_the_visits_date(read, counted, name):
    rows = ["ABeta 1-42,900,125", "CSF Alpha-synuclein,1500,124", "pTau,14,125", "tTau,160,159"]
    others = [f"V04,Hemoglobin,high,125,{USUAL}", f"V08,pTau,15,125,{USUAL}"]
    cohort = read(results(*[f"V04,{row},{USUAL}" for row in rows], *others, name=name))
    visit = cohort.to_frame().iloc[1]
    assert visit["age"] == 22707 / 365.25
    assert visit.filter(like="log_").to_dict() == pytest.approx(
        {"log_abeta": log(900), "log_asyn": log(1500), "log_ptau": log(14), "log_ttau": log(160)}
    )
    assert counted(cohort, "other tests") == counted(cohort, "no usable date") == 1


@pytest.mark.parametrize(
    ("test", "value", "marker", "limit"),
    [
        ("ABeta 1-42", "<200", "log_abeta", 200),
        ("ABeta 1-42", ">1700", "log_abeta", 1700),
        ("pTau", "<8", "log_ptau", 8),
        ("tTau", "< 80", "log_ttau", 80),
    ],
)
def test_a_censored_result_is_its_limit_and_is_flagged(read, seen, test, value, marker, limit):
    cohort = read(results(f"BL,{test},{value},125,{USUAL}", f"V04,{test},300,125,{USUAL}"))
    assert seen(cohort, marker) == pytest.approx({"BL": log(limit), "V04": log(300)})
    assert cohort.visits["csf_at_limit"].tolist() == [1, 0]


@pytest.mark.parametrize(
    "unlike",
    [
        "370,101,2019-01-05,pg/mL,Cerebrospinal Fluid",
        "0.37,125,2019-01-05,ng/mL,Cerebrospinal Fluid",
        "37,125,2019-01-05,pg/mL,Plasma",
        f"0,125,{USUAL}",
        f"insufficient volume,125,{USUAL}",
    ],
)
def test_unlike_results_are_never_pooled(read, seen, unlike):
    usual = [f"BL,ABeta 1-42,900,125,{USUAL}", "BL,ABeta 1-42,800,159,2017-01-05,pg/ml,CSF"]
    cohort = read(results(*usual, f"V04,ABeta 1-42,{unlike}"))
    assert seen(cohort, "log_abeta") == pytest.approx({"BL": log(900)})


def test_without_a_listed_project_the_largest_is_kept(read, seen):
    rows = ["BL,{},1500,124", "V04,{},1600,124", "V04,{},90,207"]
    cohort = read(results(*[f"{row.format('CSF Alpha-synuclein')},{USUAL}" for row in rows[::-1]]))
    assert seen(cohort, "log_asyn") == pytest.approx({"BL": log(1500), "V04": log(1600)})


def test_the_latest_run_wins(read, seen):
    runs = [("10", "2016-12-01"), ("12", "2019-02-01"), ("11", "2018-11-01"), ("9", "")]
    cohort = read(results(*[f"BL,pTau,{value},125,{day},pg/mL,CSF" for value, day in runs]))
    assert seen(cohort, "log_ptau") == pytest.approx({"BL": log(12)})


def test_the_unconfirmed_columns_may_be_absent(read, seen, counted):
    rows = "PATNO,CLINICAL_EVENT,TESTNAME,TESTVALUE\n1,BL,pTau,14\n"
    cohort = read({"Biospecimen_Analysis_Results": rows})
    assert seen(cohort, "log_ptau") == pytest.approx({"BL": log(14)})
    assert counted(cohort, "no column PROJECTID") == 1


@pytest.mark.parametrize("result", ["Hemoglobin,3", "pTau,"])
def test_a_table_with_no_result_for_the_four_tests(read, counted, result):
    cohort = read(results(f"BL,{result},125,{USUAL}"))
    assert (cohort.marker_names, counted(cohort, "no results")) == (["SDMTOTAL"], 4)


def test_the_direction_of_tau_is_a_choice(read):
    tables = results(f"BL,pTau,14,125,{USUAL}", f"BL,ABeta 1-42,900,125,{USUAL}")
    for options, tau in ({}, "down"), ({"tau_worsens": "up"}, "up"):
        cohort = read(tables, **options)
        assert [cohort.marker(n).worsens for n in ("log_ptau", "log_abeta")] == [tau, "down"]
    with pytest.raises(dc.DataError, match="'up' or 'down'"):
        read(tables, tau_worsens="higher")


def test_a_stray_byte_or_an_odd_number_in_another_tests_row_is_harmless(read, tmp_path, seen):
    rows = [f"1,BL,pTau,14.125,125,{USUAL}", '1,BL,Other,"1,500",9,2018-01-05,µg/mL,Plasma']
    text = HEADER + "\n".join(rows) + "\n"
    (tmp_path / "Current_Biospecimen_Analysis_Results.csv").write_bytes(text.encode("cp1252"))
    assert seen(read(), "log_ptau") == {"BL": pytest.approx(log(14.125))}

"""Tables with a row a patient, a row a result, or a row a form."""

import pytest

import diseasecourse as dc

TWO = [dc.Marker("y", "up"), dc.Marker("z", "up")]
RESULTS = {"result_name": "test", "result_value": "value", "markers": TWO}
DATES = {"birth_date": "born", "markers": TWO}


def cells(cohort):
    return cohort.to_long()[["subject", "age", "marker", "value"]].round(2).to_numpy().tolist()


@pytest.mark.parametrize("form", ["{}_{}", "{}.{}", "{}{}", "{}_v{}", "T{1}_{0}", "{} Visit {}"])
def test_a_row_a_patient(read, form):
    names = ",".join(form.format(stem, n) for stem in ("y", "Age") for n in (10, 2))
    cohort = read(f"ID,sex,{names}\na,f,<2,1,71,70\nb,m,,5,,60\nc,f,,,,\n", covariates="sex")
    assert cells(cohort) == [["a", 70, "y", 1], ["a", 71, "y", 2], ["b", 60, "y", 5]]
    assert cohort.censored["y"].tolist() == [0, -1, 0]
    assert cohort.covariate_values["sex"].tolist() == ["f", "m", "f"]
    counts = cohort.account.to_frame().groupby("action")["count"].sum()
    assert counts["read"] - counts["excluded"] == counts["kept"] == 3


@pytest.mark.parametrize(
    "names", ["y_bl,y_m6,y_m18", "y.pre,y.6m,y.18m", "y0,y6,y18", "y_base,y_6mo,y_18mo"]
)
def test_the_numbers_can_be_the_time(read, names):
    options = {"numbered": "month", "elapsed": "month", "elapsed_unit": "months"}
    cohort = read(f"ID,start,{names}\na,70,1,,3\n", baseline_age="start", **options)
    assert cells(cohort) == [["a", 70, "y", 1], ["a", 71.5, "y", 3]] and cohort.n_visits == 2


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("ID,age,y11,y13\na,70,1,\n", {}, "no column 'y'"),
        ("ID,age_1,age_2,y\na,70,71,1\n", {}, "'y' is not numbered"),
        ("ID,age_1,y_1,y.1\na,70,1,2\n", {}, "both 'y' at one visit"),
        ("ID,age_1,y_1,y_2\na,70,1,2\n", {}, "each measurement needs an age"),
        ("ID,age_1,y_1\na,70,x\n", {}, "'y_1' has 'x' in row 2"),
        ("ID,age,y_m6,y_y2\na,70,1,2\n", {"numbered": "age"}, "several units"),
        ("ID,age,test,value\na,70,y,1\na,70,zz,1\n", RESULTS, "never has 'z'. Did you mean 'zz'"),
        ("ID,age,test,value\na,70,y,1\na,70,z,1\na,70,y,2\n", RESULTS, "disagree on 'y'"),
        ("ID,age,y\na,70,1\n", {"result_name": "y"}, "Give both"),
    ],
)
def test_what_is_unclear_is_refused(read, text, options, message):
    with pytest.raises(dc.DataError, match=message):
        read(text, **options)


def test_numbers_may_be_fractions_or_calendar_years_and_other_columns_are_named(read, counted):
    years = {"numbered": "t", "elapsed": "t", "elapsed_unit": "years"}
    cohort = read("ID,start,y_0,y_0.5,y_last\na,70,1,2,3\n", baseline_age="start", **years)
    assert cells(cohort) == [["a", 70, "y", 1], ["a", 70.5, "y", 2]]
    assert counted(cohort, "y_last is not read") == 1
    text = "ID,start,y_2010,y_2014\na,70,1,2\n"
    cohort = read(text, baseline_age="start", numbered="year", visit_date="year")
    assert cells(cohort) == [["a", 70, "y", 1], ["a", 74, "y", 2]]


def test_a_row_a_result_leaves_out_other_tests_and_derived_rows(read, counted):
    rows = ["a,70,Y,1.5,", "a,70,z,<2,", "a,70,urine,cloudy,", "a,71,z,3,", "a,72,z,3,LOCF"]
    cohort = read("\n".join(["ID,age,test,value,DTYPE", *rows]), **RESULTS)
    assert cells(cohort) == [["a", 70, "y", 1.5], ["a", 70, "z", 2], ["a", 71, "z", 3]]
    assert cohort.censored["z"].tolist() == [-1, 0]
    assert counted(cohort, "other tests") == counted(cohort, "derived") == 1


def test_each_form_may_have_its_own_date(read):
    header, expected = "ID,born,seen,y,drawn,z\n", [["a", 70, "y", 1], ["a", 71, "z", 2]]
    repeating = header + "a,1940-01-01,,,,\na,,2010-01-01,1,,\na,,,,2011-01-01,2\n"
    assert cells(read(repeating, visit_date=["seen", "drawn"], **DATES)) == expected
    together = header + "a,1940-01-01,2010-01-01,1,2011-01-01,2\n"
    assert cells(read(together, visit_date={"seen": "y", "drawn": ["z"]}, **DATES)) == expected
    with pytest.raises(dc.DataError, match="say which markers each is for"):
        read(together, visit_date=["seen", "drawn"], **DATES)
    with pytest.raises(dc.DataError, match="'z' under exactly one"):
        read(together, visit_date={"seen": "y", "drawn": []}, **DATES)


def test_none_can_be_a_level_while_unknown_is_missing(read):
    markers = [dc.Marker("y", "up", kind="ordinal", levels=["none", "<5", "5+"])]
    text = "ID,age,y\na,70,None\na,71,unknown\na,72,<5\na,73,5+\n"
    assert [row[3] for row in cells(read(text, markers=markers))] == [0, 1, 2]
    with pytest.raises(dc.DataError, match=r"'1' in row 6.*not among its levels"):
        read(text + "a,74,1\n", markers=markers)


@pytest.mark.parametrize(
    ("text", "options", "rows"),
    [
        ("Title\nID,age,y,z\nb,60,5,\n\na,71,2,4\na,70,1,3\nb,60,,6\n", {}, [6, 6, 5, 5, 3, 7]),
        ("ID,age_1,age_2,y_1,y_2,z_1,z_2\nb,60,,5,,6,\na,70,71,1,2,3,4\n", {}, [3] * 4 + [2] * 2),
        ("ID,age,test,value\na,70,z,3\na,70,w,0\na,70,y,1\n", RESULTS, [4, 2]),
        (
            "ID,born,seen,lab,y,z\na,1950-01-01,2020-01-01,2021-01-01,1,2\n"
            "a,1950-01-01,2019-01-01,,3,\n",
            DATES | {"visit_date": {"seen": ["y"], "lab": ["z"]}},
            [3, 2, 2],
        ),
    ],
)
def test_each_cell_knows_its_row_of_the_file_in_every_shape(read, text, options, rows):
    cohort = read(text, **{"markers": TWO} | options)
    assert cohort.file_rows(cohort.to_long()).tolist() == rows
    hidden = cohort.relabelled()
    assert hidden.file_rows(hidden.to_long()).isna().all()

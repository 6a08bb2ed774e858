from datetime import date

import pytest

import diseasecourse as dc

DATES = {"birth_date": "born", "visit_date": "seen"}


def dated(born, *seen):
    return "\n".join(["ID;y;born;seen", *(f"1;1;{born};{day}" for day in seen)])


def years(start, stop):
    return (date(*stop) - date(*start)).days / 365.25


@pytest.mark.parametrize(
    ("born", "seen", "options"),
    [
        ("1950-03-14", "2020-04-03", {}),
        ("1950/3/14", "2020-04-03T23:30:00+09:00", {}),
        ("14/03/1950", "03/04/2020", {}),
        ("3/14/1950", "4/3/2020 9:05 AM", {}),
        ("14.03.1950", "3.4.2020", {}),
        ("14 Mar 1950", "April 3, 2020", {}),
        ("14MAR1950:00:00:00", "20200403", {}),
        ("1950.03.14", "03-04-2020", {"day_first": True}),
        ("1950-03-14", "04/03/2020", {"day_first": False}),
    ],
)
def test_age_from_dates(read, born, seen, options):
    ages = read(dated(born, seen), **DATES, **options).to_frame()["age"]
    assert ages.tolist() == pytest.approx([years((1950, 3, 14), (2020, 4, 3))])


@pytest.mark.parametrize(("born", "day"), [("1950", (1950, 7, 1)), ("03/1950", (1950, 3, 15))])
def test_part_of_a_date_means_its_middle_and_is_counted(read, born, day):
    cohort = read(dated(born, "2020-04-03"), **DATES)
    assert cohort.to_frame()["age"].item() == pytest.approx(years(day, (2020, 4, 3)))
    assert "born given as a month or year" in repr(cohort.account)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (dated("1950-03-14", "03/04/2020"), "'03/04/2020' in row 2: nothing settles.*day_first"),
        (dated("1950-03-14", "03/04/2020", "13/04/2020", "04/14/2020"), "other dates disagree"),
        (dated("1950-03-14", "13/04/2020", "04/14/2020"), "other dates disagree"),
        (dated("14/03/50", "2020-04-03"), "two digits"),
        (dated("18336", "2020-04-03"), "serial number"),
        (dated("1753-01-01", "2020-04-03"), "placeholder"),
        (dated("1950-03-14", "2020-02-30"), "not a date"),
        (dated("2050-03-14", "2020-02-03"), "before the birth date"),
        (dated("", "2020-02-03"), "'born' has no value for subject '1'"),
        (dated("1950-03-14", "2020-02-03") + "\n1;1;1951-03-14;2021-01-01", "'born'.*differs"),
    ],
)
def test_doubtful_dates_are_refused(read, text, message):
    with pytest.raises(dc.DataError, match=message):
        read(text, **DATES)


def test_a_code_for_a_missing_date_settles_no_order(read):
    text = "ID;y;born;seen\n1;1;1950-03-14;03/04/2020\n1;;1950-03-14;31/12/1900\n"
    with pytest.raises(dc.DataError, match="nothing settles"):
        read(text, **DATES, missing=["31/12/1900"])


@pytest.mark.parametrize(("unit", "two_years"), [("days", 730.5), ("months", 24), ("years", 2)])
def test_age_from_elapsed_time_with_the_baseline_on_one_row(read, unit, two_years):
    text = f"ID,y,age,t,last,died\n1,1,,{two_years},{2 * two_years},yes\n1,2,70,0,,\n"
    cohort = read(
        text, baseline_age="age", elapsed="t", elapsed_unit=unit, end_elapsed="last", event="died"
    )
    assert cohort.to_frame()[["age", "y"]].to_numpy().tolist() == [[70, 2], [72, 1]]
    assert cohort.follow_up.to_numpy().tolist() == [[74, 1]]


def test_age_from_baseline_age_and_visit_dates(read):
    text = "ID,y,entry,seen,last,died\n1,1,70,2024-01-01,2028-01-01,0\n1,2,70,2020-01-01,,\n"
    cohort = read(
        text,
        baseline_age="entry",
        visit_date="seen",
        end_date="last",
        event="died",
        covariates=["entry"],
    )
    assert cohort.to_frame()[["age", "entry"]].to_numpy().tolist() == [[70, 70], [74, 70]]
    assert cohort.follow_up["end"].item() == 78


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"age": None}, "exactly one way"),
        ({"elapsed": "t"}, "exactly one way"),
        ({"baseline_age": "age", "elapsed": "t"}, "needs elapsed_unit"),
        ({"end_date": "t", "event": "e"}, "end_date needs visit_date"),
        ({"end": "t"}, "Give both"),
        ({"categorical": ["x"]}, "among the covariates"),
        ({"covariates": ["ID"]}, "no other role"),
        ({"decimal": ";"}, "decimal must be"),
        ({"encoding": "klingon"}, "no encoding"),
        ({"encoding": "hex"}, "no encoding"),
        ({"sheet": "one"}, "Only workbooks"),
    ],
)
def test_contradictory_requests_are_refused(read, options, message):
    with pytest.raises(dc.DataError, match=message):
        read("ID,age,y\n1,70,1\n", **options)

import numpy as np
import pytest

import diseasecourse as dc


def lines(*cells, separator=";", age="70", name="y"):
    rows = [f'{i}{separator}"{age}"{separator}"{cell}"' for i, cell in enumerate(cells)]
    return "\n".join([separator.join(["ID", "age", name]), *rows])


def with_covariate(*cells):
    return "\n".join(["ID;age;y;x", *(f"{i};70;1;{cell}" for i, cell in enumerate(cells))])


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (lines("1,234", "0,5"), {}, [1.234, 0.5]),
        (lines("1,234", "950.5"), {}, [1234, 950.5]),
        (lines("1.234", "950", age="70,5"), {}, [1234, 950]),
        (lines("1.234", "950", age="70.125"), {}, [1.234, 950]),
        (lines("1.234", "0.5", age="70,5"), {}, [1.234, 0.5]),
        (lines("1.234", "2", separator=","), {}, [1.234, 2]),
        (lines("1.234", "2"), {"decimal": ","}, [1234, 2]),
        (lines("1.234", "2"), {"decimal": "."}, [1.234, 2]),
        (lines("12,5", "13.5"), {}, [12.5, 13.5]),
        (lines("−1.5e2", "+.5", "１２", "1'234.5", "7."), {}, [-150, 0.5, 12, 1234.5, 7]),
        (lines("Yes", "no", "TRUE"), {}, [1, 0, 1]),
        (lines("-999.0", "Refused", "1"), {"missing": [-999, "refused"]}, [np.nan, np.nan, 1]),
        (lines("-999", "1"), {}, [-999, 1]),
    ],
)
def test_numbers(read, text, options, expected):
    np.testing.assert_array_equal(read(text, **options).to_frame()["y"], expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lines("1.234", "2"), "'1.234' in row 2.*decimals or thousands; set the option decimal"),
        (lines("1,234", "2", separator=","), "decimals or thousands"),
        (lines("1,234", "2,5", "3.5"), "decimals or thousands"),
        (lines("0.9", "1,234", "2.5"), "row 3.*small numbers"),
        (lines("10²", "1"), "not a finite number"),
        (lines("1,2,3", "1"), "not a finite number"),
        (lines("12 5", "1"), "not a finite number"),
        (lines("2020-01-05", "1"), "is a date"),
    ],
)
def test_doubtful_numbers_are_refused(read, text, message):
    with pytest.raises(dc.DataError, match=message):
        read(text)


def test_spellings_of_missing_are_counted(read):
    cohort = read(lines("1", "", "NA", "n/a", "NaN", ".", "-", "NULL", "#DIV/0!", "None"))
    assert cohort.to_frame()["y"].count() == 1
    assert cohort.account.to_frame().query("action == 'substituted'")["count"].tolist() == [8]


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["None", "-", "NA", "+"], {}, ["None", "-", None, "+"]),
        (["Male", "male ", "Male", "FEMALE"], {}, ["Male", "Male", "Male", "FEMALE"]),
        (["AA", "Aa", "aa"], {}, ["AA", "Aa", "aa"]),
        (["1,5", "unknown", "2"], {}, [1.5, None, 2]),
        (["true", "FALSE"], {}, [1, 0]),
        (["01", "2"], {"categorical": ["x"]}, ["01", "2"]),
    ],
)
def test_covariates(read, cells, options, expected):
    values = read(with_covariate(*cells), covariates=["x"], **options).covariate_values["x"]
    assert values.astype(object).where(values.notna(), None).tolist() == expected


@pytest.mark.parametrize("cells", [["1,5", "2,5", "about 3"], [f"{60 + i} kg" for i in range(20)]])
def test_a_spoilt_number_column_does_not_become_categories(read, cells):
    with pytest.raises(dc.DataError, match=r"'x'.*not a finite number"):
        read(with_covariate(*cells), covariates=["x"])


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["007", "7", "1e3", "12345678901234567891"], None),
        (["1.1", "1.10", "1.0"], None),
        (["Max", "NA", "a1", "A1"], None),
        (["7.0", "8.0"], ["7", "8"]),
    ],
)
def test_identifiers_stay_text(read, written, expected):
    cohort = read("\n".join(["ID,age,y", *(f"{name},70,1" for name in written)]))
    assert sorted(cohort.subject_ids) == sorted(expected or written)

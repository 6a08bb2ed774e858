from datetime import date, datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import diseasecourse as dc

TABLE = [["ID", "age", "y"], ["007", 70.125, 1.234], [8, 71, "2,5"]]
ROWS = [["007", 70.125, 1.234], ["8", 71, 2.5]]


@pytest.fixture
def workbook(tmp_path):
    def workbook(change=lambda sheet: None, **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        change(sheet)
        book.save(tmp_path / "visits.xlsx")
        return tmp_path / "visits.xlsx"

    return workbook


def rows(cohort):
    return cohort.to_frame().to_numpy().tolist()


def test_the_table_is_found_among_sheets_and_below_a_title(read, workbook):
    moved = [[], ["Visits"], *([None, *row] for row in TABLE)]
    assert rows(read(workbook(notes=[["Read me"]], blank=[], data=moved))) == ROWS


def test_two_possible_sheets_need_a_choice(read, workbook):
    path = workbook(old=TABLE[:2], new=TABLE)
    with pytest.raises(dc.DataError, match="'old' and 'new' could both"):
        read(path)
    with pytest.raises(dc.DataError, match="Did you mean 'new'"):
        read(path, sheet="neww")
    assert rows(read(path, sheet="New")) == ROWS


def test_an_identifier_merged_over_rows_belongs_to_each(read, workbook):
    path = workbook(lambda s: s.merge_cells("A2:A3"), data=[TABLE[0], ["a", 70, 1], [None, 71, 2]])
    assert rows(read(path)) == [["a", 70, 1], ["a", 71, 2]]


def test_a_formula_without_a_result_is_not_a_blank(read, workbook):
    with pytest.raises(dc.DataError, match=r"'=B2\*2' in row 4.*without its result"):
        read(workbook(data=[*TABLE, [9, 72, "=B2*2"]]))
    with pytest.raises(dc.DataError, match=r"'ID' has '=A3'.*without its result"):
        read(workbook(data=[*TABLE, ["=A3", 72, 1]]))
    assert rows(read(workbook(data=[[*row, "=1+1"] for row in TABLE]))) == ROWS


def test_a_stray_distant_cell_is_refused(read, workbook):
    with pytest.raises(dc.DataError, match=r"Cell limit exceeded.*stray distant"):
        read(workbook(lambda sheet: sheet.cell(7000, 16384, "x"), data=TABLE))


def test_dates_that_a_spreadsheet_half_converted_are_refused(read, workbook):
    table = [["ID", "y", "born", "seen"], [1, 1, date(1950, 3, 14), datetime(2020, 3, 4, 9)]]
    options = {"birth_date": "born", "visit_date": "seen"}
    assert rows(read(workbook(data=table), **options)) == [["1", 25558 / 365.25, 1]]
    with pytest.raises(dc.DataError, match="swapped day and month"):
        read(workbook(data=[*table, [1, 1, None, "25/04/2021"]]), **options)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet"])
def test_every_format_gives_the_cohort_of_the_frame(tmp_path, pbc, suffix):
    frame = pbc.select(range(1, 30)).to_frame()
    path = tmp_path / f"pbc.{suffix}"
    if suffix in ("csv", "tsv"):
        frame.to_csv(path, sep="," if suffix == "csv" else "\t")
    else:
        (frame.to_excel if suffix == "xlsx" else frame.to_parquet)(path)
    cohort = dc.read_cohort(
        path, subject="subject", age="age", markers=pbc.markers, covariates="sex"
    )
    assert_frame_equal(cohort.to_frame(), frame.astype({"subject": str}), rtol=1e-14)


def test_parquets_own_types(read, tmp_path):
    frame = pd.DataFrame(
        {
            "ID": [123456789012.0, 7.0],
            "y": np.float32([0.1, 1.234]),
            "born": [date(2000, 1, 1)] * 2,
            "seen": pd.to_datetime(["2004-01-01 00:30"] * 2).tz_localize("Asia/Tokyo"),
            "sex": pd.Categorical(["f", "m"]),
            "smokes": [True, False],
            "unused": [[1], [2]],
        }
    )
    frame.set_index("ID").to_parquet(tmp_path / "visits.parquet")
    options = {"birth_date": "born", "visit_date": "seen", "covariates": ["sex", "smokes"]}
    assert rows(read(tmp_path / "visits.parquet", **options)) == [
        ["7", 4, 1.234, "m", 0],
        ["123456789012", 4, 0.1, "f", 1],
    ]


@pytest.mark.parametrize(
    "options", [{}, {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}]
)
def test_parquets_repeated_text_counts_to_the_limit(read, tmp_path, monkeypatch, options):
    path = tmp_path / "visits.parquet"
    pd.DataFrame({"ID": ["x" * 1000] * 3000, "age": "70", "y": "1"}).to_parquet(path, **options)
    assert read(path).n_visits == 1
    monkeypatch.setattr("diseasecourse.limits.MAX_BYTES", 2_000_000)
    with pytest.raises(dc.DataError, match="unpacks to at least"):
        read(path)


def test_a_workbooks_repeated_text_counts_to_the_limit(read, workbook, monkeypatch):
    path = workbook(data=[TABLE[0], *[["x" * 30_000, 70, 1]] * 100])
    monkeypatch.setattr("diseasecourse.limits.MAX_BYTES", 2_000_000)
    with pytest.raises(dc.DataError, match="unpacks to"):
        read(path)


def test_an_error_cell_is_missing_and_counted(read, workbook):
    cohort = read(workbook(data=[*TABLE, [9, 72, "#DIV/0!"]]))
    assert cohort.to_frame()["y"].isna().tolist() == [False, False, True]
    assert "y holding a code or error" in repr(cohort.account)

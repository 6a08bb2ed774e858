import csv

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from diseasecourse.report.safe_csv import csv_text
from diseasecourse.report.table import MAX_ROWS, Table, ranged


@pytest.mark.parametrize(
    ("numbers", "unit", "text"),
    [
        ([-0.3761, -0.4402, -0.3119], "", "−0.38 (−0.44 to −0.31)"),
        ([1234.5, 2000.1, 480.2], " a year", "1,234 a year (480 to 2,000)"),
        ([-8.3, -17.6, 1.02], "%", "−8% (−18% to 1%)"),
        ([1.6, 1.004, 2.5], "", "1.600 (1.004 to 2.500)"),
        ([3.0, 0.2, 5.8], "", "3.0 (0.2 to 5.8)"),
    ],
)
def test_an_interval_keeps_the_digits_that_say_on_which_side_it_lies(numbers, unit, text):
    assert ranged(numbers, unit) == text


def test_a_row_with_a_reason_shows_no_number_and_an_unseen_end_is_left_open():
    frame = pd.DataFrame(
        {
            "estimate": [np.nan, 96.5, np.nan, np.nan],
            "lower": [np.nan, 83.7, np.nan, np.nan],
            "upper": [np.nan, np.nan, 1.3, np.nan],
            "outside": ["before the data begin", "", "", ""],
            "reason": ["", "", "", "unknown"],
        }
    )
    page = BeautifulSoup(Table("t", frame, "", {"estimate": "When"}).html(), "html.parser")
    assert [cell.text for cell in page.select("td")] == [
        "before the data begin",
        "96.5 (no earlier than 83.7)",
        "no later than 1.3",
    ]


def test_a_long_table_says_where_its_other_rows_are():
    page = BeautifulSoup(Table("long", pd.DataFrame({"a": range(99)}), "A.").html(), "html.parser")
    assert len(page.select("td")) == MAX_ROWS and "99 rows in long.csv" in page.caption.text


def test_text_in_a_csv_is_no_formula_and_numbers_stay_numbers():
    texts = ["=1+1", "+1", "-x", "@SUM(A1)", " =1", "a;=1", "a-b", 'say "=", twice']
    rows = list(csv.reader(csv_text(pd.DataFrame({"=a": texts, "b": -1.5})).splitlines()))
    assert rows[0] == ["'=a", "b"]
    expected = ["'=1+1", "'+1", "'-x", "'@SUM(A1)", "' =1", "a;'=1", "a-b", 'say "=", twice']
    assert rows[1:] == [[text, "-1.5"] for text in expected]

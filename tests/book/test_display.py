import numpy as np
import pandas as pd
import pytest

from diseasecourse.book.display import markdown_table, written
from diseasecourse.markup import listing


@pytest.mark.parametrize(
    ("value", "spec", "text"),
    [
        (1945, None, "1,945"),
        (np.int64(7), None, "7"),
        (np.float32(0.6123), None, "0.612"),
        (2.5, None, "2.50"),
        (-43.21, None, "−43.2"),
        (99.96, None, "100"),
        (12345.6, None, "12,346"),
        (-0.001, ".1f", "0.0"),
        (0.537, ".0%", "54%"),
        (np.nan, ".1f", "–"),
        (np.True_, None, "yes"),
        ("ADAS-Cog", ".1f", "ADAS-Cog"),
    ],
)
def test_numbers_are_written_as_in_prose(value, spec, text):
    assert written(value, spec) == text


def test_lists_read_as_english():
    assert [listing("abc"[:n], "nothing") for n in range(4)] == [
        "nothing",
        "a",
        "a and b",
        "a, b and c",
    ]


def test_a_table_shows_its_index_and_leaves_counts_whole():
    frame = pd.DataFrame({"n": [1200], "mae": [2.0]}, index=pd.Index([2017], name="year"))
    assert markdown_table(frame, ".1f").replace("\\", "").splitlines() == [
        "| year | n | mae |",
        "| :-- | --: | --: |",
        "| 2017 | 1,200 | 2.0 |",
    ]


def test_stacked_headers_are_joined_and_row_numbers_dropped():
    frame = pd.DataFrame({("MMSE", "mean"): [0.5]})
    assert markdown_table(frame, {"MMSE, mean": ".0%"}).replace("\\", "").splitlines()[::2] == [
        "| MMSE, mean |",
        "| 50% |",
    ]

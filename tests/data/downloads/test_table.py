"""A study's file after a person or a spreadsheet has saved it again."""

import pytest

import diseasecourse as dc

CLEAN = """\
RID,VISCODE,EXAMDATE,AGE,DX,MMSE,ADAS11,CDRSB,NOTE
7,bl,2010-03-04,70.5,CN,29,6.33,0,a
7,m12,2011-03-25,70.5,MCI,27,9,1.5,b
"""
EXPECTED = [[7, 70.5, 29, 6.33, 0], [7, 70.5 + 386 / 365.25, 27, 9, 1.5]]


def dated(first, second):
    return CLEAN.replace("2010-03-04", first).replace("2011-03-25", second)


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "export.csv").write_bytes(text.encode(encoding))
        return dc.read_adni(tmp_path / "export.csv")

    return read


SAVED_AGAIN = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR alone": CLEAN.replace("\n", "\r"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " ,\xa0"),
    "punctuation": CLEAN.replace("MMSE", "MMSE:"),
    "lower case": CLEAN.lower(),
    "a title": "My export, March\n\n" + CLEAN,
    "empty rows": CLEAN.replace("a\n", "a\n\n,,,,,,,,\n  \n,,\n"),
    "a note over two lines": CLEAN.replace(",a\n", ',"a,\n""b"""\n'),
    "an unclosed quotation mark": CLEAN.replace(",a\n", ',"a\n'),
    "identifiers as floats": CLEAN.replace("\n7,", "\n7.0,"),
    "full-width digits": CLEAN.replace("7", "７"),
    "full-width letters": CLEAN.replace("bl", "ｂｌ").replace("RID", "ＲＩＤ"),
    "day first": dated("04/03/2010", "25/03/2011"),
    "month first": dated("3/4/2010", "3/25/2011"),
    "dots": dated("04.03.2010", "25.03.2011"),
    "month names": dated("04-Mar-2010", "25 March 2011"),
    "times": dated("2010-03-04 00:00:00", "2011-03-25T09:30:00Z"),
}


@pytest.mark.parametrize("how", SAVED_AGAIN)
def test_the_same_cohort_however_it_was_saved(read, how):
    assert read(SAVED_AGAIN[how]).to_frame().to_numpy().tolist() == EXPECTED


def test_another_encoding_in_an_unread_column_is_harmless(read):
    assert (
        read(CLEAN.replace(",a\n", ",café\n"), "cp1252").to_frame().to_numpy().tolist() == EXPECTED
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (dated("04/03/2010", "05/03/2011"), "'04/03/2010' in row 2.*nothing settles"),
        (dated("03/24/2010", "25/03/2011"), "nothing settles"),
        (dated("Mar-10", "Mar-11"), "not a date with a four-digit year"),
        (CLEAN.replace("6.33", '"6,330"'), "'6,330' in row 2.*decimals or thousands; use the file"),
        (CLEAN.replace("\n7,", "\n10.234,"), "'RID' has '10.234'.*not a whole number"),
        (dated("40241", "40627") + "8,bl,40241,70,CN,29,6,0,\n", "3 of 3 values of EXAMDATE"),
        (CLEAN[:-10], "Row 3 has 6 cells, where the header has 9"),
        (CLEAN.replace("6.33", "6,33"), "Row 2 has 10 cells"),
        (CLEAN.replace(",b\n", ',"b'), "quotation mark"),
        (CLEAN.replace("NOTE", "MMSE"), "'MMSE' appears twice"),
        (CLEAN.replace("RID", "PATNO"), "no column RID"),
        (CLEAN.splitlines()[0], "ends within its header"),
        (CLEAN.splitlines()[0] + "\n", "No ADNI visit is left"),
        ("", "It is empty"),
    ],
)
def test_what_cannot_be_read_safely_names_its_cause(read, text, message):
    with pytest.raises(dc.DataError, match=message):
        read(text)


def test_utf16_is_refused(read):
    with pytest.raises(dc.DataError, match="not UTF-8"):
        read(CLEAN, "utf-16")


@pytest.mark.parametrize(("cells", "column"), [("CN,290", "MMSE"), ("Well,29", "DX")])
def test_a_whole_column_of_strange_values_is_refused_not_emptied(read, cells, column):
    rows = "".join(f"{rid},bl,2010-03-04,70,{cells},6,0,\n" for rid in range(10, 20))
    with pytest.raises(dc.DataError, match=f"10 of 12 values of {column}"):
        read(CLEAN + rows)


def test_the_account_quotes_no_identifier_date_or_path(read, tmp_path, counted):
    cohort = read(
        CLEAN + "011_S_4321,bl,2010-03-04,70,CN,29,6,0,\n8,bl,2010-03-04,70,4321,29,6,0,\n"
    )
    assert counted(cohort, "unrecognised") == 2
    for secret in ("4321", "2010", tmp_path.name, "export"):
        assert secret not in repr(cohort.account) + cohort.source

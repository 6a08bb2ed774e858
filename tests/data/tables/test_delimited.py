from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import diseasecourse as dc
from diseasecourse.data.tables import grid, read_table

CLEAN = "ID,age,y,site\n007,70.5,1200.25,Zürich\n007,71,3,Zürich\n7,60,4,Oslo\n"
ROWS = [["007", 70.5, 1200.25, "Zürich"], ["007", 71, 3, "Zürich"], ["7", 60, 4, "Oslo"]]
HEADER, BODY = CLEAN.split("\n", 1)
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
GROUPED = "ID,age,y\n" + "".join(f"{n},{70 + (n - 1) // 2},{n},\n" for n in range(1, 7))
SAME = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("1200", "1.200"),
    "thousands spaces": SEMICOLONS.replace("1200", "1\u00a0200"),
    "thousands commas": CLEAN.replace("1200.25", '"1,200.25"'),
    "separator line": "sep=;\n" + SEMICOLONS,
    "titles": 'Visits, by ID, age, and more\n"Two\nlines"\nExported:,2020\n\n' + CLEAN,
    "spaces": CLEAN.replace(",", " , ").replace("Oslo", '"Oslo"'),
    "spaces alone": CLEAN.replace(",", " "),
    "an unclosed quotation mark": CLEAN.replace("3,Z", '3,"Z'),
    "ditto marks": f"{HEADER},note\n" + BODY.replace("\n", ',"\n'),
    "R's row names": '"ID" "age" "y" "site"\n'
    + "".join(f'"{n}" {row}\n' for n, row in enumerate(BODY.replace(",", " ").splitlines(), 1)),
    "letter case": f"id,AGE,Y,Site\n{BODY}",
    "decomposed accents": CLEAN.replace("ü", "u\u0308", 1),
    "category in two cases": CLEAN.replace("3,Zürich", "3,zürich"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing on rows only": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "trailing on header only": f"{HEADER},\n{BODY}",
    "empty rows": CLEAN.replace("Zürich\n", "Zürich\n\n  \n,,,\n"),
    "units": f"{HEADER}\n,years,10^9/L,\n{BODY}",
    "two files joined": CLEAN.replace("\n7,", f"\n{HEADER}\n7,"),
    "averages by subject": CLEAN.replace("\n7,", "\nMean,70.75,601,\n7,") + "Mean,60,4,\n",
    "totals and notes": CLEAN
    + "Total,201.5,1207.25,\nMean,67,402,\nSource: the clinic,,,\n# end\n",
}


@pytest.mark.parametrize("name", SAME)
def test_a_file_as_people_save_it_gives_the_clean_cohort(read, name):
    cohort = read(SAME[name], covariates=["site"])
    assert cohort.to_frame().to_numpy().tolist() == ROWS
    counts = cohort.account.to_frame().groupby("action")["count"].sum()
    assert counts["read"] - counts.get("excluded", 0) == counts["kept"] == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("\n \n", "empty"),
        (f"{HEADER}\n", "no rows of data"),
        (f"{HEADER}\n,,,\n", "no rows of data"),
        (CLEAN.replace("age", "agee"), "no column 'age'. Did you mean 'agee'"),
        (CLEAN.replace("site", "y"), "'y' appears twice, as columns 3 and 4"),
        (CLEAN.replace("71", "71,5"), "Row 3 has 5 cells"),
        ("ID,age,y,z\n1,70,1,\n1,71,5,2,\n", "Row 3 has 5 cells"),
        (CLEAN + "8,6", "Row 5 has 2 cells"),
        (CLEAN + "8", "Row 5 has 1 cells"),
        (CLEAN + '8,60,"4', "Row 5.*quotation mark"),
        (CLEAN + '8,"60, 4",Oslo\n', "Row 5 has 3 cells"),
        ("ID,age,y\n1,70,5,3\n2,60,5,4\n", "Row 2 has 4 cells"),
        (GROUPED.replace(",", "\t"), "If the first holds R's row names"),
        ('ID,age,y,note\n1,70,29,"Recalled:\n3,5,6,7"\n', "Row 2.*may continue a note"),
        ("Title\n\n" + CLEAN.replace(",3,", ",~3,"), "'y' has '~3' in row 5"),
        (CLEAN.replace(",3,", ",inf,"), "'inf' in row 3.*finite"),
        (CLEAN.replace(",3,", ",1e999,"), "finite"),
        (CLEAN.replace("007,71", ",71"), "row 3.*no identifier"),
        (CLEAN.replace("007", "1.23457E+11"), "rounded this identifier"),
        (CLEAN.replace("71", "70.5"), "Subject '007' has two rows"),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(read, text, message):
    with pytest.raises(dc.DataError, match=rf"visits\.csv: .*{message}"):
        read(text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_has_to_be_named(read, save, encoding):
    path = save(CLEAN, encoding=encoding)
    with pytest.raises(dc.DataError, match=r"not UTF-8.*option encoding"):
        read(path)
    assert read(path, covariates="site", encoding=encoding).to_frame().to_numpy().tolist() == ROWS


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("ID\tage\ty", "{n}\t{id}\t{age}\t{y}"),
        ("ID\tage\ty\tnote", "{n}\t{id}\t{age}\t{y}\t"),
        ("n,ID,age,y", "{n},{id},{age},{y},"),
        ("ID,age,y", "{id},{age},{y},"),
    ],
)
def test_row_names_are_told_from_a_separator_that_trails(read, header, row):
    cells = [(subject, 70.5 + visit, 2 * visit) for subject in (1, 2, 3) for visit in (0, 1)]
    rows = (row.format(n=n, id=i, age=a, y=y) for n, (i, a, y) in enumerate(cells, 1))
    cohort = read("\n".join([header, *rows, ""]))
    assert cohort.to_frame().astype(float).to_numpy().tolist() == [list(cell) for cell in cells]


def test_a_trailing_comma_shifts_nothing_even_if_the_second_column_comes_in_runs(read):
    assert read(GROUPED).to_frame()["y"].tolist() == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    "notes",
    [
        ['"drugs:\n5mg a, 10mg b, c, d"', "", ""],
        ['"tall\n', "", '5"'],
        ['"said "no", twice"', "", ""],
        [r'"said \"no\", twice"', '5" tall', ""],
    ],
)
def test_quotation_marks_in_notes_neither_add_nor_swallow_a_row(read, notes):
    rows = "".join(f"1,7{n},{n},{note}\n" for n, note in enumerate(notes))
    assert read("ID,age,y,note\n" + rows).to_frame()["y"].tolist() == [0, 1, 2]


def test_rs_default_text_is_read_whole_though_a_note_has_a_comma(save):
    text = '"ID" "note" "y"\n"1" 7 "5\\" tall" 1\n"2" 7 "a, b" 2\n"3" 8 "c" 3\n'
    frame = read_table(save(text)).frame
    assert frame.to_dict("list") == {
        "ID": [7, 7, 8],
        "note": ['5" tall', "a, b", "c"],
        "y": [1, 2, 3],
    }


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text('a ,"\\\n', max_size=12), min_size=3, max_size=3), st.integers(0, 3))
def test_no_properly_quoted_note_moves_a_value(tmp_path_factory, notes, place):
    frame = pd.DataFrame({"ID": ["1", "1", "2"], "age": [70.0, 71, 72], "y": [1.0, 2, 3]})
    noted, path = frame.copy(), tmp_path_factory.getbasetemp() / "notes.csv"
    noted.insert(place, "note", notes)
    noted.to_csv(path, index=False)
    found = read_table(path, {"ID": "subject", "age": "age", "y": "number"}).frame
    assert found.to_dict("list") == frame.to_dict("list")


def test_what_is_not_a_table_is_refused(read, save, tmp_path):
    for path, message in [
        (tmp_path, "folder"),
        (tmp_path / "absent.csv", "no such file"),
        (save("x", "visits.json"), "save the table as CSV"),
        (save(CLEAN, "visits.sav"), "cannot be read as a .sav file"),
        (save(CLEAN, "visits.dta"), "cannot be read as a .dta file"),
        (save(CLEAN, "visits.rds"), "cannot be read as an R file"),
        ("~$visits.xlsx", "lock on an open workbook; give visits.xlsx"),
        ("~nobody_at_all/visits.csv", "no such file"),
        (save("x", "visits.csv.gz"), "unpack"),
        (save(CLEAN, "visits.xlsx"), "cannot be read as a workbook"),
        (save(CLEAN, "visits.parquet"), "cannot be read as Parquet"),
        ([1, 2], "from_frame"),
    ]:
        with pytest.raises(dc.DataError, match=message):
            read(Path(path) if isinstance(path, str) else path)


def test_limits_are_checked_before_the_rest_is_read(read, save, monkeypatch):
    path = save(CLEAN)
    with path.open("ab") as file:
        file.truncate(500_000_001)
    with pytest.raises(dc.DataError, match="limit of 500 MB"):
        read(path)
    with pytest.raises(dc.DataError, match="501 markers"):
        read(path, markers=[dc.Marker(f"m{i}", "up") for i in range(501)])
    monkeypatch.setattr("diseasecourse.limits.MAX_SUBJECTS", 1)
    monkeypatch.setattr(grid, "_BATCH_CELLS", 6)
    with pytest.raises(dc.DataError, match="limit of 1 subjects"):
        read(CLEAN + "a broken,row\n")


def test_a_table_can_be_read_without_naming_its_columns(save):
    text = "Visits; all sites\n\n;code;seen;score;note;odd\n0;007;14.03.2020;1,5;a, b;03/04/20\n"
    frame = read_table(save(text + "1;012;01.02.2021;NA;;x\n")).frame
    assert frame.index.tolist() == [4, 5]
    assert frame.astype(str).to_dict("list") == {
        "code": ["007", "012"],
        "seen": ["2020-03-14", "2021-02-01"],
        "score": ["1.5", "nan"],
        "note": ["a, b", "None"],
        "odd": ["03/04/20", "x"],
    }

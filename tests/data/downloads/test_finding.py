"""Finding tables and columns, and a user's overrides."""

import pytest

import diseasecourse as dc

DEMOGRAPHICS = {"PTDEMOG": "RID,PTDOB\n1,03/1940\n"}
DIAGNOSES = "RID,VISCODE2,EXAMDATE,DIAGNOSIS\n1,bl,2010-03-15,2\n"
REQUIRED = DEMOGRAPHICS | {"DXSUM": DIAGNOSES}


def mmse(score, column="MMSCORE"):
    return f"RID,VISCODE2,VISDATE,{column}\n1,bl,2010-03-15,{score}\n"


def score(folder, **options):
    return dc.read_adni(folder, **options).to_frame().loc[0, "MMSE"]


@pytest.mark.parametrize(
    "name",
    ["MMSE_20Nov2023", "mmse.CSV", "a/b/MMSE_11_08_19_20Nov2023", "MMSE_20231120", "MMSE (1)"],
)
def test_dates_case_and_subfolders_do_not_hide_a_table(typed, name):
    assert score(typed(REQUIRED | {name: mmse(27)})) == 27


@pytest.mark.parametrize("name", ["DXSUM_01Nov2024", "DXSUM_PDXCONV", "DXSUM_PDXCONV_ADNIALL"])
def test_each_name_of_the_diagnosis_table(typed, name):
    cohort = dc.read_adni(typed(DEMOGRAPHICS | {name: DIAGNOSES, "MMSE": mmse(27)}))
    assert cohort.subjects.loc[1, "diagnosis"] == "MCI"


def test_only_whole_names_match(typed):
    others = {"MMSE_DICT": mmse(1), "._MMSE.csv": "\0", "__MACOSX/MMSE": mmse(2)}
    assert score(typed(REQUIRED | others | {"MMSE": mmse(27)})) == 27


def test_a_prefix_hides_no_table_but_a_selection_gives_way(typed, counted):
    folder = typed(REQUIRED | {"My_group_MMSE_16Feb2026": mmse(1)})
    assert (score(folder), counted(dc.read_adni(folder), "has a prefix")) == (1, 1)
    assert score(typed({"MMSE_20Nov2023": mmse(2), "MMSE_20Nov2023.rda": "unread"})) == 2
    assert score(typed({"All_Subjects_MMSE_02Jan2025": mmse(3)})) == 3


def test_the_latest_download_wins_and_is_reported(typed, counted):
    rivals = {"MMSE_20Nov2023": mmse(1), "MMSE_02Jan2025": mmse(27), "MMSE": mmse(2)}
    cohort = dc.read_adni(typed(REQUIRED | rivals))
    assert cohort.to_frame().loc[0, "MMSE"] == 27
    assert counted(cohort, "in favour of MMSE of 02 Jan 2025") == 2


def test_equal_rivals_must_agree(typed):
    assert score(typed(REQUIRED | {"a/MMSE": mmse(27), "b/MMSE": mmse(27)})) == 27
    with pytest.raises(dc.DataError, match="both hold the MMSE table"):
        score(typed({"b/MMSE": mmse(26)}))


def test_a_missing_table_says_what_where_and_what_instead(typed):
    folder = typed({"notes.txt": "", "tables.zip": ""})
    with pytest.raises(dc.DataError) as refusal:
        dc.read_adni(folder)
    for part in (str(folder), "PTDEMOG.csv", "ADNIMERGE.csv", "notes.txt, tables.zip", "Unpack"):
        assert part in str(refusal.value)


def test_a_missing_column_says_what_where_and_what_instead(typed):
    folder = typed(REQUIRED | {"MMSE": mmse(27, "MMSCORE2")})
    with pytest.raises(
        dc.DataError, match=r"MMSE.csv has no column MMSCORE. Did you mean 'MMSCORE2"
    ):
        dc.read_adni(folder)


def test_overrides_as_arguments_or_in_the_folder(typed):
    tables = {"DXSUM": DIAGNOSES.replace(",2\n", ",Mild\n"), "new/scores": mmse(27, "TOTAL")}
    folder = typed(DEMOGRAPHICS | tables)
    by_argument = dc.read_adni(
        folder,
        files={"MMSE": "new/scores.csv"},
        columns={"mmse": {"MMSCORE": "TOTAL"}},
        codes={"diagnosis": {"Mild": "MCI"}},
    )
    overrides = """
    files: {MMSE: new/scores.csv}
    columns: {MMSE: {MMSCORE: TOTAL}}
    codes: {diagnosis: {Mild: MCI}}
    """
    for cohort in by_argument, dc.read_adni(typed({"diseasecourse.yml": overrides})):
        assert cohort.to_frame().loc[0, "MMSE"] == 27
        assert cohort.subjects.loc[1, "diagnosis"] == "MCI"


def test_an_override_can_skip_a_table_and_does_not_outlast_its_read(typed):
    folder = typed(REQUIRED | {"MMSE": mmse(27), "CDR": mmse(2, "CDRSB")})
    assert dc.read_adni(folder, files={"CDR": None}).marker_names == ["MMSE"]
    assert dc.read_adni(folder).marker_names == ["MMSE", "CDRSB"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"files": {"MMES": "x.csv"}}, "Did you mean 'MMSE'"),
        ({"files": {"MMSE": "x.csv"}}, "x.csv, does not exist"),
        ({"files": ["x.csv"]}, "name: value pairs"),
        ({"columns": {"MMSE": {"SCORE": "x"}}}, "Did you mean 'MMSCORE'"),
        ({"columns": {"MMSE": {"PHASE": "STAGE"}}}, "has no column STAGE"),
        ({"codes": {"diagnosis": {"9": "Well"}}}, "no diagnosis meaning 'Well'"),
    ],
)
def test_a_mistaken_override_is_never_ignored(typed, options, message):
    with pytest.raises(dc.DataError, match=message):
        score(typed(REQUIRED | {"MMSE": mmse(27)}), **options)


@pytest.mark.parametrize(
    "overrides", ["files: [", "file: {MMSE: x.csv}", "just words", "files: !!bool maybe"]
)
def test_a_broken_overrides_file(typed, overrides):
    with pytest.raises(dc.DataError, match=r"diseasecourse\.yml|'files'|files to hold"):
        score(typed(REQUIRED | {"MMSE": mmse(27), "diseasecourse.yml": overrides}))


def test_a_path_that_is_not_there(tmp_path):
    for read in dc.read_adni, dc.read_ppmi:
        with pytest.raises(dc.DataError, match="no file or folder"):
            read(tmp_path / "absent")


def test_a_file_past_the_limit_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr("diseasecourse.limits.MAX_BYTES", 1_000_000)
    path = tmp_path / "ADNIMERGE.csv"
    path.write_bytes(bytes(2_000_000))
    with pytest.raises(dc.DataError, match="2 MB, past the limit of 1 MB"):
        dc.read_adni(path)

import inspect
import re
from dataclasses import fields
from pathlib import Path

import pytest

import diseasecourse as dc
from diseasecourse.report.study import MarkerEntry, StudyFile

HEAD = "data: visits.csv\nsubject: ID\nage: age\n"
MARKERS = "markers:\n  score: {worsens: down}\n"


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "study.yml").write_text(text, encoding=encoding)
    return StudyFile.load(tmp_path / "study.yml")


def test_the_file_takes_every_argument_of_the_reader_and_the_page_lists_them():
    arguments = set(inspect.signature(dc.read_cohort).parameters) - {"path"}
    assert set(StudyFile.model_fields) == arguments | {"data", "models", "folds", "seed"}
    declared = {field.name for field in fields(dc.Marker)} - {"name", "labels"}  # from levels
    assert set(MarkerEntry.model_fields) == declared
    page = (Path(__file__).parents[2] / "book/your_own_cohort.md").read_text("utf-8")
    first_cells = "".join(re.findall(r"(?m)^\|([^|]*)\|", page))
    assert not [
        k for k in StudyFile.model_fields | MarkerEntry.model_fields if f"`{k}`" not in first_cells
    ]


def test_names_that_yaml_would_take_for_other_things_stay_as_written(tmp_path):
    names = ["no", "ON", "007", "1e3", "1.10", "2020-01-01", "12:30", "null"]
    markers = "".join(f"  {name}: {{worsens: up, modality: off}}\n" for name in names)
    study = load(tmp_path, f"{HEAD}covariates: [yes, 010]\nday_first: no\nmarkers:\n{markers}")
    assert [marker.name for marker in study.declared_markers()] == names
    assert study.markers["no"].modality == "off"
    assert (study.covariates, study.day_first) == (["yes", "010"], False)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_anchors_blanks_lone_names_and_open_bounds(tmp_path, encoding):
    study = load(
        tmp_path,
        f"{HEAD}covariates: sex\nend:\nevent: null\nmarkers:\n"
        "  Aβ: &shared {worsens: up, bounds: [0, null]}\n"
        "  b: {<<: *shared, bounds: [-.inf, 1e3]}\n",
        encoding,
    )
    assert study.declared_markers() == [
        dc.Marker("Aβ", "up", bounds=(0, None)),
        dc.Marker("b", "up", bounds=(None, 1000)),
    ]
    assert (study.covariates, study.end, study.event) == (["sex"], None, None)
    assert Path(study.data) == tmp_path / "visits.csv"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{HEAD}covariats: [sex]\n{MARKERS}", "no key 'covariats'. Did you mean 'covariates'?"),
        (f"{HEAD}marker:\n  score: {{worsens: up}}", "Did you mean 'markers'?"),
        (f"{HEAD}markers:\n  a: {{worsen: up}}", "'a': There is no key 'worsen'. Did you mean"),
        (f"{HEAD}markers:\n  a: {{worsens: lower}}", "should be 'up' or 'down', not 'lower'"),
        (f"{HEAD}markers:\n  a: {{kind: ordinal}}", "'worsens' is required"),
        (f"{HEAD}markers:\n  a: down", "in braces"),
        (f"{HEAD}markers:\n  a:", "in braces"),
        (f"{HEAD}markers: [a, b]", "a line for each marker"),
        (f"{HEAD}markers:\n  a: {{worsens: up, bounds: [30, 0]}}", "lowest first"),
        (
            f"{HEAD}markers:\n  a: {{worsens: up, bounds: [0, x]}}",
            "bounds should be a valid number",
        ),
        (f"{HEAD}{MARKERS}  score: {{worsens: up}}", "Line 6 gives 'score' again"),
        (f"{HEAD}age: years\n{MARKERS}", "Line 4 gives 'age' again"),
        (f"{HEAD}markers:\n\ta: {{worsens: up}}", "Line 5 is not valid YAML"),
        (f"{HEAD}{MARKERS}source: !!python/name:os.getcwd ''", "Line 6 is not valid YAML"),
        (f"{HEAD}{MARKERS}folds: 1", "folds should be greater than or equal to 2"),
        (f"{HEAD}{MARKERS}seed: !!bool maybe", "seed should be a valid integer, not 'maybe'"),
        (f"{HEAD}{MARKERS}seed: !!timestamp soon", "seed should be a valid integer"),
        (f"{HEAD}{MARKERS}causes: [1, 2]", "as in {2: death}"),
        (HEAD, "'markers' is required"),
        (f"{HEAD}markers: {{}}", "a line for each marker"),
        (f"{HEAD}markers:\na: {{worsens: up}}", "Indent 'a'"),
        (f"{HEAD}markers:\n  a: {{worsens:up}}", "space after the colon in 'worsens:up'"),
        (f"{HEAD}markers:\n  a: {{worsens: up, bounds: (0, 30)}}", "square brackets"),
        (f"{HEAD}markers:\n  a: {{worsens: up, bounds: 0-30}}", "square brackets"),
        (f"{HEAD}{MARKERS}visit_date: seen", "exactly one way"),
        (f"{HEAD}{MARKERS}end: last", "Give both event"),
        (f"{HEAD}{MARKERS}covariates: score", "'score' is used twice"),
        ("ID,age\n1,70\n", "not a study file"),
        ("", "not a study file"),
        pytest.param("[" * 2_000, "not plain YAML", id="nested"),
        pytest.param("#" * 1_000_001, "past the limit", id="long"),
    ],
)
def test_a_fault_is_named_with_its_file(tmp_path, text, message):
    with pytest.raises(dc.DataError, match=rf"study\.yml: .*{re.escape(message)}"):
        load(tmp_path, text)


@pytest.mark.parametrize(
    ("written", "meant"),
    [("false", False), ("No", False), ("TRUE", True), ("death", ["death"]), ("1", ["1"])],
)
def test_terminal_is_a_yes_or_no_or_the_names_of_causes(tmp_path, written, meant):
    assert load(tmp_path, f"{HEAD}terminal: {written}\n{MARKERS}").terminal == meant

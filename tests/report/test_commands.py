"""One real report, on names that could be taken for markup, and forecasts from its fits."""

import base64
import io
import subprocess
import sys

import nbformat
import pandas as pd
import pytest
import yaml
from bs4 import BeautifulSoup
from typer.testing import CliRunner

import diseasecourse as dc
from diseasecourse.cli import app
from diseasecourse.errors import BuildError
from diseasecourse.report.analysis import N_REPLICATES, replicate
from diseasecourse.report.files import FILES
from diseasecourse.report.study import StudyFile

WRITTEN = [name for name in FILES if "subtype" not in name]  # the cohort is too small for those
SCORE, GRADE = "<script>alert(1)</script> $x^{$", '=HYPERLINK("a") {{ 7*7 }}'
SEX, ID, SOURCE = "it's *b* `c` {d}", "Code #", "</title><img src=x onerror=alert(1)>"


def run(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


@pytest.fixture(scope="module")
def table(visits):
    entry = visits.groupby("ID")["age"].transform("min")
    frame = visits.assign(ID="@" + visits["ID"], entry=entry, months=12 * (visits["age"] - entry))
    frame = frame.assign(left=120, died=visits["ID"] > "S35").drop(columns="age")
    return frame.rename(columns={"score": SCORE, "grade": GRADE, "sex": SEX, "ID": ID})


@pytest.fixture(scope="module")
def report(tmp_path_factory, table):
    folder = tmp_path_factory.mktemp("report") / "it's {a} $b"
    folder.mkdir()
    table.to_csv(folder / "visits.csv", index=False)
    study = {
        **{"data": "visits.csv", "subject": ID, "covariates": [SEX], "source": SOURCE},
        **{"baseline_age": "entry", "elapsed": "months", "elapsed_unit": "months"},
        **{"end_elapsed": "left", "event": "died", "synthetic": True, "folds": 2},
        "markers": {
            SCORE: {"worsens": "down", "modality": "subject", "unit": "$"},
            GRADE: {"worsens": "up", "kind": "ordinal", "modality": "+<b>x</b>"},
        },
    }
    (folder / "study.yml").write_text(yaml.safe_dump(study, sort_keys=False), encoding="utf-8")
    result = run("report", folder / "study.yml")
    assert result.exit_code == 0, result.output
    return folder / "study_report"


def test_the_page_is_whole_and_self_contained_and_names_stay_text(report):
    assert all((report / name).is_file() for name in WRITTEN)
    page = BeautifulSoup((report / "report.html").read_bytes(), "html.parser")
    assert not page.select("script, link, a, b, [onerror], details")
    assert len(page.select("img")) == 9
    for image in page.select("img"):
        assert base64.b64decode(image["src"].removeprefix("data:image/png;base64,"))[1:4] == b"PNG"
    assert {SCORE, GRADE, f"{SEX}=m"} <= {cell.text for cell in page.select("td")}
    assert SOURCE in page.title.text and "could not be" not in page.text
    assert report.parent.name not in page.text and "@S0" not in page.text


def test_the_notebook_holds_names_as_text_and_finds_its_study(report):
    notebook = nbformat.read(report / "report.ipynb", 4)
    nbformat.validate(notebook)
    assert "study_file = '../study.yml'" in notebook.cells[1].source
    shown = [out["data"] for cell in notebook.cells for out in cell.get("outputs", ())]
    for markup in (data["text/html"] for data in shown if "image/png" not in data):
        assert markup.startswith('<div class="tex2jax_ignore') and "<script" not in markup


def test_no_table_holds_a_formula(report):
    for path in (report / "tables").iterdir():
        frame = pd.read_csv(path)
        texts = [*frame.columns, *frame.select_dtypes(object).stack()]
        assert not [text for text in texts if text[0] in "=+-@"], path.name
    assert pd.read_csv(report / "tables/markers.csv")["marker"].tolist() == [SCORE, f"'{GRADE}"]


def test_the_extended_model_saw_the_end_of_follow_up(report):
    assert "hazard_age" in dc.load(report / "fits/extended.npz").summary()["parameter"].tolist()


def test_each_replicate_fills_the_measured_cells_afresh(report):
    cohort = StudyFile.load(report.parent / "study.yml").read()
    drawn = replicate(dc.load(report / "fits/meff.npz"), cohort, seed=0)
    key = ["subject", "age", "marker"]
    values = drawn.pivot(index=key, columns="draw", values="value")
    assert set(values.index) == set(cohort.to_long().set_index(key).index)
    assert values.notna().all(axis=None) and len(values.T.drop_duplicates()) == N_REPLICATES


def test_a_failed_run_leaves_the_report_whole(report, monkeypatch):
    def fail(study_file, folder, draft, title):
        (draft / "report.html").write_text("half")
        raise BuildError("the kernel died")

    before = {name: (report / name).read_bytes() for name in WRITTEN}
    monkeypatch.setattr("diseasecourse.report.build._run_notebook", fail)
    assert run("report", report.parent / "study.yml").exit_code == 1
    assert before == {name: (report / name).read_bytes() for name in WRITTEN}


def test_forecasts_need_only_the_fit_and_match_those_in_python(report, table, visits, tmp_path):
    fit_file, new = tmp_path / "moved.npz", tmp_path / "new.csv"
    fit_file.write_bytes((report / "fits/meff.npz").read_bytes())
    table[:6].drop(columns=["left", "died", GRADE]).to_csv(new, index=False)
    result = run("forecast", "--years", 1, 2.5, fit_file, new)
    assert result.exit_code == 0 and "has no column for '=HYPERLINK" in result.stderr
    found, fit = pd.read_csv(io.StringIO(result.stdout)), dc.load(fit_file)

    frame = visits[:6].rename(columns={"score": SCORE, "sex": SEX})
    history = dc.Cohort.from_frame(
        frame, subject="ID", age="age", markers=fit.markers[:1], covariates=[SEX]
    )
    ages = [frame["age"][row] + ahead for row in (3, 5) for ahead in (1, 2.5)]
    expected = fit.forecast(
        history, pd.DataFrame({"subject": ["S00"] * 2 + ["S01"] * 2, "age": ages})
    )
    assert found["subject"].tolist() == ["'@S00"] * 4 + ["'@S01"] * 4
    assert found["years"].tolist() == [1, 1, 2.5, 2.5] * 2
    numbers = ["age", "mean", "lower", "upper"]
    assert found[numbers].to_numpy() == pytest.approx(expected[numbers].to_numpy(), rel=1e-4)


def test_a_fit_saved_in_python_finds_usual_columns_and_asks_for_others(report, visits, tmp_path):
    fit, new, out = tmp_path / "fit", tmp_path / "new.csv", tmp_path / "out.csv"
    dc.load(report / "fits/meff.npz").save(fit)
    frame = visits[:4].rename(columns={"score": SCORE, "grade": GRADE, "sex": SEX})
    frame.to_csv(new, index=False)
    usual = run("forecast", fit, new, "--years", 1, 2, 5)
    assert usual.exit_code == 0 and len(usual.stdout.splitlines()) == 1 + 3 * 2

    frame.rename(columns={"ID": "who"}).to_csv(new, index=False)
    refused = run("forecast", fit, new)
    assert refused.exit_code == 2 and "--subject" in refused.stderr
    assert run("forecast", fit, new, "--subject", "who", "--out", out).exit_code == 0
    assert out.read_text("utf-8-sig") == usual.stdout
    assert "already exists" in run("forecast", fit, new, "--out", new).stderr
    assert "from 0 to 100, not -1" in run("forecast", fit, new, "--years", 1, -1).stderr


def test_data_that_support_no_model_get_a_report_that_says_so(study_file, visits, tmp_path):
    result = run("report", study_file(visits.drop_duplicates("ID")), "--out", tmp_path / "out")
    assert result.exit_code == 0 and "cannot support a model" in result.stdout
    assert "cannot support a model" in (tmp_path / "out/report.html").read_text("utf-8")
    assert not (tmp_path / "out/fits").exists()


def test_with_no_ages_and_no_marker_that_worsens_the_report_gives_no_onset(
    study_file, visits, tmp_path
):
    frame = visits.assign(years=3 * visits.groupby("ID").cumcount()).drop(columns="age")
    study = {"age": None, "elapsed": "years", "elapsed_unit": "years", "folds": 2}
    path = study_file(frame, markers={"score": {"worsens": "up"}}, **study)
    result = run("report", path, "--out", tmp_path / "out")
    assert result.exit_code == 0, result.output
    text = BeautifulSoup((tmp_path / "out/report.html").read_bytes(), "html.parser").text
    order = pd.read_csv(tmp_path / "out/tables/ordering.csv")
    assert len(order) and order["onset"].isna().all() and order["reason"].iloc[0] in text
    assert "could not be" not in text and "at age" not in text


def test_a_misspelt_column_is_refused_before_anything_is_loaded_or_written(study_file, tmp_path):
    study = study_file(markers={"scoer": {"worsens": "down"}})
    program = "from diseasecourse.cli import app; app()"
    command = [sys.executable, "-X", "importtime", "-c", program, "report", study]
    result = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert result.returncode == 2 and "Did you mean 'score'?" in result.stderr
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "pydantic" in imported and not imported & {"tensorflow", "papermill"}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["study.yml", "visits.csv"]

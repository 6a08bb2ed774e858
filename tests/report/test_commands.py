"""One real report, on names that could be taken for markup, and forecasts from its fits."""

import base64
import io
import re
import subprocess
import sys
from itertools import takewhile

import nbformat
import pandas as pd
import pytest
import yaml
from bs4 import BeautifulSoup
from typer.testing import CliRunner

import diseasecourse as dc
from diseasecourse.cli import app
from diseasecourse.errors import BuildError
from diseasecourse.report.files import FILES
from diseasecourse.report.plan import NAMES
from diseasecourse.report.show import DPI

# The cohort has no treatment, and is too small for subtypes.
WRITTEN = [name for name in FILES if not re.search("subtype|treatment|/checks", name)]
SLIP = 101  # the row of the frame in which 27.1 has lost its point
SCORE, GRADE = "<script>alert(1)</script> $x^{$", '=HYPERLINK("a") {{ 7*7 }}'
SEX, ID, SOURCE = "it's *b* `c` {d}", "Code #", "</title><img src=x onerror=alert(1)>"
UNREADABLE = """dpi => {
    const all = selector => [...document.querySelectorAll(selector)];
    const box = e => e.getBoundingClientRect();
    const pixels = e => e.tagName == "IMG" ? 9 / 72 * dpi * box(e).width / e.naturalWidth
        : e.getAttribute("font-size") * box(e).width / e.viewBox.baseVal.width;
    return [
        ...all("img, svg").filter(e => !(pixels(e) >= 11))
            .map(e => `small text in ${e.tagName.toLowerCase()}: ${pixels(e)}`),
        ...all("p, td, caption, figcaption, img, svg").filter(e => box(e).right > innerWidth)
            .map(e => `cut off: ${e.textContent}`),
    ];
}"""
PARTED = """() => [...document.querySelectorAll("caption, figcaption")]
    .filter(e => e.parentElement.getBoundingClientRect().width > 750).map(e => e.textContent)"""


def run(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


@pytest.fixture(scope="module")
def table(visits):
    entry = visits.groupby("ID")["age"].transform("min")
    frame = visits.assign(ID="@" + visits["ID"], entry=entry, months=12 * (visits["age"] - entry))
    frame.loc[SLIP, "score"] = 271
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


@pytest.fixture(scope="module")
def page(report):
    return BeautifulSoup((report / "report.html").read_bytes(), "html.parser")


@pytest.fixture(scope="module")
def patients(report, table):
    new, out = report.with_name("new.csv"), report.with_name("patients.html")
    table[:10].to_csv(new, index=False)
    result = run("forecast", report / "fits/best.npz", new, "--out", out)
    assert result.exit_code == 0, result.output
    return out


def findings(page):
    parts = takewhile(lambda tag: tag.name != "h2", page.select_one("#Findings").next_siblings)
    return " ".join(part.get_text(" ") for part in parts)


def test_the_page_is_whole_and_self_contained_and_names_stay_text(report, page):
    assert all((report / name).is_file() for name in WRITTEN)
    assert not page.select("script, link, b, [onerror], details")
    assert all(page.find(id=link["href"].removeprefix("#")) for link in page.select("a"))
    assert [len(figure.select("img")) for figure in page.select("figure")] == [2, 1, 3]
    for image in page.select("img"):
        assert base64.b64decode(image["src"].removeprefix("data:image/png;base64,"))[1:4] == b"PNG"
    assert {SCORE, GRADE, f"{SEX} is m rather than f"} <= {cell.text for cell in page.select("td")}
    assert SOURCE in page.title.text and "could not be" not in page.text
    assert report.parent.name not in page.text
    order = ["Figures", "Findings", "The data", "Details", "Methods"]
    assert [heading.text for heading in page.select("h2")] == order
    assert page.select("p")[-1].text.startswith("Please cite")


def test_the_findings_answer_seven_questions_without_jargon(page):
    assert len(page.select("h3")) == 7 and "halfway" in findings(page)
    assert not re.search(r"MEFF|ELBO|logit|factor|baseline|onset|sigmoid|=m\b", findings(page))
    assert "predicts the event (died)" in findings(page) or "rate of the event (died)" in findings(
        page
    )


def test_the_best_fit_is_the_chosen_model_with_every_marker_and_its_intervals(report):
    models = pd.read_csv(report / "tables/models.csv").set_index("model")
    (key,) = (key for key, name in NAMES.items() if models.at[name, "chosen"])
    best, same = (dc.load(report / f"fits/{name}.npz") for name in ("best", key))
    assert best.summary().equals(same.summary()) and "lower" in best.summary()
    assert [marker.name for marker in best.markers] == [SCORE, GRADE]
    assert models["error"].min() == models.at[NAMES[key], "error"] == 1
    assert "hazard_age" in best.summary()["parameter"].tolist()


def test_events_are_counted_and_a_slip_is_named_by_subject_and_row(report, page):
    def rows(name):
        body = page.select(f"table[data-file={name}] tbody tr")
        return [[cell.text for cell in row.select("td")] for row in body]

    assert rows("events") == [["no event", "36"], ["the event (died)", "12"]]
    assert rows("suspect_cells") == [["@S25", str(SLIP + 2), SCORE, "271"]]
    assert "271" in report.with_name("visits.csv").read_text().splitlines()[SLIP + 1].split(",")[2]


def test_every_number_in_a_table_is_that_of_its_file(report, page):
    tables = page.select("table")
    assert len(tables) > 10
    for shown in tables:
        frame = pd.read_csv(report / f"tables/{shown['data-file']}.csv")
        frame = frame[frame["reason"].isna()] if "reason" in frame else frame
        rows = [row for row in shown.select("tbody tr") if row.select("td")]
        for row, saved in zip(rows, frame.select_dtypes("number").to_numpy(float), strict=True):
            text = " ".join(cell.text for cell in row.select(".number"))
            for number in re.findall(r"-?\d+\.?\d*", text.replace("−", "-").replace(",", "")):
                half = 0.5001 * 10.0 ** -len(number.partition(".")[2])
                assert (abs(saved - float(number)) <= half).any(), (shown["data-file"], text)
    said = pd.read_csv(report / "tables/findings.csv")["answer"]
    assert all(answer in " ".join(findings(page).split()) for answer in said)


def test_the_notebook_holds_names_as_text_and_finds_its_study(report):
    notebook = nbformat.read(report / "report.ipynb", 4)
    nbformat.validate(notebook)
    assert "study_file = '../study.yml'" in notebook.cells[1].source
    shown = [out["data"] for cell in notebook.cells for out in cell.get("outputs", ())]
    for markup in (data["text/html"] for data in shown):
        assert markup.startswith('<div class="tex2jax_ignore') and "<script" not in markup


def test_no_table_holds_a_formula(report):
    for path in (report / "tables").iterdir():
        frame = pd.read_csv(path)
        texts = [*frame.columns, *frame.select_dtypes(object).stack()]
        assert not [text for text in texts if str(text)[0] in "=+-@"], path.name
    assert pd.read_csv(report / "tables/markers.csv")["marker"].tolist() == [SCORE, f"'{GRADE}"]


def test_each_patient_has_a_part_of_the_page_in_which_names_stay_text(patients):
    page = BeautifulSoup(patients.read_bytes(), "html.parser")
    assert not page.select("script, b, [onerror]") and "These forecasts are for a" in page.text
    parts = page.select(".patient")
    assert [part.h2.text for part in parts] == ["Patient @S00", "Patient @S01", "Patient @S02"]
    assert [len(part.select("svg circle")) for part in parts] == [8, 8, 4]
    assert [term.text for term in parts[0].select("dt")] == [
        "History",
        "Stage",
        "Risk of the event (died)",
    ]
    assert parts[0].select_one("td").text == f"{SCORE} ($)"


@pytest.mark.parametrize("width", [390, 1280])
def test_both_pages_can_be_read_on_a_phone_and_a_laptop(report, patients, open_page, width):
    for path in report / "report.html", patients:
        with open_page(path, width) as page:
            assert page.evaluate(UNREADABLE, DPI) == []


def test_the_inspection_finds_small_text_and_hidden_cells(report, patients, open_page):
    for path, kind in (report / "report.html", "img"), (patients, "svg"):
        with open_page(path, 390) as page:
            page.add_style_tag(content=".panels > * { width: 50% } td { min-width: 30rem }")
            faults = {fault.split(":")[0] for fault in page.evaluate(UNREADABLE, DPI)}
            assert faults == {f"small text in {kind}", "cut off"}


def test_in_print_no_caption_parts_from_its_table_or_figure(report, patients, open_page):
    for path in report / "report.html", patients:
        with open_page(path, 700) as page:
            page.emulate_media(media="print")
            # Columns break as pages do, and unlike pages they can be measured.
            page.add_style_tag(content="main { columns: 700px; height: 950px; column-fill: auto }")
            assert page.evaluate(PARTED) == []
            page.add_style_tag(content="* { break-inside: auto !important } main { height: 200px }")
            assert page.evaluate(PARTED) != []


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
    fit_file.write_bytes((report / "fits/best.npz").read_bytes())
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
    dc.load(report / "fits/best.npz").save(fit)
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


def test_with_no_ages_and_no_marker_that_worsens_the_report_gives_no_order(
    study_file, visits, tmp_path
):
    frame = visits.assign(years=3 * visits.groupby("ID").cumcount()).drop(columns="age")
    study = {"age": None, "elapsed": "years", "elapsed_unit": "years", "folds": 2}
    path = study_file(frame, markers={"score": {"worsens": "up"}}, models="sigmoid", **study)
    result = run("report", path, "--out", tmp_path / "out")
    assert result.exit_code == 0, result.output
    text = BeautifulSoup((tmp_path / "out/report.html").read_bytes(), "html.parser").text
    order = pd.read_csv(tmp_path / "out/tables/ordering.csv")
    assert len(order) and order["estimate"].isna().all() and order["reason"].iloc[0] in text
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

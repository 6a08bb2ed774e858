import hashlib
import json
import re
import sys

import pytest

from diseasecourse.book.__main__ import refresh
from diseasecourse.book.build import build
from diseasecourse.book.settings import Settings
from diseasecourse.errors import BuildError

AWKWARD = "<b>a</b> | $x$ *y* `z` {ref}`q` :::"
SHARED = """
import uuid
run.glue(token=run.cached("token", lambda: uuid.uuid4().hex))
"""
NOISY = """
import logging, os, warnings
from tqdm.auto import tqdm
import diseasecourse as dc
os.write(2, b"compiled code speaking")
logging.getLogger("tensorflow").warning("retracing")
list(tqdm(range(3), desc="progress bar"))
warnings.warn("Stopped early.", dc.ConvergenceWarning)
"""


@pytest.fixture(scope="module")
def built(new_book, tmp_path_factory):
    """One whole build, which several tests read."""
    tiny, out, lines = new_book(), tmp_path_factory.mktemp("out"), []
    tiny.add_chapter("claims_ledger", "chapter.table(run.claims(), 'Claims')", data="chapters")
    tiny.add_chapter(
        "one",
        f"run.glue(n=1945, folds=run.pick(quick=2, paper=20), odd={AWKWARD!r}, seed=seed)",
        f"import pandas as pd\nchapter.table(pd.DataFrame({{'x': [{AWKWARD!r}]}}), 'Odd', 'tab')",
        f"import sys\nassert sys.executable == {sys.executable!r}",
        "run.claim('meff-bias-rate', found=0.12345)",
        SHARED,
        NOISY,
        prose="{glue:text}`n` in {glue:text}`folds` with {glue:text}`seed`: {glue:text}`odd`. "
        "See {numref}`tab` and {ref}`two`. Token {glue:text}`token`.",
    )
    tiny.add_chapter(
        "two",
        SHARED,
        "print(run.results('speed')['seconds'] * 2)",
        "chapter.source(chapter.listing)",
        prose="Token {glue:text}`token`.",
        data=["pbc", "benchmarks"],
    )
    tiny.add_page("api", "# API\n```{eval-rst}\n.. autoclass:: diseasecourse.Marker\n```\n")
    (tiny.root / "benchmarks/results").mkdir(parents=True)
    (tiny.root / "benchmarks/results/speed.json").write_text('{"seconds": 617}')
    tiny.commit()
    tiny.git("remote", "add", "origin", "git@github.com:example/tiny.git")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("GITHUB_REPOSITORY", raising=False)
        patch.delenv("TQDM_DISABLE", raising=False)
        front = build(tiny.book, Settings(out, profile="paper", seed=7), lines.append)
    assert front == out / "html/index.html" and front.exists()
    return tiny, out, lines


def test_parameters_and_numbers_reach_the_prose_and_text_stays_text(built, page):
    one = page(built[1], "one").article
    assert f"1,945 in 20 with 7: {AWKWARD}. See Table" in one.text
    assert one.select_one("table td").text == AWKWARD
    assert not one.select("table b, table .math")


def test_a_chapter_opens_with_its_data_profile_and_runtime(built, page):
    facts = " ".join(page(built[1], "two").select_one("h1 + .run-facts").text.split())
    assert re.fullmatch(
        r"Data the Mayo Clinic PBC cohort \(real\) and committed benchmark results "
        r"Profile paper, seed 7 Runtime \d+ (s|min)",
        facts,
    )


def test_logs_stay_off_the_page_but_a_failure_to_converge_shows(built, page):
    text = page(built[1], "one").article.text
    assert not re.search("compiled code|retracing|progress bar", text)
    assert "Not converged. Stopped early." in text


def test_chapters_share_a_cached_result(built, page):
    one, two = (re.search(r"Token (\w{32})", page(built[1], n).text)[1] for n in ("one", "two"))
    assert one == two


def test_benchmark_results_and_real_source_are_shown(built, page):
    text = page(built[1], "two").article.text
    assert "1234" in text
    assert "def listing(" in text and "if there are no items" not in text


def test_the_ledger_runs_last_and_collects_claims(built, page):
    _, out, lines = built
    assert [line for line in lines if line.startswith("[")][-1].startswith("[ 3/ 3] claims_ledger")
    cells = [cell.text for cell in page(out, "claims_ledger").select("article td")]
    claim = ["meff-bias-rate", "12.3%", "disagrees"]
    assert cells == ["one", "simulated cohorts (synthetic)", "paper", *claim]


def test_the_record_holds_commit_versions_and_checksums(built, page):
    tiny, out, _ = built
    digest = hashlib.sha256(b'{"seconds": 617}').hexdigest()
    two = json.loads((out / "html/build.json").read_text())["chapters"]["two"]
    assert two["inputs"].keys() == {"PBC", "speed.json"} and two["inputs"]["speed.json"] == digest
    text = page(out, "build_record").article.text
    for fact in (tiny.git("rev-parse", "HEAD")[:10], digest[:16], sys.version.split()[0]):
        assert fact in text


def test_a_page_can_be_downloaded_and_launched(built, page):
    _, out, _ = built
    links = [link["href"] for link in page(out, "one").select("a[href]")]
    assert "../_sources/notebooks/one.ipynb" in links
    binder = "https://mybinder.org/v2/gh/example/tiny/HEAD?urlpath=lab/tree/notebooks/one.ipynb"
    assert binder in links
    assert 'papermill"' not in (out / "html/_sources/notebooks/one.ipynb").read_text("utf-8")


def test_a_build_changes_no_source(built):
    assert built[0].git("status", "--porcelain", "--ignored") == ""


def test_failures_name_chapter_and_cell_and_spare_the_others(tiny, tmp_path):
    tiny.add_chapter("raises", "x = 1", "ratio = x / 0")
    tiny.add_chapter("warns", "import warnings\nwarnings.warn('careless')")
    tiny.add_chapter("dies", "import os\nos._exit(1)")
    tiny.add_chapter("fine")
    lines = []
    with pytest.raises(BuildError) as failure:
        build(tiny.book, Settings(tmp_path), lines.append)
    message = str(failure.value)
    assert "raises, code cell 4 ('ratio = x / 0') failed: ZeroDivisionError" in message
    assert "warns, code cell 3 ('import warnings') warned" in message
    assert "dies: the kernel died" in message
    assert any("fine: done" in line for line in lines)
    assert not (tmp_path / "html").exists()


def test_only_part_of_the_book_may_refer_to_what_is_absent(tiny, tmp_path, page):
    tiny.add_page("notes", "# Notes\nSee {ref}`absent`, {numref}`fig`, {eq}`eq` and [](nowhere).")
    lines = []
    build(tiny.book, Settings(tmp_path, only=("notes",)), lines.append)
    assert sum("Not in this build" in line for line in lines) == 4

    with pytest.raises(BuildError, match="undefined label: 'absent'"):
        build(tiny.book, Settings(tmp_path), lines.append)
    tiny.add_page("notes", "# Changed\n{glue:text}`misspelt`")
    with pytest.raises(BuildError, match="misspelt"):
        build(tiny.book, Settings(tmp_path, only=("notes",)), lines.append)
    assert page(tmp_path, "notes").select_one("article h1").text.startswith("Notes")


def test_without_paquid_its_chapters_show_the_committed_run(tiny, tmp_path, page, monkeypatch):
    tiny.add_chapter("draft", "print('ran in', profile)")
    refresh()
    for suffix in (".md", ".ipynb"):
        draft = tiny.root / f"notebooks/draft{suffix}"
        draft.rename(draft.with_stem("on_paquid"))
    tiny.files.pop()
    tiny.add_page("on_paquid", folder="notebooks")
    monkeypatch.delenv("DISEASECOURSE_DATA", raising=False)
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "no cache")

    build(tiny.book, Settings(tmp_path / "out"))
    shown = page(tmp_path / "out", "on_paquid")
    assert "ran in paper" in shown.text and "PAQUID file was not available" in shown.text
    assert "mybinder" not in str(shown)

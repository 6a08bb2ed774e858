"""From prose pages and executed notebooks to a site, through Jupyter Book."""

import copy
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from nbformat import NotebookNode

from diseasecourse.book import notebooks, record
from diseasecourse.book.contents import Book, Page
from diseasecourse.book.display import literal
from diseasecourse.book.execute import contained_environment, uncoloured
from diseasecourse.book.runs import Progress
from diseasecourse.book.settings import Settings
from diseasecourse.book.students import student_copy
from diseasecourse.errors import BuildError

_ALWAYS = ("bibliography", "build_record")  # pages that even one chapter needs
_RECORD_MARK = "% build record"
_PARTIAL_ROOT = (
    "# Selected pages\n\nThis build holds part of the book.\n\n:::{tableofcontents}\n:::\n"
)
_UNRESOLVED = re.compile(r"\[(ref\.\w+|myst\.xref_missing)\]$")
_PRIVATE = (
    "This site was built from controlled-access data. It plots individual participants, so it "
    "falls under the study's data use agreement. Do not share or publish it."
)
_WITHOUT_PAQUID = """
:::{admonition} This chapter was not rerun
:class: warning
The PAQUID file was not available to this build, so the page shows the committed run.
:::
"""


def render(
    book: Book,
    runs: Mapping[Page, NotebookNode],
    committed: set[Page],
    settings: Settings,
    work: Path,
    report: Progress,
) -> Path:
    """Return the folder under ``work`` that holds the rendered site.

    Args:
        runs: Each chapter's notebook, with outputs, in reading order.
        committed: The chapters that this build did not execute.
    """
    source, site = work / "source", work / "_build" / "html"
    records = {
        page.name: notebooks.record_of(run) | {"committed": page in committed}
        for page, run in runs.items()
    }
    shutil.copytree(book.root / "book", source / "book", copy_function=shutil.copyfile)
    for page, run in runs.items():
        notice = _WITHOUT_PAQUID if settings.execute and page in committed else ""
        notebooks.write(_for_the_page(run, notice), source / f"{page.file}.ipynb")
        if page.is_lesson:
            notebooks.write(student_copy(run), source / f"{page.file}_student.ipynb")
    for path in (source / "book").glob("build_record.md"):
        text = path.read_text(encoding="utf-8").replace(_RECORD_MARK, record.tables(records))
        path.write_text(text, encoding="utf-8")
    toc = _toc(book, settings)
    if toc["root"] == "index":
        (source / "index.md").write_text(_PARTIAL_ROOT, encoding="utf-8")
    for name, content in [("_toc.yml", toc), ("_config.yml", _config(book, settings))]:
        (source / name).write_text(yaml.safe_dump(content), encoding="utf-8")

    _jupyter_book(source, work, bool(settings.only), report)
    built = {"commit": record.commit(book), "versions": record.versions(), "chapters": records}
    (site / "build.json").write_text(json.dumps(built, indent=1), encoding="utf-8")
    if settings.private:
        (site / ".gitignore").write_text("*\n", encoding="utf-8")
    return site


def _for_the_page(run: NotebookNode, notice: str) -> NotebookNode:
    """Return a copy with the facts of the run under its title, and its figures described."""
    page = copy.deepcopy(run)
    facts = page.metadata.pop(notebooks.RECORD)
    line = (
        f"\n\n:::{{div}} run-facts\n**Data** {literal(facts['data'])}\n\n"
        f"**Profile** {facts['profile']}, seed {facts['seed']}\n\n"
        f"**Runtime** {record.duration(facts['seconds'])}\n:::\n{notice}"
    )
    for cell in page.cells:
        if cell.cell_type == "markdown" and (title := re.search(r"(?m)^# .+", cell.source)):
            cell.source = cell.source[: title.end()] + line + cell.source[title.end() :]
            break
    for cell in page.cells:
        options = cell.metadata.get("mystnb", {})
        if caption := options.get("figure", {}).get("caption"):
            words = re.sub(r"\{[\w:]+\}`[^`]*`", "…", " ".join(caption.split()))
            options["image"] = {"alt": words.split(". ")[0], **options.get("image", {})}
    return page


def _toc(book: Book, settings: Settings) -> dict[str, Any]:
    toc = book.toc()
    shown = {page.file for page in book.pages(settings.only)}
    shown |= {page.file for page in book.pages() if page.name in _ALWAYS}
    for part in toc["parts"]:
        part["chapters"] = [entry for entry in part["chapters"] or () if entry["file"] in shown]
    toc["parts"] = [part for part in toc["parts"] if part["chapters"]]
    return toc if toc["root"] in shown else toc | {"root": "index"}


def _config(book: Book, settings: Settings) -> dict[str, Any]:
    config = book.config()
    sphinx = config["sphinx"]["config"]
    theme = sphinx["html_theme_options"]
    address = "" if settings.private else record.repository(book)
    config["repository"]["url"] = address
    theme["use_repository_button"] = bool(address)
    if not address:
        config["launch_buttons"]["binderhub_url"] = ""
    if settings.private:
        theme |= {"use_download_button": False, "announcement": _PRIVATE}
        sphinx |= {"html_copy_source": False, "nb_output_stderr": "show"}
    return config


def _jupyter_book(source: Path, work: Path, partial: bool, report: Progress) -> None:
    """Render with warnings as errors. Part of the book may refer to the rest of it."""
    program = "from jupyter_book.cli.main import main; main()"
    command = [sys.executable, "-X", "utf8", "-c", program, "build", str(source), "-n", "-q"]
    command += ["--path-output", str(work), *([] if partial else ["-W", "--keep-going"])]
    result = subprocess.run(
        command, cwd=work, env=contained_environment(work), capture_output=True, encoding="utf-8"
    )
    lines = uncoloured(result.stderr).replace(f"{source}{os.sep}", "").splitlines()
    elsewhere = [line for line in lines if partial and _UNRESOLVED.search(line)]
    for line in elsewhere:
        report(f"Not in this build: {line.replace('WARNING: ', '')}")
    problems = [line for line in lines if line not in elsewhere]
    if result.returncode or any(re.search("(WARNING|ERROR|CRITICAL): ", p) for p in problems):
        # Jupyter Book ends a failed build with a traceback of its own, which explains nothing.
        reasons = "\n".join(problems).split("\nTraceback (most recent call last):")[0]
        raise BuildError(
            f"Rendering failed. Line 70003 of a notebook is cell 7, line 3.\n{reasons}"
        )

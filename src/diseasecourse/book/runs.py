"""Running the chapters side by side, or taking their committed runs."""

import hashlib
import math
import time
from collections.abc import Callable, Mapping, Sequence
from html import escape
from multiprocessing.pool import ThreadPool
from pathlib import Path

from nbformat import NotebookNode, from_dict

import diseasecourse as dc
from diseasecourse.book import notebooks, record
from diseasecourse.book.contents import ROOT_VARIABLE, Book, Page
from diseasecourse.book.display import literal
from diseasecourse.book.execute import contained_environment, describe_cell, execute
from diseasecourse.book.settings import Settings
from diseasecourse.errors import BuildError, DataError

Progress = Callable[[str], None]


def paquid_problem(chapters: Sequence[Page]) -> str:
    """Return why PAQUID cannot be had, or "" if it can or no chapter needs it."""
    if any(page.needs_paquid for page in chapters):
        try:
            dc.datasets.paquid()
        except dc.datasets.DataUnavailable as error:
            return str(error)
    return ""


def committed_run(page: Page) -> NotebookNode:
    if not page.committed.exists():
        raise DataError(f"{page.name} has no committed run. Make one with `make notebooks`.")
    return notebooks.read(page.committed)


def longest_first(chapters: Sequence[Page]) -> list[Page]:
    """Return the chapters by their committed runtime. One that has none may be long.

    So may a simulation study, whose runtime leaves out the replicates that were already stored.
    """

    def seconds(page: Page) -> float:
        if not page.committed.exists() or "run_study(" in page.markdown.read_text("utf-8"):
            return math.inf
        return float(notebooks.record_of(committed_run(page))["seconds"])

    return sorted(chapters, key=seconds, reverse=True)


def run_chapters(
    book: Book,
    chapters: Sequence[Page],
    settings: Settings,
    work: Path,
    report: Progress,
    keep: Callable[[Page, NotebookNode], None],
) -> None:
    """Run each chapter and pass it to ``keep``. One that fails does not stop the others."""
    if not chapters:
        return
    environment = contained_environment(work) | {ROOT_VARIABLE: str(book.root)}
    origin = {"commit": record.commit(book), "versions": record.versions()}

    def attempt(page: Page) -> tuple[Page, NotebookNode | Exception]:
        report(f"        {page.name}: running")
        try:
            run = _run(page, settings, environment)
        except (BuildError, DataError) as error:
            return page, error
        run.metadata[notebooks.RECORD].update(origin)
        notebooks.write(run, work / "runs" / page.committed.name)
        return page, run

    failures, done = [], 0
    with ThreadPool(settings.jobs) as pool:
        for last in (False, True):
            batch = longest_first([page for page in chapters if page.runs_last == last])
            for page, result in pool.imap_unordered(attempt, batch):
                done += 1
                if isinstance(result, Exception):
                    failures.append(result)
                    outcome = f"FAILED. {str(result).splitlines()[0]}"
                else:
                    keep(page, result)
                    outcome = f"done in {record.duration(notebooks.record_of(result)['seconds'])}"
                report(f"[{done:2}/{len(chapters):2}] {page.name}: {outcome}")
            if failures and all(isinstance(failure, DataError) for failure in failures):
                raise failures[0]
            if failures:
                raise BuildError("\n\n".join(map(str, failures)))


def _run(page: Page, settings: Settings, environment: Mapping[str, str]) -> NotebookNode:
    source, began = notebooks.read(page.markdown), time.monotonic()
    run = execute(source, page.name, settings.parameters(page.study), environment)
    seconds = round(time.monotonic() - began)
    hidden = {
        spelling: "(your download)"
        for path in (str(download.resolve()) for download in settings.downloads.values())
        for spelling in (path, Path(path).as_posix(), repr(path)[1:-1], escape(path), literal(path))
    }
    cells = [cell for cell in run.cells if cell.cell_type == "code"]
    for number, cell in enumerate(cells, start=1):
        cell.outputs = notebooks.redacted(cell.outputs, hidden)
        warned = "".join(out.text for out in cell.outputs if out.get("name") == "stderr")
        # A warning about the user's own data belongs on the page. Any other is the book's fault.
        if warned and page.study not in settings.downloads:
            raise BuildError(f"{describe_cell(page.name, number, cell.source)} warned:\n{warned}")
    facts = notebooks.take_facts(run)
    if not facts["data"]:
        raise BuildError(f"{page.name} does not call chapter.start, so its page names no data.")
    code = hashlib.sha256("\n".join(notebooks.code(source)).encode()).hexdigest()
    profile = settings.profile_for(page.study)
    how = {"profile": profile, "seed": settings.seed, "seconds": seconds, "code": code}
    run.metadata[notebooks.RECORD] = from_dict(how | facts)
    return run

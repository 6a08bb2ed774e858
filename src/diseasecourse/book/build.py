"""A whole build: check the inputs, run the chapters, render, and put the site in place."""

from pathlib import Path

from diseasecourse.book.contents import Book
from diseasecourse.book.folder import Output, claimed
from diseasecourse.book.render import render
from diseasecourse.book.runs import Progress, committed_run, paquid_problem, run_chapters
from diseasecourse.book.settings import Settings, read_study
from diseasecourse.errors import DataError

SITE = Output("build", ".diseasecourse/site.json", ("index.html",), site="html")


def build(book: Book, settings: Settings, report: Progress = print) -> Path:
    """Return the front page of the site. A build that fails leaves an earlier site whole."""
    for page in book.pages(settings.only):
        if not page.markdown.exists():
            raise DataError(f"_toc.yml lists {page.file}, but there is no {page.file}.md.")
    chapters = book.chapters(settings.only)
    for study, download in settings.downloads.items():  # so that a bad one stops the build at once
        cohort = read_study(study, download, settings.restrict.get(study, {}))
        report(f"{study.upper()}: {cohort.n_subjects:,} subjects, {cohort.n_visits:,} visits")

    committed = set() if settings.execute else set(chapters)
    if settings.execute and (problem := paquid_problem(chapters)):
        report(f"The PAQUID chapters will show their committed run. {problem}")
        committed = {page for page in chapters if page.needs_paquid}
    runs = {page: committed_run(page) for page in committed}

    with claimed(settings.out, SITE) as folder:
        pending = [page for page in chapters if page not in committed]
        run_chapters(book, pending, settings, folder.work, report, runs.__setitem__)
        report("Rendering")
        in_order = {page: runs[page] for page in chapters}
        folder.publish(render(book, in_order, committed, settings, folder.work, report))
    return folder.published / "index.html"

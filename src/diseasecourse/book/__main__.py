"""Maintainers' commands, which the Makefile calls. They take no data path."""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer
from nbformat import NotebookNode

from diseasecourse.book import notebooks
from diseasecourse.book.contents import ROOT_VARIABLE, Book, Page
from diseasecourse.book.execute import contained_environment
from diseasecourse.book.runs import committed_run, longest_first, paquid_problem, run_chapters
from diseasecourse.book.settings import Settings
from diseasecourse.errors import DataError, errors_reported

app = typer.Typer(add_completion=False, no_args_is_help=True)
Chapters = Annotated[list[str] | None, typer.Argument(help="By default, all of them.")]


@app.command()
def refresh(chapters: Chapters = None, profile: str = "paper", jobs: int = 2) -> None:
    """Rerun chapters and rewrite their committed notebooks."""

    def keep(page: Page, run: NotebookNode) -> None:
        notebooks.compact_images(run)
        notebooks.write(run, page.committed)

    book = Book.find()
    scratch = book.root / "_build"  # the simulation study keeps its replicates beside the work
    scratch.mkdir(exist_ok=True)
    with errors_reported(), tempfile.TemporaryDirectory(dir=scratch) as work:
        pages = book.chapters(chapters or ())
        if problem := paquid_problem(pages):
            raise DataError(problem)
        settings = Settings(profile=profile, jobs=jobs)
        run_chapters(book, pages, settings, Path(work), typer.echo, keep)


@app.command()
def sync(chapters: Chapters = None) -> None:
    """Copy edits from the Markdown into the committed notebooks, keeping their outputs."""
    with errors_reported():
        for page in Book.find().chapters(chapters or ()):
            markdown, run = notebooks.read(page.markdown), committed_run(page)
            if notebooks.code(markdown) != notebooks.code(run):
                typer.echo(f"{page.name}: its code changed, so rerun it with `make notebooks`.")
            notebooks.write(notebooks.synced(markdown, run), page.committed)


@app.command()
def check(chapters: Chapters = None, jobs: int = 2) -> None:
    """Run temporary quick-profile copies of the chapters under nbval."""
    book = Book.find()
    with errors_reported(), tempfile.TemporaryDirectory() as work:
        pages = longest_first(book.chapters(chapters or ()))
        if problem := paquid_problem(pages):
            typer.echo(f"Skipping the PAQUID chapters. {problem}")
            pages = [page for page in pages if not page.needs_paquid]
        for page in pages:  # the Markdown's own parameters are the quick profile
            notebooks.write(notebooks.read(page.markdown), Path(work, page.committed.name))
        command = [sys.executable, "-m", "pytest", "--nbval-lax", "--nbval-current-env"]
        command += ["-n", str(jobs), "--dist", "loadscope", "--no-loadscope-reorder"]
        command += [page.committed.name for page in pages]
        environment = contained_environment(Path(work, "work")) | {ROOT_VARIABLE: str(book.root)}
        status = subprocess.run(command, cwd=work, env=environment).returncode
    raise typer.Exit(status)


if __name__ == "__main__":
    app()

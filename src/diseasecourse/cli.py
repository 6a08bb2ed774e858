"""The ``diseasecourse`` command. Each subcommand imports what it needs when it runs."""

import re
import sys
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from diseasecourse.errors import DataError, check_share, errors_reported

# Tracebacks show no local variables, which could hold participants' rows.
app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback()
def main() -> None:
    """Probabilistic models of how diseases progress."""


def _option(panel: str, help: str, metavar: str) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel=panel)


_HINTS = "Where the table leaves it open"
_own_data, _hint = partial(_option, "Your ADNI or PPMI download"), partial(_option, _HINTS)


@app.command()
def book(
    profile: Annotated[
        str | None,
        typer.Option(
            help="quick has fewer folds and replicates. By default a download gets paper, and "
            "the other chapters quick.",
            metavar="quick|paper",
        ),
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(help="Build just this. Repeatable.", metavar="CHAPTER")
    ] = None,
    execute: Annotated[
        bool, typer.Option(help="Run the chapters, or render their committed run.")
    ] = True,
    out: Annotated[
        Path, typer.Option(help="The site is DIR/html/index.html.", metavar="DIR")
    ] = Path("_build"),
    seed: Annotated[int, typer.Option(help="Seeds every chapter.", min=0, max=10**9)] = 0,
    jobs: Annotated[int, typer.Option(help="Chapters to run at a time.", min=1)] = 2,
    adni: Annotated[Path | None, _own_data("Replaces the ADNI stand-in.", "PATH")] = None,
    ppmi: Annotated[Path | None, _own_data("Replaces the PPMI stand-in.", "DIR")] = None,
    adni_phase: Annotated[
        list[str] | None, _own_data("Keep this phase. Repeatable.", "NAME")
    ] = None,
    adni_cohort: Annotated[
        list[str] | None, _own_data("Keep this cohort. Repeatable.", "NAME")
    ] = None,
    ppmi_cohort: Annotated[
        list[str] | None, _own_data("Keep this cohort. Repeatable.", "NAME")
    ] = None,
    ppmi_variability: Annotated[
        float, _own_data("Drop items with less than this share of unusual ratings.", "SHARE")
    ] = 0,
    cutoff: Annotated[datetime | None, _own_data("Drop later visits.", "YYYY-MM-DD")] = None,
) -> None:
    """Run the book's chapters and render them as a site that reads offline."""
    from diseasecourse.book.build import build
    from diseasecourse.book.contents import Book
    from diseasecourse.book.settings import Settings

    downloads = {study: path for study, path in [("adni", adni), ("ppmi", ppmi)] if path}
    asked: dict[str, dict[str, object]] = {
        "adni": {"phases": adni_phase, "cohorts": adni_cohort},
        "ppmi": {"cohorts": ppmi_cohort, "variability": ppmi_variability},
    }
    restrict = {
        study: {name: value for name, value in limits.items() if value}
        for study, limits in asked.items()
    }
    with errors_reported():
        if cutoff:
            if not downloads:
                raise DataError("--cutoff restricts a download: add --adni or --ppmi.")
            for study in downloads:
                restrict[study]["cutoff"] = cutoff.date().isoformat()
        settings = Settings(
            out, profile, seed, tuple(only or ()), execute, jobs, downloads, restrict
        )
        front_page = build(Book.find(), settings, typer.echo)
    typer.echo(f"The book is at {front_page}")


@app.command()
def init(
    data: Annotated[Path, typer.Argument(help="A table of visits, of results or of patients.")],
    out: Annotated[Path, typer.Option(help="The new study file.", metavar="FILE")] = Path(
        "study.yml"
    ),
    subject: Annotated[str | None, _hint("The column of identifiers.", "COLUMN")] = None,
    time: Annotated[str | None, _hint("The column that says when a visit was.", "COLUMN")] = None,
    sheet: Annotated[str | None, _hint("A sheet, or an R file's data frame.", "NAME")] = None,
    encoding: Annotated[str | None, _hint("That of the text, if not UTF-8.", "NAME")] = None,
    decimal: Annotated[str | None, _hint("The decimal mark.", "MARK")] = None,
    day_first: Annotated[
        bool | None,
        typer.Option("--day-first/--month-first", help="In 03/04/2020.", rich_help_panel=_HINTS),
    ] = None,
    missing: Annotated[list[str] | None, _hint("A missing value. Repeatable.", "CODE")] = None,
) -> None:
    """Draft a study file from a table."""
    from diseasecourse.report.drafting import write_draft

    given = {"sheet": sheet, "encoding": encoding, "decimal": decimal, "day_first": day_first}
    options = {key: v for key, v in (given | {"missing": missing}).items() if v is not None}
    with errors_reported():
        _print_utf8(write_draft(data, out, subject, time, **options))
    typer.echo(f"The draft is at {out}", err=True)


@app.command()
def report(
    study: Annotated[Path, typer.Argument(help="A study file, such as init drafts.")],
    out: Annotated[
        Path | None,
        typer.Option(help="By default NAME_report, beside the study file NAME.yml.", metavar="DIR"),
    ] = None,
) -> None:
    """Choose a model for your own cohort, and write a report of what it finds."""
    from diseasecourse.report.build import write_report

    with errors_reported():
        page = write_report(study, out, typer.echo)
    typer.echo(f"The report is at {page}")


class _SeveralYears(TyperCommand):
    """Reads ``--years 1 2`` as ``--years 1 --years 2``, since an option takes just one value."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelt: list[str] = []
        for word in args:
            if spelt[-2:-1] == ["--years"] and re.fullmatch(r"-?[\d.]+", word):
                spelt.append("--years")
            spelt += word.split("=", 1) if word.startswith("--years=") else [word]
        return super().parse_args(ctx, spelt)


@app.command(cls=_SeveralYears)
def forecast(
    fit: Annotated[Path, typer.Argument(help="A fit that a report or fit.save wrote.")],
    data: Annotated[Path, typer.Argument(help="New patients' visits, in the study's columns.")],
    years: Annotated[
        list[float],
        typer.Option(help="Years after each patient's latest measurement.", metavar="N..."),
    ] = [1, 2, 5],  # noqa: B006
    level: Annotated[float, typer.Option(help="The intervals' probability.")] = 0.9,
    out: Annotated[
        Path | None,
        typer.Option(help="A new .html, .csv, .tsv, .xlsx or .parquet file.", metavar="FILE"),
    ] = None,
    study: Annotated[
        Path | None, typer.Option(help="Read the visits as this study file says.", metavar="FILE")
    ] = None,
    subject: Annotated[
        str | None, typer.Option(help="The column of identifiers.", metavar="COLUMN")
    ] = None,
    age: Annotated[str | None, typer.Option(help="The column of ages.", metavar="COLUMN")] = None,
) -> None:
    """Forecast new patients' markers from a saved fit, as a table or as a page for each."""
    from diseasecourse.report import outputs
    from diseasecourse.report.forecast import Patients
    from diseasecourse.report.safe_csv import csv_text

    with errors_reported():
        suffix = outputs.checked_suffix(out) if out else ""
        check_share("--level", level)
        page = suffix in outputs.PAGES
        patients = Patients.read(
            fit, data, years, study_file=study, subject=subject, age=age, events=page
        )
        for note in patients.notes:
            typer.echo(f"Note: {note}", err=True)
        if out is None:
            _print_utf8(csv_text(patients.table(years, level)))
            return
        if page:
            from diseasecourse.report.patients import patients_page

            outputs.write_new(out, patients_page(patients, years, level).encode())
        else:
            outputs.write_new(out, outputs.TABLES[suffix](patients.table(years, level)))
    typer.echo(f"The forecasts are at {out}")


def _print_utf8(text: str) -> None:
    """Print a file's content as UTF-8, which a redirection on Windows would not otherwise be."""
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()

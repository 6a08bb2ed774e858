"""The files of a report: its page, its notebook, its tables, and fits that know their study."""

import json
import os
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from diseasecourse.report.plan import NAMES
from diseasecourse.report.safe_csv import write_csv
from diseasecourse.report.study import StudyFile

if TYPE_CHECKING:
    from diseasecourse.fits.fit import Fit
    from diseasecourse.report.analysis import Analysis
    from diseasecourse.report.answers import Answer
    from diseasecourse.report.table import Table

PAGE, NOTEBOOK = "report.html", "report.ipynb"
TABLES = (
    *("findings", "ordering", "change", "effects", "subtype_delays", "treatment", "hazard_ratios"),
    *("forecast_errors", "account", "markers", "events", "suspect_cells", "models", "checks"),
    *("subtype_choice", "accuracy", "risks", "parameters", "subtypes", "factors", "loadings"),
)
FITS = ("best", *NAMES)
FILES = (PAGE, NOTEBOOK, *(f"tables/{t}.csv" for t in TABLES), *(f"fits/{m}.npz" for m in FITS))

_READING = "reading.json"


def save_results(
    folder: str | Path,
    study: StudyFile,
    analysis: "Analysis | None",
    findings: Sequence["Answer"],
    shown: Sequence["Table"],
) -> None:
    """Write ``tables/*.csv`` and ``fits/*.npz``, given the findings and the page's other tables."""
    from diseasecourse.report.results import files_only  # slow to import

    tables = [*shown, *(answer.table for answer in findings if answer.table)]
    frames = {table.name: table.frame for table in tables if len(table.frame)}
    if analysis:
        rows = [(one.question, " ".join(filter(None, one.paragraphs))) for one in findings]
        frames["findings"] = pd.DataFrame(rows, columns=["question", "answer"])
        frames |= files_only(analysis)
        for key, fit in {"best": analysis.best, **analysis.fits}.items():
            save_fit(fit, study, Path(folder, "fits", f"{key}.npz"))
    for name, frame in frames.items():
        write_csv(frame, Path(folder, "tables", f"{name}.csv"))


def save_fit(fit: "Fit", study: StudyFile, path: Path) -> None:
    """Save a fit, and add to its archive how the study's table is read. No path goes with it."""
    fit.save(path)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(zipfile.ZipInfo(_READING), json.dumps(study.reading() | {"sheet": None}))


def saved_reading(path: Path) -> dict[str, Any]:
    """Return the arguments of ``read_cohort`` in a fit's file; none if ``fit.save`` wrote it."""
    with zipfile.ZipFile(path) as archive:
        return dict(json.loads(archive.read(_READING))) if _READING in archive.namelist() else {}


def seen_from(folder: Path, file: Path) -> str:
    """Return a path to the file that still holds if both are moved together."""
    path = file.parent.resolve() / file.name  # a link to the file is kept
    with suppress(ValueError):  # Windows has no relative path between two drives
        path = Path(os.path.relpath(path, folder.resolve()))
    return path.as_posix()

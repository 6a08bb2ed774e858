"""The files of a report: its page, its notebook, its tables, and fits that know their study."""

import json
import os
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from diseasecourse.report.plan import NAMES
from diseasecourse.report.safe_csv import write_csv
from diseasecourse.report.study import StudyFile

if TYPE_CHECKING:
    from diseasecourse.fits.fit import Fit

PAGE, NOTEBOOK = "report.html", "report.ipynb"
TABLES = (
    *("account", "markers", "convergence", "checks", "parameters", "ordering", "effects"),
    *("self_checks", "loadings", "factors", "accuracy", "comparison"),
    *("subtype_choice", "subtype_ordering", "subtypes"),
)
FILES = (PAGE, NOTEBOOK, *(f"tables/{t}.csv" for t in TABLES), *(f"fits/{m}.npz" for m in NAMES))

_READING = "reading.json"


def save_results(
    folder: str | Path,
    study: StudyFile,
    tables: Mapping[str, pd.DataFrame],
    fits: Mapping[str, "Fit"],
) -> None:
    """Write ``tables/*.csv`` and ``fits/*.npz``."""
    for name, frame in tables.items():
        write_csv(frame, Path(folder, "tables", f"{name}.csv"))
    for key, name in NAMES.items():
        if name in fits:
            save_fit(fits[name], study, Path(folder, "fits", f"{key}.npz"))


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

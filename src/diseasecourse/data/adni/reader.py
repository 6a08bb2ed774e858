"""From any ADNI download to a cohort."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from diseasecourse.cohort import Cohort, Marker
from diseasecourse.data.adni.courses import courses
from diseasecourse.data.adni.merged import read_merged
from diseasecourse.data.adni.raw import marker_tables, one_freesurfer_version, read_raw
from diseasecourse.data.adni.rows import (
    forget_restarted_codes,
    forget_wrong_dates,
    without_withdrawn,
)
from diseasecourse.data.downloads.finding import Date, Download
from diseasecourse.data.downloads.layout import Codes, Columns, Files
from diseasecourse.data.downloads.visits import KEY, align, combine, to_cohort
from diseasecourse.errors import DataError

MARKERS = (
    Marker("MMSE", "down", bounds=(0, 30), modality="cognition", unit="points"),
    Marker("ADAS11", "up", bounds=(0, 70), modality="cognition", unit="points"),
    Marker("CDRSB", "up", bounds=(0, 18), modality="cognition", unit="points"),
    Marker("hippocampus", "down", modality="MRI", unit="fraction of ICV"),
    Marker("ventricles", "up", modality="MRI", unit="fraction of ICV"),
)
TARGETS = ("MMSE", "ADAS11", "CDRSB")
COVARIATES = ("apoe4", "education", "male", "hippocampus_baseline", "ventricles_baseline")
_VISIT_NOTES = ("diagnosis", "visit_code", "years", "phase", "ADAS13")
_VOLUMES = ("hippocampus_mm3", "ventricles_mm3", "whole_brain_mm3", "ICV_mm3")


def read_adni(
    path: str | Path,
    *,
    phases: Sequence[str] | None = None,
    cohorts: Sequence[str] | None = None,
    cutoff: Date | None = None,
    files: Files | None = None,
    columns: Columns | None = None,
    codes: Codes | None = None,
) -> Cohort:
    """Return the cohort in ADNIMERGE, TADPOLE, or a folder of raw tables as CSV or R files.

    The markers are MMSE, ADAS11, CDRSB, and the hippocampus and ventricles as fractions of
    intracranial volume (ICV). The covariates are ``apoe4``, ``education``, ``male``, and the two
    fractions at the baseline scan. A marker or covariate whose table is absent is left out, with a
    notice in the cohort's ``account``. ``subjects`` holds the baseline ``diagnosis`` and the
    ``course``; ``visits`` holds the current ``diagnosis``, ``years`` from baseline, and volumes.

    Args:
        path: A merged table, or a folder. A folder that has both is read from its raw tables if
            none of them is absent.
        phases: Keep visits made in these phases, such as ``["ADNI1", "ADNIGO", "ADNI2"]``.
        cohorts: Keep subjects with these baseline diagnoses: ``CN``, ``MCI``, ``Dementia``.
        cutoff: Keep what is dated up to this day, such as ``"2017-04-30"``.
        files: A file for a table, such as ``{"MMSE": "scores.csv"}``. ``None`` skips the table.
        columns: New names for columns, such as ``{"MMSE": {"MMSCORE": "MMTOTAL"}}``.
        codes: New codes, such as ``{"diagnosis": {"Normal": "CN"}}``. A ``diseasecourse.yml`` in
            the folder can hold these last three arguments.

    Raises:
        DataError: If a required table or column is absent, or a file cannot be read safely.
    """
    download = Download("ADNI", path, cutoff, files=files, columns=columns, codes=codes)
    path, layout, ledger = download.folder, download.layout, download.ledger
    kept_phases = None if phases is None else layout.choose("phase", phases, "phases")
    kept_cohorts = None if cohorts is None else layout.choose("diagnosis", cohorts, "cohorts")
    if path.is_file():
        layout.chosen_files = {"ADNIMERGE": path}

    subjects, rows = read_merged(download) if _use_merged(download) else read_raw(download)
    ledger.note("subjects", "read", "rows", len(subjects))
    subjects, rows = without_withdrawn(subjects, rows, download)
    for option, value, column in ("phases", phases, "phase"), ("cutoff", cutoff, "date"):
        if value is not None and len(rows) and rows[column].isna().all():
            raise DataError(f"{path} gives no {column} for its visits, so leave out {option}.")
    subjects, visits = _add_baseline(subjects, _visits(rows, download))

    if kept_cohorts is not None:
        other = ~subjects["baseline_diagnosis"].isin(kept_cohorts)
        subjects = ledger.drop(subjects, other, "subjects of other cohorts", "subjects")
        other = ~visits["subject"].isin(subjects.index)
        visits = ledger.drop(visits, other, "visits by subjects of other cohorts", "visits")
    if kept_phases is not None:
        other = ~visits["phase"].isin(kept_phases)
        visits = ledger.drop(visits, other, "visits in other phases", "visits")
    subjects = subjects.assign(
        course=courses(subjects["baseline_diagnosis"], visits[~(visits["years"] < 0)])
    )

    cohort = to_cohort(
        subjects,
        visits.reindex(columns=visits.columns.union([*_VISIT_NOTES, *_VOLUMES])),
        download,
        markers=[marker for marker in MARKERS if marker.name in visits],
        covariates=[name for name in COVARIATES if name in subjects],
        subject_annotations=["baseline_diagnosis", "course"],
        visit_annotations=[*_VISIT_NOTES, *_VOLUMES],
    )
    notes = cohort.subjects.rename(columns={"baseline_diagnosis": "diagnosis"})
    return replace(cohort, _subject_notes=notes)


def _use_merged(download: Download) -> bool:
    if not download.has("ADNIMERGE"):
        return False
    needed = [["PTDEMOG"], ["DXSUM"], ["APOERES"], *marker_tables(download).values()]
    present = [any(map(download.has, names)) for names in needed]
    use_raw = all(present) and "ADNIMERGE" not in download.layout.chosen_files
    if use_raw:
        download.ledger.note("ADNIMERGE", "notice", "left unread, as every raw table is there")
    elif any(present):
        what = "read in place of the raw tables beside it; it has no ADNI4 visits"
        download.ledger.note("ADNIMERGE", "notice", what)
    return not use_raw


def _visits(rows: pd.DataFrame, download: Download) -> pd.DataFrame:
    """Return a row a visit. Baseline beats screening, then passed scans, then later updates."""
    rows = forget_wrong_dates(forget_restarted_codes(rows), download)
    rows = rows.assign(order=pd.factorize(rows["table"])[0], doubt=rows.get("doubt", 0.0))
    rows = align(rows.sort_values(["screening", "order", "doubt", "recency"]), download)
    rows = one_freesurfer_version(rows, download)
    scans = rows["table"].isin(download.layout.rules["freesurfer_versions"])
    repeat = rows.duplicated(["table", *KEY])
    download.ledger.drop(rows, repeat, "rows that repeat a visit")
    visits = combine(rows[~(repeat & scans)], download.ledger)  # other repeats may fill gaps
    if download.cutoff is not None:
        undated = visits["date"].isna()
        visits = download.ledger.drop(visits, undated, "visits with no date to test", "visits")
    return visits


def _add_baseline(subjects: pd.DataFrame, visits: pd.DataFrame) -> tuple[pd.DataFrame, ...]:
    """Add what was known at baseline, which a later visit never stands in for."""
    baseline = visits[visits["visit_code"] == "bl"].set_index("subject").reindex(subjects.index)
    screening = subjects.get("screening_diagnosis", baseline["diagnosis"])
    subjects = subjects.assign(
        baseline_diagnosis=baseline["diagnosis"].where(baseline["diagnosis"].notna(), screening),
        **{f"{n}_baseline": baseline[n] for n in ("hippocampus", "ventricles") if n in baseline},
    )
    return subjects, visits.assign(years=visits["age"] - visits["subject"].map(baseline["age"]))

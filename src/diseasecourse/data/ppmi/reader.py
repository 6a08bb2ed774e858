"""From a PPMI download to a cohort."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

import pandas as pd

from diseasecourse.cohort import Cohort, Marker
from diseasecourse.data.downloads.finding import Date, Download
from diseasecourse.data.downloads.layout import Codes, Columns, Files, plain
from diseasecourse.data.downloads.table import Table
from diseasecourse.data.downloads.visits import KEY, align, combine, stack, to_cohort, with_ages
from diseasecourse.data.ppmi import instruments
from diseasecourse.data.ppmi.csf import spinal_fluid
from diseasecourse.data.ppmi.subjects import medication, read_subjects
from diseasecourse.errors import DataError

GROUPS = ("HC", "Prodromal", "GCUN", "GRUN", "SWEDD", "PD", "GCPD", "GRPD")


def read_ppmi(
    folder: str | Path,
    *,
    cohorts: Sequence[str] | None = None,
    cutoff: Date | None = None,
    variability: float = 0,
    tau_worsens: Literal["up", "down"] = "down",
    files: Files | None = None,
    columns: Columns | None = None,
    codes: Codes | None = None,
) -> Cohort:
    """Return the cohort in a folder of PPMI's tables, current or legacy.

    There are up to 73 markers in ten modalities, and one covariate, ``male``. An absent table
    costs its markers, with a notice in the cohort's ``account``. MDS-UPDRS level 4 is merged into
    level 3. ``subjects`` holds ``group``, ``years_to_medication`` from baseline, ``medicated``
    (0 if censored at the last visit) and the first ``rem_score``. ``visits`` holds ``years`` from
    baseline, the ``motor_state`` of Part III, and ``csf_at_limit``.

    Args:
        folder: The download. Subfolders are searched too.
        cohorts: Keep these of ``PD``, ``HC``, ``SWEDD``, ``Prodromal``, the genetic cohorts
            ``GCPD`` and ``GCUN``, and the legacy registry cohorts ``GRPD`` and ``GRUN``.
        cutoff: Keep what is dated up to this day, such as ``"2019-12-31"``. PPMI gives only
            months, which count as their 15th day.
        variability: Leave out an item of the MDS-UPDRS or SCOPA-AUT if less than this share of
            its ratings differ from the commonest one. Wang and Wang screen their items in this
            way, and give no threshold.
        tau_worsens: The direction of both tau markers. Tau is lower in early Parkinson's disease.
        files: A file for a table, such as ``{"MoCA": "moca.csv"}``. ``None`` skips the table.
        columns: New names for columns, such as ``{"MoCA": {"MCATOT": "MOCA_TOTAL"}}``.
        codes: New codes, such as ``{"enrolment": {"Transferred": "enrolled"}}``. A
            ``diseasecourse.yml`` in the folder can hold these last three arguments.

    Raises:
        DataError: If a required table or column is absent, or a file cannot be read safely.
    """
    download = Download("PPMI", folder, cutoff, files=files, columns=columns, codes=codes)
    if not (isinstance(variability, int | float) and 0 <= variability < 1):
        raise DataError(f"variability must be a share from 0 to below 1, not {variability!r}.")
    groups = None if cohorts is None else download.layout.choose("group", cohorts, "cohorts")
    _check_kind(download)
    ledger = download.ledger

    subjects = read_subjects(download)
    if groups is not None:
        other = ~subjects["group"].isin(groups)
        subjects = ledger.drop(subjects, other, "subjects of other cohorts", "subjects")
    rows, markers = _read_instruments(download, tau_worsens)
    rows = ledger.drop(rows, ~rows["subject"].isin(subjects.index), "rows of excluded subjects")
    visits = _visits(align(with_ages(rows, subjects["birth"]), download), download)

    by_subject = visits.groupby("subject")
    baseline = visits[visits["baseline"] == 1].groupby("subject")["age"].first()
    subjects = subjects.assign(
        baseline_age=baseline.reindex(subjects.index).fillna(by_subject["age"].min()),
        rem_score=by_subject["rem_score"].first(),
    )
    subjects = subjects.join(medication(download, subjects, visits))
    years = visits["age"] - visits["subject"].map(subjects["baseline_age"])

    return to_cohort(
        subjects,
        visits.drop(columns="rem_score").assign(years=years),
        download,
        markers=_screened(markers, visits, variability, download),
        covariates=["male"],
        subject_annotations=["group", "years_to_medication", "medicated", "rem_score"],
        visit_annotations=["visit_code", "years", "motor_state", "csf_at_limit"],
    )


def _screened(
    markers: Sequence[Marker], visits: pd.DataFrame, least: float, download: Download
) -> list[Marker]:
    kept = []
    for marker in markers:
        commonest = visits[marker.name].value_counts(normalize=True).max()
        if marker.kind == "ordinal" and 1 - commonest < least:
            why = f"{marker.name} is left out, since {commonest:.1%} of its ratings are the same"
            download.ledger.note(str(marker.modality), "notice", why)
        else:
            kept.append(marker)
    if not kept:
        raise DataError(f"No item varies as much as variability={least} asks; lower it.")
    return kept


def _check_kind(download: Download) -> None:
    folder = download.folder
    curated = any("curateddatacut" in plain(path.name) for path in [folder, *download.paths])
    if curated and not download.has("Status"):
        raise DataError(
            f"{folder} has only PPMI's curated data cut, which gives totals where the model needs "
            "items. Download the separate tables, starting with Participant_Status."
        )
    if folder.is_file():
        raise DataError(f"{folder} is one file; give the folder that holds PPMI's unpacked tables.")


def _read_instruments(
    download: Download, tau_worsens: Literal["up", "down"]
) -> instruments.Measured:
    specs = {name: spec for name, spec in download.layout.tables.items() if "modality" in spec}
    download.require(list(specs))
    readers: dict[str, Callable[[Table], instruments.Measured]] = {
        name: instruments.items if "items" in spec else instruments.scores
        for name, spec in specs.items()
    }
    readers["MDS-UPDRS III"] = instruments.motor_examination
    readers["CSF"] = partial(spinal_fluid, tau_worsens=tau_worsens)
    readers["DaTscan"] = instruments.datscan
    readers["REM sleep"] = instruments.rem_sleep
    results = []
    for name, read in readers.items():
        cost = "marker" if name in specs else "score"
        if table := download.read_optional(name, f"{name} {cost}"):
            results.append(read(table))
    return stack([rows for rows, _ in results]), [m for _, markers in results for m in markers]


def _visits(rows: pd.DataFrame, download: Download) -> pd.DataFrame:
    """Return a row a visit. Values come whole from one examination, never from two states."""
    notes = ["analyte", "csf_at_limit", "motor_state", "rem_score"]
    rows = rows.reindex(columns=rows.columns.union(notes, sort=False))
    # Two visits in one month become one, at which an examination on medication still comes last.
    rows = rows.sort_values("motor_state", key=lambda state: state == "ON", kind="stable")
    same = rows.groupby(KEY)
    rows["baseline"] = (rows["visit_code"] == "BL").groupby(same.ngroup()).transform("any")
    repeat = rows.duplicated(["table", *KEY, "analyte"])
    rows = download.ledger.drop(rows, repeat, "rows that repeat a visit")
    rows = rows.assign(csf_at_limit=rows.groupby(KEY)["csf_at_limit"].transform("max"))
    visits = combine(rows, download.ledger)
    if on_only := (visits["motor_state"] == "ON").sum():
        download.ledger.note("MDS-UPDRS III", "notice", "visits examined only ON", on_only)
    return visits

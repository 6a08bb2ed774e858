"""Who took part in PPMI, and when they started medication."""

import numpy as np
import pandas as pd

from diseasecourse.data.dates import YEAR
from diseasecourse.data.downloads.finding import Download
from diseasecourse.data.downloads.table import Table


def read_subjects(download: Download) -> pd.DataFrame:
    """Return ``group``, ``birth`` and ``male`` of those who enrolled, indexed by subject."""
    ledger = download.ledger
    subjects = _status(download.read("Status")).join(_demographics(download.read("Demographics")))
    ledger.note("subjects", "read", "rows", len(subjects))
    for unwanted, why in [
        (subjects["enrolment"] == "never enrolled", "subjects who never enrolled"),
        (subjects["enrolment"].isna(), "subjects of unknown enrolment status"),
        (subjects["group"].isna(), "subjects of no known cohort"),
        (subjects["birth"].isna(), "subjects with no birth date"),
    ]:
        subjects = ledger.drop(subjects, unwanted[subjects.index], why, "subjects")
    return subjects.drop(columns="enrolment")


def any_flag(table: Table) -> pd.Series:
    """Return whether any of a table's yes-or-no flags is set."""
    flags = [table.coded(flag, "answer") == 1 for flag in table.spec["flags"]]
    return pd.concat(flags, axis=1).any(axis=1)


def _status(table: Table) -> pd.DataFrame:
    table.require(("COHORT", "COHORT_DEFINITION", "ENROLL_CAT"), "ENROLL_STATUS")
    group = table.coded("COHORT", "group")
    for column in ("COHORT_DEFINITION", "ENROLL_CAT"):
        group = group.where(group.notna(), table.coded(column, "group"))
    genetic = group.map(table.layout.rules["genetic"]).where(any_flag(table))
    table.substituted("subjects placed in a genetic cohort by their flags", genetic.notna())
    enrolment = table.coded("ENROLL_STATUS", "enrolment")
    return table.by_subject(group=group.where(genetic.isna(), genetic), enrolment=enrolment)


def _demographics(table: Table) -> pd.DataFrame:
    table.require("BIRTHDT", ("SEX", "GENDER"))
    # The code 1 is a man under SEX and a woman under GENDER.
    male = table.male("SEX") if table.has("SEX") else table.male("GENDER", "legacy_sex")
    return table.by_subject(birth=table.dates("BIRTHDT"), male=male)


def medication(download: Download, subjects: pd.DataFrame, visits: pd.DataFrame) -> pd.DataFrame:
    """Return ``years_to_medication`` from baseline and ``medicated``, indexed by subject.

    A subject with no record is censored at the last visit. One who was medicated by baseline has
    0 years. One whose records have no date has neither value.
    """
    records = _medication_records(download, visits)
    if records is None:
        return pd.DataFrame(np.nan, subjects.index, ["years_to_medication", "medicated"])
    start = records.groupby("subject")["date"].min().reindex(subjects.index)
    undated = start.isna() & subjects.index.isin(records["subject"])
    if download.cutoff is not None:
        start = start.mask(start > download.cutoff)
    last = visits.groupby("subject")["age"].max().reindex(subjects.index)
    years = ((start - subjects["birth"]) / YEAR).fillna(last) - subjects["baseline_age"]
    for what, changed in [
        ("medication before baseline, taken as 0 years", years < 0),
        ("medication with no start date, made missing", undated),
    ]:
        download.ledger.note("subjects", "substituted", what, changed.sum())
    known = pd.DataFrame({"years_to_medication": years.clip(lower=0), "medicated": start.notna()})
    return known.astype(float).mask(undated, axis=0)


def _medication_records(download: Download, visits: pd.DataFrame) -> pd.DataFrame | None:
    if download.has("Medication use") and not download.has("Medication log"):
        use = download.read("Medication use")
        use.require("PDMEDYN")
        use.drop(use.coded("PDMEDYN", "answer") != 1, "rows that record no medication")
        codes = use.text("EVENT_ID").astype(str).str.upper()
        visit = pd.MultiIndex.from_arrays([use.subjects, codes])
        borrowed = visits.groupby(["subject", "visit_code"])["date"].first().reindex(visit)
        dates = use.dates("INFODT").fillna(borrowed.set_axis(use.subjects.index))
        return pd.DataFrame({"subject": use.subjects, "date": dates})
    if log := download.read_optional("Medication log", "time to medication"):
        log.require("STARTDT")
        return pd.DataFrame({"subject": log.subjects, "date": log.dates("STARTDT")})
    return None

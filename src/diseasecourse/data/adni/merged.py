"""ADNIMERGE and TADPOLE: one table, a row a visit."""

import pandas as pd

from diseasecourse.data.adni.rows import education_and_sex, measure, visit_rows, volumes
from diseasecourse.data.dates import YEAR
from diseasecourse.data.downloads.finding import Download


def read_merged(download: Download) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return facts indexed by subject, and the rows of visits."""
    table = download.read("ADNIMERGE")
    table.require("AGE", ("Years_bl", "EXAMDATE"), ("DX", "DX_bl"))
    rows = visit_rows(table)
    subject = rows["subject"]

    for name in ("MMSE", "ADAS11", "CDRSB"):
        table.require(name)
        rows[name] = measure(table, name, name)
    rows["ADAS13"] = measure(table, "ADAS13", "ADAS13")
    rows["diagnosis"] = table.coded("DX", "diagnosis")
    table.optional("DX", "diagnosis after baseline")
    if table.optional("ICV", "MRI marker"):
        regions = {
            name: measure(table, name.title(), name)
            for name in ("hippocampus", "ventricles")
            if table.optional(name.title(), f"{name} marker")
        }
        rows = rows.assign(**volumes(table, regions, measure(table, "ICV", "ICV")))
    rows["whole_brain_mm3"] = measure(table, "WholeBrain", "whole_brain")

    # AGE is the age at baseline, on every row.
    first_date = rows["date"].where(rows["month"] == 0).groupby(subject).transform("max")
    elapsed = (rows["date"] - table.dates("EXAMDATE_bl").fillna(first_date)) / YEAR
    entry_age = table.numbers("AGE", 16, 115).groupby(subject).transform("first")
    years = table.numbers("Years_bl").fillna(elapsed)
    rows["age"] = entry_age + years
    rows.loc[rows["month"].isna() & (years == 0), ["visit_code", "month"]] = "bl", 0.0

    facts = {"screening_diagnosis": table.coded("DX_bl", "diagnosis")}
    if table.optional("APOE4", "apoe4 covariate"):
        facts["apoe4"] = table.numbers("APOE4", 0, 2)
    facts |= education_and_sex(table)
    rows = download.ledger.drop(rows, entry_age.isna(), "rows of subjects with no age")
    return pd.DataFrame(facts).groupby(subject).first(), rows

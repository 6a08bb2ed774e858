"""Four spinal-fluid markers, out of PPMI's long table of every laboratory result."""

from typing import Literal

import numpy as np
import pandas as pd

from diseasecourse.cohort import Marker
from diseasecourse.data.downloads.layout import plain
from diseasecourse.data.downloads.table import Table
from diseasecourse.data.ppmi.instruments import Measured, visit_rows


def spinal_fluid(table: Table, tau_worsens: Literal["up", "down"]) -> Measured:
    """Return a row a result, latest run first, as the natural log of its concentration."""
    table.require("TESTNAME", "TESTVALUE")
    analyte = table.coded("TESTNAME", "analyte", others_expected=True)
    table.drop(analyte.isna(), "results of other tests")
    if table.optional("TYPE", "check of the specimen"):
        specimen = table.coded("TYPE", "specimen", others_expected=True)
        table.drop(specimen.isna() & table.text("TYPE").notna(), "results from other specimens")
    _keep_one_assay(table, analyte)

    text = table.text("TESTVALUE").dropna().astype(str).reindex(table.subjects.index, fill_value="")
    value = table.limits("TESTVALUE")
    table.drop(~(value > 0), "results that are not a positive number")
    rows = visit_rows(table)
    rows = rows.loc[table.recency("RUNDATE")[rows.index].sort_values(kind="stable").index]
    rows["analyte"] = analyte[rows.index]
    rows["csf_at_limit"] = text[rows.index].str.match("[<>≤≥]").astype(float)
    table.substituted("results past the assay's limit, set to it", rows["csf_at_limit"])

    markers = []
    for name in table.layout.codes["analyte"]:
        if (rows["analyte"] == name).any():
            rows[name] = np.log(value[rows.index].where(rows["analyte"] == name))
            worsens = tau_worsens if name.endswith("tau") else "down"
            markers.append(Marker(name, worsens, modality="CSF", unit="log concentration"))
        else:
            table.ledger.note(table.name, "notice", f"no results, so there is no {name} marker")
    return rows, markers


def _keep_one_assay(table: Table, analyte: pd.Series) -> None:
    """Keep, for each analyte, the pooled projects or else the largest, in its commonest unit."""
    table.optional("PROJECTID", "check that results share an assay")
    project = table.text("PROJECTID").map(plain).astype(object)
    pooled = project.isin([plain(number) for number in table.layout.rules["pooled_projects"]])
    has_pooled = pooled.groupby(analyte[pooled.index]).transform("any")
    largest = project == _commonest(project, analyte)
    table.drop(~pooled.where(has_pooled, largest).astype(bool), "results of another assay")
    units = table.text("UNITS").dropna().map(plain)
    other = units != _commonest(units, analyte)
    table.drop(other.reindex(table.subjects.index, fill_value=False), "results in another unit")


def _commonest(values: pd.Series, analyte: pd.Series) -> pd.Series:
    groups = analyte[values.index]
    return groups.map({name: part.mode().iloc[0] for name, part in values.groupby(groups)})

"""PPMI's rating scales, cognitive tests and scans, each as rows of visits and their markers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from diseasecourse.cohort import Marker
from diseasecourse.data.downloads.table import Table
from diseasecourse.data.ppmi.subjects import any_flag

Measured = tuple[pd.DataFrame, list[Marker]]

# What each special code scores, and how the account describes that.
_RESCORED: dict[object, tuple[float, str]] = {
    4: (3, "items at level 4, merged into 3"),
    "catheter": (3, "items coded 9 (catheter), scored 3"),
    "unable to rate": (np.nan, "items that could not be rated, made missing"),
}


def visit_rows(table: Table, *dates: str) -> pd.DataFrame:
    """Return who and when each row is about, latest update first."""
    table.require("EVENT_ID")
    rows = pd.DataFrame(
        {
            "table": table.name,
            "subject": table.subjects,
            "visit_code": table.text("EVENT_ID").map(str.upper, na_action="ignore").astype(object),
            "date": table.dates(*dates, "INFODT"),
        }
    )
    return rows.loc[table.recency("LAST_UPDATE").sort_values(kind="stable").index]


def _measured_rows(table: Table, values: dict[str, pd.Series], *dates: str) -> pd.DataFrame:
    """Return the rows that have a value, fullest first."""
    rows = visit_rows(table, *dates).join(pd.DataFrame(values))
    gaps = rows[list(values)].isna().sum(axis=1).sort_values(kind="stable")
    return table.ledger.drop(rows.loc[gaps.index], gaps == len(values), "rows with no usable value")


def _available(table: Table, markers: dict[str, Sequence[str]]) -> list[str]:
    """Return the markers whose columns are all there. A table that gives none is refused."""
    if not any(table.has(*columns) for columns in markers.values()):
        table.require(*next(iter(markers.values())))
    return [
        name
        for name, columns in markers.items()
        if all(table.optional(column, f"{name} marker") for column in columns)
    ]


def items(table: Table) -> Measured:
    """Return a rating scale's items on levels 0 to 3."""
    modality, values = table.spec["modality"], {}
    for item in _available(table, {item: [item] for item in table.spec["items"]}):
        codes = table.coded(item, modality)
        for code, (score, what) in _RESCORED.items():
            special = codes == code
            table.substituted(what, special)
            codes[special] = score
        values[item] = codes.astype(float)
    return _measured_rows(table, values), [
        Marker(item, "up", kind="ordinal", levels=range(4), modality=modality) for item in values
    ]


def motor_examination(table: Table) -> Measured:
    """Return Part III's items. Examinations untreated or off medication come first."""
    rows, markers = items(table)
    state = table.coded("PDSTATE", "state")
    for other in table.coded("ON_OFF_DOSE", "state"), table.coded("PAG_NAME", "form"):
        state = state.where(state.notna(), other)
    untreated = (table.coded("PDTRTMNT", "answer") == 0) | (table.numbers("PD_MED_USE") == 0)
    state = state.where(state.isin(["ON", "OFF"]), "unknown")
    rows = rows.assign(motor_state=state.mask(untreated & (state != "ON"), "untreated"))
    order = {"untreated": 0, "OFF": 0, "unknown": 1, "ON": 2}
    return rows.sort_values("motor_state", key=lambda s: s.map(order), kind="stable"), markers


def scores(table: Table) -> Measured:
    """Return a test's scores. A sum needs every one of its parts."""
    spec = table.spec
    chosen = {name: spec["scores"][name] for name in _available(table, spec["scores"])}
    highest = {column: top for parts in chosen.values() for column, top in parts.items()}
    cells = pd.DataFrame({column: table.numbers(column, 0, top) for column, top in highest.items()})
    values, markers = {}, []
    for name, parts in chosen.items():
        values[name] = cells[list(parts)].sum(axis=1, skipna=False)
        partial = values[name].isna() & cells[list(parts)].notna().any(axis=1)
        table.substituted(f"{name} with a part missing, made missing", partial)
        bounds = (0, sum(parts.values()))
        markers += [
            Marker(name, "down", bounds=bounds, modality=spec["modality"], unit=spec["unit"])
        ]
    return _measured_rows(table, values), markers


def datscan(table: Table) -> Measured:
    """Return the four striatal binding ratios, which may be negative."""
    rules = table.layout.rules
    names = _available(table, {name: [c] for name, c in rules["binding_ratios"].items()})
    if table.has("DATSCAN_ANALYZED"):
        table.drop(table.coded("DATSCAN_ANALYZED", "answer") != 1, "scans not analysed")
    ligand = table.text("DATSCAN_LIGAND").astype(str).str.upper()
    table.drop(ligand.str.contains(rules["excluded_ligand"]), "scans with another ligand")
    values = {name: table.numbers(rules["binding_ratios"][name]) for name in names}
    rows = _measured_rows(table, values, "DATSCAN_DATE")
    return rows, [Marker(name, "down", modality="DaTscan", unit="binding ratio") for name in names]


def rem_sleep(table: Table) -> Measured:
    """Return the REM-sleep score: twelve answers, and a point for any neurological condition."""
    questions = table.spec["columns"]
    table.require(*questions)
    answers = pd.concat([table.coded(q, "answer").astype(float) for q in questions], axis=1)
    score = answers.sum(axis=1, skipna=False) + any_flag(table)
    return _measured_rows(table, {"rem_score": score}), []

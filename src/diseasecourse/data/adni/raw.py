"""ADNI's separate tables, the only layout that has ADNI4."""

import pandas as pd

from diseasecourse.data.adni.rows import education_and_sex, measure, visit_rows, volumes
from diseasecourse.data.downloads.finding import Download
from diseasecourse.data.downloads.table import Table
from diseasecourse.data.downloads.visits import stack, with_ages


def marker_tables(download: Download) -> dict[str, list[str]]:
    """Return the tables that can supply each marker or modality."""
    return {
        "ADAS11": ["ADAS", "ADASSCORES"],
        "MMSE": ["MMSE"],
        "CDRSB": ["CDR"],
        "MRI": download.layout.rules["freesurfer_versions"],
    }


def read_raw(download: Download) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return facts indexed by subject, and the rows of visits."""
    sources = marker_tables(download)
    download.require(["PTDEMOG", "ADNIMERGE"])
    download.require([name for names in sources.values() for name in names])
    subjects = _demographics(download.read("PTDEMOG"))
    if genotypes := download.read_optional("APOERES", "apoe4 covariate"):
        subjects["apoe4"] = _apoe4(genotypes)

    tables = [_diagnoses(download.read("DXSUM"))]
    readers = {"ADAS11": _adas, "MMSE": _mmse, "CDRSB": _cdr, "MRI": _scans}
    for marker, names in sources.items():
        for name in list(filter(download.has, names)) or names[:1]:
            if table := download.read_optional(name, f"{marker} marker"):
                tables.append(readers[marker](table))
    birth = subjects.pop("birth")
    rows = with_ages(stack(tables), birth)
    undated = ~rows["subject"].isin(birth.dropna().index)
    return subjects, download.ledger.drop(rows, undated, "rows of subjects with no birth date")


def one_freesurfer_version(rows: pd.DataFrame, download: Download) -> pd.DataFrame:
    """Keep one version a subject: that with a baseline scan, then most scans, then the newest."""
    versions = download.layout.rules["freesurfer_versions"]
    scan = rows["table"].isin(versions)
    newness = {name: -rank for rank, name in enumerate(versions)}
    merits = (
        rows[scan]
        .assign(baseline=rows["visit_code"] == "bl", newness=rows["table"].map(newness))
        .groupby(["subject", "table"])
        .agg(baseline=("baseline", "any"), scans=("age", "nunique"), newness=("newness", "first"))
    )
    ranked = merits.sort_values(["baseline", "scans", "newness"]).reset_index()
    best = ranked.groupby("subject")["table"].last()
    other = scan & (rows["table"] != rows["subject"].map(best))
    return download.ledger.drop(rows, other, "scans from a subject's other FreeSurfer versions")


def _demographics(table: Table) -> pd.DataFrame:
    table.require(("PTDOB", "PTDOBYY"))
    year = table.text("PTDOBYY").astype("string").str.extract(r"\b((?:19|20)\d\d)\b")[0]
    facts = {
        "birth": table.dates("PTDOB"),
        "year": year.astype(float),
        "month": table.numbers("PTDOBMM", 1, 12),
    }
    subjects = table.by_subject(**facts, **education_and_sex(table))

    year, month = subjects.pop("year"), subjects.pop("month")
    undated = subjects["birth"].isna() & year.notna()
    table.substituted("births with no month, taken as 1 July", undated & month.isna())
    parts = pd.DataFrame({"year": year, "month": month.fillna(7), "day": 1 + 14 * month.notna()})
    subjects["birth"] = subjects["birth"].fillna(pd.to_datetime(parts[undated], errors="coerce"))
    return subjects


def _apoe4(table: Table) -> pd.Series:
    if not table.has("APGEN1", "APGEN2"):
        table.require("GENOTYPE")
    first, second = (table.numbers(column, 2, 4) for column in ("APGEN1", "APGEN2"))
    older = ((first == 4).astype(float) + (second == 4)).where(first.notna() & second.notna())
    counts = table.coded("GENOTYPE", "apoe4").astype(float).fillna(older)
    return table.by_subject(apoe4=counts)["apoe4"]


def _dated_rows(table: Table) -> pd.DataFrame:
    table.optional("EXAMDATE" if table.has("EXAMDATE") else "VISDATE", "date of its own")
    return visit_rows(table)


def _with_values(table: Table, rows: pd.DataFrame, **values: pd.Series) -> pd.DataFrame:
    empty = pd.DataFrame(values).isna().all(axis=1)
    return table.ledger.drop(rows.assign(**values), empty, "rows with no usable value")


def _diagnoses(table: Table) -> pd.DataFrame:
    table.require(("DIAGNOSIS", "DXCURREN", "DXCHANGE"))
    rows = _dated_rows(table)
    diagnosis = table.coded("DIAGNOSIS", "diagnosis")
    for column, codebook in ("DXCURREN", "diagnosis"), ("DXCHANGE", "diagnosis_change"):
        diagnosis = diagnosis.where(diagnosis.notna(), table.coded(column, codebook))
    return _with_values(table, rows, diagnosis=diagnosis)


def _adas(table: Table) -> pd.DataFrame:
    table.require("TOTSCORE")
    rows = _dated_rows(table)
    short, long = measure(table, "TOTSCORE", "ADAS11"), measure(table, "TOTAL13", "ADAS13")
    return _with_values(table, rows, ADAS11=short, ADAS13=long)


def _mmse(table: Table) -> pd.DataFrame:
    table.require("MMSCORE")
    rows = _dated_rows(table)
    return _with_values(table, rows, MMSE=measure(table, "MMSCORE", "MMSE"))


def _cdr(table: Table) -> pd.DataFrame:
    boxes = table.layout.rules["cdr_boxes"]
    if not table.has(*boxes):
        table.require("CDRSB")
    rows = _dated_rows(table)
    recorded, summed = measure(table, "CDRSB", "CDRSB"), table.total(boxes, high=3)
    table.substituted("CDRSB summed from its six boxes", recorded.isna() & summed.notna())
    return _with_values(table, rows, CDRSB=recorded.fillna(summed))


def _scans(table: Table) -> pd.DataFrame:
    rules = table.layout.rules
    table.require("ST10CV")
    quality = table.coded("OVERALLQC", "quality")
    table.drop(quality == "fail", "scans that failed quality control")
    rows = _dated_rows(table)
    unreviewed = table.coded("STATUS", "review") == "partial"
    if unreviewed.any():
        table.ledger.note(table.name, "notice", "scans not yet reviewed", unreviewed.sum())
    rows["doubt"] = (quality[rows.index] != "pass").astype(float) + unreviewed

    regions = {}
    for name, region in rules["regions"].items():
        table.require(*region["parts"])
        volume = table.within(table.total(region["parts"]), name, *rules["ranges"][name])
        checks = pd.concat([table.coded(check, "quality") for check in region["quality"]], axis=1)
        failed = (checks == "fail").any(axis=1) & volume.notna()
        table.substituted(f"{name} that failed quality control, made missing", failed)
        regions[name] = volume.mask(failed)
    rows = rows.assign(**volumes(table, regions, measure(table, "ST10CV", "ICV")))
    return _with_values(table, rows, **{name: rows[name] for name in regions})

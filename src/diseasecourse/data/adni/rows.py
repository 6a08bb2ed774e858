"""What every ADNI table of visits has in common: codes, dates, phases and brain volumes."""

import pandas as pd

from diseasecourse.data.downloads.finding import Download
from diseasecourse.data.downloads.table import Table


def visit_rows(table: Table) -> pd.DataFrame:
    """Return who and when each row is about, after dropping failed screenings from the table.

    Screening is folded into baseline. A code that is no month from baseline becomes missing, since
    its meaning depends on the phase; such rows are placed by date.
    """
    table.require(("VISCODE2", "VISCODE"))
    translated = table.text("VISCODE2").notna()
    named = table.coded("VISCODE2", "visit", others_expected=True).where(
        translated, table.coded("VISCODE", "visit", others_expected=True)
    )
    code = table.text("VISCODE2").where(translated, table.text("VISCODE")).astype("string")
    month = code.str.extract(r"(?i)^(?:4_)?m(\d{1,3})$")[0].astype(float)
    month = month.mask(named.isin(["bl", "screening"]), 0)
    table.drop(named == "failed", "rows of a failed screening")
    kept = table.subjects.index
    table.substituted("screening rows folded into baseline", named == "screening")
    labels = {m: f"m{m:02.0f}" if m else "bl" for m in month.dropna().unique()}
    return pd.DataFrame(
        {
            "table": table.name,
            "subject": table.subjects,
            "visit_code": month[kept].map(labels).astype(object),
            "month": month[kept],
            "restarts": code[kept].str.startswith("4_", na=False).astype(float),
            "screening": (named == "screening")[kept],
            "date": table.dates("VISDATE", "EXAMDATE"),
            "phase": table.coded("PHASE", "phase"),
            "recency": table.recency("update_stamp"),
        }
    )


def measure(table: Table, column: str, name: str) -> pd.Series:
    """Return a column that holds the named quantity, less impossible values."""
    return table.numbers(column, *table.layout.rules["ranges"][name])


def volumes(table: Table, regions: dict[str, pd.Series], icv: pd.Series) -> dict[str, pd.Series]:
    """Return each region in mm³, and as a fraction of the same scan's intracranial volume."""
    columns = {"ICV_mm3": icv}
    for name, volume in regions.items():
        table.substituted(f"{name} without a usable ICV, made missing", volume.notna() & icv.isna())
        columns |= {name: volume / icv, f"{name}_mm3": volume}
    return columns


def education_and_sex(table: Table) -> dict[str, pd.Series]:
    """Return those of the covariates ``education`` and ``male`` that the table has."""
    facts = {}
    if table.optional("PTEDUCAT", "education covariate"):
        facts["education"] = measure(table, "PTEDUCAT", "education")
    if table.optional("PTGENDER", "sex covariate"):
        facts["male"] = table.male("PTGENDER")
    return facts


def without_withdrawn(
    subjects: pd.DataFrame, rows: pd.DataFrame, download: Download
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the subjects and rows, less those of anyone whom a table shows to be withdrawn."""
    pattern, why = download.layout.rules["withdrawn"], "subjects whom ADNI withdrew"
    found = [
        table.subjects[table.text("PTID").astype(str).str.fullmatch(pattern, case=False)]
        for table in download.tables
    ]
    gone, drop = set().union(*found), download.ledger.drop
    subjects = drop(subjects, subjects.index.to_series().isin(gone), why, "subjects")
    return subjects, drop(rows, rows["subject"].isin(gone), f"rows of {why}")


def forget_restarted_codes(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the rows without ADNI4's own codes, where a participant began in an earlier phase.

    For them ``4_m12`` counts from their return, and not from baseline.
    """
    own, ages = rows["restarts"] == 1, rows["age"]
    began = ages.where(own & (rows["month"] == 0)).groupby(rows["subject"]).transform("min")
    returned = ages.groupby(rows["subject"]).transform("min") < began - 1
    lost = own & (returned | (began.isna() & (rows["month"] > 0)))
    return rows.assign(
        visit_code=rows["visit_code"].mask(lost),
        month=rows["month"].mask(lost),
        screening=rows["screening"].mask(lost, False),
    )


def forget_wrong_dates(rows: pd.DataFrame, download: Download) -> pd.DataFrame:
    """Return the rows without dates that the subject's other visits rule out.

    Each coded row implies an age at baseline. One that is years from the subject's usual answer is
    wrong, and so is a follow-up visit dated before baseline. It may be the code that is wrong, so
    such a row is excluded if its table has a sound row for that visit.
    """
    subject = rows["subject"]
    implied = rows["age"] - rows["month"] / 12
    by_subject = implied.groupby(subject)
    earliest = implied[rows["month"].sort_values(kind="stable").index].groupby(subject).first()
    usual = by_subject.transform("median").where(
        by_subject.transform("count") > 2, subject.map(earliest)
    )
    wrong = (implied - usual).abs() > download.layout.rules["misdated_years"]
    baseline = rows["age"].where((rows["month"] == 0) & ~wrong).groupby(subject).transform("min")
    wrong |= (rows["month"] > 0) & (rows["age"] < baseline)
    visit = ["table", "subject", "visit_code"]
    sound = rows.assign(sound=rows["age"].notna() & ~wrong).groupby(visit, dropna=False)["sound"]
    rival = wrong & sound.transform("any")
    rows = download.ledger.drop(rows, rival, "rows dated years from another with their visit code")
    wrong = wrong[~rival]
    what = "dates that contradict the subject's other visits, made missing"
    download.ledger.note_rows(rows, wrong, "substituted", what)
    return rows.assign(age=rows["age"].mask(wrong), date=rows["date"].mask(wrong))

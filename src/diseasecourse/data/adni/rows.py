"""What every ADNI table of visits has in common: codes, dates, phases and brain volumes."""

import pandas as pd

from diseasecourse.data.downloads.finding import Download
from diseasecourse.data.downloads.table import Table


def visit_rows(table: Table) -> pd.DataFrame:
    """Return who and when each row is about, after dropping failed screenings from the table.

    Screening is folded into baseline. A code that is no month from baseline becomes missing, since
    its meaning depends on the phase; such rows are placed by date.
    """
    table.require("VISCODE2", "VISCODE")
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


def forget_wrong_dates(rows: pd.DataFrame, download: Download) -> pd.DataFrame:
    """Return the rows without dates that the subject's other visits rule out.

    Each coded row implies an age at baseline. One that is years from the subject's usual answer is
    wrong, and so is a follow-up visit dated before baseline.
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
    what = "dates that contradict the subject's other visits, made missing"
    download.ledger.note_rows(rows, wrong, "substituted", what)
    return rows.assign(age=rows["age"].mask(wrong), date=rows["date"].mask(wrong))

"""From the rows of many tables to one row a visit, and so to a cohort.

Rows have the columns ``table``, ``subject``, ``visit_code``, ``date`` and ``age``, then values.
Wherever rows compete, the earlier row wins, so a reader sorts them by preference first.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from diseasecourse.cohort import Cohort
from diseasecourse.data.dates import DAYS_A_YEAR, YEAR
from diseasecourse.data.downloads.finding import Download
from diseasecourse.data.downloads.ledger import Ledger
from diseasecourse.errors import DataError

KEY = ["subject", "age"]
_ADULT = (16, 115)


def stack(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Return the tables' rows end to end."""
    columns = list(dict.fromkeys(name for table in tables for name in table))
    types: dict[str, Any] = {name: table[name].dtype for table in tables for name in table}
    whole = {
        name: float for name, kind in types.items() if kind.kind in "iub" and name != "subject"
    }
    filled = [table.reindex(columns=columns).astype(types | whole) for table in tables]
    return pd.concat([table for table in filled if len(table)] or filled[:1], ignore_index=True)


def with_ages(rows: pd.DataFrame, birth: pd.Series) -> pd.DataFrame:
    """Return the rows with an age from each one's date, given birth dates indexed by subject."""
    born = birth.reindex(rows["subject"]).set_axis(rows.index)
    return rows.assign(age=(rows["date"] - born) / YEAR)


def align(rows: pd.DataFrame, download: Download) -> pd.DataFrame:
    """Return the rows up to the cut-off, with one age for each visit: that of its first dated row.

    A row with no visit code, or dated far from the rest of its visit, joins the nearest visit if
    that is close, and otherwise is a visit of its own. Such a row gives way to the others. Rows
    marked in a ``screening`` column may come any time before their visit.
    """
    near, apart = (download.layout.rules[key] / DAYS_A_YEAR for key in ("near_days", "apart_days"))
    ledger = download.ledger
    if download.cutoff is not None:
        rows = ledger.drop(rows, rows["date"] > download.cutoff, "rows after the cut-off date")
    impossible = rows["age"].notna() & ~rows["age"].between(*_ADULT)
    rows = ledger.drop(rows, impossible, "rows at an impossible age")
    ages, early = rows["age"], rows.get("screening", pd.Series(0, rows.index)) == 1
    visit = rows.groupby(["subject", "visit_code"], dropna=False).ngroup()
    stray = (ages - ages.mask(early).groupby(visit).transform("median")).abs() > apart
    visit_age = ages.mask(stray | early).groupby(visit).transform("first")
    visit_age = visit_age.fillna(ages.groupby(visit).transform("first"))
    far = (ages - visit_age > apart) | ((visit_age - ages > apart) & ~early)
    visit_age = visit_age.mask(far | rows["visit_code"].isna())
    loose = visit_age.isna() & ages.notna()
    if loose.any():
        coded = rows[["subject"]].assign(age=visit_age).dropna()
        visit_age = visit_age.fillna(_nearest(rows.loc[loose, KEY], coded, near))
    for what, changed in [
        ("rows placed by date, not by visit code", loose),
        ("dates borrowed from the same visit", ages.isna() & visit_age.notna()),
    ]:
        ledger.note_rows(rows, changed, "substituted", what)
    rows = rows.assign(age=visit_age, visit_code=rows["visit_code"].mask(loose))
    rows = rows.iloc[np.argsort(loose.to_numpy(), kind="stable")]
    return ledger.drop(rows, rows["age"].isna(), "rows with no usable date")


def _nearest(loose: pd.DataFrame, coded: pd.DataFrame, near: float) -> pd.Series:
    """Return the age of the coded visit near each row, or else of the first row near it."""
    placed = pd.merge_asof(
        loose.reset_index(names="row").sort_values("age"),
        coded.assign(visit_age=coded["age"]).sort_values("age"),
        on="age",
        by="subject",
        direction="nearest",
        tolerance=near,
    ).set_index("row")
    alone = placed[placed["visit_age"].isna()].sort_values(KEY)
    cluster = (~(alone.groupby("subject")["age"].diff() <= near)).cumsum()
    return placed["visit_age"].fillna(alone["age"].groupby(cluster).transform("first"))


def combine(rows: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """Return a row a visit from aligned rows, with the first value given for each column."""
    visits = rows.drop(columns="table").groupby(KEY).first().copy().reset_index()
    ledger.note("visits", "read", "rows", len(visits))
    return visits


def to_cohort(
    subjects: pd.DataFrame, visits: pd.DataFrame, download: Download, **roles: Any
) -> Cohort:
    """Return the cohort of the visits with a measurement, refusing a read that kept nothing.

    ``roles`` give ``Cohort.from_frame`` the markers, covariates and annotations.
    """
    ledger = download.ledger
    unmeasured = visits[[marker.name for marker in roles["markers"]]].isna().all(axis=1)
    visits = ledger.drop(visits, unmeasured, "visits with no marker measured", "visits")
    unseen = ~subjects.index.to_series().isin(visits["subject"])
    subjects = ledger.drop(subjects, unseen, "subjects with no visit left", "subjects")
    if subjects.empty:
        raise DataError(
            f"No {download.layout.study} visit is left from {download.folder}. "
            f"Lost: {ledger.losses()}. Check the files and any restrictions."
        )
    frame, study = visits.join(subjects, on="subject"), download.layout.study
    return Cohort.from_frame(
        frame, subject="subject", age="age", source=study, account=ledger.account(), **roles
    )

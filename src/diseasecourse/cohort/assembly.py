"""The steps by which ``Cohort.from_frame`` makes tables of subjects and of visits from rows.

``ids`` is the subject of each row. Rows are in order of age, so a subject's first is the earliest.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from diseasecourse.cohort import validation
from diseasecourse.errors import DataError
from diseasecourse.limits import check_subjects


def identified(frame: pd.DataFrame, subject: str) -> pd.DataFrame:
    """Return the rows that name a subject. The others must be empty."""
    frame = frame.reset_index(drop=True)
    ids = validation.trimmed(frame[subject])
    orphans = frame[ids.isna()].apply(validation.trimmed).notna().any(axis=1)
    if orphans.any():
        raise DataError(
            f"Data row {orphans.idxmax() + 1} has values but no {subject!r}; "
            "fill in the identifier or remove the row."
        )
    ids = ids.dropna().infer_objects()
    if ids.empty:
        raise DataError("The table has no rows of data.")
    if ids.dtype == object:
        ids = ids.astype(str).astype(object)
        _refuse_two_spellings(subject, ids)
    elif ids.dtype.kind in "fiu" and (ids % 1 == 0).all() and ids.abs().max() < 2**63:
        ids = ids.astype("int64")
    rows = frame.loc[ids.index].copy()
    rows[subject] = ids
    return rows


def _refuse_two_spellings(name: str, ids: pd.Series) -> None:
    """Refuse 7.0 beside "7", which joining two tables leaves, and which would split a subject."""
    labels = pd.Series(ids.unique())
    whole = labels.str.extract(r"^(-?\d+)\.0+$")[0]
    for index in labels.index[whole.isin(labels)]:
        raise DataError(
            f"Column {name!r} has both {labels[index]!r} and {whole[index]!r}. If they are one "
            "subject, write the identifier in one way; if they are two, rename one."
        )


def sorted_subjects(ids: pd.Series) -> pd.Index:
    """Return the distinct identifiers in order, as numbers where they are numbers."""
    subjects = pd.Index(ids.unique(), name="subject")
    check_subjects(len(subjects))
    subjects = subjects.sort_values()
    return subjects[np.argsort(pd.to_numeric(subjects, errors="coerce").to_numpy(), kind="stable")]


def merge_repeats(visits: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Return a row a subject and age, merging rows that agree on the named columns."""
    key = ["subject", "age"]
    repeated = visits.duplicated(key, keep=False)
    if not repeated.any():
        return visits
    groups = visits[repeated].groupby(key, sort=False)
    clashes = groups[list(names)].nunique().stack()
    if (clashes > 1).any():
        subject, age, name = clashes[clashes > 1].index.tolist()[0]
        raise DataError(
            f"Subject {subject!r} has two rows at age {age:g} that disagree on {name!r}; "
            "merge them or remove one. If they are two visits, give ages more exactly."
        )
    merged = groups.first().reset_index()
    return (
        pd.concat([visits[~repeated], merged], ignore_index=True) if (~repeated).any() else merged
    )


def covariates(
    rows: pd.DataFrame, ids: pd.Series, names: Sequence[str], baseline: Sequence[str]
) -> pd.DataFrame:
    """Return a row a subject: each covariate's one value, or its earliest if in ``baseline``."""
    remedy = "a covariate is fixed, so correct it or list it in baseline_covariates"
    facts = {}
    for name in names:
        column = validation.covariate(rows[name], ids)
        if name in baseline:
            facts[name] = column.groupby(ids, sort=False).first()
        else:
            facts[name] = validation.one_per_subject(column, ids, remedy)
    return pd.DataFrame(facts)


def first_known(
    columns: pd.DataFrame, ids: pd.Series, ages: pd.Series, visits: pd.DataFrame
) -> pd.DataFrame:
    """Return a row a subject: how many of their visits came before each column had a value."""
    counts = {}
    for name, column in columns.items():
        known_at = ages[validation.trimmed(column).notna()].groupby(ids, sort=False).min()
        earlier = visits["age"] < visits["subject"].map(known_at)
        counts[name] = earlier.groupby(visits["subject"], sort=False).sum()
    return pd.DataFrame(counts)

"""The times for which forecasts are wanted, and the rows of the answer."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from diseasecourse.cohort import validation
from diseasecourse.cohort.cohort import Cohort
from diseasecourse.errors import DataError


def dated(history: Cohort, at: pd.DataFrame) -> pd.DataFrame:
    """Return subject and age, from a frame that has those, or has ``years`` in place of age.

    Years count from the subject's latest measurement or, if they have none, their latest visit.
    """
    relative = isinstance(at, pd.DataFrame) and "years" in at and "age" not in at
    time = "years" if relative else "age"
    validation.require_columns(at, ["subject", time], "the frame `at`")
    at = at[["subject", time]].reset_index(drop=True)
    times = validation.numbers(at[time], at["subject"])
    complaint = f"each forecast needs {'its years' if relative else 'an age'}"
    validation.refuse_first(times.isna(), times, at["subject"], complaint)
    if not relative:
        return at.assign(age=at["age"] if at["age"].dtype.kind in "iuf" else times)
    start = latest_ages(history).to_numpy()[history.locate(at["subject"])]
    for subject in at["subject"][pd.isna(start)].tolist():
        raise DataError(f"Subject {subject!r} has no visit to count years from; give an age.")
    return at.assign(years=times, age=start + times)


def latest_ages(history: Cohort) -> pd.Series:
    """Return each subject's age at their latest measurement, or else at their latest visit."""
    measured, seen = (
        rows.groupby("subject")["age"].max().reindex(history.subject_ids)
        for rows in (history.to_long(), history.visits)
    )
    return measured.fillna(seen)


def crossed(at: pd.DataFrame, **columns: Sequence[Any]) -> pd.DataFrame:
    """Return the rows of :func:`dated`, crossed with each of the columns in turn."""
    for name, values in columns.items():
        at = at.merge(pd.DataFrame({name: list(values)}), how="cross")
    return at

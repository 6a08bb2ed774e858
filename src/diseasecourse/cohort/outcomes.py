"""When each subject's follow-up began and ended, and how it ended.

``ids`` is the subject of each row. Results are indexed by subject.
"""

import pandas as pd

from diseasecourse.cohort import validation
from diseasecourse.cohort.coding import UNNAMED
from diseasecourse.cohort.validation import refuse_first

#: Years, which cover ages that were rounded, or dates that give only the month.
GRACE = 1 / 12


def entry(column: pd.Series, ids: pd.Series, first_age: pd.Series) -> pd.Series:
    """Return the ages at entry, given the age of each subject's first measurement."""
    ages = _by_subject(column, ids, first_age.index)
    complaint = "entry is an age no later than the first measurement"
    refuse_first(ages > first_age + GRACE, ages, ages.index.to_series(), complaint)
    return ages


def follow_up(
    end: pd.Series, event: pd.Series, cause: pd.Series | None, ids: pd.Series, subjects: pd.Index
) -> pd.DataFrame:
    """Return ``end`` and ``event``, and ``cause`` if it is known."""
    ends, events = _by_subject(end, ids, subjects), _by_subject(event, ids, subjects)
    other, who = events.notna() & ~events.isin([0, 1]), subjects.to_series()
    refuse_first(other, events, who, "use 1 for the event, else 0, or list events in causes")
    refuse_first(ends.notna() & events.isna(), events, who, "use 1 for the event, else 0")
    refuse_first(ends.isna() & (events == 1), ends, who, "give the age at the event")
    table = pd.DataFrame({"end": ends, "event": events})
    return table if cause is None else table.assign(cause=cause.groupby(ids, sort=False).first())


def causes_of(follow_up: pd.DataFrame) -> pd.Series:
    """Return the name of each subject's event, which is missing if they had none."""
    names = follow_up.get("cause", pd.Series(UNNAMED, follow_up.index))
    return names.where(follow_up["event"] == 1)


def refuse_early_ends(
    follow_up: pd.DataFrame,
    name: str | None,
    seen: pd.DataFrame,
    entered: pd.Series | None,
    diagnoses: frozenset[str],
) -> None:
    """Refuse ends that come too soon, given the ``min`` and ``max`` age of measurements.

    Visits may go on after a diagnosis, or after it was last looked for. A few subjects may even
    have had it before they entered, but if most did, the column cannot hold ages.
    """
    ends, cause = follow_up["end"].rename(name), causes_of(follow_up)
    final, subjects = cause.notna() & ~cause.isin(diagnoses), ends.index.to_series()
    complaint = (
        "follow-up must end at an age after the last measurement, unless the event is a "
        "diagnosis after which visits go on; for that, set terminal to false"
    )
    refuse_first(
        (ends < seen["max"] - GRACE) & (final | (not diagnoses)), ends, subjects, complaint
    )
    before = ends < (seen["min"] if entered is None else entered.fillna(seen["min"])) - GRACE
    if diagnoses and before.sum() <= max(ends.count() / 2, 1):
        before &= final
    refuse_first(before, ends, subjects, "follow-up must end at an age after entry")


def _by_subject(column: pd.Series, ids: pd.Series, subjects: pd.Index) -> pd.Series:
    values = validation.numbers(column, ids)
    return validation.one_per_subject(values, ids, "give one a subject").reindex(subjects)

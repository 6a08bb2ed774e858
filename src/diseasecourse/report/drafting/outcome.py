"""Guessing which columns say how follow-up began and ended, and who was treated."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from diseasecourse.cohort.coding import CENSORING, spelling
from diseasecourse.cohort.outcomes import GRACE
from diseasecourse.data.tables.words import NO_ANSWER
from diseasecourse.report.columns import columns_for, unit_of
from diseasecourse.report.drafting.guess import Guess, written
from diseasecourse.report.drafting.visits import Visits

_MOST_CODES = 6
_LONGEST = 30  # years from the last visit to the end, beyond which a column is something else


def guess_follow_up(visits: Visits, ages: Mapping[str, Any]) -> Guess | None:
    """Return ``event``, ``causes`` and the end, given the study's keys for age."""
    frame, fixed = visits.frame, visits.fixed
    coded = [name for name in fixed if 1 < frame[name].nunique() <= _MOST_CODES]
    events = [name for name in coded if CENSORING.search(name)] + columns_for("event", coded)
    events += columns_for("diagnosis", coded)
    ends = [name for name in fixed if columns_for("end", [name]) and name not in ages.values()]
    ends += [name for name in fixed if events and _is_age_at(events[0], name)]
    diagnosis = bool(columns_for("diagnosis", events[:1]))
    ways = [(_way(visits, name, ages, diagnosis), name) for name in ends if name not in events]
    way, end = next(((way, name) for way, name in ways if way), ("", ""))
    if not (events and end):
        return None
    event, settings = events[0], dict[str, Any]({way: end, "event": events[0]})
    counts = frame[event].groupby(visits.ids).first().value_counts().sort_index()
    if CENSORING.search(event) and (no := [c for c in counts.index if spelling(c) in ("0", "no")]):
        settings["causes"] = {no[0]: "event"}
    elif counts.index.dtype == object:
        alive = columns_for("alive", counts.index)
        if not alive:
            return None
        words = [
            word for word in counts.index if word not in alive and word.lower() not in NO_ANSWER
        ]
        settings["causes"] = {word: "event" if word.lower() == "yes" else word for word in words}
    elif list(counts.index) != [0, 1]:  # R's survival package also takes 1 for censored, 2 for dead
        settings["causes"] = {code: f"cause {code:g}" for code in counts.index[1:]}
    time = frame.get(ages.get({"end": "age", "end_elapsed": "elapsed"}.get(way, "")))
    if diagnosis and time is not None:
        settings["terminal"] = bool((time <= frame[end]).all())
    found = ", ".join(f"{written(code)}: {count:,}" for code, count in counts.items())
    return Guess(settings, f"CHECK which values are events. Subjects with {found}", [end, event])


def guess_entry(visits: Visits, ages: Mapping[str, Any]) -> Guess | None:
    """Return ``entry``, for a column of ages that most subjects reached before their first row."""
    if "age" not in ages:
        return None
    first = visits.frame[ages["age"]].groupby(visits.ids).transform("min")
    for name in columns_for("baseline_age", visits.frame[visits.fixed].select_dtypes("number")):
        if GRACE < (first - visits.frame[name]).median() <= _LONGEST:
            return Guess({"entry": name}, "CHECK that this is the age on joining the study", [name])
    return None


def guess_treatment(visits: Visits) -> Guess | None:
    """Return ``treatment`` and ``treated``, for a column in which it is plain who was not."""
    for name in visits.frame:
        if not columns_for("treatment", [name]):
            continue
        values = list(visits.frame[name].dropna().unique())
        if set(values) == {0, 1}:
            return Guess({"treatment": name}, "CHECK that 1 means treated", [name])
        if len(values) == 2 and visits.frame[name].dtype == object:
            treated = [value for value in values if not columns_for("untreated", [value])]
            if len(treated) == 1:
                return Guess({"treatment": name, "treated": treated[0]}, columns=[name])
    return None


def _is_age_at(event: str, name: str) -> bool:
    """Return whether a column is named as "agedem" or "age_at_dem" is, for the event "dem"."""
    return name.casefold().startswith("age") and name.casefold().endswith(event.casefold())


def _way(visits: Visits, name: str, ages: Mapping[str, Any], diagnosis: bool) -> str:
    """Return the key under which a column could end follow-up, or nothing."""
    frame, end = visits.frame, visits.frame[name]

    def after(time: pd.Series) -> float:
        """Return how long after a visit it comes, for all but the closest tenth of them.

        Visits outlast a diagnosis, so that need only follow most subjects' first.
        """
        if diagnosis:
            return float((end - time.groupby(visits.ids).transform("min")).median())
        return float((end - time).quantile(0.1))

    if end.dtype.kind != "f":
        return "end_date" if end.dtype.kind == "M" and "visit_date" in ages else ""
    if "elapsed" in ages and not columns_for("any_age", [name]):
        time, unit = frame[ages["elapsed"]], ages["elapsed_unit"]
        if unit_of(name) in ("", unit) and end.max() <= 4 * time.max() and after(time) >= 0:
            return "end_elapsed"
    age = next((frame[ages[key]] for key in ("age", "baseline_age") if key in ages), None)
    return "end" if age is not None and 0 <= after(age) <= _LONGEST else ""

"""Guessing how a table says when each visit was."""

from typing import Any

from diseasecourse.cohort.strays import OLDEST
from diseasecourse.errors import DataError, suggest
from diseasecourse.report.columns import columns_for, unit_of
from diseasecourse.report.drafting.guess import Guess
from diseasecourse.report.drafting.visits import Visits


def guess_ages(visits: Visits, time: str | None) -> Guess:
    """Return the study's keys that give age. The user may have named the column of ``time``."""
    frame, varying, fixed = visits.frame, visits.varying, visits.fixed
    if time is not None and time not in varying:
        raise DataError(f"No column {time!r} changes between visits. {suggest(time, varying)}")
    varying = varying if time is None else [time]
    numbers = [name for name in varying if frame[name].dtype.kind == "f"]
    in_years = [
        name
        for name in frame
        if frame[name].dtype.kind == "f"
        and frame[name].median() <= OLDEST
        and not columns_for("under_a_year", [name])
    ]
    at_visit, at_entry = ([name for name in in_years if name in part] for part in (varying, fixed))
    age = _first(columns_for("age", at_visit))
    start = _first(columns_for("baseline_age", at_entry) + columns_for("age", at_entry))
    birth = _first(columns_for("birth_date", fixed))

    dates = date_columns(visits, varying)
    times = columns_for("elapsed", numbers) if time is None else numbers
    calendar = [name for name in times if frame[name].dropna().between(1850, 2120).all()]
    named = [name for name in columns_for("visit_date", varying) if name not in numbers]
    visit = _first(named + dates + calendar)
    times = [name for name in times if name not in calendar and _tells_visits_apart(visits, name)]
    elapsed = _first([n for n in times if frame[n].groupby(visits.ids).min().median() <= 1])
    other_age = _first(columns_for("any_age", at_visit) if time is None else at_visit)

    # Dates tell two visits in one year apart, and an age in whole years does not.
    if birth and visit and (not age or (visit in dates and (frame[age].dropna() % 1 == 0).all())):
        return Guess({"birth_date": birth, "visit_date": visit})
    if age:
        return Guess({"age": age})
    if start and visit and not (elapsed and visit in calendar):
        return Guess({"baseline_age": start, "visit_date": visit})
    if other_age and not (elapsed and (start or time)) and not columns_for("elapsed", [time or ""]):
        return Guess({"age": other_age})
    no_ages = "" if start else "no age was found; if there is one at baseline, add baseline_age"
    late = [name for name in times if time or not columns_for("any_age", [name])]
    if elapsed := elapsed or ("" if visit else _first(late)):
        unit, doubt = unit_of(elapsed), ""
        if not unit:
            longest = frame[elapsed].max()
            whole = (frame[elapsed].dropna() % 6 == 0).all()
            unit = "days" if longest > 400 else "months" if longest > 30 or whole else "years"
            doubt = "CHECK: the unit is a guess from the size of the numbers"
        settings = {"baseline_age": start} if start else {}
        settings |= {"elapsed": elapsed, "elapsed_unit": unit}
        return Guess(settings, no_ages).doubting(doubt)
    if visit:
        return Guess({"visit_date": visit}, no_ages)
    raise DataError(
        "No column seems to say when each visit was. Name one of ages in years, of dates, or of "
        "times since baseline with --time."
    )


def dates_by_form(visits: Visits, main: str, markers: list[str]) -> Any:
    """Return ``visit_date`` for a table in which each form may have a date of its own."""
    dates = visits.frame[list(dict.fromkeys([main, *date_columns(visits, visits.varying)]))]
    own: dict[str, list[str]] = {}
    for name in markers:
        share = dates[visits.frame[name].notna()].notna().mean()
        own.setdefault(main if share[main] > 0.95 else str(share.idxmax()), []).append(name)
    if len(own) == 1:
        return next(iter(own))
    return own if (dates[list(own)].nunique(axis=1) > 1).any() else list(own)


def date_columns(visits: Visits, names: list[str]) -> list[str]:
    """Return those of the columns that may date a visit."""
    dates = [name for name in names if visits.frame[name].dtype.kind == "M"]
    return [name for name in dates if not columns_for("not_a_visit", [name])]


def _tells_visits_apart(visits: Visits, name: str) -> bool:
    """Return whether hardly any two of a subject's rows share a time, unless their forms differ."""
    rows = visits.frame[[name, *columns_for("form", visits.frame)]].assign(subject=visits.ids)
    shared = rows.dropna(subset=[name]).duplicated().mean()
    return bool(visits.shape.result_name or shared < 0.05)


def _first(names: list[str]) -> str:
    return names[0] if names else ""

"""Guessing how a table gives age. A wrong guess could go unseen, so doubt leaves a blank."""

import pandas as pd

from diseasecourse.cohort.strays import OLDEST
from diseasecourse.data.spreadsheet.ages import PER_YEAR
from diseasecourse.report.columns import columns_for


def guess_age_columns(
    frame: pd.DataFrame, ids: pd.Series, varying: list[str]
) -> tuple[dict[str, str], str | None]:
    """Return the study's keys that give age, blank where unknown, and a column that orders visits.

    Args:
        frame: The table, without its identifiers.
        ids: The subject of each row.
        varying: The columns that change within a subject.
    """
    fixed = [name for name in frame if name not in varying]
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

    dates = [
        n for n in varying if frame[n].dtype.kind == "M" and not columns_for("not_a_visit", [n])
    ]
    times = columns_for("elapsed", numbers)
    calendar = [name for name in times if frame[name].dropna().between(1850, 2120).all()]
    visit = _first(columns_for("visit_date", varying) + dates + calendar)
    ordered = visit if visit in dates + calendar else None
    elapsed = _first([name for name in times if _counts_from_zero(frame[name], ids)])

    # Dates tell two visits in one year apart, and an age in whole years does not.
    if birth and visit and (not age or (visit in dates and (frame[age].dropna() % 1 == 0).all())):
        return {"birth_date": birth, "visit_date": visit}, ordered
    if age:
        return {"age": age}, age
    if start and visit and not (elapsed and visit in calendar):
        return {"baseline_age": start, "visit_date": visit}, ordered
    if not (start and elapsed) and (other := _first(columns_for("any_age", at_visit))):
        return {"age": other}, other
    if elapsed:
        unit = _first([unit for unit in PER_YEAR if unit[:-1] in elapsed.casefold()])
        return {"baseline_age": start, "elapsed": elapsed, "elapsed_unit": unit}, elapsed
    return {"age": ""}, ordered


def _counts_from_zero(times: pd.Series, ids: pd.Series) -> bool:
    """Return whether most subjects have a visit at time zero, and hardly any two share a time."""
    known = pd.DataFrame({"subject": ids, "time": times}).dropna()
    at_zero = (known["time"] == 0).groupby(known["subject"]).any()
    return bool(at_zero.mean() > 0.5 and known.duplicated().mean() < 0.05)


def _first(names: list[str]) -> str:
    return names[0] if names else ""

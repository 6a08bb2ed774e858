"""Guessing which columns are markers, and the kind, scale and direction of each."""

from typing import Any

import pandas as pd

from diseasecourse.cohort import Marker
from diseasecourse.cohort.skew import wants_logs
from diseasecourse.cohort.strays import stray_codes
from diseasecourse.cohort.trends import Trend
from diseasecourse.data.tables.words import NOT_A_NUMBER
from diseasecourse.report.columns import columns_for
from diseasecourse.report.drafting.guess import Guess
from diseasecourse.report.drafting.visits import Visits

MAX_ORDINAL_LEVELS = 6
_SCALES = [
    words.split(", ")
    for words in (
        "none, normal, absent, minimal, slight, mild, moderate, marked, severe, very severe",
        "never, rarely, seldom, sometimes, often, always",
        "very low, low, medium, high, very high",
        "no, negative, absent, normal, yes, positive, present, abnormal",
        "0, i, ii, iii, iv, v",
    )
]
_NOT_MEASURED = ("bookkeeping", "any_age", "demographic", "event", "treatment")


def guess_markers(visits: Visits, names: list[str], order: pd.Series) -> dict[str, Guess]:
    """Return a guess for each of the named columns that seems measured at visits."""
    found = {}
    for name in names:
        values, levels, doubt = visits.frame[name], list[str](), ""
        if name in ("subject", "age") or not _is_measured(visits, name, order):
            continue
        if values.dtype == object:
            levels, doubt = _levels(values, visits.levels.get(name, []))
        if levels:
            values = values.str.lower().map({w.lower(): float(i) for i, w in enumerate(levels)})
        if values.dtype.kind == "f":
            found[name] = _guess(name, values, levels, order, visits.ids).doubting(doubt)
    return found


def _is_measured(visits: Visits, name: str, order: pd.Series) -> bool:
    if visits.shape.result_name:
        return name in visits.shape.measured
    values = visits.frame[name]
    if any(columns_for(role, [name]) for role in _NOT_MEASURED):
        return False
    if values.dtype.kind != "f":
        return True
    counts_rows = len(values) > 10 and (values.diff()[1:] == 1).all()
    steps = values[order.sort_values().index].dropna().groupby(visits.ids).diff().dropna()
    if (steps < 0).any():
        return True
    always_rises = len(steps) > 30 and (steps > 0).mean() > 0.98  # no measurement is so steady
    return not (counts_rows or always_rises or columns_for("elapsed", [name]))


def _levels(words: pd.Series, declared: list[str]) -> tuple[list[str], str]:
    """Return a column's words from lowest to highest, if anything says how, and any doubt."""
    spelt = {word.lower(): word for word in words.dropna().unique()[::-1]}
    for scale in _SCALES:
        if set(spelt) - NOT_A_NUMBER <= set(scale) and len(set(spelt) & set(scale)) > 1:
            return [spelt[word] for word in scale if word in spelt], ""
    seen = [place for place, word in enumerate(declared) if word.lower() in spelt]
    between = declared[seen[0] : seen[-1] + 1] if seen else []
    return list(dict.fromkeys(between)), "CHECK the levels, which are in the order of their codes"


def _guess(name: str, read: pd.Series, words: list[str], order: pd.Series, ids: pd.Series) -> Guess:
    stray = stray_codes(read)
    values = read.mask(stray)
    within = Trend.of(values, order, ids).within
    entry: dict[str, Any] = {"worsens": "down" if within.change < 0 else "up"}
    seen = sorted(values.dropna().unique())
    whole = seen[0] == 0 and all(value % 1 == 0 for value in seen)
    if words:
        entry |= {"kind": "binary" if len(words) == 2 else "ordinal", "levels": words}
    elif seen == [0, 1] and not stray.any():
        entry["kind"] = "binary"
    elif whole and columns_for("count", [name]) and read.min() >= 0:
        entry["kind"] = "count"
    elif len(seen) <= MAX_ORDINAL_LEVELS:
        entry["kind"] = "ordinal"
    elif read.min() > 0:
        cells = pd.DataFrame({"subject": ids, "age": order, "value": values}).dropna()
        cells = cells.drop_duplicates(["subject", "age"]).sort_values(["subject", "age"])
        entry |= {"scale": "log"} if wants_logs(Marker(name, "up"), cells) else {}
    doubts = [] if abs(within.change) > within.half_width() else ["no clear drift"]
    doubts += [f"{code:g} looks like a code for a missing value" for code in read[stray].unique()]
    return Guess({name: entry}, "; ".join(doubts), [name])

"""Which markers change first, and how sure is that?"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from diseasecourse.markup import listing
from diseasecourse.report.analysis import Analysis
from diseasecourse.report.answers.answer import (
    NO_INTERVALS,
    UNKNOWN,
    Answer,
    critical,
    declined,
    some,
)
from diseasecourse.report.choice import misfits
from diseasecourse.report.table import Table, with_interval

QUESTION = "Which markers change first, and how sure is that?"
_STEADY = "there is no clear worsening over time"
_UNSEEN = "the data do not show both the beginning and the end of the change"


def answer(analysis: Analysis) -> Answer:
    """Return the order of the markers that can be placed, in each subtype."""
    fit = analysis.best
    if fit.covariance is None:
        return Answer(QUESTION, [NO_INTERVALS])
    table = measure(fit)
    placed = table[table["reason"] == ""]
    paragraphs = [" ".join(_said(rows, fit)) for _, rows in placed.groupby("patients", sort=False)]
    if placed.empty:
        paragraphs = ["The data cannot put the markers in order."]
    else:
        meaning = (
            "A marker is halfway when a typical patient has been through half of its whole change, "
            "which is later than its first sign."
        )
        if any(marker.ranked for marker in fit.markers):
            meaning += (
                " A rating or a yes-or-no marker is halfway when its second-best level has become "
                "as likely as its best."
            )
        paragraphs.append(meaning)
    paragraphs.append(" ".join(declined(table)))
    headings = {"marker": "Marker", "estimate": clock(fit), "before": "Clearly before"}
    several = table["patients"].nunique() > 1
    caption = "When each marker is halfway, with its interval, and which markers it clearly leads."
    shown = Table("ordering", table, caption, headings, "patients" if several else None)
    return Answer(QUESTION, paragraphs, shown)


def clock(fit: Any) -> str:
    """Return what the halfway times are counted in."""
    return "Halfway, in years from entry" if _from_entry(fit) else "Halfway, at age"


def times_seen(fit: Any) -> tuple[float, float]:
    """Return the first and last times on that clock at which anyone was measured."""
    return (0, fit.encoding.longest) if _from_entry(fit) else fit.encoding.age_range


def measure(fit: Any) -> pd.DataFrame:
    """Return patients, marker, estimate, lower, upper, outside, before, led_by and reason.

    A time outside those seen is NaN. If a rating's whole interval is, ``outside`` says on which
    side. The data can show that of a rating, but not of a marker whose whole change is unknown.
    """
    draws, (first, last) = fit.onset_draws(), times_seen(fit)
    ranked = pd.Series({marker.name: marker.ranked for marker in fit.markers})
    steady = fit.checks.query("check == 'direction' and not passed")["marker"]
    reasons = misfits(fit) | dict.fromkeys(steady, _STEADY)
    subtypes, tables = draws.columns.unique("subtype"), []
    onsets = fit.ordering().pipe(lambda table: table.assign(subtype=table.get("subtype", 1)))
    for subtype in subtypes:
        own = draws[subtype]
        onset = onsets[onsets["subtype"] == subtype].set_index("marker")["onset"]
        half = critical(fit.n_subjects, onsets["onset"].count()) * own.std()
        table = pd.DataFrame({"estimate": onset, "lower": onset - half, "upper": onset + half})
        table = table.loc[onset.index]
        early, late = table < first, table > last
        unseen = table["estimate"].isna() | (early["lower"] & late["upper"])
        unseen |= (early | late)["estimate"] & ~ranked[table.index]
        reason = np.select([unseen, table["lower"].isna()], [_UNSEEN, UNKNOWN], "")
        reason = pd.Series(reasons).reindex(table.index).fillna(pd.Series(reason, table.index))
        sides = [early["upper"], late["lower"]]
        outside = np.select(sides, ["before the data begin", "after the data end"], "")

        names = table.index[reason == ""]
        leads = _leads(own[names], fit.n_subjects, len(subtypes))
        leads &= ~np.outer(*[early["upper"][names]] * 2) & ~np.outer(*[late["lower"][names]] * 2)
        table = table.mask(early | late).where(reason == "", axis=0)
        table = table.assign(
            outside=np.where(reason == "", outside, ""),
            before=pd.Series([some(names[row]) if row.any() else "" for row in leads], names, str),
            led_by=pd.Series(leads.sum(axis=0), names, "Int64"),
            reason=reason,
        )
        tables.append(table.fillna({"before": ""}).reset_index())
        tables[-1].insert(0, "patients", f"Subtype {subtype}" if len(subtypes) > 1 else "All")
    return pd.concat(tables, ignore_index=True)


def _leads(draws: pd.DataFrame, n_subjects: int, n_subtypes: int) -> np.ndarray:
    """Return whether each marker (rows) is clearly earlier than each other."""
    n, means, covariance = draws.shape[1], draws.mean().to_numpy(), draws.cov().to_numpy()
    variance = np.add.outer(covariance.diagonal(), covariance.diagonal()) - 2 * covariance
    least = critical(n_subjects, n_subtypes * n * (n - 1) // 2) * np.sqrt(variance.clip(0))
    return np.asarray(means - means[:, None] > least)


def _said(rows: pd.DataFrame, fit: Any) -> Iterator[str]:
    names, group = rows["marker"], rows["patients"].iloc[0]
    start = "Of" if group == "All" else f"In {group.lower()}, of"
    first, last = names[rows["led_by"] == 0], names[rows["before"] == ""]
    if len(rows) == 1:
        yield f"{start} all the markers, only {names.iloc[0]} can be placed, so there is no order."
    elif len(first) == len(rows):
        yield f"{start} the {len(rows)} markers that can be placed, none clearly leads another."
    else:
        ends = {f"{start} the {len(rows)} markers that can be placed, the first": first}
        for words, found in (ends | {"The last": last}).items():
            which = f"one of {listing(found)}, and the data do not tell which"
            if len(found) == 1:
                which = f"clearly {found.iloc[0]}{_when(rows.loc[found.index[0]], fit)}"
            yield f"{words} to be halfway is {which}."


def _when(row: pd.Series, fit: Any) -> str:
    if np.isnan(row["estimate"]):
        return f", {row['outside']}" if row["outside"] else ""
    return f", {'in year' if _from_entry(fit) else 'at age'} {with_interval(row)}"


def _from_entry(fit: Any) -> bool:
    return bool(fit.encoding.from_entry or not fit.encoding.has_ages)

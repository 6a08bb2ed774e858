"""Are there subtypes?"""

from typing import Any

import numpy as np
import pandas as pd

from diseasecourse.markup import listing
from diseasecourse.report.analysis import Analysis
from diseasecourse.report.answers import order
from diseasecourse.report.answers.answer import (
    ALPHA,
    NO_INTERVALS,
    Answer,
    size,
    with_intervals,
)
from diseasecourse.report.subtype_search import MIN_SUBJECTS
from diseasecourse.report.table import Table, ranged

QUESTION = "Are there subtypes?"


def answer(analysis: Analysis) -> Answer:
    """Return how many subtypes there are, and how they differ from the commonest."""
    fit, n = analysis.best, analysis.best.composition.n_classes
    if n == 1:
        return Answer(QUESTION, [_none(analysis)])
    summary = fit.summary(level=1 - ALPHA / n)
    shares, paces = (
        summary.loc[summary["parameter"] == name, ["estimate", "lower", "upper"]].to_numpy()
        for name in ("subtype_share", "subtype_pace")
    )
    paragraphs = [f"Yes. The patients fall into {n} distinct groups."]
    table = with_intervals(_delays(fit), fit.n_subjects)
    for k in range(n):
        text = f"Subtype {k + 1}"
        if np.isfinite([shares[k], paces[k]]).all():
            text += (
                f" has {ranged(100 * shares[k], '%')} of the patients, and its markers change at "
                f"{ranged(paces[k], ' times')} the average pace."
            )
            paragraphs.append(text)
        rows = table[(table["subtype"] == k + 1) & table["clear"]]
        gaps = [
            f"{row.marker} is halfway {'later' if row.estimate > 0 else 'earlier'} by "
            f"{size(row, 'years')}"
            for row in rows.loc[rows["estimate"].abs().nlargest(4).index].itertuples()
        ]
        if gaps:
            paragraphs[-1] += f" In subtype {k + 1}, compared with subtype 1, {listing(gaps)}."
    caption = "By how many years each marker is halfway later than it is in subtype 1."
    headings = {"subtype": "Subtype", "marker": "Marker", "estimate": "Years later"}
    return Answer(QUESTION, paragraphs, Table("subtype_delays", table, caption, headings))


def _delays(fit: Any) -> pd.DataFrame:
    """Return the differences from the first subtype, for markers that have a time in both."""
    draws, placed = fit.onset_draws(), order.measure(fit).dropna(subset="estimate")
    timed = placed.groupby("patients")["marker"].agg(set)
    rows = []
    for subtype, marker in draws.columns:
        both = (marker in timed.get(f"Subtype {k}", ()) for k in (1, subtype))
        if subtype > 1 and all(both):
            gap = draws[subtype, marker] - draws[1, marker]
            rows.append((subtype, marker, gap.mean(), gap.std(), ""))
    return pd.DataFrame(rows, columns=["subtype", "marker", "estimate", "error", "reason"])


def _none(analysis: Analysis) -> str:
    fit = analysis.best
    if analysis.search and "agreement" in analysis.search.table:
        return (
            "None stood up. A first search divided the patients into groups, but a fuller "
            "model did not confirm them, so they may only reflect that search's assumptions."
        )
    if analysis.search:
        return (
            "None were found. Patients differ from each other by degree, and dividing them into "
            "distinct groups does not describe the data better."
        )
    if fit.covariance is None:
        return NO_INTERVALS
    why = "a model with subtypes could not be fitted to them"
    if fit.n_subjects < MIN_SUBJECTS:
        why = f"looking for subtypes takes at least {MIN_SUBJECTS} patients"
    elif not fit.composition.worsening.any():
        why = "subtypes differ in how their markers worsen, and no marker does"
    return f"The data cannot answer this, because {why}."

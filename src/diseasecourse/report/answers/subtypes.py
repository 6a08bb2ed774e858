"""Are there subtypes?"""

from typing import Any

import numpy as np
import pandas as pd

from diseasecourse.markup import listing
from diseasecourse.report.analysis import Analysis
from diseasecourse.report.answers import order
from diseasecourse.report.answers.answer import (
    NO_INTERVALS,
    Answer,
    critical,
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
    paragraphs = [f"Yes. The patients fall into {n} distinct groups."]
    table, shares, paces = (
        with_intervals(_delays(fit), fit.n_subjects),
        _shares(analysis),
        _paces(fit),
    )
    for k in range(n):
        sentences = [f"Subtype {k + 1} has {ranged(100 * shares[k], '%')} of the patients."]
        if k and np.isfinite(paces[k]).all():
            sentences.append(
                f"Its markers change at {ranged(paces[k], ' times')} subtype 1's pace."
            )
        rows = table[(table["subtype"] == k + 1) & table["clear"]]
        gaps = [
            f"{row.marker} is halfway {'later' if row.estimate > 0 else 'earlier'} by "
            f"{size(row, 'years')}"
            for row in rows.loc[rows["estimate"].abs().nlargest(4).index].itertuples()
        ]
        if gaps:
            sentences.append(f"Compared with subtype 1, {listing(gaps)}.")
        paragraphs.append(" ".join(sentences))
    caption = "By how many years each marker is halfway later than it is in subtype 1."
    headings = {"subtype": "Subtype", "marker": "Marker", "estimate": "Years later"}
    return Answer(QUESTION, paragraphs, Table("subtype_delays", table, caption, headings))


def _shares(analysis: Analysis) -> np.ndarray:
    """Return each subtype's share of the cohort, and an interval.

    The model's own share is for mean covariates, so only its error is used, and never less than a
    counted share would have.
    """
    fit = analysis.best
    share = fit.subtypes(analysis.contest.cohort.trusting()).mean().to_numpy()
    error = fit.summary().query("parameter == 'subtype_share'")["se"].to_numpy()
    error = np.fmax(error, np.sqrt(share * (1 - share) / analysis.contest.cohort.n_subjects))
    half = critical(fit.n_subjects, len(share) - 1) * error
    return np.asarray((share[:, None] + np.outer(half, [0, -1, 1])).clip(0, 1))


def _paces(fit: Any) -> np.ndarray:
    """Return each subtype's pace as a multiple of the first's, and an interval."""
    own = fit.composition.layout.mask("subtype_pace")
    logs, covariance = fit.theta[own], fit.covariance[np.ix_(own, own)]
    error = np.sqrt((covariance.diagonal() + covariance[0, 0] - 2 * covariance[0]).clip(0))
    half = critical(fit.n_subjects, len(logs) - 1) * error
    return np.asarray(np.exp((logs - logs[0])[:, None] + np.outer(half, [0, -1, 1])))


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

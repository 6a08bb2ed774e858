"""Does treatment slow the disease?"""

from dataclasses import replace
from itertools import compress
from typing import Any

import pandas as pd

from diseasecourse.errors import DataError
from diseasecourse.report.analysis import Analysis
from diseasecourse.report.answers.answer import (
    NO_INTERVALS,
    OVER_TIME,
    UNKNOWN,
    Answer,
    by_marker,
    declined,
    higher_or_lower,
    nothing,
    span,
)
from diseasecourse.report.choice import misfits
from diseasecourse.report.table import Table, ranged

QUESTION = "Does treatment slow the disease?"


def measure(analysis: Analysis) -> pd.DataFrame:
    """Return the differences that treatment makes to the markers, if it also moves them at once."""
    fit = analysis.best
    if fit.covariance is None or not fit.encoding.symptomatic:
        return nothing("marker")
    group = replace(analysis.group, start=0.01)  # the moment of entry is yet to show the shift
    gaps = group.treated().courses() - group.courses()
    return by_marker(fit, gaps.weighted(OVER_TIME))


def answer(analysis: Analysis, shifts: pd.DataFrame, level: float) -> Answer:
    """Return the answer, given :func:`measure`'s table with intervals, and the slowing's level."""
    fit, years = analysis.best, analysis.years
    if analysis.cohort.treatment is None:
        return Answer(QUESTION, ["The study file names no treatment."])
    if fit.covariance is None:
        return Answer(QUESTION, [NO_INTERVALS])
    rows = shifts.rename(columns={"marker": "effect"})
    rows["effect"] = "Difference in " + rows["effect"].astype(str)
    if why := _obstacle(fit):
        paragraphs = [f"The data cannot answer this, because {why}."]
    else:
        effect = fit.treatment_effect(years, level).mul([100, 12], axis=0)
        paragraphs = [verdict(effect, years)]
        clear = (effect["lower"] > 0) | (effect["upper"] < 0)
        effect.insert(0, "effect", ["Slowing, in %", f"Months saved in the first {span(years)}"])
        parts = [effect.assign(clear=clear, reason=""), rows]
        rows = pd.concat([part for part in parts if len(part)], ignore_index=True)
    if shifts["clear"].any():
        paragraphs.append(
            "A drug can also move a marker as soon as it is started, for better or worse, without "
            f"changing the disease. With that counted in, over the {span(years)} after entry, "
            f"{higher_or_lower(shifts[shifts['clear']], fit.markers)} on treatment."
        )
    paragraphs += declined(shifts)
    if len(rows):
        paragraphs.append(
            "A difference is the effect of the treatment only if patients were given it at random."
        )
    caption = "Treated patients compared with untreated ones. Clear differences are in bold."
    headings = {"effect": "Measure", "estimate": "Estimate"}
    return Answer(QUESTION, paragraphs, Table("treatment", rows, caption, headings))


def verdict(effect: pd.DataFrame, years: float) -> str:
    """Return it in words, from the rows ``slowing`` in per cent and ``time_saved`` in months."""
    slowing, saved = (effect.loc[name].to_numpy() for name in ("slowing", "time_saved"))
    if slowing[1] > 0:
        return (
            f"Yes. The disease runs more slowly on treatment, by {ranged(slowing, '%')}, which "
            f"saves {ranged(saved, ' months')} in the first {span(years)}."
        )
    if slowing[2] < 0:
        return (
            f"No. The disease runs faster on treatment, by {ranged(-slowing, '%')}, which costs "
            f"{ranged(-saved, ' months')} in the first {span(years)}."
        )
    return (
        f"No slowing is clear. The estimate is {ranged(slowing, '%')}, where a "
        "negative number means that the disease runs faster."
    )


def _obstacle(fit: Any) -> str:
    """Return why the fit's slowing cannot be given, or nothing."""
    worsening = list(compress(fit.encoding.names, fit.composition.worsening))
    if fit.encoding.untreatable:
        return str(fit.encoding.untreatable)
    if not worsening:
        return "no marker clearly worsens over time, so there is no progress to slow"
    if 2 * len(set(worsening) & set(misfits(fit))) > len(worsening):
        return "the model does not describe most of the markers that worsen"
    try:
        fit.treatment_effect()
    except DataError:
        return UNKNOWN
    return ""

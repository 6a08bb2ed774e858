"""The report's findings: a clinician's questions, each answered in plain words or declined."""

import pandas as pd

from diseasecourse.report.analysis import Analysis
from diseasecourse.report.answers import (
    covariates,
    errors,
    events,
    order,
    speed,
    subtypes,
    treatment,
)
from diseasecourse.report.answers.answer import ALPHA, Answer, with_intervals

__all__ = ["Answer", "answers"]


def answers(analysis: Analysis, event: str | None = None) -> list[Answer]:
    """Return the answers, in the order of the page. ``event`` is the name of that column."""
    causes = events.named_causes(analysis.cohort, event)
    # Each of these could claim an effect where there is none, so they share one allowance for
    # chance. A slowing is one question that matters more than most, and takes half of it.
    claims: list[pd.DataFrame] = [
        covariates.measure(analysis),
        treatment.measure(analysis),
        events.measure(analysis, causes),
    ]
    n = sum(int(table["error"].count()) for table in claims)
    level, shares = 1 - ALPHA / (2 if n else 1), n * (2 if analysis.best.encoding.n_treated else 1)
    differences, shifts, ratios = (
        with_intervals(table, analysis.best.n_subjects, shares) for table in claims
    )
    return [
        order.answer(analysis),
        speed.answer(analysis),
        covariates.answer(analysis, differences),
        subtypes.answer(analysis),
        treatment.answer(analysis, shifts, level),
        events.answer(analysis, causes, ratios),
        errors.answer(analysis),
    ]

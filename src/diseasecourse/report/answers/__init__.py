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
from diseasecourse.report.answers.answer import Answer, with_intervals

__all__ = ["Answer", "answers"]


def answers(analysis: Analysis, event: str | None = None) -> list[Answer]:
    """Return the answers, in the order of the page. ``event`` is the name of that column."""
    causes = events.named_causes(analysis.cohort, event)
    # Each of these could claim an effect where there is none, so they share one allowance.
    claims: list[pd.DataFrame] = [
        covariates.measure(analysis),
        treatment.measure(analysis),
        events.measure(analysis, causes),
    ]
    n = sum(int(table["error"].count()) for table in claims)
    differences, shifts, ratios = (
        with_intervals(table, analysis.best.n_subjects, n) for table in claims
    )
    return [
        order.answer(analysis),
        speed.answer(analysis),
        covariates.answer(analysis, differences),
        subtypes.answer(analysis),
        treatment.answer(analysis, shifts),
        events.answer(analysis, causes, ratios),
        errors.answer(analysis),
    ]

"""Baselines that extrapolate each subject's own history, and ignore everyone else's."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from diseasecourse.cohort import Cohort
from diseasecourse.evaluation.baselines.common import Baseline, Predictor, Rows, observed


@dataclass(frozen=True)
class LastValue(Baseline):
    """The latest measurement, carried forward. A subject with none gets the training median."""

    def _fit(self, cohort: Cohort, marker: str, seed: int) -> Predictor:
        return partial(_last_value, marker, _median(cohort, marker))


@dataclass(frozen=True)
class SubjectLine(Baseline):
    """A least-squares line through the subject's own history: Zhu and Sabuncu's sixth benchmark.

    One measurement is carried forward. A subject with none gets the training median.
    """

    def _fit(self, cohort: Cohort, marker: str, seed: int) -> Predictor:
        return partial(_own_line, marker, _median(cohort, marker))


def _median(cohort: Cohort, marker: str) -> float:
    return float(np.median(observed(cohort, marker)[1]))


def _last_value(marker: str, median: float, history: Cohort, at: Rows) -> tuple[np.ndarray, float]:
    past, values = observed(history, marker)
    is_last = np.diff(past.subject, append=-1) != 0
    latest = np.full(history.n_subjects, median)
    latest[past.subject[is_last]] = values[is_last]
    return latest[at.subject], np.nan


def _own_line(marker: str, median: float, history: Cohort, at: Rows) -> tuple[np.ndarray, float]:
    past, values = observed(history, marker)
    total = partial(np.bincount, past.subject, minlength=history.n_subjects)  # by subject
    count = total()
    centre = total(past.age) / np.maximum(count, 1)
    level = np.where(count > 0, total(values) / np.maximum(count, 1), median)
    time = past.age - centre[past.subject]
    slope = total(time * values) / np.where(count > 1, total(time**2), np.inf)
    return level[at.subject] + slope[at.subject] * (at.age - centre[at.subject]), np.nan

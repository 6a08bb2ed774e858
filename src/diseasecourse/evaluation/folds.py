"""Splits of a cohort by person, so that nobody is on both sides."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from diseasecourse.cohort import Cohort
from diseasecourse.errors import DataError


@dataclass(frozen=True, eq=False, repr=False)
class Fold:
    """The identifiers of the subjects to train on, to choose settings by, and to test on."""

    number: int
    train: pd.Index
    validation: pd.Index
    test: pd.Index

    def __post_init__(self) -> None:
        everyone = pd.Index([*self.train, *self.validation, *self.test]).astype(str)
        if everyone.has_duplicates:
            twice = everyone[everyone.duplicated()][0]
            raise DataError(f"Fold {self.number} holds subject {twice!r} twice; keep one.")

    def __repr__(self) -> str:
        return (
            f"Fold {self.number}: {len(self.train):,} training, {len(self.validation):,} "
            f"validation and {len(self.test):,} test subjects"
        )


def make_folds(
    cohort: Cohort, n_folds: int = 5, *, seed: int | None = None, validation: bool = False
) -> list[Fold]:
    """Return folds whose test sets cover every subject once.

    Args:
        cohort: Whom to split.
        n_folds: How many folds.
        seed: Without one, a subject's fold is the rank of their identifier modulo ``n_folds``.
            With one, subjects are shuffled first.
        validation: Whether each fold sets the next one's test subjects aside from training.
    """
    fewest = 3 if validation else 2
    if not isinstance(n_folds, int | np.integer) or not fewest <= n_folds <= cohort.n_subjects:
        raise DataError(
            f"The number of folds must be from {fewest} to the number of subjects "
            f"({cohort.n_subjects:,}), not {n_folds!r}."
        )
    subjects = cohort.subject_ids
    part = np.arange(len(subjects)) % n_folds
    if seed is not None:
        part = np.random.default_rng(seed).permutation(part)
    folds = []
    for number in range(n_folds):
        test = part == number
        aside = (part == (number + 1) % n_folds) & validation
        folds.append(Fold(number, subjects[~test & ~aside], subjects[aside], subjects[test]))
    return folds


def sample_subjects(cohort: Cohort, n_subjects: int | None, seed: int) -> Cohort:
    """Return up to ``n_subjects`` subjects, drawn at random. ``None`` keeps everyone."""
    shuffled = np.random.default_rng(seed).permutation(cohort.n_subjects)
    return cohort.select(cohort.subject_ids[shuffled[:n_subjects]])

"""Gradient-boosted trees: what a data scientist would try first, with no model of the disease."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from diseasecourse.cohort import Cohort
from diseasecourse.cohort.covariates import CovariateEncoder
from diseasecourse.evaluation.baselines.common import Baseline, Predictor, Rows

MIN_EXAMPLES = 40  # twice the smallest leaf: with fewer, no tree can split


@dataclass(frozen=True)
class GradientBoosting(Baseline):
    """scikit-learn's boosted trees under absolute error, one for each marker and history length.

    The features are every marker's values and the age at each past visit, the covariates, the age
    to forecast, and the time until then. The trees for ``n`` past visits learn to forecast the
    training subjects' later visits from their first ``n``. They are grown when first needed, so
    this fit, unlike a model's, holds its training data.

    Args:
        n_trees: Boosting rounds.
        depth: The depth of each tree.
        learning_rate: The shrinkage of each tree.
        max_visits: A longer history is cut to this many of its latest visits; and to fewer, if
            too few training subjects were followed for so long.
    """

    n_trees: int = 200
    depth: int = 3
    learning_rate: float = 0.05
    max_visits: int = 6

    def _fit(self, cohort: Cohort, marker: str, seed: int) -> Predictor:
        return _Trees(self, cohort, marker, CovariateEncoder.for_baseline(cohort), seed)


@dataclass(frozen=True)
class _Visits:
    """A cohort as arrays, from which any subject's run of visits can be cut."""

    rows: Rows
    values: np.ndarray  # [visit, marker]
    x: np.ndarray  # [subject, column]

    @property
    def count(self) -> np.ndarray:
        return np.bincount(self.rows.subject, minlength=len(self.x))

    @property
    def first(self) -> np.ndarray:
        return np.cumsum(self.count) - self.count

    def features(self, at: Rows, start: np.ndarray, n: int) -> np.ndarray:
        """Return [row, feature], with each row's history the ``n`` visits from row ``start``."""
        past = start[:, None] + np.arange(n)
        ages = self.rows.age[past]
        values = self.values[past].reshape(len(past), n * self.values.shape[1])
        return np.column_stack(
            [values, ages, at.age, at.age[:, None] - ages[:, -1:], self.x[at.subject]]
        )


@dataclass(frozen=True)
class _Trees:
    """One marker's trees, by the length of history."""

    settings: GradientBoosting
    training: Cohort
    marker: str
    covariates: CovariateEncoder
    seed: int
    _grown: dict[int, Any] = field(default_factory=dict, repr=False)

    def _arrays(self, cohort: Cohort) -> _Visits:
        frame = cohort.with_covariates([]).to_frame()
        rows = Rows(cohort.locate(frame["subject"]), frame["age"].to_numpy(float))
        values = frame.reindex(columns=self.training.marker_names).to_numpy(float)
        return _Visits(rows, values, self.covariates.encode(cohort))

    def __call__(self, history: Cohort, at: Rows) -> tuple[np.ndarray, float]:
        train, past = self._arrays(self.training), self._arrays(history)
        target = train.values[:, self.training.marker_names.index(self.marker)]
        # A visit's number is how many come before it; -1 marks those with nothing to learn from.
        number = np.arange(len(target)) - train.first[train.rows.subject]
        number[np.isnan(target)] = -1
        longest = max(
            n
            for n in range(self.settings.max_visits + 1)
            if n == 0 or np.sum(number >= n) >= MIN_EXAMPLES
        )
        length = np.minimum(past.count, longest)[at.subject]
        start = (past.first + past.count)[at.subject] - length

        forecast = np.empty(len(length))
        for n in np.unique(length):
            if n not in self._grown:
                later = Rows(train.rows.subject[number >= n], train.rows.age[number >= n])
                features = train.features(later, train.first[later.subject], n)
                self._grown[n] = self._grow(features, target[number >= n])
            trees, known = self._grown[n]
            asked = length == n
            features = past.features(Rows(at.subject[asked], at.age[asked]), start[asked], n)
            forecast[asked] = trees.predict(features[:, known])
        return forecast, np.nan

    def _grow(self, features: np.ndarray, target: np.ndarray) -> tuple[Any, np.ndarray]:
        from sklearn.ensemble import HistGradientBoostingRegressor  # slow to import

        known = ~np.isnan(features).all(axis=0)
        trees = HistGradientBoostingRegressor(
            loss="absolute_error",
            max_iter=self.settings.n_trees,
            max_depth=self.settings.depth,
            learning_rate=self.settings.learning_rate,
            early_stopping=False,
            random_state=self.seed,
        )
        return trees.fit(features[:, known], target), known

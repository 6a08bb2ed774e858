"""Gradient-boosted trees: what a data scientist would try first, with no model of the disease."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from diseasecourse.cohort import Cohort
from diseasecourse.cohort.covariates import CovariateEncoder
from diseasecourse.evaluation.baselines.common import Baseline, Predictor, Rows

MIN_EXAMPLES = 40  # twice the smallest leaf: with fewer, no tree can split
_DEPTHS, _INNER_FOLDS = (2, 4), 3


class _Choice(NamedTuple):
    """What tuning decides."""

    depth: int
    n_trees: int
    change: bool  # whether the trees forecast the change from a mean of the latest values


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
        tuned: Whether to choose the depth, the number of trees up to ``n_trees``, and whether to
            forecast the value or its change. Three-fold cross-validation of the training subjects
            chooses them, on forecasts from two visits.
    """

    n_trees: int = 200
    depth: int = 3
    learning_rate: float = 0.05
    max_visits: int = 6
    tuned: bool = False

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

    @cached_property
    def _train(self) -> _Visits:
        return self._arrays(self.training)

    @cached_property
    def _number(self) -> np.ndarray:
        """How many visits come before each training visit, or −1 if it lacks the marker."""
        train = self._train
        number = np.arange(len(train.values)) - train.first[train.rows.subject]
        return np.where(np.isnan(train.values[:, self._column]), -1, number)

    @property
    def _column(self) -> int:
        return self.training.marker_names.index(self.marker)

    @property
    def _longest(self) -> int:
        lengths = range(self.settings.max_visits + 1)
        return max(n for n in lengths if n == 0 or np.sum(self._number >= n) >= MIN_EXAMPLES)

    def __call__(self, history: Cohort, at: Rows) -> tuple[np.ndarray, float]:
        past = self._arrays(history)
        length = np.minimum(past.count, self._longest)[at.subject]
        start = (past.first + past.count)[at.subject] - length
        forecast = np.empty(len(length))
        for n in np.unique(length):
            if n not in self._grown:
                features, target, _ = self._examples(n, self._choice)
                self._grown[n] = self._grow(features, target, self._choice)
            trees, known = self._grown[n]
            asked = length == n
            features = past.features(Rows(at.subject[asked], at.age[asked]), start[asked], n)
            features, anchor = self._anchored(features, n, self._choice)
            forecast[asked] = anchor + trees.predict(features[:, known])
        return forecast, np.nan

    def _examples(self, n: int, choice: _Choice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the features, target and subject of each training visit after the first n."""
        train, later = self._train, self._number >= n
        rows = Rows(train.rows.subject[later], train.rows.age[later])
        features = train.features(rows, train.first[rows.subject], n)
        features, anchor = self._anchored(features, n, choice)
        return features, train.values[later, self._column] - anchor, rows.subject

    def _anchored(self, features: np.ndarray, n: int, choice: _Choice) -> tuple[np.ndarray, Any]:
        """Return the features, and the value from which any change is counted, which joins them."""
        if not (choice.change and n):
            return features, 0.0
        n_markers, usual = self._train.values.shape[1], self._train.values[:, self._column]
        own = pd.DataFrame(features[:, self._column : n * n_markers : n_markers].T)
        anchor = own.ewm(alpha=0.5).mean().iloc[-1].fillna(np.nanmedian(usual)).to_numpy()
        return np.column_stack([features, anchor]), anchor

    @cached_property
    def _choice(self) -> _Choice:
        given, errors = _Choice(self.settings.depth, self.settings.n_trees, False), {}
        if not self.settings.tuned:
            return given
        for depth, change in product(_DEPTHS, (False, True)):
            tried, total = _Choice(depth, given.n_trees, change), np.zeros(given.n_trees)
            features, target, subject = self._examples(min(2, self._longest), tried)
            fold = np.unique(subject, return_inverse=True)[1] % _INNER_FOLDS
            if fold.max() == 0:
                return given
            for held in (fold == number for number in np.unique(fold)):
                trees, known = self._grow(features[~held], target[~held], tried)
                stages = trees.staged_predict(features[held][:, known])
                total += [np.abs(stage - target[held]).sum() for stage in stages]
            errors[tried._replace(n_trees=int(total.argmin()) + 1)] = total.min()
        return min(errors, key=lambda choice: errors[choice])

    def _grow(self, features: np.ndarray, target: np.ndarray, choice: _Choice) -> tuple[Any, Any]:
        from sklearn.ensemble import HistGradientBoostingRegressor  # slow to import

        known = ~np.isnan(features).all(axis=0)
        trees = HistGradientBoostingRegressor(
            loss="absolute_error",
            max_iter=choice.n_trees,
            max_depth=choice.depth,
            learning_rate=self.settings.learning_rate,
            early_stopping=False,
            random_state=self.seed,
        )
        return trees.fit(features[:, known], target), known

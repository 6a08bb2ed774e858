"""What every baseline shares: checking the request, and the tidy reply."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from diseasecourse.cohort import Cohort, Marker, validation
from diseasecourse.errors import DataError, check_share


@dataclass(frozen=True)
class Rows:
    """Visits end to end, each subject's in order of age unless they come from a request."""

    subject: np.ndarray  # [row] position among the cohort's subjects
    age: np.ndarray  # [row]


#: Forecasts one marker from a history: the [row] mean and sd. A point forecast's sd is NaN.
Predictor = Callable[[Cohort, Rows], tuple[np.ndarray, np.ndarray | float]]


def observed(cohort: Cohort, marker: str) -> tuple[Rows, np.ndarray]:
    """Return the visits that measured a marker, and its values. An absent marker has none."""
    if marker not in cohort.marker_names:
        return Rows(np.empty(0, int), np.empty(0)), np.empty(0)
    frame = cohort.with_markers([marker]).to_frame().dropna(subset=[marker])
    rows = Rows(cohort.locate(frame["subject"]), frame["age"].to_numpy(float))
    return rows, frame[marker].to_numpy(float)


@dataclass(frozen=True)
class BaselineFit:
    """A fitted baseline, with a predictor for each marker."""

    markers: tuple[Marker, ...]
    predictors: tuple[Predictor, ...]

    def forecast(self, history: Cohort, at: pd.DataFrame, level: float = 0.9) -> pd.DataFrame:
        """Return a row for each row of ``at`` and marker, clipped to the marker's limits.

        The columns are subject, age, marker, mean, median, mode, sd, lower and upper.
        """
        check_share("level", level)
        mean, sd = self._moments(history, at)
        half = ndtri(0.5 + level / 2) * sd
        point, lower, upper = (self._clipped(mean + shift).ravel() for shift in (0, -half, half))
        return self._cells(at).assign(
            mean=point, median=point, mode=point, sd=sd.ravel(), lower=lower, upper=upper
        )

    def _moments(self, history: Cohort, at: pd.DataFrame) -> np.ndarray:
        """Return [(mean, sd), row, marker], refusing unknown subjects and missing ages."""
        validation.require_columns(at, ["subject", "age"], "at")
        ages = validation.numbers(at["age"], at["subject"])
        validation.refuse_first(ages.isna(), ages, at["subject"], "each forecast needs an age")
        rows = Rows(history.locate(at["subject"]), ages.to_numpy())
        moments = [np.broadcast_arrays(*predict(history, rows)) for predict in self.predictors]
        return np.stack(moments, axis=-1)

    def _clipped(self, values: np.ndarray) -> np.ndarray:
        """Return [..., marker] values moved inside each marker's limits."""
        low, high = np.array([marker.limits for marker in self.markers]).T
        return np.clip(values, low, high)

    def _cells(self, at: pd.DataFrame) -> pd.DataFrame:
        names = pd.DataFrame({"marker": [marker.name for marker in self.markers]})
        return at[["subject", "age"]].merge(names, how="cross")


class Baseline(ABC):
    """A forecaster with the models' interface: ``fit(cohort).forecast(history, at)``."""

    _result = BaselineFit  # the class that ``fit`` returns

    @abstractmethod
    def _fit(self, cohort: Cohort, marker: str, seed: int) -> Predictor: ...

    def fit(
        self, cohort: Cohort, *, seed: int = 0, validation: Cohort | None = None
    ) -> BaselineFit:
        """Return the baseline fitted to a cohort. It has nothing to choose by ``validation``."""
        for name, distinct in cohort.to_frame()[cohort.marker_names].nunique().items():
            if distinct < 2:
                fault = "has only one value" if distinct else "is never observed"
                raise DataError(f"Marker {name!r} {fault} in the training data; leave it out.")
        predictors = tuple(self._fit(cohort, name, seed) for name in cohort.marker_names)
        return self._result(cohort.markers, predictors)

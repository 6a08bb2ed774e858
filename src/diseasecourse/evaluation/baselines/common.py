"""What every baseline shares: checking the request, and the tidy reply."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pandas as pd
from scipy.special import ndtri

from diseasecourse.cohort import Cohort, Marker
from diseasecourse.cohort.lattice import Lattice
from diseasecourse.cohort.times import crossed, dated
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
    lattices: tuple[Lattice, ...]
    logged: tuple[bool, ...]  # whether each marker's predictor works on its logarithms

    def forecast(self, history: Cohort, at: pd.DataFrame, level: float = 0.9) -> pd.DataFrame:
        """Return a row for each row of ``at`` and marker, clipped and rounded as a model's are.

        The columns are subject, age, marker, mean, median, mode, sd, lower and upper.
        """
        check_share("level", level)
        at = dated(history, at)
        mean, sd = self._moments(history, at)
        half, skew = ndtri(0.5 + level / 2) * sd, np.where(self.logged, np.nan_to_num(sd) ** 2, 0)
        shifts = skew / 2, 0, -np.minimum(skew, np.nan_to_num(half)), -half, half
        found = np.array([self._possible(mean + shift) for shift in shifts])
        for k, (marker, lattice) in enumerate(zip(self.markers, self.lattices, strict=True)):
            found[1:, :, k] = lattice.rounded(marker, found[1:, :, k])
        sd = np.where(self.logged, found[0] * np.sqrt(np.expm1(skew)), sd)
        names = ["mean", "median", "mode", "sd", "lower", "upper"]
        columns = dict(zip(names, [*found[:3], sd, *found[3:]], strict=True))
        table = crossed(at, marker=[marker.name for marker in self.markers])
        return table.assign(**{name: values.ravel() for name, values in columns.items()})

    def _moments(self, history: Cohort, at: pd.DataFrame) -> np.ndarray:
        """Return [(mean, sd), row, marker], refusing unknown subjects."""
        rows = Rows(history.locate(at["subject"]), at["age"].to_numpy(float))
        history = _in_logs(history, list(compress(self.markers, self.logged)))
        moments = [np.broadcast_arrays(*predict(history, rows)) for predict in self.predictors]
        return np.stack(moments, axis=-1)

    def _possible(self, values: np.ndarray) -> np.ndarray:
        """Return predictors' [..., marker] values in each marker's units, and inside its limits."""
        low, high = np.array([marker.limits for marker in self.markers]).T
        return np.clip(np.where(self.logged, np.exp(values * self.logged), values), low, high)


def _in_logs(cohort: Cohort, markers: Sequence[Marker]) -> Cohort:
    """Return the cohort with the logarithms of some markers. A value of 0 or less goes missing."""
    names = [marker.name for marker in markers if marker.name in cohort.marker_names]
    if not names:
        return cohort
    plain = tuple(Marker(m.name, m.worsens) if m.name in names else m for m in cohort.markers)
    values = cohort.to_frame()[names]
    return replace(cohort, markers=plain).with_values(np.log(values.where(values > 0)))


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
        cells = dict(list(cohort.to_long().groupby("marker")))
        lattices = tuple(Lattice.of(m, cells[m.name]["value"].to_numpy()) for m in cohort.markers)
        logged = tuple(self._takes_logs(marker, cells[marker.name]) for marker in cohort.markers)
        scaled = _in_logs(cohort, list(compress(cohort.markers, logged)))
        predictors = tuple(self._fit(scaled, name, seed) for name in cohort.marker_names)
        return self._result(cohort.markers, predictors, lattices, logged)

    def _takes_logs(self, marker: Marker, cells: pd.DataFrame) -> bool:
        return False

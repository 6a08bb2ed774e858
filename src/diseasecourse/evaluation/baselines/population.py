"""One curve of age for everyone in a group: Zhu and Sabuncu's first four benchmarks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Literal

import numpy as np
from scipy.optimize import least_squares
from scipy.special import expit

from diseasecourse.cohort import Cohort, validation
from diseasecourse.errors import DataError
from diseasecourse.evaluation.baselines.common import Baseline, Predictor, Rows, observed

Curve = Callable[[np.ndarray], np.ndarray]
MIN_GROUP_CELLS = 10


@dataclass(frozen=True)
class PopulationCurve(Baseline):
    """A least-squares curve of each marker against age. A subject's history changes nothing.

    Args:
        shape: ``"sigmoid"`` (scale, bias, inflection and slope) or ``"line"``.
        by: Covariates whose every combination gets a curve of its own. A group with fewer than
            ten measurements in training, or with a missing covariate, gets everyone's curve.
    """

    shape: Literal["sigmoid", "line"] = "sigmoid"
    by: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.shape not in ("sigmoid", "line"):
            raise DataError(f"shape must be 'sigmoid' or 'line', not {self.shape!r}.")

    def _fit(self, cohort: Cohort, marker: str, seed: int) -> Predictor:
        fit_curve = _fit_sigmoid if self.shape == "sigmoid" else _fit_line
        rows, values = observed(cohort, marker)
        group = _groups(cohort, self.by)[rows.subject]
        curves = {"": fit_curve(rows.age, values)}  # everyone's
        for label, count in zip(*np.unique(group, return_counts=True), strict=True):
            if label and count >= MIN_GROUP_CELLS:
                curves[label] = fit_curve(rows.age[group == label], values[group == label])
        return partial(self._predict, curves)

    def _predict(
        self, curves: dict[str, Curve], history: Cohort, at: Rows
    ) -> tuple[np.ndarray, float]:
        group = _groups(history, self.by)[at.subject]
        forecast = np.empty(len(group))
        for label in np.unique(group):
            forecast[group == label] = curves.get(label, curves[""])(at.age[group == label])
        return forecast, np.nan


def _groups(cohort: Cohort, by: Sequence[str]) -> np.ndarray:
    """Return [subject] group labels, which are empty for a subject in no group."""
    table = cohort.with_covariates(by).covariate_values
    if table.columns.empty:
        return np.full(len(table), "")
    labels = [repr(row) for row in table.apply(validation.categories).to_numpy().tolist()]
    return np.where(table.notna().all(axis=1), labels, "")


def _fit_line(age: np.ndarray, values: np.ndarray) -> Curve:
    if np.ptp(age) == 0:
        return np.polynomial.Polynomial([values.mean()])
    return np.polynomial.Polynomial.fit(age, values, 1)


def _sigmoid(
    scale: float, bias: float, inflection: float, slope: float, age: np.ndarray
) -> np.ndarray:
    return scale * expit(slope * (age - inflection)) + bias


def _fit_sigmoid(age: np.ndarray, values: np.ndarray) -> Curve:
    """Search over inflection and slope; given those, scale and bias are a linear regression."""
    if np.ptp(age) == 0 or np.ptp(values) == 0:
        return _fit_line(age, values)
    centred = values - values.mean()

    def curve(point: Sequence[float]) -> Curve:
        inflection, slope = age.mean() + point[0] * age.std(), np.exp(point[1]) / age.std()
        rise = expit(slope * (age - inflection))
        deviation = rise - rise.mean()
        scale = deviation @ centred / max(deviation @ deviation, 1e-24)
        return partial(_sigmoid, scale, values.mean() - scale * rise.mean(), inflection, slope)

    def residuals(point: Sequence[float]) -> np.ndarray:
        return (curve(point)(age) - values) / values.std()

    # In standard deviations of age. The limits stop a step from fitting one subject's noise.
    grid = product(np.linspace(-3, 3, 7), (-0.5, 0.5, 1.5))
    start = min(grid, key=lambda point: np.sum(residuals(point) ** 2))
    return curve(least_squares(residuals, start, bounds=([-6, -3], [6, 3]), ftol=1e-7).x)

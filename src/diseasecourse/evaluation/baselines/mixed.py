"""The linear mixed model: Zhu and Sabuncu's fifth benchmark, and the field's usual choice."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import ndtri

from diseasecourse.cohort import Cohort, Marker
from diseasecourse.cohort.covariates import CovariateEncoder
from diseasecourse.cohort.skew import wants_logs
from diseasecourse.cohort.times import crossed, dated
from diseasecourse.errors import ConvergenceWarning, DataError
from diseasecourse.evaluation.baselines.common import Baseline, BaselineFit, Rows, observed


class GaussianFit(BaselineFit):
    """A fitted baseline whose forecasts are distributions."""

    def quantiles(
        self, history: Cohort, at: pd.DataFrame, probabilities: Sequence[float]
    ) -> pd.DataFrame:
        """Return subject, age, marker, probability and value, for a future measurement."""
        p = np.asarray(probabilities, dtype=float)
        if not np.all((p > 0) & (p < 1)):
            raise DataError(f"probabilities must lie between 0 and 1, not {probabilities!r}.")
        at = dated(history, at)
        mean, sd = self._moments(history, at)
        values = self._possible(mean + ndtri(p)[:, None, None] * sd)  # [probability, row, marker]
        cells = crossed(at, marker=[marker.name for marker in self.markers], probability=p.tolist())
        return cells.assign(value=np.moveaxis(values, 0, -1).ravel())


@dataclass(frozen=True)
class MixedModel(Baseline):
    """For each marker, fixed effects of age and covariates, and a random intercept and slope.

    statsmodels fits it by restricted maximum likelihood. A forecast is the Gaussian distribution
    of a future measurement given the subject's history, with the estimates taken as known. Its
    points and quantiles are clipped to the marker's limits; its ``sd`` is that before clipping.

    Args:
        entry: Whether time counts from a subject's first measurement. Their age then is one more
            covariate, and every covariate acts on the slope as well as on the level.
        logs: Whether to take logarithms of a positive marker where a model would.
    """

    entry: bool = False
    logs: bool = False

    _result = GaussianFit

    def _fit(self, cohort: Cohort, marker: str, seed: int) -> "Estimates":
        return _estimate(cohort, marker, self.entry)

    def _takes_logs(self, marker: Marker, cells: pd.DataFrame) -> bool:
        if not (self.logs and cells["value"].min() > 0) or marker.ranked:
            return False
        return marker.scale == "log" or (marker.scale == "auto" and wants_logs(marker, cells))


@dataclass(frozen=True)
class Design:
    """Makes the columns of the fixed effects, of which the first two are also the random ones."""

    covariates: CovariateEncoder
    centre: float
    spread: float
    entry: bool

    def __call__(self, cohort: Cohort, rows: Rows) -> np.ndarray:
        """Return a [row, column] matrix. Someone never measured enters at the age asked for."""
        x, age = (
            self.covariates.encode(cohort)[rows.subject],
            (rows.age - self.centre) / self.spread,
        )
        if not self.entry:
            return np.column_stack([np.ones(len(age)), age, x])
        first = cohort.to_long().groupby("subject")["age"].min().reindex(cohort.subject_ids)
        first = (first.to_numpy()[rows.subject] - self.centre) / self.spread
        first = np.where(np.isnan(first), age, first)
        x, time = np.column_stack([x, first]), age - first
        return np.column_stack([np.ones(len(age)), time, x, x * time[:, None]])


@dataclass(frozen=True)
class Estimates:
    """One marker's predictor. Parameters are in its units, and time is (age − centre) / spread."""

    marker: str
    design: Design
    fixed: np.ndarray  # intercept, time, then each covariate column
    random: np.ndarray  # [2, 2] covariance of a subject's intercept and slope
    noise: float  # variance

    def __call__(self, history: Cohort, at: Rows) -> tuple[np.ndarray, np.ndarray]:
        """Return the [row] mean and sd at ``at``, given each subject's history."""
        past, values = observed(history, self.marker)
        design, n = self.design(history, past), history.n_subjects
        z, residual = design[:, :2], values - design @ self.fixed
        zz, zr = np.zeros((n, 2, 2)), np.zeros((n, 2))
        np.add.at(zz, past.subject, z[:, :, None] * z[:, None, :] / self.noise)
        np.add.at(zr, past.subject, z * residual[:, None] / self.noise)
        # (G⁻¹ + ZᵀZ/σ²)⁻¹, written so that G may be singular.
        covariance = self.random @ np.linalg.inv(np.eye(2) + zz @ self.random)
        effects = np.einsum("sij,sj->si", covariance, zr)

        design = self.design(history, at)
        z = design[:, :2]
        mean = design @ self.fixed + np.sum(z * effects[at.subject], axis=1)
        variance = np.einsum("ri,rij,rj->r", z, covariance[at.subject], z) + self.noise
        return mean, np.sqrt(variance)


def _estimate(cohort: Cohort, marker: str, entry: bool) -> Estimates:
    from statsmodels.regression.mixed_linear_model import MixedLM, MixedLMParams  # slow to import

    rows, values = observed(cohort, marker)
    covariates = CovariateEncoder.for_baseline(cohort)
    columns = Design(covariates, rows.age.mean(), rows.age.std() or 1.0, entry)
    design = columns(cohort, rows)
    size = np.sqrt(np.mean(design**2, axis=0))
    size[size == 0] = 1
    design = design / size
    used: list[int] = []  # constant and collinear columns keep a coefficient of zero
    for column in range(design.shape[1]):
        if np.linalg.matrix_rank(design[:, [*used, column]]) > len(used):
            used.append(column)

    refusal = DataError(f"Marker {marker!r} has too few repeated measurements for a mixed model.")
    if len(values) <= max(len(used), len(np.unique(rows.subject))):
        raise refusal
    standard = (values - values.mean()) / values.std()
    model = MixedLM(standard, design[:, used], rows.subject, design[:, :2])
    with warnings.catch_warnings():
        # statsmodels warns of every variance near zero, and fails if a step lands exactly on zero:
        # hence a tolerance that accepts the start when that is already the optimum.
        warnings.simplefilter("ignore")
        try:
            guess = _starting_covariance(standard, design[:, used], design[:, :2], rows.subject)
            start = MixedLMParams.from_components(np.zeros(len(used)), guess)
            result = model.fit(start, method=["bfgs", "powell"], gtol=1e-2)
        except np.linalg.LinAlgError as error:
            raise refusal from error
    if not result.converged:
        warnings.warn(f"The mixed model of {marker!r} did not converge.", ConvergenceWarning, 2)
    fixed = np.zeros(design.shape[1])
    fixed[used] = result.fe_params * values.std() / size[used]
    fixed[0] += values.mean()
    random = np.asarray(result.cov_re) * values.var() / np.outer(size[:2], size[:2])
    return Estimates(marker, columns, fixed, random, result.scale * values.var())


def _starting_covariance(
    y: np.ndarray, x: np.ndarray, z: np.ndarray, subject: np.ndarray
) -> np.ndarray:
    """Return the random effects' covariance over the noise variance, near its optimum.

    statsmodels loops over subjects in Python at every step. This search of the same restricted
    likelihood needs only each subject's cross-products, and leaves it little to do.
    """
    both = np.column_stack([x, y])
    zz, zb = np.zeros((subject.max() + 1, 2, 2)), np.zeros((subject.max() + 1, 2, both.shape[1]))
    np.add.at(zz, subject, z[:, :, None] * z[:, None, :])
    np.add.at(zb, subject, z[:, :, None] * both[:, None, :])
    total = both.T @ both

    def covariance(entries: np.ndarray) -> np.ndarray:
        root = np.array([[entries[0], 0], entries[1:]])
        return root @ root.T + 1e-6 * np.eye(2)

    def deviance(entries: np.ndarray) -> float:
        g = covariance(entries)
        inner = np.eye(2) + zz @ g
        shrunk = g @ np.linalg.inv(inner) @ zb
        weighted = total - np.tensordot(zb, shrunk, axes=([0, 1], [0, 1]))  # [X y]ᵀ V⁻¹ [X y]
        log_xx = np.linalg.slogdet(weighted[:-1, :-1])[1]
        log_residual = np.linalg.slogdet(weighted)[1] - log_xx
        log_v = np.log(np.linalg.det(inner)).sum()
        return float(log_v + log_xx + (len(y) - x.shape[1]) * log_residual) / len(y)

    return covariance(minimize(deviance, [1.0, 0.0, 1.0], method="BFGS", tol=1e-6).x)

"""The linear mixed model: Zhu and Sabuncu's fifth benchmark, and the field's usual choice."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import ndtri

from diseasecourse.cohort import Cohort
from diseasecourse.cohort.covariates import CovariateEncoder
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
        mean, sd = self._moments(history, at)
        values = self._clipped(mean + ndtri(p)[:, None, None] * sd)  # [probability, row, marker]
        cells = self._cells(at).merge(pd.DataFrame({"probability": p}), how="cross")
        return cells.assign(value=np.moveaxis(values, 0, -1).ravel())


@dataclass(frozen=True)
class MixedModel(Baseline):
    """For each marker, fixed effects of age and covariates, and a random intercept and slope.

    statsmodels fits it by restricted maximum likelihood. A forecast is the Gaussian distribution
    of a future measurement given the subject's history, with the estimates taken as known. Its
    points and quantiles are clipped to the marker's limits; its ``sd`` is that before clipping.
    """

    _result = GaussianFit

    def _fit(self, cohort: Cohort, marker: str, seed: int) -> "Estimates":
        return _estimate(cohort, marker)


@dataclass(frozen=True)
class Estimates:
    """One marker's predictor. Parameters are in its units, and time is (age − centre) / spread."""

    marker: str
    covariates: CovariateEncoder
    centre: float
    spread: float
    fixed: np.ndarray  # intercept, time, then each covariate column
    random: np.ndarray  # [2, 2] covariance of a subject's intercept and slope
    noise: float  # variance

    def __call__(self, history: Cohort, at: Rows) -> tuple[np.ndarray, np.ndarray]:
        """Return the [row] mean and sd at ``at``, given each subject's history."""
        past, values = observed(history, self.marker)
        x = self.covariates.encode(history)
        design = _design(x, past, self.centre, self.spread)
        z, residual = design[:, :2], values - design @ self.fixed
        zz, zr = np.zeros((len(x), 2, 2)), np.zeros((len(x), 2))
        np.add.at(zz, past.subject, z[:, :, None] * z[:, None, :] / self.noise)
        np.add.at(zr, past.subject, z * residual[:, None] / self.noise)
        # (G⁻¹ + ZᵀZ/σ²)⁻¹, written so that G may be singular.
        covariance = self.random @ np.linalg.inv(np.eye(2) + zz @ self.random)
        effects = np.einsum("sij,sj->si", covariance, zr)

        design = _design(x, at, self.centre, self.spread)
        z = design[:, :2]
        mean = design @ self.fixed + np.sum(z * effects[at.subject], axis=1)
        variance = np.einsum("ri,rij,rj->r", z, covariance[at.subject], z) + self.noise
        return mean, np.sqrt(variance)


def _design(x: np.ndarray, rows: Rows, centre: float, spread: float) -> np.ndarray:
    return np.column_stack([np.ones(len(rows.age)), (rows.age - centre) / spread, x[rows.subject]])


def _estimate(cohort: Cohort, marker: str) -> Estimates:
    from statsmodels.regression.mixed_linear_model import MixedLM, MixedLMParams  # slow to import

    rows, values = observed(cohort, marker)
    covariates = CovariateEncoder.for_baseline(cohort)
    centre, spread = rows.age.mean(), rows.age.std() or 1.0
    design = _design(covariates.encode(cohort), rows, centre, spread)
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
    random, noise = np.asarray(result.cov_re) * values.var(), result.scale * values.var()
    return Estimates(marker, covariates, centre, spread, fixed, random, noise)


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

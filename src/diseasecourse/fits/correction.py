"""A correction of forecasts, learnt by forecasting the training subjects' own later visits.

Trajectories wander more than a few latents can follow, and that shows when later visits are
forecast from the first ones: the normal scores of what was measured should be standard normal, and
are not. So the scores are regressed on a few features of the forecast, and new forecasts are moved
and widened to match.

Only those who come back can be scored, and a late visit is reached by those whose visits in between
went well. So all the later visits give the correction for someone who is measured. The one for
everyone alive uses only the very next visit, before which nobody could leave for a reason that the
forecast did not see. It fades beyond that horizon, where the likelihood has the last word: that
needs no model of who leaves, so long as they leave because of what was measured.

Weighting late visits by the inverse of the chance of attending does less well, since the sickest
never attend, and nobody can stand in for them.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from diseasecourse.cohort import Cohort
from diseasecourse.fits.backtests import backtests
from diseasecourse.fits.encoding import Encoding
from diseasecourse.fits.forecaster import GRID, Forecaster, QuantileFunction
from diseasecourse.fits.request import Request
from diseasecourse.inference.panel import Array

#: What the shift depends on.
FEATURES = ("constant", "horizon", "level", "horizon × level", "recent values − level")

#: Yields some rows of a request at a time, with their distributions.
Source = Callable[[Request], Iterable[tuple[Array, Forecaster]]]

_PRIOR_SUBJECTS = 12  # so many imaginary subjects need no correction
_MAX_SHIFT = 2.0  # standard deviations


@dataclass(frozen=True, eq=False)
class Correction:
    """How far to move and widen the normal scores of forecasts.

    Attributes:
        reach: Twice the mean horizon from which it was learnt.
        weights: ``[marker, feature]``: the shift for a unit of each feature.
        log_spread: The log of each marker's widening.
        until: The horizon beyond which the shift fades.
    """

    reach: Array
    weights: Array
    log_spread: Array
    until: Array | float = np.inf

    @classmethod
    def widening(cls, n_parameters: int, n_markers: int, n_subjects: int) -> Self:
        """Return the correction that allows only for not knowing the global parameters.

        Training subjects are forecast better than new ones, as in any regression: with P
        parameters a marker and n subjects, the variance of a new error is 1 + P / n times theirs.
        In simulations, priors and repeated visits make each parameter count for about a half.
        """
        optimism = np.log1p(min(n_parameters / 2 / n_markers / n_subjects, 1)) / 2
        return cls(np.ones(()), np.zeros((n_markers, len(FEATURES))), np.full(n_markers, optimism))

    @classmethod
    def learn(
        cls, source: Source, cohort: Cohort, encoding: Encoding, n_parameters: int
    ) -> tuple["Correction", "Correction"]:
        """Return the corrections for the living and for the measured, from the training cohort."""
        panel, n_markers = encoding.panel(cohort).measured(), len(encoding.markers)
        least = cls.widening(n_parameters, n_markers, panel.n_subjects)
        tests = list(backtests(cohort, encoding))
        if not tests:
            return least, least
        reach = np.array(2 * np.hstack([test.request.ahead for test in tests]).mean(dtype=float))
        plain, parts = replace(least, reach=reach), []
        half_gap = encoding.sketch(panel).gap[:, None] * [-0.5, 0.5]
        for request, later, is_next in tests:
            person = cohort.locate(request.at["subject"])
            for rows, raw in source(request):
                one, edges = Corrected(raw, plain, request, rows), later[rows] + half_gap
                cdf = raw.cdf(np.nan_to_num(edges))
                visits = person[rows], is_next[rows], request.ahead[rows].astype(float)
                parts.append((*visits, one.features, one.moments[1], edges, cdf))
        columns = (np.concatenate(column) for column in zip(*parts, strict=True))
        person, is_next, ahead, features, spread, edges, cdf = columns
        scores = _scores(edges, cdf, encoding.limits)

        def regressed(rows: Array, x: Array) -> tuple[Array, Array]:
            weights, log_spread = np.zeros_like(least.weights), np.zeros(n_markers)
            for k, seen in enumerate(np.isfinite(edges[..., 0]).T & rows):
                if seen.any():
                    own = x[seen, k], scores[seen, k], spread[seen, k]
                    weights[k], log_spread[k] = _regress(*own, len(np.unique(person[seen])))
            return weights, log_spread + least.log_spread

        measured = cls(reach, *regressed(np.ones_like(is_next), features))
        timeless = ["horizon" not in name for name in FEATURES]
        weights, log_spread = regressed(is_next, features * timeless)
        until = np.median(ahead[is_next]) if is_next.any() else np.inf
        return cls(reach, weights, np.maximum(log_spread, measured.log_spread), until), measured


class Corrected(Forecaster):
    """Any forecaster of some rows of a request, with a correction."""

    def __init__(self, raw: Forecaster, by: Correction, request: Request, rows: Array) -> None:
        self.raw, self.shape, self._by = raw, raw.shape, by
        self.moves = bool(by.weights.any())  # if not, it only widens, which needs no features
        self._ahead, self._recent = request.ahead[rows, None] / by.reach, request.recent[rows]

    @cached_property
    def moments(self) -> Array:
        """The ``[2, row, marker]`` centre and spread of the uncorrected forecasts."""
        return self.raw.centre_and_spread()

    @cached_property
    def features(self) -> Array:
        """``[row, marker, feature]``, each of about unit spread, and bounded.

        They are zero for someone never measured, and fade to zero before the latest visit.
        """
        centre, spread = self.moments
        horizon = 4 * np.tanh(np.maximum(self._ahead, 0)) - 1.6
        level = np.clip(centre, -4, 4)
        surprise = np.clip(np.nan_to_num((self._recent - centre) / spread), -3, 3)
        columns = np.broadcast_arrays(1.0, horizon, level, horizon * level, surprise)
        measured = np.isfinite(self._recent).any(axis=1, keepdims=True)
        fade = measured * np.exp(10 * np.minimum(self._ahead, 0))
        fade /= np.maximum(self._ahead * self._by.reach / self._by.until, 1)
        return np.asarray(np.stack(columns, axis=-1) * fade[..., None])

    def cdf(self, values: Array) -> Array:
        """Return the corrected probability of being at or below each value."""
        shift = _shift(self.features, self._by.weights)[..., None] if self.moves else 0
        widening = np.exp(self._by.log_spread)[:, None]
        return np.asarray(special.ndtr((special.ndtri(self.raw.cdf(values)) - shift) / widening))

    def _rough_curve(self) -> QuantileFunction:
        if not (self.raw.smooth and self.moves):
            return super()._rough_curve()
        centre, spread = self.moments[..., None]
        return self._through(centre + spread * np.sinh(np.linspace(-5, 5, GRID)))


def _scores(edges: Array, cdf: Array, limits: Array) -> Array:
    """Return the normal scores of rounded values, from the CDF at each one's two edges."""
    # A rounded score, or one at a bound, falls anywhere in its share of the distribution.
    below = np.where(edges[..., 0] < limits[0], 0, cdf[..., 0])
    above = np.where(edges[..., 1] > limits[1], 1, cdf[..., 1])
    share = np.random.default_rng(0).uniform(below, np.maximum(above, below))
    return np.asarray(special.ndtri(np.clip(share, 1e-4, 1 - 1e-4)))


def _regress(features: Array, scores: Array, spread: Array, n_subjects: int) -> tuple[Array, float]:
    """Return a ridge regression of the scores' median, and the log spread of what it leaves.

    A forecast counts in proportion to its ``spread``, as it does in a mean absolute error. What is
    left is measured by its central 90%.
    """
    worth = spread * n_subjects / spread.sum()
    penalty, weights = _PRIOR_SUBJECTS * np.eye(features.shape[1]), np.zeros(features.shape[1])
    for _ in range(25):  # reweighted least squares, on an absolute error with a rounded tip
        weighted = features.T * worth / np.hypot(scores - features @ weights, 0.2)
        weights = np.linalg.solve(weighted @ features + penalty, weighted @ scores)
    low, high = np.quantile(scores - _shift(features, weights), [0.05, 0.95])
    log_spread = np.log(max((high - low) / (2 * special.ndtri(0.95)), 0.5))
    return weights, float(log_spread * n_subjects / (n_subjects + _PRIOR_SUBJECTS))


def _shift(features: Array, weights: Array) -> Array:
    return np.asarray(np.clip((features * weights).sum(axis=-1), -_MAX_SHIFT, _MAX_SHIFT))

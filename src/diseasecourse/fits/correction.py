"""A correction of forecasts, learnt by forecasting the training subjects' own later visits.

The likelihood describes whole records, and not who comes back. Those still measured after many
years are healthier than it expects, above all where it expects the worst; and trajectories wander
more than a few latents can follow. Both show when later visits are forecast from the first ones:
the normal scores of what was measured should be standard normal, and are not. So the scores are
regressed on a few features of the forecast, and new forecasts are moved and widened to match.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import special

from diseasecourse.cohort import Cohort
from diseasecourse.fits.encoding import Encoding
from diseasecourse.fits.forecaster import GRID, Forecaster, QuantileFunction
from diseasecourse.fits.request import Request
from diseasecourse.inference.panel import Array

#: What the shift depends on.
FEATURES = ("constant", "horizon", "level", "horizon × level", "recent values − level")

#: Yields some rows of a request at a time, with their distributions.
Source = Callable[[Request], Iterable[tuple[Array, Forecaster]]]

_VISITS_SHOWN = (1, 2, 3, 5, 8)
_MAX_CASES = 1200
_MAX_VISITS = 5000
_PRIOR_SUBJECTS = 12  # so many imaginary subjects need no correction
_MAX_SHIFT = 2.0  # standard deviations
_FAR = 1e3


@dataclass(frozen=True, eq=False)
class Correction:
    """How far to move and widen the normal scores of forecasts.

    Attributes:
        reach: Twice the mean horizon from which it was learnt.
        weights: ``[marker, feature]``: the shift for a unit of each feature.
        log_spread: The log of each marker's widening.
    """

    reach: Array
    weights: Array
    log_spread: Array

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
    def learn(cls, source: Source, cohort: Cohort, encoding: Encoding, n_parameters: int) -> Self:
        """Return the correction of any source of forecasts, from the cohort that trained it."""
        panel, n_markers = encoding.panel(cohort).measured(), len(encoding.markers)
        least = cls.widening(n_parameters, n_markers, panel.n_subjects)
        weights, log_spread = np.zeros((n_markers, len(FEATURES))), np.zeros(n_markers)
        tests = list(_backtests(cohort, encoding))
        if not tests:
            return least
        reach = np.array(2 * np.hstack([request.ahead for request, _ in tests]).mean(dtype=float))
        plain, parts = cls(reach, weights, log_spread), []
        half_gap = encoding.sketch(panel).gap[:, None] * [-0.5, 0.5]
        for request, later in tests:
            person = cohort.locate(request.at["subject"])
            for rows, raw in source(request):
                one, edges = Corrected(raw, plain, request, rows), later[rows] + half_gap
                cdf = raw.cdf(np.nan_to_num(edges))
                parts.append((person[rows], one.features, one.moments[1], edges, cdf))
        person, features, spread, edges, cdf = map(np.concatenate, zip(*parts, strict=True))
        scores = _scores(edges, cdf, encoding.limits)
        for k, seen in enumerate(np.isfinite(edges[..., 0]).T):
            if seen.any():
                own = features[seen, k], scores[seen, k], spread[seen, k]
                weights[k], log_spread[k] = _regress(*own, len(np.unique(person[seen])))
        return cls(reach, weights, log_spread + least.log_spread)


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


def _backtests(cohort: Cohort, encoding: Encoding) -> Iterator[tuple[Request, Array]]:
    """Cut records short at several lengths. Yield requests, and what was then measured."""
    cohort = cohort.with_visits(cohort.to_frame()[encoding.names].notna().any(axis=1)).trusting()
    frame = cohort.to_frame()
    visit = frame.groupby("subject", sort=False).cumcount().to_numpy()
    owner = cohort.locate(frame["subject"])
    people, n_visits = np.unique(owner, return_counts=True)
    some = _evenly(len(people), 4 * _MAX_CASES)
    cases = np.argwhere(n_visits[some, None] > np.array(_VISITS_SHOWN))
    person, length = cases[_evenly(len(cases), _MAX_CASES)].T
    cases = pd.DataFrame({"owner": people[some[person]], "shown": np.take(_VISITS_SHOWN, length)})
    later = cases.merge(pd.DataFrame({"owner": owner, "visit": visit, "row": range(len(visit))}))
    later = later[later["visit"] >= later["shown"]]
    values = np.column_stack(
        [s.encode(frame[s.marker.name], frame["subject"]) for s in encoding.markers]
    )
    low, high = np.transpose([scale.seen for scale in encoding.markers])
    values[(values < low) | (values > high)] = np.nan  # a wild value tests no forecast
    sides = cohort.censored[encoding.names].to_numpy() * [s.marker.sign for s in encoding.markers]
    # What was measured lies between two edges, of which a censored cell has one far away.
    values = np.stack([values - _FAR * (sides < 0), values + _FAR * (sides > 0)], axis=-1)
    for shown, rows in later.iloc[_evenly(len(later), _MAX_VISITS)].groupby("shown")["row"]:
        at = frame[["subject", "age"]].iloc[rows]
        history = cohort.with_visits(visit < shown).select(at["subject"].unique())
        yield Request(encoding, history.without_follow_up(), at), values[rows]


def _evenly(n: int, at_most: int) -> Array:
    return np.unique(np.linspace(0, n - 1, min(n, at_most)).round().astype(int))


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

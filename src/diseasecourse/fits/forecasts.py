"""Predictive distributions, summarised in the user's units."""

from collections.abc import Sequence
from functools import cached_property
from typing import cast

import numpy as np
import pandas as pd
from scipy import special

from diseasecourse.cohort.lattice import Lattice
from diseasecourse.fits.correction import Corrected
from diseasecourse.fits.encoding import Encoding
from diseasecourse.fits.forecaster import Forecaster, QuantileFunction
from diseasecourse.fits.predictive import Predictive
from diseasecourse.inference.panel import Array


class Forecasts:
    """Summaries of a :class:`Forecaster`. Results are ``[row, marker, ...]``, in engine order.

    A continuous marker's probability beyond one of its bounds counts as being at that bound.
    """

    def __init__(self, forecaster: Forecaster, encoding: Encoding) -> None:
        self._forecaster, self._encoding, self._scales = forecaster, encoding, encoding.markers

    @property
    def mixture(self) -> Predictive:
        """A model's own forecasts, before any correction."""
        forecaster = self._forecaster
        return cast(Predictive, forecaster.raw if isinstance(forecaster, Corrected) else forecaster)

    @cached_property
    def _curve(self) -> QuantileFunction:
        return self._forecaster.continuous()

    @cached_property
    def level_probabilities(self) -> Array:
        """Each ordinal marker's probabilities from its best level to its worst, then zeros."""
        n_levels = max(len(scale.levels or [0]) for scale in self._scales)
        ranks = np.broadcast_to(np.arange(n_levels), (*self._forecaster.shape, n_levels))
        cdf = np.maximum.accumulate(self._forecaster.cdf(ranks), axis=-1)
        last = np.array([len(scale.levels or [0]) - 1 for scale in self._scales])
        return np.diff(np.where(ranks >= last[:, None], 1.0, cdf), prepend=0)

    def _ordinal(self, index: int) -> tuple[Array, Array]:
        """Return an ordinal marker's levels in increasing order, and their probabilities."""
        levels = np.array(self._scales[index].levels)
        order = np.argsort(levels)
        return levels[order], self.level_probabilities[:, index, order]

    def _continuous(self, index: int) -> QuantileFunction:
        return QuantileFunction(self._curve.values[:, index], self._curve.scores[:, index])

    def quantiles(self, probabilities: Sequence[float]) -> Array:
        """Return the quantiles at each probability."""
        wanted, columns = np.asarray(probabilities, float), []
        for index, scale in enumerate(self._scales):
            if scale.levels is None:
                scores = scale.marker.sign * special.ndtri(wanted)
                columns.append(scale.decode(self._continuous(index).at_scores(scores)))
            else:
                levels, mass = self._ordinal(index)
                columns.append(levels[(mass.cumsum(axis=1)[:, :-1, None] < wanted).sum(axis=1)])
        return np.stack(columns, axis=1)

    def summaries(self, level: float) -> Array:
        """Return mean, median, mode, sd, and the central interval's lower and upper end."""
        lower, median, upper = np.moveaxis(
            self.quantiles([(1 - level) / 2, 0.5, (1 + level) / 2]), -1, 0
        )
        mean, mode, sd = np.empty((3, *median.shape))
        scores = np.linspace(-4.5, 4.5, 145)
        for index, scale in enumerate(self._scales):
            if scale.levels is None:
                curve, mass = self._continuous(index), special.softmax(-(scores**2) / 2)
                values = curve.at_scores(scores)
                if scale.shift is not None:  # a far tail in logarithms would swamp the mean
                    near = curve.at_scores(np.array([-2.0, 2.0]))
                    low, high = scale.seen[0] - 1, scale.seen[1] + 1
                    values = values.clip(near[:, :1].clip(max=low), near[:, 1:].clip(min=high))
                values = scale.decode(values)
                mode[:, index] = scale.decode(curve.mode(0 if scale.shift is None else scale.scale))
            else:
                values, mass = self._ordinal(index)
                mode[:, index] = values[mass.argmax(axis=1)]
            mean[:, index] = np.clip((mass * values).sum(axis=1), *scale.marker.limits)
            sd[:, index] = np.sqrt((mass * (values - mean[:, index, None]) ** 2).sum(axis=1))
        return np.stack([mean, median, mode.clip(lower, upper), sd, lower, upper], axis=-1)

    def possible(self, level: float) -> Array:
        """Return :meth:`summaries` with a median and a mode that could be measured."""
        found, columns = self.summaries(level), [1, 2, 4, 5]
        for index, scale in enumerate(self._scales):
            if scale.levels is None:
                lattice, own = Lattice(scale.step, scale.origin), found[:, index, columns]
                found[:, index, columns] = lattice.rounded(scale.marker, own.T).T
        return found

    def expected(self) -> Array:
        """Return the expected measurements, by the cheapest route that the families allow."""
        growth = np.array([0 if scale.shift is None else scale.scale for scale in self._scales])
        try:
            means = self.mixture.mean(self._encoding.limits, growth).astype(float)
        except NotImplementedError:
            return self.summaries(0.5)[..., 0]
        for index, scale in enumerate(self._scales):
            if scale.shift is not None:
                means[:, index] = np.exp(scale.centre) * means[:, index] - scale.shift
            elif scale.levels is None:
                means[:, index] = np.clip(scale.backward(means[:, index]), *scale.marker.limits)
            elif np.ptp(np.diff(scale.levels)) == 0:  # evenly spaced, so linear in the rank
                means[:, index] = np.interp(means[:, index], range(len(scale.levels)), scale.levels)
            else:
                levels, mass = self._ordinal(index)
                means[:, index] = mass @ levels
        return means

    def probability_worse(self, index: int, threshold: float) -> Array:
        """Return each row's probability that a marker is strictly worse than the threshold."""
        cut = self._scales[index].cut(threshold)
        if np.isinf(cut):
            return np.full(self._forecaster.shape[0], float(cut < 0))
        return 1 - self._forecaster.cdf(np.full((*self._forecaster.shape, 1), cut))[:, index, 0]

    def probability_ever_worse(self, index: int, threshold: float, owner: Array) -> Array:
        """Return the same for any of a subject's rows up to each one. Rows are in order of age.

        Given the latents and resilience, measurements are independent. With a hazard, each row's
        own weights apply, which are for a subject who lasts until then.
        """
        now, cut = self.probability_worse(index, threshold), self._scales[index].cut(threshold)
        if np.isinf(cut):
            return now
        mixture = self.mixture
        parts = [mixture.weights, mixture.nodes.resilient]
        parts += mixture.cdf_by_node(np.full(mixture.shape, cut))
        weights, resilient, passes, spared = (p[:, index % p.shape[1]].astype(float) for p in parts)
        if isinstance(self._forecaster, Corrected):
            passes = _moved_to_mean(passes, weights, 1 - now)
        again = pd.DataFrame({"owner": owner, "age": mixture.ages}).duplicated().to_numpy()
        passes, spared = (  # a row that repeats an age is the same test
            pd.DataFrame(np.where(again[:, None], 1, part)).groupby(owner).cumprod().to_numpy()
            for part in (passes, spared)
        )
        never = (weights * (resilient * spared + (1 - resilient) * passes)).sum(axis=1)
        return np.asarray(np.clip(1 - never, now, 1))


def _moved_to_mean(chances: Array, weights: Array, mean: Array) -> Array:
    """Return ``[row, node]`` chances, with each row's log odds moved until it has that mean."""
    log_odds, shift = special.logit(np.clip(chances, 1e-7, 1 - 1e-7)), np.zeros(len(mean))
    for step in 8 * 0.5 ** np.arange(18):  # bisection
        short = (weights * special.expit(log_odds + shift[:, None])).sum(axis=1) < mean
        shift += np.where(short, step, -step)
    return np.asarray(special.expit(log_odds + shift[:, None]))

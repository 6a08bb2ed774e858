"""What anything that forecasts must give, and the quantiles that follow from it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import special

from diseasecourse.inference.panel import Array

GRID = 24


class Forecaster(ABC):
    """The distributions of some future measurements, on the engine's scale.

    Attributes:
        shape: The number of rows, each a subject at an age, and the number of markers.
        smooth: False if so much can lie on one value that the spread says little of the range.
    """

    shape: tuple[int, int]
    smooth = True

    @abstractmethod
    def cdf(self, values: Array) -> Array:
        """Return the probability of being at or below each of ``[row, marker, value]`` values."""

    def centre_and_spread(self) -> Array:
        """Return ``[2, row, marker]``: roughly the mean and standard deviation."""
        low, median, high = np.moveaxis(self._rough_curve().at_scores(np.arange(-1, 2)), -1, 0)
        return np.stack([median, np.maximum((high - low) / 2, 1e-3)])

    def continuous(self) -> "QuantileFunction":
        """Return the quantile functions, from CDFs on grids that close in on the distributions."""
        curve = self._rough_curve()
        return curve.merged(self._through(curve.at_scores(np.linspace(-3.8, 3.8, GRID))))

    def _rough_curve(self) -> "QuantileFunction":
        wide = np.sinh(np.linspace(-7.5, 7.5, GRID))
        curve = self._through(np.broadcast_to(wide, (*self.shape, GRID)))
        return curve.merged(self._through(curve.at_scores(np.linspace(-4.6, 4.6, GRID))))

    def _through(self, grid: Array) -> "QuantileFunction":
        return QuantileFunction.through(grid, self.cdf(grid))


@dataclass(frozen=True)
class QuantileFunction:
    """Quantiles against normal scores, joined by straight lines: exact for a normal."""

    values: Array  # [..., point], increasing
    scores: Array

    @classmethod
    def through(cls, values: Array, cdf: Array) -> "QuantileFunction":
        """Return the function through points of a CDF."""
        return cls(values, np.clip(special.ndtri(cdf), -_MAX_SCORE, _MAX_SCORE))

    def merged(self, other: "QuantileFunction") -> "QuantileFunction":
        """Return the function through the points of both."""
        values = np.sort(np.concatenate([self.values, other.values], axis=-1))
        return QuantileFunction(
            values, np.sort(np.concatenate([self.scores, other.scores], axis=-1))
        )

    def at_scores(self, scores: Array) -> Array:
        """Return the quantiles at normal scores, on a new last axis."""
        knots = np.maximum.accumulate(self.scores, axis=-1).reshape(-1, self.scores.shape[-1])
        # One call interpolates every row, if the rows are laid end to end.
        shift = 4 * _MAX_SCORE * np.arange(len(knots))[:, None]
        # Stopping short of the top finds where the CDF levels off, and not the end of the grid.
        wanted = np.clip(scores, knots[:, :1], knots[:, -1:] - 0.02) + shift
        result = np.interp(wanted, (knots + shift).ravel(), self.values.ravel())
        return result.reshape(*self.values.shape[:-1], len(scores))

    def mode(self, growth: float = 0.0) -> Array:
        """Return where the density peaks: the top of a parabola through its highest part.

        With ``growth``, it is the density of exp(growth × value).
        """
        scores = np.linspace(-3, 3, 25)
        values = self.at_scores(scores)
        middles = (values[..., 1:] + values[..., :-1]) / 2
        log_density = np.log(np.diff(special.ndtr(scores)) / (np.diff(values) + 1e-12))
        log_density -= growth * middles
        around = np.clip(log_density.argmax(axis=-1), 1, len(scores) - 3)[..., None] + [-1, 0, 1]
        x, y = (np.take_along_axis(array, around, axis=-1) for array in (middles, log_density))
        slopes = np.diff(y) / (np.diff(x) + 1e-12)
        share = slopes[..., 0] / np.maximum(slopes[..., 0] - slopes[..., 1], 1e-12)
        return np.asarray(
            (x[..., 0] + x[..., 1] + np.clip(share, 0, 1) * (x[..., 2] - x[..., 0])) / 2
        )


_MAX_SCORE = 4.75  # beyond it, a single-precision CDF is rounding

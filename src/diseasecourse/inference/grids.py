"""Two ways to lay a one-dimensional grid over a posterior, given a centre and a spread."""

from abc import ABC, abstractmethod

import numpy as np
import tensorflow as tf

from diseasecourse.inference.panel import Array
from diseasecourse.inference.quadrature import stretched_grid


class Layout(ABC):
    """Where the nodes of nested grids lie. A grid is its centre and spread, on the last axis."""

    sizes: tuple[int, int]  # nodes in the outer grid, and in each inner one

    @abstractmethod
    def patterns(self, offset: float = 0.0) -> list[Array]:
        """Return what all outer grids share, then all inner ones. ``offset`` is in steps."""

    def span(self, grid: Array) -> Array:
        """Return what :meth:`place` needs to know of each grid."""
        return grid

    @abstractmethod
    def place(self, pattern: tf.Tensor, span: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the nodes, and the log of the width that each one stands for."""

    @abstractmethod
    def target(self, nodes: tf.Tensor, log_width: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        """Return the grid that would suit a posterior with these weights."""


class OnMoments(Layout):
    """A few nodes about the posterior's mean, scaled by its standard deviation, for training."""

    sizes = (11, 19)

    def patterns(self, offset: float = 0.0) -> list[Array]:
        """Return nodes and log widths for a standard normal."""
        return [
            stretched_grid(self.sizes[0], 5.0, 0.3, offset),
            stretched_grid(self.sizes[1], 7.0, 0.5, offset),
        ]

    def place(self, pattern: tf.Tensor, span: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the pattern, shifted and scaled."""
        centre, spread = span[..., :1], span[..., 1:]
        return centre + spread * pattern[0], pattern[1] + tf.math.log(spread)

    def target(self, nodes: tf.Tensor, log_width: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        """Return the posterior's mean and standard deviation."""
        return _mean_and_sd(nodes, weights)


class OnDetail(Layout):
    """Nodes that crowd where the posterior changes fastest, and thin out across the prior.

    A posterior is often a narrow peak or a cliff beside a broad shelf: steady, middling results
    are explained by a slope near zero whatever the onset, and otherwise by few onsets. The mean
    and standard deviation describe the shelf, and a grid laid by them steps over the peak.
    """

    def __init__(self, n_outer: int) -> None:
        self.sizes = (n_outer, 27)

    def patterns(self, offset: float = 0.0) -> list[Array]:
        """Return even steps from 0 to 1."""
        return [(np.arange(n) + offset) / (n - 1) for n in self.sizes]

    def span(self, grid: Array) -> Array:
        """Return the centre and spread, then each end as ``asinh`` of its distance in spreads."""
        centre, spread = grid[..., :1], grid[..., 1:]
        reach = np.clip((_PRIOR_REACH + centre * [1, -1]) / spread, *_SPREADS_REACHED)
        return np.concatenate([grid, np.arcsinh(reach) * [-1, 1]], axis=-1, dtype=np.float32)

    def place(self, pattern: tf.Tensor, span: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Return a trapezoid rule that is even in ``asinh`` of the distance from the centre."""
        centre, spread, low, high = (span[..., index, None] for index in range(4))
        growth, step = tf.exp(low + (high - low) * pattern), (high - low) / (pattern.shape[0] - 1)
        sinh, cosh = (growth - 1 / growth) / 2, (growth + 1 / growth) / 2
        return centre + spread * sinh, tf.math.log(spread * cosh * step)

    def target(self, nodes: tf.Tensor, log_width: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        """Return where the squared gradient of a power of the density lies, and how widely.

        A power below 1 gives low peaks a say. With 3/8, a normal posterior's gradient has twice
        its standard deviation, so half of that is the spread.
        """
        height = tf.exp(3 / 8 * (tf.math.log(weights + 1e-20) - log_width))
        rise, run = (part[..., 1:] - part[..., :-1] for part in (height, nodes))
        detail = rise**2 / (run + 1e-9) + 1e-20
        detail /= tf.reduce_sum(detail, axis=-1, keepdims=True)
        return _mean_and_sd(nodes[..., 1:] - run / 2, detail) * [1, 0.5]


def misfit(grid: Array, target: Array) -> Array:
    """Return how far a grid is from its target: in spreads, or in the log of their ratio."""
    shift = np.abs(target[..., 0] - grid[..., 0]) / grid[..., 1]
    return np.asarray(np.maximum(shift, np.abs(np.log(target[..., 1] / grid[..., 1] + 1e-6))))


def moved(grid: Array, target: Array) -> Array:
    """Return the grid on its target. It shrinks only as far as its old nodes could resolve."""
    shift = np.abs(target[..., 0] - grid[..., 0])
    spread = np.maximum(target[..., 1], np.maximum(grid[..., 1] / 4, shift / 4))
    return np.stack([target[..., 0], spread], axis=-1)


_PRIOR_REACH = 5.0  # in the prior's standard deviations
_SPREADS_REACHED = (6.0, 80.0)  # at least and at most, on each side of the centre


def _mean_and_sd(nodes: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    mean = tf.reduce_sum(weights * nodes, axis=-1, keepdims=True)
    variance = tf.reduce_sum(weights * (nodes - mean) ** 2, axis=-1, keepdims=True)
    return tf.concat([mean, tf.sqrt(variance)], axis=-1)

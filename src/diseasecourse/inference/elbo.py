"""The ELBO without sampling noise, and each subject's best Gaussian surrogate."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from tensorflow_probability import distributions as tfd

from diseasecourse.inference.likelihood import (
    follow_up_log_likelihood,
    projections,
    series_log_likelihood,
)
from diseasecourse.inference.nodes import (
    enough_draws,
    fifth_degree_rule,
    gauss_hermite,
    normal_draws,
)
from diseasecourse.inference.optimiser import Evaluation
from diseasecourse.inference.panel import Array, Batch, Batches, Panel
from diseasecourse.inference.structure import Projection, Structure, copies_of


class Surrogate(NamedTuple):
    """A Gaussian a subject: the law of ``mean + scale @ ε`` for standard-normal ε."""

    mean: Array  # [subject, latent]
    scale: Array  # [subject, latent, latent]

    @classmethod
    def prior(cls, n_subjects: int, n_latents: int) -> "Surrogate":
        """Return the standard normal for each subject."""
        return cls(
            np.zeros((n_subjects, n_latents)), np.tile(np.eye(n_latents), (n_subjects, 1, 1))
        )

    def divergence(self) -> Array:
        """Return each subject's KL divergence from the prior."""
        squares = (self.scale**2).sum(axis=(1, 2)) + (self.mean**2).sum(axis=1)
        return np.asarray((squares - self.mean.shape[1]) / 2 - np.linalg.slogdet(self.scale)[1])

    def distribution(self) -> tfd.Distribution:
        """Return it as a TFP distribution with event shape ``[subject, latent]``."""
        lower = np.linalg.cholesky(self.scale @ self.scale.mT).astype(np.float32)
        return tfd.Independent(tfd.MultivariateNormalTriL(self.mean.astype(np.float32), lower), 1)


class Elbo:
    """Each subject's ELBO as a function of the globals, with the surrogate at its optimum.

    Args:
        structure: The model.
        panel: The data.
        resolution: Multiplies the number of nodes along each dimension.
        blocks: A label for each latent; the surrogate is independent between labels.
    """

    def __init__(
        self, structure: Structure, panel: Panel, resolution: int = 1, blocks: Array | None = None
    ) -> None:
        self.structure, self.panel, self.resolution = structure, panel, resolution
        self._mask = 1.0 if blocks is None else blocks[:, None] == blocks
        self._size = np.ones(panel.n_subjects)  # of each subject's step, kept between evaluations
        self._kernel = _expected_log_likelihood(structure)
        self._batches = Batches(panel, len(_rule(structure, 1)[0][1]))

    @property
    def can_double(self) -> bool:
        """Whether twice the nodes would be much more exact, as they are for Gauss–Hermite rules."""
        n = self.structure.n_projections
        return n in _HERMITE_NODES and self.resolution**n < 4

    def at(
        self, theta: Array, q: Surrogate, rows: Array | None = None, resolution: int | None = None
    ) -> list[Array]:
        """Return the ELBO for a given surrogate, and the expected log likelihood's gradients.

        They are with respect to the globals, the surrogate's mean and its scale, by subject.
        """
        parts = [
            self._batches.map(self._kernel, [theta, *part], q, rows)
            for part in _rule(self.structure, resolution or self.resolution)
        ]
        expected, *gradients = (sum(rest, first) for first, *rest in zip(*parts, strict=True))
        return [expected - q.divergence(), *gradients]

    def evaluate(self, theta: Array, state: Surrogate | None, tolerance: float) -> Evaluation:
        """Return the ELBO after natural-gradient steps from the surrogate ``state``.

        Each subject has a step size of its own, halved when a step would lower its ELBO, and
        stops when its next step promises less than ``tolerance`` nats. From a warm start it is
        enough that this holds on average, so that a few slow subjects do not hold up a fit.
        """
        n_subjects = self.panel.n_subjects
        start = state or Surrogate.prior(n_subjects, self.structure.n_latents)
        q = Surrogate(start.mean.copy(), start.scale.copy())
        if state is None:
            # From the prior's full width, q can swell until one node fits the data, and stay there.
            q.scale[np.unique(self.panel.subject)] *= _COLD_WIDTH
        elbo, scores, d_mean, d_scale = current = self.at(theta, q)
        self._size = size = np.ones(n_subjects) if state is None else np.minimum(2 * self._size, 1)
        rows = np.flatnonzero(np.isfinite(elbo + d_mean.sum(axis=1) + d_scale.sum(axis=(1, 2))))
        alone = state is None
        for _ in range(_MAX_STEPS if alone else _MAX_WARM_STEPS):
            mean, scale = q.mean[rows], q.scale[rows]
            # In the surrogate's own coordinates, where its precision is the identity:
            pull = np.einsum("sij,si->sj", scale, d_mean[rows] - mean)
            excess = scale.mT @ (scale - d_scale[rows]) - np.eye(mean.shape[1])
            excess = self._mask * (excess + excess.mT) / 2
            promise = (pull**2).sum(axis=1) / 2 + (excess**2).sum(axis=(1, 2)) / 4
            moving = size[rows] * promise > tolerance
            if (size[rows] * promise)[moving].sum() <= tolerance * (1 if alone else n_subjects):
                break
            rows, step = rows[moving], size[rows[moving], None]
            root = _inverse_root(step[..., None] * excess[moving])
            scale = scale[moving] @ root
            shift = (scale @ (root @ (step * pull[moving])[..., None]))[..., 0]
            shift /= np.maximum(np.abs(shift).max(axis=1, keepdims=True) / _MAX_SHIFT, 1)
            trial = Surrogate(mean[moving] + shift, scale)
            expected = (shift * (d_mean[rows] - mean[moving])).sum(axis=1)
            results = self.at(theta, trial, rows)
            gain = results[0] - elbo[rows]
            rounding = _ROUNDING * (1 + np.abs(elbo[rows]))
            better = (gain > -rounding) & np.isfinite(results[3].sum(axis=(1, 2)))
            for array, new in zip([*q, *current], [*trial, *results], strict=True):
                array[rows[better]] = new[better]
            # A step that kept little of its promise has overshot, even if it gained.
            overshot = ~better | (gain + rounding < 0.2 * expected)
            size[rows] = np.where(overshot, size[rows] / 2, np.minimum(size[rows] * 1.25, 1))
        return Evaluation(elbo, scores, q)

    def recheck(self, theta: Array, state: Surrogate) -> Array:
        """Return each subject's ELBO with twice the nodes."""
        return self.at(theta, state, resolution=2 * self.resolution)[0]


_MAX_SHIFT = 0.7  # prior standard deviations in one step; a leap can land in a poor local optimum
_COLD_WIDTH = 0.25
_MAX_STEPS = 40
_MAX_WARM_STEPS = 4
_ROUNDING = 1e-6  # of a single-precision sum, relative to its size
_HERMITE_NODES = {1: 5, 2: 4}  # along each dimension, by the number of dimensions


def _inverse_root(excess: Array) -> Array:
    """Return ``(I + excess) ** −½``, letting no variance grow more than threefold."""
    root = np.eye(excess.shape[1]) - excess / 2 + 3 / 8 * excess @ excess
    far = (excess**2).sum(axis=(1, 2)) > 0.25  # where that series is not good enough
    values, axes = np.linalg.eigh(excess[far])
    root[far] = (axes / np.sqrt(np.maximum(1 + values, 1 / 3))[:, None]) @ axes.mT
    return np.asarray(root)


@cache
def _rule(structure: Structure, resolution: int) -> list[tuple[Array, Array, Array]]:
    """Return a series' nodes, their weights, and draws of all the latents for a hazard.

    They come in parts of equal size, so that a finer rule needs no compiling.
    """
    n = structure.n_projections
    if n in _HERMITE_NODES:
        nodes, weights = gauss_hermite(_HERMITE_NODES[n] * resolution, n)
        n_parts = resolution**n
        pieces = np.split(nodes, n_parts, axis=1), np.split(weights, n_parts)
        parts = list(zip(*pieces, strict=True))
    else:
        turned = (fifth_degree_rule(turn) for turn in range(resolution))
        parts = [(nodes, weights / resolution) for nodes, weights in turned]
    n_draws = enough_draws(2 * structure.n_latents + 2)
    return [
        (*part, normal_draws(n_draws, structure.n_latents, index))
        for index, part in enumerate(parts)
    ]


@cache
def _expected_log_likelihood(structure: Structure) -> Callable[..., Any]:
    @tf.function(jit_compile=True, autograph=False)
    def kernel(
        batch: Batch,
        theta: tf.Tensor,
        nodes: tf.Tensor,
        weights: tf.Tensor,
        draws: tf.Tensor,
        mean: tf.Tensor,
        scale: tf.Tensor,
    ) -> Sequence[tf.Tensor]:
        inputs = [copies_of(theta, batch.subjects), mean, scale]
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            params = structure.named(inputs[0])
            projection = structure.project(params, batch.subjects)
            z = _marginal_nodes(projection, mean, scale, nodes)
            by_series, _ = series_log_likelihood(structure, params, z, batch)
            expected = tf.reduce_sum(weights * by_series, axis=[1, 2])
            if structure.has_hazard:  # it depends on all the series at once
                z = projections(projection, mean[..., None] + scale @ draws)
                follow_up = follow_up_log_likelihood(structure, params, z, batch.subjects)
                expected += tf.reduce_sum(weights) * tf.reduce_mean(follow_up, axis=1)
        return [expected, *tape.gradient(expected, inputs)]

    return kernel


def _marginal_nodes(
    projection: Projection, mean: tf.Tensor, scale: tf.Tensor, nodes: tf.Tensor
) -> list[tf.Tensor]:
    """Return nodes for each series' own projections, which are jointly normal under q."""
    z: list[tf.Tensor] = []
    axes: list[tf.Tensor] = []  # Gram–Schmidt gives their covariance's Cholesky factor
    for index, loading in enumerate(tf.unstack(projection.loading, axis=2)):
        value = projection.mean[:, :, index, None] + loading @ mean[..., None]
        spread = loading @ scale
        for axis, node in zip(axes, tf.unstack(nodes), strict=False):
            along = tf.reduce_sum(spread * axis, axis=-1, keepdims=True)
            value, spread = value + along * node, spread - along * axis
        length = tf.sqrt(tf.reduce_sum(spread**2, axis=-1, keepdims=True) + 1e-12)
        axes.append(spread / length)
        z.append(value + length * nodes[index])
    return z

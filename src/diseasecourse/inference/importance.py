"""Posteriors as fixed quasi-random draws from a Gaussian, with weights or without."""

from functools import cache

import numpy as np
import tensorflow as tf
from scipy import special

from diseasecourse.inference.elbo import Elbo, Surrogate
from diseasecourse.inference.nodes import enough_draws, normal_draws
from diseasecourse.inference.panel import Array, Batches, Panel
from diseasecourse.inference.rule import LikelihoodAt, Part, Sum, WeightedNodes, compiled
from diseasecourse.inference.structure import Structure

_MAX_TURNS = 6
_ENOUGH = 0.15  # the effective number of draws, as a share of all


class ImportanceSampling:
    """Draws from a widened Gaussian, weighted towards the true posterior.

    The Gaussian starts as the surrogate and moves towards the weighted draws' moments. Half of
    the draws are wider still, which guards against tails that it misses.
    """

    def __init__(self, structure: Structure, panel: Panel, n_draws: int) -> None:
        self.structure, self.panel = structure, panel
        self._n_draws = _at_least(n_draws, structure)
        self._batches = Batches(panel, self._n_draws)

    def posterior(self, theta: Array) -> tuple[Array, WeightedNodes]:
        """Return each subject's log marginal likelihood and posterior."""
        q = Elbo(self.structure, self.panel).evaluate(theta, None, 2e-2).state
        values, *nodes = self._run(theta, self._adapted(theta, q), "value", "nodes")
        return values, WeightedNodes(*nodes)

    def _adapted(self, theta: Array, q: Surrogate) -> Surrogate:
        """Return a better proposal.

        Where the weights rest on few draws it moves less, and is given more turns: such a subject's
        posterior often reaches far beyond the surrogate.
        """
        n_latents, rows = self.structure.n_latents, np.arange(self.panel.n_subjects)
        for turn in range(1, _MAX_TURNS + 1):  # each with draws of its own, so none is fitted twice
            mean, scale = own = Surrogate(q.mean[rows], q.scale[rows])
            shift, spread, size = self._run(theta, own, "moments", turn=turn, rows=rows)
            trust = np.nan_to_num(size / (size + n_latents))[:, None, None]
            spread = trust * np.nan_to_num(spread) + (1 - trust) * np.eye(n_latents)
            spread *= 1 + 0.5 / np.sqrt(n_latents)  # weighted draws tend to understate it
            q.mean[rows] = mean + (scale @ (trust * np.nan_to_num(shift)[..., None]))[..., 0]
            q.scale[rows] = scale @ np.linalg.cholesky(spread)
            if turn > 1:
                rows = rows[size < _ENOUGH * self._n_draws]
            if not len(rows):
                break
        return q

    def _run(
        self, theta: Array, q: Surrogate, *parts: Part, turn: int = 0, rows: Array | None = None
    ) -> list[Array]:
        draws = _defensive_draws(self._n_draws, self.structure.n_latents, turn)
        kernel = compiled(self.structure, _weighted, *parts)
        log_volume = np.linalg.slogdet(q.scale)[1]
        return self._batches.map(kernel, [theta, *draws], [*q, log_volume], rows)


class SurrogateDraws:
    """Equally weighted draws from the surrogate itself, as the papers forecast."""

    def __init__(self, structure: Structure, panel: Panel, n_draws: int) -> None:
        self.structure = structure
        self._draws = normal_draws(_at_least(n_draws, structure), structure.n_latents)
        self._batches = Batches(panel, self._draws.shape[1])

    def nodes(self, theta: Array, q: Surrogate) -> WeightedNodes:
        """Return the surrogate as nodes whose mean and covariance are exactly its own."""
        kernel = compiled(self.structure, _unweighted, "nodes")
        return WeightedNodes(*self._batches.map(kernel, [theta, self._draws], q))


def _weighted(likelihood_at: LikelihoodAt, *arguments: tf.Tensor) -> Sum:
    draws, log_weight, mean, scale, log_volume = arguments
    latents = mean[..., None] + scale @ draws
    by_series, resilient, follow_up = likelihood_at(latents)
    log_prior = log_volume[:, None] - tf.reduce_sum(latents**2, axis=1) / 2
    terms = log_weight + log_prior + tf.reduce_sum(by_series, axis=1) + follow_up
    weights = tf.nn.softmax(terms)
    shift = tf.matmul(weights, draws, transpose_b=True)
    square = (weights[:, None] * draws) @ tf.transpose(draws)
    effective_size = 1 / tf.reduce_sum(weights**2, axis=1)
    return Sum(
        value=tf.reduce_logsumexp(terms, axis=1),
        nodes=[latents, tf.broadcast_to(weights[:, None], resilient.shape), resilient],
        moments=[shift, square - shift[:, None] * shift[..., None], effective_size],
    )


def _unweighted(likelihood_at: LikelihoodAt, *arguments: tf.Tensor) -> Sum:
    draws, mean, scale = arguments
    latents = mean[..., None] + scale @ draws
    resilient = likelihood_at(latents).resilient
    return Sum(nodes=[latents, tf.fill(resilient.shape, 1 / draws.shape[1]), resilient])


def _at_least(n_draws: int, structure: Structure) -> int:
    return enough_draws(max(n_draws, 16 * structure.n_latents))


@cache
def _defensive_draws(n: int, dimensions: int, turn: int) -> list[Array]:
    """Return draws from a mixture of normals, and minus the log of ``n`` times its density."""
    widths = 1 + np.array([0, 0, 1, 3.5]) / np.sqrt(dimensions)
    streams = range(4 * turn, 4 * turn + 4)
    draws = np.hstack(
        [w * normal_draws(n // 4, dimensions, s) for w, s in zip(widths, streams, strict=True)]
    )
    terms = (
        -((draws**2).sum(axis=0)) / (2 * widths[:, None] ** 2)
        - dimensions * np.log(widths)[:, None]
    )
    return [draws, -special.logsumexp(terms, axis=0) - np.log(n / 4)]

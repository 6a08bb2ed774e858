"""Posteriors as fixed quasi-random draws from a Gaussian, weighted towards the truth."""

from functools import cache, partial

import numpy as np
import tensorflow as tf
from scipy import special

from diseasecourse.inference.batches import Batches
from diseasecourse.inference.elbo import Elbo
from diseasecourse.inference.integrand import Integrand, Latents, Likelihood, Sizes
from diseasecourse.inference.integrator import Integrator, Nodes, compiled, nested_sum
from diseasecourse.inference.panel import Array, Panel, take_rows
from diseasecourse.inference.quadrature import enough_draws, normal_draws
from diseasecourse.inference.surrogate import Surrogate

_INNER = 8  # draws of a marker's own latents for each draw of the shared ones
_TURNS = (0.5, 0.5, 0.15, 0.15, 0.15, 0.15, 0)  # the effective share of draws that ends each turn


class ImportanceSampling(Integrator):
    """Draws from a widened Gaussian, weighted towards the true posterior.

    The Gaussian starts as the surrogate. For a subject whose weights are uneven it then moves
    towards the weighted draws' moments. Each marker's own latents are weighted apart from the
    others', so that more markers do not leave all the weight on one draw.
    """

    def __init__(self, integrand: Integrand, panel: Panel, n_draws: int) -> None:
        self.integrand, self.panel = integrand, panel
        self._n_draws = enough_draws(max(n_draws, 16 * integrand.sizes.n_shared))
        self._batches = Batches(panel, self._n_draws)

    def posterior(self, theta: Array) -> tuple[Array, Nodes]:
        """Return each subject's log marginal likelihood and posterior."""
        q = Elbo(self.integrand, self.panel).evaluate(theta, None, 2e-2).state
        rows, results = np.arange(self.panel.n_subjects), []
        for turn, enough in enumerate(_TURNS):  # each with new draws, so that none is fitted twice
            draws = _draws(self._n_draws, self.integrand.sizes, turn)
            *found, size = self._batches.map(
                _kernel(self.integrand), [theta, *draws], [*q, _log_volume(q)], rows
            )
            results = results or found
            for result, new in zip(results, found, strict=True):
                result[rows] = new
            uneven = size < enough * self._n_draws
            if not uneven.any():
                break
            rows = rows[uneven]
            q = _adapted(take_rows(q, uneven), take_rows(Nodes(*found[1:]), uneven), size[uneven])
        return results[0], Nodes(*results[1:])


def _log_volume(q: Surrogate) -> Array:
    return np.asarray(np.linalg.slogdet(q.scale)[1] + np.linalg.slogdet(q.own_scale)[1].sum(axis=1))


def _adapted(q: Surrogate, nodes: Nodes, size: Array) -> Surrogate:
    """Return a Gaussian nearer to the nodes' moments. The fewer draws count, the less it moves."""
    n_shared, n = q.mean.shape[1], q.mean.shape[1] + q.own_mean.shape[2]
    trust = np.nan_to_num(size / (size + n))[:, None, None, None]
    # Each marker's view: [subject, marker, its latents, node]. Without own latents there is one.
    latents, mean, scale = nodes.shared[:, None], q.mean[:, None], q.scale[:, None]
    if n > n_shared:
        n_markers = q.own_mean.shape[1]
        scale = np.pad(scale, [(0, 0), (0, 0), (0, 0), (0, n - n_shared)])
        own = nodes.own, q.own_mean, np.concatenate([q.coupling, q.own_scale], axis=3)
        latents, mean, scale = (
            np.concatenate([np.repeat(part, n_markers, axis=1), rest], axis=2)
            for part, rest in zip((latents, mean, scale), own, strict=True)
        )
    weighted = latents * np.nan_to_num(nodes.weights[:, :, None])
    centre = weighted.sum(axis=3, dtype=float)
    centred = latents - np.float32(centre[..., None])
    spread = (centred * np.nan_to_num(nodes.weights[:, :, None])) @ centred.mT
    spread = trust * spread + (1 - trust) * scale @ scale.mT
    mean = mean + trust[..., 0] * (centre - mean)
    # Weighted draws tend to understate the spread.
    lower = np.linalg.cholesky(spread * (1 + 0.5 / np.sqrt(n)))
    own = np.s_[:, : q.own_mean.shape[1], n_shared:]
    return Surrogate(
        mean[:, 0, :n_shared],
        lower[:, 0, :n_shared, :n_shared],
        mean[own],
        *np.split(lower[own], [n_shared], axis=3),
    )


@compiled
def _kernel(integrand: Integrand, likelihood: Likelihood, *arguments: tf.Tensor) -> list:
    outer, log_outer, inner, log_inner, uniform, *fields, log_volume = arguments
    n_outer, n_inner = log_inner.shape[1:]
    n_markers, _, n_own, _ = integrand.sizes
    shared, own = Surrogate(*fields).at(Latents(tf.repeat(outer, n_inner, axis=1), inner))
    shared = shared[..., ::n_inner]
    own = tf.reshape(own, [shared.shape[0], n_markers, n_own, n_outer, n_inner])
    log_outer += log_volume[:, None] - tf.reduce_sum(shared**2, axis=1) / 2
    if n_own:
        log_inner -= tf.reduce_sum(own**2, axis=2) / 2
    found = nested_sum(
        integrand,
        likelihood,
        (shared, log_outer),
        (own, log_inner),
        partial(_resampled, own, uniform),
    )
    weights = found.outer_weights[:, None, :, None] * found.inner_weights
    size = 1 / tf.reduce_max(tf.reduce_sum(weights**2, axis=[2, 3]), axis=1)
    return [found.value, *found.nodes, size]


def _resampled(own: tf.Tensor, uniform: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    """Return inner draws picked in proportion to their weights, by ``[marker, outer, inner]`` u."""
    picked, below = own[..., :1], 0.0
    for index in range(1, own.shape[-1]):
        below += weights[..., index - 1, None]
        picked = tf.where((uniform > below)[:, :, None], own[..., index, None], picked)
    return picked


@cache
def _draws(n: int, sizes: Sizes, turn: int) -> list[Array]:
    """Return outer draws and log weights, inner ones, and uniform numbers to resample those by."""
    if not sizes.n_own:
        empty = np.zeros((1, n, 1))
        return [*_defensive_draws(n, sizes.n_shared, 2 * turn), np.zeros((0, 0, n)), empty, empty]
    n_outer, rng = n // _INNER, np.random.default_rng(turn)
    draws, log_weight = _defensive_draws(n, sizes.n_own, 2 * turn + 1)
    # Each outer draw gets opposite pairs of every width, and each marker another set of them.
    sets = np.arange(n).reshape(8, n_outer, -1).swapaxes(0, 1).reshape(n_outer, _INNER)
    index = np.stack([rng.permutation(sets) for _ in range(sizes.n_markers)])
    # A set is scaled to be exact for the Gaussian itself, or its error would add up over markers.
    exact = special.logsumexp((log_weight - (draws**2).sum(axis=0) / 2)[index], 2, keepdims=True)
    uniform = (rng.random(index.shape).argsort() + rng.random((*index.shape[:2], 1))) / _INNER
    inner = draws[:, index.reshape(sizes.n_markers, n)].swapaxes(0, 1)
    outer = _defensive_draws(n_outer, sizes.n_shared, 2 * turn)
    return [*outer, inner, log_weight[index] - exact, uniform]


def _defensive_draws(n: int, dimensions: int, stream: int) -> list[Array]:
    """Return draws from a mixture of normals, and minus the log of ``n`` times its density.

    Half of them are wider than standard, which guards against tails that the Gaussian misses.
    """
    widths = 1 + np.array([0, 0, 1, 3.5]) / np.sqrt(dimensions)
    draws = np.hstack(
        [width * normal_draws(n // 4, dimensions, 4 * stream + i) for i, width in enumerate(widths)]
    )
    squares, widths = (draws**2).sum(axis=0), widths[:, None]
    terms = -squares / (2 * widths**2) - dimensions * np.log(widths)
    return [draws, -special.logsumexp(terms, axis=0) - np.log(n / 4)]

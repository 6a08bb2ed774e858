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

_FEW = 21  # latents: up to this, it is more exact to weight them all together, as if shared
_INNER = 8  # otherwise, the draws of a marker's own latents for each draw of the shared ones
_TURNS, _MAX_TURNS = 6, 10
_ENOUGH = 0.35  # the effective number of draws, as a share of all
_TOO_FEW = 0.2  # the same, below which a subject gets more than the usual turns


class ImportanceSampling(Integrator):
    """Draws from a widened Gaussian, weighted towards the true posterior.

    The Gaussian starts as the surrogate, and moves towards the weighted draws' moments: twice, or
    more for a subject whose weights stay uneven. With many latents, each marker's own are weighted
    apart from the others', so that all the weight does not fall on one draw.

    A draw far out in a tail can still outweigh hundreds. So in a posterior, no weight may pass the
    root of the number of draws times their mean. The likelihood is left as it is.
    """

    def __init__(self, integrand: Integrand, panel: Panel, n_draws: int) -> None:
        self.integrand, self.panel, sizes = integrand, panel, integrand.sizes
        self._sizes = (
            sizes._replace(n_shared=sizes.n_latents, n_own=0) if sizes.n_latents <= _FEW else sizes
        )
        self._n_draws = enough_draws(max(n_draws, 16 * self._sizes.n_shared))
        self._batches = Batches(panel, self._n_draws)

    def posterior(self, theta: Array) -> tuple[Array, Nodes]:
        """Return each subject's log marginal likelihood and posterior."""
        q = self._arranged(Elbo(self.integrand, self.panel).evaluate(theta, None, 2e-2).state)
        rows = np.arange(self.panel.n_subjects)
        for turn in range(1, _MAX_TURNS + 1):  # each with new draws, so that none is fitted twice
            some = take_rows(q, rows)
            weights = np.nan_to_num(self._run(theta, some, turn, rows)[0])
            size = 1 / np.maximum((weights**2).sum(axis=2).max(axis=1), 1e-9)
            noise = _draws(self._n_draws, self._sizes, turn)
            for field, new in zip(q, some.of(_moments(noise, weights, size)), strict=True):
                field[rows] = new
            wanted = self._n_draws * (_ENOUGH if turn < _TURNS else _TOO_FEW)
            rows = rows if turn == 1 else rows[size < wanted]
            if not len(rows):
                break
        values, nodes = self.weighted(theta, q)
        capped = np.minimum(nodes.weights, self._n_draws**-0.5)
        return values, nodes._replace(weights=capped / capped.sum(axis=-1, keepdims=True))

    def weighted(self, theta: Array, q: Surrogate, turn: int = 0) -> tuple[Array, Nodes]:
        """Return the same from a Gaussian that is taken as it is. Each turn has other draws."""
        _, values, *nodes = self._run(theta, self._arranged(q), turn)
        return values, Nodes(*nodes)

    def _arranged(self, q: Surrogate) -> Surrogate:
        return q if q.mean.shape[1] == self._sizes.n_shared else q.all_shared()

    def _run(self, theta: Array, q: Surrogate, turn: int, rows: Array | None = None) -> list[Array]:
        arguments = [theta, *_draws(self._n_draws, self._sizes, turn)], [*q, q.log_volume()]
        return self._batches.map(_kernel(self.integrand), *arguments, rows)


def _moments(noise: list[Array], weights: Array, size: Array) -> Surrogate:
    """Return the weighted draws' law. The fewer of them count, the nearer it stays to standard."""
    outer, _, inner, *_ = noise
    (n_markers, n_own, n_draws), n_shared = inner.shape, len(outer)
    # Each marker's view: [marker, its latents, node]. Without own latents there is one view.
    draws = np.repeat(outer, n_draws // outer.shape[1], axis=1)[None]
    draws = np.hstack([draws.repeat(n_markers, axis=0), inner]) if n_own else draws
    n, weighted = n_shared + n_own, draws.astype(np.float32) * weights[:, :, None]
    trust = (size / (size + n))[:, None, None, None]
    mean = weighted.sum(axis=3, dtype=float)
    spread = weighted @ draws.astype(np.float32).mT - mean[..., None] * mean[..., None, :]
    spread = trust * spread + (1 - trust) * np.eye(n)
    # Weighted draws tend to understate the spread.
    mean, lower = trust[..., 0] * mean, np.linalg.cholesky(spread * (1 + 0.5 / np.sqrt(n)))
    own = np.s_[:, :n_markers, n_shared:]
    shared = mean[:, 0, :n_shared], lower[:, 0, :n_shared, :n_shared]
    return Surrogate(*shared, mean[own], *np.split(lower[own], [n_shared], axis=3))


@compiled
def _kernel(integrand: Integrand, likelihood: Likelihood, *arguments: tf.Tensor) -> list:
    """Return the draws' own weights, the log marginal likelihood, and the posterior's nodes."""
    outer, log_outer, inner, log_inner, uniform, *fields, log_volume = arguments
    n_outer, n_inner = log_inner.shape[1:]
    n_markers, _, n_own, _ = integrand.sizes
    shared, own = Surrogate(*fields).at(Latents(tf.repeat(outer, n_inner, axis=1), inner))
    shared, shape = shared[..., ::n_inner], [shared.shape[0], n_markers, n_own, n_outer, n_inner]
    log_outer += log_volume[:, None] - tf.reduce_sum(shared**2, axis=1) / 2
    if n_inner > 1:
        log_inner -= tf.reduce_sum(tf.reshape(own, shape) ** 2, axis=2) / 2
    else:
        shared, own = Latents.from_draws(tf.transpose(shared, [2, 0, 1]), integrand.sizes)
    own = tf.reshape(own, shape)
    together = partial(_resampled, own, uniform)
    found = nested_sum(integrand, likelihood, (shared, log_outer), (own, log_inner), together)
    weights = found.outer_weights[:, None, :, None] * found.inner_weights
    return [tf.reshape(weights, [*weights.shape[:2], -1]), found.value, *found.nodes]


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
        return [*_defensive_draws(n, sizes.n_shared, turn), np.zeros((0, 0, n)), empty, empty]
    n_outer, rng = n // _INNER, np.random.default_rng(turn)
    draws, log_weight = _defensive_draws(n, sizes.n_own, turn + _TURNS + 1)
    # Each outer draw gets opposite pairs of every width, and each marker another set of them.
    sets = np.arange(n).reshape(8, n_outer, -1).swapaxes(0, 1).reshape(n_outer, _INNER)
    index = np.stack([rng.permutation(sets) for _ in range(sizes.n_markers)])
    # A set is scaled to be exact for the Gaussian itself, or its error would add up over markers.
    exact = special.logsumexp((log_weight - (draws**2).sum(axis=0) / 2)[index], 2, keepdims=True)
    uniform = (rng.random(index.shape).argsort() + rng.random((*index.shape[:2], 1))) / _INNER
    inner = draws[:, index.reshape(sizes.n_markers, n)].swapaxes(0, 1)
    outer = _defensive_draws(n_outer, sizes.n_shared, turn)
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

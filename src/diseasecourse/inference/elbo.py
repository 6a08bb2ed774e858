"""The ELBO without sampling noise, and each subject's best Gaussian surrogate."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any, Self

import numpy as np
import tensorflow as tf

from diseasecourse.inference.batches import Batches
from diseasecourse.inference.integrand import (
    Integrand,
    Latents,
    Projection,
    Sizes,
    copies_of,
    project,
)
from diseasecourse.inference.integrator import Evaluation, Nodes, Objective
from diseasecourse.inference.kernel import Kernel
from diseasecourse.inference.panel import Array, Batch, Panel, take_rows
from diseasecourse.inference.quadrature import (
    enough_draws,
    fifth_degree_rule,
    gauss_hermite,
    latent_draws,
)
from diseasecourse.inference.starts import Found, started
from diseasecourse.inference.surrogate import NaturalGradient, Surrogate, squares

_HERMITE_NODES = {1: 5, 2: 4}  # along each dimension, by the number of dimensions
_COUPLING_DRAWS = 64  # at most, for the term across series
_POSTERIOR_DRAWS = 256
_TOO_COARSE = 5e-4  # nats a cell
_MAX_SHIFT = 0.7  # prior standard deviations in one step; a leap can land in a poor local optimum
_COLD_WIDTH = 0.25  # from the prior's full width, q can swell until one node fits the data
_COLD_STEPS, _WARM_STEPS = 40, 4
_ROUNDING = 1e-6  # of a single-precision sum, relative to its size


class Elbo(Objective):
    """Each subject's ELBO as a function of the globals, with the surrogate at its optimum.

    A series' expected log likelihood is a sum over fixed nodes of its own few projections.

    Args:
        integrand: The model.
        panel: The data.
        resolution: Multiplies the number of nodes along each dimension.
        published: Whether to keep to the family of surrogates that the model's paper used.
    """

    def __init__(
        self, integrand: Integrand, panel: Panel, resolution: int = 1, published: bool = False
    ) -> None:
        self.integrand, self.panel = integrand, panel
        self.resolution, self.published = resolution, published
        self._step = np.ones(panel.n_subjects)  # each subject's size, kept between evaluations
        self._batches = Batches(panel, len(_nodes(integrand.sizes, 1)[0][1]))

    def at(
        self, theta: Array, q: Surrogate, rows: Array | None = None, resolution: int | None = None
    ) -> list[Array]:
        """Return the ELBO for a given surrogate, and the expected log likelihood's gradients.

        They are with respect to the globals and then each field of the surrogate, by subject.
        """
        parts = [
            self._batches.map(_kernel(self.integrand), [theta, *part], q, rows)
            for part in _nodes(self.integrand.sizes, resolution or self.resolution)
        ]
        expected, *gradients = (sum(rest, first) for first, *rest in zip(*parts, strict=True))
        return [expected - q.divergence(), *gradients]

    def evaluate(self, theta: Array, state: Surrogate | None, tolerance: float) -> Evaluation:
        """Return the ELBO after natural-gradient steps from the surrogate ``state``.

        Each subject has a step size of its own, halved when a step would lower its ELBO, and
        stops when its next step promises less than ``tolerance`` nats. From a warm start it is
        enough that this holds on average, so that a few slow subjects do not hold up a fit.
        """
        if state is not None:
            (elbo, scores, *slope), q = self._settle(theta, state, tolerance, cold=False)
        else:
            settle = partial(Elbo._settle, tolerance=tolerance, cold=True)
            (elbo, scores, *slope), q = started(settle, self, theta)
        return Evaluation(elbo, scores, q, Surrogate(*slope))

    def optimised(self, at: Evaluation) -> tuple[Array, Array]:
        """Return the surrogates' entries, and the ELBO's gradients in them."""
        return at.state.flat(), at.slope.flat() - at.state.divergence_gradient().flat()

    def only(self, rows: Array) -> Self:
        """Return the same for some of the subjects."""
        return type(self)(self.integrand, self.panel.take(rows), self.resolution, self.published)

    def _settle(self, theta: Array, state: Any, tolerance: float, cold: bool) -> Found:
        everyone = np.arange(self.panel.n_subjects)
        if state is None:
            sd = np.where(np.isin(everyone, self.panel.subject), _COLD_WIDTH, 1)
            state, self._step = Surrogate.centred(sd, self.integrand.sizes), np.ones(len(sd))
        q, step = take_rows(state, everyone), np.minimum(2 * self._step, 1)
        elbo, _, *gradient = current = self.at(theta, q)
        rows = np.flatnonzero(np.isfinite(elbo + squares(*gradient)))
        for _ in range(_COLD_STEPS if cold else _WARM_STEPS):
            here, slope = take_rows(q, rows), take_rows(Surrogate(*gradient), rows)
            uphill = self._uphill(here, slope)
            promise = step[rows] * uphill.promise()
            moving = promise > tolerance
            if promise[moving].sum() <= tolerance * (1 if cold else len(everyone)):
                break
            rows = rows[moving]
            here, slope = take_rows(here, moving), take_rows(slope, moving)
            trial, expected = _limited(
                here, here.of(take_rows(uphill, moving).step(step[rows])), slope
            )
            results = self.at(theta, trial, rows)
            gain = results[0] - elbo[rows] + _ROUNDING * (1 + np.abs(elbo[rows]))
            better = (gain > 0) & np.isfinite(squares(*results[2:]))
            for array, new in zip([*q, *current], [*trial, *results], strict=True):
                array[rows[better]] = new[better]
            # A step that kept little of its promise has overshot, even if it gained.
            overshot = ~better | (gain < 0.2 * expected)
            step[rows] = np.where(overshot, step[rows] / 2, np.minimum(step[rows] * 1.25, 1))
        self._step = step
        return current, q

    def _uphill(self, q: Surrogate, slope: Surrogate) -> NaturalGradient:
        uphill = NaturalGradient.at(q, slope)
        if not self.published:
            return uphill
        shared, own = self.integrand.sizes.split(self.integrand.published_blocks)
        return uphill.within(shared, own[: q.own_mean.shape[1]])

    def surrogate(self, theta: Array) -> tuple[Array, Surrogate]:
        """Return each subject's ELBO and best surrogate."""
        best = self.evaluate(theta, None, 1e-4)
        return best.values, best.state

    def posterior(self, theta: Array) -> tuple[Array, Nodes]:
        """Return the ELBO, and unweighted draws from the surrogate, as the papers forecast."""
        (values, q), sizes = self.surrogate(theta), self.integrand.sizes
        n = enough_draws(max(_POSTERIOR_DRAWS, 16 * (sizes.n_shared + sizes.n_own)))
        shared, own = map(np.asarray, Surrogate(*map(np.float32, q)).at(latent_draws(n, sizes)))
        return values, Nodes(shared, own, np.full((len(values), 1, n), 1 / n))

    def errors(self, theta: Array, at: Evaluation) -> Array:
        """Return by how much twice the nodes would change each subject's ELBO."""
        return np.asarray(self.at(theta, at.state, resolution=2 * self.resolution)[0] - at.values)

    def finer(self, errors: Array) -> Self | None:
        """Return the ELBO with twice the nodes, which helps much only a Gauss–Hermite rule."""
        n = self.integrand.sizes.n_projections
        wanted = abs(errors.sum()) > _TOO_COARSE * len(self.panel.value)
        if wanted and n in _HERMITE_NODES and self.resolution**n < 4:
            return type(self)(self.integrand, self.panel, 2 * self.resolution, self.published)
        return None


def _limited(q: Surrogate, trial: Surrogate, slope: Surrogate) -> tuple[Surrogate, Array]:
    """Return the trial with its means moved no further than is safe, and what that promises."""
    shift, own = trial.mean - q.mean, trial.own_mean - q.own_mean
    longest = np.maximum(np.abs(shift).max(axis=1), np.abs(own).max(axis=(1, 2), initial=0))
    share = 1 / np.maximum(longest / _MAX_SHIFT, 1)
    promise = (shift * (slope.mean - q.mean)).sum(axis=1)
    promise += (own * (slope.own_mean - q.own_mean)).sum(axis=(1, 2))
    moved = trial._replace(
        mean=q.mean + share[:, None] * shift, own_mean=q.own_mean + share[:, None, None] * own
    )
    return moved, share * promise


@cache
def _nodes(sizes: Sizes, resolution: int) -> list[tuple[Array, ...]]:
    """Return a series' nodes, their weights, and draws of all the latents for a coupled model.

    They come in parts of equal size, so that a finer rule needs no compiling.
    """
    n = sizes.n_projections
    if n in _HERMITE_NODES:
        nodes, weights = gauss_hermite(_HERMITE_NODES[n] * resolution, n)
        pieces = np.split(nodes, resolution**n, axis=1), np.split(weights, resolution**n)
        parts = list(zip(*pieces, strict=True))
    else:
        turned = (fifth_degree_rule(turn) for turn in range(resolution))
        parts = [(nodes[:n], weights / resolution) for nodes, weights in turned]
    least = enough_draws(2 * (sizes.n_shared + sizes.n_own) + 2)
    n_draws = max(least, min(enough_draws(2 * sizes.n_latents + 2), _COUPLING_DRAWS))
    return [(*part, *latent_draws(n_draws, sizes, index)) for index, part in enumerate(parts)]


@cache
def _kernel(integrand: Integrand) -> Kernel:
    @Kernel
    def kernel(batch: Batch, theta: tf.Tensor, *arguments: tf.Tensor) -> Sequence[tf.Tensor]:
        nodes, weights, shared_draws, own_draws, *fields = arguments
        inputs, q = [copies_of(theta, batch), *fields], Surrogate(*fields)
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            likelihood = integrand.likelihood(inputs[0], batch)
            z = _marginal_nodes(likelihood.projections, q, nodes)
            expected = tf.reduce_sum(weights * likelihood.by_series(z), axis=[1, 2])
            if integrand.coupled:
                z = project(likelihood, q.at(Latents(shared_draws, own_draws)))
                expected += tf.reduce_sum(weights) * tf.reduce_mean(likelihood.across_series(z), 1)
        return [expected, *tape.gradient(expected, inputs, unconnected_gradients="zero")]

    return kernel


def _marginal_nodes(
    projections: Sequence[Projection], q: Surrogate, nodes: tf.Tensor
) -> list[tf.Tensor]:
    """Return nodes for each series' own projections, which are jointly normal under q."""
    # The latents' mean, then their loadings on ε and on a marker's own η.
    padding = [(0, 0), (0, 0), (0, q.own_mean.shape[2])]
    latents = Latents(
        tf.pad(tf.concat([q.mean[..., None], q.scale], axis=2), padding),
        tf.concat([q.own_mean[..., None], q.coupling, q.own_scale], axis=3),
    )
    z: list[tf.Tensor] = []
    axes: list[tf.Tensor] = []  # Gram–Schmidt gives their covariance's Cholesky factor
    for index, projection in enumerate(projections):
        moved = projection._replace(mean=tf.zeros_like(projection.mean)).at(latents)
        value, spread = projection.mean[..., None] + moved[..., :1], moved[..., 1:]
        for axis, node in zip(axes, tf.unstack(nodes), strict=False):
            along = tf.reduce_sum(spread * axis, axis=-1, keepdims=True)
            value, spread = value + along * node, spread - along * axis
        length = tf.sqrt(tf.reduce_sum(spread**2, axis=-1, keepdims=True) + 1e-12)
        axes.append(spread / length)
        z.append(value + length * nodes[index])
    return z

"""The marginal likelihood by grids within a grid, for one shared latent and one for each marker.

A Gaussian surrogate suits a subject seen in decline, but not one who is still flat and may decline
at any later age. Grids assume no shape.
"""

from collections.abc import Sequence
from copy import copy
from functools import cache, partial
from typing import Any, Self

import numpy as np
import tensorflow as tf

from diseasecourse.inference.batches import Batches
from diseasecourse.inference.grids import Layout, OnDetail, OnMoments, misfit, moved
from diseasecourse.inference.integrand import Integrand, Likelihood
from diseasecourse.inference.integrator import Evaluation, Nodes, Objective, compiled, nested_sum
from diseasecourse.inference.panel import Array, Panel
from diseasecourse.inference.starts import Found, started

_COARSE, _FINE, _FINEST = OnMoments(), OnDetail(33), OnDetail(65)
_TOO_COARSE = 0.002  # root mean square of nats a series: thrice that where peaks are resolved
_MAX_MOVES = 10
_TOGETHER = 8  # draws of all markers at each outer node, for a coupled term while training
_MISFIT = 0.35  # the most at which a grid stays where it is


class NestedQuadrature(Objective):
    """Integration over one shared latent, and within it over each marker's own latent.

    Each one-dimensional grid starts on the prior, then closes in on the posterior. ``fine`` grids
    have four times the nodes, and lay them where the posterior has detail.
    """

    def __init__(self, integrand: Integrand, panel: Panel, *, fine: bool = False) -> None:
        self.integrand, self.panel, self._adaptive = integrand, panel, True
        self._layout: Layout = _FINE if fine else _COARSE
        self._batches = Batches(panel, self._layout.sizes[0] * self._layout.sizes[1])

    def evaluate(self, theta: Array, state: Any, tolerance: float) -> Evaluation:
        """Return the log marginal likelihood, after moving the grids that no longer fit."""
        if state is None:
            results, state = started(partial(type(self)._adapt, scores=True), self, theta)
        elif self._adaptive:
            # From a warm start, a few subjects whose grids never settle must not hold up the rest.
            results, state = self._adapt(theta, state, True, self.panel.n_subjects // 50)
        else:
            results = self._run(True, theta, state)
        return Evaluation(results[0], results[1], state)

    def posterior(self, theta: Array) -> tuple[Array, Nodes]:
        """Return each subject's log marginal likelihood and posterior."""
        (values, *nodes), _ = started(partial(type(self)._adapt, scores=False), self, theta)
        return values, Nodes(*nodes)

    def errors(self, theta: Array, at: Evaluation) -> Array:
        """Return by how much a second set of nodes, between the first, changes each value."""
        outer, inner = at.state
        between = np.concatenate([inner[:, :, 1:], inner[:, :, -1:]], axis=2) / 2 + inner / 2
        second = self._run(True, theta, [outer, between], offset=0.5)[0]
        return np.asarray(np.logaddexp(0, second - at.values) - np.log(2))

    def finer(self, errors: Array) -> Self | None:
        """Return the fine grids, if coarse ones err by enough to move a fit."""
        wanted = np.sqrt(np.mean(errors**2)) > _TOO_COARSE * self.integrand.sizes.n_markers
        if wanted and self._layout is _COARSE:
            return type(self)(self.integrand, self.panel, fine=True)
        return None

    def for_curvature(self, theta: Array) -> Self:
        """Return still grids that are a step finer than those which can find this optimum."""
        still = type(self)(self.integrand, self.panel, fine=True).frozen()
        if self.finer(self.errors(theta, self.evaluate(theta, None, 0))):
            still._layout = _FINEST
        return still

    def only(self, rows: Array) -> Self:
        """Return the same for some of the subjects."""
        some = copy(self)
        some.panel = self.panel.take(rows)
        some._batches = Batches(some.panel, self._layout.sizes[0] * self._layout.sizes[1])
        return some

    def frozen(self) -> Self:
        """Return the same with grids that stay where they are."""
        still = copy(self)
        still._adaptive = False
        return still

    def _run(
        self,
        scores: bool,
        theta: Array,
        grids: Sequence[Array],
        rows: Array | None = None,
        offset: float = 0.0,
    ) -> list[Array]:
        """Return the value, the scores or else the nodes, and where better grids would lie."""
        kernel = _kernels(self._layout, scores)(self.integrand)
        spans = [self._layout.span(grid) for grid in grids]
        return self._batches.map(kernel, [theta, *self._layout.patterns(offset)], spans, rows)

    def _adapt(self, theta: Array, state: Any, scores: bool, stragglers: int = 0) -> Found:
        n_subjects = self.panel.n_subjects
        if state is None:
            nested = (n_subjects, self.integrand.sizes.n_markers, self._layout.sizes[0], 1)
            state = [np.tile([0.0, 1.0], shape) for shape in [(n_subjects, 1), nested]]
        outer, inner = (np.array(part, np.float32) for part in state)
        *results, new_outer, new_inner, share = self._run(scores, theta, [outer, inner])
        rows = np.arange(n_subjects)
        for move in range(_MAX_MOVES):
            # Only the inner grids under a likely value of the shared latent have to fit.
            within = (misfit(inner[rows], new_inner).max(axis=1) * share).sum(axis=1)
            moving = np.maximum(within, misfit(outer[rows], new_outer)) > _MISFIT
            if moving.sum() <= (stragglers if move else 0):
                break
            rows = rows[moving]
            old = outer[rows]
            outer[rows] = moved(old, new_outer[moving])
            inner[rows] = self._carried(moved(inner[rows], new_inner[moving]), old, outer[rows])
            *part, new_outer, new_inner, share = self._run(
                scores, theta, [outer[rows], inner[rows]], rows
            )
            for result, new in zip(results, part, strict=True):
                result[rows] = new
        return results, [outer, inner]

    def _carried(self, inner: Array, old: Array, new: Array) -> Array:
        """Return inner grids interpolated from the old outer grid's nodes to the new one's."""
        layout = self._layout
        pattern = layout.patterns()[0].astype(np.float32)
        before, after = (np.asarray(layout.place(pattern, layout.span(g))[0]) for g in (old, new))
        passed = (after[..., None] - before[:, None, :-1]) / (np.diff(before)[:, None] + 1e-12)
        position = np.clip(np.nan_to_num(passed), 0, 1).sum(axis=-1, keepdims=True)
        blend = np.maximum(1 - np.abs(position - np.arange(layout.sizes[0], dtype=np.float32)), 0)
        return np.asarray(blend[:, None] @ inner)


@cache
def _kernels(layout: Layout, scores: bool) -> Any:
    def on_grids(integrand: Integrand, likelihood: Likelihood, *arguments: tf.Tensor) -> list:
        outer_pattern, inner_pattern, outer, inner = arguments
        shared, shared_width = layout.place(outer_pattern, outer)  # [subject, outer]
        own, own_width = layout.place(inner_pattern, inner)  # [subject, marker, outer, inner]
        found = nested_sum(
            integrand,
            likelihood,
            (shared[:, None], shared_width + _log_prior(shared)),
            (own[:, :, None], own_width + _log_prior(own)),
            partial(_quantiles, _TOGETHER if scores else own.shape[-1], own, tf.exp(own_width)),
        )
        return [
            found.value,
            *([] if scores else found.nodes),
            layout.target(shared, shared_width, found.outer_weights),
            layout.target(own, own_width, found.inner_weights),
            found.outer_weights,
        ]

    return compiled(on_grids, scores)


def _quantiles(n: int, nodes: tf.Tensor, widths: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    """Return n quantiles of each inner posterior, in another order for each marker and outer node.

    Together they are a Latin hypercube. Unlike resampled nodes, they move smoothly with the
    weights, so the sum over them has a gradient.
    """
    *shape, n_nodes = nodes.shape[1:]
    rng = np.random.default_rng(0)
    ranks = rng.random((*shape, n)).argsort() + rng.uniform(0.05, 0.95, (*shape, 1))
    below = weights @ np.triu(np.ones((n_nodes, n_nodes), np.float32), 1)
    # Each node's weight is spread evenly over its width. Axes end in [quantile, node].
    passed = ((ranks / n).astype(np.float32)[..., None] - below[..., None, :]) / (weights + 1e-7)[
        ..., None, :
    ]
    covered = tf.reduce_sum(widths[..., None, :] * tf.clip_by_value(passed, 0, 1), axis=-1)
    return (nodes[..., :1] - widths[..., :1] / 2 + covered)[:, :, None]


def _log_prior(latent: tf.Tensor) -> tf.Tensor:
    return -(latent**2 + np.log(2 * np.pi)) / 2

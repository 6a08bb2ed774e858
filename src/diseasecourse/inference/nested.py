"""The marginal likelihood by grids within a grid, for a model whose markers share one latent.

A Gaussian surrogate suits a subject seen in decline, but not one who is still flat and may decline
at any later age. Grids assume no shape.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import tensorflow as tf

from diseasecourse.inference.grids import Layout, OnDetail, OnMoments, misfit, moved
from diseasecourse.inference.optimiser import Evaluation
from diseasecourse.inference.panel import Array, Batches, Panel
from diseasecourse.inference.rule import LikelihoodAt, Part, Sum, WeightedNodes, compiled
from diseasecourse.inference.structure import Structure

_COARSE, _FINE = OnMoments(), OnDetail()
_COARSE_ERROR = 0.01  # nats a subject
_MAX_MOVES = 10
_MISFIT = 0.35  # the most at which a grid stays where it is


class NestedQuadrature:
    """Integration over one shared latent, and within it over each marker's own latent.

    Given the shared latent the markers are independent, so the cost grows with their number and
    not with a power of it. Each one-dimensional grid starts on the prior, then closes in on the
    posterior. Scoring uses ``fine`` grids, and so does training where coarse ones will not do.
    """

    def __init__(self, structure: Structure, panel: Panel, *, fine: bool = False) -> None:
        #: Turned off near the optimum, where a grid that moved would make the objective jump.
        self.adaptive = True
        self.structure, self.panel = structure, panel
        self._layout: Layout = _FINE if fine else _COARSE
        self._batches = Batches(panel, self._layout.sizes[0] * self._layout.sizes[1])

    def evaluate(self, theta: Array, state: Any, tolerance: float) -> Evaluation:
        """Return the log marginal likelihood, after moving the grids that no longer fit."""
        if not self.adaptive:
            values, scores, *_ = self._run("scores", theta, state)
            return Evaluation(values, scores, state)
        (values, scores), state = self._adapt("scores", theta, state)
        return Evaluation(values, scores, state)

    def posterior(self, theta: Array) -> tuple[Array, WeightedNodes]:
        """Return each subject's log marginal likelihood and posterior."""
        (values, *nodes), _ = self._adapt("nodes", theta, None)
        return values, WeightedNodes(*nodes)

    def recheck(self, theta: Array, state: Sequence[Array]) -> Array:
        """Return each subject's log marginal likelihood with twice the nodes."""
        outer, inner = state
        between = np.concatenate([inner[:, :, 1:], inner[:, :, -1:]], axis=2) / 2 + inner / 2
        first = self._run("scores", theta, state)[0]
        second = self._run("scores", theta, [outer, between], offset=0.5)[0]
        return np.asarray(np.logaddexp(first, second) - np.log(2))

    def too_coarse(self, theta: Array, at: Evaluation) -> bool:
        """Return whether twice the nodes would change subjects' values enough to move a fit."""
        return bool(np.abs(self.recheck(theta, at.state) - at.values).mean() > _COARSE_ERROR)

    def _run(
        self,
        wanted: Part,
        theta: Array,
        grids: Sequence[Array],
        rows: Array | None = None,
        offset: float = 0.0,
    ) -> list[Array]:
        """Return the value, the wanted part and the moments: any pass may be a subject's last."""
        layout = self._layout
        kernel = compiled(self.structure, _rule(layout), "value", wanted, "moments")
        spans = [layout.span(grid) for grid in grids]
        return self._batches.map(kernel, [theta, *layout.patterns(offset)], spans, rows)

    def _adapt(self, wanted: Part, theta: Array, state: Any) -> tuple[list[Array], list[Array]]:
        n_subjects = self.panel.n_subjects
        # From a warm start, a few subjects whose grids never settle must not hold up the rest.
        stragglers = 0 if state is None else n_subjects // 50
        if state is None:
            nested = (n_subjects, self.structure.n_markers, self._layout.sizes[0], 1)
            state = [np.tile([0.0, 1.0], shape) for shape in [(n_subjects, 1), nested]]
        outer, inner = (np.array(part, np.float32) for part in state)
        *results, new_outer, new_inner, share = self._run(wanted, theta, [outer, inner])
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
                wanted, theta, [outer[rows], inner[rows]], rows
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
def _rule(layout: Layout) -> Callable[..., Sum]:
    def rule(likelihood_at: LikelihoodAt, *arguments: tf.Tensor) -> Sum:
        outer_pattern, inner_pattern, outer, inner = arguments
        shared, shared_width = layout.place(outer_pattern, outer)  # [subject, outer]
        own, own_width = layout.place(inner_pattern, inner)  # [subject, marker, outer, inner]
        latents = tf.concat([shared[:, None, :, None] + 0 * own[:, :1], own], axis=1)
        latents = tf.reshape(latents, [*latents.shape[:2], -1])
        likelihood = likelihood_at(latents)
        terms = own_width + _log_prior(own) + tf.reshape(likelihood.by_series, own.shape)
        by_marker = tf.reduce_logsumexp(terms, axis=3)
        by_shared = shared_width + _log_prior(shared) + tf.reduce_sum(by_marker, axis=1)
        share, given_shared = tf.nn.softmax(by_shared), tf.exp(terms - by_marker[..., None])
        weights = tf.reshape(share[:, None, :, None] * given_shared, [*own.shape[:2], -1])
        return Sum(
            value=tf.reduce_logsumexp(by_shared, axis=1),
            nodes=[latents, weights, likelihood.resilient],
            moments=[
                layout.target(shared, shared_width, share),
                layout.target(own, own_width, given_shared),
                share,
            ],
        )

    return rule


def _log_prior(latent: tf.Tensor) -> tf.Tensor:
    return -(latent**2 + np.log(2 * np.pi)) / 2

"""What the ways of summing over a subject's latents have in common."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple

import tensorflow as tf

from diseasecourse.inference.likelihood import (
    follow_up_log_likelihood,
    projections,
    series_log_likelihood,
)
from diseasecourse.inference.panel import Array, Batch
from diseasecourse.inference.structure import Structure, copies_of


class WeightedNodes(NamedTuple):
    """A posterior as nodes. A marker's weights give the law of the latents that it depends on."""

    latents: Array  # [subject, latent, node]
    weights: Array  # [subject, marker, node], summing to one over nodes
    resilient: Array  # [subject, marker, node] probability of resilience given the node

    def take(self, rows: Array) -> "WeightedNodes":
        """Return the posteriors of the subjects in ``rows``, which may repeat."""
        return WeightedNodes(*(part[rows] for part in self))


class Likelihood(NamedTuple):
    """What the model says of some ``[subject, latent, node]`` latents."""

    by_series: tf.Tensor  # [subject, marker, node] log likelihood
    resilient: tf.Tensor  # [subject, marker, node] probability of resilience
    follow_up: tf.Tensor  # [subject, node] log likelihood


class Sum(NamedTuple):
    """All that a rule can work out for a batch."""

    nodes: Sequence[tf.Tensor]  # the fields of WeightedNodes
    value: tf.Tensor | None = None  # [subject] log marginal likelihood
    moments: Sequence[tf.Tensor] = ()  # where better nodes would lie


LikelihoodAt = Callable[[tf.Tensor], Likelihood]
#: A part of a :class:`Sum`, or the gradient of each subject's value.
Part = Literal["value", "scores", "nodes", "moments"]


@cache
def compiled(structure: Structure, rule: Callable[..., Sum], *parts: Part) -> Callable[..., Any]:
    """Return ``kernel(batch, theta, *arguments)``, which computes these parts and no others.

    ``rule(likelihood_at, *arguments)`` places nodes, and returns their :class:`Sum`.
    """

    @tf.function(jit_compile=True, autograph=False)
    def kernel(batch: Batch, theta: tf.Tensor, *arguments: tf.Tensor) -> Sequence[tf.Tensor]:
        copies = copies_of(theta, batch.subjects)
        with tf.GradientTape() as tape:
            tape.watch(copies)
            found = rule(likelihood_of(structure, copies, batch), *arguments)
        return tf.nest.flatten(
            [
                tape.gradient(found.value, copies) if part == "scores" else getattr(found, part)
                for part in parts
            ]
        )

    return kernel


def likelihood_of(structure: Structure, copies: tf.Tensor, batch: Batch) -> LikelihoodAt:
    """Return the batch's likelihood as a function of its latents."""
    params = structure.named(copies)

    def at(latents: tf.Tensor) -> Likelihood:
        z = projections(structure.project(params, batch.subjects), latents)
        return Likelihood(
            *series_log_likelihood(structure, params, z, batch),
            follow_up_log_likelihood(structure, params, z, batch.subjects),
        )

    return at

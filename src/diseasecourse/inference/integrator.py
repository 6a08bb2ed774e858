"""The protocol behind which a subject's latents are integrated out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
import tensorflow as tf

from diseasecourse.inference.integrand import Integrand, Latents, Likelihood, copies_of, project
from diseasecourse.inference.kernel import Kernel
from diseasecourse.inference.panel import Array, Batch


class Nodes(NamedTuple):
    """A posterior as weighted values of the latents.

    A marker's weights give the joint law of the shared latents and its own. For a coupled model,
    or one with no own latents, all markers have the same weights, which give the law of them all.
    """

    shared: Any  # [subject, shared, node]
    own: Any  # [subject, marker, own, node]
    weights: Any  # [subject, marker or 1, node], summing to one over nodes

    @property
    def latents(self) -> Latents:
        """The nodes without their weights."""
        return Latents(self.shared, self.own)


class Evaluation(NamedTuple):
    """An objective at one value of the globals."""

    values: Array  # [subject]
    scores: Array  # [subject, parameter] gradients of the values
    state: Any  # what the objective learnt of each subject, to start its next evaluation from
    slope: Any = ()  # gradients in that state, where it was found by optimising


class Integrator(ABC):
    """A way to integrate out the latents of every subject in a panel."""

    @abstractmethod
    def posterior(self, theta: Array) -> tuple[Array, Nodes]:
        """Return each subject's log marginal likelihood, or a bound on it, and their posterior."""


class Objective(Integrator):
    """An integrator that is smooth and exact enough to train on."""

    integrand: Integrand

    @abstractmethod
    def only(self, rows: Array) -> Self:
        """Return the same for some of the subjects."""

    @abstractmethod
    def evaluate(self, theta: Array, state: Any, tolerance: float) -> Evaluation:
        """Return it, to within about ``tolerance`` nats a subject. ``state`` may be ``None``."""

    @abstractmethod
    def errors(self, theta: Array, at: Evaluation) -> Array:
        """Return by how much twice the nodes would change each subject's value."""

    @abstractmethod
    def finer(self, errors: Array) -> Self | None:
        """Return the same with more nodes, if such errors call for that and it would help."""

    def optimised(self, at: Evaluation) -> tuple[Array, Array]:
        """Return the ``[subject, entry]`` numbers that it optimised, and its gradients in them."""
        nothing = np.zeros((len(at.values), 0))
        return nothing, nothing

    def frozen(self) -> Self:
        """Return the same with nodes that no longer jump as the globals move."""
        return self


def compiled(function: Callable[..., Sequence[tf.Tensor]], scores: bool = False) -> Callable:
    """Return ``kernels(integrand)``, which gives ``kernel(batch, theta, *arguments)`` in XLA.

    The kernel returns ``function(integrand, likelihood, *arguments)``. With ``scores``, the
    gradient of the first result in the globals is put second.
    """

    @cache
    def kernels(integrand: Integrand) -> Kernel:
        @Kernel
        def kernel(batch: Batch, theta: tf.Tensor, *arguments: tf.Tensor) -> Sequence[tf.Tensor]:
            copies = copies_of(theta, batch)
            if not scores:
                return function(integrand, integrand.likelihood(copies, batch), *arguments)
            with tf.GradientTape() as tape:
                tape.watch(copies)
                value, *rest = function(integrand, integrand.likelihood(copies, batch), *arguments)
            return [value, tape.gradient(value, copies), *rest]

        return kernel

    return kernels


class NestedSum(NamedTuple):
    """A sum over *outer* nodes of the shared latents and, in each, *inner* ones of the own."""

    value: tf.Tensor  # [subject] log marginal likelihood
    outer_weights: tf.Tensor  # [subject, outer]
    inner_weights: tf.Tensor  # [subject, marker, outer, inner], given the outer node
    nodes: Nodes


def nested_sum(
    integrand: Integrand,
    likelihood: Likelihood,
    outer: tuple[tf.Tensor, tf.Tensor],
    inner: tuple[tf.Tensor, tf.Tensor],
    draw_together: Callable[[tf.Tensor], tf.Tensor],
) -> NestedSum:
    """Return the integral of the likelihood, whose cost is linear in the number of markers.

    Args:
        integrand: The model.
        likelihood: Its likelihood for a batch.
        outer: ``[subject, shared, outer]`` nodes, and their log weights under the prior.
        inner: ``[subject, marker, own, outer, inner]`` nodes, and the same.
        draw_together: Given inner weights, returns equally likely inner nodes that are independent
            between markers. A coupled model's last term is averaged over them.
    """
    (shared, log_outer), (own, log_inner) = outer, inner
    n_subjects, n_markers, n_own, n_outer, n_inner = own.shape

    def flat(own: tf.Tensor) -> Latents:
        shape = [n_subjects, n_markers, n_own, n_outer * own.shape[-1]]
        return Latents(tf.repeat(shared, own.shape[-1], axis=2), tf.reshape(own, shape))

    def summed(terms: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the log of the sum over inner nodes and over markers, and each term's share."""
        top = tf.stop_gradient(tf.reduce_max(terms, axis=3, keepdims=True))
        shares = tf.exp(terms - top)
        total = tf.reduce_sum(shares, axis=3, keepdims=True)
        return tf.reduce_sum(top + tf.math.log(total), axis=[1, 3]), shares / total

    latents, shape = flat(own), [n_subjects, -1, n_outer, n_inner]
    terms = tf.reshape(likelihood.by_series(project(likelihood, latents)), shape)
    if n_inner == 1:  # all markers then have the same weights
        terms = tf.reduce_sum(terms, axis=1, keepdims=True)
    given_outer, inner_weights = summed(terms + log_inner)
    shares = inner_weights
    if integrand.coupled:
        latents = flat(draw_together(inner_weights)) if n_inner > 1 else latents
        terms = likelihood.across_series(project(likelihood, latents))
        terms = tf.reshape(terms, [n_subjects, 1, n_outer, -1])
        across, shares = summed(terms - tf.math.log(float(terms.shape[-1])))
        given_outer += across
    outer_weights = tf.nn.softmax(log_outer + given_outer)
    weights = tf.reshape(outer_weights[:, None, :, None] * shares, [*shares.shape[:2], -1])
    value = tf.reduce_logsumexp(log_outer + given_outer, axis=1)
    return NestedSum(value, outer_weights, inner_weights, Nodes(*latents, weights))

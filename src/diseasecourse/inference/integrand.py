"""What a model tells the engine: its latents, their projections, and a log likelihood.

Latents are standard normal. Some are *shared* by all of a subject's markers, and the rest are each
one marker's *own*. Every integrator works marker by marker given the shared ones, which is what
keeps the cost linear in the number of markers.

A subject may also belong to one of a few *classes*, which :mod:`.mixture` sums out.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import tensorflow as tf

from diseasecourse.inference.panel import Array, Batch, Panel


class Sizes(NamedTuple):
    """The numbers of latents and projections."""

    n_markers: int
    n_shared: int
    n_own: int  # for each marker
    n_projections: int  # at most four

    @property
    def n_latents(self) -> int:
        """The number of latents a subject."""
        return self.n_shared + self.n_own * self.n_markers

    def split(self, flat: Array) -> tuple[Array, Array]:
        """Return the shared entries of a ``[latent]`` array, and the ``[marker, own]`` ones."""
        return flat[: self.n_shared], flat[self.n_shared :].reshape(-1, self.n_markers).T


class Latents(NamedTuple):
    """Values of every subject's latents."""

    shared: Any  # [subject, shared, node]; where there are classes, their indicators may follow
    own: Any  # [subject, marker, own, node]

    @classmethod
    def from_draws(cls, draws: tf.Tensor, sizes: Sizes) -> Self:
        """Return ``[..., subject, latent]`` draws, as TFP lays them out, as nodes.

        The shared latents come first, then every marker's first own latent, and so on.
        """
        flat = tf.transpose(tf.reshape(draws, [-1, *draws.shape[-2:]]), [1, 2, 0])
        shape = [flat.shape[0], sizes.n_own, sizes.n_markers, flat.shape[2]]
        own = tf.transpose(tf.reshape(flat[:, sizes.n_shared :], shape), [0, 2, 1, 3])
        return cls(flat[:, : sizes.n_shared], own)


class Projection(NamedTuple):
    """One of the few numbers through which a series depends on the latents. It is linear in them.

    A marker axis has length one where all markers have the same value.
    """

    mean: tf.Tensor  # [subject, marker]
    shared: tf.Tensor | None = None  # [subject, marker, shared] loadings, or None for zeros
    own: tf.Tensor | None = None  # [subject, marker, own]

    def at(self, latents: Latents) -> tf.Tensor:
        """Return its ``[subject, marker, node]`` values."""
        value = self.mean[..., None]
        if self.shared is not None:
            value += self.shared @ latents.shared[:, : self.shared.shape[2]]
        if self.own is not None:
            for index in range(self.own.shape[2]):
                value += self.own[:, :, index, None] * latents.own[:, :, index]
        return value


class Likelihood(Protocol):
    """The log likelihood of one batch at one value of the globals. ``z`` holds the projections."""

    @property
    def model(self) -> "Integrand":
        """Whose likelihood it is."""

    @property
    def projections(self) -> Sequence[Projection]:
        """The linear maps from the latents to ``z``."""

    def by_series(self, z: Sequence[tf.Tensor]) -> tf.Tensor:
        """Return each series' term, ``[subject, marker, node]``, the class's chance included."""

    def across_series(self, z: Sequence[tf.Tensor]) -> tf.Tensor:
        """Return a coupled model's ``[subject, node]`` term that depends on all series at once."""


class Integrand(Protocol):
    """A model. Equal integrands share compiled functions."""

    @property
    def sizes(self) -> Sizes:
        """The numbers of latents and projections."""

    @property
    def n_classes(self) -> int:
        """The number of classes."""

    def supposing(self, panel: Panel, indicators: Array) -> Panel:
        """Return each subject once for each ``[supposition, class]`` row of indicators."""

    @property
    def coupled(self) -> bool:
        """Whether the likelihood has a term :meth:`~Likelihood.across_series`."""

    @property
    def published_blocks(self) -> Array:
        """A label for each latent. The published surrogate is independent between labels."""

    @property
    def first_change(self) -> float:
        """The most by which the first step from a rough start may change any global."""

    @property
    def roughness(self) -> float:
        """The nats a subject that are lost in the bias of its training objective."""

    def simplified(self, theta: Array) -> Array | None:
        """Return globals at which no cell can be explained away, or ``None`` if none ever can."""

    def likelihood(self, copies: tf.Tensor, batch: Batch) -> Likelihood:
        """Return the batch's likelihood, given :func:`copies_of` the globals."""

    def __hash__(self) -> int: ...


def copies_of(theta: Any, batch: Batch) -> tf.Tensor:
    """Return the globals once for each subject, so that one backward pass gives each a gradient."""
    return tf.tile(tf.cast(theta, np.float32)[None], [batch.subjects[0].shape[0], 1])


def project(likelihood: Likelihood, latents: Latents) -> list[tf.Tensor]:
    """Return every projection of the latents, and then the classes' indicators if they follow."""
    z = [projection.at(latents) for projection in likelihood.projections]
    n_shared = likelihood.model.sizes.n_shared
    return [*z, latents.shared[:, n_shared:]] if latents.shared.shape[1] > n_shared else z


def log_likelihood(integrand: Integrand, theta: Any, batch: Batch, draws: tf.Tensor) -> tf.Tensor:
    """Return the ``[..., subject]`` log likelihood at ``[..., subject, latent]`` draws."""
    likelihood = integrand.likelihood(copies_of(theta, batch), batch)
    z = project(likelihood, Latents.from_draws(draws, integrand.sizes))

    def given(*indicators: tf.Tensor) -> tf.Tensor:
        total = tf.reduce_sum(likelihood.by_series([*z, *indicators]), axis=1)
        return total + likelihood.across_series([*z, *indicators]) if integrand.coupled else total

    if integrand.n_classes == 1:
        total = given()
    else:
        each = tf.eye(integrand.n_classes, batch_shape=[z[0].shape[0]])
        total = tf.reduce_logsumexp([given(one) for one in tf.split(each, each.shape[2], 2)], 0)
    return tf.reshape(tf.transpose(total), draws.shape[:-1])

"""A Gaussian over each subject's latents, in which markers are independent given the shared ones.

Where the likelihood is a product over markers, the best of all Gaussians has this form. So it
loses nothing beside a full covariance, and its size is linear in the number of markers.
"""

from typing import Any, NamedTuple, Self

import numpy as np
import tensorflow as tf
from tensorflow_probability import distributions as tfd

from diseasecourse.inference.integrand import Latents, Sizes
from diseasecourse.inference.panel import Array


class Surrogate(NamedTuple):
    """The law of these latents, for standard-normal ε and η::

        shared = mean + scale @ ε
        own[k] = own_mean[k] + coupling[k] @ ε + own_scale[k] @ η[k]

    Where markers have no latents of their own, the marker axis is empty.
    """

    mean: Any  # [subject, shared]
    scale: Any  # [subject, shared, shared]
    own_mean: Any  # [subject, marker, own]
    coupling: Any  # [subject, marker, own, shared]
    own_scale: Any  # [subject, marker, own, own]

    @classmethod
    def centred(cls, sd: Array, sizes: Sizes) -> Self:
        """Return independent normals of mean zero, with one standard deviation a subject."""
        own = np.zeros((len(sd), sizes.n_markers if sizes.n_own else 0, sizes.n_own))
        return cls(
            np.zeros((len(sd), sizes.n_shared)),
            sd[:, None, None] * np.eye(sizes.n_shared),
            own,
            np.zeros((*own.shape, sizes.n_shared)),
            (own[..., None] + sd[:, None, None, None]) * np.eye(sizes.n_own),
        )

    def of(self, inner: "Surrogate") -> "Surrogate":
        """Return the law of the latents if ε and η have the law ``inner``."""
        return Surrogate(
            self.mean + np.matvec(self.scale, inner.mean),
            self.scale @ inner.scale,
            self.own_mean
            + np.matvec(self.coupling, inner.mean[:, None])
            + np.matvec(self.own_scale, inner.own_mean),
            self.coupling @ inner.scale[:, None] + self.own_scale @ inner.coupling,
            self.own_scale @ inner.own_scale,
        )

    def at(self, noise: Latents) -> Latents:
        """Return the latents, as tensors, at values of ε and η that all subjects share."""
        shared = self.mean[..., None] + tf.matmul(self.scale, noise.shared)
        own = self.own_mean[..., None] + tf.matmul(self.coupling, noise.shared)
        for index in range(own.shape[2]):
            own += self.own_scale[..., index, None] * noise.own[:, None, index]
        return Latents(shared, own)

    def divergence(self) -> Array:
        """Return each subject's KL divergence from the prior."""
        n_latents = self.mean[0].size + self.own_mean[0].size
        return np.asarray((squares(*self) - n_latents) / 2 - self.log_volume())

    def divergence_gradient(self) -> Self:
        """Return the gradient of that divergence in each field."""
        return self._replace(
            scale=self.scale - np.linalg.inv(self.scale).mT,
            own_scale=self.own_scale - np.linalg.inv(self.own_scale).mT,
        )

    def flat(self) -> Array:
        """Return all the fields as one ``[subject, entry]`` array."""
        return np.hstack([field.reshape(len(field), -1) for field in self])

    def log_volume(self) -> Array:
        """Return the log determinant of each subject's scale."""
        own = np.linalg.slogdet(self.own_scale)[1].sum(axis=1)
        return np.asarray(np.linalg.slogdet(self.scale)[1] + own)

    def all_shared(self) -> "Surrogate":
        """Return the same law with every latent counted as shared, so that any two may covary."""
        mean, scale = self.dense()
        axes, lengths, _ = np.linalg.svd(scale)
        empty = self.centred(np.ones(len(mean)), Sizes(0, mean.shape[1], 0, 0))
        return empty._replace(mean=mean, scale=(axes * lengths[:, None]) @ axes.mT)

    def dense(self) -> tuple[Array, Array]:
        """Return the ``[subject, latent]`` mean, and a square root of the whole covariance."""
        n_subjects, n_markers, n_own, n_shared = self.coupling.shape
        mean = np.hstack([self.mean, self.own_mean.mT.reshape(n_subjects, -1)])
        scale = np.zeros((*mean.shape, mean.shape[1]))
        own = n_shared + np.arange(n_own * n_markers).reshape(n_own, n_markers).T
        scale[:, :n_shared, :n_shared] = self.scale
        scale[:, own, :n_shared] = self.coupling
        scale[:, own[..., None], own[:, None]] = self.own_scale
        return mean, scale

    def distribution(self, by_class: Array | None = None) -> tfd.Distribution:
        """Return it as a TFP distribution with event shape ``[subject, latent]``.

        Given ``[subject, class]`` ELBOs, it mixes the surrogates of each subject's classes.
        """
        mean, scale = self.dense()
        mean, lower = mean.astype("f"), np.linalg.cholesky(scale @ scale.mT).astype("f")
        if by_class is None or by_class.shape[1] == 1:
            return tfd.Independent(tfd.MultivariateNormalTriL(mean, lower), 1)
        parts = (part.reshape(*by_class.shape, *part.shape[1:]) for part in (mean, lower))
        chances = tfd.Categorical(np.float32(by_class))
        return tfd.Independent(
            tfd.MixtureSameFamily(chances, tfd.MultivariateNormalTriL(*parts)), 1
        )


class NaturalGradient(NamedTuple):
    """The way uphill for the ELBO, in the coordinates ε and η of a surrogate.

    The *pull* is the gradient in their means. The *excess* is by how much the best precision
    exceeds their present one, which is the identity.
    """

    pull: Array
    excess: Array
    own_pull: Array
    coupling_excess: Array
    own_excess: Array

    @classmethod
    def at(cls, q: Surrogate, gradient: Surrogate) -> Self:
        """Return it, from the gradient of the expected log likelihood in each field of ``q``."""
        mean, scale, own_mean, coupling, own_scale = map(np.subtract, gradient, q)
        excess = -(q.scale.mT @ scale + (q.coupling.mT @ coupling).sum(axis=1))
        own_excess = -q.own_scale.mT @ own_scale
        return cls(
            np.vecmat(mean, q.scale) + np.vecmat(own_mean, q.coupling).sum(axis=1),
            (excess + excess.mT) / 2 - np.eye(excess.shape[-1]),
            np.vecmat(own_mean, q.own_scale),
            -q.own_scale.mT @ coupling,
            (own_excess + own_excess.mT) / 2 - np.eye(own_excess.shape[-1]),
        )

    def within(self, shared: Array, own: Array) -> "NaturalGradient":
        """Return it for surrogates that are independent between latents of different labels."""
        return self._replace(
            excess=self.excess * (shared[:, None] == shared),
            coupling_excess=self.coupling_excess * (own[..., None] == shared),
            own_excess=self.own_excess * (own[..., None] == own[:, None]),
        )

    def promise(self) -> Array:
        """Return the nats that a whole step would gain each subject, to second order."""
        once = squares(self.excess, self.own_excess)
        return squares(self.pull, self.own_pull, self.coupling_excess) / 2 + once / 4

    def step(self, size: Array) -> Surrogate:
        """Return the law of ε and η after a step of each subject's ``size``, from 0 to 1."""
        pull, excess, own_pull, coupled, own_excess = ((part.T * size).T for part in self)
        own_root = _inverse_root(own_excess)
        coupled, own_pull = own_root @ coupled, np.matvec(own_root, own_pull)
        root = _inverse_root(excess - (coupled.mT @ coupled).sum(axis=1))
        mean = np.matvec(root @ root, pull - np.vecmat(own_pull, coupled).sum(axis=1))
        own_mean = np.matvec(own_root, own_pull - np.matvec(coupled, mean[:, None]))
        return Surrogate(mean, root, own_mean, -own_root @ coupled @ root[:, None], own_root)


def squares(*arrays: Array) -> Array:
    """Return each subject's sum of squares over some ``[subject, ...]`` arrays."""
    return np.asarray(sum((a**2).sum(axis=tuple(range(1, a.ndim))) for a in arrays))


def _inverse_root(excess: Array) -> Array:
    """Return ``(I + excess) ** −½``, letting no variance grow more than threefold.

    Far from the optimum the curvature can be negative. Its size then still says how short a step is
    safe. If it were taken as slight, q could swell until one node fits the data, and stay there.
    """
    root = np.eye(excess.shape[-1]) - excess / 2 + 3 / 8 * excess @ excess
    far = (excess**2).sum(axis=(-2, -1)) > 0.25  # where that series is not good enough
    values, axes = np.linalg.eigh(excess[far])
    root[far] = (axes / np.sqrt(np.maximum(np.abs(1 + values), 1 / 3))[:, None]) @ axes.mT
    return np.asarray(root)

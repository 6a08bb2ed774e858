"""The global parameters' prior, and the coordinates in which they are optimised."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from diseasecourse.inference.marginals import Marginals
from diseasecourse.inference.panel import Array


@dataclass(frozen=True)
class Prior:
    """The start and the prior of the whole parameter vector. Every array is ``[entry]``.

    Where the data fix a product such as rate × onset better than either factor, the objective has
    a curved ridge. Stepping in the product straightens it. Derivatives here are with respect to
    these straightened coordinates, of the free entries alone.

    The density is theirs too. The mode in the original ones would be biased: with each product
    fixed by the data, a higher rate brings every onset, effect and loading nearer to its prior.

    Attributes:
        marginals: Each free entry's own prior.
        start: Where a fit starts, and where the entries that are not free stay.
        free: Whether each entry is estimated.
        marker: The marker that each belongs to, or −1.
        times_exp: The entry of the same marker whose exponential multiplies each one, or −1.
        product_sd: The standard deviation of a second, zero-mean normal prior on that product.
        product_weight: How far the data, and not the prior, fix that product: from 0 to 1.
    """

    marginals: Marginals
    start: Array
    free: Array
    marker: Array
    times_exp: Array
    product_sd: Array
    product_weight: Array

    def log_density(self, theta: Array) -> float:
        """Return the log density of the straightened coordinates, up to a constant."""
        terms = self.marginals.at(theta)[0] - self._penalty(theta)
        return float(terms[self.free].sum() - self._n_products @ theta)

    def sample(self, rng: np.random.Generator) -> Array:
        """Return a draw. Each marker's entries are redrawn until the prior on products accepts."""
        theta, pending = self.start.copy(), np.ones(len(self.start), bool)
        while pending.any():
            for drawn in np.where(self.free, self.marginals.sample(rng, 64), self.start):
                penalty = np.bincount(self.marker + 1, self._penalty(drawn) * self.free)
                accepted = pending & (penalty < rng.exponential(size=len(penalty)))[self.marker + 1]
                theta[accepted], pending = drawn[accepted], pending & ~accepted
        return theta

    def jittered(self, rng: np.random.Generator, spread: float) -> Array:
        """Return a random start. An entry with a firm prior moves less than ``spread``."""
        sd = np.maximum(self.marginals.precision(self.marginals.mode), 1) ** -0.5
        return np.asarray(self.start + spread * rng.standard_normal(len(sd)) * sd * self.free)

    def gradient(self, theta: Array) -> Array:
        """Return the gradient of :meth:`log_density`."""
        own = self.marginals.at(theta)[1] @ self.jacobian(theta)
        product = theta * self._factor(theta) / self.product_sd**2
        return np.asarray(own - (product + self._n_products)[self.free])

    def precision(self, theta: Array) -> Any:
        """Return the sparse curvature of minus :meth:`log_density`, to first order."""
        jacobian = self.jacobian(theta)
        own = (jacobian.T * self.marginals.precision(theta)) @ jacobian
        return own + sparse.diags_array(self.product_sd[self.free] ** -2)

    def moved(self, theta: Array, step: Array) -> Array:
        """Return the parameters after a step in the free, straightened coordinates."""
        straight = theta * self._factor(theta)
        straight[self.free] += step
        return np.where(self.free, straight / self._factor(straight), theta)

    def jacobian(self, theta: Array) -> Any:
        """Return the sparse ``[entry, coordinate]`` derivative of :meth:`moved`."""
        rows = np.flatnonzero((self.times_exp >= 0) & self.free)
        shape = (len(theta), len(theta))
        coupling = sparse.coo_array((-theta[rows], (rows, self.times_exp[rows])), shape)
        return (sparse.diags_array(1 / self._factor(theta)) + coupling).tocsc()[:, self.free]

    @property
    def _n_products(self) -> Array:
        """The weighted number of free entries that each entry's exponential multiplies."""
        products = (self.times_exp >= 0) & self.free
        return np.bincount(self.times_exp[products], self.product_weight[products], len(self.free))

    def _penalty(self, theta: Array) -> Array:
        return np.asarray((theta * self._factor(theta) / self.product_sd) ** 2 / 2)

    def _factor(self, theta: Array) -> Array:
        return np.exp(np.where(self.times_exp >= 0, theta[self.times_exp], 0))

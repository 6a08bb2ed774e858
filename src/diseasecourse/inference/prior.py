"""The global parameters' prior, and the coordinates in which they are optimised."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from diseasecourse.inference.panel import Array, Panel
from diseasecourse.inference.structure import Structure


@dataclass(frozen=True)
class Prior:
    """The start and the prior of the whole parameter vector."""

    start: Array
    mean: Array
    sd: Array
    free: Array
    marker: Array  # the marker that each entry belongs to, or −1
    times_exp: Array  # the entry whose exponential multiplies each one in the likelihood, or −1
    product_sd: Array
    df: Array
    product_weight: Array | float = 1.0

    @classmethod
    def of(cls, structure: Structure, panel: Panel) -> Self:
        """Return the prior that the structure chooses for the panel."""
        parameters, shapes = structure.parameters(panel), structure.shapes
        start, mean, sd, free, product_sd, df, weight = (
            structure.flatten({name: getattr(p, field) for name, p in parameters.items()})
            for field in ("start", "mean", "sd", "free", "product_sd", "df", "product_weight")
        )
        markers = {
            name: np.indices(shape)[0] if shape[:1] == (structure.n_markers,) else -1
            for name, shape in shapes.items()
        }
        index = structure.unflatten(np.arange(len(start)))
        partners = {
            name: index[p.times_exp][markers[name]] if p.times_exp else -1
            for name, p in parameters.items()
        }
        marker, partner = (structure.flatten(named).astype(int) for named in (markers, partners))
        df = np.minimum(df, 1e9)
        return cls(start, mean, sd, free.astype(bool), marker, partner, product_sd, df, weight)

    def log_density(self, theta: Array) -> float:
        """Return the log density of the straightened coordinates (see below), up to a constant."""
        product = theta * self._factor(theta) / self.product_sd
        own = (self.df + 1) * np.log1p(((theta - self.mean) / self.sd) ** 2 / self.df)
        return float(-0.5 * np.sum((own + product**2)[self.free]) - self._n_products @ theta)

    def sample(self, rng: np.random.Generator) -> Array:
        """Return a draw of the free entries, ignoring the second prior on products."""
        return np.where(self.free, self.mean + self.sd * rng.standard_t(self.df), self.start)

    def _pull(self, theta: Array) -> Array:
        """Return the precision of the normal prior that has the same gradient at ``theta``."""
        return np.asarray((self.df + 1) / (self.df * self.sd**2 + (theta - self.mean) ** 2))

    # Where the data fix a product such as rate × onset better than either factor, the objective
    # has a curved ridge. Stepping in the product straightens it. Derivatives below are with
    # respect to these straightened coordinates, of the free entries alone.
    #
    # The density is theirs too. The mode in the original ones would be biased: with each product
    # fixed by the data, a higher rate brings every onset, effect and loading nearer to its prior.

    @property
    def _n_products(self) -> Array:
        """The weighted number of free entries that each entry's exponential multiplies."""
        products = (self.times_exp >= 0) & self.free
        weights = (self.product_weight * products)[products]
        return np.bincount(self.times_exp[products], weights, len(self.free))

    def gradient(self, theta: Array) -> Array:
        """Return the gradient of :meth:`log_density`."""
        own = ((self.mean - theta) * self._pull(theta)) @ self.jacobian(theta)
        product = theta * self._factor(theta) / self.product_sd**2
        return np.asarray(own - (product + self._n_products)[self.free])

    def precision(self, theta: Array) -> Array:
        """Return the curvature of minus :meth:`log_density`, to first order."""
        jacobian = self.jacobian(theta)
        own = ((jacobian.T * self._pull(theta)) @ jacobian).toarray()
        return np.asarray(own + np.diag(self.product_sd[self.free] ** -2))

    def moved(self, theta: Array, step: Array) -> Array:
        """Return the parameters after a step in the free, straightened coordinates."""
        straight = theta * self._factor(theta)
        straight[self.free] += step
        return np.where(self.free, straight / self._factor(straight), theta)

    def jacobian(self, theta: Array) -> Any:
        """Return the sparse ``[parameter, coordinate]`` derivative of :meth:`moved`."""
        rows = np.flatnonzero((self.times_exp >= 0) & self.free)
        shape = (len(theta), len(theta))
        coupling = sparse.coo_array((-theta[rows], (rows, self.times_exp[rows])), shape)
        return (sparse.diags_array(1 / self._factor(theta)) + coupling).tocsc()[:, self.free]

    def _factor(self, theta: Array) -> Array:
        return np.exp(np.where(self.times_exp >= 0, theta[self.times_exp], 0))

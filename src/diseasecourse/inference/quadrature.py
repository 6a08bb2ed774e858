"""Fixed nodes for integrals against the standard normal distribution."""

from functools import cache
from itertools import product

import numpy as np
from scipy import stats

from diseasecourse.inference.integrand import Latents, Sizes
from diseasecourse.inference.panel import Array


@cache
def gauss_hermite(n: int, dimensions: int) -> tuple[Array, Array]:
    """Return ``[dimension, node]`` nodes and their weights: ``n`` nodes along each dimension."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(n)
    index = np.array(list(product(range(n), repeat=dimensions))).T
    return nodes[index], np.prod(weights[index] / weights.sum(), axis=0)


@cache
def fifth_degree_rule(turn: int = 0) -> tuple[Array, Array]:
    """Return 25 nodes in four dimensions, and weights, that are exact for fifth powers.

    They are the centre and the corners of a 24-cell. Each ``turn`` is another rotation of it, which
    spreads the corners' shadows along every axis. Quasi-random draws of this number will not do:
    they get fourth powers wrong, and a surrogate learns to profit from the error.
    """
    corners = [point for point in product((-1, 0, 1), repeat=4) if np.count_nonzero(point) == 2]
    nodes = np.sqrt(3) * np.array([(0, 0, 0, 0), *corners]).T
    rotation = stats.special_ortho_group.rvs(4, random_state=turn)
    return rotation @ nodes, np.array([12] + [1] * 24) / 36


@cache
def normal_draws(n: int, dimensions: int, stream: int = 0) -> Array:
    """Return ``[dimension, node]`` quasi-random draws whose mean and covariance are exact.

    ``n`` is a power of two, more than twice ``dimensions``. Each ``stream`` is another set.
    """
    uniform = stats.qmc.Sobol(dimensions, rng=stream).random(n // 2)
    half = stats.norm.ppf(uniform).T
    draws = np.concatenate([half, -half], axis=1)
    spread, axes = np.linalg.eigh(draws @ draws.T / n)
    return np.asarray((axes / np.sqrt(spread)) @ axes.T @ draws)


@cache
def latent_draws(n: int, sizes: Sizes, stream: int = 0) -> Latents:
    """Return ``[shared, node]`` and ``[marker, own, node]`` draws of standard-normal latents.

    The covariance is exact among all the latents if ``n`` draws allow that. Otherwise it is exact
    among the shared ones and the own ones of each group of markers, and only roughly zero between
    groups.
    """
    n_markers, n_shared, n_own, _ = sizes
    dimensions = min(sizes.n_latents, n // 2 - 1)
    shared, spare = np.split(normal_draws(n, dimensions, stream).astype(np.float32), [n_shared])
    if not n_own:
        return Latents(shared, np.zeros((0, 0, n), np.float32))
    group, rng = len(spare) // n_own, np.random.default_rng(stream)
    turns = [np.eye(len(spare))]
    turns += [np.linalg.qr(rng.normal(size=turns[0].shape))[0] for _ in range(n_markers // group)]
    own = [(turn @ spare)[: n_own * group].reshape(n_own, group, n) for turn in turns]
    return Latents(shared, np.hstack(own, dtype=np.float32).swapaxes(0, 1)[:n_markers])


def enough_draws(at_least: int) -> int:
    """Return the next power of two, which is what :func:`normal_draws` accepts."""
    return int(2 ** np.ceil(np.log2(at_least)))


def stretched_grid(n: int, reach: float, stretch: float, offset: float = 0.0) -> Array:
    """Return nodes and log widths, ``[2, node]``, of a trapezoid rule over ``±reach``.

    Nodes are evenly spaced in ``asinh(stretch × node)``: close at the centre and sparse in the
    tails. ``offset`` moves them by that fraction of a step.
    """
    even, step = np.linspace(-1, 1, n, retstep=True)
    limit = np.arcsinh(stretch * reach)
    angle = (even + offset * step) * limit
    return np.stack([np.sinh(angle) / stretch, np.log(np.cosh(angle) * step * limit / stretch)])

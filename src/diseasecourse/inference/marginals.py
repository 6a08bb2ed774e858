"""Independent TFP priors on the entries of a parameter vector, and their derivatives."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from tensorflow_probability import bijectors as tfb

from diseasecourse.inference.panel import Array


class Marginal(NamedTuple):
    """The prior ``law(**arguments)`` on ``bijector(theta[entries])``. Arrays are ``[entry]``."""

    entries: Array
    law: type
    bijector: tfb.Bijector
    arguments: Mapping[str, Array]


class Marginals:
    """The density of ``size`` unconstrained entries. It is flat in those that have no prior.

    Priors of one kind are joined into one batch, so that dozens cost as little as two or three.
    """

    def __init__(self, size: int, marginals: Iterable[Marginal]) -> None:
        kinds = defaultdict(list)
        for one in marginals:
            kinds[one.law, one.bijector, tuple(one.arguments)].append(one)
        self._size, self._batches = size, []
        self._latest = np.empty(0), np.empty(0)
        for (law, bijector, names), group in kinds.items():
            dtype = precision_of(bijector).as_numpy_dtype
            arguments = {n: np.hstack([m.arguments[n] for m in group], dtype=dtype) for n in names}
            entries = np.hstack([marginal.entries for marginal in group])
            self._batches.append(Marginal(entries, law, bijector, arguments))

    def at(self, theta: Array) -> Array:
        """Return ``[2, entry]``: each entry's log density, and its derivative."""
        asked, result = self._latest  # a step asks for the density, then for its gradient
        if np.array_equal(asked, theta):
            return result
        result = np.zeros((2, self._size))
        for entries, law, bijector, arguments in self._batches:
            values = tf.constant(np.array([theta[entries], *arguments.values()], float))
            result[:, entries] = _differentiated(law, bijector, tuple(arguments))(values)
        self._latest = theta.copy(), result
        return result

    @cached_property
    def mode(self) -> Array:
        """Where each density peaks, by bisection on its derivative."""
        mode = np.zeros(self._size)
        for step in 16 * 0.5 ** np.arange(30):
            mode += step * np.sign(np.nan_to_num(self.at(mode)[1]))
        return mode

    def precision(self, theta: Array) -> Array:
        """Return the precision of the normal prior that has the same mode, and gradient at theta.

        Unlike the second derivative, it stays positive in a heavy tail.
        """
        distance = theta - self.mode
        distance = np.copysign(np.maximum(np.abs(distance), 1e-3), distance)
        return np.asarray(-self.at(self.mode + distance)[1] / distance)

    def sample(self, rng: np.random.Generator, n: int) -> Array:
        """Return ``[draw, entry]`` draws, which are zero where there is no prior."""
        draws = np.zeros((n, self._size))
        for entries, law, bijector, arguments in self._batches:
            drawn = law(**arguments).sample(n, seed=rng.integers(2**31, size=2, dtype=np.int32))
            draws[:, entries] = bijector.inverse(drawn)
        return draws


@cache
def precision_of(bijector: tfb.Bijector, preferred: tf.DType = tf.float64) -> tf.DType:
    """Return the preferred type of float, unless the bijector's own numbers have the other."""
    try:
        bijector.forward(tf.zeros([], preferred))
    except (TypeError, ValueError, tf.errors.InvalidArgumentError):
        return tf.float32 if preferred == tf.float64 else tf.float64
    return preferred


@cache
def _differentiated(
    law: type, bijector: tfb.Bijector, names: tuple[str, ...]
) -> Callable[..., Any]:
    @tf.function(
        autograph=False, input_signature=[tf.TensorSpec([1 + len(names), None], "float64")]
    )
    def log_density(values: tf.Tensor) -> tf.Tensor:
        x, *arguments = tf.unstack(tf.cast(values, precision_of(bijector)))
        density = law(**dict(zip(names, arguments, strict=True))).log_prob(bijector.forward(x))
        density += bijector.forward_log_det_jacobian(x, event_ndims=0)
        return tf.stack([density, *tf.gradients(density, x)])

    return log_density.get_concrete_function()

"""Distributions of a measurement that TFP lacks, or has only in a form too slow under XLA."""

from collections.abc import Sequence
from functools import reduce
from itertools import accumulate
from typing import Any

import tensorflow as tf
from tensorflow_probability import distributions as tfd


class Scalar(tfd.Distribution):
    """A distribution of single numbers, with the batch shape of the tensor ``like``."""

    def __init__(self, like: tf.Tensor) -> None:
        self._shape = tf.TensorShape(like.shape)
        super().__init__(
            tf.float32, tfd.NOT_REPARAMETERIZED, False, True, {}, name=type(self).__name__
        )

    def _batch_shape(self) -> tf.TensorShape:
        return self._shape

    def _event_shape(self) -> tf.TensorShape:
        return tf.TensorShape([])


class AdjacentCategory(Scalar):
    """Levels 0, 1, … with P(c) ∝ exp(c × logit − costs[c]).

    It equals a ``Categorical``, but keeps levels out of the tensors' last axis, where so short an
    axis would stop XLA from using vector instructions.
    """

    def __init__(self, logit: tf.Tensor, costs: Sequence[tf.Tensor]) -> None:
        super().__init__(logit)
        self.logit, self.costs = logit, list(costs)

    def _terms(self) -> tuple[list[tf.Tensor], tf.Tensor]:
        """Return each level's unnormalised probability, and the log of their common scale."""
        terms = [level * self.logit - cost for level, cost in enumerate(self.costs)]
        shift = tf.stop_gradient(reduce(lambda a, b: tf.where(a > b, a, b), terms))
        return [tf.exp(term - shift) for term in terms], shift

    def _log_prob(self, value: tf.Tensor) -> tf.Tensor:
        terms, shift = self._terms()
        cost = sum(tf.where(value == level, cost, 0.0) for level, cost in enumerate(self.costs))
        return value * self.logit - cost - shift - tf.math.log(sum(terms))

    def _cdf(self, value: tf.Tensor) -> tf.Tensor:
        terms, _ = self._terms()
        return sum(tf.where(value >= level, term, 0.0) for level, term in enumerate(terms)) / sum(
            terms
        )

    def _mean(self) -> tf.Tensor:
        terms, _ = self._terms()
        return sum(level * term for level, term in enumerate(terms)) / sum(terms)

    def _quantile(self, value: tf.Tensor) -> tf.Tensor:
        below = list(accumulate(self._terms()[0]))
        return sum(tf.cast(part < value * below[-1], tf.float32) for part in below[:-1])

    def _sample_n(self, n: tf.Tensor, seed: Any = None) -> tf.Tensor:
        return self._quantile(tf.random.stateless_uniform([n, *self.batch_shape], seed))


class TwoStates(Scalar):
    """``impaired`` with probability σ(logit), and otherwise ``healthy``."""

    def __init__(
        self, logit: tf.Tensor, healthy: tfd.Distribution, impaired: tfd.Distribution
    ) -> None:
        super().__init__(logit)
        self.logit, self.healthy, self.impaired = logit, healthy, impaired

    def _blend(self, healthy: tf.Tensor, impaired: tf.Tensor) -> tf.Tensor:
        return healthy + tf.sigmoid(self.logit) * (impaired - healthy)

    def _log_prob(self, value: tf.Tensor) -> tf.Tensor:
        healthy, impaired = self.healthy.log_prob(value), self.impaired.log_prob(value) + self.logit
        shift = tf.stop_gradient(tf.maximum(healthy, impaired))
        total = tf.exp(healthy - shift) + tf.exp(impaired - shift)
        return shift + tf.math.log(total) - tf.nn.softplus(self.logit)

    def _cdf(self, value: tf.Tensor) -> tf.Tensor:
        return self._blend(self.healthy.cdf(value), self.impaired.cdf(value))

    def _mean(self) -> tf.Tensor:
        return self._blend(self.healthy.mean(), self.impaired.mean())

    def _sample_n(self, n: tf.Tensor, seed: Any = None) -> tf.Tensor:
        states = [
            tfd.BatchBroadcast(state, self.batch_shape) for state in (self.healthy, self.impaired)
        ]
        chance = tfd.Categorical(logits=tf.stack([tf.zeros_like(self.logit), self.logit], axis=-1))
        return tfd.Mixture(chance, states).sample(n, seed=seed)


class SkewedNoise(Scalar):
    """The law of y where ``tail × (asinh(x) − skew)`` is logistic, and x is linear in y.

    Its tails fall like Student's t with ``tail`` degrees of freedom, but it can lean to one side,
    and its CDF is a sigmoid, which makes bounds and forecasts cheap. As ``tail`` grows it becomes
    the logistic distribution of the given median and scale.
    """

    def __init__(self, median: tf.Tensor, scale: tf.Tensor, skew: tf.Tensor, tail: tf.Tensor):
        super().__init__(median)
        self.median, self.skew, self.tail = median, skew, tail
        self.width = scale * (tail / tf.cosh(skew))

    def _score(self, value: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the logistic variable, and its derivative with respect to the value."""
        x = (value - self.median) / self.width + tf.sinh(self.skew)
        root, sign = tf.sqrt(1 + x**2), tf.where(x < 0, -1.0, 1.0)
        asinh = sign * tf.math.log(sign * x + root)
        return self.tail * (asinh - self.skew), self.tail / (self.width * root)

    def _log_prob(self, value: tf.Tensor) -> tf.Tensor:
        score, slope = self._score(value)  # the density is CDF × (1 − CDF) × slope
        return score - 2 * tf.nn.softplus(score) + tf.math.log(slope)

    def _cdf(self, value: tf.Tensor) -> tf.Tensor:
        return tf.sigmoid(self._score(value)[0])

    def _quantile(self, value: tf.Tensor) -> tf.Tensor:
        score = tf.math.log(value / (1 - value))
        return self.median + self.width * (
            tf.sinh(score / self.tail + self.skew) - tf.sinh(self.skew)
        )

    def _sample_n(self, n: tf.Tensor, seed: Any = None) -> tf.Tensor:
        uniform = tf.random.stateless_uniform([n, *self.batch_shape], seed, 1e-7, 1 - 1e-7)
        return self._quantile(uniform)

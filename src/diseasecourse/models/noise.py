"""Measurement noise with skew, heavy tails, and a floor and ceiling."""

from typing import Any

import tensorflow as tf

from diseasecourse.models.families import Scalar


class SkewedNoise(Scalar):
    """The law of y where ``tail × (asinh(x) − skew)`` is logistic, and x is linear in y.

    Its tails fall like Student's t with ``tail`` degrees of freedom, but it can lean to one side,
    and its CDF is a sigmoid, which makes bounds and forecasts cheap. As ``tail`` grows it becomes
    the logistic distribution of the given median and scale.

    A value at or beyond ``limits`` has the probability of the whole tail beyond that limit.
    """

    def __init__(
        self,
        median: tf.Tensor,
        scale: tf.Tensor,
        skew: tf.Tensor,
        tail: tf.Tensor,
        limits: tuple[tf.Tensor, tf.Tensor],
    ) -> None:
        super().__init__(median)
        self.median, self.skew, self.tail, self.limits = median, skew, tail, limits
        self.width = scale * (tail / tf.cosh(skew))

    def _score(self, value: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the logistic variable, and its derivative with respect to the value."""
        x = (value - self.median) / self.width + tf.sinh(self.skew)
        root, sign = tf.sqrt(1 + x**2), tf.where(x < 0, -1.0, 1.0)
        asinh = sign * tf.math.log(sign * x + root)
        return self.tail * (asinh - self.skew), self.tail / (self.width * root)

    def _log_prob(self, value: tf.Tensor) -> tf.Tensor:
        low, high = self.limits
        score, slope = self._score(tf.clip_by_value(value, low, high))
        below, above = tf.cast(value < high, tf.float32), tf.cast(value > low, tf.float32)
        # The density is CDF × (1 − CDF) × slope; at a limit only one of the three remains.
        log_survival = -tf.nn.softplus(score)
        return below * score + (below + above) * log_survival + below * above * tf.math.log(slope)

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

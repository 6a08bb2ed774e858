"""What is written down, given what was measured: perhaps a mistake, or only a limit."""

from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp
from tensorflow_probability import distributions as tfd

from diseasecourse.parts.part import MARKER, Parameter, Part

_WIDTH = 2.0  # of a mistake, in the marker's standard deviations
_LEAST = 1e-6  # mistakes in a censored cell, below which single precision loses a CDF's tail


class Mistakes(Part):
    """Any continuous cell may be wild: a typing slip, or a code for a missing value.

    A wild value lies around the level as Student's t with two degrees of freedom, very widely.
    """

    def parameters(self) -> list[Parameter]:
        """Return the chance of it, which is fixed. Its gradient counts a series' wild cells."""
        return [Parameter("wild", MARKER, start=lambda data: data.wild, unit=None)]


class Observed(NamedTuple):
    """The law of some cells as they are recorded. Fields broadcast to ``[cell, node]``."""

    law: tfd.Distribution  # without mistakes
    level: Any
    wild: Any  # the chance of a mistake, or None where there can be none

    def log_prob(self, value: tf.Tensor, side: tf.Tensor | None) -> tf.Tensor:
        """Return the log density, or where ``side`` is not 0, the log chance of that side."""
        exact = self.law.log_prob(value)
        if self.wild is None and side is None:
            return exact
        mixed = tf.math.log(tf.add(*self._terms(value, side, exact)) + 1e-30)
        plain = True if self.wild is None else self.wild == 0
        return tf.where(plain if side is None else (side == 0) & plain, exact, mixed)

    def chance_wild(self, value: tf.Tensor, side: tf.Tensor | None) -> tf.Tensor:
        """Return the probability that each cell is a mistake."""
        sound, wild = self._terms(value, side, self.law.log_prob(value))
        return wild / (sound + wild + 1e-30)

    def _terms(self, value: tf.Tensor, side: Any, exact: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the chance of the record if it is sound, and if it is a mistake."""
        chance = 0.0 if self.wild is None else self.wild
        gap = value - self.level
        inverse = tf.math.rsqrt(_WIDTH**2 + gap**2)
        sound, wild = tf.exp(exact), chance * _WIDTH**2 / 2 * inverse * inverse * inverse
        if side is not None:
            sound = tf.where(side == 0, sound, (1 + side) / 2 - side * self.law.cdf(value))
            beyond = (chance + _LEAST) * (1 - side * gap * inverse) / 2
            wild = tf.where(side == 0, wild, beyond)
        return (1 - chance) * sound, wild

    def sample(self, shape: Any, seed: Any, mistakes: bool) -> tf.Tensor:
        """Return one draw of each cell, before any censoring."""
        whole = list(self.law.batch_shape) == list(shape)
        drawn = (self.law if whole else tfd.BatchBroadcast(self.law, shape)).sample(seed=seed)
        if self.wild is None or not mistakes:
            return drawn
        seeds = tfp.random.split_seed(seed, 2, salt="mistakes")
        mistake = tfd.StudentT(2.0, 0.0, np.float32(_WIDTH / 2**0.5)).sample(shape, seeds[0])
        is_wild = tf.random.stateless_uniform(shape, seeds[1]) < self.wild
        return tf.where(is_wild, self.level + mistake, drawn)

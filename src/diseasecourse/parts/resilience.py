"""Resilience, which wraps any family: some subjects never progress on some markers."""

import tensorflow as tf
from tensorflow_probability import distributions as tfd

from diseasecourse.parts.part import COVARIATE, MARKER, Parameter, Part, Values, effect, intercept
from diseasecourse.parts.subjects import Predictors


class Resilience(Part):
    """Wang and Wang's Q, drawn once for life for each subject and marker."""

    def parameters(self) -> list[Parameter]:
        """Return η."""
        return [
            Parameter("resilience", MARKER, tfd.Normal(-3.0, 3.0), **intercept("resilience")),
            effect("resilience_effect", MARKER + COVARIATE, 1.5, role="resilience"),
        ]

    def log_odds(self, p: Values, x: Predictors) -> tf.Tensor:
        """Return ηᵀ[1, x], the ``[subject, marker]`` log odds that Q = 1."""
        return p.resilience + x.times(p.resilience_effect)

    def summed_out(
        self, p: Values, x: Predictors, susceptible: tf.Tensor, resilient: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Return each series' log likelihood and chance that Q = 1, from that given each Q."""
        log_odds = self.log_odds(p, x)[..., None]
        resilient += log_odds
        # Shifting by the larger term keeps the smaller one's rounding out of the result.
        shift = tf.stop_gradient(tf.maximum(susceptible, resilient))
        share = tf.exp(resilient - shift)
        total = tf.exp(susceptible - shift) + share
        return shift + tf.math.log(total) - tf.nn.softplus(log_odds), share / total

"""Events: what ends follow-up?"""

from collections.abc import Callable

import numpy as np
import tensorflow as tf
from tensorflow_probability import distributions as tfd

from diseasecourse.parts.part import COVARIATE, MARKER, Parameter, Part, Values, effect
from diseasecourse.parts.sketch import Sketch
from diseasecourse.parts.subjects import Predictors

_NODES = 4  # of the Gauss–Legendre rule over a subject's follow-up
_MAX_LOG_HAZARD = 20.0  # far past certain death, and short of overflow


class Hazard(Part):
    """One kind of event, whose log hazard is linear in age, covariates and the markers' levels."""

    def parameters(self) -> list[Parameter]:
        """Return the log hazard of the average subject, and the log hazard ratios."""

        def around_crude_rate(data: Sketch) -> tfd.Distribution:
            exposure = float((data.subjects.end - data.subjects.entry).sum()) + 1e-3
            return tfd.Normal(np.log((data.subjects.event.sum() + 0.5) / exposure), 3.0)

        return [
            Parameter("hazard", (), around_crude_rate, unit=None),
            effect("hazard_age", (), 1.0, unit="per year"),
            effect("hazard_effect", COVARIATE, 0.5),
            effect("hazard_level", MARKER, 1.0, unit="per unit"),
        ]

    def log_hazard(self, p: Values, x: Predictors, ages: tf.Tensor, levels: tf.Tensor) -> tf.Tensor:
        """Return it at ``[subject, age, node]`` ages, from levels that have a marker axis too."""
        base = (p.hazard + x.times(p.hazard_effect))[:, None, None]
        total = base + p.hazard_age[:, None, None] * ages
        total += tf.reduce_sum(p.hazard_level[:, None, :, None] * levels, axis=2)
        return tf.minimum(total, _MAX_LOG_HAZARD)


def follow_up_log_likelihood(
    log_hazard: Callable[[tf.Tensor], tf.Tensor], start: tf.Tensor, end: tf.Tensor, event: tf.Tensor
) -> tf.Tensor:
    """Return the ``[subject, node]`` log chance of lasting from ``start`` to ``end``.

    Where ``event`` is 1 it is the log density of the event at ``end``. All three are
    ``[subject, 1 or node]``, and ``log_hazard`` takes ``[subject, age, 1 or node]`` ages.
    """
    nodes, weights = np.polynomial.legendre.leggauss(_NODES)
    fractions = np.append((nodes + 1) / 2, 1).astype(np.float32)[:, None]
    duration = tf.maximum(end - start, 0.0)
    values = log_hazard(start[:, None] + duration[:, None] * fractions)
    shares = (weights / 2).astype(np.float32)[:, None]
    return event * values[:, -1] - duration * tf.reduce_sum(shares * tf.exp(values[:, :-1]), axis=1)

"""Curves: how far has a marker changed by now?"""

from abc import ABC, abstractmethod
from typing import Any

import tensorflow as tf

from diseasecourse.parts.part import Part

#: A curve is taken to be level beyond this logit. Its formula may then use ``exp(2 * logit)``
#: without overflow in single precision, which would spoil the gradient.
REACH = 40.0


class Curve(Part, ABC):
    """The shape of a marker's change. A subclass needs only :meth:`progress`.

    Its ``parameters()`` may return a list of :class:`Parameter`.
    """

    @abstractmethod
    def progress(self, logit: tf.Tensor, **parameters: Any) -> tf.Tensor:
        """Return the share of the whole change that has happened, rising from 0 to 1.

        Args:
            logit: The rate times the time since onset. So *onset* means wherever this is zero.
            **parameters: Each of the curve's own parameters, by name, lined up with ``logit``.
        """

    def progress_and_log_odds(self, logit: tf.Tensor, **parameters: Any) -> tuple[Any, Any]:
        """Return the progress, and its log odds, on which ordinal markers depend."""
        progress = self.progress(tf.clip_by_value(logit, -REACH, REACH), **parameters)
        return progress, tf.math.log((progress + 1e-7) / (1 - progress + 1e-7))


class Logistic(Curve):
    """The sigmoid of both papers, which is halfway at its onset."""

    def progress(self, logit: tf.Tensor, **parameters: Any) -> tf.Tensor:
        """Return 1 / (1 + exp(−logit))."""
        return tf.sigmoid(logit)

    def progress_and_log_odds(self, logit: tf.Tensor, **parameters: Any) -> tuple[Any, Any]:
        """Return the progress, and the logit itself."""
        if type(self).progress is not Logistic.progress:  # a subclass has changed the shape
            return super().progress_and_log_odds(logit, **parameters)
        return self.progress(logit), logit

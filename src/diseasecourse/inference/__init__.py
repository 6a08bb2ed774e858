"""Estimation for any model that is written as an :class:`~.integrand.Integrand`.

Axes have the same names throughout: ``subject``, ``marker``, ``cell`` (one measurement),
``latent``, ``projection`` and ``node`` (a value of the latents at which an integrand is evaluated).
A *series* is one subject's cells of one marker. Nothing here knows what a latent or a parameter
means. :mod:`.estimator` is the way in, and the one place where an integrator is chosen.
"""

import logging


def _is_news(record: logging.LogRecord) -> bool:
    """Drop TensorFlow's warning of retracing, which takes all our kernels for one function."""
    message = record.getMessage()
    return not ("retracing" in message and "<locals>.kernel" in message)


logging.getLogger("tensorflow").addFilter(_is_news)

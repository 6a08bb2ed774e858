"""Markers that do not worsen: they have no onset, and share nothing with those that do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import tensorflow as tf
from tensorflow_probability import distributions as tfd

from diseasecourse.inference.integrand import Projection, Sizes
from diseasecourse.parts.part import (
    COVARIATE,
    MARKER,
    Parameter,
    Part,
    Values,
    effect,
    intercept,
    size_of,
)
from diseasecourse.parts.subjects import Occasions, Predictors

_FEW = 24


@dataclass(frozen=True)
class Steady(Part):
    """Each subject has a level of their own, which after entry may move at a pace that slows.

    For an ordinal marker, the level is the log odds of each step up.

    Attributes:
        markers: Whether each marker of the model is steady.
        n_latents: A series' own latents: one for its level and, if there are two, one for its pace.
    """

    markers: tuple[bool, ...]
    n_latents: int

    def parameters(self) -> list[Parameter]:
        """Return the mean and spread of the level and the pace, and the time in which it slows."""
        return [
            Parameter(
                "steady_level",
                MARKER,
                tfd.Normal(0.0, 3.0),
                start=lambda data: -data.rarity[:, 0],
                unit="value",
                **intercept("steady_level"),
            ),
            effect("steady_level_effect", MARKER + COVARIATE, 1.0, unit="change", role="level"),
            effect("steady_entry", MARKER, 1.0, unit="change a year"),
            Parameter("steady_sd", MARKER, tfd.LogNormal(np.log(0.5), 1.0), unit="spread"),
            effect("steady_trend", MARKER, 3.0, unit="change a year"),
            effect(
                "steady_trend_effect", MARKER + COVARIATE, 0.3, unit="change a year", role="pace"
            ),
            effect("steady_fan", MARKER, 0.5, unit="change a year"),  # goes with the level
            effect(
                "steady_trend_sd",
                MARKER,
                0.7,
                self.n_latents > 1,
                0.3,
                unit="spread a year" if self.n_latents > 1 else None,
                shown=size_of("steady_trend_sd"),
            ),
            Parameter("steady_memory", MARKER, tfd.LogNormal(0.0, 1.5), unit="years"),
        ]

    def sizes(self, usual: Sizes) -> Sizes:
        """Return a population's sizes with room for these latents.

        Own latents slow every marker down, so where there are none, a few count as shared.
        """
        if not usual.n_own and sum(self.markers) <= _FEW:
            return usual._replace(n_shared=usual.n_shared + sum(self.markers))
        return usual._replace(n_own=max(usual.n_own, self.n_latents))

    def project(self, projections: Sequence[Projection], n_own: int) -> list[Projection]:
        """Return the projections, with a steady marker's first ones given over to its latents."""
        steady, result = np.array(self.markers, np.float32)[:, None], list(projections)
        for index, (mean, shared, own) in enumerate(result[: self.n_latents]):
            shared, zero = None if shared is None else shared * (1 - steady), 0 * mean[..., None]
            if n_own:
                unit = steady * np.eye(n_own, dtype=np.float32)[index]
                own = (zero if own is None else own) * (1 - steady) + unit
            else:
                units = np.eye(len(steady), dtype=np.float32)[:, np.array(self.markers)]
                shared = tf.concat([shared, zero + units], axis=2)
            result[index] = Projection(mean * (1 - steady[:, 0]), shared, own)
        return result

    def level(self, p: Values, x: Predictors, z: Sequence[tf.Tensor], at: Occasions) -> tf.Tensor:
        """Return the level on each occasion."""
        start = p.steady_level + x.times(p.steady_level_effect) + p.steady_entry * x.entry[:, None]
        pace = (p.steady_trend + x.times(p.steady_trend_effect))[..., None]
        pace += p.steady_fan[..., None] * z[0]
        if self.n_latents > 1:
            pace += p.steady_trend_sd[..., None] * z[1]
        memory = at.take(p.steady_memory)
        elapsed = -memory * tf.math.expm1(-at.since_entry / memory)
        return at.take(start[..., None] + p.steady_sd[..., None] * z[0]) + at.take(pace) * elapsed

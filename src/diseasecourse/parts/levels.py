"""Levels: from what healthy value does a continuous marker's curve rise, and by how much?"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow_probability import bijectors as tfb
from tensorflow_probability import distributions as tfd

from diseasecourse.inference.panel import Array
from diseasecourse.parts.part import (
    COVARIATE,
    MARKER,
    Origin,
    Parameter,
    Part,
    Values,
    effect,
    intercept,
)
from diseasecourse.parts.populations import Traits
from diseasecourse.parts.subjects import Occasions, Predictors

#: Of the prior on an amplitude's logarithm. Data that stop short of a curve's upper bend cannot
#: tell a large, late change from a small, early one, and a firmer prior would pretend they can.
AMPLITUDE_SD = 0.75
_LOGITS = 2.0  # of an ordinal marker, for what would be a standard deviation of a continuous one


class Level(Part):
    """Zhu and Sabuncu's: a healthy value h that never changes, plus c times the progress."""

    def parameters(self) -> list[Parameter]:
        """Return h and c."""
        return [
            _baseline(),
            Parameter(
                "amplitude",
                MARKER,
                lambda data: tfd.LogNormal(np.log(data.bulk), AMPLITUDE_SD),
                tfb.Exp(),
                unit="change",
            ),
        ]

    def healthy(self, p: Values, x: Predictors, traits: Traits, at: Occasions) -> tf.Tensor:
        """Return what the marker would be without the disease."""
        return at.take(p.baseline[..., None] + traits.offset)

    def elapsed(self, p: Values, at: Occasions) -> tf.Tensor:
        """Return the time over which a subject's own drift has built up."""
        return at.since_entry

    def own_log_odds(self, p: Values, traits: Traits, at: Occasions) -> tf.Tensor | float:
        """Return what a subject's offset and drift add to an ordinal marker's log odds."""
        return 0.0


class CovariateLevel(Level):
    """The same, with a healthy value that depends on covariates."""

    def parameters(self) -> list[Parameter]:
        """Return h, its covariates' effects, and c."""
        _, amplitude = super().parameters()
        return [_baseline(**intercept("baseline")), _baseline_effect(1.0), amplitude]

    def healthy(self, p: Values, x: Predictors, traits: Traits, at: Occasions) -> tf.Tensor:
        """Return what the marker would be without the disease."""
        return at.take((p.baseline + x.times(p.baseline_effect))[..., None] + traits.offset)


class AgeingLevel(CovariateLevel):
    """Wang and Wang's: the healthy value is β₀ᵀ[1, x] + β₁ t, and never improves with age."""

    def parameters(self) -> list[Parameter]:
        """Return β₀, β₁ and the amplitude."""

        def at_birth(p: Values, origin: Origin) -> Array:
            return np.asarray(intercept("baseline")["shown"](p, origin) + p.ageing * origin.age)

        return [
            _baseline(shown=at_birth, reference="zero"),
            _baseline_effect(1.0),
            Parameter("ageing", MARKER, tfd.LogNormal(np.log(0.1), 1.0), unit="change a year"),
            _amplitude(),
        ]

    def healthy(self, p: Values, x: Predictors, traits: Traits, at: Occasions) -> tf.Tensor:
        """Return the line of normal ageing."""
        return super().healthy(p, x, traits, at) + at.take(p.ageing) * at.age


@dataclass(frozen=True)
class DriftingLevel(Level):
    """The healthy value depends on the subject, and drifts after entry at a pace that slows."""

    offsets: bool = field(default=True, compare=False)
    drift: bool = field(default=True, compare=False)
    entry: bool = field(default=True, compare=False)

    def parameters(self) -> list[Parameter]:
        """Return the means of the healthy value and the drift, and the time in which it slows."""
        offsets, drift, entry = self.offsets, self.drift, self.entry
        return [
            _baseline(**intercept("baseline")),
            _baseline_effect(0.3, offsets),
            effect("baseline_entry", MARKER, 0.3, offsets and entry, unit="change a year"),
            _amplitude(),
            effect("drift", MARKER, 0.5, drift, unit="change a year"),
            effect(
                "drift_effect", MARKER + COVARIATE, 0.05, drift, unit="change a year", role="pace"
            ),
            effect("drift_entry", MARKER, 0.08, drift and entry, unit="acceleration"),
            Parameter("memory", MARKER, tfd.LogNormal(0.0, 1.0), free=drift, unit="years"),
        ]

    def healthy(self, p: Values, x: Predictors, traits: Traits, at: Occasions) -> tf.Tensor:
        """Return the subject's own healthy value, plus their drift so far."""
        entry = x.entry[:, None]
        baseline = p.baseline + x.times(p.baseline_effect) + p.baseline_entry * entry
        drift = p.drift + x.times(p.drift_effect) + p.drift_entry * entry
        offset = at.take(baseline[..., None] + traits.offset)
        return offset + at.take(drift[..., None] + traits.drift) * self.elapsed(p, at)

    def elapsed(self, p: Values, at: Occasions) -> tf.Tensor:
        """Return T (1 − exp(−τ / T)), for a memory T and a time τ since entry."""
        memory = at.take(p.memory)
        return -memory * tf.math.expm1(-at.since_entry / memory)

    def own_log_odds(self, p: Values, traits: Traits, at: Occasions) -> tf.Tensor:
        """Return the subject's own offset, plus their own drift so far."""
        return _LOGITS * (at.take(traits.offset) + at.take(traits.drift) * self.elapsed(p, at))


def _baseline(**shown: Any) -> Parameter:
    return Parameter(
        "baseline", MARKER, lambda data: tfd.Normal(data.baseline, 1.0), unit="value", **shown
    )


def _baseline_effect(sd: float, used: bool = True) -> Parameter:
    return effect("baseline_effect", MARKER + COVARIATE, sd, used, unit="change", role="level")


def _amplitude() -> Parameter:
    return Parameter(
        "amplitude",
        MARKER,
        lambda data: tfd.LogNormal(np.log(data.amplitude), AMPLITUDE_SD),
        tfb.Exp(),
        unit="change",
    )

"""The extended model's population: each series' onset, offset and drift, tied to one slope."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import tensorflow as tf
from tensorflow_probability import distributions as tfd

from diseasecourse.inference.integrand import Projection, Sizes
from diseasecourse.inference.panel import Array
from diseasecourse.parts.part import (
    COVARIATE,
    MARKER,
    Origin,
    Parameter,
    Unit,
    Values,
    effect,
    size_of,
)
from diseasecourse.parts.populations.population import Bias, Joint, Population, Traits, Variable
from diseasecourse.parts.subjects import Predictors

_RATE = 1.5  # logits in a standard deviation of age
_SHARED = ("shared",)
_SHRINKAGE = 0.8  # of a fitted spread, as a share of the true one, in simulations


@dataclass(frozen=True)
class CorrelatedTraits(Population):
    """Three latents are shared, of which the first is the log slope. Each marker has three more.

    An ingredient is left out by fixing its parameters at zero, so that all share compiled code.
    """

    correlated: bool = field(default=True, compare=False)
    offsets: bool = field(default=True, compare=False)
    drift: bool = field(default=True, compare=False)
    entry: bool = field(default=True, compare=False)

    first_change = 0.15  # its objective has many peaks, and long first steps end on lower ones
    bias = Bias(0.15, 500)  # a Gaussian suits its curved posteriors only roughly

    def axes(self) -> Mapping[str, Sequence[str]]:
        """Return the shared latents."""
        return {"shared": ["slope", "factor_1", "factor_2"]}

    def parameters(self) -> list[Parameter]:
        """Return the parameters. The priors of the many small effects shrink them towards zero."""
        tied, offsets, drift, entry = self.correlated, self.offsets, self.drift, self.entry

        def onset_effect(p: Values, zero: Origin) -> Array:
            return np.asarray(p.common_effect[:, None] + p.onset_effect)

        def loading(p: Values, origin: Origin) -> Array:
            return np.asarray(p.common_loading[:, None] + p.onset_loading)

        def spread(name: str, unit: Unit, sd: float, used: bool, start: float = 0.3) -> Parameter:
            return effect(name, MARKER, sd, used, start, unit=unit, shown=size_of(name))

        by_covariate, by_factor = MARKER + COVARIATE, MARKER + _SHARED
        return [
            Parameter(
                "onset",
                MARKER,
                tfd.Normal(0.0, 3.0),
                start=lambda data: data.onset(_RATE),
                **self.shown("onset"),
            ),
            effect("common_effect", COVARIATE, 1.0, unit="years", role="onset"),
            effect(
                "onset_effect",
                by_covariate,
                0.04,
                tied,
                unit="years",
                shown=onset_effect,
                role="onset",
            ),
            effect("onset_entry", MARKER, 0.07, entry),
            effect("common_loading", _SHARED, 1.5, [tied, tied, False], [0, 0.8, 0], unit="years"),
            effect("onset_loading", by_factor, 0.2, tied, unit="years", shown=loading),
            spread("onset_sd", "years", 0.5 if tied else 1.5, True, 0.3 if tied else 1.0),
            effect("offset_loading", by_factor, 0.4, offsets and tied, [0, 0, 0.3], unit="change"),
            spread("offset_sd", "spread", 0.7, offsets),
            effect("drift_loading", by_factor, 0.3, drift and tied, unit="change a year"),
            spread("drift_sd", "spread a year", 0.7, drift),
            Parameter(
                "rate", (), tfd.LogNormal(np.log(_RATE), 1.0), unit="per year", label="slope"
            ),
            Parameter(
                "rate_ratio",
                MARKER,
                tfd.LogNormal(0.0, 0.3),
                free=tied,
                label="rate",
                **self.shown("rate"),
            ),
            effect("rate_effect", COVARIATE, 0.07, role="pace"),
            effect("rate_entry", (), 0.15, entry, unit="per year"),
            Parameter("rate_sd", (), tfd.LogNormal(np.log(0.4), 0.7), start=0.3),
        ]

    def project(self, p: Values, x: Predictors) -> list[Projection]:
        """Return the onset, offset and drift, and the subject's log slope."""
        onset = p.onset + x.times(p.common_effect[:, None] + p.onset_effect)
        onset += p.onset_entry * x.entry[:, None]
        log_slope = tf.math.log(p.rate) + x.times(p.rate_effect) + p.rate_entry * x.entry
        zero, only = tf.zeros_like(onset), np.eye(3, dtype=np.float32)
        onset_loading = p.common_loading[:, None] + p.onset_loading
        return [
            Projection(onset, onset_loading, p.onset_sd[..., None] * only[0]),
            Projection(zero, p.offset_loading, p.offset_sd[..., None] * only[1]),
            Projection(zero, p.drift_loading, p.drift_sd[..., None] * only[2]),
            Projection(log_slope[:, None], p.rate_sd[:, None, None] * only[0]),
        ]

    def joint(self, p: Values, x: Predictors) -> Joint:
        """Yield ``slope`` and two ``factors``, and then ``onset``, ``offset`` and ``drift``."""
        onset, offset, drift, log_slope = self.project(p, x)
        mean, zeros = log_slope.mean[:, 0], tf.zeros([len(x.entry), 2])
        slope = yield Variable("slope", (), "per year", tfd.LogNormal(mean, p.rate_sd))
        factors = yield Variable("factors", ("factor",), "number", tfd.Normal(zeros, 1.0))
        shared = ((tf.math.log(slope) - mean) / p.rate_sd)[..., None] * [1, 0, 0]
        shared += tf.linalg.matvec(np.eye(3, 2, -1, np.float32), factors)
        traits: list[tuple[str, Unit, Projection, bool]] = [
            ("onset", "age", onset, True),
            ("offset", "change", offset, self.offsets),
            ("drift", "change a year", drift, self.drift),
        ]
        z = []
        for name, unit, trait, varies in traits:
            value = trait.mean + tf.linalg.matvec(trait.shared, shared)
            if varies:
                law = tfd.Normal(value, tf.norm(trait.own, axis=2))
                value = yield Variable(name, MARKER, unit, law)
            z.append(value)
        return [*z, tf.math.log(slope)[..., None]]

    def traits(self, p: Values, x: Predictors, z: Sequence[tf.Tensor]) -> Traits:
        """Return the traits. A marker's rate is the subject's slope times a ratio of its own."""
        onset, offset, drift, log_slope = z
        return Traits(onset, tf.exp(log_slope) * p.rate_ratio[..., None], offset, drift)

    def typical(self, p: Values, x: Array) -> tuple[Array, Array]:
        """Return each marker's onset and median rate."""
        onset = p.onset + (p.common_effect[:, None] + p.onset_effect) @ x
        return onset, (p.rate * np.exp(p.rate_effect @ x))[:, None] * p.rate_ratio

    def unshrunk(self, p: Values) -> dict[str, Array]:
        """Return wider spreads, with the widest marker's for every marker.

        A Gaussian surrogate suits a flat series badly, so training shrinks all spreads, and takes
        them to zero for a marker that few subjects are seen to cross. That hardly moves a forecast.
        But a stage is a mean of onsets, and only these spreads bound the ones that were not seen.
        """
        own = {name: np.abs(getattr(p, name)).max() for name in ("onset_sd", "offset_sd")}
        shared = {"rate_sd": p.rate_sd, "common_loading": p.common_loading}
        return {name: spread / _SHRINKAGE for name, spread in (own | shared).items()}

    def sizes(self, n_markers: int) -> Sizes:
        """Return three shared latents, and three for each marker."""
        return Sizes(n_markers, n_shared=3, n_own=3, n_projections=4)

"""Zhu and Sabuncu's population: one slope a subject, and an independent onset for each marker."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf
from tensorflow_probability import distributions as tfd

from diseasecourse.inference.integrand import Projection, Sizes
from diseasecourse.inference.panel import Array
from diseasecourse.parts.part import COVARIATE, MARKER, Parameter, Values, effect
from diseasecourse.parts.populations.population import Joint, Population, Traits, Variable
from diseasecourse.parts.subjects import Predictors

_RATE = 1.5  # logits in a standard deviation of age


class IndependentOnsets(Population):
    """s ~ N(wᵀx + b, σ_s²) and p_k ~ N(vᵀx + a_k, σ_p²)."""

    one_rate = True

    def parameters(self) -> list[Parameter]:
        """Return a, v and σ_p; then b, with w and σ_s as fractions of it."""
        return [
            Parameter(
                "onset",
                MARKER,
                tfd.Normal(0.0, 3.0),
                start=lambda data: data.onset(_RATE),
                **self.shown("onset"),
            ),
            effect("onset_effect", COVARIATE, 1.0, unit="years", role="onset"),
            Parameter("onset_sd", (), tfd.LogNormal(0.0, 1.5), unit="years"),
            Parameter(
                "rate",
                (),
                tfd.LogNormal(np.log(_RATE), 1.5),
                unit="per year",
                shown=lambda p, origin: self.typical(p, origin.covariates)[1][:, 0],
                reference="means",
            ),
            effect(
                "rate_effect",
                COVARIATE,
                0.5,
                unit="per year",
                shown=lambda p, zero: p.rate[:, None] * p.rate_effect,
                role="pace",
            ),
            Parameter(
                "rate_cv",
                (),
                tfd.LogNormal(np.log(0.3), 1.0),
                start=0.2,
                unit="per year",
                label="rate_sd",
                shown=lambda p, zero: p.rate * p.rate_cv,
            ),
        ]

    def _laws(self, p: Values, x: Predictors) -> tuple[tfd.Normal, tfd.Normal]:
        slope = tfd.Normal(p.rate * (1 + x.times(p.rate_effect)), p.rate * p.rate_cv)
        onset = tfd.Normal(p.onset + x.times(p.onset_effect)[:, None], p.onset_sd[:, None])
        return slope, onset

    def joint(self, p: Values, x: Predictors) -> Joint:
        """Yield ``slope`` and ``onset``."""
        slopes, onsets = self._laws(p, x)
        slope = yield Variable("slope", (), "per year", slopes)
        onset = yield Variable("onset", MARKER, "age", onsets)
        return onset, slope[..., None]

    def project(self, p: Values, x: Predictors) -> list[Projection]:
        """Return the onset, which a marker's own latent moves, and the shared slope."""
        slope, onset = self._laws(p, x)
        return [
            Projection(onset.loc, own=onset.scale[..., None]),
            Projection(slope.loc[:, None], shared=slope.scale[:, None, None]),
        ]

    def traits(self, p: Values, x: Predictors, z: Sequence[tf.Tensor]) -> Traits:
        """Return the projections as they are."""
        return Traits(onset=z[0], rate=z[1])

    def typical(self, p: Values, x: Array) -> tuple[Array, Array]:
        """Return each marker's onset, and the mean slope that they share."""
        return p.onset + (p.onset_effect @ x)[:, None], (p.rate * (1 + p.rate_effect @ x))[:, None]

    def sizes(self, n_markers: int) -> Sizes:
        """Return one shared latent, and one for each marker."""
        return Sizes(n_markers, n_shared=1, n_own=1, n_projections=2)

    def published_blocks(self, n_latents: int) -> Array:
        """Return q(s) q(p), with full covariance in q(p)."""
        return np.minimum(np.arange(n_latents), 1)

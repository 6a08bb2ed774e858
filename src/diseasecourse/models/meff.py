"""Wang and Wang's Multilayer Exponential Family Factor model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import tensorflow as tf
from scipy import linalg
from tensorflow_probability import distributions as tfd

from diseasecourse.errors import DataError, check_count
from diseasecourse.fits.encoding import Encoding
from diseasecourse.fits.estimates import Estimate, Units
from diseasecourse.fits.factor_fit import FactorFit
from diseasecourse.inference.panel import Array, Cells, Panel, Subjects
from diseasecourse.inference.structure import Parameter, Params, Projection, Structure
from diseasecourse.models.families import Family, Mixture, Ordinal, Smooth, linear, noise_scale
from diseasecourse.models.model import Model
from diseasecourse.models.starts import marker_values, residual_correlation, rough_shape


@dataclass(frozen=True)
class MEFFStructure(Structure):
    """The likelihood. The latents are the shared factors, then each modality's own.

    Attributes:
        n_levels: Each marker's number of levels, or 0 if it is continuous.
        n_shared: The number of shared factors.
        specific: For each marker, the latents that are its modality's own factors.
        continuous: The family of the continuous markers.
    """

    n_markers: int
    n_covariates: int
    n_levels: tuple[int, ...]
    n_shared: int
    specific: tuple[tuple[int, ...], ...]
    continuous: Family

    n_projections = 1

    def project(self, params: Params, subjects: Subjects) -> Projection:
        """Return the onset d = μ + θᵀx + Λu, with Λ zero outside a modality's own block."""
        effect = params["common_effect"][:, None] + params["onset_effect"]
        onset = params["onset"] + linear(effect, subjects)
        shared, own = tf.split(params["loading"], [self.n_shared, -1], axis=2)
        places = self.placement[self.n_shared :, :, self.n_shared :]
        spread = [own[..., column, None] * place for column, place in enumerate(places)]
        loading = tf.concat([shared, tf.add_n(spread)], axis=2) if spread else shared
        return Projection(mean=onset[:, :, None], loading=loading[:, :, None])

    def observe(
        self, params: Params, z: Sequence[tf.Tensor], subjects: Subjects, cells: Cells, family: int
    ) -> tfd.Distribution:
        """Return the family's distribution at the logit −b (t − d)."""
        logit = cells.take(tf.exp(params["log_rate"])) * (cells.age - cells.take(z[0]))
        return self.families[family].susceptible(params, logit, subjects, cells)

    def resilience(self, params: Params, subjects: Subjects) -> tf.Tensor:
        """Return ηᵀ[1, x], the log odds that Q = 1."""
        return params["resilience"] + linear(params["resilience_effect"], subjects)

    def observe_resilient(
        self, params: Params, subjects: Subjects, cells: Cells, family: int
    ) -> tfd.Distribution:
        """Return the family's distribution when Q = 1."""
        return self.families[family].resilient(params, subjects, cells)

    def parameters(self, panel: Panel) -> dict[str, Parameter]:
        """Return weak priors, in standard deviations of age, of each marker and each covariate."""
        levels = np.array(self.n_levels)
        smooth = levels == 0
        rate = 0.5
        shape = rough_shape(panel, rate)
        onset, steps = shape.onset.copy(), np.zeros(self.shapes["step"])
        for k, values in enumerate(marker_values(panel)):
            if levels[k]:  # match the levels' frequencies at the mean age
                odds = -np.diff(np.log(np.bincount(values.astype(int), minlength=levels[k]) + 1))
                onset[k], steps[k, : levels[k] - 2] = odds[0] / rate, odds[1:] - odds[0]
        has_step = np.arange(steps.shape[1]) + 2 < levels[:, None]
        amplitude = np.log(shape.amplitude)
        return {
            "onset": Parameter(onset, mean=0.0, sd=0.7, df=3, times_exp="log_rate"),
            # θ is an effect common to all markers, plus each one's departure from it.
            "common_effect": Parameter(0.0, mean=0.0, sd=1.0),
            # The prior holds most departures near zero, so together they weigh as one product.
            "onset_effect": Parameter(
                0.0,
                mean=0.0,
                sd=0.1,
                df=3,
                times_exp="log_rate",
                product_weight=1 / max(self.n_covariates, 1),
            ),
            "log_rate": Parameter(np.log(rate), mean=0.0, sd=1.0),
            # The second prior is on loadings in logits. It stops a sigmoid from becoming a step.
            "loading": Parameter(
                self._rough_loadings(panel) / rate,
                mean=0.0,
                sd=1.5,
                free=self.placement.any(axis=2).T,
                times_exp="log_rate",
                product_sd=4.0,
            ),
            "resilience": Parameter(-3.0, mean=-3.0, sd=3.0),
            "resilience_effect": Parameter(0.0, mean=0.0, sd=1.5),
            "step": Parameter(steps, mean=0.0, sd=5.0, free=has_step),
            "floor": Parameter(shape.floor, mean=shape.floor, sd=1.0, free=smooth),
            "floor_effect": Parameter(0.0, mean=0.0, sd=1.0, free=smooth[:, None]),
            "log_ageing": Parameter(np.log(0.1), mean=np.log(0.1), sd=1.0, free=smooth),
            "log_amplitude": Parameter(amplitude, mean=amplitude, sd=0.3, free=smooth),
            "log_noise": Parameter(np.log(shape.noise), mean=np.log(0.5), sd=1.5, free=smooth),
            "rounding": Parameter(shape.rounding, mean=0.0, sd=1.0, free=False),
        }

    def _rough_loadings(self, panel: Panel) -> Array:
        """Return principal components of the markers, then of what is left in each modality."""
        left = residual_correlation(panel)
        loadings = np.zeros(self.shapes["loading"])
        for rows, columns in self.blocks:
            values, axes = np.linalg.eigh(left[np.ix_(rows, rows)])
            top = (axes * np.sqrt(np.maximum(values, 0.1)))[:, ::-1][:, : len(columns)]
            loadings[np.ix_(rows, columns)] = top
            left[np.ix_(rows, rows)] -= 0.8 * top @ top.T
        return loadings

    @property
    def blocks(self) -> list[tuple[list[int], list[int]]]:
        """The rows and columns of the ``loading`` parameter for each set of factors."""
        everyone = list(range(self.n_markers))
        blocks = [(everyone, list(range(self.n_shared)))]
        for own in sorted(set(self.specific)):
            rows = [k for k in everyone if self.specific[k] == own]
            blocks.append((rows, [self.n_shared + index for index in range(len(own))]))
        return [block for block in blocks if block[1]]

    @property
    def placement(self) -> Array:
        """``[column, marker, latent]``: which latent each entry of ``loading`` multiplies."""
        placement = np.zeros(
            (self.shapes["loading"][1], self.n_markers, self.n_latents), np.float32
        )
        for k, own in enumerate(self.specific):
            latents = [*range(self.n_shared), *own]
            placement[range(len(latents)), k, latents] = 1
        return placement

    @property
    def families(self) -> list[Family]:
        """The observation families that some marker uses."""
        both: list[Family] = [self.continuous, Ordinal(self.n_levels)]
        return [both[used] for used in sorted({n > 0 for n in self.n_levels})]

    @property
    def family(self) -> Array:
        """Each marker's index in :attr:`families`."""
        return np.unique(np.array(self.n_levels) > 0, return_inverse=True)[1]

    @property
    def n_latents(self) -> int:
        """The number of factors."""
        return self.n_shared + sum(map(len, set(self.specific)))

    @property
    def refine_by_default(self) -> bool:
        """With many markers the posterior is nearer to Gaussian, and weighting draws is slow."""
        return self.n_markers <= 20

    @property
    def published_blocks(self) -> Array:
        """The authors' surrogate is mean-field."""
        return np.arange(self.n_latents)

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Each global parameter's shape."""
        n = self.n_markers
        scalars = [
            "onset",
            "log_rate",
            "resilience",
            "floor",
            "log_ageing",
            "log_amplitude",
            "log_noise",
            "rounding",
        ]
        effects = ["onset_effect", "resilience_effect", "floor_effect"]
        return {
            **dict.fromkeys(scalars, (n,)),
            **dict.fromkeys(effects, (n, self.n_covariates)),
            "common_effect": (self.n_covariates,),
            "loading": (n, self.n_shared + max(map(len, self.specific))),
            "step": (n, max(*self.n_levels, 2) - 2),
        }


@dataclass(frozen=True)
class MEFF(Model[FactorFit]):
    """The model of Wang and Wang: a few factors shift the onsets of many markers.

    The fit's summary has these parameters, each by marker:

    =====================  =============================================================
    ``onset``              μ: the inflection age, with covariates at zero
    ``onset_effect``       θ: years per unit of a covariate
    ``rate``               −b, in logits a year
    ``resilience``         η₀: the log odds of never progressing, with covariates at zero
    ``resilience_effect``  η₁
    ``step_2``, …          δ_c: the logits by which level c lags level 1 (ordinal)
    ``baseline``           β₀ + a: the healthy value at age zero and covariates zero
    ``baseline_effect``    the covariates' part of β₀
    ``ageing``             β₁: the healthy change a year
    ``amplitude``          the change on progressing: −a if lower is worse
    ``noise_sd``           σ_k
    =====================  =============================================================

    The loadings of each set of factors are rotated to be lower triangular on one anchor marker a
    factor, and signed so that a higher factor means a later onset of its anchor.

    Args:
        n_shared: The number of factors that all markers share.
        n_specific: The number of each modality's own factors, at most one for each of its markers.
            A single modality has none, since they could not be told from the shared ones.
        continuous: ``"smooth"`` for a mean that follows the sigmoid, or ``"mixture"`` for the
            paper's text, where the sigmoid is the chance of being impaired at a visit.
        anchors: A marker for each shared factor. By default, each in turn is the marker with the
            largest loadings, in logits, that the earlier factors leave unexplained.
    """

    n_shared: int = 1
    n_specific: int = 1
    continuous: Literal["smooth", "mixture"] = "smooth"
    anchors: Sequence[str] | None = None

    fit_class = FactorFit
    ordinal = True

    def __post_init__(self) -> None:
        check_count("n_shared", self.n_shared, 0)
        check_count("n_specific", self.n_specific, 0)
        if self.continuous not in _CONTINUOUS:
            raise DataError(f"continuous must be 'smooth' or 'mixture', not {self.continuous!r}.")
        if self.anchors is not None:
            anchors = (self.anchors,) if isinstance(self.anchors, str) else tuple(self.anchors)
            object.__setattr__(self, "anchors", anchors)
            if not len(set(anchors)) == len(anchors) == self.n_shared:
                raise DataError(f"Give {self.n_shared} different anchors, one a shared factor.")

    def _modalities(self, encoding: Encoding) -> dict[str, tuple[int, ...]]:
        """Return the latents that are each modality's own."""
        names = [scale.marker.modality or "other" for scale in encoding.markers]
        latents, used = {}, self.n_shared
        for name in sorted(set(names)):
            count = min(self.n_specific, names.count(name)) if len(set(names)) > 1 else 0
            latents[name], used = tuple(range(used, used + count)), used + count
        return latents

    def factor_names(self, encoding: Encoding) -> list[str]:
        """Return the name of each latent."""
        names = [f"shared_{index + 1}" for index in range(self.n_shared)]
        for name, own in self._modalities(encoding).items():
            names += [name if self.n_specific == 1 else f"{name}_{i + 1}" for i in range(len(own))]
        return names

    def structure(self, encoding: Encoding) -> MEFFStructure:
        """Return the likelihood for these markers and covariates."""
        n_markers, modalities = len(encoding.markers), self._modalities(encoding)
        if self.n_shared > n_markers:
            raise DataError(
                f"{n_markers} markers cannot support {self.n_shared} shared factors; "
                f"use n_shared={n_markers} or fewer."
            )
        if not self.factor_names(encoding):
            raise DataError("These settings leave no factors; use n_shared=1 or more.")
        for anchor in self.anchors or ():
            encoding.index(anchor)
        return MEFFStructure(
            n_markers=n_markers,
            n_covariates=len(encoding.covariates),
            n_levels=tuple(len(scale.levels or ()) for scale in encoding.markers),
            n_shared=int(self.n_shared),
            specific=tuple(modalities[s.marker.modality or "other"] for s in encoding.markers),
            continuous=_CONTINUOUS[self.continuous],
        )

    def canonical(self, encoding: Encoding, params: dict[str, Array]) -> dict[str, Array]:
        """Return the parameters with each set of factors rotated and signed by its anchors."""
        loading = params["loading"].copy()
        for index, (rows, columns) in enumerate(self.structure(encoding).blocks):
            block = loading[np.ix_(rows, columns)]
            if index == 0 and self.anchors:
                anchors = [encoding.index(name) for name in self.anchors]
            else:
                in_logits = block.T * np.exp(params["log_rate"][rows])
                anchors = linalg.qr(in_logits, pivoting=True)[2][: len(columns)]
            rotation, triangle = np.linalg.qr(block[anchors].T)
            loading[np.ix_(rows, columns)] = block @ rotation * np.copysign(1, triangle.diagonal())
        return params | {"loading": loading}

    def n_redundant(self, encoding: Encoding) -> int:
        """Return the number of angles of rotation, plus the effects that are written twice."""
        sizes = [len(columns) for _, columns in self.structure(encoding).blocks]
        return sum(n * (n - 1) // 2 for n in sizes) + len(encoding.covariates)

    def onset_and_rate(self, params: Mapping[str, Array]) -> tuple[Array, Array]:
        """Return each marker's onset and rate."""
        return params["onset"], np.exp(params["log_rate"])

    def estimates(self, encoding: Encoding, params: Mapping[str, Array]) -> Iterator[Estimate]:
        """Yield the parameters in the user's units."""
        units = Units(encoding)
        levels = np.array(self.structure(encoding).n_levels)
        smooth = levels == 0
        effect = params["common_effect"][:, None] + params["onset_effect"]
        onset = units.at_zero(params["onset"], effect)
        resilience = units.at_zero(params["resilience"], params["resilience_effect"])
        ageing = units.scale * np.exp(params["log_ageing"]) / units.year
        floor = units.centre + units.scale * units.at_zero(params["floor"], params["floor_effect"])
        noise = np.abs(units.scale) * noise_scale(params).numpy()
        yield from units.by_marker("onset", encoding.years(onset))
        yield from units.effects("onset_effect", effect * units.year)
        yield from units.by_marker("rate", np.exp(params["log_rate"]) / units.year)
        yield from units.by_marker("resilience", resilience)
        yield from units.effects("resilience_effect", params["resilience_effect"])
        for level in range(2, levels.max()):
            yield from units.by_marker(
                f"step_{level}", params["step"][..., level - 2], levels > level
            )
        yield from units.by_marker("baseline", floor - ageing * encoding.age_centre, smooth)
        yield from units.effects(
            "baseline_effect", params["floor_effect"] * units.scale[:, None], smooth
        )
        yield from units.by_marker("ageing", ageing, smooth)
        yield from units.by_marker(
            "amplitude", units.scale * np.exp(params["log_amplitude"]), smooth
        )
        yield from units.by_marker("noise_sd", noise, smooth)


_CONTINUOUS: dict[str, Family] = {"smooth": Smooth(), "mixture": Mixture()}

"""The sigmoid model, extended for forecasting."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import tensorflow as tf
from tensorflow_probability import distributions as tfd

from diseasecourse.fits.encoding import Encoding
from diseasecourse.fits.estimates import Estimate, Units
from diseasecourse.fits.survival_fit import SurvivalFit
from diseasecourse.inference.calibration import FEATURES
from diseasecourse.inference.panel import Array, Cells, Panel, Subjects
from diseasecourse.inference.structure import ROUNDING, Parameter, Params, Projection, Structure
from diseasecourse.models.families import linear
from diseasecourse.models.model import Model
from diseasecourse.models.noise import SkewedNoise
from diseasecourse.models.starts import rough_shape

_SHARED = 3  # latents common to all markers; the first is the subject's slope
_EFFECTS = ("onset", "offset", "drift")  # each marker also has a latent of its own for each
_LIGHTEST_TAIL = 2.5  # keeps the noise's variance finite
_UNBOUNDED = 1e6


@dataclass(frozen=True)
class ExtendedStructure(Structure):
    """The likelihood. An ingredient is left out by fixing its parameters, so all share kernels."""

    n_markers: int
    n_covariates: int
    hazard: bool
    model: "ExtendedSigmoidModel" = field(compare=False)

    n_projections = 4

    def project(self, params: Params, subjects: Subjects) -> Projection:
        """Return each series' onset, offset, drift and log slope."""
        entry = (subjects.entry - params["mean_entry"])[:, None]
        means = [
            params[name]
            + linear(params[f"{name}_effect"], subjects)
            + params[f"{name}_entry"] * entry
            for name in _EFFECTS
        ]
        onset = (
            linear(params["common_effect"], subjects)[:, None]
            + params["common_entry"][:, None] * entry
        )
        rate = (
            params["log_rate"]
            + linear(params["rate_effect"], subjects)
            + params["rate_entry"] * entry[:, 0]
        )
        means = [means[0] + onset, *means[1:], rate[:, None] + params["log_rate_ratio"]]

        shared = [params[f"{name}_loading"] for name in _EFFECTS]
        shared[0] += params["common_loading"][:, None]
        shared.append(
            tf.exp(params["log_rate_sd"])[:, None, None] * tf.one_hot([0] * self.n_markers, _SHARED)
        )
        n_own = len(_EFFECTS) * self.n_markers
        places = np.eye(n_own, dtype=np.float32).reshape(len(_EFFECTS), self.n_markers, n_own)
        own = [
            params[f"{name}_sd"][..., None] * place
            for name, place in zip(_EFFECTS, places, strict=True)
        ]
        loading = tf.concat([tf.stack(shared, 2), tf.stack([*own, 0 * own[0]], 2)], axis=3)
        return Projection(tf.stack(means, axis=2), loading)

    def trajectory(
        self,
        params: Params,
        z: Sequence[tf.Tensor],
        age: tf.Tensor,
        since_entry: tf.Tensor,
        take: Callable[[tf.Tensor], tf.Tensor],
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Return a marker's level without noise, and the time on the drift's slowing clock.

        ``take`` lines a ``[subject, marker(, node)]`` tensor up with the ages.
        """
        onset, offset, drift, slope = take(z[0]), take(z[1]), take(z[2]), take(tf.exp(z[3]))
        memory = take(tf.exp(params["log_memory"]))
        clock = -memory * tf.math.expm1(-tf.maximum(since_entry, 0.0) / memory)
        amplitude = take(tf.exp(params["log_amplitude"]))
        return offset + drift * clock + amplitude * tf.sigmoid((age - onset) * slope), clock

    def observe(
        self, params: Params, z: Sequence[tf.Tensor], subjects: Subjects, cells: Cells, family: int
    ) -> tfd.Distribution:
        """Return the trajectory plus noise that grows with its level and with time."""
        take = cells.take
        since_entry = cells.age - take(tf.broadcast_to(subjects.entry[:, None], z[0].shape[:2]))
        level, clock = self.trajectory(params, z, cells.age, since_entry, take)
        first_visit = tf.where(since_entry <= 0, take(params["first_visit"]), 0.0)
        log_noise = take(params["log_noise"]) + take(params["noise_time"]) * clock
        log_noise += take(params["noise_level"]) * 3 * tf.tanh(level / 3)
        return SkewedNoise(
            median=level + first_visit,
            scale=take(params["rounding"]) / 2 + tf.exp(log_noise),
            skew=take(params["skew"]),
            tail=take(_LIGHTEST_TAIL + tf.exp(params["log_tail"])),
            limits=(take(params["low"]), take(params["high"])),
        )

    def log_hazard(
        self, params: Params, z: Sequence[tf.Tensor], subjects: Subjects, ages: tf.Tensor
    ) -> tf.Tensor:
        """Return a log hazard that is linear in age, the covariates and each marker's level."""

        def take(tensor: tf.Tensor) -> tf.Tensor:  # to [subject, age, marker, node]
            return tf.reshape(tensor, [tensor.shape[0], 1, self.n_markers, -1])

        since_entry = (ages - subjects.entry[:, None])[..., None, None]
        level, _ = self.trajectory(params, z, ages[..., None, None], since_entry, take)
        base = params["hazard"] + linear(params["hazard_effect"], subjects)
        base = base[:, None] + params["hazard_age"][:, None] * ages
        return base[..., None] + tf.reduce_sum(take(params["hazard_level"]) * level, axis=2)

    def parameters(self, panel: Panel) -> dict[str, Parameter]:
        """Return the priors. Those of the many small effects shrink them towards zero."""
        model, rate = self.model, 1.5
        shape = rough_shape(panel, rate)
        subjects = panel.subjects
        exposure = float((subjects.end - subjects.entry).sum()) + 1e-3
        hazard = np.log((subjects.event.sum() + 0.5) / exposure)
        # A score at a bound stands for everything that rounds to it.
        margin = np.array([[1], [-1]]) * (shape.rounding / ROUNDING / 2)
        limits = panel.limits + margin if model.bounded else np.sign(-margin) * np.inf
        low, high = np.clip(limits, -_UNBOUNDED, _UNBOUNDED)

        def effect(used: bool, sd: float, start: Array | float = 0.0) -> Parameter:
            return Parameter(used * np.asarray(start), mean=0.0, sd=sd, free=used)

        def fixed(value: Array | float) -> Parameter:
            return Parameter(value, mean=0.0, sd=1.0, free=False)

        correlated, offsets, drift = model.correlated, model.offsets, model.drift
        return {
            "log_rate": Parameter(np.log(rate), mean=np.log(rate), sd=1.0),
            "log_rate_ratio": effect(correlated, 0.3),
            "log_rate_sd": Parameter(np.log(0.3), mean=np.log(0.4), sd=0.7),
            "rate_effect": effect(True, 0.07),
            "rate_entry": effect(model.entry, 0.15),
            "common_effect": effect(True, 1.0),
            "common_entry": effect(model.entry, 1.0, 0.5),
            "common_loading": Parameter(
                [0, 0.8 * correlated, 0], mean=0.0, sd=1.5, free=[correlated, correlated, False]
            ),
            "onset": Parameter(shape.onset, mean=0.0, sd=3.0),
            "onset_effect": effect(correlated, 0.04),
            "onset_entry": effect(model.entry, 0.07),
            "onset_loading": effect(correlated, 0.2),
            "onset_sd": effect(True, 0.5 if correlated else 1.5, 0.3 if correlated else 1.0),
            "offset": Parameter(shape.floor, mean=shape.floor, sd=1.0),
            "offset_effect": effect(offsets, 0.3),
            "offset_entry": effect(offsets and model.entry, 0.3),
            "offset_loading": effect(offsets and correlated, 0.4, np.array([0, 0, 0.3])),
            "offset_sd": effect(offsets, 0.7, 0.3),
            "drift": effect(drift, 0.5),
            "drift_effect": effect(drift, 0.05),
            "drift_entry": effect(drift and model.entry, 0.08),
            "drift_loading": effect(drift and correlated, 0.3),
            "drift_sd": effect(drift, 0.7, 0.3),
            "log_memory": effect(drift, 1.0),
            "log_amplitude": Parameter(np.log(shape.amplitude), np.log(shape.amplitude), sd=0.3),
            "first_visit": effect(model.entry, 0.3),
            "log_noise": Parameter(np.log(shape.noise / 2.5), mean=np.log(0.2), sd=1.5),
            "noise_level": effect(model.robust_noise, 0.3),
            "noise_time": effect(model.robust_noise and drift, 0.3),
            "skew": effect(model.robust_noise, 0.5),
            "log_tail": Parameter(1.0, mean=1.0, sd=1.0) if model.robust_noise else fixed(3.0),
            "hazard": Parameter(hazard, mean=hazard, sd=3.0, free=self.hazard),
            "hazard_age": effect(self.hazard, 1.0),
            "hazard_effect": effect(self.hazard, 0.5),
            "hazard_level": effect(self.hazard, 1.0),
            "mean_entry": fixed(float(subjects.entry.mean(dtype=float))),
            "rounding": fixed(shape.rounding),
            "forecast_reach": fixed(1.0),
            "forecast_shift": fixed(0.0),
            "forecast_slopes": fixed(0.0),
            "forecast_log_spread": fixed(0.0),
            "low": fixed(low),
            "high": fixed(high),
        }

    @property
    def has_hazard(self) -> bool:
        """Whether the end of follow-up is part of the likelihood."""
        return self.hazard

    @property
    def calibrated(self) -> bool:
        """Whether forecasts are corrected after training."""
        return self.model.calibrated

    @property
    def n_latents(self) -> int:
        """The shared latents, then each marker's own onset, offset and drift."""
        return _SHARED + len(_EFFECTS) * self.n_markers

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Each global parameter's shape."""
        markers, covariates = (self.n_markers,), (self.n_covariates,)
        scalars = "log_rate log_rate_sd rate_entry common_entry hazard hazard_age mean_entry"
        by_marker = (
            "log_rate_ratio log_memory log_amplitude first_visit log_noise noise_level noise_time "
            "skew log_tail hazard_level rounding low high forecast_shift forecast_log_spread"
        )
        shapes = {
            **dict.fromkeys(scalars.split(), ()),
            **dict.fromkeys(["rate_effect", "common_effect", "hazard_effect"], covariates),
            **dict.fromkeys(by_marker.split(), markers),
            "common_loading": (_SHARED,),
        }
        for name in _EFFECTS:
            shapes |= dict.fromkeys([name, f"{name}_entry", f"{name}_sd"], markers)
            shapes |= {
                f"{name}_effect": markers + covariates,
                f"{name}_loading": (*markers, _SHARED),
            }
        return shapes | {"forecast_slopes": (*markers, len(FEATURES)), "forecast_reach": ()}


@dataclass(frozen=True)
class ExtendedSigmoidModel(Model[SurvivalFit]):
    """The sigmoid model with log-normal slopes, and the ingredients that improve its forecasts.

    *Entry* is a subject's first measurement, so give forecasts the whole history. Someone with
    no history is forecast as if entering at each age asked for (or at the first, in
    ``probability_ever_worse``). Onsets here describe only the sigmoid's part of a trajectory: to
    order markers, prefer :class:`SigmoidModel` or :class:`MEFF`.

    The fit's summary has ``onset``, ``onset_effect``, ``rate`` (the median slope), ``baseline``,
    ``baseline_effect`` and ``amplitude`` as in :class:`SigmoidModel`, at the mean age of entry;
    ``drift`` (a year, at entry) and ``first_visit`` in each marker's units; and the log hazard
    ratios ``hazard_age`` (a year), ``hazard_effect`` and ``hazard_level`` (a unit of a marker).

    Args:
        correlated: Shared latents tie the slope to the onsets, and markers to each other.
        offsets: Each subject has a healthy level of their own for each marker.
        entry: Age at entry is a covariate, and the first visit may read high or low.
        drift: Each series wanders from its sigmoid after entry, at a pace that slows.
        robust_noise: Noise is skewed and heavy-tailed, and grows with the marker's level.
        bounded: A score at one of its marker's bounds means "this or beyond".
        hazard: If the cohort has ``end`` and ``event``, the markers' levels drive a hazard of
            that event, and forecasts are for subjects who have not yet had it.
        calibrated: Forecasts are moved and widened by as much as they prove wrong when training
            subjects' later visits are forecast from their first ones. The move depends on the
            horizon, the forecast's level and the recent values. A forecast is then for someone who
            is still being measured at that age. The median of a score with evenly spaced values is
            the nearest of them.
    """

    correlated: bool = True
    offsets: bool = True
    entry: bool = True
    drift: bool = True
    robust_noise: bool = True
    bounded: bool = True
    hazard: bool = True
    calibrated: bool = True

    fit_class = SurvivalFit

    def structure(self, encoding: Encoding) -> ExtendedStructure:
        """Return the likelihood for these markers and covariates."""
        hazard = self.hazard and encoding.has_follow_up
        return ExtendedStructure(len(encoding.markers), len(encoding.covariates), hazard, self)

    def onset_and_rate(self, params: Mapping[str, Array]) -> tuple[Array, Array]:
        """Return each marker's onset and median slope."""
        return params["onset"], np.exp(params["log_rate"][:, None] + params["log_rate_ratio"])

    def estimates(self, encoding: Encoding, params: Mapping[str, Array]) -> Iterator[Estimate]:
        """Yield the main parameters in the user's units."""
        units = Units(encoding)
        onset, rate = self.onset_and_rate(params)
        effect = params["onset_effect"] + params["common_effect"][:, None]
        baseline = units.at_zero(params["offset"], params["offset_effect"])
        yield from units.by_marker("onset", encoding.years(units.at_zero(onset, effect)))
        yield from units.effects("onset_effect", effect * units.year)
        yield from units.by_marker("rate", rate / units.year)
        yield from units.by_marker("baseline", units.centre + units.scale * baseline)
        yield from units.effects("baseline_effect", params["offset_effect"] * units.scale[:, None])
        yield from units.by_marker("amplitude", units.scale * np.exp(params["log_amplitude"]))
        yield from units.by_marker("drift", units.scale * params["drift"] / units.year)
        yield from units.by_marker("first_visit", units.scale * params["first_visit"])
        if self.structure(encoding).hazard:
            yield from units.overall("hazard_age", params["hazard_age"] / units.year)
            yield from units.effects("hazard_effect", params["hazard_effect"])
            yield from units.by_marker("hazard_level", params["hazard_level"] / units.scale)

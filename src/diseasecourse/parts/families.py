"""Families: what is measured, given how far the marker has changed?"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np
import tensorflow as tf
from tensorflow_probability import distributions as tfd

from diseasecourse.inference.panel import Array
from diseasecourse.parts.distributions import AdjacentCategory, SkewedNoise, TwoStates
from diseasecourse.parts.part import MARKER, Parameter, Part, effect
from diseasecourse.parts.sketch import ROUNDING, Sketch

_LIGHTEST_TAIL = 2.5  # keeps the skewed noise's variance finite
_IMPOSSIBLE = 1e30  # the cost of a level that a marker does not have


class Course(NamedTuple):
    """Where some series stand at some ages. Each field broadcasts to ``[cell, node]``.

    A *cell* is one measurement, and a *node* is one value of the subject's latents.
    """

    level: Any  #: The value without noise, which is ``healthy + amplitude * progress``.
    healthy: Any  #: What the value would be without the disease.
    amplitude: Any  #: The whole change that the disease brings.
    progress: Any  #: The share of that change which has happened.
    log_odds: Any  #: The log odds of the progress.
    elapsed: Any  #: The time since entry. In the extended model it slows, as the drift does.
    first_visit: Any  #: Whether this is the subject's first visit.
    marker: Any  #: The marker's place among the model's markers, which are in order of name.


class Family(Part, ABC):
    """The distribution of a marker's measurements. A subclass needs only :meth:`distribution`.

    Its ``parameters()`` may return a list of :class:`Parameter`.
    """

    #: False if it models a marker's ranks, and so has no use for a level.
    continuous: ClassVar[bool] = True

    @abstractmethod
    def distribution(self, course: Course, *args: Any, **parameters: Any) -> tfd.Distribution:
        """Return a TFP distribution of single numbers, with ``log_prob``, ``cdf`` and ``sample``.

        Args:
            course: Where the series stand.
            **parameters: Each of the family's own parameters, by name, lined up with ``course``.
        """

    def resilient(self, course: Course, **parameters: Any) -> tfd.Distribution:
        """Return the distribution for a series that never progresses."""
        return self.distribution(course, **parameters)


class Gaussian(Family):
    """Normal noise around the level, as in both papers."""

    def parameters(self) -> list[Parameter]:
        """Return the noise, and the least noise that a score's rounding allows."""
        return [
            Parameter(
                "noise",
                MARKER,
                tfd.LogNormal(np.log(0.5), 1.5),
                start=lambda data: data.noise,
                unit="spread",
                label="noise_sd",
                shown=lambda p, zero: np.hypot(p.noise, p.rounding),
            ),
            _rounding(),
        ]

    def distribution(self, course: Course, noise: Any, rounding: Any) -> tfd.Distribution:
        """Return y ~ N(level, σ²)."""
        return tfd.Normal(course.level, tf.sqrt(noise**2 + rounding**2))


class Count(Gaussian):
    """Noise whose variance is in proportion to the mean, as a Poisson count's is."""

    def parameters(self) -> list[Parameter]:
        """Return the noise at the mean count, and where a count of zero lies."""
        zero = Parameter("zero", MARKER, start=lambda data: data.zero, unit=None)
        return [*super().parameters(), zero]

    def distribution(self, course: Course, noise: Any, rounding: Any, zero: Any = -1.0) -> Any:
        """Return y ~ N(level, σ² × level / mean), which rounds to the count."""
        share = tf.nn.softplus(4 * (1 - course.level / zero)) / 4  # kept above zero
        return tfd.Normal(course.level, tf.sqrt(noise**2 * share + rounding**2))


class Mixture(Gaussian):
    """MEFF's two states: a marker is either healthy or fully impaired, anew at each visit."""

    def distribution(self, course: Course, noise: Any, rounding: Any) -> tfd.Distribution:
        """Return the mixture in which the progress is the chance of being impaired."""
        healthy = self.resilient(course, noise=noise, rounding=rounding)
        impaired = tfd.Normal(healthy.loc + course.amplitude, healthy.scale)
        return TwoStates(course.log_odds, healthy, impaired)

    def resilient(self, course: Course, **parameters: Any) -> tfd.Distribution:
        """Return the healthy state alone."""
        return super().distribution(course._replace(level=course.healthy), **parameters)


@dataclass(frozen=True, eq=False)
class Skewed(Family):
    """The extended model's noise.

    Args:
        robust: It is skewed and heavy-tailed, and grows with the level. If not, it is logistic.
        growing: It grows with the time since entry.
        first_visit: The first visit may read high or low.
    """

    robust: bool = field(default=True, compare=False)
    growing: bool = field(default=True, compare=False)
    first_visit: bool = field(default=True, compare=False)

    def parameters(self) -> list[Parameter]:
        """Return the noise's scale and shape."""
        robust, tail = self.robust, np.exp(1 if self.robust else 3)
        scale = tfd.LogNormal(np.log(0.2), 1.5)
        return [
            effect("first_visit", MARKER, 0.3, self.first_visit, unit="change"),
            Parameter(
                "noise",
                MARKER,
                scale,
                start=lambda data: data.noise / 2.5,
                unit="spread",
                label="noise_scale",
            ),
            effect("noise_level", MARKER, 0.3, robust),
            effect("noise_time", MARKER, 0.3, self.growing, unit="per year"),
            effect("skew", MARKER, 0.5, robust),
            Parameter(
                "tail",
                MARKER,
                tfd.LogNormal(1.0, 1.0),
                start=tail,
                free=robust,
                shown=lambda p, origin: _LIGHTEST_TAIL + p.tail,
            ),
            _rounding(),
        ]

    def distribution(self, course: Course, **p: Any) -> tfd.Distribution:
        """Return noise whose median is the level."""
        growth = p["noise_time"] * course.elapsed + p["noise_level"] * 3 * tf.tanh(course.level / 3)
        return SkewedNoise(
            median=course.level + tf.where(course.first_visit, p["first_visit"], 0.0),
            scale=p["rounding"] / 2 + p["noise"] * tf.exp(growth),
            skew=p["skew"],
            tail=_LIGHTEST_TAIL + p["tail"],
        )


@dataclass(frozen=True)
class Ordinal(Family):
    """Ordered levels, with log P(c) / P(c − 1) = log odds − δ_c and δ_1 = 0.

    Attributes:
        n_levels: The number of levels of each marker of the model, or 0 if it is not ordinal.
        steep: For each marker, whether its log odds are a multiple of the curve's. That is needed
            where markers share one rate.
    """

    n_levels: tuple[int, ...]
    steep: tuple[bool, ...] = ()

    continuous = False

    def axes(self) -> Mapping[str, Sequence[int]]:
        """Return the levels that have a step."""
        return {"level": range(2, max(self.n_levels))}

    def parameters(self) -> list[Parameter]:
        """Return the steps δ, which start at the levels' frequencies."""
        has_level = np.array(self.axes()["level"]) < np.array(self.n_levels)[:, None]

        def steps(data: Sketch) -> Array:
            return np.asarray(has_level * (data.rarity[:, 1:] - data.rarity[:, :1]))

        prior = tfd.Normal(0.0, 5.0)
        found = [Parameter("step", ("marker", "level"), prior, start=steps, where=has_level)]
        if any(self.steep):
            prior = tfd.LogNormal(0.0, 1.0)
            found.append(Parameter("steepness", MARKER, prior, where=np.array(self.steep)))
        return found

    def distribution(self, course: Course, step: Sequence[Any], steepness: Any = 1.0) -> Any:
        """Return the adjacent-category distribution."""
        n_levels = tf.gather(self.n_levels, course.marker)
        costs = [tf.zeros(course.marker.shape)] * 2
        for level, own in enumerate(step, start=2):
            costs.append(tf.where(level < n_levels, costs[-1] + own, _IMPOSSIBLE))
        return AdjacentCategory(steepness * course.log_odds, costs)

    def resilient(self, course: Course, **parameters: Any) -> tfd.Distribution:
        """Return level 0, always."""
        return tfd.Deterministic(tf.zeros(course.marker.shape))


def _rounding() -> Parameter:
    return Parameter("rounding", MARKER, start=lambda data: ROUNDING * data.gap, unit=None)

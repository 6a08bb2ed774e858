"""What every population provides."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
import tensorflow as tf
from tensorflow_probability import distributions as tfd

from diseasecourse.inference.integrand import Projection, Sizes
from diseasecourse.inference.panel import Array
from diseasecourse.parts.part import Part, Unit, Values
from diseasecourse.parts.subjects import Predictors


class Traits(NamedTuple):
    """What sets a series' course. Each broadcasts to ``[subject, marker, node]``."""

    onset: Any
    rate: Any
    offset: Any = 0.0  # from the usual healthy value
    drift: Any = 0.0  # from the usual drift


class Variable(NamedTuple):
    """A node of the joint distribution, which is shown to users in the given unit."""

    name: str
    axes: tuple[str, ...]  # after "subject"
    unit: Unit
    law: tfd.Normal | tfd.LogNormal  # with batch shape [..., subject, *axes]


#: Yields variables and is sent their values. It returns the ``[..., subject, marker]`` projections.
Joint = Generator[Variable, tf.Tensor, Sequence[tf.Tensor]]


class Bias(NamedTuple):
    """The size of an estimator's bias, as found by simulation."""

    of_effects: float = 0.0  # the share by which covariates' effects are too small
    matters_from: float = np.inf  # subjects whose sampling error equals other parameters' bias


class Population(Part, ABC):
    """The latents of a subject, and the traits that they give each marker.

    It is stated twice over the same means: as named variables, to be read, and as linear
    projections of standard-normal latents, to be fitted fast.
    """

    #: The most by which a fit's first step may change any global.
    first_change: ClassVar[float] = np.inf
    #: How far training on a surrogate posterior moves the estimates.
    bias: ClassVar[Bias] = Bias()
    #: Whether all of a subject's markers have the same rate.
    one_rate: ClassVar[bool] = False

    @abstractmethod
    def sizes(self, n_markers: int) -> Sizes:
        """Return the numbers of latents and projections."""

    @abstractmethod
    def joint(self, p: Values, x: Predictors) -> Joint:
        """Yield the latent variables, by their paper's names."""

    @abstractmethod
    def project(self, p: Values, x: Predictors) -> list[Projection]:
        """Return the same law as projections."""

    @abstractmethod
    def traits(self, p: Values, x: Predictors, z: Sequence[tf.Tensor]) -> Traits:
        """Return the traits at these values of the projections."""

    @abstractmethod
    def typical(self, p: Values, x: Array) -> tuple[Array, Array]:
        """Return ``[draw, marker]`` onsets and rates at the covariates x, with latents at zero."""

    def shown(self, which: Literal["onset", "rate"]) -> dict[str, Any]:
        """Return the arguments that show a parameter as the typical onset or rate."""
        return {
            "shown": lambda p, origin: self.typical(p, origin.covariates)[which == "rate"],
            "reference": "means",
            "unit": "age" if which == "onset" else "per year",
        }

    def published_blocks(self, n_latents: int) -> Array:
        """Return a label for each latent. The published surrogate is independent between labels."""
        return np.zeros(n_latents, int)

    def unshrunk(self, p: Values) -> dict[str, Array]:
        """Return new values for the spreads that training understates, to stage subjects with."""
        return {}

    def together(self, p: Values) -> dict[str, Array]:
        """Return new starts at which subjects differ in timing, and leave the order to subtypes."""
        return {}

    def canonical(self, p: Values) -> dict[str, Array]:
        """Return new values for some parameters: the agreed ones among equally likely values."""
        return {}

    def pinned(self, p: Values) -> dict[str, Array]:
        """Return masks of the entries that :meth:`canonical` has set to zero."""
        return {}

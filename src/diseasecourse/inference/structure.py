"""What a model tells the engine."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike
from tensorflow_probability import distributions as tfd

from diseasecourse.inference.panel import Array, Cells, Panel, Subjects

#: The least noise of a rounded score, as a share of the gap between its values. Any narrower, a
#: normal density on one of them exceeds any probability, and a fit gains by matching it exactly.
ROUNDING = 0.4

#: Global parameters by name, unconstrained. Each has a leading ``subject`` axis of identical
#: copies, so that one backward pass gives every subject's own gradient.
Params = Mapping[str, tf.Tensor]


@dataclass(frozen=True)
class Parameter:
    """A global parameter's starting value, and its prior on the unconstrained scale.

    Attributes:
        start: The starting value, of the parameter's shape.
        mean: The prior mean.
        sd: The prior standard deviation.
        free: False for entries that stay at their starting value.
        times_exp: A parameter by marker whose exponential multiplies this one in the likelihood.
        product_sd: The standard deviation of a second, zero-mean prior on that product.
        product_weight: How far the data, and not the prior, fix that product: from 0 to 1.
        df: If finite, the prior is Student's t, of scale ``sd``: firm with an estimate that the
            data leave vague, and yielding to one that they insist on.
    """

    start: ArrayLike
    mean: ArrayLike
    sd: ArrayLike
    free: ArrayLike = True
    times_exp: str | None = None
    product_sd: float = np.inf
    product_weight: float = 1.0
    df: float = np.inf


class Projection(NamedTuple):
    """The numbers ``mean + loading @ latents`` through which a series depends on the latents."""

    mean: tf.Tensor  # [subject, marker, projection]
    loading: tf.Tensor  # [subject, marker, projection, latent]


class Structure(ABC):
    """A model of standard-normal latents a subject, made concrete for a set of markers.

    :meth:`project` and :meth:`observe` are the whole likelihood. The joint distribution, both
    estimators, simulation and forecasts call them. Subclasses are frozen dataclasses: equal
    structures share compiled functions.
    """

    n_markers: int
    n_covariates: int

    #: How the default goes beyond a Gaussian surrogate. ``"nested"`` quadrature serves training
    #: and scoring, but needs latent 0 to be shared and latent ``k + 1`` to be marker ``k``'s own.
    #: ``"importance"`` weights serve any model, but only in scoring: in training, the optimiser
    #: learns to exploit the fixed draws.
    refinement: ClassVar[Literal["nested", "importance"]] = "importance"
    #: How many projections a series depends on: 1, 2 or 4, for each of which the ELBO has a rule.
    n_projections: ClassVar[int]

    @property
    @abstractmethod
    def n_latents(self) -> int:
        """The number of latents a subject."""

    @property
    @abstractmethod
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Each global parameter's shape. A first axis of ``n_markers`` runs over markers."""

    @property
    def family(self) -> Array:
        """The index of each marker's observation family, counted from 0 without gaps."""
        return np.zeros(self.n_markers, int)

    @property
    def published_blocks(self) -> Array:
        """A label for each latent. The published surrogate is independent between labels."""
        return np.zeros(self.n_latents, int)

    @property
    def refine_by_default(self) -> bool:
        """Whether a default fit goes beyond the Gaussian surrogate."""
        return True

    @property
    def has_hazard(self) -> bool:
        """Whether the end of follow-up is part of the likelihood."""
        return False

    @property
    def calibrated(self) -> bool:
        """Whether forecasts are corrected after training, and scores given whole medians.

        Such a structure has the fixed parameters ``forecast_…``, which :mod:`calibration`
        sets, and ``rounding``.
        """
        return False

    @abstractmethod
    def parameters(self, panel: Panel) -> dict[str, Parameter]:
        """Return starting values and priors that suit the data."""

    @abstractmethod
    def project(self, params: Params, subjects: Subjects) -> Projection:
        """Return the linear map from each subject's latents to each series' projections."""

    @abstractmethod
    def observe(
        self, params: Params, z: Sequence[tf.Tensor], subjects: Subjects, cells: Cells, family: int
    ) -> tfd.Distribution:
        """Return the distribution of one family's cells, with batch shape ``[cell, node]``.

        ``z`` holds the projections, each ``[subject, marker, node]``.
        """

    def resilience(self, params: Params, subjects: Subjects) -> tf.Tensor | None:
        """Return the ``[subject, marker]`` log odds that a series ignores the latents for life."""
        return None

    def observe_resilient(
        self, params: Params, subjects: Subjects, cells: Cells, family: int
    ) -> tfd.Distribution:
        """Return the distribution of such a series' cells, with batch shape ``[cell, 1]``."""
        raise NotImplementedError

    def log_hazard(
        self, params: Params, z: Sequence[tf.Tensor], subjects: Subjects, ages: tf.Tensor
    ) -> tf.Tensor:
        """Return the ``[subject, age, node]`` log hazard at the ``[subject, age]`` ages."""
        raise NotImplementedError

    def flatten(self, params: Mapping[str, ArrayLike]) -> Array:
        """Return named parameters as one vector."""
        parts = [np.broadcast_to(params[name], shape) for name, shape in self.shapes.items()]
        return np.concatenate([part.ravel() for part in parts]).astype(float)

    def unflatten(self, theta: Array) -> dict[str, Array]:
        """Return the named parameters in the last axis of ``theta``."""
        parts = np.split(theta, np.cumsum(self._sizes)[:-1], axis=-1)
        named = zip(self.shapes.items(), parts, strict=True)
        return {name: part.reshape(theta.shape[:-1] + shape) for (name, shape), part in named}

    def named(self, copies: tf.Tensor) -> Params:
        """Return the named parameters in a ``[subject, parameter]`` tensor."""
        named = zip(self.shapes.items(), tf.split(copies, self._sizes, axis=1), strict=True)
        return {name: tf.reshape(part, [copies.shape[0], *shape]) for (name, shape), part in named}

    @property
    def _sizes(self) -> list[int]:
        return [int(np.prod(shape)) for shape in self.shapes.values()]


def copies_of(theta: tf.Tensor, subjects: Subjects) -> tf.Tensor:
    """Return the parameter vector repeated for each subject."""
    return tf.tile(theta[None], [subjects.entry.shape[0], 1])

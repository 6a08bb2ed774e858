"""Wang and Wang's population: a few factors shift the onsets of many markers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import tensorflow as tf
from scipy import linalg
from tensorflow_probability import distributions as tfd

from diseasecourse.inference.integrand import Projection, Sizes
from diseasecourse.inference.panel import Array
from diseasecourse.parts.part import (
    COVARIATE,
    MARKER,
    Origin,
    Parameter,
    Product,
    Values,
    effect,
)
from diseasecourse.parts.populations.population import Joint, Population, Traits, Variable
from diseasecourse.parts.sketch import Sketch
from diseasecourse.parts.subjects import Predictors

_RATE = 0.5  # logits in a standard deviation of age, to start from


@dataclass(frozen=True)
class Factors(Population):
    """u ~ N(0, I) and d = μ + θᵀx + Λu, with Λ zero outside a modality's own block.

    Attributes:
        n_shared: The number of factors on which every marker loads. They come first.
        specific: For each marker, the factors that are its modality's own.
        n_covariates: The number of covariates.
        names: Each factor's name.
        anchors: The markers that fix the rotation of the shared factors, if they are chosen.
            One that is −1 is left to be chosen.
        paced: Whether covariates multiply all of a subject's rates, which the paper's do not.
    """

    n_shared: int
    specific: tuple[tuple[int, ...], ...]
    n_covariates: int
    names: tuple[str, ...] = field(compare=False)
    anchors: tuple[int, ...] = field(default=(), compare=False)
    paced: bool = False

    def axes(self) -> Mapping[str, Sequence[str]]:
        """Return a marker's slots for loadings: the shared factors, then its modality's own."""
        own = range(max(map(len, self.specific)))
        return {"slot": [*self.names[: self.n_shared], *(f"own_{index + 1}" for index in own)]}

    def parameters(self) -> list[Parameter]:
        """Return μ, θ, the rate −b and Λ."""

        def theta(p: Values, zero: Origin) -> Array:
            return np.asarray(p.common_effect[:, None] + p.onset_effect)

        return [
            Parameter(
                "onset",
                MARKER,
                tfd.StudentT(3.0, 0.0, 0.7),
                start=lambda data: data.onset(_RATE),
                product=Product("rate"),
                **self.shown("onset"),
            ),
            # θ is an effect common to all markers, plus each one's departure from it. The prior
            # holds most departures near zero, so together they weigh as one product.
            effect("common_effect", COVARIATE, 1.0, redundant=True, unit=None, role="onset"),
            Parameter(
                "onset_effect",
                MARKER + COVARIATE,
                tfd.StudentT(3.0, 0.0, 0.1),
                product=Product("rate", weight=1 / max(self.n_covariates, 1)),
                unit="years",
                shown=theta,
                role="onset",
            ),
            Parameter("rate", MARKER, tfd.LogNormal(0.0, 1.0), start=_RATE, **self.shown("rate")),
            *([effect("rate_effect", COVARIATE, 0.3, role="pace")] if self.paced else []),
            Parameter(
                "loading",
                ("marker", "slot"),
                tfd.Normal(0.0, 1.5),
                start=lambda data: self._principal_components(data) / _RATE,
                where=self._placement.any(axis=2).T,
                product=Product("rate", sd=4.0),  # stops a sigmoid from becoming a step
                unit="years",
            ),
        ]

    def loadings(self, p: Values) -> tf.Tensor:
        """Return Λ, ``[subject, marker, factor]``."""
        shared, own = tf.split(p.loading, [self.n_shared, -1], axis=2)
        places = self._placement[self.n_shared :, :, self.n_shared :]
        spread = [own[..., slot, None] * place for slot, place in enumerate(places)]
        return tf.concat([shared, tf.add_n(spread)], axis=2) if spread else shared

    def project(self, p: Values, x: Predictors) -> list[Projection]:
        """Return the onset d."""
        mean = p.onset + x.times(p.common_effect[:, None] + p.onset_effect)
        return [Projection(mean, shared=self.loadings(p))]

    def joint(self, p: Values, x: Predictors) -> Joint:
        """Yield ``factors``. The onsets have no randomness of their own."""
        (onset,) = self.project(p, x)
        zeros = tf.zeros([len(x.entry), len(self.names)])
        factors = yield Variable("factors", ("factor",), "number", tfd.Normal(zeros, 1.0))
        return [onset.mean + tf.linalg.matvec(onset.shared, factors)]

    def traits(self, p: Values, x: Predictors, z: Sequence[tf.Tensor]) -> Traits:
        """Return the onset, and the marker's rate, which no latent moves."""
        pace = tf.exp(x.times(p.rate_effect))[:, None] if self.paced else 1.0
        return Traits(onset=z[0], rate=(pace * p.rate)[..., None])

    def typical(self, p: Values, x: Array) -> tuple[Array, Array]:
        """Return each marker's onset and rate."""
        pace = np.exp(p.rate_effect @ x)[:, None] if self.paced else 1.0
        return p.onset + (p.common_effect[:, None] + p.onset_effect) @ x, pace * p.rate

    def sizes(self, n_markers: int) -> Sizes:
        """Return the factors, which all count as shared latents."""
        return Sizes(n_markers, n_shared=len(self.names), n_own=0, n_projections=1)

    def published_blocks(self, n_latents: int) -> Array:
        """Return the authors' mean field."""
        return np.arange(n_latents)

    def together(self, p: Values) -> dict[str, Array]:
        """Return loadings on which the first shared factor moves all onsets alike."""
        loading = p.loading / 4
        loading[:, : min(self.n_shared, 1)] = np.sqrt(np.mean(p.loading[:, 0] ** 2)) / 2
        return {"loading": np.where(p.loading == 0, 0, loading)}

    def canonical(self, p: Values) -> dict[str, Array]:
        """Return the loadings with each set of factors rotated and signed by its anchors."""
        loading = p.loading.copy()
        for rows, slots, anchors in self._anchored(p):
            rotation, triangle = np.linalg.qr(p.loading[np.ix_(anchors, slots)].T)
            loading[np.ix_(rows, slots)] @= rotation * np.copysign(1, triangle.diagonal())
        return {"loading": loading}

    def pinned(self, p: Values) -> dict[str, Array]:
        """Return the anchors' loadings above the diagonal."""
        mask = np.zeros(p.loading.shape, bool)
        for _, slots, anchors in self._anchored(p):
            mask[np.ix_(anchors, slots)] = ~np.tri(len(slots), dtype=bool)
        return {"loading": mask}

    def _anchored(self, p: Values) -> Iterator[tuple[list[int], list[int], Sequence[int]]]:
        """Yield each block with its anchors: in turn, the marker with the most left to explain."""
        for index, (rows, slots) in enumerate(self._blocks):
            in_logits = p.loading[np.ix_(rows, slots)].T * p.rate[rows]
            given = self.anchors if index == 0 and self.anchors else [-1] * len(slots)
            largest = np.take(rows, linalg.qr(in_logits, pivoting=True)[2])
            spare = (int(k) for k in largest if k not in given)
            yield rows, slots, [next(spare) if k < 0 else k for k in given]

    @property
    def _blocks(self) -> list[tuple[list[int], list[int]]]:
        """The markers and slots of each set of factors."""
        everyone = list(range(len(self.specific)))
        blocks = [(everyone, list(range(self.n_shared)))]
        for own in sorted(set(self.specific)):
            rows = [k for k in everyone if self.specific[k] == own]
            blocks.append((rows, [self.n_shared + index for index in range(len(own))]))
        return [block for block in blocks if block[1]]

    @property
    def _placement(self) -> Array:
        """``[slot, marker, factor]``: which factor each loading multiplies."""
        shape = (len(self.axes()["slot"]), len(self.specific), len(self.names))
        placement = np.zeros(shape, np.float32)
        for k, own in enumerate(self.specific):
            factors = [*range(self.n_shared), *own]
            placement[range(len(factors)), k, factors] = 1
        return placement

    def _principal_components(self, data: Sketch) -> Array:
        """Return those of all the markers, then those of what is left in each modality."""
        left, loadings = data.correlation(), np.zeros(self._placement.shape[1::-1])
        for rows, slots in self._blocks:
            values, axes = np.linalg.eigh(left[np.ix_(rows, rows)])
            top = (axes * np.sqrt(np.maximum(values, 0.1)))[:, ::-1][:, : len(slots)]
            loadings[np.ix_(rows, slots)] = top
            left[np.ix_(rows, rows)] -= 0.8 * top @ top.T
        return loadings

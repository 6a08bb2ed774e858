"""The distribution of a future measurement: a mixture over a subject's weighted nodes."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import tensorflow as tf
from scipy import special
from tensorflow_probability import distributions as tfd

from diseasecourse.fits.forecaster import GRID, Forecaster
from diseasecourse.inference.batches import Batches
from diseasecourse.inference.integrand import Latents, project
from diseasecourse.inference.integrator import Nodes, compiled
from diseasecourse.inference.panel import Array, Panel
from diseasecourse.parts.composition import Composition
from diseasecourse.parts.likelihood import Likelihood
from diseasecourse.parts.subjects import Subjects

_Question = Literal["mean", "bent mean", "moments", "cdf", "cdf by node"]


class Posterior(NamedTuple):
    """:class:`Nodes`, and at each one the chance that a series is resilient."""

    shared: Array
    own: Array
    weights: Array
    resilient: Array  # broadcasts to [subject, marker, node]

    @classmethod
    def of(cls, model: Composition, theta: Array, panel: Panel, nodes: Nodes) -> Self:
        """Return it for the subjects whose data gave these nodes."""
        if model.resilience is None:
            return cls(*nodes, np.zeros((panel.n_subjects, 1, 1)))
        batches = Batches(panel, nodes.weights.shape[-1])
        return cls(*nodes, *batches.map(_resilient(model), [theta], nodes.latents))

    def picks(self, uniform: Array) -> Array:
        """Return the ``[subject, marker, draw]`` nodes of draws from the law of all the latents.

        Each draw takes a value of the shared latents, and then a node for each marker from the run
        that has that value. So ``uniform`` is ``[subject, 1 + marker, draw]``, or broadcasts to it.
        """
        ends = np.cumsum(self.weights, axis=-1, dtype=float)
        ends /= ends[..., -1:]
        first = _search(ends[:, :1], uniform[:, :1])
        if ends.shape[1] == 1:
            return first
        run = int((self.shared != self.shared[..., :1]).any(axis=(0, 1)).argmax())
        first -= first % run
        starts = np.pad(ends, [(0, 0), (0, 0), (1, 0)])
        low, high = (np.take_along_axis(starts, first + step, -1) for step in (0, run))
        return np.clip(_search(ends, low + uniform[:, 1:] * (high - low)), first, first + run - 1)

    @property
    def latents(self) -> Latents:
        """The nodes without their weights."""
        return Latents(self.shared, self.own)

    @property
    def resilience(self) -> Array:
        """Each ``[subject, marker]`` series' chance of being resilient, over all its nodes."""
        return np.asarray(np.clip((self.weights * self.resilient).sum(axis=-1), 0, 1))


class Predictive(Forecaster):
    """Every marker of some subjects, each at one age, given that the subject lasts until then.

    Args:
        model: The model.
        theta: Its global parameters.
        subjects: A row a forecast. ``end`` is the age to which the subject is known to last.
        nodes: The posterior, row for row.
        ages: The age of each forecast.
    """

    def __init__(
        self, model: Composition, theta: Array, subjects: Subjects, nodes: Posterior, ages: Array
    ) -> None:
        self.shape = (len(ages), model.sizes.n_markers)
        row, marker = np.indices(self.shape).reshape(2, -1)
        self.panel = Panel(subjects, row, marker, ages[row], np.zeros(len(row)), model.family)
        self._batches = Batches(self.panel, 4 * nodes.weights.shape[-1], cells_per_series=1)
        self.ages, self.nodes, self._model, self._theta = ages, nodes, model, theta

    @cached_property
    def _log_weights(self) -> Array:
        """The log of each node's weight, times the chance there of lasting until the row's age."""
        weights = self.nodes.weights / self.nodes.weights.sum(axis=-1, keepdims=True)
        with np.errstate(divide="ignore"):
            log_weights = np.log(weights)
        if self._model.events is not None:
            arguments = [self.ages, *self.nodes[:2]]
            log_weights += self._batches.map(_lasting(self._model), [self._theta], arguments)[0]
        return np.asarray(log_weights)

    @cached_property
    def weights(self) -> Array:
        """The nodes' weights, for a subject who lasts until the row's age."""
        return np.asarray(special.softmax(self._log_weights, axis=-1))

    def survival(self) -> Array:
        """Return each row's probability of lasting until its age."""
        return np.asarray(np.exp(self._log_weights[:, 0]).sum(axis=-1))

    def mean(self, limits: Array, growth: Array) -> Array:
        """Return ``[row, marker]`` means of values kept within ``[2, marker]`` limits.

        Where a marker's ``growth`` g is not zero, the mean is of exp(g × value).

        Raises:
            NotImplementedError: If a family offers no quick way to it.
        """
        rules = np.broadcast_to(np.transpose([*limits, growth]), (*self.shape, 3))
        bent = np.isfinite(limits[:, self._model.continuous]).any() or growth.any()
        return self._ask("bent mean" if bent else "mean", rules)[0][..., 0]

    def centre_and_spread(self) -> Array:
        """Return them from each node's own quantiles, which is cheap, if the families have any."""
        try:
            centre, square = np.moveaxis(self._ask("moments")[0].astype(float), -1, 0)
        except NotImplementedError:
            return super().centre_and_spread()
        return np.stack([centre, np.sqrt(np.maximum(square - centre**2, 1e-6))])

    def cdf(self, values: Array) -> Array:
        """Return the probability of being at or below each of ``[row, marker, value]`` values."""
        n = values.shape[-1]
        width = 2 if n <= 2 else GRID  # each width is compiled once
        padded = np.pad(values, [(0, 0), (0, 0), (0, -n % width)])
        parts = [self._ask("cdf", part)[0] for part in np.split(padded, -(-n // width), axis=-1)]
        return np.clip(np.concatenate(parts, axis=-1)[..., :n], 0, 1).astype(float)

    def cdf_by_node(self, values: Array) -> list[Array]:
        """Return the CDF at each node for ``[row, marker]`` values, then that if resilient."""
        parts = self._ask("cdf by node", values[..., None])
        return [np.clip(part, 0, 1).astype(float) for part in (parts[0], parts[-1])]

    def _ask(self, what: _Question, *values: Array) -> list[Array]:
        nodes = self.nodes._replace(weights=self.weights)
        return self._batches.map(_kernels(what)(self._model), [self._theta], [*nodes, *values])


def _search(ends: Array, values: Array) -> Array:
    """Return where each value falls in its own row of a cumulative distribution."""
    rows = np.arange(ends[..., 0].size).reshape(*ends.shape[:-1], 1)
    found = np.searchsorted((ends + 2 * rows).ravel(), values + 2 * rows) - rows * ends.shape[-1]
    return np.asarray(found.clip(0, ends.shape[-1] - 1))


@compiled
def _resilient(model: Composition, likelihood: Likelihood, *latents: tf.Tensor) -> list:
    return [likelihood.with_resilience(project(likelihood, Latents(*latents)))[1]]


@compiled
def _lasting(model: Composition, likelihood: Likelihood, ages: tf.Tensor, *latents: Any) -> list:
    z, known = project(likelihood, Latents(*latents)), likelihood.subjects.end[:, None]
    return [likelihood.follow_up(z, ages[:, None], start=known)[:, None]]


@cache
def _kernels(what: _Question) -> Callable[..., Any]:
    def answer(model: Composition, likelihood: Likelihood, *arguments: Any) -> Sequence[tf.Tensor]:
        shared, own, weights, resilient, *values = arguments
        z, occasions = project(likelihood, Latents(shared, own)), likelihood.occasions
        asked = [[tf.transpose(at.take(v))[..., None] for v in values] for at in occasions]
        results = []
        for spared in [False, True] if model.resilience else [False]:
            share, terms = weights * (resilient if spared else 1 - resilient), []
            laws = zip(model.families, likelihood.laws(z, spared), occasions, asked, strict=True)
            for family, law, at, there in laws:
                found = _quantities(what, family.continuous, law, *there)  # [answer, cell, node]
                if what == "cdf by node":
                    terms.append(found[0])
                else:  # an answer that is the same at all nodes needs only their total weight
                    part = share if found.shape[-1] > 1 else tf.reduce_sum(share, axis=-1)
                    terms.append(tf.transpose(tf.reduce_sum(found * at.take(part), axis=-1)))
            results.append(likelihood.summed(terms))
        return results if what == "cdf by node" else [sum(results)]

    return compiled(answer)


def _quantities(
    what: _Question, continuous: bool, law: tfd.Distribution, *values: tf.Tensor
) -> tf.Tensor:
    """Return the ``[answer, cell, node]`` quantities that a question averages over nodes."""
    if what == "mean" or (what == "bent mean" and not continuous):
        return law.mean()[None]
    if what == "bent mean":
        (low, high, growth), total = tf.unstack(*values), 0.0
        for node, weight in zip(*np.polynomial.hermite_e.hermegauss(7), strict=True):
            value = tf.clip_by_value(law.quantile(np.float32(special.ndtr(node))), low, high)
            total += weight * tf.where(growth == 0, value, tf.exp(growth * value))
        return tf.stack([total / np.sqrt(2 * np.pi)])
    if what == "moments":
        low, median, high = (law.quantile(p) for p in (0.16, 0.5, 0.84))
        return tf.stack([median, median**2 + (high - low) ** 2 / 4])
    return law.cdf(*values)

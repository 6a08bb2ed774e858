"""The distribution of a future measurement: a mixture over a subject's weighted nodes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np
import tensorflow as tf
from scipy import special
from tensorflow_probability import distributions as tfd

from diseasecourse.inference.likelihood import follow_up_log_likelihood, projections
from diseasecourse.inference.panel import Array, Batch, Batches, Panel, Subjects
from diseasecourse.inference.rule import WeightedNodes
from diseasecourse.inference.structure import Structure, copies_of

GRID = 24
_Question = Literal["mean", "moments", "survival", "cdf", "parts"]


class Predictive:
    """Every marker of some subjects, each at one age, given that the subject lasts until then.

    Args:
        structure: The model.
        theta: Its global parameters.
        subjects: A row a forecast. ``end`` is the age to which the subject is known to last.
        nodes: The posterior, row for row.
        ages: The age of each forecast.
    """

    def __init__(
        self,
        structure: Structure,
        theta: Array,
        subjects: Subjects,
        nodes: WeightedNodes,
        ages: Array,
    ) -> None:
        row, marker = np.indices((len(ages), structure.n_markers)).reshape(2, -1)
        values, limits = np.zeros(len(row)), np.zeros((2, structure.n_markers))  # neither is read
        panel = Panel(subjects, row, marker, ages[row], values, structure.family, limits)
        self._batches = Batches(panel, 4 * nodes.weights.shape[-1], cells_per_series=1)
        self.structure, self.ages, self.nodes, self._theta = structure, ages, nodes, theta

    def mean(self) -> Array:
        """Return the ``[row, marker]`` means, ignoring bounds."""
        return self._run("mean")[..., 0]

    def centre_and_spread(self) -> Array:
        """Return ``[2, row, marker]``: roughly the mean and standard deviation, ignoring bounds.

        They are cheap, but need continuous markers whose distributions have quantiles.
        """
        centre, square = np.moveaxis(self._run("moments").astype(float), -1, 0)
        return np.stack([centre, np.sqrt(np.maximum(square - centre**2, 1e-6))])

    def survival(self) -> Array:
        """Return each row's probability of lasting until its age."""
        return self._run("survival")

    def cdf(self, values: Array) -> Array:
        """Return the probability of being at or below each of ``[row, marker, value]`` values."""
        n = values.shape[-1]
        width = 2 if n <= 2 else GRID  # each width is compiled once
        padded = np.pad(values, [(0, 0), (0, 0), (0, -n % width)])
        parts = [self._run("cdf", part) for part in np.split(padded, -(-n // width), axis=-1)]
        return np.clip(np.concatenate(parts, axis=-1)[..., :n], 0, 1).astype(float)

    def cdf_by_node(self, values: Array) -> list[Array]:
        """Return the parts of the uncorrected mixture, for ``[row, marker]`` values.

        They are the nodes' weights, the CDF at each node, and the CDF if the series is resilient,
        each ``[row, marker, node]``; the last has one node, and is zero without resilience.
        """
        parts = self._all("parts", values[..., None])
        return [part.astype(float) for part in parts]

    def continuous(self) -> "QuantileFunction":
        """Return the quantile functions, from CDFs on grids that close in on the distributions."""
        curve = self._rough_curve()
        grid = curve.at_scores(np.linspace(-3.8, 3.8, GRID))
        return curve.merged(self._through(grid))

    def _rough_curve(self) -> "QuantileFunction":
        shape = (len(self.ages), self.structure.n_markers, GRID)
        curve = self._through(np.broadcast_to(np.sinh(np.linspace(-7.5, 7.5, GRID)), shape))
        return curve.merged(self._through(curve.at_scores(np.linspace(-4.6, 4.6, GRID))))

    def _through(self, grid: Array) -> "QuantileFunction":
        return QuantileFunction.through(grid, self.cdf(grid))

    def _run(self, what: _Question, *values: Array) -> Array:
        return self._all(what, *values)[0]

    def _all(self, what: _Question, *values: Array) -> list[Array]:
        kernel = _kernel(self.structure, what)
        return self._batches.map(kernel, [self._theta], [self.ages, *self.nodes, *values])


@dataclass(frozen=True)
class QuantileFunction:
    """Quantiles against normal scores, joined by straight lines: exact for a normal."""

    values: Array  # [..., point], increasing
    scores: Array

    @classmethod
    def through(cls, values: Array, cdf: Array) -> "QuantileFunction":
        """Return the function through points of a CDF."""
        return cls(values, np.clip(special.ndtri(cdf), -_MAX_SCORE, _MAX_SCORE))

    def merged(self, other: "QuantileFunction") -> "QuantileFunction":
        """Return the function through the points of both."""
        values = np.sort(np.concatenate([self.values, other.values], axis=-1))
        return QuantileFunction(
            values, np.sort(np.concatenate([self.scores, other.scores], axis=-1))
        )

    def at_scores(self, scores: Array) -> Array:
        """Return the quantiles at normal scores, on a new last axis."""
        knots = np.maximum.accumulate(self.scores, axis=-1).reshape(-1, self.scores.shape[-1])
        # One call interpolates every row, if the rows are laid end to end.
        shift = 4 * _MAX_SCORE * np.arange(len(knots))[:, None]
        # Stopping short of the top finds where the CDF levels off, and not the end of the grid.
        wanted = np.clip(scores, knots[:, :1], knots[:, -1:] - 0.02) + shift
        result = np.interp(wanted, (knots + shift).ravel(), self.values.ravel())
        return result.reshape(*self.values.shape[:-1], len(scores))

    def mode(self) -> Array:
        """Return where the density peaks: the top of a parabola through its highest part."""
        scores = np.linspace(-3, 3, 25)
        values = self.at_scores(scores)
        middles = (values[..., 1:] + values[..., :-1]) / 2
        log_density = np.log(np.diff(special.ndtr(scores)) / (np.diff(values) + 1e-12))
        around = np.clip(log_density.argmax(axis=-1), 1, len(scores) - 3)[..., None] + [-1, 0, 1]
        x, y = (np.take_along_axis(array, around, axis=-1) for array in (middles, log_density))
        slopes = np.diff(y) / (np.diff(x) + 1e-12)
        share = slopes[..., 0] / np.maximum(slopes[..., 0] - slopes[..., 1], 1e-12)
        return np.asarray(
            (x[..., 0] + x[..., 1] + np.clip(share, 0, 1) * (x[..., 2] - x[..., 0])) / 2
        )


_MAX_SCORE = 4.75  # beyond it, a single-precision CDF is rounding


@cache
def _kernel(structure: Structure, what: _Question) -> Callable[..., Any]:
    @tf.function(jit_compile=True, autograph=False)
    def kernel(
        batch: Batch,
        theta: tf.Tensor,
        ages: tf.Tensor,
        latents: tf.Tensor,
        weights: tf.Tensor,
        resilient: tf.Tensor,
        *values: tf.Tensor,
    ) -> Sequence[tf.Tensor]:
        subjects = batch.subjects
        weights /= tf.reduce_sum(weights, axis=-1, keepdims=True)  # long records leave rounding
        params = structure.named(copies_of(theta, subjects))
        z = projections(structure.project(params, subjects), latents)
        if structure.has_hazard:
            later = subjects._replace(end=tf.maximum(ages, subjects.end))
            lasts = follow_up_log_likelihood(structure, params, z, later)
            lasts = tf.minimum(lasts - follow_up_log_likelihood(structure, params, z, subjects), 0)
            if what == "survival":
                return [tf.reduce_sum(weights[:, 0] * tf.exp(lasts), axis=-1)]
            weights = tf.nn.softmax(tf.math.log(weights) + lasts[:, None])

        def by_series(of_cells: Sequence[tf.Tensor]) -> tf.Tensor:
            series = tf.concat([cells.series for cells in batch.cells], 0)
            n_series = weights.shape[0] * weights.shape[1]
            total = tf.math.unsorted_segment_sum(tf.concat(of_cells, 0), series, n_series)
            return tf.reshape(total, [*weights.shape[:2], -1])

        families = list(enumerate(batch.cells))
        laws = [[structure.observe(params, z, subjects, cells, f) for f, cells in families]]
        shares = [weights * (1 - resilient)]
        if structure.resilience(params, subjects) is not None:
            laws.append([structure.observe_resilient(params, subjects, c, f) for f, c in families])
            shares.append(tf.reduce_sum(weights * resilient, axis=-1))
        asked = [[tf.transpose(c.take(v))[..., None] for v in values] for c in batch.cells]
        answers = [  # by state, then family: [answer, cell, node]
            [_ask(what, law, *own) for law, own in zip(state, asked, strict=True)] for state in laws
        ]
        if what == "parts":
            cdfs = [by_series([answer[0] for answer in state]) for state in answers]
            return [weights, *cdfs, tf.zeros_like(weights[..., :1])][:3]
        total = 0
        for state, share in zip(answers, shares, strict=True):
            pairs = zip(state, batch.cells, strict=True)
            total += by_series(
                [tf.transpose(tf.reduce_sum(a * cells.take(share), axis=-1)) for a, cells in pairs]
            )
        return [total]

    return kernel


def _ask(what: _Question, law: tfd.Distribution, *values: tf.Tensor) -> tf.Tensor:
    """Return the ``[answer, cell, node]`` quantities that a question averages over nodes."""
    if what == "mean":
        return law.mean()[None]
    if what == "moments":
        low, median, high = (law.quantile(p) for p in (0.16, 0.5, 0.84))
        return tf.stack([median, median**2 + (high - low) ** 2 / 4])
    return law.cdf(*values)

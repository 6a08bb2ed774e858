"""The average course that a fit implies for a group of subjects, in the markers' own units.

A parameter means what its model says: a covariate that delays an onset in one model may raise a
healthy level in another. An average over new subjects who enter as the real ones did means the same
in every model, and in a mixed model too. Its gradient in the globals gives any contrast an error.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import tensorflow as tf

from diseasecourse.cohort import Cohort
from diseasecourse.fits.fit import Fit
from diseasecourse.fits.reference import Reference
from diseasecourse.inference.batches import as_tensors
from diseasecourse.inference.integrand import Latents, copies_of, project
from diseasecourse.inference.panel import Array, Panel
from diseasecourse.parts.likelihood import Likelihood, Projected
from diseasecourse.parts.subjects import NEVER, Subjects

#: Subjects, and draws of each. A standard error needs less precision than an estimate.
_FOR_VALUE, _FOR_GRADIENT = (400, 96), (60, 32)
_N_TIMES = 3


@dataclass(frozen=True)
class Linear:
    """Some numbers, and their gradients in the globals on a last axis."""

    value: Array
    gradient: Array

    def __sub__(self, other: Self) -> "Linear":
        return Linear(self.value - other.value, self.gradient - other.gradient)

    def weighted(self, weights: Any) -> "Linear":
        """Return the weighted sum over the first axis."""
        return Linear(*(np.tensordot(weights, part, 1) for part in (self.value, self.gradient)))

    def log(self) -> "Linear":
        """Return the logarithms, which are NaN unless a number is positive."""
        value = np.where(self.value > 0, self.value, np.nan)
        return Linear(np.log(value), self.gradient / value[..., None])

    def error(self, covariance: Array) -> Array:
        """Return the standard errors. One that rests on an unknown global is NaN."""
        variance = ((self.gradient @ np.nan_to_num(covariance)) * self.gradient).sum(axis=-1)
        size = np.abs(self.gradient)
        unknown = size @ np.isnan(covariance.diagonal()) > 0.01 * size.max(axis=-1)
        return np.where(unknown, np.nan, np.sqrt(np.maximum(variance, 0)))


@dataclass(frozen=True)
class Group:
    """New, untreated subjects with some real subjects' ages at entry and covariates.

    Every group of a fit has the same random numbers, so that chance cancels between two of them.

    Attributes:
        years: For how long after entry they are followed, whether or not they would survive.
        start: How long after entry their course begins.
    """

    fit: Fit
    subjects: Subjects
    years: float
    start: float = 0.0

    @classmethod
    def like(cls, fit: Fit, cohort: Cohort, years: float) -> Self:
        """Return the group that enters as the cohort's measured subjects did."""
        panel = fit.encoding.panel(cohort, fit.composition.family).measured()
        real = panel.take(np.argsort(panel.subjects.entry, kind="stable")).subjects
        return cls(fit, real._replace(treated=np.full_like(real.treated[:, :1], NEVER)), years)

    def having(self, covariates: Mapping[str, Any]) -> Self:
        """Return the group in which everyone has these values."""
        encoding = self.fit.encoding
        named = [column.name in covariates for column in encoding.covariates]
        values = np.where(named, Reference.of(encoding, covariates).x, self.subjects.covariates)
        return replace(self, subjects=self.subjects._replace(covariates=values))

    def treated(self) -> Self:
        """Return the group in which everyone is treated from entry."""
        spells = np.add.outer(self.subjects.entry, [0, NEVER])[:, None]
        return replace(self, subjects=self.subjects._replace(treated=spells))

    def courses(self) -> Linear:
        """Return the ``[time, marker]`` mean values at the start, the middle and the end.

        Markers are in the user's order and units. One on the log scale has a geometric mean.
        """
        scales, order = self.fit.encoding.markers, self.fit.encoding.user_order
        panel = self._panel(_FOR_VALUE[0])
        means = self._means(panel, copies_of(self.fit.theta, panel.batch()), _FOR_VALUE[1])
        pairs = zip(scales, means.numpy().mean(axis=1, dtype=float).T, strict=True)
        values = np.column_stack([mean if s.levels else s.backward(mean) for s, mean in pairs])
        shifts = np.array([np.nan if s.shift is None else s.shift for s in scales])
        slopes = np.where(np.isnan(shifts), 1, values + shifts)
        slopes *= [1 if s.levels else s.scale for s in scales]
        return Linear(values[:, order], (slopes[..., None] * self._gradients())[:, order])

    def _gradients(self) -> Array:
        """With each marker in rows of its own, one backward pass gives all of their gradients."""
        size, n = _FOR_GRADIENT[0], len(self.fit.markers)
        panel = self._panel(size).take(np.arange(size).repeat(n))
        panel = panel.only(panel.marker == panel.subject % n)
        copies = copies_of(self.fit.theta, panel.batch())
        with tf.GradientTape(persistent=True) as tape:
            tape.watch(copies)
            by_time = tf.unstack(self._means(panel, copies, _FOR_GRADIENT[1]))
        rows = np.array([tape.gradient(means, copies) for means in by_time], float)
        return np.asarray(rows.reshape(_N_TIMES, size, n, -1).mean(axis=1))

    def _panel(self, size: int) -> Panel:
        """Return so many subjects, each with every marker at each time. A value is its time."""
        model, times = self.fit.composition, np.linspace(self.start, self.years, _N_TIMES)
        rows = ((np.arange(size) + 0.5) * len(self.subjects.entry) / size).astype(int)
        subjects = Subjects(*(part[rows] for part in self.subjects))
        shape = size, _N_TIMES, model.sizes.n_markers
        subject, time, marker = np.indices(shape).reshape(3, -1)
        ages = subjects.entry[subject] + times[time] / self.fit.encoding.age_scale
        return Panel(subjects, subject, marker, ages, time, model.family)

    def _means(self, panel: Panel, copies: tf.Tensor, n_draws: int) -> tf.Tensor:
        """Return the ``[time, subject, marker]`` means over latents, subtypes and resilience."""
        model, rng = self.fit.composition, np.random.default_rng(0)
        likelihood = model.likelihood(copies, as_tensors(panel.batch()))
        n, (n_markers, n_shared, n_own, _) = panel.n_subjects, model.sizes
        shapes = (n, n_shared), (n, n_markers, n_own)
        halves = (rng.standard_normal((*shape, n_draws // 2), np.float32) for shape in shapes)
        z = project(likelihood, Latents(*(np.concatenate([h, -h], axis=-1) for h in halves)))
        noise = (rng.permutation(n_draws).astype(np.float32) + 0.5) / n_draws

        def given(*subtype: tf.Tensor) -> tf.Tensor:
            susceptible = self._measured(likelihood, [*z, *subtype], noise, resilient=False)
            if model.resilience is None:
                return susceptible
            spared = self._measured(likelihood, [*z, *subtype], noise, resilient=True)
            chance = tf.sigmoid(likelihood.resilience_log_odds())
            return susceptible + chance * (spared - susceptible)

        if model.subtypes is None:
            return given()
        chances = tf.exp(model.subtypes.log_chances(likelihood.p, likelihood.x))
        each = tf.split(tf.eye(model.n_classes, batch_shape=[n]), model.n_classes, axis=2)
        return sum(chances[:, k, None] * given(one) for k, one in enumerate(each))

    def _measured(
        self, likelihood: Likelihood, z: Projected, noise: Array, resilient: bool
    ) -> tf.Tensor:
        """Return the same for one state: on the engine's scale, or a ranked marker's own."""
        scales, means = self.fit.encoding.markers, []
        most = max(len(scale.levels or [0]) for scale in scales)
        levels = np.array([np.pad(s.levels or [0], (0, most), "edge")[:most] for s in scales], "f")
        limits = np.array([scale.limits for scale in scales], "f").T
        families, laws = likelihood.model.families, likelihood.laws(z, resilient)
        for family, law, at in zip(families, laws, likelihood.occasions, strict=True):
            if family.continuous:
                values = tf.clip_by_value(
                    law.quantile(noise), *tf.gather(limits, at.marker, axis=1)
                )
            else:
                values = tf.gather(levels[:, 0], at.marker)
                for rank, gaps in enumerate(np.diff(levels).T):
                    values += tf.gather(gaps, at.marker) * (1 - law.cdf(float(rank)))
            means.append(tf.reduce_mean(values, axis=1, keepdims=True))
        times = np.arange(_N_TIMES, dtype="f")
        pairs = zip(means, likelihood.cells, strict=True)
        by_time = [tf.where(cells.value == times, mean, 0.0) for mean, cells in pairs]
        return tf.transpose(likelihood.summed(by_time), [2, 0, 1])

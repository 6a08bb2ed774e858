"""The path from latents to measurements. Every fit, forecast and simulation goes through it."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import tensorflow as tf
from tensorflow_probability import distributions as tfd

from diseasecourse.inference.integrand import Projection
from diseasecourse.inference.panel import Batch
from diseasecourse.parts.families import Course
from diseasecourse.parts.observation import Observed
from diseasecourse.parts.part import MARKER, Part, Values
from diseasecourse.parts.populations import Traits
from diseasecourse.parts.subjects import Occasions, Predictors, Subjects

if TYPE_CHECKING:
    from diseasecourse.parts.composition import Composition

#: Each projection's [subject, marker, node] values. Subtypes' indicators may follow them.
Projected = Sequence[tf.Tensor]


class Likelihood:
    """A model at the globals ``p``, for one batch of subjects."""

    def __init__(self, model: "Composition", p: Values, batch: Batch) -> None:
        self.model, self.p, self.cells = model, p, batch.cells
        self.subjects: Subjects = batch.subjects
        entry = self.subjects.entry - model.clock.typical_entry(p)
        self.x = Predictors(self.subjects.covariates, entry)
        self.occasions = [
            Occasions.of_cells(self.subjects, cells, model.sizes.n_markers) for cells in self.cells
        ]

    @cached_property
    def projections(self) -> list[Projection]:
        """The linear maps from the latents."""
        model = self.model
        projections = model.population.project(self.p, self.x)
        return model.steady.project(projections, model.sizes.n_own) if model.steady else projections

    def subtype(self, z: Projected) -> tf.Tensor:
        """Return ``[subject, subtype, node]`` indicators: the nodes' own, or else the subjects'."""
        given = len(z) > self.model.sizes.n_projections
        return z[-1] if given else self.subjects.subtype[..., None]

    def traits(self, z: Projected) -> Traits:
        """Return what sets each series' course."""
        model = self.model
        traits = model.population.traits(self.p, self.x, z[: model.sizes.n_projections])
        return model.subtypes.moved(self.p, traits, self.subtype(z)) if model.subtypes else traits

    def slowed(self, at: Occasions) -> Occasions:
        """Return the occasions with their ages set back by any treatment."""
        return self.model.treatment.slowed(self.p, self.x, at) if self.model.treatment else at

    def course(self, z: Projected, at: Occasions, resilient: bool = False) -> Course:
        """Return where the series stand: population, then clock, then curve, then level."""
        model, p, x = self.model, self.p, self.x
        traits, actual, at = self.traits(z), at, self.slowed(at)
        if resilient:
            progress, log_odds = tf.zeros_like(at.age), tf.zeros_like(at.age) - 1e4
        else:
            logit = at.take(traits.rate) * (model.clock.time(p, x, at) - at.take(traits.onset))
            progress, log_odds = model.curve.progress_and_log_odds(
                logit, **self.own(model.curve, at)
            )
        healthy, amplitude = model.level.healthy(p, x, traits, at), at.take(p.amplitude)
        if not (resilient or model.continuous.all()):
            own = model.level.own_log_odds(p, traits, at)
            log_odds += own * tf.gather(1 - model.continuous.astype("f"), at.marker)
        if model.steady is not None and not resilient:
            worsens = tf.gather(model.worsening, at.marker)
            level = model.steady.level(p, x, z, actual)
            healthy = tf.where(worsens, healthy, level)
            amplitude = tf.where(worsens, amplitude, 0.0)
            log_odds = tf.where(worsens, log_odds, level)
            progress = tf.where(worsens, progress, tf.sigmoid(level))
        if model.treatment is not None:
            shift = model.treatment.shift(p, actual)
            healthy += shift
            if not model.continuous.all():
                log_odds += shift * tf.gather(1 - model.continuous.astype("f"), at.marker)
        return Course(
            level=healthy if resilient else healthy + amplitude * progress,
            healthy=healthy,
            amplitude=amplitude,
            progress=progress,
            log_odds=log_odds,
            elapsed=model.level.elapsed(p, at),
            first_visit=actual.age <= at.take(self.subjects.first_visit),
            marker=at.marker,
        )

    def own(self, part: Part, at: Occasions) -> dict[str, Any]:
        """Return a part's parameters on some occasions. One with another axis becomes a list."""
        own = {}
        for one in self.model.declared[id(part)]:
            value = getattr(self.p, one.name)
            value = value if one.axes[:1] == MARKER else value[:, None]
            many = len(value.shape) > 2
            own[one.name] = (
                list(map(at.take, tf.unstack(value, axis=2))) if many else at.take(value)
            )
        return own

    def onsets(self, z: Projected) -> tf.Tensor:
        """Return each series' onset as an age, if the subject were never treated."""
        return self.age_at(self.traits(z).onset)

    @property
    def speed(self) -> tf.Tensor:
        """Each subject's years on the clock for a year without treatment."""
        treatment = self.model.treatment
        return treatment.speed(self.p, self.x) if treatment else tf.ones_like(self.x.entry)

    def age_at(self, time: tf.Tensor) -> tf.Tensor:
        """Return the ages when untreated clocks show ``[subject, marker, node]`` times."""
        age, entry = self.model.clock.age(self.p, self.x, time), self.subjects.entry[:, None, None]
        return age + (age - entry) * (1 / self.speed[:, None, None] - 1)

    # Measurements

    def observed(self, z: Projected, resilient: bool = False) -> list[Observed]:
        """Return the law of each family's cells as they are recorded."""
        model, found = self.model, []
        for family, at in zip(model.families, self.occasions, strict=True):
            course = self.course(z, at, resilient)
            law = (family.resilient if resilient else family.distribution)(
                course, **self.own(family, at)
            )
            wild = at.take(self.p.wild) if model.mistakes and family.continuous else None
            found.append(Observed(law, course.level, wild))
        return found

    def laws(self, z: Projected, resilient: bool = False) -> list[tfd.Distribution]:
        """Return the same without mistakes, as distributions with batch shape ``[cell, node]``."""
        return [one.law for one in self.observed(z, resilient)]

    @cached_property
    def records(self) -> list[tuple[tf.Tensor, tf.Tensor | None]]:
        """Each family's values, and their sides if they can be censored."""
        pairs = zip(self.model.families, self.cells, strict=True)
        return [(cells.value, cells.side if family.continuous else None) for family, cells in pairs]

    def summed(self, by_cell: Sequence[tf.Tensor]) -> tf.Tensor:
        """Return each family's ``[cell, node]`` terms, summed as ``[subject, marker, node]``."""
        shape = [self.x.entry.shape[0], self.model.sizes.n_markers]
        sums = (
            tf.math.unsorted_segment_sum(terms, cells.series, shape[0] * shape[1])
            for terms, cells in zip(by_cell, self.cells, strict=True)
        )
        return tf.reshape(sum(sums), [*shape, -1])

    def with_resilience(self, z: Projected) -> tuple[tf.Tensor, tf.Tensor | None]:
        """Return each series' log likelihood, and the chance that it is resilient if it can be."""

        def given(resilient: bool) -> tf.Tensor:
            pairs = zip(self.observed(z, resilient), self.records, strict=True)
            return self.summed([law.log_prob(*record) for law, record in pairs])

        if self.model.resilience is None:
            return given(False), None
        susceptible = given(False)
        total, chance = self.model.resilience.summed_out(self.p, self.x, susceptible, given(True))
        worsens = self.model.worsening[:, None]
        return tf.where(worsens, total, susceptible), tf.where(worsens, chance, 0.0)

    def resilience_log_odds(self) -> tf.Tensor:
        """Return the ``[subject, marker]`` log odds of resilience, which no steady marker has."""
        assert self.model.resilience is not None
        return tf.where(self.model.worsening, self.model.resilience.log_odds(self.p, self.x), -1e4)

    def by_series(self, z: Projected) -> tf.Tensor:
        """Return each series' log likelihood, with resilience summed out.

        The log chance of the subject's subtype is shared equally among their series.
        """
        model, terms = self.model, self.with_resilience(z)[0]
        if model.subtypes is None:
            return terms
        chance = model.subtypes.log_chances(self.p, self.x)[:, None] @ self.subtype(z)
        return terms + chance / model.sizes.n_markers

    # Events

    def log_hazard(self, z: Projected, ages: tf.Tensor) -> tf.Tensor:
        """Return each cause's log hazard at ``[subject, age, node]`` ages.

        It follows the course of a susceptible series, and a ranked marker's level is its progress.
        """
        model = self.model
        assert model.events is not None
        at = Occasions.of_ages(self.subjects, ages, model.sizes.n_markers)
        course = self.course(z, at)
        levels = course.level
        if not model.continuous.all():
            levels = tf.where(model.continuous[:, None], levels, course.progress)
        return model.events.log_hazard(self.p, self.x, at, levels)

    def hazards(self, z: Projected, start: tf.Tensor, end: tf.Tensor) -> tuple[Any, Any]:
        """Return each cause's cumulative hazard between two ages, and its log hazard at the end."""
        assert self.model.events is not None
        log_hazard = partial(self.log_hazard, z)
        return self.model.events.over(self.p, self.subjects, log_hazard, start, end)

    def follow_up(
        self, z: Projected, end: tf.Tensor, event: Any = 0.0, start: tf.Tensor | None = None
    ) -> tf.Tensor:
        """Return the ``[subject, node]`` log chance of lasting until ``end``, and of any event.

        By default it counts from when the subject came to be at risk.
        """
        events = self.model.events
        assert events is not None
        start = events.start(self.subjects)[:, None] if start is None else start
        cumulative, at_end = self.hazards(z, start, end)
        avoided = tf.maximum(np.array(events.terminal, "f"), self.subjects.undiagnosed[:, None])
        total = -tf.reduce_sum(avoided[..., None] * cumulative, axis=1)
        for cause, log_hazard in enumerate(tf.unstack(at_end, axis=1), start=1):
            total += tf.where(event == cause, log_hazard, 0.0)
        return total

    def across_series(self, z: Projected) -> tf.Tensor:
        """Return the ``[subject, node]`` log likelihood of how each subject's follow-up ended."""
        return self.follow_up(z, self.subjects.end[:, None], self.subjects.event[:, None])

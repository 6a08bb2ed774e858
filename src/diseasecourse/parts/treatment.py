"""Treatment, which slows the disease's clock for as long as it is given."""

from dataclasses import dataclass, field, replace

import tensorflow as tf

from diseasecourse.parts.part import MARKER, Parameter, Part, Unit, Values, effect
from diseasecourse.parts.subjects import Occasions, Predictors, Subjects

_MOMENT = 1e-4  # more than the rounding of an age


@dataclass(frozen=True)
class Treatment(Part):
    """A year on treatment moves a subject along their own course by only 1 − ``slowing`` years.

    It slows all that time does to a worsening marker, a model's drift and ageing included. So the
    estimate does not hang on how a fit shares the decline between those and its curve.

    The clock's speed after entry also depends on the age at entry, in both arms. If it did not, an
    arm that was older by chance would lie on another part of the curve, and any fault in the
    curve's shape there would pass for an effect of treatment.

    Attributes:
        symptomatic: Whether treatment also shifts each marker for as long as it is given. Without
            that, a drug that only masks the symptoms would seem to slow the disease. Everyone's
            markers then shift after their first visit too, by the ``placebo`` response. Practice,
            or entering when at one's worst, would otherwise be credited to the drug.
    """

    has_ages: bool = field(default=True, compare=False)
    symptomatic: bool = field(default=False, compare=False)

    def parameters(self) -> list[Parameter]:
        """Return the slowing, which is below zero for harm, and the log speed's slope in age."""
        unit: Unit | None = "per year" if self.has_ages else None
        shift: Unit | None = "change" if self.symptomatic else None
        return [
            effect("slowing", (), 1.0),
            effect("speed_entry", (), 0.3, self.has_ages, unit=unit),
            effect("symptomatic", MARKER, 1.0, self.symptomatic, unit=shift),
            effect("placebo", MARKER, 1.0, self.symptomatic, unit=shift),
        ]

    def speed(self, p: Values, x: Predictors) -> tf.Tensor:
        """Return each subject's years on the clock for a year without treatment."""
        return tf.exp(p.speed_entry * x.entry)

    def slowed(self, p: Values, x: Predictors, at: Occasions) -> Occasions:
        """Return the occasions at the ages when an untreated subject would have got as far."""
        entry = at.take(at.subjects.entry)
        saved = at.take(p.slowing) * _within(at.age, *_spells_on(at))
        return replace(at, age=entry + at.take(self.speed(p, x)) * (at.age - entry - saved))

    def shift(self, p: Values, at: Occasions) -> tf.Tensor:
        """Return both shifts. The visit at which one starts is yet to show it."""
        before = at.age - _MOMENT
        seen = tf.cast(before >= at.take(at.subjects.first_visit), tf.float32)
        return at.take(p.placebo) * seen + at.take(p.symptomatic) * _during(before, *_spells_on(at))


def exposure(subjects: Subjects, ages: tf.Tensor) -> tf.Tensor:
    """Return the time spent on treatment by ``[subject, age, node]`` ages."""
    return _within(ages, *(ends[:, None, None] for ends in _spells(subjects)))


def treated_until(subjects: Subjects, ages: tf.Tensor) -> tf.Tensor:
    """Return 1 where treatment was being given just before ``[subject, node]`` ages.

    So a drug that is begun on the day of a diagnosis is not taken to have caused it.
    """
    before = tf.maximum(ages - _MOMENT, subjects.entry[:, None])
    return _during(before, *(ends[:, None] for ends in _spells(subjects)))


def _spells(subjects: Subjects) -> list[tf.Tensor]:
    """Return the ``[subject, spell]`` starts and stops. Time before entry does not count."""
    return tf.unstack(tf.maximum(subjects.treated, subjects.entry[:, None, None]), axis=-1)


def _spells_on(at: Occasions) -> list[tf.Tensor]:
    return [at.take(ends[:, None])[..., None, :] for ends in _spells(at.subjects)]


def _during(ages: tf.Tensor, start: tf.Tensor, stop: tf.Tensor) -> tf.Tensor:
    inside = (start <= ages[..., None]) & (ages[..., None] < stop)
    return tf.reduce_sum(tf.cast(inside, tf.float32), axis=-1)


def _within(ages: tf.Tensor, start: tf.Tensor, stop: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.maximum(tf.minimum(ages[..., None], stop) - start, 0), axis=-1)

"""Treatment, which slows the disease's clock for as long as it is given."""

from dataclasses import replace

import tensorflow as tf

from diseasecourse.parts.part import Parameter, Part, Values, effect
from diseasecourse.parts.subjects import Occasions, Predictors


class Treatment(Part):
    """A year on treatment moves a subject along their own course by only 1 − ``slowing`` years.

    It slows all that time does to a worsening marker, a model's drift and ageing included. So the
    estimate does not hang on how a fit shares the decline between those and its curve.

    The clock's speed after entry also depends on the age at entry, in both arms. If it did not, an
    arm that was older by chance would lie on another part of the curve, and any fault in the
    curve's shape there would pass for an effect of treatment.
    """

    def parameters(self) -> list[Parameter]:
        """Return the slowing, which is below zero for harm, and the log speed's slope in age."""
        return [effect("slowing", (), 1.0), effect("speed_entry", (), 0.3, unit="per year")]

    def slowed(self, p: Values, x: Predictors, at: Occasions) -> Occasions:
        """Return the occasions at the ages when an untreated subject would have got as far."""
        start, stop = _spells(at)
        exposure = tf.reduce_sum(tf.maximum(tf.minimum(at.age[..., None], stop) - start, 0), -1)
        speed, since = at.take(tf.exp(p.speed_entry * x.entry)), at.since_entry
        return replace(at, age=at.age - since + speed * (since - at.take(p.slowing) * exposure))


def on_treatment(at: Occasions) -> tf.Tensor:
    """Return 1 on the occasions when the subject is being treated, and otherwise 0."""
    (start, stop), age = _spells(at), at.age[..., None]
    return tf.reduce_sum(tf.cast((start <= age) & (age <= stop) & (start < stop), tf.float32), -1)


def _spells(at: Occasions) -> list[tf.Tensor]:
    """Return the spells' starts and stops, lined up with the occasions, along a new last axis."""
    ends = tf.unstack(at.subjects.treated[:, None], axis=-1)
    return [at.take(end)[..., None, :] for end in ends]

"""Clocks: what time is it, for this subject's disease?"""

from dataclasses import dataclass, field
from typing import cast

import tensorflow as tf
from tensorflow_probability import distributions as tfd

from diseasecourse.parts.part import Parameter, Part, Unit, Values
from diseasecourse.parts.subjects import Occasions, Predictors


class Clock(Part):
    """The papers' clock, which is age itself. Onsets are times on the clock."""

    def typical_entry(self, p: Values) -> tf.Tensor | float:
        """Return the age at entry of the subject whose clock shows their age."""
        return 0.0

    def time(self, p: Values, x: Predictors, at: Occasions) -> tf.Tensor:
        """Return the time on each occasion."""
        return at.age

    def age(self, p: Values, x: Predictors, time: tf.Tensor) -> tf.Tensor:
        """Return the ages at which the clock shows ``[subject, marker, node]`` times."""
        return time


@dataclass(frozen=True)
class EntryBlend(Clock):
    """Age, set back by ``entry_delay`` years for each year by which a subject entered late.

    People often join a study because they are ill. A delay of 0 is age, and 1 is time since entry.

    Attributes:
        delay: The delay, or ``None`` to estimate it.
    """

    delay: float | None = field(default=None, compare=False)

    def parameters(self) -> list[Parameter]:
        """Return the delay, and the training subjects' mean age at entry."""
        free = self.delay is None
        start, unit = (0.5, cast(Unit, "number")) if free else (self.delay, None)
        return [
            Parameter("entry_delay", (), tfd.Normal(0.0, 1.0), start=start, free=free, unit=unit),
            Parameter("mean_entry", start=lambda d: d.subjects.entry.mean(dtype=float), unit=None),
        ]

    def typical_entry(self, p: Values) -> tf.Tensor:
        """Return the mean age at entry."""
        return p.mean_entry

    def time(self, p: Values, x: Predictors, at: Occasions) -> tf.Tensor:
        """Return the age less the delay."""
        return at.age - at.take(p.entry_delay * x.entry)

    def age(self, p: Values, x: Predictors, time: tf.Tensor) -> tf.Tensor:
        """Return the time plus the delay."""
        return time + (p.entry_delay * x.entry)[:, None, None]

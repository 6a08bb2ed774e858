"""Whom a part is asked about, and at what ages."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import tensorflow as tf

from diseasecourse.inference.panel import Array, Cells

NEVER = 1e6  # an age at which nothing starts or stops


class Subjects(NamedTuple):
    """What is known of each subject apart from measurements. The first axis is ``subject``."""

    covariates: Any
    entry: Any  # age on joining the study
    first_visit: Any  # age at the first measurement
    end: Any  # age when follow-up ended
    event: Any  # the cause that ended it, counted from 1, or 0 for none
    undiagnosed: Any  # 1 if they are known to have had no diagnosis, as well as lived, until then
    treated: Any  # [subject, spell, 2] ages at which each spell of treatment began and stopped
    subtype: Any  # [subject, subtype] indicators, or no columns unless a subtype is supposed

    @classmethod
    def entering(cls, covariates: Array, entry: Array) -> Self:
        """Return untreated subjects who are measured as they enter, and followed no further."""
        n, zeros = len(entry), np.zeros(len(entry), np.float32)
        nothing = np.zeros((n, 0, 2), np.float32), np.zeros((n, 0), np.float32)
        return cls(covariates, entry, entry, entry, zeros, zeros, *nothing)


class Predictors(NamedTuple):
    """What may set subjects apart before any latent does."""

    covariates: tf.Tensor  # [subject, covariate]
    entry: tf.Tensor  # [subject] age at entry, less the typical one

    def times(self, effects: tf.Tensor) -> tf.Tensor:
        """Return ``[subject(, marker), covariate]`` effects times the covariates, summed."""
        covariates = self.covariates if len(effects.shape) == 2 else self.covariates[:, None]
        return tf.reduce_sum(effects * covariates, axis=-1)


@dataclass(frozen=True)
class Occasions:
    """Some ages of some subjects' markers.

    Attributes:
        take: Lines a ``[subject(, marker(, node))]`` tensor up with the ages.
    """

    subjects: Subjects
    age: tf.Tensor
    marker: tf.Tensor
    take: Callable[[tf.Tensor], tf.Tensor]

    @classmethod
    def of_cells(cls, subjects: Subjects, cells: Cells, n_markers: int) -> Self:
        """Return those of measurements. Tensors line up as ``[cell, node]``."""

        def take(tensor: tf.Tensor) -> tf.Tensor:
            by_marker = len(tensor.shape) > 1 and tensor.shape[1] == n_markers
            rows = tf.reshape(tensor, [tensor.shape[0] * (n_markers if by_marker else 1), -1])
            return tf.gather(rows, cells.series if by_marker else cells.series // n_markers)

        return cls(subjects, cells.age, cells.series[:, None] % n_markers, take)

    @classmethod
    def of_ages(cls, subjects: Subjects, ages: tf.Tensor, n_markers: int) -> Self:
        """Return all markers at ``[subject, age, node]`` ages, with a marker axis before node."""

        def take(tensor: tf.Tensor) -> tf.Tensor:
            return tf.reshape(tensor, [tensor.shape[0], 1, (*tensor.shape, 1)[1], -1])

        return cls(subjects, ages[:, :, None], tf.range(n_markers)[:, None], take)

    @property
    def since_entry(self) -> tf.Tensor:
        """The time since the subject's entry, or zero before it."""
        return tf.maximum(self.age - self.take(self.subjects.entry), 0.0)

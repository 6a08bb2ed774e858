"""Trying out a user's own curve and families: to catch a mistake early, and to know them again."""

from typing import TYPE_CHECKING

import numpy as np
import tensorflow as tf
from tensorflow_probability import distributions as tfd

from diseasecourse.errors import DataError
from diseasecourse.inference.panel import Array, Panel
from diseasecourse.parts.curves import REACH
from diseasecourse.parts.families import Course
from diseasecourse.parts.subjects import Subjects

if TYPE_CHECKING:
    from diseasecourse.parts.composition import Composition

# Saved fits hold the results at these points, so they must never change.
_LOGITS = np.array([-REACH, -8, -4, -2, -1, -0.5, 0, 0.5, 1, 2, 4, 8, REACH], np.float32)
_VALUES = np.linspace(-2, 4, len(_LOGITS), dtype=np.float32)[::-1]


def probe(model: "Composition", theta: Array, *, check: bool = False) -> list[float]:
    """Return what the user's own parts give at some fixed points.

    Raises:
        DataError: If a family cannot forecast. With ``check``, also if these globals leave it
            undefined, or a curve does not rise from 0 to 1.
    """
    if all(part.built_in for part in (model.curve, *model.families)):
        return []
    n = model.sizes.n_markers
    subjects = Subjects.entering(np.zeros((1, model.n_covariates)), np.zeros(1))
    panel = Panel(subjects, np.zeros(n, int), np.arange(n), np.zeros(n), np.zeros(n), model.family)
    likelihood, found = model.at(theta, panel.batch()), []
    for family, at in zip(model.families, likelihood.occasions, strict=True):
        logit, one = at.age + _LOGITS, at.age + 1
        if not model.curve.built_in:
            progress = np.asarray(model.curve.progress(logit, **likelihood.own(model.curve, at)))
            if check:
                _check_curve(repr(model.curve), progress)
            found.append(progress)
        if not family.built_in:
            share = tf.sigmoid(logit)
            course = Course(3 * share - 1, -one, 3 * one, share, logit, one, one < 0, at.marker)
            law = family.distribution(course, **likelihood.own(family, at))
            found.append(_chances(repr(family), law, check))
    return [float(value) for values in found for value in values.ravel()]


def _check_curve(name: str, progress: Array) -> None:
    rising = np.all(np.diff(progress, prepend=0, append=1) > -1e-6)
    if not (rising and np.all(progress[..., -1] - progress[..., 0] > 0.9)):
        raise DataError(
            f"{name}.progress must rise from 0 to 1, never falling, as the logit goes from "
            f"{-REACH:g} to {REACH:g}."
        )


def _chances(name: str, law: tfd.Distribution, check: bool) -> Array:
    if not isinstance(law, tfd.Distribution) or law.event_shape.rank:
        raise DataError(f"{name}.distribution must return a TFP distribution of single numbers.")
    try:
        found = np.array([law.cdf(_VALUES), law.prob(_VALUES)])
    except NotImplementedError:
        raise DataError(
            f"{name} gives a {type(law).__name__}, which has no cdf to forecast with."
        ) from None
    if check and np.isnan(found).any():
        raise DataError(
            f"{name} is undefined for some values. A family sees markers in standard deviations "
            "from their mean, so it must allow negative levels and values."
        )
    return found

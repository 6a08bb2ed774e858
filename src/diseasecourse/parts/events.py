"""Events: what ends follow-up, or is diagnosed during it?"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import tensorflow as tf
from tensorflow_probability import distributions as tfd

from diseasecourse.inference.panel import Array
from diseasecourse.parts.part import (
    COVARIATE,
    MARKER,
    Origin,
    Parameter,
    Part,
    Values,
    effect,
    intercept,
)
from diseasecourse.parts.sketch import Sketch
from diseasecourse.parts.subjects import Occasions, Predictors, Subjects
from diseasecourse.parts.treatment import exposure, treated_until

CAUSE = ("cause",)
#: The parameters that are logs of hazard ratios.
RATIOS = ("hazard_age", "hazard_effect", "hazard_level", "hazard_treatment")
_MAX_LOG_HAZARD = 20.0  # far past certain death, and short of overflow
_WAVES = np.arange(1, 4, dtype=np.float32)
_SINE_SLOPE = 0.638  # the mean slope of the baseline's second bend, over standard-normal ages


@dataclass(frozen=True)
class Hazard(Part):
    """A hazard for each cause, whose log is linear in age, covariates and the markers' levels.

    Attributes:
        causes: Their names.
        terminal: Whether each ends follow-up. A visit shows that no such event has happened.
        flexible: Whether the baseline also bends smoothly with age and with the time since entry.
        treated: Whether treatment acts on it directly, as well as through the markers.
        from_entry: Whether subjects are at risk from entry, or only from their first measurement.
    """

    causes: tuple[str, ...]
    terminal: tuple[bool, ...]
    flexible: bool = False
    treated: bool = False
    from_entry: bool = False
    has_ages: bool = field(default=True, compare=False)

    def axes(self) -> Mapping[str, Sequence[int | str]]:
        """Return the causes, and the terms of the baseline."""
        return {"cause": self.causes, "wave": range(1, len(_WAVES) + 1), "bend": (1, 2)}

    def parameters(self) -> list[Parameter]:
        """Return the log hazard of the average subject, and the log hazard ratios."""

        def around_crude_rate(data: Sketch) -> tfd.Distribution:
            at_risk = float((data.subjects.end - self.start(data.subjects)).sum()) + 1e-3
            counts = np.bincount(data.subjects.event.astype(int), minlength=len(self.causes) + 1)
            return tfd.Normal(np.log((counts[1:] + 0.5) / at_risk), 3.0)

        def span(data: Sketch) -> float:
            return float(np.quantile(data.subjects.end - data.subjects.entry, 0.95).round(1)) + 0.1

        def mean_slope(p: Values, origin: Origin) -> Array:
            bend = _SINE_SLOPE * p.hazard_bend[..., 1] if self.flexible else 0
            return np.asarray(p.hazard_age + bend)

        label = None if self.has_ages else "hazard_trend"  # only one term of the baseline in time
        found = [
            Parameter(
                "hazard", CAUSE, around_crude_rate, unit="log rate", **intercept("hazard", "means")
            ),
            effect("hazard_age", CAUSE, 1.0, unit="per year", label=label, shown=mean_slope),
            effect("hazard_effect", CAUSE + COVARIATE, 0.5, role="hazard"),
            effect("hazard_level", MARKER + CAUSE, 1.0, unit="per unit"),
        ]
        if self.treated:
            found.append(effect("hazard_treatment", CAUSE, 1.0))
        if self.flexible:
            found += [
                Parameter("hazard_time", (*CAUSE, "wave"), tfd.Normal(0.0, 0.8 / _WAVES), start=0),
                effect("hazard_bend", (*CAUSE, "bend"), 0.25, self.has_ages),
                Parameter("hazard_span", start=span, unit=None),
            ]
        return found

    def start(self, subjects: Subjects) -> tf.Tensor:
        """Return the age from which each subject's events would have been recorded."""
        return subjects.entry if self.from_entry else subjects.first_visit

    def log_hazard(self, p: Values, x: Predictors, at: Occasions, levels: tf.Tensor) -> tf.Tensor:
        """Return it as ``[subject, age, cause, node]``, but for treatment's direct effect.

        A flexible baseline is a short cosine series in the root of the time since entry, which
        lets it turn quickly at first. It levels off where few subjects were still followed.
        """

        def each(values: tf.Tensor) -> tf.Tensor:
            return values[:, None, :, None]

        total = each(p.hazard + x.times(p.hazard_effect)) + each(p.hazard_age) * at.age
        if self.flexible:
            span = tf.stop_gradient(at.take(p.hazard_span))  # fixed, and a root has no slope at 0
            time = np.pi * tf.sqrt(tf.minimum(at.since_entry / span, 1))
            age = np.pi * tf.tanh(at.age / 2)
            terms = [*(tf.cos(wave * time) for wave in _WAVES), tf.cos(age), tf.sin(age)]
            weights = tf.unstack(tf.concat([p.hazard_time, p.hazard_bend], axis=2), axis=2)
            total += sum(each(weight) * term for weight, term in zip(weights, terms, strict=True))
        by_cause = [each(weights) * levels for weights in tf.unstack(p.hazard_level, axis=2)]
        total += tf.stack([tf.reduce_sum(terms, axis=2) for terms in by_cause], axis=2)
        return tf.minimum(total, _MAX_LOG_HAZARD)

    def over(
        self,
        p: Values,
        subjects: Subjects,
        log_hazard: Callable[[tf.Tensor], tf.Tensor],
        start: tf.Tensor,
        end: tf.Tensor,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the hazard's integral from ``start`` to ``end``, and its log at ``end``.

        Ages are ``[subject, 1 or node]``, and results ``[subject, cause, node]``. The rule is
        Gauss–Legendre, in the root of the time since entry if the baseline is flexible. Treatment
        makes the hazard jump, so each node is treated for its share of the time that it stands for.
        """
        entry = subjects.entry[:, None]
        nodes, weights = np.polynomial.legendre.leggauss(5 if self.flexible else 4)
        fractions = np.append((nodes + 1) / 2, 1).astype(np.float32)[:, None]
        shares, end = (weights / 2).astype(np.float32)[:, None], tf.maximum(end, start)
        if self.flexible:
            low, high = (tf.sqrt(tf.maximum(age - entry, 0))[:, None] for age in (start, end))
            roots = low + (high - low) * fractions
            ages, widths = entry[:, None] + roots**2, 2 * (high - low) * roots[:, :-1] * shares
        else:
            duration = (end - start)[:, None]
            ages, widths = start[:, None] + duration * fractions, duration * shares
        values = log_hazard(ages)
        times, at_end = widths[:, :, None], values[:, -1]
        if self.treated:
            stops = start[:, None] + tf.cumsum(widths, axis=1)
            treated = exposure(subjects, stops) - exposure(subjects, stops - widths)
            times += treated[:, :, None] * tf.math.expm1(p.hazard_treatment)[:, None, :, None]
            at_end += p.hazard_treatment[..., None] * treated_until(subjects, end)[:, None]
        return tf.reduce_sum(tf.maximum(times, 0) * tf.exp(values[:, :-1]), axis=1), at_end

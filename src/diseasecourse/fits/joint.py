"""A fitted model as a TensorFlow Probability joint distribution, in the user's units."""

from collections.abc import Generator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf
import tensorflow_probability as tfp
from tensorflow_probability import distributions as tfd

from diseasecourse.cohort import Cohort
from diseasecourse.fits.encoding import Encoding
from diseasecourse.fits.estimates import conversion
from diseasecourse.inference.panel import Array
from diseasecourse.parts.composition import Composition
from diseasecourse.parts.part import MARKER
from diseasecourse.parts.populations import Variable

_Root = tfd.JointDistributionCoroutine.Root
_MOMENT = 1e-4  # years: ends that are this close are the same


class Joint:
    """The model of one cohort's subjects and visits.

    Attributes:
        marker: The engine's index of each cell's marker, in the order of ``cohort.to_long()``.
    """

    def __init__(
        self, model: Composition, theta: Array, encoding: Encoding, cohort: Cohort
    ) -> None:
        self._model, self._encoding = model, encoding
        self._panel = panel = encoding.panel(cohort, model.family, follow_up=True)
        self._likelihood = likelihood = model.at(theta, panel.batch())
        zero = model.clock.age(likelihood.p, likelihood.x, tf.zeros([panel.n_subjects, 1, 1]))
        self._clock_zero = encoding.years(zero[..., 0])
        cells = cohort.to_long()
        cells = cells[cells["marker"].isin(encoding.names)]
        self._values = cells["value"].to_numpy()
        self.marker = pd.Index(encoding.names).get_indexer(cells["marker"])
        # The likelihood has cells by family, then subject, age and the marker's name.
        in_panel = np.lexsort([self.marker, cells["age"], cohort.locate(cells["subject"])])
        self._cells = [in_panel[members] for members in panel.members]
        entry, end = encoding.years(panel.subjects.entry), encoding.years(panel.subjects.end)
        longest = (end - entry).max(initial=0) + 10 * _MOMENT
        self._entry = entry[:, None]
        self._cut_off = np.where(panel.subjects.event, entry + longest, end)[:, None]

    def distribution(self, events: bool = True) -> tfd.JointDistribution:
        """Return the joint distribution. Without ``events`` it leaves out any hazard."""
        model, likelihood, order = self._model, self._likelihood, self._encoding.user_order
        shape = [self._panel.n_subjects]

        def nodes() -> Generator[Any, Any, None]:
            z = yield from self._population()
            resilient = tf.zeros([*shape, 1], tf.int32)
            if model.resilience is not None:
                log_odds = model.resilience.log_odds(likelihood.p, likelihood.x)
                law = tfd.Bernoulli(tf.cast(tf.gather(log_odds, order, axis=1), tf.float64))
                resilient = yield _Root(tfd.Independent(law, 2, name="resilient"))
                resilient = tf.gather(resilient, np.argsort(order), axis=-1)
            rules = self._measurements_log_prob, self._draw_measurements
            yield _Given([resilient, *z], len(self.marker), *rules, name="measurements")
            if events and model.events is not None:
                end = yield _Given(z, shape[0], self._end_log_prob, self._draw_end, name="end")
                happened = tf.cast(end < self._cut_off[:, 0] - _MOMENT, tf.float64)
                yield tfd.Independent(tfd.Deterministic(happened), 1, name="event")

        return tfd.JointDistributionCoroutine(nodes)

    def observations(self) -> dict[str, Array]:
        """Return the cohort's values of the observed nodes."""
        if self._model.events is None:
            return {"measurements": self._values}
        subjects = self._panel.subjects
        end, event = self._encoding.years(subjects.end), subjects.event.astype(float)
        return {"measurements": self._values, "end": end, "event": event}

    def _population(self) -> Generator[Any, Any, Sequence[tf.Tensor]]:
        """Yield the population's variables in the user's units, and return the projections."""
        likelihood, order = self._likelihood, self._encoding.user_order
        variables = self._model.population.joint(likelihood.p, likelihood.x)
        value: Any = None
        while True:
            try:
                one: Variable = variables.send(value)
            except StopIteration as finished:
                return list(finished.value)
            by_marker = one.axes == MARKER
            zero, step = conversion(self._encoding, one.unit)[:, slice(None) if by_marker else 0]
            if one.unit == "age":  # an onset is a time on the subject's clock, shown as an age
                zero = self._clock_zero
            loc, scale = (tf.cast(part, tf.float64) for part in (one.law.loc, one.law.scale))
            if isinstance(one.law, tfd.LogNormal):
                arguments = [loc + np.log(step), scale]
            else:
                arguments = [zero + step * loc, np.abs(step) * scale]
            if by_marker:
                arguments = [tf.gather(part, order, axis=-1) for part in arguments]
            law = tfd.Independent(type(one.law)(*arguments), 1 + len(one.axes), name=one.name)
            value = yield law if law.batch_shape.rank else _Root(law)
            value = tf.gather(value, np.argsort(order), axis=-1) if by_marker else value
            value = tf.cast((value - zero) / step, tf.float32)

    def _laws(self, resilient: tf.Tensor, z: Sequence[tf.Tensor]) -> Any:
        """Yield each family, its cells, their law, and any law if resilient with where it holds."""
        likelihood = self._likelihood
        spared = likelihood.laws(z, True) if self._model.resilience else [None] * len(self._cells)
        holds = (at.take(resilient) > 0 for at in likelihood.occasions)
        families = self._model.families
        return zip(families, self._cells, likelihood.laws(z), spared, holds, strict=True)

    def _levels(self, cells: Array) -> Array:
        """Return the ``[cell, 1, rank]`` levels of cells held as ranks, padded with NaN."""
        table = pd.DataFrame([scale.levels or () for scale in self._encoding.markers], dtype=float)
        return np.asarray(table.to_numpy()[self.marker[cells], None])

    def _measurements_log_prob(self, values: tf.Tensor, resilient: tf.Tensor, *z: Any) -> Any:
        total = 0
        for family, cells, law, spared, holds in self._laws(resilient, z):
            zero, step = conversion(self._encoding, "value")[:, self.marker[cells], None]
            own, jacobian = tf.gather(values, cells), tf.constant(-np.log(np.abs(step)))
            if family.continuous:
                scaled = tf.cast((own - zero) / step, tf.float32)
                jacobian = tf.where(_is_point_mass(law, scaled), 0 * jacobian, jacobian)
            else:
                matches = own[..., None] == self._levels(cells)
                scaled = tf.cast(tf.argmax(matches, axis=-1), tf.float32)
                jacobian = tf.math.log(tf.cast(tf.reduce_any(matches, axis=-1), tf.float64))
            terms = law.log_prob(scaled)
            terms = terms if spared is None else tf.where(holds, spared.log_prob(scaled), terms)
            total += tf.reduce_sum(tf.cast(terms, tf.float64) + jacobian, axis=0)
        return total

    def _draw_measurements(self, seed: Any, resilient: tf.Tensor, *z: Any) -> tf.Tensor:
        parts, seeds = [], iter(tfp.random.split_seed(seed, 2 * len(self._cells)))
        bounds = np.array([scale.marker.limits for scale in self._encoding.markers], float)
        for family, cells, law, spared, holds in self._laws(resilient, z):
            drawn = law.sample(seed=next(seeds))
            if spared is not None:
                spared = tfd.BatchBroadcast(spared, to_shape=drawn.shape)
                drawn = tf.where(holds, spared.sample(seed=next(seeds)), drawn)
            if family.continuous:
                zero, step = conversion(self._encoding, "value")[:, self.marker[cells], None]
                low, high = bounds.T[:, self.marker[cells], None]
                values = zero + step * tf.cast(drawn, tf.float64)
                nearest = tf.where(values - low < high - values, low, high)
                parts.append(tf.where(_is_point_mass(law, drawn), nearest, values))
            else:
                ranks = tf.cast(drawn, tf.int32)
                parts.append(tf.gather(self._levels(cells)[:, 0], ranks, batch_dims=1))
        return tf.gather(tf.concat(parts, 0), np.argsort(np.concatenate(self._cells)))

    def _lasting(self, z: Sequence[tf.Tensor], end: tf.Tensor, event: Any = 0.0) -> tf.Tensor:
        age = (end - self._encoding.age_centre) / self._encoding.age_scale
        found = self._likelihood.follow_up(z, tf.cast(age, tf.float32), tf.cast(event, tf.float32))
        return tf.cast(found, tf.float64)

    def _end_log_prob(self, end: tf.Tensor, *z: tf.Tensor) -> tf.Tensor:
        event = tf.cast(end < self._cut_off - _MOMENT, tf.float64)
        terms = self._lasting(z, end, event) - event * np.log(self._encoding.age_scale)
        possible = (end > self._entry - _MOMENT) & (end < self._cut_off + _MOMENT)
        return tf.reduce_sum(tf.where(possible, terms, -np.inf), axis=0)

    def _draw_end(self, seed: Any, *z: tf.Tensor) -> tf.Tensor:
        """Return where the chance of lasting falls to a uniform draw, by bisection."""
        shape = [self._panel.n_subjects, z[0].shape[-1]]
        target = tf.math.log(tf.random.stateless_uniform(shape, seed, dtype=tf.float64))
        low, high = self._entry, self._cut_off
        for _ in range(22):
            middle = (low + high) / 2
            lasts = self._lasting(z, tf.convert_to_tensor(middle)) > target
            low, high = tf.where(lasts, middle, low), tf.where(lasts, high, middle)
        return high


def _is_point_mass(law: tfd.Distribution, values: tf.Tensor) -> Any:
    return law.is_point_mass(values) if hasattr(law, "is_point_mass") else False


class _Given(tfd.Distribution):
    """A vector's law, given ``[..., subject, marker]`` parents.

    TFP puts draws first, and the likelihood has them last, as nodes. The two functions work in the
    likelihood's way.
    """

    def __init__(self, parents: Sequence[Any], size: int, log_prob: Any, draw: Any, name: str):
        self._parents, self._size, self._rules = parents, size, (log_prob, draw)
        self._draws = np.broadcast_shapes(*(tuple(parent.shape[:-2]) for parent in parents))
        super().__init__(
            tf.float64, tfd.NOT_REPARAMETERIZED, False, True, {"name": name}, name=name
        )

    def _batch_shape(self) -> tf.TensorShape:
        return tf.TensorShape(self._draws)

    def _event_shape(self) -> tf.TensorShape:
        return tf.TensorShape([self._size])

    def _log_prob(self, value: tf.Tensor) -> tf.Tensor:
        draws = np.broadcast_shapes(self._draws, tuple(value.shape[:-1]))
        parents = map(partial(_draws_last, draws, 2), self._parents)
        return tf.reshape(self._rules[0](_draws_last(draws, 1, value), *parents), draws)

    def _sample_n(self, n: tf.Tensor, seed: Any = None) -> tf.Tensor:
        draws = (int(tf.get_static_value(n)), *self._draws)
        parents = map(partial(_draws_last, draws, 2), self._parents)
        drawn = self._rules[1](tfp.random.sanitize_seed(seed), *parents)
        return tf.reshape(tf.transpose(drawn), [*draws, self._size])


def _draws_last(draws: tuple[int, ...], rank: int, tensor: tf.Tensor) -> tf.Tensor:
    event = list(tensor.shape[-rank:])
    flat = tf.reshape(tf.broadcast_to(tensor, [*draws, *event]), [int(np.prod(draws)), *event])
    return tf.transpose(flat, [*range(1, rank + 1), 0])

"""A fitted model as a TensorFlow Probability joint distribution, in the user's units."""

from collections.abc import Generator, Sequence
from functools import cached_property, partial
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
_NEWTON_STEPS = 9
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
        zero = likelihood.age_at(tf.zeros([panel.n_subjects, 1, 1]))
        self._clock_zero = encoding.years(zero[..., 0])
        self._speed = np.asarray(likelihood.speed, float)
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
        if model.events is not None:
            self._entry = encoding.years(model.events.start(panel.subjects))[:, None]
        self._cut_off = np.where(panel.subjects.event, entry + longest, end)[:, None]

    def distribution(self, recorded: bool = True, events: bool = True) -> tfd.JointDistribution:
        """Return the joint distribution. Unless ``recorded``, it draws no slip or limit."""
        model, likelihood, order = self._model, self._likelihood, self._encoding.user_order
        shape = [self._panel.n_subjects]

        def nodes() -> Generator[Any, Any, None]:
            subtype = []
            if model.subtypes is not None:
                logits = tf.cast(model.subtypes.log_chances(likelihood.p, likelihood.x), tf.float64)
                law = tfd.FiniteDiscrete(np.arange(1.0, model.n_classes + 1), logits)
                number = yield _Root(tfd.Independent(law, 1, name="subtype"))
                subtype = [tf.one_hot(tf.cast(number, tf.int32) - 1, model.n_classes)]
            z = yield from self._population(*subtype)
            if model.steady is not None:
                z = yield from self._steady(z, model.steady.n_latents)
            z = [*z, *subtype]
            resilient = tf.zeros([*shape, 1], tf.int32)
            if model.resilience is not None:
                log_odds = likelihood.resilience_log_odds()
                law = tfd.Bernoulli(tf.cast(tf.gather(log_odds, order, axis=1), tf.float64))
                resilient = yield _Root(tfd.Independent(law, 2, name="resilient"))
                resilient = tf.gather(resilient, np.argsort(order), axis=-1)
            rules = self._measurements_log_prob, partial(self._draw_measurements, recorded)
            yield _Given([resilient, *z], len(self.marker), *rules, name="measurements")
            if events and model.events is not None:
                end = yield _Given(z, shape[0], self._end_log_prob, self._draw_end, name="end")
                happened = tf.cast(end < self._cut_off[:, 0] - _MOMENT, tf.float64)
                if len(model.events.causes) == 1:
                    yield tfd.Independent(tfd.Deterministic(happened), 1, name="event")
                else:
                    causes = self._cause_log_prob, self._draw_cause
                    yield _Given([end[..., None], *z], shape[0], *causes, name="event")

        return tfd.JointDistributionCoroutine(nodes)

    def observations(self) -> dict[str, Array]:
        """Return the cohort's values of the observed nodes."""
        if self._model.events is None:
            return {"measurements": self._values}
        subjects = self._panel.subjects
        end, event = self._encoding.years(subjects.end), subjects.event.astype(float)
        return {"measurements": self._values, "end": end, "event": event}

    def _population(
        self, subtype: tf.Tensor | None = None
    ) -> Generator[Any, Any, Sequence[tf.Tensor]]:
        """Yield the population's variables in the user's units, and return the projections.

        An onset or a slope is the subject's own, with what their subtype adds to it.
        """
        likelihood, order = self._likelihood, self._encoding.user_order
        delay: Any = 0.0
        pace: Any = 1.0
        if self._model.subtypes is not None and subtype is not None:
            moves = self._model.subtypes.moves(likelihood.p, subtype[..., None])
            delay, pace = (tf.cast(move[..., 0], tf.float64) for move in moves)
            pace = pace[..., 0]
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
                step = step / self._speed[:, None]
                zero = self._clock_zero + delay * step
            elif one.unit == "per year":
                step = step * pace * self._speed
            loc, scale = (tf.cast(part, tf.float64) for part in (one.law.loc, one.law.scale))
            if by_marker:  # a steady marker makes no use of it
                scale = tf.where(self._model.worsening, scale, 1)
            if isinstance(one.law, tfd.LogNormal):
                arguments = [loc + tf.math.log(step), scale]
            else:
                arguments = [zero + step * loc, abs(step) * scale]
            if by_marker:
                arguments = [tf.gather(part, order, axis=-1) for part in arguments]
            law = tfd.Independent(type(one.law)(*arguments), 1 + len(one.axes), name=one.name)
            value = yield law if law.batch_shape.rank or subtype is not None else _Root(law)
            value = tf.gather(value, np.argsort(order), axis=-1) if by_marker else value
            value = tf.cast((value - zero) / step, tf.float32)

    def _steady(self, z: Sequence[tf.Tensor], n: int) -> Generator[Any, Any, Sequence[tf.Tensor]]:
        """Yield the latents of the markers that do not worsen, and return all the projections."""
        worsening = self._model.worsening
        steady = [k for k in self._encoding.user_order if not worsening[k]]
        zeros = np.zeros((self._panel.n_subjects, len(steady), n))
        latents = yield _Root(tfd.Independent(tfd.Normal(zeros, 1), 3, name="steady"))
        places = np.eye(len(worsening), dtype=np.float32)[steady]
        own = tf.unstack(tf.cast(latents, tf.float32), axis=-1)
        return [*(tf.where(worsening, a, b @ places) for a, b in zip(z, own, strict=False)), *z[n:]]

    def _laws(self, resilient: tf.Tensor, z: Sequence[tf.Tensor]) -> Any:
        """Yield each family, its cells, their law, and any law if resilient with where it holds."""
        likelihood, families = self._likelihood, self._model.families
        spared = likelihood.observed(z, True) if self._model.resilience else [None] * len(families)
        holds = (at.take(resilient) > 0 for at in likelihood.occasions)
        return zip(families, self._cells, likelihood.observed(z), spared, holds, strict=True)

    def _scales(self, cells: Array) -> Array:
        """Return the centre, scale and shift (NaN if linear) of some cells, each a column."""
        table = np.array([(s.centre, s.scale, s.shift) for s in self._encoding.markers], float)
        return np.asarray(table.T[:, self.marker[cells], None])

    @cached_property
    def _censoring(self) -> tuple[Array, Array]:
        """The ``[2, cell, 1]`` edges beyond which a cell is censored, and what it then reads."""
        scales, panel = self._encoding.markers, self._panel
        edges = np.array([scale.edges for scale in scales], np.float32)[self.marker].T
        reads = np.array([s.marker.limits[:: s.marker.sign] for s in scales])[self.marker].T
        if panel.side is not None:
            for cells, members in zip(self._cells, panel.members, strict=True):
                for end, side in enumerate([-1, 1]):
                    own = panel.side[members] == side
                    edges[end, cells[own]] = panel.value[members[own]]
                    reads[end, cells[own]] = self._values[cells[own]]
        return edges[..., None], reads[..., None]

    def _levels(self, cells: Array) -> Array:
        """Return the ``[cell, 1, rank]`` levels of cells held as ranks, padded with NaN."""
        table = pd.DataFrame([scale.levels or () for scale in self._encoding.markers], dtype=float)
        return np.asarray(table.to_numpy()[self.marker[cells], None])

    def _measurements_log_prob(self, values: tf.Tensor, resilient: tf.Tensor, *z: Any) -> Any:
        total = 0
        for family, cells, law, spared, holds in self._laws(resilient, z):
            own, side = tf.gather(values, cells), None
            if family.continuous:
                centre, scale, shift = self._scales(cells)
                logged, (low, high) = ~np.isnan(shift), self._censoring[0][:, cells]
                logs = tf.math.log(tf.maximum(tf.where(logged, own + shift, 1), 1e-300))
                scaled = tf.cast((tf.where(logged, logs, own) - centre) / scale, tf.float32)
                side = tf.cast(scaled >= high, tf.float32) - tf.cast(scaled <= low, tf.float32)
                scaled = tf.clip_by_value(scaled, low, high)
                jacobian = tf.where(side == 0, -np.log(np.abs(scale)) - logs, 0)
            else:
                matches = own[..., None] == self._levels(cells)
                scaled = tf.cast(tf.argmax(matches, axis=-1), tf.float32)
                jacobian = tf.math.log(tf.cast(tf.reduce_any(matches, axis=-1), tf.float64))
            terms = law.log_prob(scaled, side)
            if spared is not None:
                terms = tf.where(holds, spared.log_prob(scaled, side), terms)
            total += tf.reduce_sum(tf.cast(terms, tf.float64) + jacobian, axis=0)
        return total

    def _draw_measurements(self, recorded: bool, seed: Any, resilient: tf.Tensor, *z: Any) -> Any:
        parts, seeds = [], iter(tfp.random.split_seed(seed, 2 * len(self._cells)))
        for family, cells, law, spared, holds in self._laws(resilient, z):
            shape = [len(cells), resilient.shape[-1]]
            drawn = law.sample(shape, next(seeds), recorded)
            if spared is not None:
                drawn = tf.where(holds, spared.sample(shape, next(seeds), recorded), drawn)
            if family.continuous:
                centre, scale, shift = self._scales(cells)
                values = centre + scale * tf.cast(drawn, tf.float64)
                values = tf.where(np.isnan(shift), values, tf.exp(tf.minimum(values, 300)) - shift)
                if recorded:
                    (low, high), (best, worst) = (part[:, cells] for part in self._censoring)
                    values = tf.where(drawn <= low, best, tf.where(drawn >= high, worst, values))
                parts.append(values)
            else:
                ranks = tf.cast(drawn, tf.int32)
                parts.append(tf.gather(self._levels(cells)[:, 0], ranks, batch_dims=1))
        return tf.gather(tf.concat(parts, 0), np.argsort(np.concatenate(self._cells)))

    def _hazards(self, z: Sequence[tf.Tensor], end: tf.Tensor) -> list[tf.Tensor]:
        """Return the log chance of lasting until ``end``, and each cause's log hazard a year."""
        start, age = (
            tf.cast((years - self._encoding.age_centre) / self._encoding.age_scale, tf.float32)
            for years in (self._entry, end)
        )
        each, at_end = (tf.cast(x, tf.float64) for x in self._likelihood.hazards(z, start, age))
        return [-tf.reduce_sum(each, axis=1), at_end - np.log(self._encoding.age_scale)]

    def _cause_logits(self, end: tf.Tensor, z: Sequence[tf.Tensor]) -> tf.Tensor:
        """Return the ``[subject, node, 1 + cause]`` log odds of no event, and of each cause."""
        happened = (end[:, 0] < self._cut_off - _MOMENT)[..., None]
        causes = tf.transpose(self._hazards(z, end[:, 0])[1], [0, 2, 1])
        none = tf.where(happened, np.float64(-np.inf), 0)
        return tf.concat([none, tf.where(happened, causes, -np.inf)], axis=-1)

    def _cause_log_prob(self, event: tf.Tensor, end: tf.Tensor, *z: tf.Tensor) -> tf.Tensor:
        logs = tf.nn.log_softmax(self._cause_logits(end, z))
        return tf.reduce_sum(tf.gather(logs, tf.cast(event, tf.int32), batch_dims=2), axis=0)

    def _draw_cause(self, seed: Any, end: tf.Tensor, *z: tf.Tensor) -> tf.Tensor:
        return tfd.Categorical(self._cause_logits(end, z), dtype=tf.float64).sample(seed=seed)

    def _end_log_prob(self, end: tf.Tensor, *z: tf.Tensor) -> tf.Tensor:
        lasting, log_hazards = self._hazards(z, end)
        event = end < self._cut_off - _MOMENT
        terms = lasting + tf.where(event, tf.reduce_logsumexp(log_hazards, axis=1), 0)
        possible = (end > self._entry - _MOMENT) & (end < self._cut_off + _MOMENT)
        return tf.reduce_sum(tf.where(possible, terms, -np.inf), axis=0)

    def _draw_end(self, seed: Any, *z: tf.Tensor) -> tf.Tensor:
        """Return where the chance of lasting falls to a uniform draw, by Newton's method."""
        shape = [self._panel.n_subjects, z[0].shape[-1]]
        target = tf.math.log(tf.random.stateless_uniform(shape, seed, dtype=tf.float64))
        low, high, end = self._entry, self._cut_off, self._cut_off + 0 * target
        for _ in range(_NEWTON_STEPS):
            lasting, log_hazards = self._hazards(z, end)
            low, high = tf.where(lasting > target, end, low), tf.where(lasting > target, high, end)
            # In the log of the cumulative hazard, which is straighter than the hazard itself.
            hazard = tf.reduce_sum(tf.exp(log_hazards), axis=1)
            guess = end + tf.math.log(target / lasting) * -lasting / hazard
            end = tf.where((guess >= low) & (guess <= high), guess, (low + high) / 2)
        return end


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

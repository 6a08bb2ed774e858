"""Subtypes: a mixture over any population, in which each class has its own onsets and pace."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import tensorflow as tf
from scipy import special

from diseasecourse.inference.panel import Array
from diseasecourse.parts.part import COVARIATE, MARKER, Origin, Parameter, Part, Values, effect
from diseasecourse.parts.populations import Population, Traits
from diseasecourse.parts.subjects import Predictors

SUBTYPE = ("subtype",)
_AXIS = {"subtype_onset": -1, "subtype_pace": -1, "subtype_odds": -1, "subtype_effect": -2}


@dataclass(frozen=True)
class Subtypes(Part):
    """Each subtype moves every onset and multiplies the rates. Covariates predict who has which.

    Only the differences between subtypes count, so the population describes their plain average,
    and no subtype is the prior's favourite.
    """

    n: int
    population: Population

    def axes(self) -> Mapping[str, Sequence[int]]:
        """Return the subtypes, which are numbered from the commonest."""
        return {"subtype": range(1, self.n + 1)}

    def parameters(self) -> list[Parameter]:
        """Return the moves of the onsets and of the log pace, and the log odds of membership."""

        def onset(p: Values, origin: Origin) -> Array:
            return self.typical(p, origin.covariates)[0]

        def pace(p: Values, origin: Origin) -> Array:
            return np.asarray(np.exp(_centred(p.subtype_pace)))

        def share(p: Values, origin: Origin) -> Array:
            odds = p.subtype_odds + p.subtype_effect @ origin.covariates
            return np.asarray(special.softmax(odds, axis=-1))

        def against_first(p: Values, origin: Origin) -> Array:
            return np.asarray(p.subtype_effect - p.subtype_effect[:, :1])

        first = np.arange(self.n) == 0
        return [
            effect(
                "subtype_onset",
                MARKER + SUBTYPE,
                1.0,
                redundant=first,
                label="onset",
                unit="age",
                shown=onset,
                reference="means",
            ),
            effect("subtype_pace", SUBTYPE, 0.4, redundant=first, shown=pace),
            effect(
                "subtype_odds",
                SUBTYPE,
                1.5,
                redundant=first,
                label="subtype_share",
                shown=share,
                reference="means",
            ),
            effect(
                "subtype_effect",
                SUBTYPE + COVARIATE,
                0.7,
                redundant=first[:, None],
                shown=against_first,
                role="subtype",
            ),
        ]

    def log_chances(self, p: Values, x: Predictors) -> tf.Tensor:
        """Return the ``[subject, subtype]`` log chance of each, before anything is measured."""
        return tf.nn.log_softmax(p.subtype_odds + x.times(p.subtype_effect))

    def moves(self, p: Values, indicators: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the delay of onsets and the pace, for ``[subject, subtype, node]`` indicators."""
        weights = indicators - 1 / self.n
        return p.subtype_onset @ weights, tf.exp(p.subtype_pace[:, None] @ weights)

    def moved(self, p: Values, traits: Traits, indicators: tf.Tensor) -> Traits:
        """Return the traits of subjects who have these subtypes."""
        delay, pace = self.moves(p, indicators)
        return traits._replace(onset=traits.onset + delay, rate=traits.rate * pace)

    def typical(self, p: Values, x: Array) -> tuple[Array, Array]:
        """Return the population's typical onsets and rates, with a last axis for the subtype."""
        onset, rate = self.population.typical(p, x)
        pace = np.exp(_centred(p.subtype_pace))[:, None]
        return onset[..., None] + _centred(p.subtype_onset), rate[..., None] * pace

    def canonical(self, p: Values) -> dict[str, Array]:
        """Return the parameters with the subtypes in falling order of size, at mean covariates."""
        order = np.argsort(-p.subtype_odds, kind="stable")
        return {name: getattr(p, name).take(order, axis) for name, axis in _AXIS.items()}


def _centred(values: Array) -> Array:
    return np.asarray(values - values.mean(axis=-1, keepdims=True))

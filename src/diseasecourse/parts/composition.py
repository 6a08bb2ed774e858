"""A model made concrete for a set of markers: its parts, and the one likelihood that they give."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import tensorflow as tf

from diseasecourse.inference.batches import as_tensors
from diseasecourse.inference.integrand import Sizes, copies_of
from diseasecourse.inference.panel import Array, Batch, Panel
from diseasecourse.parts.clocks import Clock
from diseasecourse.parts.curves import Curve
from diseasecourse.parts.events import Hazard
from diseasecourse.parts.families import Family
from diseasecourse.parts.layout import Layout
from diseasecourse.parts.levels import Level
from diseasecourse.parts.likelihood import Likelihood
from diseasecourse.parts.observation import Mistakes
from diseasecourse.parts.part import MARKER, Parameter, Part, Role, Values
from diseasecourse.parts.populations import Population
from diseasecourse.parts.probe import probe
from diseasecourse.parts.resilience import Resilience
from diseasecourse.parts.steady import Steady
from diseasecourse.parts.subtypes import Subtypes
from diseasecourse.parts.treatment import Treatment


@dataclass(frozen=True, eq=False)
class Composition:
    """The parts of a model. It is what the engine knows as an integrand.

    Attributes:
        by_marker: Each marker's family.
        acting: For some roles, whether each covariate has that role. By default all have.
    """

    n_covariates: int
    population: Population
    clock: Clock
    curve: Curve
    level: Level
    by_marker: Sequence[Family]
    resilience: Resilience | None = None
    events: Hazard | None = None
    steady: Steady | None = None
    mistakes: Mistakes | None = None
    subtypes: Subtypes | None = None
    treatment: Treatment | None = None
    acting: Mapping[Role, Array] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._identity  # noqa: B018 - declares the parameters now, and not inside a compiled function

    @cached_property
    def families(self) -> list[Family]:
        """The different families."""
        return [self.by_marker[first] for first in np.unique(self.family, return_index=True)[1]]

    @cached_property
    def family(self) -> Array:
        """Each marker's index in :attr:`families`."""
        keys = [(type(one), repr(vars(one)), one.is_plain or id(one)) for one in self.by_marker]
        return np.array([list(dict.fromkeys(keys)).index(key) for key in keys])

    @cached_property
    def continuous(self) -> Array:
        """Whether each marker has a level."""
        return np.array([family.continuous for family in self.by_marker])

    @cached_property
    def worsening(self) -> Array:
        """Whether each marker follows the curve."""
        return ~np.array(self.steady.markers if self.steady else [False] * len(self.by_marker))

    def _parts(self) -> Iterator[tuple[Part, Array | bool]]:
        """Yield the parts in the order of a summary, each with the markers that it is for."""
        families = [(family, self.family == index) for index, family in enumerate(self.families)]
        for part in (
            self.population,
            self.subtypes,
            self.clock,
            self.treatment,
            self.curve,
            self.resilience,
        ):
            if part is not None:
                yield part, self.worsening | (part is self.treatment)
        yield from (pair for pair in families if not pair[0].continuous)
        yield self.level, self.continuous & self.worsening
        if self.steady is not None:
            yield self.steady, ~self.worsening
        yield from (pair for pair in families if pair[0].continuous)
        if self.events is not None:
            yield self.events, True
        if self.mistakes is not None:
            yield self.mistakes, self.continuous

    @cached_property
    def declared(self) -> Mapping[int, Sequence[Parameter]]:
        """Each part's parameters, by its ``id``."""
        return {id(part): part.parameters() for part, _ in self._parts()}

    @cached_property
    def layout(self) -> Layout:
        """All the parameters, as one vector."""
        axes: dict[str, Sequence[Any]] = {
            "marker": range(len(self.by_marker)),
            "covariate": range(self.n_covariates),
        }
        parameters = []
        for part, markers in self._parts():
            axes |= part.axes()
            for one in self.declared[id(part)]:
                applies = np.reshape(markers, (-1,) + (1,) * (len(one.axes) - 1))
                own = replace(one, where=one.where & applies) if one.axes[:1] == MARKER else one
                if one.role and one.role in self.acting:
                    own = replace(own, where=own.where & self.acting[one.role])
                parameters.append(own)
        return Layout(parameters, axes)

    @property
    def measuring(self) -> Array:
        """Which of the globals say how a marker is measured, and not when it changes."""
        parts = [self.level, *self.families]
        names = {one.name: True for part in parts for one in self.declared[id(part)]}
        return self.layout.flatten(names, default=False)

    def canonical(self, theta: Array) -> Array:
        """Return the agreed one among the globals that give the same likelihood."""
        p = self.layout.values(theta)
        relabelled = self.subtypes.canonical(p) if self.subtypes else {}
        return self.layout.changed(theta, **self.population.canonical(p), **relabelled)

    def typical(self, p: Values, x: Array) -> tuple[Array, Array]:
        """Return ``[draw, marker, subtype]`` onsets and rates at the covariates x."""
        if self.subtypes:
            onset, rate = self.subtypes.typical(p, x)
        else:
            onset, rate = (part[..., None] for part in self.population.typical(p, x))
        return onset, np.broadcast_to(rate, onset.shape)

    def redundant(self, theta: Array, *, with_prior: bool) -> Array:
        """Return the entries of canonical globals that can be held fixed with nothing lost."""
        masks = self.population.pinned(self.layout.values(theta))
        if not with_prior:
            masks |= {
                one.name: one.redundant for one in self.layout.parameters if np.any(one.redundant)
            }
        return self.layout.flatten(masks, default=False)

    def at(self, theta: Array, batch: Batch) -> Likelihood:
        """Return the likelihood of a batch at the globals ``theta``."""
        batch = as_tensors(batch)
        return self.likelihood(copies_of(theta, batch), batch)

    # As the engine sees it

    @cached_property
    def sizes(self) -> Sizes:
        """The numbers of latents and projections."""
        sizes = self.population.sizes(len(self.by_marker))
        return self.steady.sizes(sizes) if self.steady else sizes

    @property
    def n_classes(self) -> int:
        """The number of subtypes."""
        return self.subtypes.n if self.subtypes else 1

    def supposing(self, panel: Panel, indicators: Array) -> Panel:
        """Return each subject once for each ``[supposition, subtype]`` row of indicators."""
        copies = panel.take(np.arange(panel.n_subjects).repeat(len(indicators)))
        subtype = np.tile(np.float32(indicators), (panel.n_subjects, 1))
        return replace(copies, subjects=copies.subjects._replace(subtype=subtype))

    @property
    def coupled(self) -> bool:
        """Whether there is a hazard, which depends on all of a subject's markers at once."""
        return self.events is not None

    @property
    def published_blocks(self) -> Array:
        """A label for each latent. The published surrogate is independent between labels."""
        return self.population.published_blocks(self.sizes.n_latents)

    @property
    def first_change(self) -> float:
        """The most by which the first step from a rough start may change any global."""
        return self.population.first_change

    @property
    def roughness(self) -> float:
        """The nats a subject that make one nat in a cohort whose sampling error equals the bias."""
        return 1 / self.population.bias.matters_from

    def simplified(self, theta: Array) -> Array | None:
        """Return the globals with no chance of a mistake."""
        if self.mistakes is None:
            return None
        return np.where(self.layout.mask("wild"), 0, theta)

    def likelihood(self, copies: tf.Tensor, batch: Batch) -> Likelihood:
        """Return the likelihood of a batch, given a copy of the globals for each subject."""
        return Likelihood(self, self.layout.tensors(copies), batch)

    @cached_property
    def _identity(self) -> tuple:
        parts = (part.identity() for part, _ in self._parts())
        # A user's part may read more than its settings, so what it computes counts too.
        computed = np.array(probe(self, self.layout.flatten({}, default=0.3))).tobytes()
        return self.n_covariates, tuple(self.family), computed, *parts

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Composition) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

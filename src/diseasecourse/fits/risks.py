"""The chance that each cause is the first to strike, from a subject's latest measurement on."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from diseasecourse.cohort import Cohort
from diseasecourse.fits.backtests import landmarks
from diseasecourse.fits.scoring import Scorer
from diseasecourse.inference.batches import Batches
from diseasecourse.inference.integrand import Latents, project
from diseasecourse.inference.integrator import Nodes, compiled
from diseasecourse.inference.panel import Array, Panel
from diseasecourse.parts.composition import Composition
from diseasecourse.parts.likelihood import Likelihood

_STEP = 0.5  # years, within which the causes' hazards are taken to keep in proportion
_MOST_STEPS = 24  # from one horizon to the next
_FEW_STEPS, _ROUNDS = 3, 6  # enough for a sum over many subjects
_HOPELESS = 0.1  # odds of lasting a step: no one subject counts for more than these imply


def undiagnosed(panel: Panel) -> Panel:
    """Return the panel in which nobody has had a diagnosis by their latest measurement."""
    return replace(panel, subjects=panel.subjects._replace(undiagnosed=np.ones(panel.n_subjects)))


def cumulative_incidence(scorer: Scorer, panel: Panel, years: Array) -> Array:
    """Return ``[subject, horizon, cause]`` risks for subjects who have had no event so far.

    The horizons, in ``years``, rise.
    """
    panel = undiagnosed(panel)
    nodes, gaps = scorer.posterior(panel)[1], np.diff(years, prepend=0)
    n_steps = np.clip(np.ceil(gaps / _STEP), 1, _MOST_STEPS).astype(int)
    steps = np.repeat(gaps / n_steps, n_steps) / scorer.encoding.age_scale
    struck = [risks for risks, _ in _stepped(nodes.weights, _hazards(scorer, panel, nodes, steps))]
    return np.cumsum(struck, axis=0)[n_steps.cumsum() - 1].swapaxes(0, 1).clip(0, 1)


def hazard_shift(scorer: Scorer, cohort: Cohort) -> Array:
    """Return what to add to each cause's log hazard, so that risks come true in training.

    A fit matches the number of events given each subject's whole record. A risk is given only the
    first visits, and comes out too low or too high if the model misjudges where those lead. The
    shift matches the events that followed such visits, as far as their gap is beyond chance.
    """
    table = cohort.follow_up
    assert scorer.model.events is not None and table is not None
    encoding, causes = scorer.encoding, 1 + np.arange(len(scorer.model.events.causes))
    ends, events = encoding.ages(table["end"]), encoding.outcome.coded(table)
    cases = []
    for history in landmarks(cohort, encoding):
        panel, who = undiagnosed(scorer.panel(history)), cohort.locate(history.subject_ids)
        for rows in scorer.blocks(np.arange(panel.n_subjects)):
            some, own = panel.take(rows), who[rows]
            nodes, followed = (
                scorer.posterior(some)[1],
                np.maximum(ends[own] - some.subjects.end, 0),
            )
            horizon = np.minimum(followed, encoding.longest / 2 / encoding.age_scale)
            hazards = list(_hazards(scorer, some, nodes, [horizon / _FEW_STEPS] * _FEW_STEPS))
            struck = (events[own] * (followed == horizon))[:, None] == causes
            cases.append((own, struck, nodes.weights, hazards))
    shift = np.zeros(len(causes))
    if not cases:
        return shift
    who, struck = (np.concatenate([case[index] for case in cases]) for index in (0, 1))
    for _ in range(_ROUNDS):
        expected = np.concatenate([_expected(*case[2:], np.exp(shift)) for case in cases])
        shift += np.log((struck.sum(axis=0) + 1) / (expected.sum(axis=0) + 1))
    misses = pd.DataFrame(struck - expected).groupby(who).sum().to_numpy()
    variance = ((misses**2).sum(axis=0) + 1) / (expected.sum(axis=0) + 1) ** 2
    return np.asarray(shift * np.maximum(1 - variance / (shift**2 + 1e-12), 0))


def _hazards(scorer: Scorer, panel: Panel, nodes: Nodes, steps: Iterable[Any]) -> Iterator[Array]:
    """Yield ``[subject, cause, node]`` cumulative hazards for each step on from the last visit."""
    batches, age = Batches(panel, nodes.weights.shape[-1]), panel.subjects.end.astype(float)
    for step in steps:
        start, age = age, age + step
        arguments = [start, age, *nodes.latents]
        yield batches.map(_cumulative_hazards(scorer.model), [scorer.theta], arguments)[0]


def _stepped(weights: Array, hazards: Iterable[Array]) -> Iterator[tuple[Array, Array]]:
    """Yield each cause's chance of striking in a step, and the chance of no event by its end."""
    free = weights.astype(float)
    for each in hazards:
        hazard = each.sum(axis=1, keepdims=True, dtype=float)
        struck = free * -np.expm1(-hazard)
        free = free - struck
        yield (struck * each / np.maximum(hazard, 1e-30)).sum(axis=-1), free.sum(axis=-1)


def _expected(weights: Array, hazards: Iterable[Array], factors: Array) -> Array:
    """Return ``[subject, cause]`` cumulative hazards with the latents integrated out."""
    total = 0.0
    for struck, free in _stepped(weights, (each * factors[:, None] for each in hazards)):
        either = struck.sum(axis=1, keepdims=True) + 1e-30
        total += struck / either * np.log1p(either / np.maximum(free, either * _HOPELESS))
    return np.asarray(total)


@compiled
def _cumulative_hazards(model: Composition, likelihood: Likelihood, *arguments: Any) -> list:
    start, end, *latents = arguments
    z = project(likelihood, Latents(*latents))
    return [likelihood.hazards(z, start[:, None], end[:, None])[0]]

"""The chance that each cause is the first to strike, from a subject's latest measurement on."""

from dataclasses import replace
from typing import Any

import numpy as np

from diseasecourse.fits.scoring import Scorer
from diseasecourse.inference.batches import Batches
from diseasecourse.inference.integrand import Latents, project
from diseasecourse.inference.integrator import compiled
from diseasecourse.inference.panel import Array, Panel
from diseasecourse.parts.composition import Composition
from diseasecourse.parts.likelihood import Likelihood

_STEP = 0.5  # years, within which the causes' hazards are taken to keep in proportion
_MOST_STEPS = 24  # from one horizon to the next


def cumulative_incidence(scorer: Scorer, panel: Panel, years: Array) -> Array:
    """Return ``[subject, horizon, cause]`` risks for subjects who have had no event so far.

    ``years`` is ``[subject, horizon]``, and rises along each row.
    """
    subjects = panel.subjects._replace(undiagnosed=np.ones(panel.n_subjects))
    panel = replace(panel, subjects=subjects)
    nodes, kernel = scorer.posterior(panel)[1], _cumulative_hazards(scorer.model)
    batches, free = Batches(panel, nodes.weights.shape[-1]), nodes.weights.astype(float)
    age, total, risks = subjects.end.astype(float), 0.0, []
    for gap in np.diff(years, prepend=0).T:
        n_steps = int(np.clip(np.ceil(gap.max() / _STEP), 1, _MOST_STEPS))
        for _ in range(n_steps):
            start, age = age, age + gap / n_steps / scorer.encoding.age_scale
            (each,) = batches.map(kernel, [scorer.theta], [start, age, *nodes.latents])
            hazard = each.sum(axis=1, keepdims=True, dtype=float)
            struck = free * -np.expm1(-hazard)
            total += (struck * each / np.maximum(hazard, 1e-30)).sum(axis=-1)
            free = free - struck
        risks.append(np.clip(total, 0, 1))
    return np.stack(risks, axis=1)


@compiled
def _cumulative_hazards(model: Composition, likelihood: Likelihood, *arguments: Any) -> list:
    start, end, *latents = arguments
    z = project(likelihood, Latents(*latents))
    return [likelihood.hazards(z, start[:, None], end[:, None])[0]]

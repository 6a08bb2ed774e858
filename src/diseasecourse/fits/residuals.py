"""Quantile residuals, which are standard normal for every kind of marker if the model is right.

A subject's best-fitting curve bends towards their own noise, so residuals from it are too small,
most of all in short records. One random draw from the posterior does not: if the model is right,
it could have been the subject's true curve.
"""

import numpy as np
from scipy import special

from diseasecourse.fits.scoring import Scorer
from diseasecourse.inference.integrand import project
from diseasecourse.inference.panel import Array, Panel

_LEAST = 1e-6  # a smaller tail is lost in single precision


def quantile_residuals(scorer: Scorer, panel: Panel, rng: np.random.Generator) -> Array:
    """Return ``[2, cell]``: the drawn curve's progress, and the residual from it, worse upwards."""
    blocks = scorer.blocks(np.unique(panel.subject))
    return np.hstack([np.empty((2, 0)), *(_of(scorer, panel.take(rows), rng) for rows in blocks)])


def _of(scorer: Scorer, panel: Panel, rng: np.random.Generator) -> Array:
    model, nodes = scorer.model, scorer.nodes(panel)
    likelihood, n = model.at(scorer.theta, panel.batch()), model.sizes.n_projections
    shape = (panel.n_subjects, model.sizes.n_markers, nodes.weights.shape[-1])
    picks = nodes.picks(rng.random((shape[0], 1 + shape[1], 1)))
    z = project(likelihood, nodes.latents)
    chance, *drawn = (
        np.take_along_axis(np.broadcast_to(part, shape), picks, -1)
        for part in (nodes.resilient, *z[:n])
    )
    drawn += [np.take_along_axis(np.asarray(subtype), picks[:, :1], -1) for subtype in z[n:]]
    spared = (rng.random(chance.shape) < chance)[panel.subject, panel.marker, 0]
    found = np.empty((3, len(panel.value)))
    for resilient in [False, True] if model.resilience else [False]:
        laws = likelihood.laws(drawn, resilient)
        for index, (cells, law) in enumerate(zip(panel.members, laws, strict=True)):
            value, side = likelihood.records[index]
            high = np.asarray(law.cdf(value))
            low = high if model.families[index].continuous else np.asarray(law.cdf(value - 1))
            if side is not None:
                low, high = np.where(side < 0, 0, low), np.where(side > 0, 1, high)
            progress = likelihood.course(drawn, likelihood.occasions[index], resilient).progress
            own = spared[cells] == resilient
            found[:, cells[own]] = np.array([progress, low, high])[:, own, 0]
    progress, low, high = found
    share = low + rng.random(len(low)) * (high - low)  # a level or a limit covers a range of shares
    return np.array([progress, special.ndtri(np.clip(share, _LEAST, 1 - _LEAST))])

"""Estimating resilience from subjects' true posteriors, after a fit to their Gaussian surrogates.

A series that never leaves health rules out an early onset, and a Gaussian cannot help reaching
into what is ruled out. Resilience forgives it there, so the ELBO prefers more resilience than the
likelihood does: about 1% of subjects, where a marker turns late and almost nobody is resilient.
"""

from dataclasses import replace

import numpy as np
from scipy import optimize, special

from diseasecourse.fits.predictive import Posterior
from diseasecourse.fits.scoring import Scorer
from diseasecourse.inference.importance import ImportanceSampling
from diseasecourse.inference.mixture import in_each_class, merged, of_copies
from diseasecourse.inference.panel import Array, Panel, take_rows
from diseasecourse.inference.prior import Prior
from diseasecourse.inference.surrogate import Surrogate
from diseasecourse.parts.layout import Layout, unflatten

_DRAWS = 256
_SETS = 8  # of draws, since one set's error would be the same for everyone


def entries(layout: Layout) -> Array:
    """Return which of the globals describe resilience."""
    return layout.flatten({"resilience": True, "resilience_effect": True}, default=False)


def chances(scorer: Scorer, panel: Panel, q: Surrogate) -> Array:
    """Return each ``[subject, marker]`` series' chance of being resilient, by weighting ``q``."""
    model, theta = scorer.model, scorer.theta
    found = np.empty((panel.n_subjects, model.sizes.n_markers))
    for turn in range(_SETS):
        for rows in scorer.blocks(np.arange(turn, panel.n_subjects, _SETS)):
            some, own = panel.take(rows), take_rows(q, rows)
            sampler = ImportanceSampling(model, in_each_class(model, some), _DRAWS)
            weighted = sampler.weighted(theta, of_copies(own) if model.subtypes else own, turn)
            nodes = merged(model.n_classes, *weighted)[1]
            found[rows] = Posterior.of(model, theta, some, nodes).resilience
    return found


def reestimated(layout: Layout, theta: Array, prior: Prior, x: Array, chance: Array) -> Array:
    """Return the globals with the most probable resilience, and the others as they were.

    A series' posterior odds of resilience, over its prior odds, are a likelihood ratio that does
    not depend on its marker's resilience. So that marker's likelihood is known at any other value.

    Args:
        layout: Of ``theta``.
        theta: The globals.
        prior: Theirs.
        x: The ``[subject, covariate]`` values.
        chance: The result of :func:`chances` at ``theta``.
    """
    prior = replace(prior, free=prior.free & entries(layout))

    def log_odds(theta: Array) -> Array:
        p = unflatten(theta, layout.shapes)
        return np.asarray(p["resilience"] + x @ p["resilience_effect"].T)

    log_ratio = special.logit(np.clip(chance, 1e-12, 1 - 1e-12)) - log_odds(theta)

    def loss(step: Array) -> tuple[float, Array]:
        trial = prior.moved(theta, step)
        odds = log_odds(trial)
        value = np.sum(np.logaddexp(0, odds + log_ratio) - np.logaddexp(0, odds))
        pull = special.expit(odds + log_ratio) - special.expit(odds)
        slope = layout.flatten({"resilience": pull.sum(0), "resilience_effect": pull.T @ x}, 0)
        return -value - prior.log_density(trial), -slope[prior.free] - prior.gradient(trial)

    best = optimize.minimize(loss, np.zeros(prior.free.sum()), jac=True, method="L-BFGS-B")
    return prior.moved(theta, best.x)

"""How far a fit's approximate posteriors lie from the exact ones. This module loads TensorFlow."""

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from scipy import special

from diseasecourse.cohort import Cohort
from diseasecourse.evaluation.sampler import Chains, lived_on, refuse_subtypes
from diseasecourse.fits.fit import Fit
from diseasecourse.fits.forecasts import Forecasts
from diseasecourse.fits.predictive import Posterior, Predictive
from diseasecourse.inference.estimator import Estimator
from diseasecourse.inference.integrand import Latents, log_likelihood, project
from diseasecourse.inference.integrator import Nodes
from diseasecourse.inference.panel import Array, take_rows

_BLOCK = 16  # subjects whose draws are held at once


def importance_check(fit: Fit, cohort: Cohort, *, seed: int, draws: int = 2500) -> pd.DataFrame:
    """Return how well each subject's (rows) Gaussian surrogate q covers their posterior.

    Columns, all from the ratios p(y, z) / q(z) at draws z from q: ``elbo``, the mean of their
    logarithms; ``log_likelihood``, the logarithm of their mean; ``gap``, the difference in nats;
    and ``pareto_k``, the shape of their upper tail. Above about 0.7, q misses so much that the
    likelihood and the gap are likely to be too low.
    """
    refuse_subtypes(fit)
    model, rng = fit.composition, np.random.default_rng(seed)
    panel = fit.encoding.panel(cohort, model.family)
    surrogate = Estimator(model, fit.method, False).elbo(panel).surrogate(fit.theta)[1]
    ratios = np.empty((panel.n_subjects, draws))
    for start in range(0, panel.n_subjects, _BLOCK):
        rows = np.arange(start, min(start + _BLOCK, panel.n_subjects))
        mean, scale = take_rows(surrogate, rows).dense()
        noise = rng.standard_normal((*mean.shape, draws))
        latents = mean[..., None] + scale @ noise
        prior_over_q = (noise**2 - latents**2).sum(axis=1) / 2 + np.linalg.slogdet(scale)[1][
            :, None
        ]
        at = np.moveaxis(latents, -1, 0).astype(np.float32)
        ratios[rows] = (
            log_likelihood(model, fit.theta, panel.batch(rows), at).numpy().T + prior_over_q
        )
    elbo, evidence = ratios.mean(axis=1), special.logsumexp(ratios, axis=1) - np.log(draws)
    k = pareto_k(ratios)
    columns = {"elbo": elbo, "log_likelihood": evidence, "gap": evidence - elbo, "pareto_k": k}
    return pd.DataFrame(columns, cohort.subject_ids)


def pareto_k(log_ratios: Array) -> Array:
    """Return the tail shape of each row of ``[row, draw]`` ratios, or −∞ where all are equal."""
    uneven, k = np.ptp(log_ratios, axis=1) > 1e-3, np.full(len(log_ratios), -np.inf)
    if uneven.any():  # psislw is written for cross-validation, and negates what it is given
        k[uneven] = array_stats.psislw(-log_ratios[uneven])[1]
    return k


def against_nuts(fit: Fit, cohort: Cohort, chains: Chains, years: float = 5) -> pd.DataFrame:
    """Return each approximation's errors, by method, quantity, subject and marker.

    The ``method`` is "Gaussian" or "refined". The ``quantity`` is the subject's "onset", or the
    "forecast" of a measurement some ``years`` after their last. ``shift`` is the error in its
    mean, and ``spread`` its standard deviation, both in units of the standard deviation by NUTS.

    With a hazard, both quantities are for a subject who is alive then, and ``alive`` is the chance
    of that by the refined posterior. Draw the chains with ``lasting=years``, or else even NUTS's
    answer rests on a few draws where that chance is small.
    """
    model, theta, moments, alive = fit.composition, fit.theta, {}, np.ones(cohort.n_subjects)
    panel = fit.encoding.panel(cohort, model.family)
    ages = panel.subjects.end + years / fit.encoding.age_scale
    posteriors = {
        name: Estimator(model, fit.method, refine).integrator(panel).posterior(theta)[1]
        for name, refine in (("Gaussian", False), ("refined", True))
    }
    shared, own = map(np.asarray, Latents.from_draws(np.float32(chains.latents), model.sizes))
    posteriors["NUTS"] = Nodes(shared, own, np.ones_like(shared[:, :1]) / shared.shape[-1])
    likelihood = model.at(theta, panel.batch())
    for method, nodes in posteriors.items():
        known = lived_on(fit, cohort, chains.lasting) if method == "NUTS" else panel
        posterior = Posterior.of(model, theta, panel, nodes)
        predictive = Predictive(model, theta, known.subjects, posterior, ages)
        onsets = likelihood.onsets(project(likelihood, nodes.latents)).numpy()
        mean = (predictive.weights * onsets).sum(axis=-1)
        sd = np.sqrt((predictive.weights * (onsets - mean[..., None]) ** 2).sum(axis=-1))
        forecast = Forecasts(predictive, fit.encoding).summaries(0.9)
        moments[method] = np.array([[mean, forecast[..., 0]], [sd, forecast[..., 3]]])
        if method == "refined" and model.events is not None:
            alive = predictive.survival()
    exact_mean, exact_sd = moments.pop("NUTS")
    means, sds = np.swapaxes(list(moments.values()), 0, 1)  # [method, quantity, subject, marker]
    index = pd.MultiIndex.from_product(
        [list(moments), ["onset", "forecast"], cohort.subject_ids, fit.encoding.names],
        names=["method", "quantity", "subject", "marker"],
    )
    errors = {"shift": (means - exact_mean) / exact_sd, "spread": sds / exact_sd}
    errors["alive"] = np.broadcast_to(alive[:, None], sds.shape)
    return pd.DataFrame({name: e.ravel() for name, e in errors.items()}, index).reset_index()

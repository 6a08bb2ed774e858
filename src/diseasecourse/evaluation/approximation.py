"""How far a fit's approximate posteriors lie from the exact ones. This module loads TensorFlow."""

from dataclasses import replace

import numpy as np
import pandas as pd
import tensorflow as tf
from arviz_stats.base import array_stats
from scipy import special

from diseasecourse.cohort import Cohort
from diseasecourse.evaluation.sampler import Chains
from diseasecourse.fits.fit import Fit
from diseasecourse.fits.forecasts import Forecasts
from diseasecourse.inference.engine import Estimator
from diseasecourse.inference.likelihood import projections
from diseasecourse.inference.panel import Array, Panel
from diseasecourse.inference.predictive import Predictive
from diseasecourse.inference.rule import WeightedNodes, likelihood_of
from diseasecourse.inference.structure import copies_of


def importance_check(fit: Fit, cohort: Cohort, *, seed: int, draws: int = 2500) -> pd.DataFrame:
    """Return how well each subject's (rows) Gaussian surrogate q covers their posterior.

    Columns, all from the ratios p(y, z) / q(z) at draws z from q: ``elbo``, the mean of their
    logarithms; ``log_likelihood``, the logarithm of their mean; ``gap``, the difference in nats;
    and ``pareto_k``, the shape of their upper tail. Above about 0.7, q misses so much that the
    likelihood and the gap are likely to be too low.
    """
    panel, rng = _panel(fit, cohort), np.random.default_rng(seed)
    q = Estimator(fit.structure, fit.method, False).surrogate(fit.theta, panel)[1]
    ratios = np.empty((panel.n_subjects, draws))
    for start in range(0, panel.n_subjects, _BLOCK):
        rows = np.arange(start, min(start + _BLOCK, panel.n_subjects))
        noise = rng.standard_normal((*q.mean[rows].shape, draws))
        latents = q.mean[rows, :, None] + q.scale[rows] @ noise
        log_volume = np.linalg.slogdet(q.scale[rows])[1][:, None]
        prior_over_q = (noise**2 - latents**2).sum(axis=1) / 2 + log_volume
        ratios[rows] = _at_latents(fit, panel.take(rows), latents)[0] + prior_over_q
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


def posterior_nodes(fit: Fit, cohort: Cohort, chains: Chains) -> dict[str, WeightedNodes]:
    """Return the subjects' posteriors by each method: "Gaussian", "refined" and "NUTS"."""
    panel, estimator = _panel(fit, cohort), Estimator(fit.structure, fit.method, False)
    nodes = {
        name: replace(estimator, refine=refine).posterior(fit.theta, panel)[1]
        for name, refine in (("Gaussian", False), ("refined", True))
    }
    latents = np.moveaxis(np.concatenate(chains.latents), 0, -1)
    resilient = _at_latents(fit, panel, latents)[1]
    weights = np.full_like(resilient, 1 / latents.shape[-1])
    return nodes | {"NUTS": WeightedNodes(latents, weights, resilient)}


def against_nuts(fit: Fit, cohort: Cohort, chains: Chains, years: float = 5) -> pd.DataFrame:
    """Return each approximation's errors, by method, quantity, subject and marker.

    The ``method`` is "Gaussian" or "refined". The ``quantity`` is the subject's "onset", or the
    "forecast" of a measurement some ``years`` after their last. ``shift`` is the error in its
    mean, and ``spread`` its standard deviation, both in units of the standard deviation by NUTS.

    A model with a hazard forecasts a subject who is still alive. ``alive`` is the chance of that
    by NUTS, or 1 without a hazard. Where it is small, even NUTS's forecast rests on a few draws.
    """
    panel, moments, alive = _panel(fit, cohort), {}, np.ones(cohort.n_subjects)
    ages = panel.subjects.end + years / fit.encoding.age_scale
    for method, nodes in posterior_nodes(fit, cohort, chains).items():
        onsets = _at_latents(fit, panel, nodes.latents)[2]
        mean = (nodes.weights * onsets).sum(axis=-1)
        sd = np.sqrt((nodes.weights * (onsets - mean[..., None]) ** 2).sum(axis=-1))
        predictive = Predictive(fit.structure, fit.theta, panel.subjects, nodes, ages)
        forecast = Forecasts(predictive, fit.encoding, len(ages)).summaries(0.9)
        moments[method] = np.array([[mean, forecast[..., 0]], [sd, forecast[..., 3]]])
        if method == "NUTS" and fit.structure.has_hazard:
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


_BLOCK = 16  # subjects whose draws are held at once


def _panel(fit: Fit, cohort: Cohort) -> Panel:
    return fit.encoding.panel(cohort, fit.structure.family)


def _at_latents(fit: Fit, panel: Panel, latents: Array) -> tuple[Array, Array, Array]:
    """Return each subject's log likelihood, then each series' chance of resilience and onset."""
    structure, batch = fit.structure, panel.batch()
    copies = copies_of(tf.constant(fit.theta, tf.float32), batch.subjects)
    nodes = tf.constant(latents, tf.float32)
    by_series, resilient, lasted = likelihood_of(structure, copies, batch)(nodes)
    onsets = projections(structure.project(structure.named(copies), batch.subjects), nodes)[0]
    return by_series.numpy().sum(axis=1) + lasted.numpy(), resilient.numpy(), onsets.numpy()

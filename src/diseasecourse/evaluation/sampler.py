"""Subjects' posteriors by Markov chain Monte Carlo, as a reference for the approximations."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf
import tensorflow_probability as tfp
from arviz_stats.base import array_stats

from diseasecourse.cohort import Cohort
from diseasecourse.errors import DataError
from diseasecourse.fits.fit import Fit
from diseasecourse.fits.history import check_history
from diseasecourse.inference.estimator import Estimator
from diseasecourse.inference.integrand import log_likelihood
from diseasecourse.inference.panel import Panel
from diseasecourse.inference.sampled import pinned_density

_CANDIDATES = 64  # draws from the prior that each jump chooses among


@dataclass(frozen=True, eq=False)
class Chains:
    """Draws of every subject's latents, with the globals fixed.

    Attributes:
        latents: ``[chain, draw, subject, latent]``, on the scale where the prior is N(0, 1).
        divergent: ``[chain, draw]``: whether the step's trajectory broke down.
        subject_ids: The subjects.
        lasting: The years after their last measurement for which they are given to stay alive.
    """

    latents: np.ndarray
    divergent: np.ndarray
    subject_ids: pd.Index
    lasting: float = 0

    def convergence(self) -> pd.DataFrame:
        """Return each subject's worst ``r_hat`` and smallest bulk ``ess``, over its latents."""
        axes = {"chain_axis": 0, "draw_axis": 1}
        r_hat, ess = array_stats.rhat(self.latents, **axes), array_stats.ess(self.latents, **axes)
        return pd.DataFrame({"r_hat": r_hat.max(axis=1), "ess": ess.min(axis=1)}, self.subject_ids)


def nuts(
    fit: Fit, cohort: Cohort, *, seed: int, draws: int = 500, chains: int = 4, lasting: float = 0
) -> Chains:
    """Return draws from ``fit.posterior(cohort)`` by the No-U-Turn Sampler, with jumps.

    NUTS seldom leaves the mode that it starts in, and chains that all miss one agree with each
    other. So before each step, every subject may jump to one of some fresh draws from the prior.

    The sampler moves in coordinates where the Gaussian surrogate is standard normal. That only
    makes it quicker: the target is the exact posterior. Chains start twice as far apart as the
    surrogate's own draws, and first tune their step size for half as many steps as ``draws``.

    With ``lasting``, a model with a hazard is also told that each subject lives for that many more
    years. Weighting other draws by their chance of that would leave few that count for the sickest.
    """
    check_history(fit.encoding, cohort)
    refuse_subtypes(fit)
    panel = lived_on(fit, cohort, lasting)
    q = Estimator(fit.composition, fit.method, False).elbo(panel).surrogate(fit.theta)[1]
    mean, scale = (tf.constant(array, tf.float32) for array in q.dense())
    inverse, batch = tf.linalg.inv(scale), panel.batch()
    posterior = pinned_density(fit.composition, fit.theta, batch)
    likelihood = partial(log_likelihood, fit.composition, fit.theta, batch)

    def latents(white: tf.Tensor) -> tf.Tensor:
        return mean + tf.einsum("sij,...sj->...si", scale, white)

    def log_density(white: tf.Tensor) -> tf.Tensor:
        return posterior.unnormalized_log_prob(latents=latents(white))

    kernel = tfp.mcmc.DualAveragingStepSizeAdaptation(
        tfp.mcmc.NoUTurnSampler(log_density, step_size=0.05, max_tree_depth=7),
        num_adaptation_steps=int(0.4 * draws),
        target_accept_prob=0.9,
    )

    @tf.function(jit_compile=True, autograph=False)
    def sample(start: tf.Tensor, key: tf.Tensor) -> Any:
        # Warming up within the one loop, and discarding afterwards, halves the compilation.
        def step(index: tf.Tensor, state: Any, results: Any, path: Any, broke: Any) -> Any:
            seeds = tfp.random.split_seed(tf.random.experimental.stateless_fold_in(key, index))
            landed = _jump(likelihood, latents(state), seeds[0])
            state = tf.einsum("sij,...sj->...si", inverse, landed - mean)
            value, gradient = tfp.math.value_and_gradient(log_density, state)
            here = {"target_log_prob": value, "grads_target_log_prob": [gradient]}
            results = results._replace(inner_results=results.inner_results._replace(**here))
            state, results = kernel.one_step(state, results, seed=seeds[1])
            broke = broke.write(index, results.inner_results.has_divergence)
            return index + 1, state, results, path.write(index, state), broke

        n = draws + draws // 2
        kept = tf.TensorArray(tf.float32, n), tf.TensorArray(tf.bool, n)
        first = (0, start, kernel.bootstrap_results(start), *kept)
        *_, path, broke = tf.while_loop(lambda index, *_: index < n, step, first)
        return latents(path.stack()[-draws:]), broke.stack()[-draws:]

    rng = np.random.default_rng(seed)
    start = tf.constant(2 * rng.standard_normal((chains, *mean.shape)), tf.float32)
    found, divergent = sample(start, tf.constant(rng.integers(2**31, size=2), tf.int32))
    return Chains(found.numpy().swapaxes(0, 1), divergent.numpy().T, cohort.subject_ids, lasting)


def refuse_subtypes(fit: Fit) -> None:
    """Refuse a fit whose surrogate is a mixture, and not one Gaussian."""
    if fit.composition.subtypes:
        raise DataError("This checks one Gaussian surrogate, so give it a fit with n_subtypes=1.")


def lived_on(fit: Fit, cohort: Cohort, years: float) -> Panel:
    """Return the cohort's panel, with everyone alive some years after their last measurement."""
    panel = fit.encoding.panel(cohort, fit.composition.family)
    end = panel.subjects.end + years / fit.encoding.age_scale
    return replace(panel, subjects=panel.subjects._replace(end=end))


def _jump(likelihood: Callable[..., tf.Tensor], latents: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
    """Return ``[chain, subject, latent]`` latents, each either as it was or drawn from the prior.

    The choice among the candidates is in proportion to their likelihood. As the present state is
    one of them, that leaves the posterior unchanged.
    """
    drawing, choosing = tfp.random.split_seed(seed)
    fresh = tf.random.stateless_normal([_CANDIDATES, *latents.shape], drawing)
    candidates = tf.concat([latents[None], fresh], axis=0)
    logits = tf.transpose(likelihood(candidates), [1, 2, 0])
    chosen = tfp.distributions.OneHotCategorical(logits, dtype=tf.float32).sample(seed=choosing)
    return tf.einsum("ncsl,csn->csl", candidates, chosen)

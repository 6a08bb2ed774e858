"""The way into the engine, and the one place where integrators are chosen."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from diseasecourse.inference import sandwich
from diseasecourse.inference.diagnostics import Diagnostics, Trace
from diseasecourse.inference.elbo import Elbo
from diseasecourse.inference.importance import ImportanceSampling
from diseasecourse.inference.integrand import Integrand
from diseasecourse.inference.integrator import Integrator, Objective
from diseasecourse.inference.nested import NestedQuadrature
from diseasecourse.inference.panel import Array, Panel
from diseasecourse.inference.prior import Prior
from diseasecourse.inference.sampled import STEPS_PER_ROUND, fit_sampled
from diseasecourse.inference.stages import Stages

Method = Literal["quadrature", "monte_carlo"]


@dataclass(frozen=True)
class Estimator:
    """A way to estimate a model's globals, and then each subject's latents.

    ==========================================  ===========================  ===================
    Case                                        Trains on                    Scores by
    ==========================================  ===========================  ===================
    ``"monte_carlo"``                           the sampled ELBO             the ELBO
    not refined                                 the ELBO                     the ELBO
    one shared latent, and one for each marker  the ELBO, then nested grids  nested grids
    any other                                   the ELBO                     importance sampling
    ==========================================  ===========================  ===================

    Importance sampling never trains, because the optimiser learns to exploit its fixed draws.

    Attributes:
        n_draws: How many nodes importance sampling gives each subject.
    """

    integrand: Integrand
    method: Method
    refine: bool
    n_draws: int = 1024

    @property
    def _on_grids(self) -> bool:
        sizes = self.integrand.sizes
        return self.refine and sizes.n_shared == sizes.n_own == 1

    def elbo(self, panel: Panel, resolution: int = 2) -> Elbo:
        """Return the ELBO over this estimator's family of surrogates."""
        return Elbo(self.integrand, panel, resolution, published=self.method == "monte_carlo")

    def integrator(self, panel: Panel) -> Integrator:
        """Return what scores subjects."""
        if self._on_grids:
            return NestedQuadrature(self.integrand, panel, fine=True)
        if self.refine:
            return ImportanceSampling(self.integrand, panel, self.n_draws)
        return self.elbo(panel)

    def _objectives(self) -> list[Callable[[Panel], Objective]]:
        elbo = partial(self.elbo, resolution=1)
        return [elbo, partial(NestedQuadrature, self.integrand)] if self._on_grids else [elbo]

    def fit(
        self,
        panel: Panel,
        prior: Prior,
        start: Array,
        *,
        seed: int,
        step_size: float,
        max_iterations: int,
    ) -> tuple[Array, Diagnostics]:
        """Return the globals reached from one start, and how the optimisation went."""
        trace = Trace()
        with trace.bar:
            if self.method == "quadrature":
                first = self.integrand.first_change
                return Stages(
                    self._objectives(), panel, prior, start, first, max_iterations, trace
                ).run()
            theta, converged = fit_sampled(
                self.integrand,
                panel,
                prior,
                start,
                seed=seed,
                step_size=step_size,
                max_iterations=max_iterations,
                record=trace.record,
            )
        values, seconds = np.array(trace.values), np.array(trace.seconds)
        final = float(values[-STEPS_PER_ROUND:].mean()) if len(values) else -np.inf
        return theta, Diagnostics(converged, values, seconds, len(values), final, np.nan)

    def covariance(self, theta: Array, panel: Panel, prior: Prior, held: Array) -> Array:
        """Return the sampling covariance of the globals that :meth:`fit` found, with some held."""
        objective: Objective
        if self._on_grids:  # coarse ones that find the optimum can still misjudge its curvature
            objective = NestedQuadrature(self.integrand, panel, fine=True).frozen()
            centre = objective.evaluate(theta, None, 0)
        else:
            objective = self.elbo(panel, resolution=1)
            centre = objective.evaluate(theta, self.elbo(panel).surrogate(theta)[1], 1e-7)
            for _ in range(10):
                centre = objective.evaluate(theta, centre.state, 1e-7)
        return sandwich.covariance(
            objective, prior, theta, centre, held, with_prior=self.method == "quadrature"
        )

"""The way into the engine, and the one place where integrators are chosen."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from diseasecourse.inference import sandwich
from diseasecourse.inference.diagnostics import Diagnostics, Trace
from diseasecourse.inference.elbo import Elbo
from diseasecourse.inference.importance import ImportanceSampling
from diseasecourse.inference.integrand import Integrand
from diseasecourse.inference.integrator import Integrator, Objective
from diseasecourse.inference.mixture import in_each_class, summed
from diseasecourse.inference.nested import NestedQuadrature
from diseasecourse.inference.optimiser import maximise
from diseasecourse.inference.panel import Array, Panel
from diseasecourse.inference.prior import Prior
from diseasecourse.inference.sampled import STEPS_PER_ROUND, SampledAscent
from diseasecourse.inference.stages import Stages

Method = Literal["quadrature", "monte_carlo"]

_ROUGHLY, _ROUGH_STEPS = 0.005, 25  # nats a subject that a short climb may leave, and its length


class Start(NamedTuple):
    """Where a climb begins."""

    theta: Array
    seed: int  # of the sampled ELBO's draws
    step_size: float  # Adam's first, on the sampled ELBO
    trapping: Array | None  # for a random start; :class:`Stages` explains it


class Result(NamedTuple):
    """Where one start led."""

    theta: Array
    diagnostics: Diagnostics
    scores: Array | None  # [subject, entry] gradients there, which the sampled ELBO does not give
    state: Any = None  # nor this: what the objective learnt of each subject


@dataclass(frozen=True)
class Estimator:
    """A way to estimate a model's globals, and then each subject's latents.

    ===========================================  ===========================  ===================
    Case                                         Trains on                    Scores by
    ===========================================  ===========================  ===================
    ``"monte_carlo"``                            the sampled ELBO             the ELBO
    not refined                                  the ELBO                     the ELBO
    a shared rate, and an onset for each marker  nested grids                 nested grids
    any other                                    the ELBO                     importance sampling
    ===========================================  ===========================  ===================

    Importance sampling never trains, because the optimiser learns to exploit its fixed draws.

    Attributes:
        n_draws: How many nodes importance sampling gives each subject.
    """

    integrand: Integrand
    method: Method
    refine: bool
    n_draws: int = 1024

    @property
    def on_grids(self) -> bool:
        """Whether it trains and scores on nested grids."""
        sizes = self.integrand.sizes
        return self.refine and sizes.n_shared == sizes.n_own == 1 < sizes.n_projections

    def elbo(self, panel: Panel, resolution: int = 2) -> Elbo:
        """Return the ELBO over this estimator's family of surrogates, of each class apart."""
        copies = in_each_class(self.integrand, panel)
        return Elbo(self.integrand, copies, resolution, published=self.method == "monte_carlo")

    def integrator(self, panel: Panel) -> Integrator:
        """Return what scores subjects."""
        if not self.refine:
            return summed(self.integrand, self.elbo(panel))
        model, copies = self.integrand, in_each_class(self.integrand, panel)
        if self.on_grids:
            return summed(model, NestedQuadrature(model, copies, fine=True))
        return summed(model, ImportanceSampling(model, copies, self.n_draws))

    def objective(self, panel: Panel) -> Objective:
        """Return what the default method trains on."""
        return summed(self.integrand, self.unsummed(in_each_class(self.integrand, panel)))

    def unsummed(self, copies: Panel) -> Objective:
        """Return the same for a panel whose classes, if there are any, are supposed."""
        return (NestedQuadrature if self.on_grids else Elbo)(self.integrand, copies)

    def climber(self, panel: Panel, prior: Prior, max_iterations: int) -> Callable[[Start], Result]:
        """Return what fits the globals from a start. All of its calls share what it compiles."""
        sampled = self.method == "monte_carlo"
        ascent = SampledAscent(self.integrand, panel, prior) if sampled else None

        def climb(start: Start) -> Result:
            trace, scores, state = Trace(), None, None
            with trace.bar:
                if ascent is None:
                    best, error = Stages(
                        self.objective,
                        panel,
                        prior,
                        start.theta,
                        self.integrand.first_change,
                        max_iterations,
                        trace,
                        start.trapping,
                        self.integrand.roughness,
                    ).run()
                    theta, converged, there = best.theta, best.converged, best.evaluation
                    scores, state = there.scores, there.state
                    final = float(there.values.sum(dtype=float))
                    if not trace.values:
                        trace.record(final)
                else:
                    theta, converged = ascent.fit(
                        start.theta,
                        seed=start.seed,
                        step_size=start.step_size,
                        max_iterations=max_iterations,
                        record=trace.record,
                    )
                    last_round = trace.values[-STEPS_PER_ROUND:] or [-np.inf]
                    final, error = float(np.mean(last_round)), np.nan
            values, seconds = np.array(trace.values), np.array(trace.seconds)
            on_elbo = 0 if self.on_grids else len(values)
            diagnostics = Diagnostics(converged, values, seconds, on_elbo, final, error)
            return Result(theta, diagnostics, scores, state)

        return climb

    def peak(self, theta: Array, panel: Panel, prior: Prior, moving: Array) -> Array:
        """Return the globals at which the training objective peaks, if only some of them move."""
        objective, prior = self.objective(panel), replace(prior, free=prior.free & moving)
        return maximise(
            objective, prior, theta, None, tolerance=1e-3, least_gain=1e-2, max_iterations=50
        ).theta

    def roughly(self, theta: Array, panel: Panel, prior: Prior) -> tuple[float, Array]:
        """Return the height and the globals that a short climb reaches, to compare starts by."""
        slack = _ROUGHLY * panel.n_subjects
        theta, found, _ = maximise(
            self.objective(panel),
            prior,
            theta,
            None,
            tolerance=slack,
            least_gain=5 * slack,
            max_iterations=_ROUGH_STEPS,
            first_change=self.integrand.first_change,
        )
        height = found.values.sum(dtype=float) + prior.log_density(theta)
        return float(np.nan_to_num(height, nan=-np.inf)), theta

    def covariance(self, theta: Array, panel: Panel, prior: Prior, held: Array) -> Array:
        """Return the sampling covariance of the fitted globals, with some held."""
        model = self.integrand
        if self.on_grids:  # grids that find the optimum can still misjudge its curvature
            grids = NestedQuadrature(model, in_each_class(model, panel))
            objective = summed(model, grids.for_curvature(theta))
            centre = objective.evaluate(theta, None, 0)
        else:
            objective = summed(model, self.elbo(panel, resolution=1))
            centre = summed(model, self.elbo(panel)).evaluate(theta, None, 1e-4)
            for _ in range(11):
                centre = objective.evaluate(theta, centre.state, 1e-7)
        return sandwich.covariance(
            objective, prior, theta, centre, held, with_prior=self.method == "quadrature"
        )

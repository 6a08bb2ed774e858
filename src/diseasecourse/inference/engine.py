"""From a structure and a panel to global parameters, and from those to each subject's posterior."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from diseasecourse.inference.ascent import Ascent
from diseasecourse.inference.calibration import calibrate
from diseasecourse.inference.diagnostics import Diagnostics, Trace
from diseasecourse.inference.elbo import Elbo, Surrogate
from diseasecourse.inference.importance import ImportanceSampling, SurrogateDraws
from diseasecourse.inference.nested import NestedQuadrature
from diseasecourse.inference.optimiser import Evaluation, Objective
from diseasecourse.inference.panel import Array, Panel
from diseasecourse.inference.prior import Prior
from diseasecourse.inference.rule import WeightedNodes
from diseasecourse.inference.sampled import STEPS_PER_ROUND, fit_sampled
from diseasecourse.inference.structure import Structure

Method = Literal["quadrature", "monte_carlo"]

SCORING_DRAWS = 1024
SURROGATE_DRAWS = 256


@dataclass(frozen=True)
class Estimator:
    """A way to integrate out the latents, used alike for training and for new subjects."""

    structure: Structure
    method: Method
    refine: bool

    @property
    def _nested(self) -> bool:
        return self.refine and self.structure.refinement == "nested"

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
                ascent = Ascent(self.structure, panel, prior, self._nested, max_iterations, trace)
                theta, diagnostics = ascent.run(start)
            else:
                theta, converged = fit_sampled(
                    self.structure,
                    panel,
                    prior,
                    start,
                    seed=seed,
                    step_size=step_size,
                    max_iterations=max_iterations,
                    record=trace.record,
                )
                final = float(np.mean(trace.values[-STEPS_PER_ROUND:])) if trace.values else -np.inf
                values, seconds = np.array(trace.values), np.array(trace.seconds)
                diagnostics = Diagnostics(converged, values, seconds, len(values), final, np.nan)
        if self.structure.calibrated and np.isfinite(diagnostics.objective):
            theta = calibrate(
                self.structure,
                theta,
                panel,
                partial(self._nodes, theta),
                int(prior.free.sum()),
            )
        return theta, diagnostics

    def _nodes(self, theta: Array, panel: Panel) -> WeightedNodes:
        """Return posteriors from fewer draws, which is enough for an average over subjects."""
        return self.posterior(theta, panel, SURROGATE_DRAWS)[1]

    def elbo(self, panel: Panel, resolution: int = 2) -> Elbo:
        """Return the ELBO over this estimator's family of surrogates."""
        blocks = self.structure.published_blocks if self.method == "monte_carlo" else None
        return Elbo(self.structure, panel, resolution, blocks)

    def surrogate(self, theta: Array, panel: Panel) -> tuple[Array, Surrogate]:
        """Return each subject's ELBO and best surrogate, with the globals fixed."""
        result = self.elbo(panel).evaluate(theta, None, 1e-4)
        return result.values, result.state

    def objective(self, theta: Array, panel: Panel) -> tuple[Objective, Evaluation]:
        """Return the objective that training maximises, and its evaluation at ``theta``."""
        if not self._nested:
            elbo = self.elbo(panel, resolution=1)
            state = self.surrogate(theta, panel)[1]
            for _ in range(10):
                state = elbo.evaluate(theta, state, 1e-7).state
            return elbo, elbo.evaluate(theta, state, 1e-7)
        # Coarse grids that find the optimum well enough can still misjudge its curvature.
        nested = NestedQuadrature(self.structure, panel, fine=True)
        centre = nested.evaluate(theta, None, 0)
        nested.adaptive = False
        return nested, centre

    def posterior(
        self, theta: Array, panel: Panel, n_draws: int = SCORING_DRAWS
    ) -> tuple[Array, WeightedNodes]:
        """Return each subject's objective, and posterior as weighted nodes."""
        if not self.refine:
            values, q = self.surrogate(theta, panel)
            return values, SurrogateDraws(self.structure, panel, SURROGATE_DRAWS).nodes(theta, q)
        if self._nested:
            return NestedQuadrature(self.structure, panel, fine=True).posterior(theta)
        return ImportanceSampling(self.structure, panel, n_draws).posterior(theta)

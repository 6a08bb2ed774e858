"""The stages of the default fit: up the ELBO, then up the marginal likelihood itself."""

from dataclasses import dataclass, replace

import numpy as np

from diseasecourse.inference.diagnostics import Diagnostics, Trace
from diseasecourse.inference.elbo import Elbo
from diseasecourse.inference.nested import NestedQuadrature
from diseasecourse.inference.optimiser import Objective, Optimum, maximise
from diseasecourse.inference.panel import Array, Panel
from diseasecourse.inference.prior import Prior
from diseasecourse.inference.structure import Structure


@dataclass(frozen=True)
class Ascent:
    """One deterministic fit from one start.

    A large cohort's start comes from a rehearsal on a sample of its subjects. The rehearsal's
    steps are cheap and climb another objective, so the trace has their time but not their values.
    """

    structure: Structure
    panel: Panel
    prior: Prior
    refine: bool
    max_iterations: int
    trace: Trace

    def run(self, start: Array) -> tuple[Array, Diagnostics]:
        """Return the globals at the optimum, and how the ascent went."""
        start = self._warmed(start)
        refined_from = len(self.trace.values)
        best, error = self._refine(start) if self.refine else self._resolve(start)
        final = float(best.evaluation.values.sum(dtype=float))
        if not self.trace.values:
            self.trace.record(final)
        values, seconds = np.array(self.trace.values), np.array(self.trace.seconds)
        refined_from = refined_from if self.refine else len(values)
        return best.theta, Diagnostics(best.converged, values, seconds, refined_from, final, error)

    def _warmed(self, start: Array) -> Array:
        """Return a better start for the last stage: a sample's optimum, or else the ELBO's."""
        every = self._sampling_interval()
        if every > 1:
            rehearsal = replace(
                self,
                panel=self.panel.take(np.arange(0, self.panel.n_subjects, every)),
                max_iterations=min(_REHEARSAL_STEPS, self.max_iterations),
                trace=Trace(),
            )
            rule = NestedQuadrature if self.refine else Elbo
            with rehearsal.trace.bar:
                objective = rule(self.structure, rehearsal.panel)
                return rehearsal._climb(objective, rehearsal._warmed(start), None, _NEARLY).theta
        if self.refine:
            return self._climb(Elbo(self.structure, self.panel), start, None, _HANDOVER).theta
        return start

    def _sampling_interval(self) -> int:
        """Return n, to rehearse on every n-th subject; or 1 if that would save little."""
        n_free = int(self.prior.free.sum())
        every = self.panel.n_subjects // max(_SAMPLE, 3 * n_free)
        if len(self.panel.value) >= _LARGE:
            return min(max(every, 4, len(self.panel.value) // _LARGE), 10)
        worthwhile = 10 if n_free < 50 else 4  # few parameters take few steps anyway
        return min(every, 10) if every >= worthwhile else 1

    def _resolve(self, start: Array) -> tuple[Optimum, float]:
        """Climb the ELBO, and again with twice the nodes while doubling them changes it."""
        elbo = Elbo(self.structure, self.panel)
        best = self._climb(elbo, start, None)
        error = _error(elbo, best)
        while abs(error) > _COARSE * len(self.panel.value) and elbo.can_double and best.converged:
            elbo.resolution *= 2
            best = self._climb(elbo, best.theta, best.evaluation.state)
            error = _error(elbo, best)
        return best, error

    def _refine(self, start: Array) -> tuple[Optimum, float]:
        nested = NestedQuadrature(self.structure, self.panel)
        best = self._climb(nested, start, None, _NEARLY)
        if nested.too_coarse(best.theta, best.evaluation):
            nested = NestedQuadrature(self.structure, self.panel, fine=True)
            best = self._climb(nested, best.theta, None, _NEARLY)
        nested.adaptive = False
        best = self._climb(nested, best.theta, best.evaluation.state)
        return best, _error(nested, best)

    def _climb(
        self, objective: Objective, theta: Array, state: object, slack: float = 0
    ) -> Optimum:
        """Climb until the optimum is reached, or is within ``slack`` nats a subject."""
        tolerance = max(
            0.002 + 1e-4 * self.prior.free.sum(), min(slack * self.panel.n_subjects, 1e4 * slack)
        )
        return maximise(
            objective,
            self.prior,
            theta,
            state,
            tolerance=tolerance,
            crawl=max(5 * tolerance, _CRAWL * len(self.panel.value), 0.01 * self.prior.free.sum()),
            max_iterations=self.max_iterations - len(self.trace.values),
            record=self.trace.record,
        )


_HANDOVER = 0.02  # nats a subject: close enough, where a better objective follows
_NEARLY = 0.001
_LARGE = 300_000  # cells
_SAMPLE = 400  # subjects, at the least
_REHEARSAL_STEPS = 50
_CRAWL = 3e-5  # nats a cell in ten steps
_COARSE = 5e-4  # nats a cell


def _error(objective: Objective, best: Optimum) -> float:
    finer = objective.recheck(best.theta, best.evaluation.state)
    return float(np.sum(finer - best.evaluation.values, dtype=float))

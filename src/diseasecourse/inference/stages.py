"""The stages of the default fit: a start from a sample, a climb, and more nodes if need be."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from diseasecourse.inference.diagnostics import Trace
from diseasecourse.inference.integrator import Objective
from diseasecourse.inference.optimiser import Optimum, maximise
from diseasecourse.inference.panel import Array, Panel
from diseasecourse.inference.prior import Prior
from diseasecourse.inference.starts import keep_better

_NEARLY = 0.001  # nats a subject: close enough, where a better objective follows
_ROUGHLY = 0.02
_ROUNDS, _ROUND_STEPS = 8, 20
_LARGE = 300_000  # cells
_SAMPLE = 400  # subjects, at the least
_SAMPLE_STEPS = 50
_LEAST_GAIN = 3e-5  # nats a cell in ten steps


@dataclass(frozen=True)
class Stages:
    """One deterministic fit from one start.

    A large cohort's start comes from a fit to a sample of its subjects. Those steps are cheap and
    climb another objective, so the trace has their time but not their values.

    Attributes:
        objective: Makes what is to be climbed, from a panel.
        trapping: For a random start, the entries that may be caught in a poor optimum.
        roughness: The nats a subject that are not worth ten more steps.
    """

    objective: Callable[[Panel], Objective]
    panel: Panel
    prior: Prior
    start: Array
    first_change: float
    max_iterations: int
    trace: Trace
    trapping: Array | None = None
    roughness: float = 0.0

    def run(self) -> tuple[Optimum, float]:
        """Return the optimum, and by how much twice the nodes would change its value."""
        best, errors = self._converged(self.objective(self.panel), self._warmed())
        return best, float(errors.sum(dtype=float))

    def _warmed(self) -> Array:
        """Return a sample's optimum, if that is worth finding, and otherwise the start."""
        every = self._sampling_interval()
        if every == 1:
            return self.start if self.trapping is None else self._tamed(self.trapping)
        wild = self.trapping is not None
        sample = replace(
            self,
            panel=self.panel.take(np.arange(0, self.panel.n_subjects, every)),
            max_iterations=self.max_iterations if wild else min(_SAMPLE_STEPS, self.max_iterations),
            trace=Trace(),
        )
        with sample.trace.bar:
            return sample._climb(
                self.objective(sample.panel), sample._warmed(), None, _NEARLY
            ).theta

    def _tamed(self, trapping: Array) -> Array:
        """Return a point near the optimum, from a random start.

        While the onsets are far out, a marker's healthy level can slide to where its impaired one
        belongs, and stay there. So once they have settled, the levels get a second start.
        """
        first = self._in_rounds(self.start)
        if len(self.trace.values) >= self.max_iterations:
            return first.theta
        second = self._in_rounds(np.where(trapping, self.prior.start, first.theta))
        heights = [
            one.evaluation.values.sum(dtype=float) + self.prior.log_density(one.theta)
            for one in (first, second)
        ]
        return second.theta if heights[1] > heights[0] else first.theta

    def _in_rounds(self, theta: Array) -> Optimum:
        """Climb in rounds, each forgetting the curvature and surrogates that were learnt afar."""
        objective = self.objective(self.panel)
        for _ in range(_ROUNDS):
            limit = min(len(self.trace.values) + _ROUND_STEPS, self.max_iterations)
            best = replace(self, max_iterations=limit)._climb(objective, theta, None, _ROUGHLY)
            if best.converged or best.theta is theta:
                break
            theta = best.theta
        return best

    @property
    def _negligible(self) -> float:
        return self.roughness * self.panel.n_subjects

    def _sampling_interval(self) -> int:
        """Return n, to start from every n-th subject; or 1 if that would save little."""
        n_free = int(self.prior.free.sum())
        every = self.panel.n_subjects // max(_SAMPLE, 3 * n_free)
        if len(self.panel.value) >= _LARGE:
            return min(max(every, 4, len(self.panel.value) // _LARGE), 10)
        worthwhile = 10 if n_free < 50 else 4  # few parameters take few steps anyway
        return min(every, 10) if every >= worthwhile else 1

    def _converged(self, objective: Objective, start: Array) -> tuple[Optimum, Array]:
        """Climb, and again with more nodes while they change the objective. Return its errors."""
        still = objective.frozen()
        best = self._climb(objective, start, None, 0 if still is objective else _NEARLY)
        if best.converged and _restart_doubtful(objective, best) > max(1, self._negligible):
            state = best.evaluation.state
            best = self._climb(objective, best.theta, state, 0 if still is objective else _NEARLY)
        errors = objective.errors(best.theta, best.evaluation)
        if best.converged and (finer := objective.finer(errors)):
            return self._converged(finer, best.theta)
        if still is not objective:
            best = self._climb(still, best.theta, best.evaluation.state, 0)
            errors = still.errors(best.theta, best.evaluation)
        return best, errors

    def _climb(self, objective: Objective, theta: Array, state: object, slack: float) -> Optimum:
        """Climb until the optimum is reached, or is within ``slack`` nats a subject."""
        n_free = self.prior.free.sum()
        tolerance = max(0.002 + 1e-4 * n_free, slack * min(self.panel.n_subjects, 1e4))
        return maximise(
            objective,
            self.prior,
            theta,
            state,
            tolerance=tolerance,
            least_gain=max(
                5 * tolerance, _LEAST_GAIN * len(self.panel.value), 0.01 * n_free, self._negligible
            ),
            max_iterations=self.max_iterations - len(self.trace.values),
            record=self.trace.record,
            first_change=self.first_change if theta is self.start else np.inf,
        )


def _restart_doubtful(objective: Objective, best: Optimum) -> float:
    """Start afresh the subjects who have a cell explained away, and return the nats gained.

    They may have come to it while the globals were still poor.
    """
    simpler, scores = objective.integrand.simplified(best.theta), best.evaluation.scores
    rows = np.flatnonzero([] if simpler is None else scores @ (best.theta - simpler) > 0.5)
    if not len(rows):
        return 0.0
    again = objective.only(rows).evaluate(best.theta, None, 1e-3)
    ours, theirs = (((e.values, e.scores, *e.slope), e.state) for e in (best.evaluation, again))
    return keep_better(ours, rows, theirs)

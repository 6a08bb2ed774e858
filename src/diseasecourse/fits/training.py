"""Training a model on a cohort, from one start or several."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import product
from numbers import Real
from typing import Any

import numpy as np

from diseasecourse.cohort import Cohort, require_cohort
from diseasecourse.cohort.covariates import refuse_wild_covariates
from diseasecourse.errors import ConvergenceWarning, DataError, check_count
from diseasecourse.fits import resilience
from diseasecourse.fits.attempt import Attempt
from diseasecourse.fits.checks.identifiability import direction_checks, identifiability_checks
from diseasecourse.fits.checks.predictive import predictive_checks
from diseasecourse.fits.checks.record import Check
from diseasecourse.fits.checks.subtypes import subtype_checks
from diseasecourse.fits.checks.wild import wild_checks
from diseasecourse.fits.clock import age_looks_wrong, choose_clock
from diseasecourse.fits.correction import Correction
from diseasecourse.fits.encoding import ClockKind, Encoding
from diseasecourse.fits.fit import Fit, Preset
from diseasecourse.fits.partitions import subtype_start
from diseasecourse.fits.risks import hazard_shift
from diseasecourse.fits.scoring import Scorer
from diseasecourse.inference.diagnostics import Diagnostics
from diseasecourse.inference.estimator import Estimator, Method, Result, Start
from diseasecourse.inference.panel import Array
from diseasecourse.inference.prior import Prior
from diseasecourse.parts.composition import Composition
from diseasecourse.parts.probe import probe

_BACKTEST_DRAWS = 256  # fewer than for one subject, which is enough for an average over many
RESTART_JITTER = 0.3


class Training:
    """A model, and the cohort that scales its prior and is to train it."""

    def __init__(self, model: Preset, fit_class: type[Fit], cohort: Cohort, plain: bool) -> None:
        require_cohort(cohort)
        refuse_wild_covariates(cohort)
        self.model, self.fit_class, self.cohort = model, fit_class, cohort
        self.encoding = model.encode(cohort, plain=plain)
        self.parts = model.compose(self.encoding)
        self.panel = self.encoding.training_panel(
            cohort, self.parts.family, events=self.parts.coupled
        )
        self._sketch = self.encoding.sketch(self.panel)
        self.prior = self.parts.layout.prior(self._sketch)
        probe(self.parts, self.prior.start, check=True)

    def _variant(self, clock: ClockKind, symptomatic: bool) -> tuple[Encoding, Composition, Prior]:
        encoding = replace(self.encoding, clock=clock, symptomatic=symptomatic)
        if encoding == self.encoding:
            return self.encoding, self.parts, self.prior
        parts = self.model.compose(encoding)
        return encoding, parts, parts.layout.prior(self._sketch)

    def best(
        self,
        *,
        seed: int,
        method: Method,
        refine: bool | None,
        restarts: int,
        jitter: float,
        validation: Cohort | None,
        step_size: float | Sequence[float],
        max_iterations: int | None,
    ) -> Fit:
        """Return the best fit over starts and step sizes. ``Model.fit`` explains the arguments."""
        if method not in ("quadrature", "monte_carlo"):
            raise DataError(f"method must be 'quadrature' or 'monte_carlo', not {method!r}.")
        sampled = method == "monte_carlo"
        if sampled and refine:
            raise DataError("The published method has no refinement; leave out refine or method.")
        if sampled and self.parts.subtypes:
            raise DataError("The published method has no subtypes; leave out n_subtypes or method.")
        if max_iterations is None:
            max_iterations = 20_000 if sampled else 1_000
        sizes = np.atleast_1d(step_size).tolist()
        check_count("seed", seed, 0)
        check_count("restarts", restarts, 1)
        check_count("max_iterations", max_iterations, 1)
        if not sizes or not all(
            isinstance(size, Real) and 0 < float(size) < np.inf for size in sizes
        ):
            raise DataError(f"step_size must be positive, not {step_size!r}.")
        if not (isinstance(jitter, Real) and 0 <= jitter < np.inf):
            raise DataError(f"jitter must be a number from 0 up, not {jitter!r}.")
        if validation is not None and not len(self.encoding.panel(validation).value):
            raise DataError("The validation cohort has no measurements, so it can choose nothing.")

        refined, rng = not sampled if refine is None else refine, np.random.default_rng(seed)

        @cache
        def on(*choices: Any) -> tuple[Encoding, Composition, Prior, Callable[[Start], Result]]:
            encoding, parts, prior = self._variant(*choices)
            climb = Estimator(parts, method, refined).climber(self.panel, prior, max_iterations)
            return encoding, parts, prior, climb

        split: list[Array] = []

        def attempt(
            spread: float,
            size: float,
            clock: ClockKind,
            near: Attempt | None = None,
            symptomatic: bool = False,
        ) -> Attempt:
            encoding, parts, prior, climb = on(clock, symptomatic)
            theta = prior.jittered(rng, spread)
            if parts.subtypes and not spread:
                if not split:  # one search serves every clock
                    estimator = Estimator(parts, method, refined)
                    split.append(subtype_start(parts, estimator, prior, self.panel))
                theta = np.where(prior.free, split[0], theta)
            start = Start(
                np.where(prior.free, near.result.theta, theta) if near else theta,
                seed=int(rng.integers(2**31)),
                step_size=size,
                trapping=parts.measuring if spread and not near else None,
            )
            return Attempt(encoding, parts, prior, climb(start))

        attempts: list[Attempt] = []
        for number, size in product(range(restarts), sizes if sampled else sizes[:1]):
            start = partial(attempt, max(jitter, RESTART_JITTER) if number else jitter, size)
            if attempts:  # the first start has settled the model
                settled = attempts[0].encoding
                attempts.append(start(settled.clock, symptomatic=settled.symptomatic))
            else:
                attempts.append(self._settled(start))
        fits = [self._fit(one, method, refined) for one in attempts]
        merits = [
            result.diagnostics.objective + (0 if sampled else prior.log_density(result.theta))
            for *_, prior, result in attempts
        ]
        if validation is not None and len(fits) > 1:
            merits = [float(fit.log_likelihood(validation.trusting()).sum()) for fit in fits]
        if not np.isfinite(merits).any():
            raise DataError(
                "The likelihood is not finite at any start. Look for values that are wildly out of "
                "scale; with method='monte_carlo', try a smaller step_size."
            )

        best = fits[int(np.nanargmax(merits))]
        if not best.diagnostics.converged:
            warnings.warn(
                f"The fit had not converged after {best.diagnostics.iterations:,} steps. "
                "Raise max_iterations, add restarts, or fit a simpler model.",
                ConvergenceWarning,
                stacklevel=3,
            )
        imputed = int(self.cohort.covariate_values.isna().sum().sum())
        diagnostics = replace(best.diagnostics, restarts=tuple(merits), imputed=imputed)
        best, chosen = replace(best, diagnostics=diagnostics), attempts[fits.index(best)]
        if sampled:
            return best
        findings = self._checks(chosen, best)
        if refined and chosen.parts.resilience is not None:
            best = replace(best, theta=self._with_true_resilience(chosen, best))
        widening = Correction.widening(best.n_parameters, len(best.markers), best.n_subjects)
        return replace(best, findings=findings, correction=widening)

    def _settled(self, start: Callable[..., Attempt]) -> Attempt:
        """Return the fit with the clock, and any symptomatic effect, that the data call for."""
        if self.model.tests_clock and self.encoding.has_ages and self.encoding.clock == "age":
            hint = age_looks_wrong(self.encoding.sound(self.panel), self.parts.worsening)
            found = choose_clock(start, hint)
        else:
            found = start(self.encoding.clock)
        if found.parts.treatment and found.calls_for("symptomatic"):
            return start(found.encoding.clock, found, symptomatic=True)
        return found

    def _with_true_resilience(self, attempt: Attempt, fit: Fit) -> Array:
        _, parts, prior, result = attempt
        chance = resilience.chances(
            self._scorer(attempt, fit, result.theta), self.panel, result.state
        )
        x = self.panel.subjects.covariates
        return resilience.reestimated(parts.layout, fit.theta, prior, x, chance)

    @staticmethod
    def _scorer(attempt: Attempt, fit: Fit, theta: Array) -> Scorer:
        estimator = Estimator(attempt.parts, fit.method, fit.refined)
        return Scorer(attempt.encoding, attempt.parts, estimator, theta)

    def _checks(self, attempt: Attempt, fit: Fit) -> tuple[Check, ...]:
        theta, scores = attempt.result.theta, attempt.result.scores
        assert scores is not None
        scorer = self._scorer(attempt, fit, fit.theta)
        return (
            *direction_checks(attempt.encoding),
            *wild_checks(scorer, self.cohort, scores[np.unique(self.panel.subject)]),
            *predictive_checks(attempt.parts, theta, attempt.encoding, self.panel.measured()),
            *identifiability_checks(attempt, self.panel),
            *subtype_checks(attempt.parts, scorer.estimator, theta, self.panel),
        )

    def corrected(self, fit: Fit, *, markers: bool) -> Fit:
        """Return the fit with a correction of any risks and, if asked, of its other forecasts."""
        estimator = Estimator(fit.composition, fit.method, fit.refined, _BACKTEST_DRAWS)
        if fit.composition.events and not fit.encoding.plain:
            scorer = replace(fit._scorer, estimator=estimator)
            fit = replace(fit, hazard_shift=hazard_shift(scorer, self.cohort))
        if not markers:
            return fit
        source = replace(fit._forecaster, estimator=estimator).predictives
        alive, measured = Correction.learn(source, self.cohort, fit.encoding, fit.n_parameters)
        return replace(fit, correction=alive, measured_correction=measured)

    def draw(self, seed: int) -> Fit:
        """Return an untrained fit whose globals are drawn from the prior."""
        check_count("seed", seed, 0)
        theta = self.prior.sample(np.random.default_rng(seed))
        untrained = Diagnostics(False, np.zeros(0), np.zeros(0), 0, np.nan, np.nan)
        drawn = Attempt(self.encoding, self.parts, self.prior, Result(theta, untrained, None))
        return self._fit(drawn, "quadrature", refined=True)

    def _fit(self, attempt: Attempt, method: Method, refined: bool) -> Fit:
        encoding, parts, prior, result = attempt
        theta = parts.canonical(result.theta)
        counted = prior.free & ~parts.redundant(theta, with_prior=False)
        return self.fit_class(
            model=self.model,
            method=method,
            refined=refined,
            diagnostics=result.diagnostics,
            n_subjects=self.panel.n_subjects,
            n_parameters=int(counted.sum()),
            synthetic=self.cohort.synthetic,
            encoding=replace(encoding, from_entry=attempt.from_entry),
            theta=theta,
        )

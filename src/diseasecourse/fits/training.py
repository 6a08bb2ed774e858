"""Training a model on a cohort, from one start or several."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from numbers import Real

import numpy as np

from diseasecourse.cohort import Cohort
from diseasecourse.errors import ConvergenceWarning, DataError, check_count
from diseasecourse.fits.correction import Correction
from diseasecourse.fits.encoding import Encoding
from diseasecourse.fits.fit import Fit, Preset
from diseasecourse.fits.scoring import Scorer
from diseasecourse.inference.diagnostics import Diagnostics
from diseasecourse.inference.estimator import Estimator, Method
from diseasecourse.inference.panel import Array
from diseasecourse.parts.probe import probe

_BACKTEST_DRAWS = 256  # fewer than for one subject, which is enough for an average over many
RESTART_JITTER = 0.3


class Training:
    """A model, and the cohort that scales its prior and is to train it."""

    def __init__(self, model: Preset, fit_class: type[Fit], cohort: Cohort) -> None:
        if not isinstance(cohort, Cohort):
            raise DataError(
                f"fit needs a Cohort, not {type(cohort).__name__}; use Cohort.from_frame."
            )
        self.model, self.fit_class, self.cohort = model, fit_class, cohort
        self.encoding = Encoding.learn(cohort, ordinal=model.ordinal)
        self.parts = model.compose(self.encoding)
        self.panel = self.encoding.panel(cohort, self.parts.family, follow_up=True).measured()
        self.prior = self.parts.layout.prior(self.encoding.sketch(self.panel))
        probe(self.parts, self.prior.start, check=True)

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

        estimator = Estimator(self.parts, method, not sampled if refine is None else refine)
        rng, fits, merits = np.random.default_rng(seed), [], []
        for attempt, size in product(range(restarts), sizes if sampled else sizes[:1]):
            theta, diagnostics = estimator.fit(
                self.panel,
                self.prior,
                self.prior.jittered(rng, max(jitter, RESTART_JITTER) if attempt else jitter),
                seed=int(rng.integers(2**31)),
                step_size=size,
                max_iterations=max_iterations,
            )
            fits.append(self._fit(estimator, theta, diagnostics))
            merits.append(diagnostics.objective + (0 if sampled else self.prior.log_density(theta)))
        if validation is not None and len(fits) > 1:
            merits = [float(fit.log_likelihood(validation).sum()) for fit in fits]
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
        return replace(best, diagnostics=diagnostics)

    def corrected(self, fit: Fit) -> Fit:
        """Return the fit with a correction of its forecasts."""
        estimator = Estimator(self.parts, fit.method, fit.refined, _BACKTEST_DRAWS)
        source = Scorer(self.encoding, self.parts, estimator, fit.theta).predictives
        found = Correction.learn(source, self.cohort, self.encoding, fit.n_parameters)
        return replace(fit, correction=found)

    def draw(self, seed: int) -> Fit:
        """Return an untrained fit whose globals are drawn from the prior."""
        check_count("seed", seed, 0)
        theta = self.prior.sample(np.random.default_rng(seed))
        untrained = Diagnostics(False, np.zeros(0), np.zeros(0), 0, np.nan, np.nan)
        return self._fit(Estimator(self.parts, "quadrature", refine=True), theta, untrained)

    def _fit(self, estimator: Estimator, theta: Array, diagnostics: Diagnostics) -> Fit:
        theta = self.parts.canonical(theta)
        counted = self.prior.free & ~self.parts.redundant(theta, with_prior=False)
        return self.fit_class(
            model=self.model,
            method=estimator.method,
            refined=estimator.refine,
            diagnostics=diagnostics,
            n_subjects=self.panel.n_subjects,
            n_parameters=int(counted.sum()),
            synthetic=self.cohort.synthetic,
            encoding=self.encoding,
            theta=theta,
        )

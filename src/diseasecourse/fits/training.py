"""Training a model on a cohort, from one start or several."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np

from diseasecourse.cohort import Cohort
from diseasecourse.errors import ConvergenceWarning, DataError, check_count
from diseasecourse.fits.encoding import Encoding
from diseasecourse.fits.fit import Fit
from diseasecourse.inference.diagnostics import Diagnostics
from diseasecourse.inference.engine import Estimator, Method
from diseasecourse.inference.panel import Array, Panel
from diseasecourse.inference.prior import Prior
from diseasecourse.inference.structure import Structure

if TYPE_CHECKING:
    from diseasecourse.models.model import Model

RESTART_JITTER = 0.3


def train(
    model: "Model",
    cohort: Cohort,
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
    """Return the best fit over starts and step sizes. :meth:`Model.fit` explains the arguments."""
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
    if not sizes or not all(isinstance(size, Real) and 0 < float(size) < np.inf for size in sizes):
        raise DataError(f"step_size must be positive, not {step_size!r}.")
    if not (isinstance(jitter, Real) and 0 <= jitter < np.inf):
        raise DataError(f"jitter must be a number from 0 up, not {jitter!r}.")

    encoding, structure, panel, prior = _prepared(model, cohort)
    if validation is not None and not len(encoding.panel(validation, structure.family).value):
        raise DataError("The validation cohort has no measurements, so it can choose nothing.")
    refine = structure.refine_by_default and not sampled if refine is None else refine
    estimator = Estimator(structure, method, refine)
    rng = np.random.default_rng(seed)

    fits, merits = [], []
    for attempt, size in product(range(restarts), sizes if sampled else sizes[:1]):
        spread = max(jitter, RESTART_JITTER) if attempt else jitter
        noise = rng.standard_normal(len(prior.start)) * np.minimum(prior.sd, 1) * prior.free
        theta, diagnostics = estimator.fit(
            panel,
            prior,
            prior.start + spread * noise,
            seed=int(rng.integers(2**31)),
            step_size=size,
            max_iterations=max_iterations,
        )
        fit = _assembled(model, cohort, encoding, panel, prior, estimator, theta, diagnostics)
        fits.append(fit)
        merits.append(diagnostics.objective + (0 if sampled else prior.log_density(theta)))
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
    imputed = int(cohort.covariate_values.isna().sum().sum())
    return replace(
        best, diagnostics=replace(best.diagnostics, restarts=tuple(merits), imputed=imputed)
    )


def draw(model: "Model", cohort: Cohort, seed: int) -> Fit:
    """Return an untrained fit whose globals are drawn from the prior."""
    check_count("seed", seed, 0)
    encoding, structure, panel, prior = _prepared(model, cohort)
    theta = prior.sample(np.random.default_rng(seed))
    estimator = Estimator(structure, "quadrature", structure.refine_by_default)
    untrained = Diagnostics(False, np.zeros(0), np.zeros(0), 0, np.nan, np.nan)
    return _assembled(model, cohort, encoding, panel, prior, estimator, theta, untrained)


def _prepared(model: "Model", cohort: Cohort) -> tuple[Encoding, Structure, Panel, Prior]:
    if not isinstance(cohort, Cohort):
        raise DataError(f"fit needs a Cohort, not {type(cohort).__name__}; use Cohort.from_frame.")
    encoding = Encoding.learn(cohort, ordinal=model.ordinal)
    structure = model.structure(encoding)
    panel = encoding.panel(cohort, structure.family, follow_up=True).measured()
    return encoding, structure, panel, Prior.of(structure, panel)


def _assembled(
    model: "Model",
    cohort: Cohort,
    encoding: Encoding,
    panel: Panel,
    prior: Prior,
    estimator: Estimator,
    theta: Array,
    diagnostics: Diagnostics,
) -> Fit:
    structure = estimator.structure
    return model.fit_class(
        model=model,
        method=estimator.method,
        refined=estimator.refine,
        diagnostics=diagnostics,
        n_subjects=panel.n_subjects,
        n_parameters=int(prior.free.sum()) - model.n_redundant(encoding),
        synthetic=cohort.synthetic,
        encoding=encoding,
        theta=structure.flatten(model.canonical(encoding, structure.unflatten(theta))),
    )

"""Several fits of one cohort, side by side on one scale."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from diseasecourse.cohort import Cohort
from diseasecourse.errors import DataError
from diseasecourse.fits.fit import Fit
from diseasecourse.fits.history import check_history
from diseasecourse.fits.scoring import Scorer
from diseasecourse.inference.estimator import Estimator
from diseasecourse.inference.panel import Array


def compare_fits(fits: Mapping[str, Fit], cohort: Cohort) -> pd.DataFrame:
    """Return a row a fit: parameters, log_likelihood, aic, bic, converged and failed_checks.

    The fits' own objectives cannot be compared, since some are bounds and each has its own scales.
    Here every log likelihood is integrated afresh, in the markers' own units. It counts events only
    if every fit has a hazard of the same causes, and ``of`` says which it is. Where it does not,
    the hazards' parameters are not counted. Lower ``aic`` and ``bic`` are better.

    Args:
        fits: By the name to report.
        cohort: The training data. For other subjects, read ``log_likelihood`` alone.

    Raises:
        DataError: If the fits differ in their markers, or in which values they take as ranks or as
            censored. One's densities could not then be set against another's probabilities.
    """
    if not (isinstance(fits, Mapping) and fits and all(isinstance(f, Fit) for f in fits.values())):
        raise DataError("fits must name some fits, as in {'Sigmoid': fit, 'MEFF': other}.")
    hazards = [fit.composition.events for fit in fits.values()]
    events = len({one and (one.causes, one.from_entry) for one in hazards}) == 1 and all(hazards)
    events, rows, first = events and cohort.follow_up is not None, [], next(iter(fits))
    exact = {name: _exact(fit, cohort) for name, fit in fits.items()}
    for name, fit in fits.items():
        if not np.array_equal(exact[name], exact[first]):
            raise DataError(
                f"{name!r} and {first!r} differ in their markers, or in which values they take as "
                "ranks or as censored, so compare their forecasts with cross_validate instead."
            )
        n = fit.n_parameters - (0 if events else _n_hazard_parameters(fit))
        total, n_subjects = _log_likelihood(fit, cohort, events)
        failed = int((~fit.checks["passed"]).sum())
        criteria = 2 * n - 2 * total, n * np.log(n_subjects) - 2 * total
        rows.append((name, n, total, *criteria, fit.diagnostics.converged, failed))
    columns = ["fit", "parameters", "log_likelihood", "aic", "bic", "converged", "failed_checks"]
    of = "measurements and events" if events else "measurements"
    return pd.DataFrame(rows, columns=columns).assign(of=of)


def _exact(fit: Fit, cohort: Cohort) -> Array:
    """Return the fit's markers by name, and whether each cell has a density."""
    check_history(fit.encoding, cohort)
    panel = fit.encoding.panel(cohort)
    exact = fit.composition.continuous[panel.marker] & (panel.side is None or panel.side == 0)
    return np.array([*fit.encoding.names, *exact], object)


def _n_hazard_parameters(fit: Fit) -> int:
    layout = fit.composition.layout
    return sum(int(layout.fitted(one).sum()) for one in layout.parameters if "cause" in one.axes)


def _log_likelihood(fit: Fit, cohort: Cohort, events: bool) -> tuple[float, int]:
    """Return it in the user's units, and the number of subjects that it is of."""
    model, encoding = fit.composition, fit.encoding
    panel = encoding.training_panel(cohort, model.family, events=events)
    if not events:
        subjects = panel.subjects
        panel = replace(
            panel, subjects=subjects._replace(end=subjects.entry, event=0 * subjects.event)
        )
    scorer = Scorer(encoding, model, Estimator(model, "quadrature", True), fit.theta)
    blocks = scorer.blocks(np.arange(panel.n_subjects))
    total = sum(scorer.posterior(panel.take(rows))[0].sum(dtype=float) for rows in blocks)
    total -= np.count_nonzero(panel.subjects.event) * np.log(encoding.age_scale)
    for k in np.flatnonzero(model.continuous):
        scale = encoding.markers[k]
        values = panel.value[(panel.marker == k) & (panel.side is None or panel.side == 0)]
        logs = (
            0 if scale.shift is None else np.sum(scale.centre + scale.scale * values.astype(float))
        )
        total -= len(values) * np.log(abs(scale.scale)) + logs
    return float(total), panel.n_subjects

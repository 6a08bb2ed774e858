"""Choosing the number of subtypes, and MEFF's number of shared factors."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from diseasecourse.cohort import Cohort
from diseasecourse.errors import DataError
from diseasecourse.fits.factor_fit import FactorFit
from diseasecourse.fits.fit import Fit
from diseasecourse.models.meff import MEFF
from diseasecourse.models.model import Model
from diseasecourse.models.sigmoid import SigmoidModel


def choose_n_shared(
    cohort: Cohort, candidates: Iterable[int], model: MEFF | None = None, **options: Any
) -> tuple[pd.DataFrame, dict[int, FactorFit]]:
    """Return the BIC of each number of shared factors, and the fit for each.

    The ELBO stands in for the log likelihood, and the sample size is the number of subjects.

    Args:
        cohort: The training data.
        candidates: The numbers to try.
        model: Gives the other settings. Its anchors apply to its own number of factors.
        **options: Passed to :meth:`~diseasecourse.MEFF.fit`.

    Returns:
        A table with columns n_shared, parameters, elbo, bic, converged and chosen (the lowest
        BIC), and the fits by number of factors.
    """
    model = model or MEFF()
    fits = {
        n: (model if n == model.n_shared else replace(model, n_shared=n, anchors=None)).fit(
            cohort, **options
        )
        for n in sorted(set(candidates))
    }
    table = _table(fits, "n_shared", "shared factors")
    return table.assign(chosen=table.index == table["bic"].idxmin()), fits


def choose_n_subtypes(
    cohort: Cohort, candidates: Iterable[int], model: Model | None = None, **options: Any
) -> tuple[pd.DataFrame, dict[int, Any]]:
    """Return the BIC of each number of subtypes, and the fit for each.

    BIC alone finds subtypes wherever subjects vary in a way that the model lacks. So a number is
    chosen only if its subtypes pass their check: each pair must fit the data better than a
    continuum between the two does.

    Args:
        cohort: The training data.
        candidates: The numbers to try. One is always tried, so that "no subtypes" can be chosen.
        model: Gives the other settings. By default it is the sigmoid model.
        **options: Passed to its :meth:`~diseasecourse.models.model.Model.fit`.

    Returns:
        A table with columns n_subtypes, parameters, elbo, bic, converged, distinct and chosen
        (the lowest BIC among those that are distinct), and the fits by number of subtypes.
    """
    models = {n: replace(model or SigmoidModel(), n_subtypes=n) for n in {1, *candidates}}
    fits = {n: models[n].fit(cohort, **options) for n in sorted(models)}
    return subtype_table(fits), fits


def subtype_table(fits: Mapping[int, Fit]) -> pd.DataFrame:
    """Return that table, from fits by number of subtypes."""
    distinct = [fit.checks.query("check == 'subtypes'")["passed"].all() for fit in fits.values()]
    table = _table(fits, "n_subtypes", "subtypes").assign(distinct=distinct)
    return table.assign(chosen=table.index == table["bic"][table["distinct"]].idxmin())


def _table(fits: Mapping[int, Fit], column: str, what: str) -> pd.DataFrame:
    if not fits:
        raise DataError(f"Give at least one number of {what} to try, such as range(1, 4).")
    rows = [
        (n, f.n_parameters, f.diagnostics.objective, f.bic, f.diagnostics.converged)
        for n, f in fits.items()
    ]
    return pd.DataFrame(rows, columns=[column, "parameters", "elbo", "bic", "converged"])

"""Forecast every subject from a fit that never saw them."""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd

from diseasecourse.cohort import Cohort
from diseasecourse.cohort.cohort import with_levels
from diseasecourse.cohort.covariates import refuse_wild_covariates
from diseasecourse.errors import DataError, suggest
from diseasecourse.evaluation.folds import Fold, make_folds
from diseasecourse.evaluation.scores import PROBABILITIES, crps, pit
from diseasecourse.parallel import parallel_map

CELL = ["subject", "age", "marker"]


@dataclass(frozen=True)
class FoldFit:
    """One method, fitted to one fold's training subjects."""

    method: str
    fold: Fold
    fit: Any


def cross_validate(
    models: Mapping[str, Any],
    cohort: Cohort,
    *,
    folds: int | Sequence[Fold] = 5,
    history: int | Iterable[int] = 2,
    markers: Sequence[str] | None = None,
    level: float = 0.9,
    distribution: bool = True,
    seed: int = 0,
    fit_options: Mapping[str, Mapping[str, Any]] | None = None,
    n_jobs: int = 1,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Return a row for each method, history length and held-out measurement.

    Each method is fitted once a fold. For each history length it is shown that many of a test
    subject's first visits, with no annotation, ``end`` or ``event``, and forecasts all the rest.
    Those visits took place, so forecasts are made with ``given="measured"``.

    Args:
        models: Models and baselines, by the name to report.
        cohort: The data.
        folds: The result of :func:`make_folds`, or a part of it, or a number of folds. A fold's
            validation subjects, if any, reach ``fit`` as ``validation``.
        history: One or more numbers of visits to condition on.
        markers: The markers that test subjects reveal and are scored on. Training sees them all.
        level: The probability of the forecast intervals.
        distribution: Whether to ask fits that have ``quantiles`` for ``crps`` and ``pit``.
        seed: Given to every fit.
        fit_options: Further arguments of ``fit``, by method: ``{"Sigmoid": {"restarts": 3}}``.
        n_jobs: Processes on this computer.
        scheduler: The address of a Dask scheduler whose workers should run the folds.

    Returns:
        Columns method, fold, converged, history, subject, age, visit (counted from 0), horizon
        (years since the last visit shown, or else since the first visit), marker, observed, mean,
        median, mode, sd, lower, upper, crps and pit. What a method cannot give is NaN.
    """
    lengths = _lengths(cohort, history, markers)

    def run(fit: Callable[[], FoldFit]) -> list[pd.DataFrame]:
        return _forecast(fit(), cohort, lengths, markers, level, distribution)

    jobs = _jobs(models, cohort, folds, seed, fit_options)
    cells = parallel_map(run, jobs, n_jobs=n_jobs, scheduler=scheduler, description="Folds")
    return _joined(cells)


def fit_folds(
    models: Mapping[str, Any],
    cohort: Cohort,
    *,
    folds: int | Sequence[Fold] = 5,
    seed: int = 0,
    fit_options: Mapping[str, Mapping[str, Any]] | None = None,
    n_jobs: int = 1,
    scheduler: str | None = None,
) -> list[FoldFit]:
    """Return the fits of :func:`cross_validate`, to inspect and give to :func:`forecast_folds`."""
    run, jobs = operator.call, _jobs(models, cohort, folds, seed, fit_options)
    return parallel_map(run, jobs, n_jobs=n_jobs, scheduler=scheduler, description="Folds")


def forecast_folds(
    fits: Iterable[FoldFit],
    cohort: Cohort,
    *,
    history: int | Iterable[int] = 2,
    markers: Sequence[str] | None = None,
    level: float = 0.9,
    distribution: bool = True,
) -> pd.DataFrame:
    """Return what :func:`cross_validate` does, from fits that :func:`fit_folds` made."""
    lengths = _lengths(cohort, history, markers)
    return _joined([_forecast(fit, cohort, lengths, markers, level, distribution) for fit in fits])


def same_targets(cells: pd.DataFrame) -> pd.DataFrame:
    """Return the rows for visits that every history length forecast, so lengths compare fairly."""
    return cells[cells["visit"] >= cells["history"].max()].reset_index(drop=True)


def _jobs(
    models: Mapping[str, Any],
    cohort: Cohort,
    folds: int | Sequence[Fold],
    seed: int,
    fit_options: Mapping[str, Mapping[str, Any]] | None,
) -> list[Callable[[], FoldFit]]:
    """Return a call for each method and fold, which fits that method on that fold."""
    if not isinstance(models, Mapping) or not models:
        raise DataError("models must name at least one method, as in {'Last value': LastValue()}.")
    options = fit_options or {}
    for name in options:
        if name not in models:
            raise DataError(f"fit_options names no method: {name!r}. {suggest(name, models)}")
    splits = folds if isinstance(folds, Sequence) else make_folds(cohort, folds)
    refuse_wild_covariates(cohort)  # of the whole cohort, so that no fold's luck decides
    cohort = replace(with_levels(cohort), trusted=cohort.trusted | set(cohort.covariates))
    return [
        partial(_fit, name, model, fold, cohort, {"seed": seed, **options.get(name, {})})
        for name, model in models.items()
        for fold in splits
    ]


def _lengths(
    cohort: Cohort, history: int | Iterable[int], markers: Sequence[str] | None
) -> list[int]:
    """Return the history lengths, refusing before any fitting those that leave nothing to score."""
    lengths = list(dict.fromkeys(history)) if isinstance(history, Iterable) else [history]
    if not lengths or not all(isinstance(n, int | np.integer) and n >= 0 for n in lengths):
        raise DataError(f"history must be whole numbers of visits from 0 up, not {history!r}.")
    visits = (cohort if markers is None else cohort.with_markers(markers)).to_long()["visit"]
    if not (visits >= max(lengths)).any():
        raise DataError(
            f"No subject has a measurement after {max(lengths)} visits; use a shorter history."
        )
    return lengths


def _fit(name: str, model: Any, fold: Fold, cohort: Cohort, options: dict[str, Any]) -> FoldFit:
    if len(fold.validation):
        options = options | {"validation": cohort.select(fold.validation)}
    if "intervals" in signature(model.fit).parameters:  # slow, and of no use to a forecast
        options = {"intervals": False} | options
    return FoldFit(name, fold, model.fit(cohort.select(fold.train), **options))


def _forecast(
    fitted: FoldFit,
    cohort: Cohort,
    history: Sequence[int],
    markers: Sequence[str] | None,
    level: float,
    distribution: bool,
) -> list[pd.DataFrame]:
    """Return a frame for each history length that leaves this fold something to forecast."""
    fit, test = fitted.fit, cohort.select(fitted.fold.test).without_annotations().trusting()
    test = test if markers is None else test.with_markers(markers)
    exact = test.to_frame()[test.marker_names].mask(test.censored != 0)  # "<15" has no error
    measured = test.with_values(exact).to_long().rename(columns={"value": "observed"})
    # Only visits that took place can be scored, which matters to a fit that tells those apart.
    given = {"given": "measured"} if hasattr(fit, "measured_correction") else {}
    frames = []
    for n in history:
        cells = measured[measured["visit"] >= n]
        if cells.empty:
            continue
        at = cells[["subject", "age"]].drop_duplicates(ignore_index=True)
        past = test.select(at["subject"].unique()).first_visits(n)
        origin = test.first_visits(max(n, 1)).visits.groupby("subject")["age"].max()
        cells = cells.assign(horizon=cells["age"] - cells["subject"].map(origin))
        found = fit.forecast(past, at, level=level, **given).drop(columns="alive", errors="ignore")
        cells = cells[["subject", "age", "visit", "horizon", "marker", "observed"]]
        cells = cells.merge(found, how="left", on=CELL, validate="1:1")
        cells["crps"] = cells["pit"] = np.nan
        if distribution and hasattr(fit, "quantiles"):
            table = fit.quantiles(past, at, PROBABILITIES, **given)
            table = table.pivot(index=CELL, columns="probability", values="value")
            quantiles = table.reindex(pd.MultiIndex.from_frame(cells[CELL])).to_numpy()
            outcome = cells["observed"].to_numpy()
            cells["crps"] = crps(outcome, quantiles)
            cells["pit"] = pit(outcome, quantiles, np.random.default_rng([fitted.fold.number, n]))
        converged = fit.diagnostics.converged if hasattr(fit, "diagnostics") else True
        labels = {"method": fitted.method, "fold": fitted.fold.number, "converged": converged}
        frames.append(pd.DataFrame({**labels, "history": n, **cells}))
    return frames


def _joined(folds: Iterable[list[pd.DataFrame]]) -> pd.DataFrame:
    frames = [frame for fold in folds for frame in fold]
    if not frames:
        raise DataError("No test subject has a visit to forecast; use a shorter history.")
    return pd.concat(frames, ignore_index=True)

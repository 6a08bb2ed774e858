"""Fitting the planned models, and testing them."""

import warnings
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

import diseasecourse as dc
from diseasecourse import evaluation as ev
from diseasecourse.cohort import Cohort, rebuilt
from diseasecourse.errors import ConvergenceWarning, DataError
from diseasecourse.evaluation.folds import Fold
from diseasecourse.report.plan import MIN_FOLLOWED, NAMES, Plan

if TYPE_CHECKING:
    from diseasecourse.fits.fit import Fit

MAX_TESTED = 2_000  # subjects; the checks of a larger cohort use a sample
MAX_PARAMETERS = 200  # intervals cost a step of the fit for each parameter
MIN_SUBTYPED = 100  # subjects
MOST_SUBTYPES_TRIED = 4
N_REPLICATES = 30
_BATCH_CELLS = 150_000


@dataclass
class Analysis:
    """Everything that the report computes. Models go by the names in ``plan.NAMES``.

    Attributes:
        fits: Each model, fitted to every subject.
        tested: The subjects of the predictive checks and the cross-validation, without the cells
            that a fit found wild.
        replicates: For each model, draw, subject, age, marker and value, simulated from its fit.
        cells: The held-out forecasts, as ``cross_validate`` returns them.
        factors: MEFF's factors, a row a subject.
        subtype_choice: The table of ``choose_n_subtypes``, if subtypes were looked for.
        subtyped: The fit with the chosen number of them, if that is more than one.
        failures: Sentences on steps that the data did not allow.
    """

    fits: dict[str, "Fit"] = field(default_factory=dict)
    tested: Cohort | None = None
    replicates: dict[str, pd.DataFrame] = field(default_factory=dict)
    cells: pd.DataFrame | None = None
    factors: pd.DataFrame | None = None
    subtype_choice: pd.DataFrame | None = None
    subtyped: "Fit | None" = None
    failures: list[str] = field(default_factory=list)


def analyse(plan: Plan, folds: int, seed: int) -> Analysis:
    """Return the fits, their simulations and their cross-validation beside the baselines'."""
    result, cohort = Analysis(), plan.cohort
    if cohort is None or not plan.markers:
        return result
    ids = cohort.subject_ids.to_series()
    result.tested = tested = cohort.select(ids.sample(min(len(ids), MAX_TESTED), random_state=seed))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the report says so itself
        for key, markers in plan.markers.items():
            try:
                fit: Any = _fit(key, cohort.with_markers(markers), seed)
            except DataError as error:
                result.failures.append(f"{NAMES[key]} could not be fitted. {error}")
                continue
            result.fits[NAMES[key]] = fit
            if not fit.checks.query("check == 'wild'")["passed"].all():
                result.tested = tested = _without(tested, fit.wild_values(tested))
            if key == "meff":
                result.factors = fit.factors(cohort.select(cohort.to_long()["subject"].unique()))
        result.replicates = {
            name: replicate(fit, tested, seed) for name, fit in result.fits.items()
        }
        if result.fits:
            find_subtypes(result, cohort, seed)
            _cross_validate(result, tested, folds, seed)
    return result


def _without(cohort: Cohort, cells: pd.DataFrame) -> Cohort:
    """Return the cohort with these subjects', ages' and markers' cells empty."""
    frame = cohort.to_frame().set_index(["subject", "age"])[cohort.marker_names]
    for cell in cells.itertuples():
        frame.loc[(cell.subject, cell.age), cell.marker] = np.nan
    return cohort.with_values(frame)


def _fit(key: str, cohort: Cohort, seed: int) -> "Fit":
    fit: Fit
    if key == "extended":  # it is there to forecast, so its parameters need no intervals
        return dc.ExtendedSigmoidModel().fit(cohort, seed=seed, intervals=False)
    if key == "sigmoid":
        fit = dc.SigmoidModel().fit(cohort, seed=seed, intervals=False)
    else:
        most = min(3, max(1, len(cohort.markers) // 6))
        fits = dc.choose_n_shared(cohort, range(1, most + 1), seed=seed, intervals=False)[1]
        fit = min(fits.values(), key=lambda candidate: candidate.bic)
    cheap = fit.n_parameters <= MAX_PARAMETERS
    if cheap and fit.diagnostics.converged:
        with suppress(DataError):  # at a saddle, the report gives the fit without intervals
            return fit.with_uncertainty(cohort)
    return fit


def find_subtypes(result: Analysis, cohort: Cohort, seed: int) -> None:
    """Try one more subtype at a time, in the simplest model, until one is not worth having."""
    from diseasecourse.models.selection import subtype_table  # loads TensorFlow

    base: Any = next(iter(result.fits.values()))
    if base.n_subjects < MIN_SUBTYPED or not base.composition.worsening.any():
        return
    cohort, fits = cohort.with_markers([marker.name for marker in base.markers]), {}
    try:
        for n in range(1, MOST_SUBTYPES_TRIED + 1):
            model = replace(base.model, n_subtypes=n)
            fits[n] = model.fit(cohort, seed=seed, intervals=False) if n > 1 else base
            result.subtype_choice = subtype_table(fits)
            if not result.subtype_choice["chosen"].iloc[-1]:
                break
            result.subtyped = fits[n] if n > 1 else None
    except DataError as error:
        result.failures.append(f"Subtypes could not be fitted. {error}")


def replicate(fit: "Fit", cohort: Cohort, seed: int) -> pd.DataFrame:
    """Return subject, age, marker, value and draw, for simulations at the cohort's own visits.

    A simulation costs much the same at any small size, so several copies of the cohort share one.
    """
    cohort = cohort.with_markers([marker.name for marker in fit.markers])
    frame, ids = cohort.to_frame(), cohort.subject_ids
    frame = frame.assign(subject=cohort.locate(frame["subject"]))
    size = max(1, _BATCH_CELLS // (len(frame) * len(cohort.markers)))
    parts = []
    for first in range(0, N_REPLICATES, size):
        draws = range(first, min(first + size, N_REPLICATES))
        copies = pd.concat(frame.assign(subject=frame["subject"] + d * len(ids)) for d in draws)
        known = {"treated": cohort.treatment, "entry": cohort.entry}
        tiled = {name: np.tile(own, len(draws)) for name, own in known.items() if own is not None}
        design = rebuilt(cohort, copies, **tiled)
        cells = fit.simulate(design, seed=seed + first).to_long().drop(columns="visit")
        draw, position = np.divmod(cells["subject"].to_numpy(), len(ids))
        parts.append(cells.assign(subject=ids[position], draw=draw))
    return pd.concat(parts, ignore_index=True)


def _cross_validate(result: Analysis, cohort: Cohort, n_folds: int, seed: int) -> None:
    last_visit = cohort.to_long().groupby("subject")["visit"].max()
    history = 2 if (last_visit >= 2).sum() >= max(MIN_FOLLOWED, (last_visit >= 1).sum() / 2) else 1
    folds = scorable_folds(cohort, n_folds, seed)
    methods: dict[str, tuple[Any, Cohort]] = {
        name: (fit.model, cohort.with_markers([marker.name for marker in fit.markers]))
        for name, fit in result.fits.items()
    }
    modelled = cohort.with_markers(
        [n for n in cohort.marker_names if any(n in c.marker_names for _, c in methods.values())]
    )
    methods |= {name: (baseline, modelled) for name, baseline in ev.strong_baselines().items()}
    parts = []
    for name, (model, data) in methods.items():
        try:
            parts.append(
                ev.cross_validate(
                    {name: model}, data, folds=folds, history=history, distribution=False, seed=seed
                )
            )
        except DataError as error:
            result.failures.append(f"{name} could not be cross-validated. {error}")
    result.cells = pd.concat(parts, ignore_index=True) if parts else None


def scorable_folds(cohort: Cohort, n_folds: int, seed: int) -> list[Fold]:
    """Return random folds, without the test subjects whose category their training set lacks."""
    categories = cohort.covariate_values.select_dtypes(object)
    folds = []
    for fold in ev.make_folds(cohort, n_folds, seed=seed):
        known = np.ones(len(fold.test), bool)
        for _, column in categories.items():
            values = column.loc[fold.test]
            known &= (values.isna() | values.isin(column.loc[fold.train])).to_numpy()
        folds.append(replace(fold, test=fold.test[known]))
    return folds

"""Fitting the planned models, choosing one, and looking for subtypes in it."""

import warnings
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any

import numpy as np
import pandas as pd

import diseasecourse as dc
from diseasecourse import evaluation as ev
from diseasecourse.cohort import Cohort
from diseasecourse.errors import ConvergenceWarning, DataError
from diseasecourse.evaluation.folds import sample_subjects
from diseasecourse.report.choice import Contest, choose
from diseasecourse.report.plan import NAMES, Plan
from diseasecourse.report.subtype_search import Search, search_subtypes

MAX_TESTED = 2_000  # subjects; the cross-validation of a larger cohort uses a sample
_CELL = ["subject", "age", "marker"]


@dataclass
class Analysis:
    """Everything that the report fits.

    Attributes:
        cohort: The usable markers and covariates.
        fits: Each model with one subtype, fitted to every subject, by its key in ``plan.NAMES``.
        chosen: The key of the best.
        best: That model's fit, with intervals, and with subtypes if there are any.
        why: A sentence on the choice.
        contest: The held-out forecasts of the models that were in the running, and of rivals.
        suspects: The cells that the best fit takes for mistakes.
        search: The search for subtypes, if the data allowed one.
        failures: Sentences on steps that the data did not allow.
    """

    cohort: Cohort
    fits: dict[str, Any]
    chosen: str
    best: Any
    why: str
    contest: Contest
    suspects: pd.DataFrame = field(default_factory=pd.DataFrame)
    search: Search | None = None
    failures: list[str] = field(default_factory=list)

    @cached_property
    def group(self) -> Any:
        """New subjects like the cohort's, whose average course the best fit gives."""
        from diseasecourse.fits.averages import Group  # loads TensorFlow

        return Group.like(self.best, self.cohort, self.years)

    @cached_property
    def sound(self) -> Cohort:
        """The cohort without its suspect cells."""
        return _without(self.cohort, self.suspects)

    @cached_property
    def years(self) -> float:
        """A round number near the usual span from entry to the last of several measurements."""
        ages = self.cohort.to_long().groupby("subject")["age"].agg(["min", "max"])
        entry = (
            ages["min"] if self.cohort.entry is None else np.fmin(ages["min"], self.cohort.entry)
        )
        spans = (ages["max"] - entry).reindex(ages.index)[ages["max"] > ages["min"]]
        whole = round(spans.median())
        return float(whole if 1 <= whole <= 1.05 * spans.max() else f"{spans.median():.2g}")


def analyse(plan: Plan, folds: int, seed: int) -> Analysis | None:
    """Return the analysis, or ``None`` if the plan has no model.

    Raises:
        DataError: If none of its models can be fitted.
    """
    if (cohort := plan.cohort) is None or not plan.models:
        return None
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the page says so
        fits, failures = {}, []
        for key in plan.models:
            try:
                fits[key] = _fit(key, cohort, seed)
            except DataError as error:
                failures.append(f"{NAMES[key]} could not be fitted. {error}")
        if not fits:
            raise DataError(" ".join(failures))
        tested = sample_subjects(cohort, MAX_TESTED, seed)
        slips = reduce(pd.merge, (_wild(fit, tested)[_CELL] for fit in fits.values()))
        contest = Contest.on(_without(tested, slips), folds, seed)
        result = Analysis(cohort, fits, *choose(fits, cohort, contest), contest, failures=failures)
        result.fits[result.chosen] = result.best
        try:
            result.search = search_subtypes(fits, result.chosen, cohort, tested, seed)
        except DataError as error:
            failures.append(f"Subtypes could not be fitted. {error}")
        if result.search and result.search.fit:
            result.best = result.search.fit
            contest.enter(NAMES[result.chosen], result.best.model)
        rivals = ev.strong_baselines() | {"Mixed model": ev.MixedModel(entry=True, logs=True)}
        for name, rival in rivals.items():
            contest.enter(name, rival)
    result.suspects = _wild(result.best, cohort)
    failures += contest.failures
    return result


def _fit(key: str, cohort: Cohort, seed: int) -> Any:
    options: dict[str, Any] = {"seed": seed, "intervals": False}
    if key == "extended":
        return dc.ExtendedSigmoidModel().fit(cohort, **options)
    if key == "sigmoid":  # without effects on the level, a covariate must move all markers alike
        model = dc.SigmoidModel(hazard=True, effects={"level": cohort.covariates})
        return model.fit(cohort, **options)
    most = min(3, max(1, len(cohort.markers) // 6))
    fits = dc.choose_n_shared(cohort, range(1, most + 1), dc.MEFF(hazard=True), **options)[1]
    return min(fits.values(), key=lambda fit: fit.bic)


def _wild(fit: Any, cohort: Cohort) -> pd.DataFrame:
    if fit.checks.query("check == 'wild'")["passed"].all():
        return cohort.to_long()[:0].drop(columns="visit").assign(probability=np.nan)
    return fit.wild_values(cohort.trusting())


def _without(cohort: Cohort, cells: pd.DataFrame) -> Cohort:
    """Return the cohort with these subjects', ages' and markers' cells empty."""
    frame = cohort.to_frame().set_index(["subject", "age"])[cohort.marker_names]
    for cell in cells.itertuples():
        frame.loc[(cell.subject, cell.age), cell.marker] = np.nan
    return cohort.with_values(frame)

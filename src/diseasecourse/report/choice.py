"""Choosing the report's one model: by its checks first, and then by its held-out forecasts."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from diseasecourse import evaluation as ev
from diseasecourse.cohort import Cohort
from diseasecourse.errors import DataError
from diseasecourse.evaluation.folds import Fold
from diseasecourse.report.plan import MIN_FOLLOWED, NAMES

_IN_PLAIN_WORDS = {
    "sigmoid": "each of a patient's markers has a timing of its own",
    "meff": "a patient's markers tend to run early or late together",
    "extended": "patients differ in timing, in pace and in their healthy values",
}


@dataclass
class Contest:
    """Methods' forecasts of subjects whom they were not trained on.

    Attributes:
        history: The number of each subject's first visits that a forecast sees.
        fits: Each method's fit in each fold.
        cells: Each method's forecasts, as ``cross_validate`` returns them.
        failures: Sentences on methods that could not take part.
    """

    cohort: Cohort
    folds: list[Fold]
    history: int
    seed: int
    fits: dict[str, list[Any]] = field(default_factory=dict)
    cells: dict[str, pd.DataFrame] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    @classmethod
    def on(cls, cohort: Cohort, n_folds: int, seed: int) -> "Contest":
        """Return one that nobody has entered yet."""
        last = cohort.to_long().groupby("subject")["visit"].max()
        enough = (last >= 2).sum() >= max(MIN_FOLLOWED, (last >= 1).sum() / 2)
        return cls(cohort, scorable_folds(cohort, n_folds, seed), 1 + int(enough), seed)

    def enter(self, name: str, method: Any) -> None:
        """Cross-validate a method, in place of any of that name."""
        self.fits.pop(name, None)
        self.cells.pop(name, None)
        try:
            fits = ev.fit_folds({name: method}, self.cohort, folds=self.folds, seed=self.seed)
            cells = ev.forecast_folds(fits, self.cohort, history=self.history, distribution=False)
        except DataError as error:
            self.failures.append(f"{name} could not be tested on held-out patients. {error}")
        else:
            self.fits[name], self.cells[name] = fits, cells

    def errors(self) -> pd.Series:
        """Return each method's mean over markers of its error, as a share of the mean method's."""
        if not self.cells:
            return pd.Series(dtype=float)
        scores = ev.score(pd.concat(self.cells.values(), ignore_index=True))
        usual = scores.groupby("marker")["mae"].transform("mean")
        return (scores["mae"] / usual).fillna(1).groupby(scores["method"]).mean()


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


def misfits(fit: Any) -> dict[str, str]:
    """Return the markers that a fit does not describe, each with the reason in plain words."""
    reasons = {
        "predictive": "the model's simulated values do not resemble the measured ones",
        "wild": "too many values look like errors",
    }
    failed = (c for c in fit.findings if c.check in reasons and c.withholds != "nothing")
    return {check.marker: reasons[check.check] for check in failed}


def choose(fits: Mapping[str, Any], cohort: Cohort, contest: Contest) -> tuple[str, Any, str]:
    """Return the best model's key, its fit with intervals if any has them, and a sentence on why.

    Only the models that tie on their checks are cross-validated, which is most of a report's work.
    """

    def faults(key: str) -> tuple[bool, int]:
        return not fits[key].diagnostics.converged, len(misfits(fits[key]))

    ranked: list[str] = []
    for (unconverged, _), group in groupby(sorted(fits, key=faults), faults):
        if unconverged and ranked:
            break
        tied = list(group)
        for key in tied:
            contest.enter(NAMES[key], fits[key].model)
        errors = contest.errors()
        tied.sort(key=lambda key: errors.get(NAMES[key], np.inf))
        for place, key in enumerate(tied if not unconverged else ()):
            try:
                fit = fits[key].with_uncertainty(cohort)
            except DataError:
                continue
            return key, fit, _why(key, fits, tied[place + 1 :], errors)
        ranked += tied
    why = "No model reached a solution whose uncertainty could be measured."
    return ranked[0], fits[ranked[0]], why


def _why(key: str, fits: Mapping[str, Any], beaten: list[str], errors: pd.Series) -> str:
    """Return the sentence, given the models that tied on their checks and then came after it."""
    words, n_markers = _IN_PLAIN_WORDS[key], len(fits[key].markers)
    if len(fits) == 1:
        return f"Only one model was fitted, in which {words}."
    failed = {other: len(misfits(fit)) for other, fit in fits.items()}
    n_passed = n_markers - failed[key]
    passed = "every marker" if n_passed == n_markers else f"{n_passed} of the {n_markers} markers"
    rivals = [other for other in fits if other != key and failed[other] <= failed[key]]
    if not rivals:
        reason = "which no other's did"
    elif not beaten:
        reason = "and no other that did as well reached a solution with a known uncertainty"
    elif NAMES[key] not in errors:
        reason = "and it is the simplest of those that did as well"
    else:
        others = "any other" if len(beaten) == len(rivals) else "any other sound one"
        reason = f"and it forecast held-out patients better than {others} that did as well"
    return (
        f"Of {len(fits)} models, this report uses the one in which {words}, because its "
        f"simulations resembled the data for {passed}, {reason}."
    )

"""The rule that picks the model, on stand-ins whose checks and errors are given."""

from dataclasses import dataclass, field
from types import SimpleNamespace

import pandas as pd
import pytest

import diseasecourse as dc
from diseasecourse.fits.checks.record import Check
from diseasecourse.report.choice import Contest, choose, scorable_folds
from diseasecourse.report.plan import NAMES


def fitted(error, failed="", converged=True, saddle=False):
    def with_uncertainty(cohort):
        if saddle:
            raise dc.DataError("a saddle")
        return "with intervals"

    checks = [Check("predictive", name, False, "", "timing") for name in failed]
    checks += [Check("wild", "c", False, "one slip"), Check("direction", "c", False, "", "timing")]
    return SimpleNamespace(
        model=error,
        markers="abc",
        findings=checks,
        diagnostics=SimpleNamespace(converged=converged),
        with_uncertainty=with_uncertainty,
    )


@dataclass
class Given:
    entered: dict = field(default_factory=dict)

    def enter(self, name, error):
        self.entered[name] = error

    def errors(self):
        return pd.Series(self.entered)


@pytest.mark.parametrize(
    ("fits", "best", "tested", "why"),
    [
        ([fitted(3), fitted(2), fitted(1)], "extended", 3, "every marker, and it forecast"),
        ([fitted(2), fitted(3), fitted(1, "a")], "sigmoid", 2, "every marker, and it forecast"),
        (
            [fitted(1, "ab"), fitted(3, "a"), fitted(1, "ab")],
            "meff",
            1,
            "2 of the 3 markers, which no other",
        ),
        (
            [fitted(3, "a"), fitted(1, converged=False)],
            "sigmoid",
            1,
            "no other that did as well reached",
        ),
        (
            [fitted(2, "a"), fitted(1, saddle=True)],
            "sigmoid",
            2,
            "no other that did as well reached",
        ),
    ],
)
def test_checks_come_first_and_forecasts_break_ties(fits, best, tested, why):
    contest = Given()
    key, fit, sentence = choose(dict(zip(NAMES, fits, strict=False)), None, contest)
    assert (key, fit, len(contest.entered)) == (best, "with intervals", tested) and why in sentence


def test_with_no_intervals_anywhere_the_best_is_kept_for_its_forecasts():
    fits = {"sigmoid": fitted(2, saddle=True), "meff": fitted(1, saddle=True)}
    key, fit, sentence = choose(fits, None, Given())
    assert key == "meff" and fit is fits["meff"] and sentence.startswith("No model")


def test_markers_count_alike_whatever_their_units():
    cells = {
        method: pd.DataFrame({"marker": ["small", "large", "perfect"], "median": errors}).assign(
            method=method, history=1, subject=1, observed=0.0, lower=0.0, upper=0.0, crps=0.0
        )
        for method, errors in {"a": [1, 1100, 0], "b": [3, 900, 0]}.items()
    }
    errors = Contest(None, [], 1, 0, cells=cells).errors()
    assert errors.tolist() == pytest.approx([2.6 / 3, 3.4 / 3])


def test_a_category_of_one_subject_is_trained_on_but_never_tested(visits):
    frame = visits.assign(sex=visits["sex"].mask(visits["ID"] == "S07", "x"))
    cohort = dc.Cohort.from_frame(
        frame, subject="ID", age="age", markers=[dc.Marker("load", "up")], covariates=["sex"]
    )
    tested = {subject for fold in scorable_folds(cohort, 3, 0) for subject in fold.test}
    assert set(cohort.subject_ids) - tested == {"S07"}

import numpy as np
import pytest
import statsmodels.formula.api as smf

import diseasecourse as dc
from diseasecourse.cohort.trends import Trend
from diseasecourse.report.plan import make_plan

SCORE, LOAD = dc.Marker("score", "down"), dc.Marker("load", "up")
GRADE = dc.Marker("grade", "up", kind="ordinal")


def cohort(frame, markers, **more):
    return dc.Cohort.from_frame(frame, subject="ID", age="age", markers=markers, **more)


def test_the_trend_is_that_of_a_regression_with_an_intercept_for_each_subject(visits):
    within = Trend.of(visits["score"], visits["age"], visits["ID"]).within
    slope, half = within.change, within.half_width()
    fitted = smf.ols("score ~ age + C(ID)", visits).fit(
        cov_type="cluster",
        cov_kwds={"groups": visits["ID"].factorize()[0], "use_correction": False},
    )
    assert slope == pytest.approx(fitted.params["age"])
    assert half == pytest.approx(2.0117 * np.sqrt(48 / 47) * fitted.bse["age"], rel=1e-4)


@pytest.mark.parametrize(
    ("markers", "expected"),
    [
        ([SCORE, LOAD], ["sigmoid", "extended"]),
        ([GRADE], ["sigmoid", "meff", "extended"]),
        ([SCORE, GRADE], ["sigmoid", "meff", "extended"]),
    ],
)
def test_models_follow_the_markers(visits, markers, expected):
    plan = make_plan(cohort(visits, markers))
    assert (plan.models, plan.cautions) == (expected, [])
    assert set(plan.skipped) == {"sigmoid", "meff", "extended"} - set(expected)


def test_the_extended_model_needs_enough_subjects(visits):
    assert "there are 20" in make_plan(cohort(visits[:80], [SCORE])).skipped["extended"]


@pytest.mark.parametrize(
    ("n", "wanted", "expected"),
    [
        (7, None, ["sigmoid", "meff", "extended"]),
        (25, None, ["meff"]),
        (25, ["extended"], ["extended"]),
    ],
)
def test_every_model_takes_every_marker_or_is_left_out_aloud(visits, n, wanted, expected):
    wide = visits.assign(**{f"m{k}": visits["load"] for k in range(n - 1)})
    plan = make_plan(
        cohort(wide, [GRADE, *(dc.Marker(f"m{k}", "up") for k in range(n - 1))]), wanted
    )
    assert plan.models == expected and len(plan.cohort.markers) == n
    assert len(plan.skipped) == 3 - len(expected)


def test_a_marker_that_runs_the_wrong_way_is_pointed_out(visits):
    (caution,) = make_plan(cohort(visits, [dc.Marker("score", "up"), LOAD])).cautions
    assert "'score' is declared to worsen upwards, but within subjects it falls" in caution


def test_what_cannot_be_fitted_is_left_out_and_named(visits):
    frame = visits.assign(load=0.1, site="A")
    plan = make_plan(cohort(frame, [SCORE, LOAD, GRADE], covariates=["sex", "site"]))
    assert (plan.cohort.marker_names, plan.cohort.covariates) == (["score", "grade"], ["sex"])
    assert plan.cohort.marker("grade").levels == (0, 1, 2)
    assert [caution.split(" is left out")[0] for caution in plan.cautions] == [
        "Marker 'load'",
        "Covariate 'site'",
    ]


def test_a_marker_that_hardly_anyone_has_is_left_out(visits):
    frame = visits.assign(grade=1 * (visits["ID"] < "S04"))
    plan = make_plan(cohort(frame, [SCORE, GRADE]))
    assert plan.cohort.marker_names == ["score"] and "fewer than 5 subjects" in plan.cautions[0]


def test_single_visits_support_no_model(visits):
    plan = make_plan(cohort(visits.drop_duplicates("ID"), [SCORE, GRADE]))
    assert not plan.models and "cannot support a model" in plan.cautions[-1]

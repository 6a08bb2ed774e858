"""A group's average course, against simulated patients and differences of it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import diseasecourse as dc
from diseasecourse.fits.averages import Group, Linear

MARKERS = [
    dc.Marker("score", "down", bounds=(12, 30)),
    dc.Marker("load", "up", scale="log"),
    dc.Marker("grade", "up", kind="ordinal", levels=[0, 0.5, 2]),
]
MODELS = [dc.ExtendedSigmoidModel(), dc.MEFF(n_subtypes=2)]


def design(n, **columns):
    rng, subject = np.random.default_rng(0), np.arange(n).repeat(3)
    frame = pd.DataFrame({"id": subject, "age": 60 + subject % 20 + np.tile([0, 2, 4], n)})
    frame = frame.assign(
        score=rng.uniform(15, 30, 3 * n),
        load=rng.lognormal(0, 0.5, 3 * n),
        grade=rng.choice([0, 0.5, 2], 3 * n),
        sex=np.where(subject % 3, "f", "m"),
    ).assign(**columns)
    return dc.Cohort.from_frame(frame, subject="id", age="age", markers=MARKERS, covariates=["sex"])


@pytest.fixture(scope="module", params=MODELS, ids=["extended", "MEFF with subtypes"])
def fit(request):
    return request.param.draw(design(60), seed=3).with_slowing(0.5)


@pytest.mark.parametrize("treated", [0, 1])
def test_the_means_are_those_of_simulated_patients(fit, treated):
    group = Group.like(fit, design(60).with_treatment(1), 4).having({"sex": "m"})
    found = (group.treated() if treated else group).courses().value
    drawn = fit.simulate(design(6000, sex="m").with_treatment(treated), seed=0).to_frame()
    drawn = drawn.assign(load=np.log(drawn["load"]))[["score", "load", "grade"]]
    found[:, 1] = np.log(found[:, 1])
    expected = drawn.groupby(drawn.index % 3).mean()
    assert_allclose((found - expected) / drawn.std(), 0, atol=0.05)


def test_the_gradient_is_the_change_that_a_small_move_makes(fit):
    cohort, move = (
        design(60).with_treatment(0),
        np.random.default_rng(0).normal(size=len(fit.theta)),
    )
    move *= 0.003 * np.abs(fit.theta)
    low, middle, high = (
        Group.like(replace(fit, theta=fit.theta + k * move), cohort, 4).courses()
        for k in (-1, 0, 1)
    )
    change = (high.value - low.value) / 2
    assert_allclose(middle.gradient @ move, change, atol=0.15 * np.abs(change).max())


def test_an_error_is_by_the_delta_method_unless_it_rests_on_an_unknown():
    found = Linear(np.array([2.0, 4.0]), np.array([[3.0, 0, 0], [0, 1, 1]]))
    covariance = np.diag([4.0, 1, np.nan])
    assert_allclose(found.error(covariance), [6, np.nan])
    assert found.weighted([2, 0]).log().error(covariance) == pytest.approx(12 / 4)

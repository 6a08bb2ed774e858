"""Impossible input, and cells that give only a limit."""

import numpy as np
import pandas as pd
import pytest

import diseasecourse as dc
from diseasecourse.cohort.covariates import CovariateEncoder, refuse_wild_covariates
from diseasecourse.cohort.skew import wants_logs
from diseasecourse.cohort.strays import far_out, stray_codes
from diseasecourse.cohort.trends import Trend

Y = dc.Marker("y", "up")


@pytest.fixture
def frame():
    rng, subject = np.random.default_rng(0), np.repeat(np.arange(60), 4)
    entry = rng.uniform(60, 80, 60)[subject]
    age = entry + np.tile(np.arange(4), 60)
    columns = {"id": subject, "age": age, "y": rng.normal(age), "x": rng.normal(size=60)[subject]}
    return pd.DataFrame(columns).assign(end=entry + 5, event=subject % 2)


def build(frame, marker=Y, covariates=("x",), **options):
    roles = {"subject": "id", "age": "age", "end": "end", "event": "event"} | options
    return dc.Cohort.from_frame(frame, markers=[marker], covariates=covariates, **roles)


@pytest.mark.parametrize(
    ("values", "stray"),
    [
        ([*range(31), 88, 99, 999], [88, 99, 999]),
        ([0, 1, 2, 9], [9]),
        ([*range(1000, 5000, 100), -999], [-999]),
        ([*range(-20, 5000, 100), -999], [-999]),
        ([*range(31), -1], [-1]),
        ([*range(101)], []),
        ([*range(-12, 30)], []),
        ([-1, 0, 1], []),
        ([0, 1, 2, 1234], []),
        ([0, 9, None], []),
    ],
)
def test_a_code_is_stray_only_where_it_does_not_belong(values, stray):
    column = pd.Series(values, dtype=float)
    assert column[stray_codes(column)].tolist() == stray


@pytest.mark.parametrize("n", [15, 150, 5000])
def test_ordinary_covariates_are_not_far_out(n):
    rng = np.random.default_rng(n)
    for _ in range(20):
        for values in (
            rng.normal(size=n),
            rng.lognormal(0, 1, n),
            rng.poisson(0.3, n),
            rng.random(n) < 0.1,
        ):
            assert not far_out(pd.Series(values, dtype=float)).any()


@pytest.mark.parametrize(("column", "value"), [("age", 300), ("age", -1), ("end", 999)])
def test_an_impossible_age_is_refused_unless_trusted(frame, column, value):
    frame.loc[frame["id"] == 7, column] = value
    frame = frame.drop_duplicates(["id", "age"]).assign(end=lambda f: f[["end", "age"]].max(axis=1))
    with pytest.raises(dc.DataError, match=f"'{column}' has {value}.0 for subject 7.*trusted"):
        build(frame)
    assert build(frame, trusted=["age", "end"]).n_subjects == 60


def test_a_wild_covariate_is_refused_unless_trusted(frame):
    frame.loc[frame["id"] == 3, "x"] = 300
    with pytest.raises(dc.DataError, match=r"'x' has 300\.0 for subject 3"):
        dc.SigmoidModel().fit(build(frame))
    refuse_wild_covariates(build(frame, trusted=["x"]))


def test_one_subject_written_as_number_and_as_text_is_refused(frame):
    ids = frame["id"].astype(float).astype(object).mask(frame.index == 29, "7")
    with pytest.raises(dc.DataError, match="7"):
        build(frame.assign(id=ids))


def test_limits_are_kept_through_selection_and_until_their_cell_changes(frame):
    frame["y"] = ["<15", " > 90", "≤15", 70] * 60
    cohort = build(frame).select([3, 4]).first_visits(3)
    assert cohort.censored["y"].tolist() == [-1, 1, -1] * 2
    assert cohort.to_frame()["y"].tolist() == [15, 90, 15] * 2
    changed = cohort.with_values(pd.DataFrame({"y": [15, 91, None] * 2}))
    assert changed.censored["y"].tolist() == [-1, 0, 0] * 2


@pytest.mark.parametrize(
    ("kind", "value"), [("count", 1.5), ("count", -1), ("binary", 2), ("binary", "<1")]
)
def test_a_value_that_its_kind_cannot_take_is_refused(frame, kind, value):
    with pytest.raises(dc.DataError, match="Column 'y'"):
        build(frame.assign(y=[value, *[0, 1] * 119, 1]), dc.Marker("y", "up", kind=kind))


def test_covariates_that_cannot_be_told_apart_are_left_out_with_reasons(frame):
    odd = frame["id"] % 2
    frame = frame.assign(male=odd, female=1 - odd, lone=frame["id"] == 5, same=1.0)
    cohort = build(frame, covariates=["x", "male", "female", "lone", "same"])
    ids = cohort.subject_ids
    coding, reasons = CovariateEncoder.for_model(cohort, ids).estimable(cohort, ids)
    assert [column.label for column in coding.columns] == ["male", "x"]
    assert sorted(reasons) == ["female", "lone", "same"]


@pytest.mark.parametrize("logs", [False, True])
def test_logarithms_follow_the_noise_and_not_the_skew(frame, logs):
    level = 1 + 30 / (1 + np.exp((84 - frame["age"]) / 3))
    noise = np.random.default_rng(1).normal(0, 0.2, len(frame))
    cells = frame.assign(subject=frame["id"], value=level + noise * (level if logs else 1))
    assert cells["value"].skew() > 1
    assert wants_logs(Y, cells) == logs


def test_a_flat_marker_is_seldom_taken_to_change(frame):
    rng = np.random.default_rng(2)
    flat = (rng.normal(size=60)[frame["id"]] + rng.normal(size=240) for _ in range(100))
    found = [Trend.of(pd.Series(y), frame["age"], frame["id"]).direction() for y in flat]
    assert np.count_nonzero(found) <= 4
    assert Trend.of(-frame["y"], frame["age"], frame["id"]).direction() == -1

"""A history that a fit would misread is refused."""

from dataclasses import replace

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import diseasecourse as dc

AT = pd.DataFrame({"subject": [1], "age": [80.0]})
A, B = dc.Marker("a", "up", unit="mg/dL"), dc.Marker("b", "down")


def history(markers=(A, B), trusted=(), **values):
    frame = pd.DataFrame({"subject": 1, "age": [70, 72], "x": "f", "a": 0.2, "b": 25} | values)
    return dc.Cohort.from_frame(
        frame, subject="subject", age="age", markers=markers, covariates=["x"], trusted=trusted
    )


@pytest.fixture(scope="module")
def fit(cohort):
    markers = tuple(A if marker.name == "a" else marker for marker in cohort.markers)
    return dc.SigmoidModel().fit(replace(cohort, markers=markers))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"a": [0.2, 17]}, "far outside the values in training"),
        ({"markers": [replace(A, unit="µmol/L")]}, "in mg/dL, and this cohort has it in µmol/L"),
        ({"markers": [replace(A, name="A"), B], "A": 0.2}, "'A' is none of .* the fit's 'a'"),
    ],
)
def test_every_way_of_scoring_refuses_it(fit, given, message):
    cohort = history(**given)
    for ask in fit.onsets, fit.log_likelihood, lambda cohort: fit.forecast(cohort, AT):
        with pytest.raises(dc.DataError, match=message):
            ask(cohort)


def test_a_unit_may_be_spelt_otherwise_or_left_out(fit):
    usual = fit.onsets(history())
    for unit in "mg / dl", None:
        assert_allclose(fit.onsets(history([replace(A, unit=unit), B])), usual)


def test_a_trusted_value_counts_as_at_least_the_worst_seen(fit):
    far, further = (fit.onsets(history([A], ["a"], a=value))["a"].item() for value in (17, 170))
    assert far == further < fit.onsets(history([A]))["a"].item() - 5

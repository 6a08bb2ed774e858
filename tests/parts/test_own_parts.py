"""A user's own curve and family, from the fit to the saved file."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats
from tensorflow_probability import distributions as tfd

import diseasecourse as dc

MARKERS = [dc.Marker("a", "up"), dc.Marker("b", "down")]
AT = pd.DataFrame({"subject": range(5), "age": 80.0})


class Gompertz(dc.parts.Curve):
    def progress(self, logit):
        return tf.exp(-tf.exp(-logit))


class Richards(dc.parts.Curve):
    def parameters(self):
        return [dc.parts.Parameter("power", ["marker"], tfd.LogNormal(0.0, 0.5))]

    def progress(self, logit, power):
        return tf.exp(power * tf.math.log_sigmoid(logit))


@dataclass
class Student(dc.parts.Family):
    df: float = 4.0

    def parameters(self):
        return [dc.parts.Parameter("width", ["marker"], tfd.LogNormal(-1.0, 1.0), unit="spread")]

    def distribution(self, course, width):
        return tfd.StudentT(self.df, course.level, width)


class Laplace(Student):
    """Its CDF is far quicker than Student's, which the extended model needs thousands of."""

    def distribution(self, course, width):
        return tfd.Laplace(course.level, width * 7 / self.df)


@pytest.fixture(scope="module")
def cohort():
    """Gompertz curves with onsets at 70 and 76, and noise with heavy tails."""
    rng, n = np.random.default_rng(0), 300
    age = rng.uniform(55, 90, (n, 1, 1)) + 2 * np.arange(4)[:, None]
    logit = rng.normal(0.25, 0.03, (n, 1, 1)) * (age - rng.normal([70, 76], 4, (n, 1, 2)))
    y = [0, 30] + np.array([1, -20]) * (
        np.exp(-np.exp(-logit)) + 0.04 * rng.standard_t(4, logit.shape)
    )
    frame = pd.DataFrame(y.reshape(-1, 2), columns=["a", "b"])
    frame = frame.assign(subject=np.repeat(range(n), 4), age=age.ravel())
    return dc.Cohort.from_frame(frame, subject="subject", age="age", markers=MARKERS)


@pytest.fixture(scope="module")
def fit(cohort):
    return dc.SigmoidModel(curve=Gompertz(), family=Student()).fit(cohort).with_uncertainty(cohort)


def column(fit, parameter, name="estimate"):
    return fit.summary().query("parameter == @parameter")[name].to_numpy()


def test_the_truth_is_recovered_with_intervals(fit):
    for parameter, truth in {"onset": [70, 76], "rate": 0.25, "width": [0.04, 0.8]}.items():
        error = (column(fit, parameter, "upper") - column(fit, parameter, "lower")) / 4
        assert (np.abs(column(fit, parameter) - truth) < 3 * error).all()
        assert (error < 0.06 * np.array(truth)).all()


def test_curves_have_the_users_shape(fit):
    ages = np.array([[60.0], [70], [85]])
    progress = np.exp(-np.exp(-column(fit, "rate") * (ages - column(fit, "onset"))))
    curves = fit.curves(ages)
    assert_allclose(curves["progress"], progress.ravel(), atol=1e-5)
    level = column(fit, "baseline") + column(fit, "amplitude") * progress
    assert_allclose(curves["value"], level.ravel(), atol=0.005)


def test_forecasts_have_the_users_noise(fit, cohort):
    young = fit.forecast(cohort.first_visits(0), AT[:1].assign(age=20.0), level=0.98)
    half = (young["upper"] - young["lower"]) / 2
    assert_allclose(half, stats.t.ppf(0.99, 4) * column(fit, "width"), rtol=0.02)


def test_a_saved_fit_opens_with_its_parts(fit, cohort, tmp_path):
    fit.save(tmp_path / "my.fit")
    loaded = dc.load(tmp_path / "my.fit", parts=[Gompertz, Student])
    assert loaded.model == fit.model
    assert_frame_equal(loaded.summary(), fit.summary())
    assert_frame_equal(loaded.forecast(cohort, AT[:2]), fit.forecast(cohort, AT[:2]))
    with pytest.raises(dc.DataError, match=r"uses Gompertz.*parts=\[Gompertz\]"):
        dc.load(tmp_path / "my.fit", parts=[Student])
    edited = type("Gompertz", (dc.parts.Curve,), {"progress": lambda _, x: tf.sigmoid(x)})
    with pytest.raises(dc.DataError, match="computes something else"):
        dc.load(tmp_path / "my.fit", parts=[edited, Student])


@pytest.mark.parametrize("preset", [dc.MEFF, dc.ExtendedSigmoidModel])
def test_parts_with_parameters_and_settings_work_in_the_other_presets(preset, cohort, tmp_path):
    few = cohort.select(range(80))
    preset(curve=Richards, family={"b": Laplace(df=7)}).fit(few).save(tmp_path / "my.fit")
    loaded = dc.load(tmp_path / "my.fit", parts=[Richards, Laplace])
    assert loaded.model.family == {"b": Laplace(df=7)}
    rows = loaded.summary().groupby("parameter")["marker"].agg(list)
    assert (rows["power"], rows["width"]) == (["a", "b"], ["b"])
    cells = few.to_long().merge(loaded.forecast(few, few.visits))
    assert cells["value"].between(cells["lower"], cells["upper"]).mean() > 0.85


def test_a_setting_that_a_file_cannot_hold_needs_the_part_itself(cohort, tmp_path):
    class Linked(dc.parts.Curve):
        def __init__(self, link):
            self.link = link

        def progress(self, logit):
            return self.link(logit)

    dc.SigmoidModel(curve=Linked(tf.sigmoid)).draw(cohort, seed=0).save(tmp_path / "my.fit")
    assert dc.load(tmp_path / "my.fit", parts=[Linked(tf.sigmoid)]).model.curve.link is tf.sigmoid
    with pytest.raises(dc.DataError, match="the part itself"):
        dc.load(tmp_path / "my.fit", parts=[Linked])


def test_a_prior_with_bounds_works_in_a_forecast_that_comes_first(cohort):
    class Bounded(Richards):
        def parameters(self):
            return [dc.parts.Parameter("power", ["marker"], tfd.Uniform(0.5, 2.0))]

    fit = dc.SigmoidModel(curve=Bounded).draw(cohort, seed=0)
    assert np.isfinite(fit.forecast(cohort, AT)["median"]).all()
    assert ((column(fit, "power") > 0.5) & (column(fit, "power") < 2)).all()


def test_a_part_that_reads_something_else_is_compiled_afresh_when_that_changes(cohort):
    class Shifted(dc.parts.Curve):
        by = 0.0

        def progress(self, logit):
            return tf.sigmoid(logit - self.by)

    def score():
        fit = dc.SigmoidModel(curve=Shifted).draw(cohort, seed=0)
        return fit.log_likelihood(cohort.select(range(5))).sum()

    before = score()
    Shifted.by = 5.0
    assert abs(score() - before) > 0.1


def curve(formula, *parameters):
    methods = {"progress": lambda _, x, **p: formula(x), "parameters": lambda _: parameters}
    return type("Mine", (dc.parts.Curve,), methods)


def family(formula):
    return type("Mine", (dc.parts.Family,), {"distribution": lambda _, c: formula(c.level)})


NORMAL = tfd.Normal(0.0, 1.0)
MISTAKES = {
    "must be a dc.parts.Curve": lambda: {"curve": tf.sigmoid},
    "must be a dc.parts.Family": lambda: {"family": {"a": Gompertz()}},
    "no marker 'A'": lambda: {"family": {"A": Student()}},
    "must rise from 0 to 1": lambda: {"curve": curve(tf.tanh)},
    "never falling": lambda: {"curve": curve(lambda x: tf.sigmoid(-x))},
    "TFP distribution of single numbers": lambda: {"family": family(lambda level: level)},
    "no cdf": lambda: {"family": family(lambda level: tfd.Horseshoe(level**2 + 1))},
    "negative levels": lambda: {"family": family(lambda level: tfd.Gamma(2.0, 2 / level))},
    "another part": lambda: {"curve": curve(tf.sigmoid, dc.parts.Parameter("rate", [], NORMAL))},
    "unknown axis": lambda: {
        "curve": curve(tf.sigmoid, dc.parts.Parameter("k", ["markers"], NORMAL))
    },
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_in_a_part_is_named_before_any_fitting(message, cohort):
    with pytest.raises(dc.DataError, match=message):
        dc.SigmoidModel(**MISTAKES[message]()).fit(cohort)

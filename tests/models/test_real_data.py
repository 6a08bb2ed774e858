"""MEFF and the extended model, on one cohort that has many traits of real data at once."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import diseasecourse as dc
from diseasecourse.evaluation.trait_designs import trait_design
from diseasecourse.inference.estimator import Estimator


def awkward(process):
    """On the entry clock, a is skewed, b has a limit and a typo, c is binary, and d is flat."""
    design, rng = trait_design("entry", 200, 0, process), np.random.default_rng(0)
    frame = design.cohort.to_frame()
    frame["a"] = np.exp(frame["a"] / 4)
    frame["b"] = frame["b"].astype(object).mask(frame["b"] > 27, ">27").mask(frame.index == 8, 300)
    frame["c"] = frame["c"] > 10
    frame["d"] = rng.poisson(rng.uniform(3, 9, 200)[frame["subject"]])
    markers = [*design.cohort.markers[:2], dc.Marker("c", "up", kind="binary")]
    markers += [dc.Marker("d", "up", kind="count")]
    return design.ordering, dc.Cohort.from_frame(
        frame, subject="subject", age="age", markers=markers, covariates=["x"]
    )


@pytest.fixture(scope="module", params=["meff", "extended"])
def case(request):
    truth, cohort = awkward(request.param)
    model = dc.MEFF() if request.param == "meff" else dc.ExtendedSigmoidModel()
    return truth, cohort, model.fit(cohort)


def test_each_trait_is_recognised_and_the_onsets_are_right(case):
    truth, _, fit = case
    assert fit.clock == "entry"
    assert fit.scales == {"a": "log", "b": "linear", "c": "ordinal", "d": "linear"}
    failed = fit.checks.query("not passed")[["check", "marker"]].to_numpy().tolist()
    assert failed == [["direction", "d"], ["wild", "b"]]
    onsets = fit.ordering().set_index("marker")["onset"]
    assert_allclose(onsets[["a", "b", "c"]], truth["onset"], atol=2)
    assert np.isnan(onsets["d"])


def test_forecasts_are_possible_values_and_survive_saving(case, tmp_path):
    _, cohort, fit = case
    history, at = cohort.first_visits(2), cohort.visits.groupby("subject").tail(1)[:60]
    found = fit.forecast(history, at)
    assert found["mode"].between(found["lower"], found["upper"]).all()
    cells = found.merge(cohort.to_long()).query("marker in ['a', 'd']")
    assert (cells["lower"] >= 0).all()
    assert 0.82 < cells["value"].between(cells["lower"], cells["upper"]).mean() < 0.99
    fit.save(tmp_path / "fit.npz")
    again = dc.load(tmp_path / "fit.npz")
    assert_frame_equal(again.forecast(history, at), found)
    assert_frame_equal(again.ordering(), fit.ordering())


def test_the_joint_distribution_draws_records_that_it_gives_a_density(case):
    _, cohort, fit = case
    few = cohort.select(range(40))
    joint = fit.joint_distribution(few)
    drawn = joint.sample(3, seed=(0, 1))
    assert drawn.steady.shape[:3] == (3, 40, 1) and np.isfinite(joint.log_prob(drawn)).all()
    cells = few.to_long()
    limited = ((cells["marker"] == "b") & (cells["value"] == 27)).to_numpy()
    assert drawn.measurements.numpy()[:, limited].max() == 27


def test_only_the_extended_models_intervals_stop_shrinking(case, monkeypatch):
    _, cohort, fit = case
    monkeypatch.setattr(Estimator, "covariance", lambda _, theta, *rest: np.eye(len(theta)))
    sizes = [replace(fit, n_subjects=n).with_uncertainty(cohort) for n in (10**5, 10**6)]
    smaller, larger = (one.covariance[0, 0] / one.n_subjects for one in sizes)
    expected = 0.1 if isinstance(fit.model, dc.MEFF) else 1
    assert_allclose(larger / smaller, expected, rtol=0.01)


def test_the_allowance_for_bias_grows_with_an_effect_and_is_nothing_for_none(case, monkeypatch):
    _, cohort, fit = case
    monkeypatch.setattr(Estimator, "covariance", lambda _, theta, *rest: np.eye(len(theta)))
    entries = fit.composition.layout.mask("onset_effect")
    for effect in (0, 10):
        changed = replace(fit, n_subjects=10**6, theta=np.where(entries, effect, fit.theta))
        variances = changed.with_uncertainty(cohort).covariance.diagonal()[entries]
        share = 0 if isinstance(fit.model, dc.MEFF) else 0.15
        assert variances.size
        assert_allclose(variances, 1 + (share * effect) ** 2, rtol=0.001)


def test_fitted_values_are_the_means_of_forecasts(case):
    _, cohort, fit = case
    few = cohort.select(range(10))
    own = replace(fit, correction=None) if fit.correction.weights.any() else fit
    means = own.forecast(few, few.visits).pivot(index=["subject", "age"], columns="marker")
    assert_allclose(fit.fitted(few)[[*"abcd"]], means["mean"], rtol=0.02, atol=0.03)


def test_meff_passes_its_check_on_pbc_only_with_the_learnt_clock(pbc):
    cohort = pbc.with_markers(["log_bili", "albumin", "log_protime", "ascites", "stage"])
    papers, learnt = (dc.MEFF(clock=clock).fit(cohort) for clock in ("age", "auto"))
    failed = [one.checks.query("check == 'predictive' and not passed") for one in (papers, learnt)]
    assert len(failed[0]) >= 2 and failed[1].empty and learnt.clock == "entry"


def test_an_anchor_that_does_not_worsen_is_replaced():
    cohort = awkward("meff")[1]
    anchored, free = (dc.MEFF(anchors=anchors).fit(cohort) for anchors in (["d"], None))
    assert_frame_equal(anchored.loadings(), free.loadings())
    assert not anchored.loadings().loc["d"].any()


def test_survival_is_refused_before_the_latest_visit(pbc):
    fit = dc.SigmoidModel(hazard=True).draw(pbc.with_markers(["log_bili"]), seed=0)
    with pytest.raises(dc.DataError, match="before the subject's latest measurement"):
        fit.survival(pbc, pd.DataFrame({"subject": [2], "age": [5.0]}))

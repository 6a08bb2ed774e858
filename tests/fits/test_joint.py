"""Each preset's joint distribution, and its objective against brute force on that distribution."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import diseasecourse as dc
from diseasecourse.inference.estimator import Estimator

NAMES = ["log_bili", "edema", "albumin"]  # not in the order of their names
MODELS = {
    "sigmoid": dc.SigmoidModel(),
    "sigmoid with a hazard": dc.SigmoidModel(hazard=True),
    "MEFF": dc.MEFF(n_specific=0),
    "MEFF with a hazard": dc.MEFF(n_specific=0, continuous="mixture", hazard=True),
    "extended": dc.ExtendedSigmoidModel(),
}
NODES = {
    "sigmoid": "slope onset measurements",
    "sigmoid with a hazard": "slope onset measurements end event",
    "MEFF": "factors resilient measurements",
    "MEFF with a hazard": "factors resilient measurements end event",
    "extended": "slope factors onset offset drift measurements end event",
}


@pytest.fixture(scope="module")
def cohort(pbc):
    return pbc.with_markers(NAMES)


def untrained(model, cohort):
    """Return a fit with noise wide enough that draws from the prior cover a short record."""
    fit = model.draw(cohort, seed=0)
    layout, panel = fit.composition.layout, fit.encoding.panel(cohort, follow_up=True)
    values = {"noise": 0.7, "hazard_level": 0.5, "resilience": -1.0}
    values = {name: value for name, value in values.items() if name in layout.shapes}
    start = layout.prior(fit.encoding.sketch(panel)).start
    return replace(fit, theta=layout.changed(start, **values))


@pytest.mark.parametrize("name", MODELS)
def test_the_nodes_have_the_papers_names_and_a_draw_can_be_scored(name, cohort):
    few = cohort.select(range(1, 6))
    joint = untrained(MODELS[name], cohort).joint_distribution(few)
    draws = joint.sample((2, 3), seed=(0, 1))
    assert draws._fields == tuple(NODES[name].split())
    assert draws.measurements.shape == (2, 3, len(few.to_long()))
    together = joint.log_prob(draws)
    assert np.isfinite(together).all()
    assert_allclose(joint.log_prob(*(node[1, 2] for node in draws)), together[1, 2], rtol=1e-5)


@pytest.mark.parametrize("subject", [1, 10, 309], ids=["died", "died after one visit", "censored"])
@pytest.mark.parametrize("name", MODELS)
def test_the_objective_is_the_integral_of_the_joint_density(name, subject, cohort):
    fit, one = untrained(MODELS[name], cohort), cohort.select([subject])
    one = one.with_visits(np.arange(one.n_visits) < 2)
    joint, observed = fit.joint_distribution(one), fit.observations(one)
    draws = joint.sample(2**17, seed=(0, 1))._asdict()
    # Over draws from the prior, the mean of the joint density divided by the prior's.
    parts = joint.log_prob_parts(**draws | observed)._asdict()
    prior = sum(part for node, part in parts.items() if node not in observed)
    ratios = (joint.log_prob(**draws | observed) - prior).numpy()
    assert 1 / (special.softmax(ratios) ** 2).sum() > 1000  # enough draws count
    integral = special.logsumexp(ratios) - np.log(len(ratios))

    # The objective counts measurements and ages in training standard deviations.
    cells, scales = one.to_long(), {scale.marker.name: scale for scale in fit.encoding.markers}
    for marker, value in zip(cells["marker"], cells["value"], strict=True):
        at_a_bound = name == "extended" and value in scales[marker].marker.limits
        if not (scales[marker].levels or at_a_bound):
            integral += np.log(abs(scales[marker].scale))
    integral += np.sum(observed.get("event", 0)) * np.log(fit.encoding.age_scale)

    panel = fit.encoding.panel(one, fit.composition.family, follow_up=True)
    estimator = Estimator(fit.composition, "quadrature", refine=True)
    assert estimator.integrator(panel).posterior(fit.theta)[0] == pytest.approx(integral, abs=0.1)
    trained_on = estimator.objective(panel).evaluate(fit.theta, None, 1e-5).values
    if name.startswith("sigmoid"):
        assert trained_on == pytest.approx(integral, abs=0.1)
    else:  # the ELBO, which is a bound
        assert integral - 1 < trained_on < integral + 0.1


def test_the_sigmoid_models_density_is_the_papers_in_the_users_units(cohort):
    cohort = cohort.with_covariates([])
    fit, few = dc.SigmoidModel().draw(cohort, seed=0), cohort.select([2, 3])
    p = {name: rows["estimate"].to_numpy() for name, rows in fit.summary().groupby("parameter")}
    slope, onset = np.array([0.1, 0.2]), np.array([[55.0, 60, 65], [70, 80, 75]])
    cells = few.to_long()
    i, k = few.locate(cells["subject"]), pd.Index(NAMES).get_indexer(cells["marker"])
    mean = (
        p["amplitude"][k] * special.expit(slope[i] * (cells["age"] - onset[i, k]))
        + p["baseline"][k]
    )
    expected = stats.norm.logpdf(cells["value"], mean, p["noise_sd"][k]).sum()
    expected += stats.norm.logpdf(slope, p["rate"], p["rate_sd"]).sum()
    expected += stats.norm.logpdf(onset, p["onset"], p["onset_sd"]).sum()
    pinned = fit.joint_distribution(few).experimental_pin(**fit.observations(few))
    assert float(pinned.unnormalized_log_prob(slope=slope, onset=onset)) == pytest.approx(
        expected, rel=1e-4
    )


def test_a_resilient_series_stays_normal_and_an_unknown_level_is_impossible(cohort):
    fit, one = untrained(MODELS["MEFF"], cohort), cohort.select([2])
    joint, edema = fit.joint_distribution(one), (one.to_long()["marker"] == "edema").to_numpy()
    draws = joint.sample(400, seed=(0, 1))
    spared, levels = draws.resilient.numpy()[:, 0, 1] == 1, draws.measurements.numpy()[:, edema]
    assert set(levels[spared].ravel()) == {0}
    assert set(levels[~spared].ravel()) == {0, 0.5, 1}
    odd = draws._replace(measurements=np.where(edema, 0.7, draws.measurements))
    assert np.isneginf(joint.log_prob(odd)).all()


def test_events_are_drawn_from_the_hazard(cohort):
    fit, one = untrained(MODELS["sigmoid with a hazard"], cohort), cohort.select([2])
    constant = {"hazard": np.log(0.1 * fit.encoding.age_scale), "hazard_level": 0}
    fit = replace(fit, theta=fit.composition.layout.changed(fit.theta, **constant))
    draws = fit.joint_distribution(one).sample(4000, seed=(0, 1))
    entry, cut_off = one.visits["age"].min(), one.follow_up["end"].item()
    years, event = draws.end.numpy()[:, 0] - entry, draws.event.numpy()[:, 0] == 1
    assert_allclose(years[~event], cut_off - entry, atol=1e-3)
    assert event.mean() == pytest.approx(1 - np.exp(-0.1 * (cut_off - entry)), abs=0.025)
    assert (
        stats.kstest(years[event], stats.truncexpon(0.1 * (cut_off - entry), scale=10).cdf).pvalue
        > 0.001
    )

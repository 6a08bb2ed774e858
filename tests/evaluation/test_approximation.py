"""NUTS and the importance ratios, where nested quadrature gives the exact answer."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import diseasecourse as dc
from diseasecourse.evaluation import benchmark_cohort
from diseasecourse.evaluation.approximation import against_nuts, importance_check, pareto_k
from diseasecourse.evaluation.designs import sigmoid_design
from diseasecourse.evaluation.sampler import Chains, nuts


@pytest.fixture(scope="module")
def cohort():
    return sigmoid_design(100, seed=5)


@pytest.fixture(scope="module")
def fit(cohort):
    return dc.SigmoidModel().fit(cohort, seed=0)


def test_nuts_agrees_with_quadrature_and_shows_the_gaussian_to_be_too_narrow(fit, cohort):
    few = cohort.select(range(6))
    chains = nuts(fit, few, seed=0, draws=512)
    assert chains.convergence()["r_hat"].max() < 1.05
    errors = against_nuts(fit, few, chains)
    refined, gaussian = (errors[errors["method"] == name] for name in ("refined", "Gaussian"))
    assert_allclose(refined["shift"], 0, atol=0.2)  # about four Monte Carlo errors
    assert_allclose(refined["spread"], 1, atol=0.15)
    assert gaussian["spread"].min() < 0.8


def test_nuts_refuses_a_history_in_another_unit(fit, cohort):
    rescaled = cohort.with_values(1000 * cohort.to_frame()[["a"]])
    with pytest.raises(dc.DataError, match="far outside"):
        nuts(fit, rescaled, seed=0)


def test_the_chains_find_a_second_mode_at_negative_slopes():
    """Without jumps, the chains get these patients wrong, and yet pass on R-hat."""
    liver = benchmark_cohort("pbc")
    fit, few = dc.SigmoidModel(clock="entry").fit(liver), liver.select([191, 238]).first_visits(2)
    chains = nuts(fit, few, seed=0, draws=1024)
    assert chains.convergence()["r_hat"].max() < 1.05
    refined = against_nuts(fit, few, chains).query("method == 'refined'")
    assert_allclose(refined["shift"], 0, atol=0.15)
    assert_allclose(refined["spread"], 1, atol=0.15)


def test_a_chain_that_is_stuck_elsewhere_is_put_down_to_its_subject(cohort):
    latents = np.random.default_rng(0).standard_normal((4, 500, 2, 3))
    latents[0, :, 1, 2] += 3
    table = Chains(latents, np.zeros((4, 500), bool), cohort.subject_ids[:2]).convergence()
    assert (table["r_hat"] > 1.01).tolist() == (table["ess"] < 1000).tolist() == [False, True]


def test_the_ratios_give_the_elbo_and_close_most_of_the_gap(fit, cohort):
    check = importance_check(fit, cohort, seed=0)
    exact, elbo = fit.log_likelihood(cohort), replace(fit, refined=False).log_likelihood(cohort)
    assert (check["elbo"] - elbo).abs().median() < 0.03
    assert (check["log_likelihood"] - exact).abs().mean() < (exact - elbo).mean() / 4


def test_the_shape_of_a_known_pareto_tail_is_found():
    shapes = np.array([0.2, 0.5, 0.9])
    log_ratios = shapes[:, None] * np.random.default_rng(0).exponential(size=(3, 100_000))
    assert_allclose(pareto_k(log_ratios - 300), shapes, atol=0.15)


def test_the_surrogate_is_exact_for_a_subject_never_measured(fit, cohort):
    check = importance_check(fit, cohort.select([0]).first_visits(0), seed=0)
    assert_allclose(check.iloc[0], [0, 0, 0, -np.inf], atol=1e-6)


def test_chains_that_know_of_survival_agree_with_chains_weighted_by_it():
    liver = benchmark_cohort("pbc").with_markers(["log_bili"])
    fit = dc.SigmoidModel(hazard=True).fit(liver, refine=False)
    sick = liver.to_frame().groupby("subject")["log_bili"].first().nlargest(60).index[::10]
    few = liver.select(sick).first_visits(1)
    errors = against_nuts(fit, few, nuts(fit, few, seed=0, draws=512, lasting=5), years=5)
    refined = errors.query("method == 'refined' and alive > 0.05")
    assert refined["alive"].min() < 0.5
    assert_allclose(refined["shift"], 0, atol=0.2)

import numpy as np
import pytest
from scipy import stats

import diseasecourse as dc
from diseasecourse.evaluation.designs import sigmoid_design
from diseasecourse.parts.layout import unflatten


def prior_of(fit, cohort):
    return fit.composition.layout.prior(fit.encoding.sketch(fit.encoding.panel(cohort)))


def test_an_axis_is_a_markers_only_if_it_is_declared_so():
    cohort = sigmoid_design(50)  # three markers, and the extended model has three shared latents
    fit = dc.ExtendedSigmoidModel().draw(cohort, seed=0)
    owner = unflatten(prior_of(fit, cohort).marker, fit.composition.layout.shapes)
    assert owner["common_loading"].tolist() == [-1, -1, -1]
    assert owner["onset"].tolist() == [0, 1, 2]
    assert owner["onset_loading"].tolist() == [[0] * 3, [1] * 3, [2] * 3]


def test_the_prior_is_the_product_of_the_declared_ones_on_the_unconstrained_scale():
    cohort = sigmoid_design(50)
    fit = dc.SigmoidModel().draw(cohort, seed=0)
    prior = prior_of(fit, cohort)
    one, other = (
        fit.composition.layout.changed(fit.theta, onset=onset, onset_sd=sd)
        for onset, sd in [(1.0, 2.0), (-2.0, 0.3)]
    )
    wanted = 3 * stats.norm.logpdf([1, -2], 0, 3) + stats.norm.logpdf(np.log([2, 0.3]), 0, 1.5)
    assert prior.log_density(one) - prior.log_density(other) == pytest.approx(wanted @ [1, -1])

import numpy as np
from numpy.testing import assert_allclose
from scipy import stats

from diseasecourse.fits.forecaster import QuantileFunction


def test_quantiles_and_modes_are_read_from_points_of_a_cdf():
    law = stats.gamma([[3], [9]])
    values = np.tile(np.linspace(0, 40, 400), (2, 1))
    curve, scores = QuantileFunction.through(values, law.cdf(values)), np.linspace(-2, 3, 6)
    assert_allclose(curve.at_scores(scores), law.ppf(stats.norm.cdf(scores)), atol=0.01)
    assert_allclose(curve.mode(), [2, 8], atol=0.1)


def test_a_cdf_that_rounding_keeps_below_one_has_no_quantiles_far_out():
    values = np.array([-900.0, -6, -2, 0, 2, 6, 900])
    curve = QuantileFunction.through(values, stats.norm.cdf(values) * (1 - 1e-5))
    assert_allclose(curve.at_scores(np.array([-9, 9])), [-6, 6], atol=0.1)

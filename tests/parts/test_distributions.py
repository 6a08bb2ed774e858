"""The skewed noise against numerical integration of its own density."""

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose
from scipy import integrate, stats

from diseasecourse.parts.distributions import SkewedNoise

SHAPES = [(0.0, 8.0), (0.8, 3.0), (-0.5, 2.6)]


def noise(skew, tail, limits=(-1e6, 1e6)):
    return SkewedNoise(*map(tf.constant, (1.0, 0.5, skew, tail)), tuple(map(tf.constant, limits)))


@pytest.mark.parametrize(("skew", "tail"), SHAPES)
def test_the_density_integrates_to_the_cdf_and_the_draws_follow_it(skew, tail):
    law, y = noise(skew, tail), np.sinh(np.linspace(-8, 8, 8001), dtype=np.float32)
    area = integrate.cumulative_trapezoid(law.prob(y).numpy().astype(float), y, initial=0)
    assert area[-1] == pytest.approx(1, abs=1e-4)
    assert_allclose(law.cdf(y), area, atol=1e-4)
    assert law.cdf(1.0).numpy() == pytest.approx(0.5)
    draws = law.sample(5000, seed=(0, 1)).numpy()
    assert stats.kstest(draws, lambda value: np.interp(value, y, area)).pvalue > 0.001


@pytest.mark.parametrize(("skew", "tail"), SHAPES)
def test_a_value_at_a_limit_has_the_whole_tail_beyond_it(skew, tail):
    law, inside = noise(skew, tail, (0.0, 1.5)), np.linspace(1e-5, 1.5 - 1e-5, 2001, dtype="f")
    ends = law.prob([-3.0, 0.0, 1.5, 9.0]).numpy()
    assert_allclose(ends[[0, 3]], ends[[1, 2]])
    assert ends[0] == pytest.approx(noise(skew, tail).cdf(0.0).numpy(), rel=1e-4)
    assert ends[0] + ends[3] + np.trapezoid(law.prob(inside), inside) == pytest.approx(1, abs=1e-4)


def test_with_light_tails_it_is_the_logistic_distribution():
    y = np.linspace(-2, 4, 13, dtype=np.float32)
    assert_allclose(noise(0.0, 300.0).log_prob(y), stats.logistic.logpdf(y, 1, 0.5), atol=0.01)

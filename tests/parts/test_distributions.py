"""The skewed noise against numerical integration of its own density."""

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose
from scipy import integrate, stats

from diseasecourse.parts.distributions import SkewedNoise
from diseasecourse.parts.observation import Observed

SHAPES = [(0.0, 8.0), (0.8, 3.0), (-0.5, 2.6)]


def noise(skew, tail):
    return SkewedNoise(*map(tf.constant, (1.0, 0.5, skew, tail)))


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
@pytest.mark.parametrize("wild", [None, 0.0, 0.1])
def test_a_censored_value_has_the_whole_tail_beyond_it(skew, tail, wild):
    law = Observed(noise(skew, tail), 1.0, None if wild is None else tf.constant(wild))
    inside = np.linspace(0, 1.5, 2001, dtype="f")
    ends = np.exp(law.log_prob(tf.constant([0, 1.5]), tf.constant([-1.0, 1.0])))
    share, mistake = wild or 0, stats.t.cdf(0, 2, 1, np.sqrt(2))
    below = (1 - share) * noise(skew, tail).cdf(0.0).numpy() + share * mistake
    assert ends[0] == pytest.approx(below, rel=1e-3)
    between = np.trapezoid(np.exp(law.log_prob(inside, None)), inside)
    assert ends.sum() + between == pytest.approx(1, abs=1e-4)


def test_mistakes_are_drawn_as_their_density_says():
    law = Observed(noise(0.0, 300.0), 1.0, tf.constant(0.3))
    draws = law.sample([5000], (0, 1), mistakes=True).numpy()
    logistic, mistake = stats.logistic(1, 0.5), stats.t(2, 1, np.sqrt(2))
    assert stats.kstest(draws, lambda y: 0.7 * logistic.cdf(y) + 0.3 * mistake.cdf(y)).pvalue > 1e-3


def test_with_light_tails_it_is_the_logistic_distribution():
    y = np.linspace(-2, 4, 13, dtype=np.float32)
    assert_allclose(noise(0.0, 300.0).log_prob(y), stats.logistic.logpdf(y, 1, 0.5), atol=0.01)

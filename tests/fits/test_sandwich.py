"""Intervals against a sandwich worked out in NumPy, on the first three seeds."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

import diseasecourse as dc
from diseasecourse.evaluation.designs import sigmoid_design

from ..inference.levelling import levelled_sandwich

NAMES = ["onset", "onset_sd", "rate", "rate_sd", "baseline", "amplitude", "noise_sd"]


def scores(theta, age, y, first, slope, onset, log_width):
    """Return each subject's gradient, as the posterior mean of that given their slope and onset."""
    a, h = theta[[0, 4]]
    sd_p, b, cv, c, sd = np.exp(theta[[1, 2, 3, 5, 6]])
    u, e, progress = (slope / b - 1) / cv, (onset - a) / sd_p, special.expit((age - onset) * slope)
    z = (y - h - c * progress) / sd
    squares, visits = np.add.reduceat(z**2, first), np.diff([*first, len(y)])[:, None, None]
    weights = special.softmax(log_width - (squares + u**2 + e**2) / 2, axis=(1, 2))
    terms = [e / sd_p, e**2 - 1, u**2 + u / cv - 1, u**2 - 1]
    terms += [np.add.reduceat(z, first) / sd, np.add.reduceat(z * progress, first) * c / sd]
    return np.transpose([(weights * t).sum(axis=(1, 2)) for t in [*terms, squares - visits]])


@pytest.mark.parametrize("seed", range(3))
def test_intervals_match_a_sandwich_worked_out_in_numpy(seed):
    cohort = sigmoid_design(500, seed=seed).with_markers(["a"]).with_covariates([])
    cohort = cohort.trusting()  # so that the likelihood is the paper's, with no wild values
    summary = dc.SigmoidModel(clock="age").fit(cohort).with_uncertainty(cohort).summary()
    summary = summary.set_index("parameter").loc[NAMES]
    frame = cohort.to_frame()
    age, y = (frame[name].to_numpy()[:, None, None] for name in ("age", "a"))
    a, sd_p, b, sd_s, h, c, sd = summary["estimate"]
    theta = np.array([a, *np.log([sd_p, b, sd_s / b]), h, *np.log([c, sd])])
    # The grid is finest near a slope of zero, where a steady record has a narrow peak.
    t = np.linspace(*np.arcsinh((b + sd_s * np.array([-5, 5])) / 0.02), 41)[:, None]
    grid = 0.02 * np.sinh(t), a + sd_p * np.linspace(-5, 5, 161), np.log(np.cosh(t))
    data = age, y, np.flatnonzero(~frame["subject"].duplicated()), *grid

    # The book's priors, in years and the marker's units.
    year, unit, (low, high) = age.std(), y.std(), np.quantile(y, [0.05, 0.95])
    centre = np.array(
        [age.mean(), *np.log([year, 1.5 / year, 0.3]), low, *np.log([high - low, unit / 2])]
    )
    precision = np.array([3 * year, 1.5, 1.5, 1, unit, 0.75, 1.5]) ** -2.0
    own, pull = scores(theta, *data), precision * (centre - theta)
    steps = np.diag(0.05 / np.sqrt((own**2).sum(axis=0) + precision))
    bends = [
        (scores(theta - step, *data) - scores(theta + step, *data)).sum(axis=0) for step in steps
    ]
    bread = np.linalg.inv(np.diag(precision) + bends / (2 * steps.sum(axis=1, keepdims=True)))
    covariance = levelled_sandwich(bread, len(own) * np.cov(own.T) + np.diag(precision), pull)
    combine = np.eye(7)
    combine[3, 2] = 1  # rate_sd is the rate times a fraction
    expected = np.sqrt(np.diag(combine @ covariance @ combine.T) * (1 + 7 / 500))

    ends = summary[["lower", "upper"]].to_numpy(copy=True)
    ends[[1, 2, 3, 5, 6]] = np.log(ends[[1, 2, 3, 5, 6]])
    assert_allclose(np.ptp(ends, axis=1) / (2 * 1.96), expected, rtol=0.1)

"""The sample size of a trial in which every patient follows a straight line."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from diseasecourse.errors import DataError, check_share
from diseasecourse.trials.slopes import schedule


def linear_sample_size(
    *,
    slope: float,
    slope_sd: float,
    noise_sd: float,
    slowing: float,
    visits: Sequence[float],
    power: float = 0.8,
    alpha: float = 0.05,
) -> float:
    """Return the patients an arm, by the normal formula, if each follows a straight line.

    Treatment multiplies each patient's slope by ``1 − slowing``, so it narrows their spread too.

    Args:
        slope: The mean change a year without treatment.
        slope_sd: The standard deviation of patients' true slopes.
        noise_sd: That of a measurement about its patient's line.
        slowing: The share of progression that treatment prevents.
        visits: Years from randomisation to each visit.
        power: The wanted chance of a significant benefit.
        alpha: The two-sided significance level.
    """
    for name, share in {"slowing": slowing, "power": power, "alpha": alpha}.items():
        check_share(name, share)
    if not (abs(slope) > 0 and slope_sd >= 0 and noise_sd >= 0):
        raise DataError("The slope must not be zero, nor a standard deviation negative.")
    times = schedule(visits)
    error = noise_sd**2 / np.sum((times - times.mean()) ** 2)
    variance = (1 + (1 - slowing) ** 2) * slope_sd**2 + 2 * error
    z = stats.norm.isf(alpha / 2) + stats.norm.ppf(power)
    return float(np.ceil(z**2 * variance / (slowing * slope) ** 2))

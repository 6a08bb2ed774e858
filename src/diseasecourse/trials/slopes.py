"""How a trial is analysed: each patient is reduced to a slope, and the arms meet in a t-test."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import stats

from diseasecourse.cohort import Cohort
from diseasecourse.errors import DataError, check_count, check_share

MAX_PER_ARM = 20_000
FEWEST = 30  # real patients whose slopes can speak for a trial
#: A patient is analysed if their last visit lies between these multiples of the trial's length.
WINDOW = 0.75, 1.125
_MAX_DRAWS = 2_000_000  # held in memory at once


class Records(NamedTuple):
    """Some patients' measurements, padded with NaN."""

    years: np.ndarray  # [subject or 1, visit], from the first visit
    values: np.ndarray  # [subject, visit, marker]

    @classmethod
    def of(cls, cohort: Cohort, longest: float) -> Self:
        """Return a cohort's visits, as far as a trial of ``longest`` years could use them."""
        frame = cohort.to_frame().dropna(subset=cohort.marker_names, how="all")
        years = frame["age"] - frame.groupby("subject")["age"].transform("min")
        frame = frame.assign(age=years)[years <= WINDOW[1] * longest]
        place = cohort.locate(frame["subject"]), frame.groupby("subject").cumcount().to_numpy()
        table = np.full(
            (cohort.n_subjects, place[1].max(initial=0) + 1, 1 + len(cohort.markers)), np.nan
        )
        table[place] = frame[["age", *cohort.marker_names]].to_numpy(float)
        return cls(table[..., 0], table[..., 1:])

    def slopes(self, column: int, length: float) -> np.ndarray:
        """Return each patient's least-squares slope, or NaN if a trial would not analyse them."""
        values = self.values[..., column]
        seen = np.isfinite(values + self.years) & (self.years <= WINDOW[1] * length)
        years, n = np.where(seen, self.years, 0), seen.sum(axis=1)
        centred = seen * (years - (years.sum(axis=1) / np.maximum(n, 1))[:, None])
        analysed = (years.max(axis=1) >= WINDOW[0] * length) & (n > 1)
        squares = np.where(analysed, (centred**2).sum(axis=1), np.nan)
        return np.asarray((centred * np.nan_to_num(values)).sum(axis=1) / squares)


def resampled_sample_size(
    cohort: Cohort,
    marker: str,
    *,
    slowing: float,
    years: float,
    power: float = 0.8,
    alpha: float = 0.05,
    n_trials: int = 2000,
    seed: int = 0,
) -> float:
    """Return the patients to analyse in each arm, by resampling a cohort's own slopes.

    It owes nothing to a model. Patients are taken at the visits that they really had, and treatment
    takes the share ``slowing`` off the mean of their slopes while leaving the spread alone.

    Args:
        cohort: Patients like those to be enrolled, followed without treatment.
        marker: The endpoint.
        slowing: The share of progression that treatment prevents.
        years: The length of the trial.
        power: The wanted chance of a significant benefit.
        alpha: The two-sided significance level.
        n_trials: How many trials to resample.
        seed: Decides them.
    """
    check_share("slowing", slowing)
    length, one = schedule([0, years])[-1], cohort.with_markers([marker])
    worsening = one.markers[0].sign * pd.Series(Records.of(one, length).slopes(0, length)).dropna()
    if len(worsening) < FEWEST:
        raise DataError(
            f"Only {len(worsening)} subjects were measured near year {years:g}, and it takes "
            f"{FEWEST} to resample; choose another length."
        )
    arms = np.array([worsening, worsening - slowing * worsening.mean()])
    return least_size(arms, power, alpha, n_trials, seed)


def least_size(
    worsening: np.ndarray, power: float, alpha: float, n_trials: int, seed: int
) -> float:
    """Return the size at which :func:`trials` reach a power, or infinity."""
    check_share("power", power)
    sizes = np.unique(np.geomspace(2, MAX_PER_ARM, 200).round().astype(int))
    before = (1, 0.0)
    for size, reached, _ in trials(worsening, sizes.tolist(), alpha, n_trials, seed):
        if reached >= power:
            return float(np.ceil(np.interp(power, [before[1], reached], [before[0], size])))
        before = (size, reached)
    return np.inf


def trials(
    worsening: np.ndarray, sizes: Sequence[int], alpha: float, n_trials: int, seed: int
) -> Iterator[tuple[int, float, float]]:
    """Yield size, power and rejections, as the same trials randomise up to each size.

    ``worsening`` holds the control and then the treated slopes, with NaN for a patient who is lost.
    """
    check_share("alpha", alpha)
    check_count("n_trials", n_trials, 1, 1_000_000)
    if not np.isfinite(worsening).any(axis=1).all():
        raise DataError("No patient lasts until the end of this trial; shorten it.")
    worsening = worsening - np.nanmean(worsening[0])  # keeps the sums of squares accurate
    rng, n = np.random.default_rng(seed), 0
    count, total, squares = np.zeros((3, 2, n_trials))  # each [arm, trial]
    for size in sizes:
        while n < size:
            more = min(size - n, max(1, _MAX_DRAWS // n_trials))
            for arm, slopes in enumerate(worsening):
                drawn = rng.choice(slopes, (more, n_trials))
                lost = np.isnan(drawn)
                drawn[lost] = 0
                count[arm] += more - lost.sum(axis=0)
                total[arm] += drawn.sum(axis=0)
                squares[arm] += np.einsum("pt,pt->t", drawn, drawn)
            n += more
        with np.errstate(invalid="ignore", divide="ignore"):  # a trial with an empty arm fails
            freedom = count.sum(axis=0) - 2
            variance = np.maximum(squares - total**2 / count, 0).sum(axis=0) / freedom
            levels, index = np.unique(freedom, return_inverse=True)
            margin = stats.t.isf(alpha / 2, levels)[index] * np.sqrt(variance * (1 / count).sum(0))
            benefit = total[0] / count[0] - total[1] / count[1]
        yield n, float(np.mean(benefit > margin)), float(np.mean(abs(benefit) > margin))


def schedule(visits: Sequence[float]) -> np.ndarray:
    """Return the times of a trial's visits, refusing any that make no sense."""
    times = np.array(visits, float, ndmin=1)
    if len(times) < 2 or not (np.isfinite(times).all() and times[0] >= 0 < np.diff(times).min()):
        raise DataError(
            f"visits must be two or more increasing times in years from 0 up, not {visits!r}."
        )
    return times

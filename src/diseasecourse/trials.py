"""Power and sample size for a two-arm trial of a treatment that slows progression.

One large pool of patients is simulated from a fit, each with and without treatment, and trials
are resampled from it. A trial takes each patient's least-squares slope on one marker, and
compares two arms of equal size by a two-sided t-test. Nobody drops out.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
import pandas as pd
from scipy import stats

from diseasecourse.cohort import Cohort, rebuilt
from diseasecourse.errors import DataError, check_count, check_share

__all__ = ["Pool", "linear_sample_size", "simulate_pool"]

SCREENING_YEARS = 1 / 12  # from screening to randomisation
MAX_PER_ARM = 20_000
_MAX_DRAWS = 2_000_000  # held in memory at once


class Simulator(Protocol):
    """A fit, or anything else that draws new subjects at a design's ages."""

    def simulate(self, design: Cohort, *, seed: int) -> Cohort: ...


@dataclass(frozen=True, eq=False, repr=False)
class Pool:
    """Synthetic patients from whom trials are drawn. :func:`simulate_pool` makes one.

    Attributes:
        screening: Each patient's screening visit, on which entry criteria may depend.
        visits: The times of the trial's visits, in years from randomisation.
        control: ``[subject, visit, marker]`` measurements without treatment.
        treated: The same patients' measurements with it.
    """

    screening: Cohort
    visits: np.ndarray
    control: np.ndarray
    treated: np.ndarray

    def enrol(self, eligible: pd.Series) -> Self:
        """Return the pool of the patients who meet an entry criterion.

        Args:
            eligible: True or false for each subject of ``screening``, indexed by subject.
        """
        subjects = self.screening.subject_ids
        if not (
            isinstance(eligible, pd.Series)
            and eligible.dtype == bool
            and eligible.index.name == "subject"
            and eligible.index.is_unique
            and subjects.isin(eligible.index).all()
        ):
            raise DataError(
                "eligible must be true or false for each subject, indexed by subject, as in "
                "pool.screening.to_frame().set_index('subject')['age'] < 70."
            )
        keep = eligible[subjects].to_numpy()
        if keep.sum() < 100:
            raise DataError(
                f"Only {keep.sum()} patients are eligible, and trials need 100 to draw from; "
                "widen the criterion, or simulate a larger pool."
            )
        screening = self.screening.select(subjects[keep])
        return replace(
            self, screening=screening, control=self.control[keep], treated=self.treated[keep]
        )

    def with_visits(self, visits: Sequence[float]) -> Self:
        """Return the pool seen at only some of its visits: a shorter or a sparser trial."""
        times = _schedule(visits)
        same = np.isclose(times[:, None], self.visits)
        if not same.any(axis=1).all():
            absent = times[~same.any(axis=1)][0]
            raise DataError(f"The pool has no visit at {absent:g} years; simulate one that has.")
        keep = same.argmax(axis=1)
        return replace(
            self, visits=times, control=self.control[:, keep], treated=self.treated[:, keep]
        )

    def slopes(self, marker: str) -> pd.DataFrame:
        """Return each patient's least-squares change a year: columns control and treated."""
        column = self.screening.markers.index(self.screening.marker(marker))
        centred = self.visits - self.visits.mean()
        arms = {"control": self.control[..., column], "treated": self.treated[..., column]}
        return pd.DataFrame(
            {arm: (y - y[:, :1]) @ centred / (centred @ centred) for arm, y in arms.items()},
            self.screening.subject_ids,
        )

    def power(
        self,
        marker: str,
        n_per_arm: int | Iterable[int],
        *,
        alpha: float = 0.05,
        n_trials: int = 2000,
        seed: int = 0,
    ) -> pd.DataFrame:
        """Return the results of simulated trials of each size: n_per_arm, power, rejected.

        ``rejected`` is the share of trials that were significant at the two-sided level ``alpha``,
        and ``power`` the share that were significant and favoured the treatment.
        """
        sizes = list(n_per_arm) if isinstance(n_per_arm, Iterable) else [n_per_arm]
        for size in sizes:
            check_count("n_per_arm", size, 2, MAX_PER_ARM)
        rows = self._trials(marker, sorted(set(sizes)), alpha, n_trials, seed)
        return pd.DataFrame(rows, columns=["n_per_arm", "power", "rejected"])

    def sample_size(
        self,
        marker: str,
        power: float = 0.8,
        *,
        alpha: float = 0.05,
        n_trials: int = 2000,
        seed: int = 0,
    ) -> float:
        """Return the patients an arm at which simulated trials reach a power.

        It is infinite if 20,000 an arm are too few. With 2,000 trials and 80% power, resampling
        alone leaves it uncertain by 2 to 3%; the pool's finite size adds to that.
        """
        check_share("power", power)
        sizes = np.unique(np.geomspace(2, MAX_PER_ARM, 200).round().astype(int))
        before = (1, 0.0)
        for size, reached, _ in self._trials(marker, sizes.tolist(), alpha, n_trials, seed):
            if reached >= power:
                return float(np.ceil(np.interp(power, [before[1], reached], [before[0], size])))
            before = (size, reached)
        return np.inf

    def _trials(
        self, marker: str, sizes: Sequence[int], alpha: float, n_trials: int, seed: int
    ) -> Iterator[tuple[int, float, float]]:
        """Yield size, power and rejections, as the same trials recruit up to each size."""
        check_share("alpha", alpha)
        check_count("n_trials", n_trials, 1, 1_000_000)
        worsening = self.screening.marker(marker).sign * self.slopes(marker).to_numpy().T
        worsening = worsening - worsening[0].mean()  # keeps the sums of squares accurate
        rng = np.random.default_rng(seed)
        total, squares = np.zeros((2, 2, n_trials))  # each [arm, trial]
        n = 0
        for size in sizes:
            while n < size:
                more = min(size - n, max(1, _MAX_DRAWS // n_trials))
                for arm, slopes in enumerate(worsening):
                    drawn = rng.choice(slopes, (more, n_trials))
                    total[arm] += drawn.sum(axis=0)
                    squares[arm] += np.einsum("pt,pt->t", drawn, drawn)
                n += more
            variance = np.maximum(squares - total**2 / n, 0) / (n - 1)
            margin = stats.t.isf(alpha / 2, 2 * n - 2) * np.sqrt(variance.sum(axis=0) / n)
            benefit = (total[0] - total[1]) / n
            yield n, float(np.mean(benefit > margin)), float(np.mean(abs(benefit) > margin))

    def __repr__(self) -> str:
        return (
            f"Pool of {self.screening.n_subjects:,} synthetic patients, with {len(self.visits)} "
            f"visits in {self.visits[-1]:g} years"
        )


def simulate_pool(
    fit: Simulator,
    recruits: Cohort,
    *,
    slowing: float,
    visits: Sequence[float],
    n_subjects: int = 20_000,
    seed: int,
) -> Pool:
    """Return new patients drawn from a fit, each followed with and without treatment.

    Patients are screened once, a month before randomisation. That visit is not analysed, so
    enrolling by it brings no regression to the mean into the slopes. A treated patient, ``t``
    years on, is as they would have been untreated after ``(1 − slowing) t`` years, in every
    marker. Whatever else the model ties to time, such as normal ageing, slows with it.

    Args:
        fit: A fitted model, or any object with a fit's ``simulate(design, seed=)``.
        recruits: People like those to be screened. Their markers are simulated, and their ages
            at the first visit and covariates are resampled. Their measurements play no part.
        slowing: The share of progression that treatment prevents, such as 0.3, or 0 for none.
        visits: Years from randomisation to each visit, such as ``[0, 0.5, 1, 1.5, 2]``.
        n_subjects: The size of the pool. A narrow criterion or a weak endpoint needs a larger one.
        seed: Decides the patients.
    """
    times = _schedule(visits)
    if not 0 <= slowing < 1:
        raise DataError(f"slowing must be at least 0 and below 1, such as 0.3, not {slowing!r}.")
    check_count("n_subjects", n_subjects, 100, 1_000_000)
    known = recruits.to_frame()
    for name in recruits.marker_names:
        if known[name].isna().all():
            raise DataError(
                f"Marker {name!r} is never observed in the recruits; "
                "leave it out with cohort.with_markers(...)."
            )
    entrants = known.drop_duplicates("subject").sample(n_subjects, replace=True, random_state=seed)
    # A design says which cells to draw, and any possible value will do for that.
    filler = {name: known[name].dropna().iloc[0] for name in recruits.marker_names}
    entrants = entrants.assign(subject=np.arange(n_subjects), **filler)
    rows = entrants.iloc[np.repeat(np.arange(n_subjects), 1 + len(times))]

    def followed(pace: float) -> Cohort:
        elapsed = np.tile([0, *(SCREENING_YEARS + pace * times)], n_subjects)
        design = rebuilt(recruits, rows.assign(age=rows["age"] + elapsed))
        return fit.simulate(design, seed=seed)  # one seed, so both arms hold the same people

    arms = followed(1), followed(1 - slowing)
    control, treated = (
        arm.to_frame()[arm.marker_names].to_numpy(float).reshape(n_subjects, 1 + len(times), -1)
        for arm in arms
    )
    screening = replace(arms[0].first_visits(1), synthetic=True)
    return Pool(screening, times, control[:, 1:], treated[:, 1:])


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
    times = _schedule(visits)
    error = noise_sd**2 / np.sum((times - times.mean()) ** 2)
    variance = (1 + (1 - slowing) ** 2) * slope_sd**2 + 2 * error
    z = stats.norm.isf(alpha / 2) + stats.norm.ppf(power)
    return float(np.ceil(z**2 * variance / (slowing * slope) ** 2))


def _schedule(visits: Sequence[float]) -> np.ndarray:
    times = np.array(visits, float, ndmin=1)
    if len(times) < 2 or not (np.isfinite(times).all() and times[0] >= 0 < np.diff(times).min()):
        raise DataError(
            f"visits must be two or more increasing times in years from 0 up, not {visits!r}."
        )
    return times

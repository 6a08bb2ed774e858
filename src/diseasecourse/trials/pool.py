"""A pool of simulated patients, from which trials of any size are drawn."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from diseasecourse.cohort import Cohort
from diseasecourse.errors import DataError, check_count
from diseasecourse.trials.anchor import Anchor, benefit
from diseasecourse.trials.slopes import MAX_PER_ARM, Records, least_size, schedule, trials


@dataclass(frozen=True, eq=False, repr=False)
class Pool:
    """Synthetic patients from whom trials are drawn. :func:`simulate_pool` makes one.

    Attributes:
        screening: Each patient's screening visit, on which entry criteria may depend.
        visits: The times of the trial's visits, in years from randomisation.
        control: ``[subject, visit, marker]`` measurements without treatment.
        treated: The same patients' measurements with it. Both are NaN after a patient has died or
            dropped out.
        dropout: The share of living patients who leave in a year.
    """

    screening: Cohort
    visits: np.ndarray
    control: np.ndarray
    treated: np.ndarray
    dropout: float = 0.0
    anchor: Anchor | None = None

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
        times = schedule(visits)
        same = np.isclose(times[:, None], self.visits)
        if not same.any(axis=1).all():
            absent = times[~same.any(axis=1)][0]
            raise DataError(f"The pool has no visit at {absent:g} years; simulate one that has.")
        keep = same.argmax(axis=1)
        return replace(
            self, visits=times, control=self.control[:, keep], treated=self.treated[:, keep]
        )

    def slopes(self, marker: str) -> pd.DataFrame:
        """Return each patient's least-squares change a year: columns control and treated.

        It is NaN for a patient who died or left before the last quarter of the trial.
        """
        column, arms = self._column(marker), {"control": self.control, "treated": self.treated}
        return pd.DataFrame(
            {
                arm: Records(self.visits[None], values).slopes(column, self.visits[-1])
                for arm, values in arms.items()
            },
            self.screening.subject_ids,
        )

    def optimism(self, marker: str) -> float:
        """Return the factor by which sizes are raised, so as to agree with the real patients.

        A trial of this length is analysed on the recruits' own slopes, as by
        :func:`resampled_sample_size`, and on simulated patients seen at the same visits. If it
        needs more real patients than simulated ones, :meth:`power` and :meth:`sample_size` shrink
        the treatment's effect to match. Otherwise, or if fewer than 30 recruits were followed, the
        factor is 1.
        """
        column, sign = self._column(marker), self.screening.marker(marker).sign
        return self.anchor.optimism(column, sign, self.visits[-1]) if self.anchor else 1.0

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
        rows = trials(self._worsening(marker), sorted(set(sizes)), alpha, n_trials, seed)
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
        """Return the patients to randomise to each arm, for simulated trials to reach a power.

        It is infinite if 20,000 an arm are too few. With 2,000 trials and 80% power, resampling
        alone leaves it uncertain by 2 to 3%; the pool's finite size adds to that.
        """
        return least_size(self._worsening(marker), power, alpha, n_trials, seed)

    def _column(self, marker: str) -> int:
        return self.screening.markers.index(self.screening.marker(marker))

    def _worsening(self, marker: str) -> np.ndarray:
        """Return the ``[arm, subject]`` slopes that trials draw from. Higher is worse."""
        arms = self.screening.marker(marker).sign * self.slopes(marker).to_numpy().T
        if (optimism := self.optimism(marker)) > 1:
            arms[1] += (1 - optimism**-0.5) * benefit(arms)
        return np.asarray(arms)

    def __repr__(self) -> str:
        return (
            f"Pool of {self.screening.n_subjects:,} synthetic patients, with {len(self.visits)} "
            f"visits in {self.visits[-1]:g} years"
        )

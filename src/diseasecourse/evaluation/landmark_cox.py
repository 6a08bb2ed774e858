"""The usual rival to a joint model: a Cox model made afresh for each length of history."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from diseasecourse.cohort import Cohort
from diseasecourse.cohort.covariates import CovariateEncoder
from diseasecourse.cohort.outcomes import causes_of
from diseasecourse.errors import DataError
from diseasecourse.evaluation.risks import RISK, landmark


@dataclass(frozen=True)
class LandmarkCox:
    """Cause-specific Cox models in the latest value of each marker, age, covariates and treatment.

    A subject with n visits is scored by models of the training subjects who were still at risk
    after their own n-th. So its fit holds the training data, and cannot be saved.

    Args:
        penalty: The weight of a ridge penalty, which keeps rare causes from diverging.
    """

    penalty: float = 0.01

    def fit(self, cohort: Cohort, *, seed: int = 0) -> "LandmarkCoxFit":
        """Return something with a fit's ``risk(history, years)``. The seed changes nothing."""
        landmark(cohort, 1)  # refuses a cohort that has no events
        return LandmarkCoxFit(cohort, self.penalty)


@dataclass(frozen=True)
class LandmarkCoxFit:
    """A training cohort, from which Cox models are made as they are needed."""

    cohort: Cohort
    penalty: float

    def risk(self, history: Cohort, years: Sequence[float]) -> pd.DataFrame:
        """Return subject, years, cause and risk, for the subjects who have a visit."""
        lengths = history.visits.groupby("subject", sort=False).size()
        tables = [
            self._after(int(n), history.select(subjects), np.asarray(years, float).ravel())
            for n, subjects in lengths.groupby(lengths).groups.items()
        ]
        return pd.concat(tables, ignore_index=True)

    def _after(self, n_visits: int, history: Cohort, years: np.ndarray) -> pd.DataFrame:
        from lifelines import CoxPHFitter  # slow to import

        past, after = landmark(self.cohort, n_visits)
        if after["outcome"].count() < 2:
            raise DataError(f"Too few training subjects had an event after {n_visits} visits.")
        train, test = self._features(past), self._features(history)
        train = train.loc[:, train.nunique() > 1]
        train, test = (table[list(train)].fillna(train.median()) for table in (train, test))
        causes = sorted(causes_of(self.cohort.follow_up).dropna().unique())
        times = np.unique(after["time"][after["outcome"].notna()])
        steps = np.zeros((len(test), len(times), len(causes)))
        for index, cause in enumerate(causes):
            if (struck := after["outcome"] == cause).any():
                data = train.assign(time=after["time"], struck=struck)
                cox = CoxPHFitter(penalizer=self.penalty).fit(data, "time", "struck")
                steps[..., index] = np.diff(cox.predict_cumulative_hazard(test, times).T, prepend=0)
        total = steps.sum(axis=2, keepdims=True)
        struck = np.exp(total - total.cumsum(axis=1)) * -np.expm1(-total)
        incidence = (years[:, None] >= times) @ (struck * steps / np.maximum(total, 1e-300))
        keys = pd.MultiIndex.from_product([test.index, years, causes], names=RISK)
        return pd.DataFrame({"risk": incidence.ravel().clip(0, 1)}, keys).reset_index()

    def _features(self, cohort: Cohort) -> pd.DataFrame:
        visits = cohort.to_frame().reindex(columns=["subject", "age", *self.cohort.marker_names])
        treated = 0 if cohort.treatment is None else cohort.treatment
        latest = pd.concat([visits, pd.Series(treated, visits.index)], axis=1).groupby("subject")
        design = CovariateEncoder.for_baseline(self.cohort).encode(cohort)
        values = np.hstack([latest.last().reindex(cohort.subject_ids), design], dtype=float)
        return pd.DataFrame(values, cohort.subject_ids).add_prefix("x")

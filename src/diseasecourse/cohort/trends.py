"""Which way a marker moves as people age, before any model is fitted."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from diseasecourse.cohort.cohort import Cohort
from diseasecourse.cohort.strays import bulk

#: The chance that a marker which never changes is taken to worsen.
_FALSE_ALARM = 0.005


class Slope(NamedTuple):
    """A change a year. Where it cannot be had, it is NaN and its error is infinite."""

    change: float
    error: float  # standard error, with subjects as the independent units
    n_subjects: int

    def half_width(self, tail: float = 0.025) -> float:
        """Return the distance from the change to the end of its interval."""
        return float(stdtrit(max(self.n_subjects - 1, 1), 1 - tail) * self.error)


class Trend(NamedTuple):
    """A marker's slope within subjects, and across their ages at their first measurement."""

    within: Slope
    between: Slope

    @classmethod
    def of(cls, values: pd.Series, ages: pd.Series, subjects: pd.Series) -> "Trend":
        """Return it, from all but the values that stand apart."""
        values = values.where(values.between(*bulk(values.to_numpy(float))))
        cells = pd.DataFrame({"value": values, "age": ages, "subject": subjects}).dropna()
        pair = cells[["value", "age"]]
        first = cells.sort_values("age", kind="stable").groupby("subject").first()
        return cls(
            _slope(pair - pair.groupby(cells["subject"]).transform("mean"), cells["subject"]),
            _slope(first - first.mean(), first.index.to_series()),
        )

    @property
    def overall(self) -> Slope:
        """The two together. Where they disagree, it is what happens within subjects that counts."""
        within, between = self
        if not np.isfinite(within.error):
            return between
        gap = abs(within.change - between.change)
        if not gap < 3 * np.hypot(within.error, between.error) or not min(s.error for s in self):
            return within
        weights = np.array([within.error, between.error]) ** -2
        change = weights @ [within.change, between.change] / weights.sum()
        return Slope(float(change), float(weights.sum() ** -0.5), between.n_subjects)

    def direction(self) -> int:
        """Return 1 if the marker clearly rises, −1 if it clearly falls, and otherwise 0."""
        for slope in self.overall, self.within:
            if abs(slope.change) > slope.half_width(_FALSE_ALARM) + 1e-12:
                return int(np.sign(slope.change))
        return 0


def trends(cohort: Cohort) -> pd.DataFrame:
    """Return marker, worsens, change (a year, within subjects), lower, upper and trend.

    ``trend`` is ``"as declared"``, ``"opposite"`` or ``"unclear"``.
    """
    frame, rows = cohort.to_frame(), []
    for marker in cohort.markers:
        trend = Trend.of(frame[marker.name], frame["age"], frame["subject"])
        verdict = ["unclear", "as declared", "opposite"][marker.sign * trend.direction()]
        slope, half = trend.within.change, trend.within.half_width()
        rows.append((marker.name, marker.worsens, slope, slope - half, slope + half, verdict))
    return pd.DataFrame(rows, columns=["marker", "worsens", "change", "lower", "upper", "trend"])


def _slope(centred: pd.DataFrame, subjects: pd.Series) -> Slope:
    """Return the least-squares slope of a centred ``value`` on a centred ``age``."""
    age, value = centred["age"], centred["value"]
    spread = (age**2).groupby(subjects).sum()
    n = int((spread > 1e-12).sum())
    if n == 0:
        return Slope(np.nan, np.inf, 0)
    slope = float((age * value).sum() / spread.sum())
    if n < 3:
        return Slope(slope, np.inf, n)
    scores = (age * (value - slope * age)).groupby(subjects).sum()
    return Slope(slope, float(np.sqrt(n / (n - 1) * (scores**2).sum()) / spread.sum()), n)

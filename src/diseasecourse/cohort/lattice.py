"""The evenly spaced values that a score can take."""

from typing import NamedTuple, Self

import numpy as np

from diseasecourse.cohort.marker import Marker


class Lattice(NamedTuple):
    """The values ``origin + n * step``. A step of 0 stands for a marker that can take any value."""

    step: float
    origin: float

    @classmethod
    def of(cls, marker: Marker, values: np.ndarray) -> Self:
        """Return the even grid on which a marker's exact values lie, if they lie on one."""
        if marker.kind == "count":
            return cls(1.0, 0.0)
        distinct = np.unique(values)
        if len(distinct) < 2:
            return cls(0.0, 0.0)
        span = distinct[-1] - distinct[0]
        n_steps = np.round(span / np.diff(distinct).min())
        places = (distinct - distinct[0]) / span * n_steps
        if n_steps > min(1000, len(values)) or np.abs(places - places.round()).max() > 1e-6:
            return cls(0.0, 0.0)
        return cls(float(span / n_steps), float(distinct[0] % (span / n_steps)))

    def rounded(self, marker: Marker, summaries: np.ndarray) -> np.ndarray:
        """Return a forecast's median, mode, lower and upper, with the first two made possible.

        The interval is stretched if it would not hold that median. The mode stays inside it.
        """
        if not self.step:
            return summaries
        median, mode = self._nearest(summaries[:2]).clip(*marker.limits)
        lower, upper = np.minimum(summaries[2], median), np.maximum(summaries[3], median)
        inward = 1 * (mode < lower) - (mode > upper)
        mode = np.where(inward, self._nearest(mode + inward * self.step), mode)
        return np.array([median, mode, lower, upper])

    def _nearest(self, values: np.ndarray) -> np.ndarray:
        steps = np.round((values - self.origin) / self.step)
        exact = self.origin + steps * self.step
        return np.asarray(exact.round(9 - int(np.floor(np.log10(self.step)))))  # 0.3, not 0.3000…4

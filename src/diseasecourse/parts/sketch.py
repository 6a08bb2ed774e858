"""A rough description of the training data, from which parts take starts and scale their priors."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from diseasecourse.inference.panel import Array, Panel
from diseasecourse.parts.subjects import Subjects

#: The least noise of a rounded score, as a share of the gap between its values. Any narrower, a
#: normal density on one of them exceeds any probability, and a fit gains by matching it exactly.
ROUNDING = 0.4


class Sketch:
    """Sigmoids that span each marker's values. Every array is ``[marker]`` unless it says not.

    Attributes:
        zero: Where the user's zero lies.
        wild: The chance that a cell is a mistake. The panel must hold no plain ones.
        values: Each marker's observed values.
        baseline: A healthy value.
        amplitude: From there to nearly the worst.
        bulk: The width of the middle 90% of values, which a few outliers cannot stretch.
        gap: The step between a score's values, kept within reason.
        rarity: ``[marker, level]``, for markers held as ranks: the log of how much rarer each
            level, from 1 up, is than the one before.
    """

    def __init__(self, panel: Panel, n_levels: Sequence[int], zero: Array, wild: Array) -> None:
        self._panel, self.zero, self.wild = panel, zero, wild
        self.subjects: Subjects = panel.subjects
        self.values = [panel.value[panel.marker == k].astype(float) for k in range(len(zero))]
        self._mean = np.array([values.mean() for values in self.values])
        low, most, high = np.array([np.quantile(v, [0.05, 0.95, 0.995]) for v in self.values]).T
        self.baseline = np.minimum(low, self._mean - 0.2)
        self.amplitude = np.maximum(high, self._mean + 1) - self.baseline
        self.bulk = np.maximum(most - self.baseline, 1)
        exact = panel if panel.side is None else panel.only(panel.side == 0)
        distinct = (np.unique(exact.value[exact.marker == k]) for k in range(len(zero)))
        gaps = [np.diff(values.astype(float)).min(initial=np.inf) for values in distinct]
        self.gap = np.clip(gaps, 0.005 / ROUNDING, 1 / ROUNDING)
        self._ranked = np.array(n_levels) > 0
        self.rarity = np.zeros((len(n_levels), max(*n_levels, 2) - 1))
        for k in np.flatnonzero(n_levels).tolist():
            counts = np.bincount(self.values[k].astype(int), minlength=n_levels[k])
            self.rarity[k, : n_levels[k] - 1] = -np.diff(np.log(counts + 1))

    def onset(self, rate: float) -> Array:
        """Return the onsets that, at this rate, put each marker's mean at the mean age."""
        logit = 1.5 * special.logit((self._mean - self.baseline) / self.amplitude)
        return np.where(self._ranked, self.rarity[:, 0], -logit) / rate

    @cached_property
    def noise(self) -> Array:
        """The noise that would explain the changes from one visit to the next."""
        panel = self._panel
        steps = pd.Series(panel.value, dtype=float).groupby([panel.marker, panel.subject]).diff()
        variance = (steps**2 / 2).groupby(panel.marker).mean().fillna(0.25)
        return np.asarray(np.clip(variance**0.5, 0.1, 0.9))

    def correlation(self) -> Array:
        """Return the correlation between markers of subjects' means, after a line in age."""
        panel = self._panel
        residual = np.empty(len(panel.value))
        for marker in range(len(self.values)):
            own = panel.marker == marker
            design = np.column_stack([np.ones(own.sum()), panel.age[own]])
            residual[own] = panel.value[own] - design @ np.linalg.lstsq(design, panel.value[own])[0]
        means = pd.Series(residual).groupby([panel.subject, panel.marker]).mean().unstack()
        correlation = means.corr(min_periods=5).fillna(0).to_numpy(copy=True)
        np.fill_diagonal(correlation, 1)
        return np.asarray(correlation)

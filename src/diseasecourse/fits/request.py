"""Whose measurements are to be forecast, from what history, and at what ages."""

from functools import cached_property

import numpy as np
import pandas as pd

from diseasecourse.cohort import Cohort
from diseasecourse.cohort.times import dated
from diseasecourse.fits.encoding import Encoding
from diseasecourse.fits.history import check_history
from diseasecourse.inference.panel import Array

_FORGETTING = 0.4  # a value's weight, relative to the next one's


class Request:
    """A user's ``history`` and ``at``, checked and put on the engine's scale.

    Attributes:
        at: Subject and age, with ``years`` between them if ages were given that way.
        panel: The history.
        owner: Each row's subject in the panel.
        ages: Each row's age.
    """

    def __init__(self, encoding: Encoding, history: Cohort, at: pd.DataFrame) -> None:
        check_history(encoding, history)
        self.history, self.at = history, dated(history, at)
        self.ages = encoding.checked_ages(self.at["age"], self.at["subject"])
        self._encoding = encoding
        self.owner, self.panel = history.locate(at["subject"]), encoding.panel(history)

    @cached_property
    def unentered(self) -> Array:
        """Whether each subject of the history has neither a measurement nor a known entry."""
        entered = np.isin(range(self.panel.n_subjects), self.panel.subject)
        if self._encoding.has_entry and self.history.entry is not None:
            entered |= self.history.entry.notna().to_numpy()
        return ~entered & self._encoding.has_ages

    @cached_property
    def ahead(self) -> Array:
        """Each row's time since the subject's latest measurement."""
        return np.asarray(self.ages - self.panel.subjects.end[self.owner])

    @cached_property
    def recent(self) -> Array:
        """``[row, marker]`` means of the history that favour the latest values, or NaN for none."""
        panel, n_markers = self._encoding.sound(self.panel), len(self.panel.family)
        series = pd.Series(panel.subject * n_markers + panel.marker)
        weight = _FORGETTING ** series.groupby(series).cumcount(ascending=False).to_numpy()
        size = panel.n_subjects * n_markers
        total, mass = (np.bincount(series, w, size) for w in (weight * panel.value, weight))
        return np.reshape(total / np.where(mass > 0, mass, np.nan), (-1, n_markers))[self.owner]

"""The questions that can be asked of anything that forecasts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from numbers import Real

import numpy as np
import pandas as pd

from diseasecourse.cohort import Cohort
from diseasecourse.errors import DataError, check_share
from diseasecourse.fits.correction import Corrected, Correction
from diseasecourse.fits.encoding import Encoding
from diseasecourse.fits.forecaster import Forecaster
from diseasecourse.fits.forecasts import Forecasts
from diseasecourse.fits.request import Request, crossed
from diseasecourse.inference.panel import Array

_Ask = Callable[[Forecasts], Array]


class Forecasting(ABC):
    """Turns a source of distributions, and any correction of them, into tidy tables."""

    encoding: Encoding
    correction: Correction | None

    @abstractmethod
    def _source(self, request: Request) -> Iterator[tuple[Array, Forecaster]]:
        """Yield some rows of the request at a time, with their uncorrected distributions."""

    def forecast(self, history: Cohort, at: pd.DataFrame, level: float = 0.9) -> pd.DataFrame:
        """Return the distribution of a future measurement of every marker, noise included.

        Args:
            history: What is known of the subjects. One with no measurements gets the prior.
            at: Columns ``subject`` and ``age``. Each subject must be in ``history``.
            level: The probability between ``lower`` and ``upper``.

        Returns:
            A row for each row of ``at`` and marker: subject, age, marker, mean, median, mode,
            sd, lower, upper.
        """
        check_share("level", level)
        values = self._by_row_and_marker(
            history, at, lambda forecasts: forecasts.summaries(level), (6,)
        )
        columns = ["mean", "median", "mode", "sd", "lower", "upper"]
        table = crossed(at, marker=self.encoding.marker_order)
        return table.assign(**dict(zip(columns, values.reshape(-1, 6).T, strict=True)))

    def quantiles(
        self, history: Cohort, at: pd.DataFrame, probabilities: Sequence[float]
    ) -> pd.DataFrame:
        """Return quantiles of a future measurement: subject, age, marker, probability, value."""
        probabilities = np.ravel(probabilities).tolist()
        for probability in probabilities:
            check_share("Each probability", probability)
        values = self._by_row_and_marker(
            history, at, lambda f: f.quantiles(probabilities), (len(probabilities),)
        )
        table = crossed(at, marker=self.encoding.marker_order, probability=probabilities)
        return table.assign(value=values.ravel())

    def probability_worse(
        self, history: Cohort, at: pd.DataFrame, marker: str, threshold: float | str
    ) -> pd.DataFrame:
        """Return subject, age and the probability of a measurement worse than the threshold.

        For MMSE and 24, that is a score of 23 or less. A level's word also does.
        """
        index, limit = self._threshold(marker, threshold)
        values = self._by_row(history, at, lambda f: f.probability_worse(index, limit))
        return crossed(at).assign(probability=values)

    def level_probabilities(self, history: Cohort, at: pd.DataFrame) -> pd.DataFrame:
        """Return forecasts of the ordinal markers: subject, age, marker, level, probability."""
        scales = [self.encoding.markers[index] for index in self.encoding.user_order]
        n_levels = max(len(scale.levels or [0]) for scale in scales)
        values = self._by_row_and_marker(history, at, lambda f: f.level_probabilities, (n_levels,))
        cells = [
            (scale.marker.name, scale.marker.named(level), column, rank)
            for column, scale in enumerate(scales)
            for level, rank in sorted(
                (level, rank) for rank, level in enumerate(scale.levels or ())
            )
        ]
        index = pd.DataFrame(cells, columns=["marker", "level", "column", "rank"])
        table = crossed(at).merge(index[["marker", "level"]], how="cross")
        chosen = values[:, index["column"].to_numpy(int), index["rank"].to_numpy(int)]
        return table.assign(probability=chosen.ravel())

    def _threshold(self, marker: str, threshold: float | str) -> tuple[int, float]:
        index = self.encoding.index(marker)
        if threshold in (words := list(self.encoding.markers[index].marker.labels or ())):
            return index, words.index(str(threshold))
        if not (isinstance(threshold, Real) and np.isfinite(threshold)):
            raise DataError(f"The threshold must be a finite number, not {threshold!r}.")
        return index, float(threshold)

    def _corrected(self, raw: Forecaster, request: Request, rows: Array) -> Forecasts:
        final = Corrected(raw, self.correction, request, rows) if self.correction else raw
        return Forecasts(final, self.encoding)

    def _by_row(
        self, history: Cohort, at: pd.DataFrame, ask: _Ask, shape: tuple[int, ...] = ()
    ) -> Array:
        """Return what ``ask`` makes of the distributions of each row of ``at``."""
        request = Request(self.encoding, history, at)
        result = np.empty((len(at), *shape))
        for rows, raw in self._source(request):
            result[rows] = ask(self._corrected(raw, request, rows))
        return result

    def _by_row_and_marker(
        self, history: Cohort, at: pd.DataFrame, ask: _Ask, shape: tuple[int, ...] = ()
    ) -> Array:
        """Return the same as ``[row, marker, *shape]``, with markers in the user's order."""
        values = self._by_row(history, at, ask, (len(self.encoding.markers), *shape))
        return values[:, self.encoding.user_order]

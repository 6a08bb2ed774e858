"""The questions that can be asked of anything that forecasts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from numbers import Real
from typing import Literal, get_args

import numpy as np
import pandas as pd

from diseasecourse.cohort import Cohort
from diseasecourse.cohort.times import crossed
from diseasecourse.errors import DataError, check_share
from diseasecourse.fits.correction import Corrected, Correction
from diseasecourse.fits.encoding import Encoding
from diseasecourse.fits.forecaster import Forecaster
from diseasecourse.fits.forecasts import Forecasts
from diseasecourse.fits.request import Request
from diseasecourse.inference.panel import Array

Given = Literal["alive", "measured"]
_Ask = Callable[[Forecasts], Array]


class Forecasting(ABC):
    """Turns a source of distributions, and any correction of them, into tidy tables."""

    encoding: Encoding
    correction: Correction | None
    measured_correction: Correction | None  # for those who come back, if that differs

    @abstractmethod
    def _source(self, request: Request, whole: bool = False) -> Iterator[tuple[Array, Forecaster]]:
        """Yield some rows of the request at a time, with their uncorrected distributions.

        With ``whole``, a subject's rows are one course of tests, and must come together.
        """

    def forecast(
        self, history: Cohort, at: pd.DataFrame, level: float = 0.9, *, given: Given = "alive"
    ) -> pd.DataFrame:
        """Return the distribution of a future measurement of every marker, noise included.

        Args:
            history: What is known of the subjects. One with no measurements gets the prior.
            at: Columns ``subject`` and ``age``. Each subject must be in ``history``. In place of
                ``age`` there may be ``years``, which count from the latest measurement.
            level: The probability between ``lower`` and ``upper``.
            given: Whom it is for. ``"alive"`` is a subject who is alive then, whether or not they
                come back. ``"measured"`` is one who does come back, as in the training study,
                which is what to score against visits that took place. The two differ only if
                forecasts are corrected, as the extended model's are.

        Returns:
            A row for each row of ``at`` and marker: subject, age, marker, mean, median, mode,
            sd, lower, upper. The median and mode of a score with evenly spaced values are among
            those values. If the fit has a hazard of events that end follow-up, the column
            ``alive`` is the chance that none has happened since the latest measurement.
        """
        check_share("level", level)
        request, shape = Request(self.encoding, history, at), (len(self.encoding.markers), 6)
        values, alive = np.empty((len(at), *shape)), np.empty(len(at))
        for rows, forecasts in self._forecasts(request, given):
            values[rows] = forecasts.possible(level)[:, self.encoding.user_order]
            alive[rows] = forecasts.mixture.survival().clip(0, 1) if self._mortal else 1
        columns = ["mean", "median", "mode", "sd", "lower", "upper"]
        table = crossed(request.at, marker=self.encoding.marker_order)
        table = table.assign(**dict(zip(columns, values.reshape(-1, 6).T, strict=True)))
        return table.assign(alive=alive.repeat(shape[0])) if self._mortal else table

    def quantiles(
        self,
        history: Cohort,
        at: pd.DataFrame,
        probabilities: Sequence[float],
        *,
        given: Given = "alive",
    ) -> pd.DataFrame:
        """Return quantiles of a future measurement: subject, age, marker, probability, value."""
        probabilities = np.ravel(probabilities).tolist()
        for probability in probabilities:
            check_share("Each probability", probability)
        request, shape = Request(self.encoding, history, at), (len(probabilities),)
        values = self._by_marker(request, given, lambda f: f.quantiles(probabilities), shape)
        table = crossed(request.at, marker=self.encoding.marker_order, probability=probabilities)
        return table.assign(value=values.ravel())

    def probability_worse(
        self,
        history: Cohort,
        at: pd.DataFrame,
        marker: str,
        threshold: float | str,
        *,
        given: Given = "alive",
    ) -> pd.DataFrame:
        """Return subject, age and the probability of a measurement worse than the threshold.

        For MMSE and 24, that is a score of 23 or less. A level's word also does.
        """
        index, limit = self._threshold(marker, threshold)
        request = Request(self.encoding, history, at)
        chances = self._by_row(request, given, lambda f: f.probability_worse(index, limit))
        return request.at.assign(probability=chances)

    def level_probabilities(
        self, history: Cohort, at: pd.DataFrame, *, given: Given = "alive"
    ) -> pd.DataFrame:
        """Return forecasts of the ordinal markers: subject, age, marker, level, probability."""
        scales = [self.encoding.markers[index] for index in self.encoding.user_order]
        n_levels = max(len(scale.levels or [0]) for scale in scales)
        request = Request(self.encoding, history, at)
        values = self._by_marker(request, given, lambda f: f.level_probabilities, (n_levels,))
        cells = [
            (scale.marker.name, scale.marker.named(level), column, rank)
            for column, scale in enumerate(scales)
            for level, rank in sorted(
                (level, rank) for rank, level in enumerate(scale.levels or ())
            )
        ]
        index = pd.DataFrame(cells, columns=["marker", "level", "column", "rank"])
        table = request.at.merge(index[["marker", "level"]], how="cross")
        chosen = values[:, index["column"].to_numpy(int), index["rank"].to_numpy(int)]
        return table.assign(probability=chosen.ravel())

    @property
    def _mortal(self) -> bool:
        """Whether forecasts come with a chance of being alive."""
        return False

    def _threshold(self, marker: str, threshold: float | str) -> tuple[int, float]:
        index = self.encoding.index(marker)
        if threshold in (words := list(self.encoding.markers[index].marker.labels or ())):
            return index, words.index(str(threshold))
        if not (isinstance(threshold, Real) and np.isfinite(threshold)):
            raise DataError(f"The threshold must be a finite number, not {threshold!r}.")
        return index, float(threshold)

    def _forecasts(
        self, request: Request, given: Given, *, whole: bool = False
    ) -> Iterator[tuple[Array, Forecasts]]:
        """Yield some rows of the request at a time, with their corrected distributions."""
        if given not in get_args(Given):
            raise DataError(f"given must be 'alive' or 'measured', not {given!r}.")
        by = (given == "measured" and self.measured_correction) or self.correction
        for rows, raw in self._source(request, whole):
            yield rows, Forecasts(Corrected(raw, by, request, rows) if by else raw, self.encoding)

    def _by_row(
        self, request: Request, given: Given, ask: _Ask, shape: tuple[int, ...] = ()
    ) -> Array:
        """Return what ``ask`` makes of the distributions of each row of the request."""
        result = np.empty((len(request.at), *shape))
        for rows, forecasts in self._forecasts(request, given):
            result[rows] = ask(forecasts)
        return result

    def _by_marker(
        self, request: Request, given: Given, ask: _Ask, shape: tuple[int, ...] = ()
    ) -> Array:
        """Return the same as ``[row, marker, *shape]``, with markers in the user's order."""
        values = self._by_row(request, given, ask, (len(self.encoding.markers), *shape))
        return values[:, self.encoding.user_order]

"""The correction of forecasts, around a fit of any kind that gives quantiles."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import special

from diseasecourse.cohort import Cohort
from diseasecourse.errors import DataError
from diseasecourse.fits.correction import Correction
from diseasecourse.fits.encoding import Encoding
from diseasecourse.fits.forecaster import Forecaster
from diseasecourse.fits.forecasting import Forecasting
from diseasecourse.fits.request import Request
from diseasecourse.inference.panel import Array

_SCORES = np.linspace(-4.5, 4.5, 37)
_BLOCK = 1000  # rows


@dataclass(frozen=True, eq=False)
class CorrectedFit(Forecasting):
    """Another fit's forecasts, corrected. That fit is ``raw``."""

    raw: Any
    encoding: Encoding
    correction: Correction | None = None

    @classmethod
    def of(cls, raw: Any, cohort: Cohort) -> Self:
        """Return it, given the cohort that trained the other fit."""
        if not hasattr(raw, "quantiles"):
            raise DataError("Only a method whose fit has quantiles can be corrected.")
        plain = cls(
            raw, Encoding.learn(cohort, ordinal=False, plain=True, bounded=False, logs=False)
        )
        n_parameters = getattr(raw, "n_parameters", 0)
        found = Correction.learn(plain._source, cohort, plain.encoding, n_parameters)
        return replace(plain, correction=found)

    @property
    def diagnostics(self) -> Any:
        """The other fit's, if it has any."""
        return self.raw.diagnostics

    def _source(self, request: Request) -> Iterator[tuple[Array, Forecaster]]:
        for start in range(0, len(request.at), _BLOCK):
            at = request.at.iloc[start : start + _BLOCK]
            history = request.history.select(at["subject"].unique())
            table, columns = self.raw.quantiles(history, at, special.ndtr(_SCORES)), []
            for scale in self.encoding.markers:
                values = table.loc[table["marker"] == scale.marker.name, "value"].to_numpy()
                columns.append(scale.forward(values).reshape(len(at), -1))
            yield start + np.arange(len(at)), _Tabulated(np.sort(np.stack(columns, axis=1)))


class _Tabulated(Forecaster):
    """Distributions known by their ``[row, marker, score]`` quantiles."""

    smooth = False

    def __init__(self, quantiles: Array) -> None:
        self._quantiles, self.shape = quantiles, (len(quantiles), quantiles.shape[1])

    def cdf(self, values: Array) -> Array:
        starts = self._quantiles[..., None, :-1]
        widths = np.diff(self._quantiles)[..., None, :] + 1e-9
        passed = np.clip((values[..., None] - starts) / widths, 0, 1)
        return np.asarray(special.ndtr(_SCORES[0] + passed @ np.diff(_SCORES)))

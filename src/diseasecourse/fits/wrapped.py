"""The correction of forecasts, around a fit of any kind."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import special

from diseasecourse.cohort import Cohort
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
    measured_correction: Correction | None = None
    spread: Array | None = None  # by marker, to put around a fit that gives only points

    @classmethod
    def of(cls, raw: Any, cohort: Cohort) -> Self:
        """Return it, given the cohort that trained the other fit."""
        encoding = Encoding.learn(cohort, ordinal=False, plain=True, bounded=False, logs=True)
        plain = cls(raw, encoding)
        if not hasattr(raw, "quantiles"):
            plain = replace(plain, spread=1.5 * encoding.sketch(encoding.panel(cohort)).noise)
        n_parameters = getattr(raw, "n_parameters", 0)
        alive, measured = Correction.learn(plain._source, cohort, encoding, n_parameters)
        return replace(plain, correction=alive, measured_correction=measured)

    @property
    def diagnostics(self) -> Any:
        """The other fit's, if it has any."""
        return self.raw.diagnostics

    def _source(self, request: Request, whole: bool = False) -> Iterator[tuple[Array, Forecaster]]:
        for start in range(0, len(request.at), _BLOCK):
            at = request.at.iloc[start : start + _BLOCK]
            history = request.history.select(at["subject"].unique())
            if self.spread is None:
                table, around = self.raw.quantiles(history, at, special.ndtr(_SCORES)), 0.0
            else:
                table = self.raw.forecast(history, at).rename(columns={"median": "value"})
                around = self.spread[:, None] * _SCORES
            columns = []
            for scale in self.encoding.markers:
                values = table.loc[table["marker"] == scale.marker.name, "value"].to_numpy()
                columns.append(scale.forward(values).reshape(len(at), -1))
            quantiles = np.sort(np.stack(columns, axis=1)) + around
            yield start + np.arange(len(at)), _Tabulated(quantiles)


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

"""The course of a typical subject: by age, and with and without treatment."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from diseasecourse.errors import DataError, check_share
from diseasecourse.fits.forecasts import Forecasts
from diseasecourse.fits.population import Estimates, by_subtype
from diseasecourse.fits.reference import Covariates, Reference
from diseasecourse.fits.scoring import Scorer
from diseasecourse.inference.panel import Array


class Curves(Estimates):
    """Turns the global parameters into curves."""

    @property
    @abstractmethod
    def _scorer(self) -> Scorer: ...

    def curves(
        self,
        ages: Sequence[float],
        covariates: Covariates = "means",
        treated_from: float | None = None,
    ) -> pd.DataFrame:
        """Return the course of a susceptible subject whose latents are zero, in each subtype.

        Columns are age, marker, ``progress`` (the curve, from 0 to 1) and ``value`` (the
        marker's median, or an ordinal marker's expected level). Ordinal markers also have
        ``normal``, the probability of their best level. Where entry matters, the subject enters
        at the training subjects' mean age of entry. A marker that does not worsen has no progress.

        Args:
            ages: In years.
            covariates: The subject's, as in :meth:`summary`.
            treated_from: The age at which treatment starts. By default it never does.
        """
        start = np.inf
        if treated_from is not None:
            self._slowing()
            if not (isinstance(treated_from, Real) and np.isfinite(treated_from)):
                raise DataError(f"treated_from must be an age, not {treated_from!r}.")
            start = float(self.encoding.ages(treated_from))
        x = Reference.of(self.encoding, covariates).x
        return self._curves(self._scorer, years_in(ages, "ages"), x, start)

    def arm_curves(
        self, years: Sequence[float], covariates: Covariates = "means", level: float = 0.95
    ) -> pd.DataFrame:
        """Return a typical subject's course from entry, if untreated and if treated throughout.

        Columns are years, marker, ``untreated`` and ``treated``, which are values as in
        :meth:`curves`. The treated curve runs between ``lower`` and ``upper`` as the slowing runs
        over its interval. So the band is the doubt in the gap between the arms.
        """
        check_share("level", level)
        draws, layout = self._slowing(), self.composition.layout
        since, x = years_in(years, "years"), Reference.of(self.encoding, covariates).x
        entry = float(layout.values(self.theta).mean_entry)
        tables: list[pd.DataFrame] = []
        for slowing in 0, draws[0], *np.quantile(draws[1:], [(1 - level) / 2, (1 + level) / 2]):
            scorer = replace(self._scorer, theta=layout.changed(self.theta, slowing=slowing))
            start = entry if tables else np.inf
            tables.append(self._curves(scorer, self.encoding.years(entry) + since, x, start))
        values = np.array([table["value"] for table in tables])
        table = tables[0].filter(["subtype", "age", "marker"]).rename(columns={"age": "years"})
        return table.assign(
            years=np.resize(since.repeat(len(self.encoding.markers)), len(table)),
            untreated=values[0],
            treated=values[1],
            lower=values[1:].min(axis=0),
            upper=values[1:].max(axis=0),
        )

    def _curves(self, scorer: Scorer, years: Array, x: Array, start: float) -> pd.DataFrame:
        encoding, tables = self.encoding, []
        ordinal = np.array([scale.levels is not None for scale in encoding.markers])
        index = pd.MultiIndex.from_product([years, encoding.marker_order], names=["age", "marker"])
        for subtype in range(self.composition.n_classes):
            progress, predictive = scorer.typical(encoding.ages(years), x, subtype, start)
            progress[:, ~self.composition.worsening] = np.nan
            forecasts = Forecasts(predictive, encoding)
            mean, median = np.moveaxis(forecasts.summaries(0.5)[..., :2], -1, 0)
            columns: dict[str, Any] = {"progress": progress}
            columns["value"] = np.where(ordinal, mean, median)
            if ordinal.any():
                columns["normal"] = np.where(ordinal, forecasts.level_probabilities[..., 0], np.nan)
            columns = {name: part[:, encoding.user_order].ravel() for name, part in columns.items()}
            tables.append(pd.DataFrame(columns, index).reset_index())
        return by_subtype(tables)


def years_in(given: Any, name: str) -> Array:
    """Return an argument as one or more finite numbers."""
    years = np.ravel(pd.to_numeric(np.ravel(given), errors="coerce")).astype(float)
    if len(years) == 0 or not np.isfinite(years).all():
        raise DataError(f"{name} must be one or more finite numbers of years.")
    return years

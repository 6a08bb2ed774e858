"""What a fit says of the population: its clock, its checks, and the estimates that pass them."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from diseasecourse.errors import DataError, check_share
from diseasecourse.fits.checks import record
from diseasecourse.fits.clock import nearer_clock
from diseasecourse.fits.encoding import Encoding
from diseasecourse.fits.estimates import estimates
from diseasecourse.inference.panel import Array
from diseasecourse.parts.composition import Composition


class Estimates(ABC):
    """Turns the global parameters, and any covariance of them, into tidy tables."""

    encoding: Encoding
    theta: Array
    covariance: Array | None
    draw_order: Array | None
    findings: tuple[record.Check, ...]

    @cached_property
    @abstractmethod
    def composition(self) -> Composition:
        """The model's parts."""

    @property
    def entry_delay(self) -> float:
        """The years by which onsets come later in life, for each year of age at entry.

        It is 0 if age drives the disease, and 1 if the time since entry does.
        """
        if not self.encoding.has_ages:
            return 1.0
        return float(getattr(self.composition.layout.values(self.theta), "entry_delay", 0.0))

    @property
    def clock(self) -> Literal["age", "entry"]:
        """The nearer clock. If it is ``"entry"``, the population's onsets are years from entry."""
        return nearer_clock(self.entry_delay)

    @property
    def epoch(self) -> float:
        """The age from which those onsets count, which is 0 or the mean age at entry."""
        if not self.encoding.from_entry:
            return 0.0
        return float(self.encoding.years(self.composition.layout.values(self.theta).mean_entry))

    @property
    def scales(self) -> dict[str, str]:
        """The scale on which each marker is modelled, by name.

        It is ``"linear"``, ``"log"`` or ``"ordinal"``.
        """
        scales = (self.encoding.markers[index] for index in self.encoding.user_order)
        return {
            s.marker.name: "ordinal" if s.levels else "linear" if s.shift is None else "log"
            for s in scales
        }

    @property
    def checks(self) -> pd.DataFrame:
        """What the fit checked of itself, in the columns check, marker, passed and message.

        The checks are ``direction``, ``wild``, ``predictive`` and ``identifiability``. An estimate
        that rests on a failed one is NaN wherever it appears. A fit by the published method, or
        one saved before there were checks, has none.
        """
        return record.table(self.findings)

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Return the global parameters: parameter, marker, covariate, estimate, reason.

        ``marker`` and ``covariate`` are ``None`` where a parameter belongs to none. After
        :meth:`with_uncertainty`, ``lower`` and ``upper`` bound an interval of the given level.
        They are NaN for a parameter on which the objective is flat. An estimate that rests on a
        failed check is NaN, and ``reason`` says why.

        For a marker on the log scale, a change or a spread is that at its healthy value.
        """
        rows = list(estimates(self.composition.layout, self.encoding, self._draws, self.epoch))
        labels = pd.DataFrame(
            [row[:3] for row in rows], columns=["parameter", "marker", "covariate"]
        )
        failed = [one for one in self.findings if not one.passed or one.check == "direction"]
        reasons = np.array([record.reason(failed, *row[:2]) for row in rows], object)
        draws = np.where(reasons == "", np.array([row.values for row in rows]).T, np.nan)
        return labels.assign(**_spread(draws, "estimate", level), reason=reasons)

    def ordering(self, level: float = 0.95) -> pd.DataFrame:
        """Return marker, onset and rate at mean covariates, earliest first.

        Onsets count years ``since`` ``"birth"`` or, if that is the :attr:`clock`, ``"entry"``.
        ``extrapolated`` marks one outside the times seen in training. One that rests on a failed
        check is NaN and comes last, and ``reason`` says why.

        After :meth:`with_uncertainty` there are also ``lower`` and ``upper`` for the onset,
        ``rate_lower`` and ``rate_upper``, and for each marker a column ``before_<marker>``: the
        probability that the row's marker comes earlier than that one.
        """
        onset, rate = self._onset_and_rate()
        table = pd.DataFrame({"marker": self.encoding.names, "onset": onset[0], "rate": rate[0]})
        from_entry = self.encoding.from_entry
        low, high = (0, self.encoding.longest) if from_entry else self.encoding.age_range
        table["extrapolated"] = (onset[0] < low) | (onset[0] > high)
        table["since"] = "entry" if from_entry or not self.encoding.has_ages else "birth"
        table["reason"] = self._reasons("onset")
        order = np.argsort(onset[0], kind="stable")
        if self.covariance is not None:
            names = self.encoding.names
            more = _spread(onset, "onset", level) | _spread(rate, "rate", level, prefix="rate_")
            more |= {
                f"before_{names[k]}": np.heaviside(onset[1:, [k]] - onset[1:], 0).mean(axis=0)
                for k in order
            }
            table = pd.DataFrame(dict(table) | more)
        return table.iloc[order].reset_index(drop=True)

    def positions(self) -> pd.DataFrame:
        """Return the probability of each marker (rows) taking each place in the order (from 1).

        A marker whose onset is withheld has no place.
        """
        if self.covariance is None:
            raise DataError("Positions need intervals; call fit.with_uncertainty(cohort) first.")
        shown = self._reasons("onset") == ""
        onset, names = self._onset_and_rate()[0][:, shown], np.array(self.encoding.names)[shown]
        if np.isnan(onset).any():
            raise DataError("An onset has no interval, as ordering() shows, so it has no position.")
        ranks = onset[1:].argsort(axis=1).argsort(axis=1)
        shares = [np.bincount(column, minlength=onset.shape[1]) / len(ranks) for column in ranks.T]
        places = pd.RangeIndex(1, onset.shape[1] + 1, name="position")
        table = pd.DataFrame(shares, pd.Index(names, name="marker"), places)
        return table.iloc[np.argsort(onset[0], kind="stable")]

    def _reasons(self, parameter: str) -> Array:
        """Return why each marker's onset or rate is withheld, or ""."""
        reasons = [record.reason(self.findings, parameter, name) for name in self.encoding.names]
        if parameter == "rate" and self.composition.population.one_rate:
            reasons = [own or record.reason(self.findings, "rate", None) for own in reasons]
        return np.array(reasons, object)

    @cached_property
    def _draws(self) -> Array:
        """The estimate, then draws from its sampling distribution if that is known."""
        if self.covariance is None:
            return self.theta[None]
        values, axes = np.linalg.eigh(np.nan_to_num(self.covariance))
        root = (axes * np.sqrt(np.maximum(values, 0))) @ axes.T
        order = np.arange(len(root)) if self.draw_order is None else self.draw_order
        noise = np.random.default_rng(0).standard_normal((2000, len(order)))
        moves = noise[:, order >= 0] @ root[order[order >= 0]] + 0 * self.covariance.diagonal()
        return np.vstack([self.theta, self.theta + moves, self.theta - moves])

    def _onset_and_rate(self) -> tuple[Array, Array]:
        """Return ``[draw, marker]`` onsets and rates in years, NaN where they are withheld."""
        p = self.composition.layout.values(self._draws)
        onset, rate = self.composition.population.typical(p)
        rate = rate * getattr(p, "steepness", 1) / self.encoding.age_scale
        return (
            np.where(self._reasons("onset") == "", self.encoding.years(onset) - self.epoch, np.nan),
            np.where(self._reasons("rate") == "", np.broadcast_to(rate, onset.shape), np.nan),
        )


def _spread(draws: Array, name: str, level: float, prefix: str = "") -> dict[str, Array]:
    """Return the first of ``[draw, row]`` draws as the estimate, and an interval from the rest."""
    check_share("level", level)
    if len(draws) == 1:
        return {name: draws[0]}
    lower, upper = np.quantile(draws[1:], [(1 - level) / 2, (1 + level) / 2], axis=0)
    return {name: draws[0], f"{prefix}lower": lower, f"{prefix}upper": upper}

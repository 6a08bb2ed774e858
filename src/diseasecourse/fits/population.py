"""What a fit says of the population: its clock, its checks, and the estimates that pass them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from numbers import Real
from typing import Literal, cast

import numpy as np
import pandas as pd

from diseasecourse.errors import DataError, check_count, check_share
from diseasecourse.fits.attempt import nearer_clock
from diseasecourse.fits.checks import record
from diseasecourse.fits.encoding import Encoding
from diseasecourse.fits.estimates import Estimate, estimates
from diseasecourse.fits.reference import Covariates, Reference
from diseasecourse.inference.panel import Array
from diseasecourse.parts.composition import Composition
from diseasecourse.parts.events import RATIOS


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
        that rests on a failed one is NaN wherever it appears. A fit with subtypes also checks that
        they are distinct, which :func:`~diseasecourse.choose_n_subtypes` requires. A fit by the
        published method, or one saved before there were checks, has none.
        """
        return record.table(self.findings)

    def summary(self, level: float = 0.95, covariates: Covariates | None = None) -> pd.DataFrame:
        """Return every global parameter: parameter, marker, covariate, estimate, unit and more.

        ``marker`` and ``covariate`` are ``None`` where a parameter belongs to none, as are
        ``subtype`` and ``cause``, which a fit has if it has several. An effect is for each unit of
        its covariate. For a marker on the log scale, a change or a spread is that at its healthy
        value. An estimate that rests on a failed check is NaN, and ``reason`` says why.

        After :meth:`with_uncertainty` there are the standard error ``se``, and the interval from
        ``lower`` to ``upper``. They are NaN for a parameter on which the objective is flat. A fit
        with a hazard also has ``hazard_ratio``, with ``ratio_lower`` and ``ratio_upper``.

        Args:
            level: The probability of the intervals.
            covariates: Whom the rows describe, which the column ``reference`` says: ``"means"``,
                ``"zero"``, or some values such as ``{"sex": "f"}`` with the rest at their means.
                By default onsets and rates are at the means, as in :meth:`ordering`, and the
                intercepts of healthy values and of resilience are at zero.
        """
        layout = self.composition.layout
        rows = list(estimates(layout, self.encoding, self._draws, self.epoch, covariates))
        table = pd.DataFrame(
            [row[:-1] for row in rows], columns=Estimate._fields[:-1], dtype=object
        )
        failed = [one for one in self.findings if not one.passed or one.check == "direction"]
        reasons = np.array([record.reason(failed, *row[:2]) for row in rows], object)
        draws = np.where(reasons == "", np.array([row.values for row in rows]).T, np.nan)
        numbers = _spread(draws, "estimate", level)
        if len(draws) > 1:
            numbers = {"estimate": draws[0], "se": draws[1:].std(axis=0)} | numbers
        if self.composition.events is not None:
            logs = np.where(table["parameter"].isin(RATIOS), draws, np.nan)
            numbers |= _spread(np.exp(logs.clip(max=700)), "hazard_ratio", level, "ratio_")
        keys = ["parameter", "marker", "covariate"]
        keys += [name for name in ("subtype", "cause") if table[name].nunique() > 1]
        return table[keys].assign(**numbers, **table[["unit", "reference"]], reason=reasons)

    def ordering(self, level: float = 0.95, covariates: Covariates = "means") -> pd.DataFrame:
        """Return marker, onset and rate, earliest first. If there are subtypes, each has its rows.

        Onsets count years ``since`` ``"birth"`` or, if that is the :attr:`clock`, ``"entry"``.
        They are for someone untreated, with the ``covariates`` (as in :meth:`summary`) that
        ``reference`` names. ``extrapolated`` marks one outside the times seen in training. One that
        rests on a failed check is NaN and comes last, and ``reason`` says why.

        After :meth:`with_uncertainty` there are also ``lower`` and ``upper`` for the onset,
        ``rate_lower`` and ``rate_upper``, and for each marker a column ``before_<marker>``: the
        probability that the row's marker comes earlier than that one.
        """
        reference = Reference.of(self.encoding, covariates)
        onsets, rates = self._onset_and_rate(reference.x)
        tables = [
            self._ordered(*pair, level, reference) for pair in zip(onsets, rates, strict=True)
        ]
        return by_subtype(tables)

    def _ordered(self, onset: Array, rate: Array, level: float, at: Reference) -> pd.DataFrame:
        table = pd.DataFrame({"marker": self.encoding.names, "onset": onset[0], "rate": rate[0]})
        from_entry = self.encoding.from_entry
        low, high = (0, self.encoding.longest) if from_entry else self.encoding.age_range
        table["extrapolated"] = (onset[0] < low) | (onset[0] > high)
        table["since"] = "entry" if from_entry or not self.encoding.has_ages else "birth"
        table["reference"], table["reason"] = at.words, self._reasons("onset")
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

    def onset_draws(self) -> pd.DataFrame:
        """Return draws of the typical onsets from their sampling distribution, a row a draw.

        Columns are by subtype (from 1) and marker, and values are as in :meth:`ordering`. Use them
        for the interval of a difference, such as the years between two markers.
        """
        if self.covariance is None:
            raise DataError("Draws need intervals; call fit.with_uncertainty(cohort) first.")
        onsets, _ = self._onset_and_rate(np.zeros(len(self.encoding.covariates)))
        keys = [range(1, len(onsets) + 1), self.encoding.marker_order]
        columns = pd.MultiIndex.from_product(keys, names=["subtype", "marker"])
        return pd.DataFrame(np.hstack([*onsets[:, 1:, self.encoding.user_order]]), columns=columns)

    def positions(self, subtype: int | None = None) -> pd.DataFrame:
        """Return the probability of each marker (rows) taking each place in the order (from 1).

        A marker whose onset is withheld has no place. If there are subtypes, say which.
        """
        if self.covariance is None:
            raise DataError("Positions need intervals; call fit.with_uncertainty(cohort) first.")
        n = self.composition.n_classes
        subtype = 1 if subtype is None and n == 1 else subtype
        check_count("subtype", subtype, 1, n)
        shown, means = self._reasons("onset") == "", np.zeros(len(self.encoding.covariates))
        onset = self._onset_and_rate(means)[0][cast(int, subtype) - 1][:, shown]
        if np.isnan(onset).any():
            raise DataError("An onset has no interval, as ordering() shows, so it has no position.")
        ranks, names = onset[1:].argsort(axis=1).argsort(axis=1), np.array(self.encoding.names)
        shares = [np.bincount(column, minlength=onset.shape[1]) / len(ranks) for column in ranks.T]
        places = pd.RangeIndex(1, onset.shape[1] + 1, name="position")
        table = pd.DataFrame(shares, pd.Index(names[shown], name="marker"), places)
        return table.iloc[np.argsort(onset[0], kind="stable")]

    def treatment_effect(self, years: float = 2, level: float = 0.95) -> pd.DataFrame:
        """Return the rows ``slowing`` and ``time_saved``, each with estimate, lower and upper.

        The slowing is the share of the disease's progress that treatment prevents, so 0.3 is 30%,
        and below zero it hastens the disease. The time saved is how much later, in years, treated
        subjects reach the point that they would have reached untreated. Only randomisation makes
        either an effect of the treatment, and not of the reasons for which it was given.

        Args:
            years: The time on treatment by which the saving is counted.
            level: The probability of the intervals.

        Raises:
            DataError: If the fit has no treatment, no marker worsens, or there is no interval.
        """
        if not (isinstance(years, Real) and 0 < years < np.inf):
            raise DataError(f"years must be a positive number, not {years!r}.")
        draws = self._slowing()[:, None] * [1, years]
        rows = pd.Index(["slowing", "time_saved"], name="effect")
        return pd.DataFrame(_spread(draws, "estimate", level), rows)

    def _slowing(self) -> Array:
        """Return the estimate of the slowing, and then draws of it."""
        if self.composition.treatment is None:
            why = self.encoding.untreatable or (
                "the published method has none"
                if self.encoding.plain
                else "its training cohort was given no treatment column"
            )
            raise DataError(f"The fit has no effect of treatment, since {why}.")
        if not self.composition.worsening.any():
            raise DataError("No marker worsens, so there is no progress for treatment to slow.")
        draws = self.composition.layout.values(self._draws).slowing
        if len(draws) == 1 or np.isnan(draws).any():
            raise DataError(
                "The slowing has no interval, and means nothing without one. Call "
                "fit.with_uncertainty(cohort); if that gives none, fit a simpler model."
            )
        return np.asarray(draws)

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

    def _onset_and_rate(self, x: Array) -> tuple[Array, Array]:
        """Return ``[subtype, draw, marker]`` onsets and rates in years, NaN where withheld."""
        p = self.composition.layout.values(self._draws)
        onset, rate = np.moveaxis(np.array(self.composition.typical(p, x)), -1, 1)
        rate = rate * getattr(p, "steepness", 1) / self.encoding.age_scale
        return (
            np.where(self._reasons("onset") == "", self.encoding.years(onset) - self.epoch, np.nan),
            np.where(self._reasons("rate") == "", rate, np.nan),
        )


def by_subtype(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Return the subtypes' tables as one, with a first column ``subtype`` if there are several."""
    if len(tables) == 1:
        return tables[0]
    joined = pd.concat(dict(enumerate(tables, start=1)), names=["subtype"])
    return joined.reset_index("subtype").reset_index(drop=True)


def _spread(draws: Array, name: str, level: float, prefix: str = "") -> dict[str, Array]:
    """Return the first of ``[draw, row]`` draws as the estimate, and an interval from the rest."""
    check_share("level", level)
    if len(draws) == 1:
        return {name: draws[0]}
    lower, upper = np.quantile(draws[1:], [(1 - level) / 2, (1 + level) / 2], axis=0)
    return {name: draws[0], f"{prefix}lower": lower, f"{prefix}upper": upper}

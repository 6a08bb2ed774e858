"""What every fitted model offers."""

import html
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
import tensorflow as tf
from scipy import special
from tensorflow_probability import distributions as tfd

from diseasecourse.cohort import Cohort, Marker
from diseasecourse.errors import DataError, check_count, check_share
from diseasecourse.fits.encoding import Encoding
from diseasecourse.fits.forecasts import Forecasts
from diseasecourse.fits.scoring import Scorer, crossed, in_order
from diseasecourse.inference import curvature, joint
from diseasecourse.inference.diagnostics import Diagnostics, read_only
from diseasecourse.inference.engine import Estimator, Method
from diseasecourse.inference.panel import Array, Panel, Subjects
from diseasecourse.inference.predictive import Predictive
from diseasecourse.inference.prior import Prior
from diseasecourse.inference.rule import WeightedNodes
from diseasecourse.inference.structure import Structure, copies_of
from diseasecourse.markup import without_maths

if TYPE_CHECKING:
    from diseasecourse.models.model import Model


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A model's global parameters, with which any subject can be scored.

    A fit never changes, and holds no participant's rows. Ages and onsets are in years, rates per
    year, and markers in their own units. Scoring ignores a cohort's ``end`` and ``event``.

    Attributes:
        model: The model that was fitted.
        method: ``"quadrature"`` or ``"monte_carlo"``.
        refined: Whether it went on from the ELBO, and so scores from the true posterior.
        diagnostics: How the optimisation went.
        n_subjects: The number of training subjects with a measurement.
        synthetic: Whether they were simulated.
    """

    model: "Model"
    method: Method
    refined: bool
    diagnostics: Diagnostics
    n_subjects: int
    n_parameters: int
    synthetic: bool
    encoding: Encoding
    theta: Array
    covariance: Array | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "theta", read_only(self.theta))
        if self.covariance is not None:
            object.__setattr__(self, "covariance", read_only(self.covariance))

    @property
    def markers(self) -> tuple[Marker, ...]:
        """The markers, in the order of the training cohort."""
        return tuple(self.encoding.markers[index].marker for index in self.encoding.user_order)

    @property
    def covariates(self) -> list[str]:
        """The covariates that a cohort needs in order to be scored."""
        return list(dict.fromkeys(scale.name for scale in self.encoding.covariates))

    @property
    def bic(self) -> float:
        """The Bayesian information criterion, from the final objective. Lower is better."""
        return float(self.n_parameters * np.log(self.n_subjects) - 2 * self.diagnostics.objective)

    @cached_property
    def structure(self) -> Structure:
        """The model as the engine sees it."""
        return self.model.structure(self.encoding)

    @property
    def _estimator(self) -> Estimator:
        return Estimator(self.structure, self.method, self.refined)

    @property
    def _scorer(self) -> Scorer:
        return Scorer(self.encoding, self._estimator, self.theta)

    # The population

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Return the global parameters: parameter, marker, covariate, estimate.

        ``marker`` and ``covariate`` are ``None`` where a parameter belongs to none. After
        :meth:`with_uncertainty`, ``lower`` and ``upper`` bound an interval of the given level.
        """
        rows = list(self.model.estimates(self.encoding, self.structure.unflatten(self._draws)))
        labels = pd.DataFrame(
            [row[:3] for row in rows], columns=["parameter", "marker", "covariate"]
        )
        return labels.assign(**_spread(np.array([row.values for row in rows]).T, "estimate", level))

    def ordering(self, level: float = 0.95) -> pd.DataFrame:
        """Return marker, onset and rate at mean covariates, earliest first.

        ``extrapolated`` marks an onset outside the training ages, which the data only hint at.
        After :meth:`with_uncertainty` there are also ``lower`` and ``upper`` for the onset,
        ``rate_lower`` and ``rate_upper``, and for each marker a column ``before_<marker>``: the
        probability that the row's marker comes earlier than that one.
        """
        onset, rate = self._onset_and_rate()
        table = pd.DataFrame({"marker": self.encoding.names, "onset": onset[0], "rate": rate[0]})
        table["extrapolated"] = ~table["onset"].between(*self.encoding.age_range)
        order = np.argsort(onset[0], kind="stable")
        if self.covariance is not None:
            names = self.encoding.names
            more = _spread(onset, "onset", level) | _spread(rate, "rate", level, prefix="rate_")
            more |= {f"before_{names[k]}": (onset[1:] < onset[1:, [k]]).mean(axis=0) for k in order}
            table = pd.DataFrame(dict(table) | more)
        return table.iloc[order].reset_index(drop=True)

    def positions(self) -> pd.DataFrame:
        """Return the probability of each marker (rows) taking each place in the order (from 1)."""
        if self.covariance is None:
            raise DataError("Positions need intervals; call fit.with_uncertainty(cohort) first.")
        onset, _ = self._onset_and_rate()
        ranks = onset[1:].argsort(axis=1).argsort(axis=1)
        shares = [np.bincount(column, minlength=onset.shape[1]) / len(ranks) for column in ranks.T]
        places = pd.RangeIndex(1, onset.shape[1] + 1, name="position")
        table = pd.DataFrame(shares, pd.Index(self.encoding.names, name="marker"), places)
        return table.iloc[np.argsort(onset[0], kind="stable")]

    def curves(self, ages: Sequence[float]) -> pd.DataFrame:
        """Return the course of a susceptible subject with mean covariates and latents at zero.

        Columns are age, marker, ``progress`` (the sigmoid, from 0 to 1) and ``value`` (the
        marker's median, or an ordinal marker's expected level). Ordinal markers also have
        ``normal``, the probability of their best level.
        """
        years = np.ravel(pd.to_numeric(np.ravel(ages), errors="coerce")).astype(float)
        if len(years) == 0 or not np.isfinite(years).all():
            raise DataError("ages must be one or more finite numbers of years.")
        n, structure, scaled = len(years), self.structure, self.encoding.ages(years)
        subjects = Subjects(np.zeros((n, structure.n_covariates)), scaled, scaled, np.zeros(n))
        ones = np.ones((n, structure.n_markers, 1))
        nodes = WeightedNodes(np.zeros((n, structure.n_latents, 1)), ones, 0 * ones)
        forecasts = Forecasts(
            Predictive(structure, self.theta, subjects, nodes, scaled), self.encoding, n
        )
        onset, rate = (part[0] for part in self._onset_and_rate())
        ordinal = np.array([scale.levels is not None for scale in self.encoding.markers])
        mean, median = np.moveaxis(forecasts.summaries(0.5)[..., :2], -1, 0)
        columns = {
            "progress": special.expit(rate * (years[:, None] - onset)),
            "value": np.where(ordinal, mean, median),
        }
        if ordinal.any():
            columns["normal"] = np.where(ordinal, forecasts.level_probabilities[..., 0], np.nan)
        index = pd.MultiIndex.from_product(
            [years, self.encoding.marker_order], names=["age", "marker"]
        )
        order = self.encoding.user_order
        return pd.DataFrame(
            {k: v[:, order].ravel() for k, v in columns.items()}, index
        ).reset_index()

    def with_uncertainty(self, cohort: Cohort) -> Self:
        """Return a fit whose :meth:`summary` and :meth:`ordering` have intervals.

        They come from the curvature of the objective with the subjects' latents integrated out,
        in a sandwich with the spread of the subjects' own gradients. The cost is one or two
        steps of the fit for each parameter.

        Args:
            cohort: The cohort that this fit was trained on.
        """
        panel = self.encoding.panel(cohort, self.structure.family, follow_up=True).measured()
        relearnt = Encoding.learn(cohort, ordinal=self.model.ordinal)
        relearnt = replace(relearnt, marker_order=self.encoding.marker_order)
        if not self.structure.has_hazard:
            relearnt = replace(relearnt, has_follow_up=self.encoding.has_follow_up)
        if relearnt != self.encoding:
            raise DataError("with_uncertainty needs the cohort that the fit was trained on.")
        objective, centre = self._estimator.objective(self.theta, panel)
        prior = Prior.of(self.structure, panel)
        return replace(self, covariance=curvature.covariance(objective, prior, self.theta, centre))

    @cached_property
    def _draws(self) -> Array:
        """The estimate, then draws from its sampling distribution if that is known."""
        if self.covariance is None:
            return self.theta[None]
        values, axes = np.linalg.eigh(self.covariance)
        root = (axes * np.sqrt(np.maximum(values, 0))) @ axes.T
        moves = np.random.default_rng(0).standard_normal((2000, len(self.theta))) @ root
        return np.vstack([self.theta, self.theta + moves, self.theta - moves])

    def _onset_and_rate(self) -> tuple[Array, Array]:
        onset, rate = self.model.onset_and_rate(self.structure.unflatten(self._draws))
        per_year = np.broadcast_to(rate, onset.shape) / self.encoding.age_scale
        return self.encoding.years(onset), per_year

    # Subjects

    def onsets(self, cohort: Cohort) -> pd.DataFrame:
        """Return the posterior mean inflection age of each subject (rows) and marker."""

        def ask(panel: Panel) -> Array:
            copies = copies_of(tf.constant(self.theta, tf.float32), panel.subjects)
            mean, loading = self.structure.project(self.structure.named(copies), panel.subjects)
            shift = np.einsum("skd,skd->sk", loading[:, :, 0], self._scorer.latent_means(panel))
            return self.encoding.years(mean[:, :, 0].numpy() + shift)

        return self._scorer.by_subject_and_marker(cohort, ask)

    def log_likelihood(self, cohort: Cohort) -> pd.Series:
        """Return each subject's log marginal likelihood, or if the fit is unrefined the ELBO.

        It is in nats, with continuous markers counted in their training standard deviations.
        """
        score = self._estimator.posterior if self.refined else self._estimator.surrogate
        values = self._scorer.by_subject(cohort, lambda panel: score(self.theta, panel)[0])
        return pd.Series(values, cohort.subject_ids, name="log_likelihood")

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
        values = self._scorer.by_row_and_marker(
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
        values = self._scorer.by_row_and_marker(
            history, at, lambda f: f.quantiles(probabilities), (len(probabilities),)
        )
        table = crossed(at, marker=self.encoding.marker_order, probability=probabilities)
        return table.assign(value=values.ravel())

    def probability_worse(
        self, history: Cohort, at: pd.DataFrame, marker: str, threshold: float
    ) -> pd.DataFrame:
        """Return subject, age and the probability of a measurement worse than the threshold.

        For MMSE and 24, that is a score of 23 or less.
        """
        index = self._threshold_marker(marker, threshold)
        values = self._scorer.by_row(history, at, lambda f: f.probability_worse(index, threshold))
        return crossed(at).assign(probability=values)

    def probability_ever_worse(
        self, history: Cohort, at: pd.DataFrame, marker: str, threshold: float
    ) -> pd.DataFrame:
        """Return subject, age and the probability of having crossed the threshold by that age.

        A subject's rows of ``at`` are their future tests, and crossing is a result worse than the
        threshold at that test or an earlier one. So more frequent tests raise the probability.
        Measurements in ``history`` inform it, but do not count as crossings. With a hazard, each
        value is for a subject who lasts until that age, so it can fall with age.
        """
        index = self._threshold_marker(marker, threshold)
        parts = [
            (rows, forecasts.probability_ever_worse(index, threshold, owner))
            for rows, owner, forecasts in self._scorer.forecasts(history, at, whole=True)
        ]
        return crossed(at).assign(probability=in_order(parts))

    def _threshold_marker(self, marker: str, threshold: float) -> int:
        if not (isinstance(threshold, Real) and np.isfinite(threshold)):
            raise DataError(f"The threshold must be a finite number, not {threshold!r}.")
        return self.encoding.index(marker)

    def simulate(self, design: Cohort, *, seed: int) -> Cohort:
        """Return synthetic measurements of new subjects with the design's covariates and visits.

        Each cell that is observed in ``design`` is drawn afresh, and clipped to its bounds.
        """
        panel = self._scorer.panel(design)
        check_count("seed", seed, 0, 2**62 - 1)
        everything = joint.joint_distribution(self.structure, self.theta, panel.batch())
        drawn = everything.sample(seed=divmod(int(seed), 2**31)[::-1])
        values = np.empty(len(panel.value))
        values[np.concatenate(panel.members)] = drawn.measurements
        design = design.with_markers(
            [name for name in design.marker_names if name in self.encoding.names]
        )
        frame = design.to_frame()[design.marker_names]
        for name in frame:
            index = self.encoding.index(name)
            column = self.encoding.markers[index].decode(values[panel.marker == index])
            levels = design.marker(name).levels
            if levels is not None:  # a model may treat an ordinal marker as continuous
                column = np.take(levels, np.abs(column[:, None] - levels).argmin(axis=1))
            frame.loc[frame[name].notna(), name] = np.clip(column, *design.marker(name).limits)
        simulated = design.with_values(frame).without_follow_up()
        return replace(simulated, synthetic=True, source="simulated from a fit")

    # As TensorFlow Probability objects, on the engine's scale

    def joint_distribution(self, cohort: Cohort) -> tfd.JointDistribution:
        """Return p(latents, measurements) for the cohort's visits, at the fitted globals."""
        return joint.joint_distribution(
            self.structure, self.theta, self._scorer.panel(cohort).batch()
        )

    def posterior(self, cohort: Cohort) -> Any:
        """Return :meth:`joint_distribution` pinned to the cohort's measurements."""
        return joint.posterior(self.structure, self.theta, self._scorer.panel(cohort).batch())

    def surrogate_posterior(self, cohort: Cohort) -> tfd.Distribution:
        """Return the Gaussian over ``[subject, latent]`` that maximises the ELBO."""
        return self._estimator.surrogate(self.theta, self._scorer.panel(cohort))[1].distribution()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fit to one file, which :func:`diseasecourse.load` reads."""
        from diseasecourse.fits.storage import save

        save(self, path)

    def __repr__(self) -> str:
        subjects = f"{self.n_subjects:,} {'synthetic ' if self.synthetic else ''}subjects"
        state = "converged" if self.diagnostics.converged else "NOT converged"
        return (
            f"{self.model!r} fitted to {subjects} and {len(self.markers)} markers by "
            f"{self.method.replace('_', ' ')}: {state} after {self.diagnostics.iterations:,} steps"
        )

    def _repr_html_(self) -> str:
        table = self.ordering()[["marker", "onset", "rate", "extrapolated"]]
        body = table.to_html(index=False, max_rows=14, float_format="{:.3g}".format)
        text = html.escape(repr(self))
        return without_maths(f"<p>{text}</p>{body}")


def _spread(draws: Array, name: str, level: float, prefix: str = "") -> dict[str, Array]:
    """Return the first of ``[draw, row]`` draws as the estimate, and an interval from the rest."""
    check_share("level", level)
    if len(draws) == 1:
        return {name: draws[0]}
    lower, upper = np.quantile(draws[1:], [(1 - level) / 2, (1 + level) / 2], axis=0)
    return {name: draws[0], f"{prefix}lower": lower, f"{prefix}upper": upper}

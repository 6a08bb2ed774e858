"""What every fitted model offers."""

import html
import os
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from numbers import Real
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
from tensorflow_probability import distributions as tfd

from diseasecourse.cohort import Cohort, Marker, require_cohort
from diseasecourse.errors import DataError, check_count
from diseasecourse.fits import resilience, storage
from diseasecourse.fits.checks import record
from diseasecourse.fits.checks.predictive import compare
from diseasecourse.fits.checks.wild import wild_cells
from diseasecourse.fits.correction import Correction
from diseasecourse.fits.encoding import Encoding
from diseasecourse.fits.forecaster import Forecaster
from diseasecourse.fits.forecasting import Forecasting, Given
from diseasecourse.fits.forecasts import Forecasts
from diseasecourse.fits.joint import Joint
from diseasecourse.fits.methods import sentences
from diseasecourse.fits.request import Request
from diseasecourse.fits.residuals import quantile_residuals
from diseasecourse.fits.scoring import Scorer
from diseasecourse.fits.staging import Staging
from diseasecourse.fits.statement import statements
from diseasecourse.fits.widening import widened
from diseasecourse.inference.diagnostics import Diagnostics, read_only
from diseasecourse.inference.estimator import Estimator, Method
from diseasecourse.inference.integrand import project
from diseasecourse.inference.panel import Array, Panel
from diseasecourse.inference.sampled import pinned_density
from diseasecourse.markup import without_maths
from diseasecourse.parts.composition import Composition
from diseasecourse.parts.layout import unflatten


class Preset(Protocol):
    """What a fit needs of the model that made it."""

    @property
    def tests_clock(self) -> bool:
        """Whether a fit is to test the clock that it starts with."""

    def encode(self, cohort: Cohort, *, plain: bool) -> Encoding:
        """Return what a fit decides from its cohort beforehand."""

    def compose(self, encoding: Encoding) -> Composition:
        """Return the parts for these markers and covariates."""

    def in_words(self, parts: Composition) -> str:
        """Return some sentences that name the model and say how its subjects differ."""

    def settings(self) -> dict[str, Any]:
        """Return the arguments that make the model again, as JSON types."""


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Staging, Forecasting):
    """A model's global parameters, with which any subject can be scored.

    A fit never changes, and holds no participant's rows but the few wild cells that its
    :attr:`checks` name, which are not saved. Ages and onsets are in years, rates per
    year, and markers in their own units. Scoring ignores a cohort's ``end`` and ``event``.

    Attributes:
        model (~diseasecourse.models.model.Model): The model that was fitted.
        method: ``"quadrature"`` or ``"monte_carlo"``.
        refined: Whether it goes beyond the Gaussian surrogate, and scores from the true posterior.
        diagnostics: How the optimisation went.
        n_subjects: The number of training subjects who had a say in it.
        synthetic: Whether they were simulated.
    """

    model: Preset
    method: Method
    refined: bool
    diagnostics: Diagnostics
    n_subjects: int
    n_parameters: int
    synthetic: bool
    encoding: Encoding
    theta: Array
    covariance: Array | None = None  # of theta; NaN for an entry that the data leave open
    correction: Correction | None = None
    measured_correction: Correction | None = None
    hazard_shift: Array | None = None  # added to each cause's log hazard, to forecast with
    draw_order: Array | None = None  # the entries of theta as a file of an earlier format had them
    findings: tuple[record.Check, ...] = ()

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

    def unchecked(self) -> Self:
        """Return a fit that withholds only the onsets of markers that do not worsen.

        It is for studying how a model fails. Its other numbers are those that failed a check.
        """
        kept = (
            c if c.check == "direction" else c._replace(withholds="nothing") for c in self.findings
        )
        return replace(self, findings=tuple(kept))

    def wild_values(self, cohort: Cohort) -> pd.DataFrame:
        """Return subject, age, marker, value and probability, of each cell that is surely wild."""
        return wild_cells(self._scorer, cohort)

    def predictive_gaps(self, cohort: Cohort, *, attendance: bool = True) -> pd.DataFrame:
        """Return what the predictive check compares: marker, group, gap, error and passed.

        ``gap`` is by how many of the marker's standard deviations simulated subjects are worse than
        the real ones, and ``error`` is its standard error. In the group ``"spread"`` it is the
        share by which they vary more. A gap fails if it is over 0.25 and beyond chance.

        Args:
            cohort: The real subjects, who may be the training ones or others.
            attendance: Whether simulated subjects die and drop out as the real ones do.
        """
        model = self.composition
        panel = self.encoding.panel(cohort, model.family, follow_up=True).measured()
        table = compare(model, self.theta, self.encoding, panel, attendance)
        table = table.sort_values(
            "marker", key=np.argsort(self.encoding.user_order).take, kind="stable"
        )
        return table.assign(marker=np.take(self.encoding.names, table["marker"])).reset_index(
            drop=True
        )

    @cached_property
    def composition(self) -> Composition:
        """The model's parts."""
        return self.model.compose(self.encoding)

    @property
    def _scorer(self) -> Scorer:
        return Scorer(self.encoding, self.composition, self._estimator, self.theta)

    @property
    def _forecaster(self) -> Scorer:
        """The same, with any shift of the hazards."""
        if self.hazard_shift is None:
            return self._scorer
        layout = self.composition.layout
        hazard = layout.values(self.theta).hazard + self.hazard_shift
        return replace(self._scorer, theta=layout.changed(self.theta, hazard=hazard))

    @property
    def _estimator(self) -> Estimator:
        return Estimator(self.composition, self.method, self.refined)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    # The population

    def methods(self) -> str:
        """Return a paragraph for a paper's methods, which describes the fit as it was made."""
        return " ".join(sentences(self))

    def with_uncertainty(self, cohort: Cohort) -> Self:
        """Return a fit whose :meth:`summary` and :meth:`ordering` have intervals.

        They come from the curvature of the objective with the subjects' latents integrated out,
        in a sandwich with the spread of the subjects' own gradients. A small cohort's fit
        understates how much subjects differ, so with P parameters a marker and n subjects, the
        default method's variances are then multiplied by 1 + P / n. The extended model's Gaussian
        surrogate leaves a bias that more subjects do not remove, so its intervals also allow
        for 15% of each covariate's effect, and for the sampling error of 500 subjects in every
        other parameter. The cost is a few steps of the fit for each parameter.

        Args:
            cohort: The cohort that this fit was trained on.

        Raises:
            DataError: If it is another cohort, or the fit stopped at a clear saddle.
        """
        model = self.composition
        panel = self.encoding.training_panel(cohort, model.family, events=model.coupled)
        relearnt = self.model.encode(cohort, plain=self.encoding.plain)
        lost_events = model.events is not None and not relearnt.has_follow_up
        if lost_events or relearnt.fingerprint != self.encoding.fingerprint:
            raise DataError("with_uncertainty needs the cohort that the fit was trained on.")
        if model.treatment and self.covariance is not None:  # found when it was trained
            return self
        prior = model.layout.prior(self.encoding.sketch(panel))
        held = model.redundant(self.theta, with_prior=self.method == "quadrature")
        peak = self.theta
        if model.resilience is not None and self.refined:
            peak = self._estimator.peak(peak, panel, prior, resilience.entries(model.layout))
        covariance = self._estimator.covariance(peak, panel, prior, held)
        covariance += np.outer(self.theta - peak, self.theta - peak)  # so that intervals hold both
        if not self.encoding.plain:
            n, each = self.n_subjects, self.n_parameters / len(self.markers)
            bias = model.population.bias
            covariance = widened(covariance, self.theta, model.layout, bias, n, each)
        return replace(self, covariance=covariance, draw_order=None)

    # Subjects

    def onsets(self, cohort: Cohort) -> pd.DataFrame:
        """Return the posterior mean inflection age of each subject (rows) and marker.

        These are ages whatever the clock, as they would be without treatment. They are NaN for a
        marker whose onset is withheld.
        """
        shown = self._reasons("onset") == ""

        def ask(panel: Panel) -> Array:
            likelihood = self.composition.at(self.theta, panel.batch())
            z = project(likelihood, self._scorer.latent_means(panel))
            return np.where(shown, self.encoding.years(likelihood.onsets(z)[..., 0]), np.nan)

        return self._scorer.by_subject_and_marker(cohort, ask)

    def fitted(self, cohort: Cohort) -> pd.DataFrame:
        """Return subject, age and every marker's expected score, for each visit of the cohort.

        An ordinal marker's score is its expected level. Markers not measured get one too. The
        scores are the model's own, without any correction of its forecasts.
        """
        at = cohort.visits[["subject", "age"]]
        scores = self._by_marker(Request(self.encoding, cohort, at), "alive", Forecasts.expected)
        return pd.concat([at, pd.DataFrame(scores, columns=self.encoding.marker_order)], axis=1)

    def residuals(self, cohort: Cohort, *, seed: int = 0) -> pd.DataFrame:
        """Return a row a measurement: subject, age, marker, value, fitted, residual and more.

        ``residual`` is the value less the :meth:`fitted` one, in the marker's units. To judge the
        model, use ``score``, which is standard normal for any kind of marker if the model is right.
        It is the value's quantile about a curve drawn at random from the subject's posterior, and
        ``progress`` is how far that curve has got. A positive score is a value above the curve.
        """
        check_count("seed", seed, 0)
        scorer, encoding = self._scorer, self.encoding
        panel, cells = scorer.panel(cohort), scorer.cells(cohort)
        progress, score = quantile_residuals(scorer, panel, np.random.default_rng(seed))
        place = np.argsort(encoding.user_order)[panel.marker]
        fitted = self.fitted(cohort).set_index(["subject", "age"])
        visit = fitted.index.get_indexer(pd.MultiIndex.from_frame(cells[["subject", "age"]]))
        cells["fitted"] = fitted.to_numpy()[visit, place]
        cells["residual"] = cells["value"] - cells["fitted"]
        cells["progress"] = np.where(self.composition.worsening[panel.marker], progress, np.nan)
        cells["score"] = score * np.take([s.marker.sign for s in encoding.markers], panel.marker)
        return cells.iloc[np.lexsort([place, visit])].reset_index(drop=True)

    def log_likelihood(self, cohort: Cohort) -> pd.Series:
        """Return each subject's log marginal likelihood, or if the fit is unrefined the ELBO.

        It is in nats, with continuous markers counted in their training standard deviations.
        """
        values = self._scorer.by_subject(cohort, lambda panel: self._scorer.posterior(panel)[0])
        return pd.Series(values, cohort.subject_ids, name="log_likelihood")

    def _source(self, request: Request, whole: bool = False) -> Iterator[tuple[Array, Forecaster]]:
        return self._forecaster.predictives(request, whole=whole)

    @property
    def _mortal(self) -> bool:
        return self.composition.events is not None and any(self.composition.events.terminal)

    def probability_ever_worse(
        self,
        history: Cohort,
        at: pd.DataFrame,
        marker: str,
        threshold: float | str,
        *,
        given: Given = "alive",
    ) -> pd.DataFrame:
        """Return subject, age and the probability of having crossed the threshold by that age.

        A subject's rows of ``at`` are their future tests, and crossing is a result worse than the
        threshold at that test or an earlier one. So more frequent tests raise the probability.
        Measurements in ``history`` inform it, but do not count as crossings. With a hazard, each
        value is for a subject who lasts until that age, so it can fall with age.
        """
        index, limit = self._threshold(marker, threshold)
        request = Request(self.encoding, history, at)
        chances = np.empty(len(at))
        for rows, forecasts in self._forecasts(request, given, whole=True):
            chances[rows] = forecasts.probability_ever_worse(index, limit, request.owner[rows])
        return request.at.assign(probability=chances)

    def with_slowing(self, slowing: float) -> Self:
        """Return the fit with a supposed treatment, which does nothing but slow by this share.

        It is for simulating and forecasting cohorts that record who is treated. It has no
        intervals, and any effects of treatment that this fit estimated are set aside.
        """
        if not (isinstance(slowing, Real) and -np.inf < slowing < 1):
            raise DataError(f"slowing must be a share below 1, such as 0.3, not {slowing!r}.")
        n_treated = self.encoding.n_treated or 1
        encoding = replace(self.encoding, n_treated=n_treated, arms=False, symptomatic=False)
        known = unflatten(self.theta, self.composition.layout.shapes)
        supposed = {"slowing": slowing, "symptomatic": 0, "hazard_treatment": 0}
        theta = self.model.compose(encoding).layout.flatten(known | supposed, default=0)
        return replace(self, encoding=encoding, theta=theta, covariance=None, draw_order=None)

    def simulate(self, design: Cohort, *, seed: int, deaths: bool = False) -> Cohort:
        """Return synthetic measurements of new subjects with the design's covariates and visits.

        Each cell that is observed in ``design`` is drawn afresh, and clipped to its bounds. None
        is wild, or censored at a limit of detection. With ``deaths``, a fit that has a hazard
        also draws the events that end follow-up, and leaves the cells after them empty.
        """
        require_cohort(design)
        design, deaths = design.without_follow_up(), deaths and self._mortal
        joint = Joint(self.composition, self.theta, self.encoding, design)
        check_count("seed", seed, 0, 2**62 - 1)
        drawn = joint.distribution(recorded=False, events=deaths).sample(
            seed=divmod(int(seed), 2**31)[::-1]
        )
        design = design.with_markers(
            [name for name in design.marker_names if name in self.encoding.names]
        )
        frame = design.to_frame()[design.marker_names]
        for name in frame:
            index = self.encoding.index(name)
            column = drawn.measurements.numpy()[joint.marker == index]
            column = np.clip(column, *self.encoding.markers[index].marker.limits)
            column = column.round() if design.marker(name).kind == "count" else column
            levels = design.marker(name).levels
            if levels is not None:  # a model may treat an ordinal marker as continuous
                column = np.take(levels, np.abs(column[:, None] - levels).argmin(axis=1))
            frame.loc[frame[name].notna(), name] = np.clip(column, *design.marker(name).limits)
        if deaths and (events := self.composition.events):
            ends = np.where(
                np.take([False, *events.terminal], np.int32(drawn.event)), drawn.end, np.inf
            )
            frame.loc[design.visits["age"] > ends[design.locate(design.visits["subject"])]] = np.nan
        return replace(design.with_values(frame), synthetic=True, source="simulated from a fit")

    # As TensorFlow Probability objects

    def joint_distribution(self, cohort: Cohort) -> tfd.JointDistribution:
        """Return the model of the cohort's subjects and visits, at the fitted globals.

        Values are in years and the markers' own units, with markers in the order of
        :attr:`markers`. The nodes are:

        - the population's: ``slope`` and ``onset`` for the sigmoid model; ``factors`` and
          ``resilient`` for MEFF; ``slope``, ``factors``, ``onset``, ``offset`` and ``drift`` for
          the extended model. Each has a row a subject;
        - ``subtype``, if there are several, which comes first and is counted from 1;
        - ``steady``, if some markers do not worsen: their standard-normal latents;
        - ``measurements``: the cells of ``cohort.to_long()`` that are of the fit's markers, as they
          are recorded: a few may be wild, and one beyond a bound or its own limit reads as that;
        - with a hazard, ``end`` and ``event``, which counts the causes from 1 in order of name.
          Follow-up is cut short where the cohort's was, and
          for a subject who had the event, after as long as anyone was followed.
        """
        return Joint(self.composition, self.theta, self.encoding, cohort).distribution()

    def observations(self, cohort: Cohort) -> dict[str, Array]:
        """Return the cohort's values for the observed nodes of :meth:`joint_distribution`.

        ``joint.experimental_pin(**fit.observations(cohort))`` leaves only the latent nodes free.
        """
        return Joint(self.composition, self.theta, self.encoding, cohort).observations()

    def posterior(self, cohort: Cohort) -> Any:
        """Return the same model pinned to the cohort's measurements, in the form that is fitted.

        Its one free node, ``latents``, is ``[subject, latent]`` and standard normal under the
        prior. Resilience and subtypes are summed out, and measurements count in training standard
        deviations.
        """
        return pinned_density(self.composition, self.theta, self._scorer.panel(cohort).batch())

    def surrogate_posterior(self, cohort: Cohort) -> tfd.Distribution:
        """Return the Gaussian over those ``latents`` that maximises the ELBO.

        With subtypes it is a mixture, of one Gaussian for each.
        """
        values, q = self._estimator.elbo(self._scorer.panel(cohort)).surrogate(self.theta)
        return q.distribution(values.reshape(cohort.n_subjects, -1))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fit to one file, which :func:`diseasecourse.load` reads.

        Raises:
            DataError: If the file exists and is not a fit, or cannot be written.
        """
        storage.save(self, path)

    def _lines(self) -> list[str]:
        subjects = f"{self.n_subjects:,} {'synthetic ' if self.synthetic else ''}subjects"
        state = "converged" if self.diagnostics.converged else "NOT converged"
        first = (
            f"{self.model!r} fitted to {subjects} and {len(self.markers)} markers by "
            f"{self.method.replace('_', ' ')}: {state} after {self.diagnostics.iterations:,} steps"
        )
        return [first, *statements(self.encoding, self.entry_delay, self.findings)]

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _repr_html_(self) -> str:
        table = self.ordering().filter(["subtype", "marker", "onset", "rate", "extrapolated"])
        body = table.to_html(
            index=False, max_rows=14, float_format="{:.3g}".format, na_rep="withheld"
        )
        text = "<br>".join(map(html.escape, self._lines()))
        return without_maths(f"<p>{text}</p>{body}")

"""What all models have in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any, ClassVar, Generic, Literal, TypeVar, cast, get_args

import numpy as np

from diseasecourse.cohort import Cohort, validation
from diseasecourse.errors import DataError, check_count, suggest
from diseasecourse.fits.clock import DELAYS
from diseasecourse.fits.encoding import Encoding
from diseasecourse.fits.fit import Fit
from diseasecourse.fits.survival_fit import SurvivalFit
from diseasecourse.fits.training import Training
from diseasecourse.inference.estimator import Method
from diseasecourse.limits import MAX_SUBTYPES
from diseasecourse.parts.clocks import Clock, EntryBlend
from diseasecourse.parts.composition import Composition
from diseasecourse.parts.curves import Curve, Logistic
from diseasecourse.parts.events import Hazard
from diseasecourse.parts.families import Count, Family, Gaussian, Ordinal
from diseasecourse.parts.levels import Level
from diseasecourse.parts.observation import Mistakes
from diseasecourse.parts.part import Part, Role
from diseasecourse.parts.populations import Population
from diseasecourse.parts.resilience import Resilience
from diseasecourse.parts.steady import Steady
from diseasecourse.parts.subtypes import Subtypes
from diseasecourse.parts.treatment import Treatment

FitType = TypeVar("FitType", bound=Fit)


@dataclass(frozen=True, repr=False)
class Model(ABC, Generic[FitType]):
    """A set of assumptions. Fitting leaves it unchanged. Every model takes these by keyword:

    Args:
        clock: What drives the disease: ``"age"``, as in both papers; ``"entry"``, the time since
            a subject's first measurement; or ``"auto"``, which lets the data choose either, or a
            blend of the two. A blend adds ``entry_delay`` to the summary.
        curve: The shape of each marker's change. By default it is the logistic.
        family: The distribution of continuous measurements: one for all, or a mapping from some
            markers' names to theirs. It takes the place of the model's own, and so of MEFF's
            ``continuous``, and the extended model's ``robust_noise`` and first-visit effect.
        hazard: If the cohort has ``end`` and ``event``, the markers' levels drive a hazard of each
            cause, and forecasts are for subjects whose follow-up has not ended. In MEFF it
            follows the course that the factors give, whether or not a marker is resilient.
        n_subtypes: The number of subtypes, up to 10, each with its own onsets and pace.
            :func:`~diseasecourse.choose_n_subtypes` chooses it.
        effects: Which covariates act on what, as in ``{"onset": ["sex"], "pace": []}``. The roles
            are ``"onset"``, ``"pace"``, ``"level"``, ``"resilience"``, ``"subtype"`` and
            ``"hazard"``. One that is not named goes to every covariate, if the model has it. The
            sigmoid model has effects on the level, and MEFF on the pace, only if they are named.

    If the cohort records treatment, it slows the disease's clock. ``"auto"`` is then always the
    blend, so that the slowing comes from comparing the arms, and not from a clock that fits badly.
    If the markers also jump when treatment starts, the fit adds a ``symptomatic`` effect on each,
    beside a ``placebo`` response that everyone has after their first visit.
    """

    _: KW_ONLY
    clock: Literal["auto", "age", "entry"] = "auto"
    curve: Curve | None = None
    family: Family | Mapping[str, Family] | None = None
    n_subtypes: int = 1
    effects: Mapping[Role, Sequence[str]] | None = None

    fit_class: ClassVar[type[Fit]] = SurvivalFit

    def __post_init__(self) -> None:
        if self.clock not in ("auto", "age", "entry"):
            raise DataError(f"clock must be 'auto', 'age' or 'entry', not {self.clock!r}.")
        check_count("n_subtypes", self.n_subtypes, 1, MAX_SUBTYPES)
        if self.effects is not None:
            if not isinstance(self.effects, Mapping):
                raise DataError("effects must list covariates by role, as in {'onset': ['sex']}.")
            for role in set(self.effects) - set(get_args(Role)):
                raise DataError(f"effects has no role {role!r}. {suggest(role, get_args(Role))}")
            named = {role: tuple(validation.names(names)) for role, names in self.effects.items()}
            object.__setattr__(self, "effects", named)
        if self.curve is not None:
            object.__setattr__(self, "curve", _instance("curve", self.curve, Curve))
        if isinstance(self.family, Mapping):
            own = {name: _instance("family", part, Family) for name, part in self.family.items()}
            object.__setattr__(self, "family", own)
        elif self.family is not None:
            object.__setattr__(self, "family", _instance("family", self.family, Family))

    def fit(
        self,
        cohort: Cohort,
        *,
        seed: int = 0,
        method: Method = "quadrature",
        refine: bool | None = None,
        restarts: int = 1,
        jitter: float = 0.0,
        validation: Cohort | None = None,
        step_size: float | Sequence[float] = 0.05,
        max_iterations: int | None = None,
        intervals: bool | None = None,
    ) -> FitType:
        """Return the model fitted to a cohort.

        Args:
            cohort: The training data.
            seed: Decides random starts and sampled gradients. The default method's first start
                comes from the data, so with one start and no jitter the seed changes nothing.
            method: ``"quadrature"`` is deterministic, with a correlated surrogate and weak
                priors on the globals. ``"monte_carlo"`` is the method as published: a factorised
                surrogate, no priors, and a sampled ELBO through ``tfp.vi``. It also has the
                paper's likelihood and clock, and no checks: it takes every value at face value.
            refine: Whether to go beyond the Gaussian surrogate: in training and scoring for the
                sigmoid model, and in scoring for the others, as well as in MEFF's estimates of
                resilience. It is the default for ``"quadrature"``.
            restarts: The number of starts. All but the first are random.
            jitter: The spread of the random start, on the unconstrained scale. Above zero, the
                first start is random too.
            validation: Subjects on whom to choose among starts and step sizes. By default the
                training objective chooses.
            step_size: Adam's first step size for ``"monte_carlo"``, or several to choose from.
            max_iterations: By default 1,000, or 20,000 for ``"monte_carlo"``.
            intervals: Whether to call :meth:`~diseasecourse.fits.fit.Fit.with_uncertainty` at once.
                By default that is done if the fit has an effect of treatment.

        Raises:
            DataError: If a marker is constant or never observed, or a covariate has a wild value.

        Warns:
            ConvergenceWarning: If the best fit stopped before it converged.
        """
        training = Training(self, self.fit_class, cohort, plain=method == "monte_carlo")
        fit = training.best(
            seed=seed,
            method=method,
            refine=refine,
            restarts=restarts,
            jitter=jitter,
            validation=validation,
            step_size=step_size,
            max_iterations=max_iterations,
        )
        if (calibrated := getattr(self, "calibrated", None)) is not False:
            fit = training.corrected(fit, markers=bool(calibrated))
        if intervals:
            fit = fit.with_uncertainty(cohort)
        elif intervals is None and fit.composition.treatment:
            with suppress(DataError):  # at a saddle, the slowing alone is withheld
                fit = fit.with_uncertainty(cohort)
        return cast(FitType, fit)

    def draw(self, cohort: Cohort, *, seed: int) -> FitType:
        """Return a fit whose globals are drawn from the prior, which the cohort only scales.

        Its :meth:`~diseasecourse.fits.fit.Fit.simulate` gives prior predictive draws.
        """
        return cast(FitType, Training(self, self.fit_class, cohort, plain=True).draw(seed))

    def encode(self, cohort: Cohort, *, plain: bool, **options: bool) -> Encoding:
        """Return what a fit decides from its cohort beforehand. ``plain`` keeps to the paper."""
        options = {"ordinal": False, "bounded": not plain, "logs": not plain} | options
        found = Encoding.learn(cohort, plain=plain, **options)
        if self.clock == "age" and not cohort.has_ages:
            raise DataError("The cohort has no ages, so its clock cannot be 'age'.")
        for name in {n for names in (self.effects or {}).values() for n in names}:
            if name not in cohort.covariates:
                hint = suggest(name, cohort.covariates)
                raise DataError(f"effects lists {name!r}, which is not a covariate. {hint}")
        if self.clock == "auto" and cohort.has_ages and found.n_treated:
            return replace(found, clock="blend")
        if self.clock == "entry" and cohort.has_ages:
            return replace(found, clock="entry")
        return found if plain else replace(found, clock="age")

    @property
    def tests_clock(self) -> bool:
        """Whether a fit is to test the clock that it starts with."""
        return self.clock == "auto"

    @abstractmethod
    def compose(self, encoding: Encoding) -> Composition:
        """Return the parts for these markers and covariates."""

    @abstractmethod
    def in_words(self, parts: Composition) -> str:
        """Return some sentences that name the model and say how its subjects differ."""

    def _acts(self, role: Role) -> bool:
        """Return whether the user has given some covariate this role."""
        return bool((self.effects or {}).get(role))

    def _composed(
        self,
        encoding: Encoding,
        population: Population,
        level: Level,
        family: Family,
        resilience: Resilience | None = None,
        *,
        hazard: bool,
    ) -> Composition:
        """Return a preset's parts, with the user's curve and families in place of its own."""
        chosen = self.family if isinstance(self.family, Mapping) else {}
        usual = self.family if isinstance(self.family, Family) else family
        for name in chosen:
            if encoding.n_levels[encoding.index(name)]:
                raise DataError(f"{name!r} is ordinal, and family is for continuous markers.")
        worsens = tuple(scale.direction > 0 for scale in encoding.markers)
        ordinal = Ordinal(encoding.n_levels, worsens if population.one_rate else ())
        count = Count() if usual == Gaussian() and not (self.family or encoding.plain) else usual
        by_marker = []
        for scale in encoding.markers:
            counted = scale.marker.kind == "count" and scale.shift is None
            own = chosen.get(scale.marker.name, count if counted else usual)
            by_marker.append(ordinal if scale.levels else own)
        n_latents = 2 if population.sizes(len(worsens)).n_own > 1 else 1
        outcome, treated = encoding.outcome, bool(encoding.n_treated)
        events = Hazard(
            outcome.causes,
            outcome.terminal,
            outcome.flexible,
            treated,
            outcome.from_entry,
            encoding.has_ages,
        )
        columns = [column.name for column in encoding.covariates]
        if self.n_subtypes > 1 and not any(worsens):
            raise DataError("No marker worsens, so there are no onsets by which subtypes differ.")
        return Composition(
            len(encoding.covariates),
            population,
            Clock() if encoding.clock == "plain" else EntryBlend(DELAYS.get(encoding.clock)),
            self.curve or Logistic(),
            level,
            by_marker,
            resilience,
            events if hazard and encoding.has_follow_up else None,
            None if all(worsens) else Steady(tuple(not one for one in worsens), n_latents),
            Mistakes() if any(scale.wild for scale in encoding.markers) else None,
            Subtypes(int(self.n_subtypes), population) if self.n_subtypes > 1 else None,
            Treatment(encoding.has_ages, encoding.symptomatic) if treated else None,
            {role: np.isin(columns, names) for role, names in (self.effects or {}).items()},
        )

    def settings(self) -> dict[str, Any]:
        """Return the arguments that make the model again, as JSON types."""
        if not type(self).__module__.startswith("diseasecourse."):
            raise DataError(
                "A fit of a subclass of a model cannot be saved; give it parts instead."
            )
        settings = {field.name: getattr(self, field.name) for field in fields(self)}
        if isinstance(self.family, Mapping):
            settings["family"] = {"by_marker": {n: p.described() for n, p in self.family.items()}}
        return {n: v.described() if isinstance(v, Part) else v for n, v in settings.items()}

    def __repr__(self) -> str:
        shown = [f for f in fields(self) if not f.kw_only or getattr(self, f.name) != f.default]
        shown.sort(key=lambda field: bool(field.kw_only))
        settings = ", ".join(f"{field.name}={getattr(self, field.name)!r}" for field in shown)
        return f"{type(self).__name__}({settings})"


def _instance(argument: str, given: Any, kind: type[Part]) -> Part:
    """Return a part, given it or its class."""
    part = given() if isinstance(given, type) and issubclass(given, kind) else given
    if not isinstance(part, kind):
        raise DataError(f"{argument} must be a dc.parts.{kind.__name__}, not {given!r}.")
    return part

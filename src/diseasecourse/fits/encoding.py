"""The standardisation that a fit learns in training and applies to every cohort it scores."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from diseasecourse.cohort import Cohort, require_cohort
from diseasecourse.cohort.covariates import CovariateEncoder, CovariateScale
from diseasecourse.cohort.outcomes import GRACE
from diseasecourse.cohort.scaling import standardisation, standardised
from diseasecourse.cohort.spells import in_arms, lacking_contrast, spells, treated_share
from diseasecourse.errors import DataError, suggest
from diseasecourse.fits.marker_scale import MarkerScale, tupled
from diseasecourse.fits.outcome import Outcome
from diseasecourse.inference.panel import Array, Panel
from diseasecourse.parts.sketch import Sketch
from diseasecourse.parts.subjects import NEVER, Subjects

#: Time since entry varies less than age, on which the priors are scaled, by about this factor.
_AS_AGES = 3.0

#: ``"plain"`` is age, as ``"age"`` is, but with no parameter by which to test it.
ClockKind = Literal["plain", "age", "entry", "blend"]


@dataclass(frozen=True)
class Encoding:
    """Everything that a fit knows of its training data, apart from its parameters.

    Markers and covariates are held in order of name, so that column order changes nothing.
    """

    markers: tuple[MarkerScale, ...]
    marker_order: tuple[str, ...]  # as the user gave them
    covariates: tuple[CovariateScale, ...]
    categories: Mapping[str, tuple[str, ...]]
    age_centre: float
    age_scale: float
    age_range: tuple[float, float]  # in whole years, so that it gives nobody's exact age
    has_follow_up: bool
    plain: bool = True
    clock: ClockKind = "plain"
    has_ages: bool = True
    from_entry: bool = False  # whether the population's onsets count from the mean age at entry
    longest: float = np.inf  # whole years from a subject's first measurement to their last
    left_out: Mapping[str, str] = field(default_factory=dict)  # covariates' columns, and why
    outcome: Outcome = field(default_factory=Outcome)
    has_entry: bool = False  # whether the age at entry is given apart from the first measurement
    n_treated: int = 0  # subjects followed on treatment, if its effect is estimated
    arms: bool = False  # whether treatment is an arm, which runs from entry
    untreatable: str = ""  # why it is not, for a cohort that records treatment
    symptomatic: bool = False  # whether it also moves the markers at once

    @classmethod
    def learn(
        cls, cohort: Cohort, *, ordinal: bool, plain: bool, bounded: bool, logs: bool
    ) -> Self:
        """Return the encoding of a training cohort.

        Args:
            cohort: The training data.
            ordinal: Whether ordinal markers are ranks in the model as published.
            plain: Whether to take the data as the papers do. No value is then wild, every marker
                worsens, every covariate is kept, and treatment does nothing.
            bounded: Whether a value at a bound is censored.
            logs: Whether a marker whose scale is ``"auto"`` may be put in logarithms.
        """
        frame, sides, markers = cohort.to_frame(), cohort.censored, []
        for marker in sorted(cohort.markers, key=lambda marker: marker.name):
            name = marker.name
            cells = frame[["subject", "age"]].assign(value=frame[name], side=sides[name]).dropna()
            options = {"ordinal": ordinal, "plain": plain, "bounded": bounded, "logs": logs}
            markers.append(
                MarkerScale.learn(marker, cells, trusted=name in cohort.trusted, **options)
            )
        # Rows and subjects with no measurement must not move the scales, and with them the priors.
        measured = frame[frame[cohort.marker_names].notna().any(axis=1)]
        ages = np.sort(measured["age"].to_numpy())
        centre, scale = standardisation(ages)
        coding = CovariateEncoder.for_model(cohort, measured["subject"])
        share = None if plain or cohort.treatment is None else treated_share(cohort)
        untreatable = "" if share is None else lacking_contrast(share)
        share, left_out = None if untreatable else share, dict[str, str]()
        if not plain:
            coding, left_out = coding.estimable(cohort, measured["subject"], share)
        outcome, spans = Outcome.learn(cohort, plain=plain), measured.groupby("subject")["age"]
        began = spans.min() if cohort.entry is None else np.fmin(cohort.entry, spans.min())
        return cls(
            tuple(markers),
            tuple(cohort.marker_names),
            coding.columns,
            coding.categories,
            centre,
            scale if cohort.has_ages else _AS_AGES * scale,
            (float(np.floor(ages[0])), float(np.ceil(ages[-1]))),
            outcome is not None,
            plain=plain,
            has_ages=cohort.has_ages,
            longest=float(np.ceil((spans.max() - began).max())),
            left_out=left_out,
            outcome=outcome or Outcome(),
            has_entry=cohort.entry is not None,
            n_treated=0 if share is None else int((share > 0).sum()),
            arms=share is not None and in_arms(cohort),
            untreatable=untreatable,
        )

    @property
    def fingerprint(self) -> tuple:
        """What tells one training cohort from another."""
        markers = [(s.marker, s.centre, s.scale, s.levels) for s in self.markers]
        return markers, self.covariates, self.age_centre, self.age_scale, self.n_treated

    @property
    def names(self) -> list[str]:
        """The markers' names in the engine's order."""
        return [scale.marker.name for scale in self.markers]

    @property
    def user_order(self) -> list[int]:
        """The engine's index of each marker, in the user's order."""
        return [self.names.index(name) for name in self.marker_order]

    @property
    def limits(self) -> Array:
        """``[2, marker]``: each marker's best and worst possible value, on the engine's scale."""
        return np.array([scale.limits for scale in self.markers]).T

    @property
    def n_levels(self) -> tuple[int, ...]:
        """Each marker's number of levels, or 0 if it is not held as ranks."""
        return tuple(len(scale.levels or ()) for scale in self.markers)

    def sketch(self, panel: Panel) -> Sketch:
        """Return a rough description of the training data, less the values that stand apart."""
        zero, wild = np.array([(-s.centre / s.scale, s.wild) for s in self.markers]).T
        return Sketch(self.sound(panel), self.n_levels, zero, wild)

    def sound(self, panel: Panel) -> Panel:
        """Return the panel without the values that stand apart."""
        low, high = np.array([scale.seen for scale in self.markers])[panel.marker].T
        keep = (low <= panel.value) & (panel.value <= high)
        return panel.only(keep if panel.side is None else keep | (panel.side != 0))

    def index(self, name: str) -> int:
        """Return the engine's index of a marker."""
        if name not in self.names:
            raise DataError(f"The fit has no marker {name!r}. {suggest(name, self.names)}")
        return self.names.index(name)

    def ages(self, years: Any) -> Array:
        """Return ages in years on the engine's scale."""
        return ((np.asarray(years, float) - self.age_centre) / self.age_scale).astype(np.float32)

    def checked_ages(self, years: pd.Series, subjects: pd.Series) -> Array:
        """Return the same for a column of a user's table, refusing an absurd age."""
        return standardised(years, self.age_centre, self.age_scale, subjects).astype(np.float32)

    def years(self, ages: Any) -> Array:
        """Return ages on the engine's scale in years."""
        return self.age_centre + self.age_scale * np.asarray(ages, float)

    def panel(
        self, cohort: Cohort, family: Array | None = None, *, follow_up: bool = False
    ) -> Panel:
        """Return the cohort on the engine's scale, with its markers in these families or in one.

        Unless ``follow_up`` is set, each subject is known only to have lasted until their last
        measurement, whatever the cohort says of later events.
        """
        require_cohort(cohort)
        if not set(cohort.marker_names) & set(self.names):
            raise DataError(f"The cohort has none of the fit's markers: {', '.join(self.names)}.")
        if cohort.has_ages != self.has_ages:
            fit, given = ("ages", "years since entry")[:: 1 if self.has_ages else -1]
            raise DataError(f"The fit was trained on {fit}, and this cohort has {given} instead.")
        frame, written = cohort.to_frame(), cohort.censored
        values = np.full((len(frame), len(self.markers)), np.nan, np.float32)
        sides = np.zeros(values.shape, np.int8)
        for k, (name, scale) in enumerate(zip(self.names, self.markers, strict=True)):
            if name in written:
                encoded = scale.encode(frame[name], frame["subject"])
                values[:, k], sides[:, k] = scale.censor(encoded, written[name].to_numpy())
        visit, marker = np.nonzero(~np.isnan(values))
        subject = cohort.subject_ids.get_indexer(frame["subject"])[visit]
        age = self.checked_ages(frame["age"].iloc[visit], frame["subject"].iloc[visit])
        seen = frame["age"].iloc[visit].groupby(subject).agg(["min", "max"])
        first, last = seen.reindex(range(cohort.n_subjects)).to_numpy().T
        subjects = self._subjects(cohort, first, last, follow_up)
        family = np.zeros(len(self.markers), int) if family is None else family
        side = sides[visit, marker] if sides[visit, marker].any() else None
        return Panel(subjects, subject, marker, age, values[visit, marker], family, side)

    def training_panel(self, cohort: Cohort, family: Array, *, events: bool) -> Panel:
        """Return the panel of those who were measured or, if ``events`` count, were at risk."""
        panel = self.panel(cohort, family, follow_up=True)
        at_risk = np.flatnonzero(events & (panel.subjects.end > panel.subjects.entry))
        return panel.take(np.union1d(panel.subject, at_risk))

    def _subjects(self, cohort: Cohort, first: Array, last: Array, follow_up: bool) -> Subjects:
        """Return the subjects, given the ages of their first and last measurements, or NaN."""
        entry = first if self.has_ages else np.zeros_like(first)
        if self.has_entry:
            if cohort.entry is None:
                raise DataError("The fit counts time from entry, so give this cohort's entry too.")
            entry = np.fmin(cohort.entry.to_numpy(), first)
        end, event, known = last, np.zeros(len(first)), np.zeros(len(first), bool)
        if follow_up and (table := cohort.follow_up) is not None:
            ends, cause = table["end"].to_numpy(), self.outcome.coded(table)
            start = entry if self.outcome.from_entry else first
            known = ~np.isnan(ends + start)
            lived = np.fmax(ends, last) if not cohort.diagnoses else np.fmax(ends, start)
            end, event = np.where(known, lived, last), cause * (ends >= start - GRACE)
        entry = np.nan_to_num(entry, nan=self.age_centre)
        first, end = (np.where(np.isnan(ages), entry, ages) for ages in (first, end))
        design = CovariateEncoder(self.covariates, self.categories).encode(cohort)
        found = Subjects.entering(design.astype(np.float32), self.ages(entry))._replace(
            first_visit=self.ages(first),
            end=self.ages(end),
            event=event.astype(np.float32),
            undiagnosed=known.astype(np.float32),
        )
        if not self.n_treated:
            return found
        if cohort.treatment is None:
            raise DataError(
                "The fit allows for treatment, which this cohort does not record. Give it a "
                "treatment column, or if nobody is treated, use cohort.with_treatment(0)."
            )
        treated = np.nan_to_num(self.ages(spells(cohort, self.arms)), nan=NEVER)
        return found._replace(treated=treated.clip(-NEVER, NEVER))

    def to_dict(self) -> dict[str, Any]:
        """Return it as JSON types."""
        return asdict(self)

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        """Return the encoding that :meth:`to_dict` described."""
        made = {
            "markers": tuple(map(MarkerScale.from_dict, saved["markers"])),
            "marker_order": tuple(saved["marker_order"]),
            "covariates": tuple(CovariateScale(**item) for item in saved["covariates"]),
            "categories": {name: tuple(known) for name, known in saved["categories"].items()},
            "age_range": tuple(saved["age_range"]),
            "outcome": Outcome(**tupled(saved.get("outcome", {}))),
        }
        return cls(**{**saved, **made})

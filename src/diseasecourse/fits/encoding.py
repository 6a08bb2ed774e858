"""The standardisation that a fit learns in training and applies to every cohort it scores."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from diseasecourse.cohort import Cohort, require_cohort
from diseasecourse.cohort.covariates import CovariateEncoder, CovariateScale
from diseasecourse.cohort.scaling import standardisation, standardised
from diseasecourse.errors import DataError, suggest
from diseasecourse.fits.marker_scale import MarkerScale
from diseasecourse.inference.panel import Array, Panel
from diseasecourse.parts.sketch import Sketch
from diseasecourse.parts.subjects import Subjects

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

    @classmethod
    def learn(
        cls, cohort: Cohort, *, ordinal: bool, plain: bool, bounded: bool, logs: bool
    ) -> Self:
        """Return the encoding of a training cohort.

        Args:
            cohort: The training data.
            ordinal: Whether ordinal markers are ranks in the model as published.
            plain: Whether to take the data as the papers do. No value is then wild, every marker
                worsens, and every covariate is kept.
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
        coding, left_out = (coding, {}) if plain else coding.estimable(cohort, measured["subject"])
        follow_up, spans = cohort.follow_up, measured.groupby("subject")["age"]
        return cls(
            tuple(markers),
            tuple(cohort.marker_names),
            coding.columns,
            coding.categories,
            centre,
            scale if cohort.has_ages else _AS_AGES * scale,
            (float(np.floor(ages[0])), float(np.ceil(ages[-1]))),
            follow_up is not None and bool(follow_up["event"].sum() > 0),
            plain=plain,
            has_ages=cohort.has_ages,
            longest=float(np.ceil((spans.max() - spans.min()).max())),
            left_out=left_out,
        )

    @property
    def fingerprint(self) -> tuple:
        """What tells one training cohort from another."""
        markers = [(s.marker, s.centre, s.scale, s.levels) for s in self.markers]
        return markers, self.covariates, self.age_centre, self.age_scale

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

        seen = pd.Series(age).groupby(subject).agg(["min", "max"]).reindex(range(cohort.n_subjects))
        first, end = (seen[name].fillna(0).to_numpy(np.float32) for name in seen)
        entry = first if self.has_ages else np.full_like(first, self.ages(0))
        event = np.zeros_like(end)
        outcome = cohort.follow_up
        if follow_up and outcome is not None:
            known = (outcome["end"].notna().to_numpy()) & seen["min"].notna().to_numpy()
            end = np.where(known, np.maximum(self.ages(outcome["end"]), end), end)
            event = np.where(known, outcome["event"], 0).astype(np.float32)
        design = CovariateEncoder(self.covariates, self.categories).encode(cohort)
        subjects = Subjects(design.astype(np.float32), entry, first, end, event)
        family = np.zeros(len(self.markers), int) if family is None else family
        side = sides[visit, marker] if sides[visit, marker].any() else None
        return Panel(subjects, subject, marker, age, values[visit, marker], family, side)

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
        }
        return cls(**{**saved, **made})

"""The standardisation that a fit learns in training and applies to every cohort it scores."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from diseasecourse.cohort import Cohort, Marker, validation
from diseasecourse.cohort.covariates import CovariateEncoder, CovariateScale
from diseasecourse.cohort.scaling import standardisation, standardised
from diseasecourse.errors import DataError, suggest
from diseasecourse.inference.panel import Array, Panel
from diseasecourse.limits import MAX_LEVELS
from diseasecourse.parts.sketch import Sketch
from diseasecourse.parts.subjects import Subjects


@dataclass(frozen=True)
class MarkerScale:
    """A marker on the engine's scale: higher is worse, in standard deviations or as a rank.

    Attributes:
        marker: The marker as declared.
        centre: Its training mean.
        scale: Its training standard deviation, negative if lower is worse.
        levels: Its levels from best to worst, if the model treats it as ordinal.
        step: The gap between its possible values, such as 1 for a count, or 0 if there is none.
        origin: The multiples of ``step`` start here.
    """

    marker: Marker
    centre: float
    scale: float
    levels: tuple[float, ...] | None
    step: float
    origin: float

    @classmethod
    def learn(cls, marker: Marker, column: pd.Series, ordinal: bool) -> Self:
        """Return the scale of a marker with these training values."""
        values = np.sort(column.dropna().to_numpy())
        if len(values) == 0 or values[0] == values[-1]:
            fault = f"is always {values[0]:g}" if len(values) else "is never observed"
            raise DataError(
                f"Marker {marker.name!r} {fault}, so there is nothing to fit; "
                "leave it out with cohort.with_markers(...)."
            )
        levels = None
        if marker.kind == "ordinal" and ordinal:
            levels = tuple(marker.levels or np.unique(values).tolist())[:: marker.sign]
            if len(levels) > MAX_LEVELS:
                raise DataError(
                    f"Ordinal marker {marker.name!r} has {len(levels)} levels, past the limit of "
                    f"{MAX_LEVELS}; declare it continuous."
                )
        elif marker.kind == "ordinal" and marker.levels is None and marker.bounds is None:
            marker = replace(marker, bounds=(values[0], values[-1]))
        centre, scale = standardisation(values)
        return cls(marker, centre, marker.sign * scale, levels, *_lattice(values))

    def encode(self, column: pd.Series, subjects: pd.Series) -> Array:
        """Return the column on the engine's scale."""
        if self.marker.kind == "continuous":
            column = validation.measurements(self.marker, column, subjects)
        if self.levels is None:
            return standardised(column, self.centre, self.scale, subjects)
        ranks = column.map({level: rank for rank, level in enumerate(self.levels)})
        known = ", ".join(f"{level:g}" for level in sorted(self.levels))
        complaint = f"the fit knows only the levels {known}; refit with every level declared"
        validation.refuse_first(ranks.isna() & column.notna(), column, subjects, complaint)
        return np.asarray(ranks, float)

    def cut(self, threshold: float) -> float:
        """Return the point on the engine's scale above which a value is worse than the threshold.

        It is −∞ if every possible value is, and ∞ if none is.
        """
        sign = self.marker.sign
        best, *_, worst = sorted(sign * end for end in self.levels or self.marker.limits)
        if not best <= sign * threshold < worst:
            return -np.inf if sign * threshold < best else np.inf
        if self.levels is not None:
            return float(sum(sign * level <= sign * threshold for level in self.levels) - 1)
        if self.step:  # a score stands for the values that round to it
            steps = np.floor(sign * (threshold - self.origin) / self.step + 1e-9)
            threshold = self.origin + sign * (steps + 0.5) * self.step
        return float((threshold - self.centre) / self.scale)

    def decode(self, values: Array) -> Array:
        """Return values from the engine's scale in the user's units, inside the marker's limits."""
        if self.levels is not None:
            return np.asarray(np.take(self.levels, values.astype(int)))
        return np.asarray(
            np.clip(self.centre + self.scale * values.astype(float), *self.marker.limits)
        )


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

    @classmethod
    def learn(cls, cohort: Cohort, *, ordinal: bool) -> Self:
        """Return the encoding of a training cohort. ``ordinal`` keeps ordinal markers as ranks."""
        frame = cohort.to_frame()
        in_order = sorted(cohort.markers, key=lambda marker: marker.name)
        markers = tuple(
            MarkerScale.learn(marker, frame[marker.name], ordinal) for marker in in_order
        )
        # Rows and subjects with no measurement must not move the scales, and with them the priors.
        measured = frame[frame[cohort.marker_names].notna().any(axis=1)]
        ages = np.sort(measured["age"].to_numpy())
        coding = CovariateEncoder.for_model(cohort, measured["subject"])
        follow_up = cohort.follow_up
        return cls(
            markers,
            tuple(cohort.marker_names),
            coding.columns,
            coding.categories,
            *standardisation(ages),
            (float(np.floor(ages[0])), float(np.ceil(ages[-1]))),
            follow_up is not None and bool(follow_up["event"].sum() > 0),
        )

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
        return np.sort([(np.array(s.marker.limits) - s.centre) / s.scale for s in self.markers]).T

    @property
    def n_levels(self) -> tuple[int, ...]:
        """Each marker's number of levels, or 0 if it is not held as ranks."""
        return tuple(len(scale.levels or ()) for scale in self.markers)

    def sketch(self, panel: Panel) -> Sketch:
        """Return a rough description of the training data."""
        return Sketch(panel, self.limits, self.n_levels)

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

    def years(self, ages: Array) -> Array:
        """Return ages on the engine's scale in years."""
        return self.age_centre + self.age_scale * np.asarray(ages, float)

    def panel(
        self, cohort: Cohort, family: Array | None = None, *, follow_up: bool = False
    ) -> Panel:
        """Return the cohort on the engine's scale, with its markers in these families or in one.

        Unless ``follow_up`` is set, each subject is known only to have lasted until their last
        measurement, whatever the cohort says of later events.
        """
        if not isinstance(cohort, Cohort):
            raise DataError(
                f"Expected a Cohort, not {type(cohort).__name__}; use Cohort.from_frame."
            )
        if not set(cohort.marker_names) & set(self.names):
            raise DataError(f"The cohort has none of the fit's markers: {', '.join(self.names)}.")
        frame = cohort.to_frame()
        values = np.full((len(frame), len(self.markers)), np.nan, np.float32)
        for index, name in enumerate(self.names):
            if name in cohort.marker_names:
                values[:, index] = self.markers[index].encode(frame[name], frame["subject"])
        visit, marker = np.nonzero(~np.isnan(values))
        subject = cohort.subject_ids.get_indexer(frame["subject"])[visit]
        age = self.checked_ages(frame["age"].iloc[visit], frame["subject"].iloc[visit])

        seen = pd.Series(age).groupby(subject).agg(["min", "max"]).reindex(range(cohort.n_subjects))
        entry, end = (seen[name].fillna(0).to_numpy(np.float32) for name in seen)
        event = np.zeros_like(end)
        outcome = cohort.follow_up
        if follow_up and outcome is not None:
            known = (outcome["end"].notna().to_numpy()) & seen["min"].notna().to_numpy()
            end = np.where(known, np.maximum(self.ages(outcome["end"]), end), end)
            event = np.where(known, outcome["event"], 0).astype(np.float32)
        design = CovariateEncoder(self.covariates, self.categories).encode(cohort)
        subjects = Subjects(design.astype(np.float32), entry, entry, end, event)
        family = np.zeros(len(self.markers), int) if family is None else family
        return Panel(subjects, subject, marker, age, values[visit, marker], family)

    def to_dict(self) -> dict[str, Any]:
        """Return it as JSON types."""
        return asdict(self)

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        """Return the encoding that :meth:`to_dict` described."""
        markers = [
            item
            | {
                "marker": Marker(**item["marker"]),
                "levels": item["levels"] and tuple(item["levels"]),
            }
            for item in saved["markers"]
        ]
        return cls(
            markers=tuple(MarkerScale(**item) for item in markers),
            marker_order=tuple(saved["marker_order"]),
            covariates=tuple(CovariateScale(**item) for item in saved["covariates"]),
            categories={name: tuple(known) for name, known in saved["categories"].items()},
            age_centre=saved["age_centre"],
            age_scale=saved["age_scale"],
            age_range=tuple(saved["age_range"]),
            has_follow_up=saved["has_follow_up"],
        )


def _lattice(values: Array) -> tuple[float, float]:
    """Return the step and origin of the even grid on which sorted values lie, or zeros."""
    distinct = np.unique(values)
    span = distinct[-1] - distinct[0]
    n_steps = np.round(span / np.diff(distinct).min())
    places = (distinct - distinct[0]) / span * n_steps
    if n_steps > min(1000, len(values)) or np.abs(places - places.round()).max() > 1e-6:
        return 0.0, 0.0
    return float(span / n_steps), float(distinct[0] % (span / n_steps))

"""Which models a cohort can support, decided before TensorFlow is loaded."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from diseasecourse.cohort import Cohort, Marker
from diseasecourse.cohort.cohort import with_levels
from diseasecourse.cohort.strays import OLDEST
from diseasecourse.cohort.trends import trends
from diseasecourse.limits import MAX_LEVELS

NAMES = {"sigmoid": "Sigmoid model", "meff": "MEFF", "extended": "Extended model"}
MIN_FOLLOWED = 10  # subjects measured at least twice
MIN_FOLLOWED_EXTENDED = 40
MAX_MARKERS = {"sigmoid": 12, "extended": 6}  # past these, a model takes only the continuous ones


@dataclass(frozen=True)
class Plan:
    """What to fit.

    Attributes:
        cohort: The usable markers and covariates, or ``None`` if no marker is usable.
        markers: The markers of each model to be fitted, by its key in ``NAMES``.
        skipped: Why each other model is not fitted.
        cautions: Sentences on what was left out, and on markers that run the wrong way.
    """

    cohort: Cohort | None
    markers: dict[str, list[str]]
    skipped: dict[str, str]
    cautions: list[str]


def make_plan(cohort: Cohort, wanted: Sequence[str] | None = None) -> Plan:
    """Return the models that suit the cohort's markers, among those ``wanted`` (by default all)."""
    frame = cohort.to_frame()
    repeated = frame[cohort.marker_names].notna().groupby(frame["subject"]).sum() >= 2
    cautions = [
        f"Marker {row.marker!r} is declared to worsen {row.worsens}wards, but within subjects it "
        f"{'rises' if row.change > 0 else 'falls'} by {abs(row.change):.2g} a year. Check its "
        "worsens: a marker that improves is forecast, but has no onset."
        for row in trends(cohort).query("trend == 'opposite'").itertuples()
    ]
    if frame["age"].median() > OLDEST:
        cautions.append(
            f"Ages are taken to be in years, but their median is {frame['age'].median():,.0f}. "
            "Convert them, or read every year in the report as their unit."
        )
    usable = []
    for marker in cohort.markers:
        if fault := _marker_fault(marker, frame[marker.name], int(repeated[marker.name].sum())):
            cautions.append(f"Marker {marker.name!r} is left out: {fault}.")
        else:
            usable.append(marker)
    covariates = []
    for name, column in cohort.covariate_values.items():
        if fault := _covariate_fault(column):
            cautions.append(f"Covariate {name!r} is left out: {fault}.")
        else:
            covariates.append(str(name))
    if not usable:
        cautions.append("These data cannot support a model: no marker is left.")
        return Plan(None, {}, dict.fromkeys(NAMES, "no marker is usable"), cautions)

    names = [marker.name for marker in usable]
    kept = with_levels(cohort.with_markers(names).with_covariates(covariates))
    continuous = [marker.name for marker in usable if not marker.ranked]
    followed = int(repeated[names].any(axis=1).sum())
    markers, skipped = {}, {}
    for key in NAMES:
        if wanted is not None and key not in wanted:
            skipped[key] = "the study file's models leave it out"
        elif fault := _model_fault(key, len(usable), len(continuous), followed):
            skipped[key] = fault
        else:
            markers[key] = continuous if len(names) > MAX_MARKERS.get(key, len(names)) else names
    if not markers:
        cautions.append("These data cannot support any model that the study file allows.")
    return Plan(kept, markers, skipped, cautions)


def _marker_fault(marker: Marker, values: pd.Series, followed: int) -> str | None:
    if values.nunique() < 2:
        return "it does not vary" if values.count() else "it is never measured"
    if followed < MIN_FOLLOWED:
        return (
            f"it takes {MIN_FOLLOWED} subjects measured twice to see change, and it has {followed}"
        )
    if marker.ranked and max(values.nunique(), len(marker.levels or ())) > MAX_LEVELS:
        return f"it has over {MAX_LEVELS} levels, so declare it continuous"
    return None


def _covariate_fault(values: pd.Series) -> str | None:
    if values.nunique() < 2:
        return "it does not vary"
    if values.dtype == object:
        return f"it has over {MAX_LEVELS} categories" if values.nunique() > MAX_LEVELS else None
    return None


def _model_fault(key: str, n_markers: int, n_continuous: int, followed: int) -> str | None:
    if key == "meff":
        few = n_markers == n_continuous and n_markers < 3
        return "factors need three continuous markers, or an ordinal one" if few else None
    if (n_continuous or n_markers) > MAX_MARKERS[key]:
        return f"it is too slow past {MAX_MARKERS[key]} markers"
    if key == "extended" and followed < MIN_FOLLOWED_EXTENDED:
        return f"it needs {MIN_FOLLOWED_EXTENDED} subjects measured twice, and there are {followed}"
    return None

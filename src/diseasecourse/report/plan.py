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
MIN_VARYING = 5  # subjects
MIN_FOLLOWED_EXTENDED = 40
MAX_MARKERS = 24  # past this, only MEFF is fitted unless others are asked for


@dataclass(frozen=True)
class Plan:
    """What to fit.

    Attributes:
        cohort: The usable markers and covariates, or ``None`` if no marker is usable.
        models: The keys in ``NAMES`` of the models to fit. Each takes every usable marker.
        skipped: Why each other model is not fitted.
        cautions: Sentences on what was left out, and on markers that run the wrong way.
    """

    cohort: Cohort | None
    models: list[str]
    skipped: dict[str, str]
    cautions: list[str]


def make_plan(cohort: Cohort, wanted: Sequence[str] | None = None) -> Plan:
    """Return the models that suit the cohort's markers, among those ``wanted`` (by default all)."""
    frame = cohort.to_frame()
    repeated = frame[cohort.marker_names].notna().groupby(frame["subject"]).sum() >= 2
    cautions = [
        f"Marker {row.marker!r} is declared to worsen {row.worsens}wards, but within subjects it "
        f"{'rises' if row.change > 0 else 'falls'} by {abs(row.change):.2g} a year. Check its "
        "worsens: a marker that improves is forecast, but has no halfway time."
        for row in trends(cohort).query("trend == 'opposite'").itertuples()
    ]
    if frame["age"].median() > OLDEST:
        cautions.append(
            f"Ages are taken to be in years, but their median is {frame['age'].median():,.0f}. "
            "Convert them, or read every year in the report as their unit."
        )
    usable = []
    for marker in cohort.markers:
        if fault := _marker_fault(marker, frame, int(repeated[marker.name].sum())):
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
        return Plan(None, [], dict.fromkeys(NAMES, "no marker is usable"), cautions)

    names = [marker.name for marker in usable]
    kept = with_levels(cohort.with_markers(names).with_covariates(covariates))
    followed = int(repeated[names].any(axis=1).sum())
    models, skipped = [], {}
    for key in NAMES:
        if wanted is not None and key not in wanted:
            skipped[key] = "the study file's models leave it out"
        elif fault := _model_fault(key, usable, followed, wanted is not None):
            skipped[key] = fault
        else:
            models.append(key)
    if not models:
        cautions.append("These data cannot support any model that the study file allows.")
    return Plan(kept, models, skipped, cautions)


def _marker_fault(marker: Marker, frame: pd.DataFrame, followed: int) -> str | None:
    values = frame[marker.name].dropna()
    if values.nunique() < 2:
        return "it does not vary" if values.count() else "it is never measured"
    if followed < MIN_FOLLOWED:
        return (
            f"it takes {MIN_FOLLOWED} subjects measured twice to see change, and it has {followed}"
        )
    unusual = frame["subject"][values.index[values != values.mode().iloc[0]]].nunique()
    if unusual < MIN_VARYING:  # some fold of the cross-validation would find it constant
        return f"fewer than {MIN_VARYING} subjects ever differ from its usual value"
    if marker.ranked and max(values.nunique(), len(marker.levels or ())) > MAX_LEVELS:
        return f"it has over {MAX_LEVELS} levels, so declare it continuous"
    return None


def _covariate_fault(values: pd.Series) -> str | None:
    if values.nunique() < 2:
        return "it does not vary"
    if values.dtype == object:
        return f"it has over {MAX_LEVELS} categories" if values.nunique() > MAX_LEVELS else None
    return None


def _model_fault(key: str, markers: Sequence[Marker], followed: int, asked: bool) -> str | None:
    if key == "meff":
        few = len(markers) < 3 and not any(marker.ranked for marker in markers)
        return "it needs three markers, or an ordinal one" if few else None
    if len(markers) > MAX_MARKERS and not asked:
        return f"it is slow past {MAX_MARKERS} markers; list it under models to fit it even so"
    if key == "extended" and followed < MIN_FOLLOWED_EXTENDED:
        return f"it needs {MIN_FOLLOWED_EXTENDED} subjects measured twice, and there are {followed}"
    return None

"""Refusing a history that a fit would misread."""

import numpy as np
import pandas as pd

from diseasecourse.cohort import Cohort, require_cohort, strays
from diseasecourse.cohort.coding import spelling
from diseasecourse.errors import DataError, nearest
from diseasecourse.fits.encoding import Encoding
from diseasecourse.fits.marker_scale import MarkerScale


def check_history(encoding: Encoding, history: Cohort) -> None:
    """Refuse a misnamed marker, another unit, and values far outside those in training."""
    require_cohort(history)
    _check_names(encoding.names, history.marker_names)
    frame = history.to_frame()
    for scale in encoding.markers:
        name, unit = scale.marker.name, scale.marker.unit
        if name not in history.marker_names:
            continue
        own = history.marker(name)
        given = own.unit
        if unit and given and _spelling(unit) != _spelling(given):
            raise DataError(
                f"The fit has {name!r} in {unit}, and this cohort has it in {given}. Convert it, "
                "or if the two are the same, write the unit as the fit does."
            )
        ours, theirs = (list(map(spelling, m.labels or ())) for m in (scale.marker, own))
        if ours and theirs and ours != theirs:
            raise DataError(f"The fit has the levels {ours} for {name!r}; declare the same here.")
        if name not in history.trusted and scale.levels is None:
            _check_range(scale, frame[name], frame["subject"])
    facts = history.covariate_values.select_dtypes("number")
    for one in encoding.covariates:
        if one.category is None and one.name in facts and one.name not in history.trusted:
            column = facts[one.name]
            far = (column - one.centre).abs() > one.reach * one.scale
            fault = "that is far outside the values in training; check its units"
            strays.refuse_strays(far, column, column.index.to_series(), fault)


def _check_names(fitted: list[str], given: list[str]) -> None:
    """Refuse an unknown marker that may stand for one of the fit's. Any other is ignored."""
    unknown = [name for name in given if name not in fitted]
    absent = [name for name in fitted if name not in given]
    if unknown and absent:
        name = next((name for name in unknown if nearest(name, absent)), unknown[0])
        raise DataError(
            f"The cohort's marker {name!r} is none of the fit's markers, and it lacks the fit's "
            f"{nearest(name, absent) or absent[0]!r}. If they are the same, rename it; if not, "
            "leave it out with cohort.with_markers(...)."
        )


def _check_range(scale: MarkerScale, column: pd.Series, subjects: pd.Series) -> None:
    values = scale.encode(column, subjects)
    far = scale.beyond(values, scale.extremes)
    # Wild values in training widen its extremes, but cannot excuse a whole column.
    apart = scale.beyond(values, scale.seen)
    far = apart if 2 * np.count_nonzero(apart) > column.count() else far
    low, high = np.isfinite(scale.limits)  # a declared bound vouches for all within it
    stray = ((far < 0) & ~low) | ((far > 0) & ~high)
    if scale.shift is not None:  # zero lies below any logarithm, and is only a very low value
        stray &= column.to_numpy() != 0
    ends = np.sort(scale.decode(np.array(scale.seen)))
    fault = (
        f"that is far outside the values in training, which lay within {ends[0]:.3g} to "
        f"{ends[1]:.3g}; check its units"
    )
    strays.refuse_strays(pd.Series(stray, column.index), column, subjects, fault)


def _spelling(unit: str) -> str:
    """Return a unit without what tells only its writers apart."""
    return "".join(unit.casefold().split()).replace("μ", "u").replace("mcg", "ug")

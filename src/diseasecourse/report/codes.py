"""Numbers such as 999 that stand for a missing value, and that the study file does not list."""

import math

import numpy as np
import pandas as pd

from diseasecourse.cohort import Cohort
from diseasecourse.cohort.validation import refuse_first

OLDEST = 125  # years
REMEDY = "empty those cells, or list the code in missing, which acts on every column"

_POSITIVE = [9, 77, 88, 97, 98, 99, 99.9, 99.99, 777, 888, 997, 998, 999, 999.9, 999.99]
_POSITIVE += [7777, 8888, 9997, 9998, 9999, 99999, 999999]
CODES = [*_POSITIVE, -1, -4, -7, -8, *(-code for code in _POSITIVE)]
_SCALE = 10  # distinct values; with fewer, -1 may well be the lowest level


def stray_codes(values: pd.Series) -> pd.Series:
    """Return whether each value is a usual code that does not belong among the others.

    It lies further from them than they span, or is far more negative than any of them.
    """
    usual = values.isin(CODES)
    others = values[~usual].dropna()
    if others.nunique() < 2:
        return pd.Series(False, values.index)
    low, high = others.min(), others.max()
    stray = np.maximum(values - high, low - values) > high - low
    if others.nunique() > _SCALE:
        stray |= values < 10 * min(low, 0)
    return usual & stray


def unbounded(values: pd.Series, limits: tuple[float, float], centre: float) -> pd.Series:
    """Return whether each value lies on a side of ``centre`` that the limits leave open."""
    return (values < centre) & math.isinf(limits[0]) | (values > centre) & math.isinf(limits[1])


def refuse_codes(cohort: Cohort) -> None:
    """Refuse a stray code among the ages, or in a marker whose limits do not vouch for it."""
    frame = cohort.to_frame()
    complaint = f"that looks like a code for a missing value; {REMEDY}"
    # A code given as the age at baseline is still a code only at the first visit.
    for rows in frame, frame.drop_duplicates("subject"):
        ages = rows["age"]
        refuse_first(stray_codes(ages) & (ages.abs() > OLDEST), ages, rows["subject"], complaint)
    for marker in cohort.markers:
        values = frame[marker.name]
        stray = stray_codes(values)
        stray &= unbounded(values, marker.limits, values[~stray].mean())
        way_out = "If it is a real value, give the marker bounds that hold it"
        refuse_first(stray, values, frame["subject"], f"{complaint}. {way_out}")

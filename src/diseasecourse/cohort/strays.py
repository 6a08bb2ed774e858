"""Numbers that do not belong in their column: codes such as 999, and typing slips."""

import numpy as np
import pandas as pd

from diseasecourse.cohort.validation import refuse_first

OLDEST = 125  # years

_POSITIVE = [9, 77, 88, 97, 98, 99, 99.9, 99.99, 777, 888, 997, 998, 999, 999.9, 999.99]
_POSITIVE += [7777, 8888, 9997, 9998, 9999, 99999, 999999]
CODES = [*_POSITIVE, -1, -4, -7, -8, *(-code for code in _POSITIVE)]
_SCALE = 10  # distinct values; with fewer, -1 may well be the lowest level
_CORE = 0.15  # the share at each end that may be stray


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


def bulk(values: np.ndarray, gap: float = 0.5) -> tuple[float, float]:
    """Return the lowest and highest value that no wide gap parts from the middle of the rest.

    Walking outwards, a gap is wide if it is over ``gap`` times the span of what has been passed.
    The first few distinct values are always taken, so a score that is mostly zero keeps its tail.
    """
    known = values[~np.isnan(values)]
    if not len(known):
        return -np.inf, np.inf
    distinct = np.unique(known)
    low, high = np.searchsorted(distinct, np.quantile(known, [_CORE, 1 - _CORE], method="nearest"))
    steps = np.diff(distinct, prepend=-np.inf, append=np.inf)
    while True:
        below, above = steps[low], steps[high + 1]
        allowed = gap * (distinct[high] - distinct[low])
        if high - low < 4:  # too few to have a span, so only the plainest gap counts
            allowed = 20 * max(allowed, steps.min())
        if min(below, above) > allowed or np.isinf(min(below, above)):
            return float(distinct[low]), float(distinct[high])
        low -= int(np.argmax(steps[low::-1] > allowed))
        high += int(np.argmax(steps[high + 1 :] > allowed))


def far_out(values: pd.Series) -> pd.Series:
    """Return whether each value is a stray code, or lies three spans beyond all the others.

    A positive column may be skewed, so there a value must stand apart in logarithms too.
    """
    numbers = values.to_numpy(float)
    low, high = bulk(numbers, gap=3)
    apart = (numbers < low) | (numbers > high)
    if low >= 0:
        logs = np.log(np.where(numbers > 0, numbers, np.nan))
        apart &= (numbers < low) | (logs > bulk(logs)[1])
    return stray_codes(values) | (apart & (values.count() > _SCALE))


def refuse_strays(stray: pd.Series, column: pd.Series, subjects: pd.Series, fault: str) -> None:
    """Refuse the first marked cell, and say how to mend it or to vouch for it."""
    remedy = (
        "Correct it; if it is a code for a missing value, empty it or list it in missing; "
        "and if it is real, list its column in trusted"
    )
    refuse_first(stray, column, subjects, f"{fault}. {remedy}")


def refuse_impossible_ages(ages: pd.Series, usual: pd.Series, subjects: pd.Series) -> None:
    """Refuse an age that nobody reaches, unless the ``usual`` ages are in some smaller unit."""
    stray = ages.abs() > OLDEST if usual.abs().median() <= OLDEST else far_out(ages)
    stray |= (ages < 0) & (usual.quantile(_CORE) > 18)
    refuse_strays(stray, ages, subjects, "nobody is that age")


def refuse_impossible_ends(ends: pd.Series, ages: pd.Series) -> None:
    """Refuse the same among subjects' ends of follow-up, and one far beyond all other ages."""
    subjects = ends.index.to_series()
    refuse_impossible_ages(ends, ages, subjects)
    everyone = pd.concat([ends, ages], ignore_index=True)
    span = ages.max() - ages.min()
    # A healthy cohort can be followed to 99, but not one whose "ages" are years in a trial.
    stray = far_out(everyone).iloc[: len(ends)] & (ends.to_numpy() > ages.max() + 5 * span)
    stray &= ends.count() > _SCALE
    refuse_strays(stray, ends, subjects, "that is far beyond every other age")

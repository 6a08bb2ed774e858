"""Checks on a cohort's names, and on its columns, which become numbers that a model can trust.

A column comes with the subject of each of its rows, so that a refusal can say where the fault lies.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from diseasecourse.cohort.marker import Marker
from diseasecourse.errors import DataError, suggest
from diseasecourse.limits import MAX_MARKERS


def names(given: Iterable[str] | None) -> list[str]:
    """Return column names as a list. One name alone, or ``None``, also does."""
    if isinstance(given, str | int):
        return [given]
    return [] if given is None else list(given)


def marker_list(given: Iterable[Marker]) -> tuple[Marker, ...]:
    """Return markers as a tuple. One marker alone also does."""
    return tuple(given) if isinstance(given, Iterable) else (given,)


def check_names(markers: Sequence[Marker], others: Sequence[str]) -> None:
    """Refuse a list of markers that is empty, too long, or shares a name with another column."""
    if not markers or not all(isinstance(marker, Marker) for marker in markers):
        raise DataError("markers must list at least one Marker, such as Marker('MMSE', 'down').")
    if len(markers) > MAX_MARKERS:
        raise DataError(f"{len(markers):,} markers is past the limit of {MAX_MARKERS}; use fewer.")
    used = Counter(["subject", "age", *(marker.name for marker in markers), *others])
    for name, count in used.items():
        if count > 1:
            raise DataError(
                f"The name {name!r} is used twice. Markers and covariates each need a name of "
                "their own, other than 'subject' and 'age'; rename or remove one."
            )


def require_columns(frame: pd.DataFrame, names: Sequence[str], table: str = "the table") -> None:
    """Refuse a table in which one of the named columns is absent or appears twice."""
    if not isinstance(frame, pd.DataFrame):
        raise DataError(f"Expected {table} to be a pandas DataFrame, not {type(frame).__name__}.")
    present = Counter(frame.columns)
    for name in names:
        if present[name] == 0:
            raise DataError(f"There is no column {name!r} in {table}. {suggest(name, present)}")
        if present[name] > 1:
            raise DataError(f"Column {name!r} appears twice in {table}; remove or rename one.")


def trimmed(column: pd.Series) -> pd.Series:
    """Return the column with text stripped of outer spaces, and blank text made missing."""
    if pd.api.types.is_numeric_dtype(column):
        return column
    cells = column.astype(object).map(lambda v: (v.strip() or None) if isinstance(v, str) else v)
    return cells.infer_objects()


def refuse_first(bad: pd.Series, column: pd.Series, subjects: pd.Series, complaint: str) -> None:
    """Raise a DataError about the first cell of ``column`` marked in ``bad``, if there is one."""
    if not bad.any():
        return
    row = [int(bad.to_numpy().argmax())]
    value, subject = column.iloc[row].tolist()[0], subjects.iloc[row].tolist()[0]
    more = f" (and {bad.sum() - 1:,} more like it)" if bad.sum() > 1 else ""
    shown = "no value" if pd.isna(value) else repr(value)
    raise DataError(
        f"Column {column.name!r} has {shown} for subject {subject!r}{more}: {complaint}."
    )


def numbers(column: pd.Series, subjects: pd.Series) -> pd.Series:
    """Return the column as finite floats, with NaN for missing cells."""
    cells = trimmed(column)
    if cells.dtype.kind in "mMc" and cells.notna().any():
        raise DataError(
            f"Column {column.name!r} holds {cells.dtype} values; convert it to plain numbers "
            "(ages are in years)."
        )
    values = pd.to_numeric(cells, errors="coerce").astype(float).where(cells.notna())
    text = values.isna() & cells.notna()
    refuse_first(text, column, subjects, "that is not a number; correct it or leave it empty")
    refuse_first(np.isinf(values), column, subjects, "values must be finite; leave it empty")
    return values


def measurements(marker: Marker, column: pd.Series, subjects: pd.Series) -> pd.Series:
    """Return a marker's column as numbers that respect its bounds and levels."""
    values = numbers(column, subjects)
    if marker.bounds is not None:
        low, high = marker.bounds
        complaint = f"that is outside its bounds, {low:g} to {high:g}; correct it or leave it empty"
        refuse_first((values < low) | (values > high), values, subjects, complaint)
    if marker.kind == "count":
        complaint = "a count is a whole number from 0 up; correct it or leave it empty"
        refuse_first((values < 0) | (values % 1 > 0), values, subjects, complaint)
    if marker.levels is not None:
        levels = ", ".join(f"{level:g}" for level in marker.levels)
        complaint = f"that is not among its levels ({levels}); correct it or declare the level"
        refuse_first(values.notna() & ~values.isin(marker.levels), values, subjects, complaint)
    return values


def covariate(column: pd.Series, subjects: pd.Series) -> pd.Series:
    """Return a covariate as floats, or as text if it names categories.

    A column that is mostly numbers is a number column, so text in it is a mistake and is refused,
    unless the column has pandas' categorical type.
    """
    cells = trimmed(column)
    parsed = pd.to_numeric(cells, errors="coerce")
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    if not declared and 2 * parsed.count() >= cells.count():
        return numbers(column, subjects)
    return categories(cells)


def categories(column: pd.Series) -> pd.Series:
    """Return the column as text labels, in which the number 1.0 is "1"."""
    return column.map(_category, na_action="ignore").astype(object)


def _category(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def one_per_subject(column: pd.Series, subjects: pd.Series, remedy: str) -> pd.Series:
    """Return each subject's one value, refusing a column that changes within a subject."""
    by_subject = column.groupby(subjects, sort=False)
    first = by_subject.transform("first")
    differs = column.notna() & (column != first)
    if column.dtype.kind == "f":  # an age worked out on each row may differ by rounding
        differs &= ~np.isclose(column, first, rtol=1e-12, atol=0)
    complaint = f"that differs from the same subject's other rows; {remedy}"
    refuse_first(differs, column, subjects, complaint)
    return by_subject.first()

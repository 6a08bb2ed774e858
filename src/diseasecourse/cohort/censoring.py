"""Cells such as "<15", which say only on which side of a limit the value lies."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from diseasecourse.cohort import validation
from diseasecourse.cohort.marker import Marker

#: What a censored cell starts with. "≤15" counts as "<15".
BELOW, ABOVE = r"(?:<=?|≤)\s*", r"(?:>=?|≥)\s*"


def read(
    markers: Sequence[Marker], rows: Mapping[str, pd.Series], subjects: pd.Series
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the markers' numbers, and their sides: −1 for "below this", 1 for "above", or 0."""
    found = {marker.name: _column(marker, rows[marker.name], subjects) for marker in markers}
    values, sides = (
        pd.DataFrame({name: pair[i] for name, pair in found.items()}, subjects.index)
        for i in (0, 1)
    )
    return values, sides


def _column(marker: Marker, column: pd.Series, subjects: pd.Series) -> tuple[pd.Series, pd.Series]:
    sides = pd.Series(0, column.index, np.int8)
    if not pd.api.types.is_numeric_dtype(column):
        text = column.astype(str).str.strip()
        for side, sign in (-1, BELOW), (1, ABOVE):
            sides[text.str.match(rf"{sign}[-+.\d]", na=False)] = side
        if marker.ranked:
            complaint = f"it is {marker.kind}, so give one of its levels or leave the cell empty"
            validation.refuse_first(sides != 0, column, subjects, complaint)
        if sides.any():
            limits = text.str.replace(f"^(?:{BELOW}|{ABOVE})", "", regex=True)
            column = column.astype(object).mask(sides != 0, limits)
    return validation.measurements(marker, column, subjects), sides


def written(values: pd.DataFrame, sides: pd.DataFrame) -> pd.DataFrame:
    """Return the table with its censored cells as text again."""
    table = values.copy()
    for name in sides.columns[sides.any()].intersection(values.columns):
        text = sides[name].map({-1: "<", 0: "", 1: ">"}) + values[name].astype(str)
        table[name] = values[name].astype(object).mask(sides[name] != 0, text)
    return table

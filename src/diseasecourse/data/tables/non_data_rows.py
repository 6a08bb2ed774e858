"""Rows in a table that are not data: blanks, units, repeated headers, totals and footnotes."""

import re

import numpy as np

from diseasecourse.data.tables.column import Column
from diseasecourse.data.tables.numbers import NUMBER
from diseasecourse.data.tables.words import MISSING, NOTE

_SUMMARY = (
    r"(?:(?:grand|sub) ?)?(?:totals?|sum|mean|average|median|sd|std ?dev|count|min|max|overall"
    r"|summe|gesamt|mittelwert|moyenne|somme|totale|totaal)(?: ?\(.*\))?:?"
)
_ALSO_NAMES = "max|min|sd|sum|count|somme"


def non_data_rows(columns: list[Column], subject: Column | None) -> dict[str, np.ndarray]:
    """Return [row] marks for each kind of row to leave out. No row is of two kinds."""
    label = subject or columns[0]
    filled = sum((~column.among(MISSING))[column.codes].astype(int) for column in columns)
    empty = np.asarray(filled == 0)
    named = ~label.among({""})[label.codes]

    units = np.zeros_like(empty)
    first = int(empty.argmin())
    numbers = any(re.fullmatch(NUMBER, column.cell(first), re.I) for column in columns)
    units[first] = not (empty[first] or numbers or (subject and named[first]))

    headers = ~empty & ~units
    for column in columns[:3]:
        headers &= column.among({column.name.lower()})[column.codes]

    # A subject may be called Max, so such a word marks a summary only on one row, at the foot.
    once = np.bincount(label.codes)[label.codes] == 1
    summary = label.matches(_SUMMARY)[label.codes] & ~empty & ~units & ~headers
    totals = summary & ~label.matches(_ALSO_NAMES)[label.codes]
    notes = label.matches(NOTE)[label.codes] & (filled == 1) & ~summary & ~units
    foot = np.logical_and.accumulate((empty | notes | (summary & once) | totals)[::-1])[::-1]
    return {
        "rows with no data": empty,
        "row of units below the header": units,
        "repeats of the header": headers,
        "rows of totals or averages": totals | (summary & foot),
        "notes below the table": notes & foot & ~empty,
    }

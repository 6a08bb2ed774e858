"""What all answers share: their form, their intervals, and their turns of phrase."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from diseasecourse.cohort import Marker
from diseasecourse.markup import listing
from diseasecourse.report.choice import misfits
from diseasecourse.report.table import Table, ranged

ALPHA = 0.05
#: Simpson's weights, which give the mean of a course from its start, middle and end.
OVER_TIME = np.array([1, 4, 1]) / 6
NO_INTERVALS = (
    "The data cannot answer this, because no model reached a solution whose uncertainty could be "
    "measured."
)
UNKNOWN = "the data leave the uncertainty unknown"


class Answer(NamedTuple):
    """A question, the paragraphs that answer it, and any table of its numbers."""

    question: str
    paragraphs: Sequence[str]
    table: Table | None = None


def critical(n_subjects: int, n_comparisons: int) -> float:
    """Return the standard errors each way at which so many intervals all hold, by Bonferroni."""
    return float(stdtrit(max(n_subjects - 1, 1), 1 - ALPHA / 2 / max(n_comparisons, 1)))


def with_intervals(table: pd.DataFrame, n_subjects: int, n: int | None = None) -> pd.DataFrame:
    """Return a table of estimate, error and reason with lower, upper and clear in place of error.

    The intervals allow for ``n`` comparisons, which by default are the table's own.
    """
    table = table.astype({"estimate": float, "error": float})
    reason = table["reason"].mask((table["reason"] == "") & ~np.isfinite(table["error"]), UNKNOWN)
    estimate = table["estimate"].where(reason == "")
    half = critical(n_subjects, estimate.count() if n is None else n) * table["error"]
    numbers = {"estimate": estimate, "lower": estimate - half, "upper": estimate + half}
    labels = table.drop(columns=["estimate", "error", "reason"])
    return labels.assign(**numbers, clear=estimate.abs() > half, reason=reason)


def by_marker(fit: Any, found: Any) -> pd.DataFrame:
    """Return marker, estimate, error and reason, from a ``Linear`` with a number for each."""
    names, faults = [marker.name for marker in fit.markers], misfits(fit)
    table = pd.DataFrame({"marker": names, "estimate": found.value})
    error = np.where(table["marker"].isin(faults), np.nan, found.error(fit.covariance))
    return table.assign(error=error, reason=[faults.get(name, "") for name in names])


def nothing(*labels: str) -> pd.DataFrame:
    """Return a table for :func:`with_intervals` that has no rows."""
    return pd.DataFrame(columns=[*labels, "estimate", "error", "reason"])


def size(row: Any, unit: str | None = None) -> str:
    """Return a row's estimate and interval without their sign, which the sentence has to give."""
    numbers = np.sign(row.estimate) * np.array([row.estimate, row.lower, row.upper])
    return ranged(numbers, "%" if unit == "%" else f" {unit}" if unit else "")


def higher_or_lower(rows: pd.DataFrame, markers: Sequence[Marker]) -> str:
    """Return "MMSE is higher by 2.3 (1.2 to 3.3)", and so on, for the first few rows."""
    units = {marker.name: marker.unit for marker in markers}
    said = [
        f"{row.marker} is {'higher' if row.estimate > 0 else 'lower'} by "
        f"{size(row, units[row.marker])}"
        for row in rows.head(6).itertuples()
    ]
    return listing([*said, *["the table has more"] * (len(rows) > 6)])


def declined(table: pd.DataFrame, column: str = "marker") -> Iterator[str]:
    """Yield a sentence for each reason why some rows have no number."""
    for reason, names in table[table["reason"] != ""].groupby("reason", sort=False)[column]:
        yield f"No number is given for {some(names.unique())}, because {reason}."


def some(names: Iterable[str], most: int = 10) -> str:
    """Return a list in words, which counts the names past the first few."""
    names = list(names)
    return listing([*names[:most], *[f"{len(names) - most} more"] * (len(names) > most)])


def in_years(years: float) -> str:
    """Return "1 year" or "5 years"."""
    return "1 year" if years == 1 else f"{years:g} years"


def span(years: float) -> str:
    """Return "year" or "5 years", to follow "the"."""
    return in_years(years).removeprefix("1 ")


def round_step(values: pd.Series) -> float:
    """Return the number such as 0.5, 2 or 10 that is nearest to the values' standard deviation."""
    spread = values.std()
    steps = 10 ** np.floor(np.log10(spread)) * np.array([1, 2, 5, 10])
    return float(f"{steps[np.abs(np.log(steps / spread)).argmin()]:g}")

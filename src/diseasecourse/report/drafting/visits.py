"""Reading a table of unknown shape as a row a visit."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from diseasecourse.data.tables import read_table
from diseasecourse.data.tables.cleaning import Kind
from diseasecourse.data.tables.shapes import DERIVED, Shape, numberings
from diseasecourse.data.tables.words import NOT_A_NUMBER
from diseasecourse.limits import MAX_MARKERS
from diseasecourse.report.columns import columns_for

_UNITS = {"d": "days", "w": "weeks", "wk": "weeks", "m": "months", "y": "years"}


@dataclass(frozen=True)
class Visits:
    """A table as it would be read, before anything is known of its columns' roles."""

    frame: pd.DataFrame
    ids: pd.Series
    shape: Shape
    levels: dict[str, list[str]]  # those that the file puts in order
    odd_words: dict[str, list[str]]  # in columns of numbers, such as "refused"
    varying: list[str]  # the columns that change within a subject

    @property
    def fixed(self) -> list[str]:
        """The other columns."""
        return [name for name in self.frame if name not in self.varying]


def read_visits(data: Path, subject: str | None, options: dict[str, Any]) -> Visits:
    """Return the table. ``options`` go to ``read_table``."""
    frame = read_table(data, **options).frame
    subject = subject or _subject(frame)
    names, shape = list(frame), Shape()
    if subject in frame:
        wide = not frame[subject].dropna().duplicated().any()
        names, shape = _by_patient(names) if wide else _by_result(frame)
    # Told the subject's column, the reader can also tell totals and footnotes from data.
    kinds: dict[str, Kind] = dict.fromkeys(names, "any")
    table = read_table(data, kinds | {subject: "subject"}, shape, **options)
    frame, odd = table.frame.reset_index(drop=True).dropna(axis=1, how="all"), {}
    ids = frame.pop(subject)
    for name in frame.select_dtypes(object):  # a few odd cells do not hide a column of numbers
        text = frame[name].mask(frame[name].str.lower().isin(NOT_A_NUMBER)).dropna().astype(str)
        numbers = pd.to_numeric(text.str.replace(",", ".").str.lstrip("<>≤≥= "), errors="coerce")
        if 2 * numbers.count() > len(text) and name not in table.levels:
            frame[name] = numbers.astype(float)
            odd[name] = list(text[numbers.isna() & ~text.str.contains(r"\d|^=")].unique())
    varying = [name for name in frame if frame[name].groupby(ids).nunique().max() > 1]
    return Visits(frame, ids, shape, table.levels, odd, varying)


def _subject(frame: pd.DataFrame) -> str:
    named = [name for name in frame if frame[name].nunique() > 1] or list(frame)
    repeating = [name for name in named if frame[name].dropna().duplicated().any()]
    found = columns_for("subject", repeating) or columns_for("subject", named)
    return (found or [n for n in named if not columns_for("bookkeeping", [n])] or named)[0]


def _by_result(frame: pd.DataFrame) -> tuple[list[str], Shape]:
    """Return the columns and shape of a table that may have a row a result."""
    tests = columns_for("result_name", frame.select_dtypes(object))
    values = columns_for("result_value", frame)
    if not (tests and values):
        return list(frame), Shape()
    counts = frame[tests[0]].value_counts(sort=False).drop(list(frame), errors="ignore")
    measured = [name for name in counts.index if name in counts.nlargest(MAX_MARKERS)]
    others = [name for name in frame if name not in (tests[0], values[0], DERIVED)]
    return others + measured, Shape(measured, result_name=tests[0], result_value=values[0])


def _by_patient(names: list[str]) -> tuple[list[str], Shape]:
    """Return the columns and shape of a table whose numbered columns may be visits."""
    readings = {name: list(numberings(name).items()) for name in names}
    tags = {found[0][1][1] for found in readings.values() if found and found[0][1][0]}
    groups = defaultdict(list)
    for name, found in readings.items():
        if found:  # "m" is a tag in MMSE_m12 and ADAS_m12, but not in dose_m_1 beside MMSE_1
            groups[found[-1 if "" in tags else 0][0]].append(name)
    stems = {stem: own for stem, own in groups.items() if len(own) > 1 and stem not in names}
    others = [name for name in names if not any(name in own for own in stems.values())]
    if not stems or any(columns_for(role, stems) for role in ("any_age", "visit_date", "elapsed")):
        return [*others, *stems], Shape(timing=list(stems))
    tag = min(tags)
    number = _UNITS.get(tag) or (f"{tag}s" if columns_for("elapsed", [tag]) else "time")
    number += " since baseline" * (number in names)
    return [*others, *stems, number], Shape(numbered=number)

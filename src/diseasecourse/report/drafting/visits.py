"""Reading a table of unknown shape as a row a visit."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from diseasecourse.data.tables import read_table
from diseasecourse.data.tables.cleaning import Kind
from diseasecourse.data.tables.shapes import DERIVED, Shape, numberings
from diseasecourse.data.tables.words import NOT_A_NUMBER
from diseasecourse.limits import MAX_MARKERS
from diseasecourse.report.columns import columns_for, unit_of

_UNITS = {"d": "days", "wk": "weeks", "m": "months", "mo": "months", "y": "years", "yr": "years"}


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
    frame = read_table(data, **options).frame.dropna(axis=1, how="all")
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
    commonest = counts.nlargest(MAX_MARKERS)
    measured = [name for name in counts.index if name in commonest]
    others = [name for name in frame if name not in (tests[0], values[0], DERIVED)]
    return others + measured, Shape(measured, result_name=tests[0], result_value=values[0])


def _by_patient(names: list[str]) -> tuple[list[str], Shape]:
    """Return the columns and shape of a table whose numbered columns may be visits."""
    plain: dict[str, list[str]] = defaultdict(list)
    tagged: dict[str, list[str]] = defaultdict(list)
    tags = set()
    for name in names:
        readings = numberings(name)
        for stem in list(readings)[-1:]:
            plain[stem].append(name)
        for stem, (n, tag) in list(readings.items())[:1]:
            if tag or not n:
                tagged[stem].append(name)
                tags.add(tag)
    plain, tagged = (
        {stem: own for stem, own in groups.items() if len(own) > 1 and stem not in names}
        for groups in (plain, tagged)
    )
    # "m" is a tag in MMSE_m12, and SF36 beside it is no visit. But it is none in dose_m_1.
    timed = _timed([stem for stem, own in plain.items() if own[-1] not in chain(*tagged.values())])
    stems = tagged if tagged and not timed else plain
    others = [name for name in names if not any(name in own for own in stems.values())]
    if not stems or _timed(stems):
        return [*others, *stems], Shape(timing=list(stems))
    tag = max(tags) if stems is tagged else ""
    number = _UNITS.get(tag) or (f"{tag}s" if unit_of(tag) else "time")
    number += " since baseline" * (number in names)
    return [*others, *stems, number], Shape(numbered=number)


def _timed(stems: Iterable[str]) -> bool:
    return any(columns_for(role, stems) for role in ("any_age", "visit_date", "elapsed"))

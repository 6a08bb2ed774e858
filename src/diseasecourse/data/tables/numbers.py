"""Numbers written with a decimal point or a decimal comma, with or without thousands marks."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diseasecourse.cohort.censoring import ABOVE, BELOW
from diseasecourse.data.tables.column import Column, whole_match


def _written_with(decimal: str, thousands: str) -> str:
    digits = rf"(?:\d+[{decimal}]?\d*|[{decimal}]\d+)(?:e[+-]?\d+)?"
    groups = "|".join(rf"(?:[{mark}]\d{{3}})+" for mark in (thousands, " ", "'’"))
    return rf"[+-]?(?:{digits}|[1-9]\d{{0,2}}(?:{groups})(?:[{decimal}]\d+)?)"


_POINT, _COMMA = _written_with(".", ","), _written_with(",", ".")
NUMBER = f"{_POINT}|{_COMMA}"
_REMEDY = "set the option decimal to '.' or ','"


class Numerals:
    """Which of a column's texts are numbers under each decimal mark. "1,234" is under both."""

    def __init__(self, column: Column) -> None:
        self.column, written = column, ~column.typed
        self.point, self.comma = column.matches(_POINT), column.matches(_COMMA) & written  # [text]
        self.readable = self.point | self.comma
        # The decimal marks shown by texts that can be read in only one way.
        only = {".": self.point & ~self.comma, ",": self.comma & ~self.point}
        self.marks = {mark for mark, texts in only.items() if (texts & written).any()}

    def doubtful(self, mark: str) -> np.ndarray:
        """Return [text] whether it has this mark, which may be for decimals or for thousands."""
        has_mark = np.asarray(pc.match_substring(self.column.texts, mark), dtype=bool)
        return np.asarray(self.point & self.comma & has_mark)

    def values(
        self, decimal: str | None, elsewhere: set[str], usual: str | None, remedy: str = _REMEDY
    ) -> np.ndarray:
        """Return [text] numbers, with NaN for other texts.

        A doubtful text follows the first of these to name one mark: ``decimal``, which the user
        gave; the rest of its column; ``elsewhere`` in the file; and the format's ``usual`` mark,
        which never turns a decimal into thousands.
        """
        marks = {decimal} if decimal else self.marks or elsewhere
        doubtful = {mark: self.doubtful(mark) for mark in ".,"}
        settled = next(iter(marks)) if len(marks) == 1 else None
        for mark, texts in doubtful.items():
            if settled is None and (mark != usual or marks):
                complaint = f"nothing settles whether {mark!r} marks decimals or thousands"
                self.column.refuse(texts, f"{complaint}; {remedy}")
        by_comma = self.comma & (~self.point | (settled == ","))
        values = np.full(len(by_comma), np.nan)
        values[by_comma] = _parse(self.column.texts.filter(by_comma), ",", ".")
        by_point = self.point & ~by_comma
        values[by_point] = _parse(self.column.texts.filter(by_point), ".", ",")
        if settled and not decimal:
            thousands = doubtful["," if settled == "." else "."]
            others = np.abs(values[self.readable & ~thousands])
            if others.size and 0 < others.max() < 100:
                complaint = "it reads as thousands, in a column of small numbers; correct it, or"
                self.column.refuse(thousands, f"{complaint} {remedy}")
        return values


def file_marks(columns: Iterable[Numerals], years: Iterable[Numerals]) -> set[str]:
    """Return the decimal marks that the columns show. Nobody is thousands of ``years`` old."""
    shown = {mark for column in columns for mark in column.marks}
    return shown or {mark for ages in years for mark in ".," if ages.doubtful(mark).any()}


def limits(column: Column) -> Column:
    """Return the column with a censored cell such as "<15" as its limit alone."""
    texts = pc.replace_substring_regex(column.texts, f"^({BELOW}|{ABOVE})", "")
    return replace(column, texts=texts)


def _parse(texts: pa.Array, decimal: str, thousands: str) -> np.ndarray:
    if whole_match(texts, f".*[{thousands} '’].*").any():
        texts = pc.replace_substring_regex(texts, f"[{thousands} '’]", "")
    return np.asarray(pc.replace_substring(texts, decimal, ".").cast(pa.float64()))

"""One of a study's tables, whose cells become numbers, dates and meanings with losses counted."""

import math
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from diseasecourse.data.downloads.layout import OVERRIDES_FILE, Layout, plain
from diseasecourse.data.downloads.ledger import Ledger
from diseasecourse.data.tables import words
from diseasecourse.data.tables.column import Column
from diseasecourse.data.tables.dates import Dates
from diseasecourse.data.tables.files import read_columns
from diseasecourse.data.tables.numbers import Numerals, file_marks, limits
from diseasecourse.data.tables.request import Request
from diseasecourse.errors import AbsentColumns, DataError, about, suggest

_PUBLISHABLE = re.compile(r"\d{1,3}|[A-Za-z][A-Za-z ]{0,23}\d?")  # a code: no date or identifier
_REMEDY = "use the file as downloaded, not one saved again by a spreadsheet"

_Parse = Callable[[Column], pd.Series]  # gives a value for each of a column's texts


class Table:
    """The rows of one table that name a subject. Columns go by today's names.

    An absent column reads as all missing; call :meth:`require` for one that must be there. Unlike
    a user's own table, a download cannot be corrected, so a few bad cells are counted and let go.
    """

    def __init__(self, name: str, path: Path, layout: Layout, ledger: Ledger) -> None:
        self.name, self.path, self.layout, self.ledger = name, path, layout, ledger
        self.spec, key, names = layout.tables[name], layout.subject, layout.columns(name)
        spellings = {column: layout.spellings(name, column) for column in names}
        request = Request([key], key, names[1:], spellings, key=plain, errors="replace")
        try:
            with about(path):
                found, self._header, self._decimal = read_columns(path, request)
        except AbsentColumns as absent:
            found, self._header = [], absent.spare
        if "\0" in "".join(self._header):
            raise DataError(f"{path} is not UTF-8 text; {_REMEDY}.")
        self._columns = {column.name: column for column in found}
        self.require(key, *(column for table, column in layout.chosen_columns if table == name))
        self._marks = set() if self._decimal else file_marks(map(Numerals, found), ())
        empty = pd.Series(np.all([column.among({""})[column.codes] for column in found], axis=0))
        self.subjects = pd.Series(np.nan, empty.index)  # each row's, for the rows that remain
        ledger.note(name, "read", "rows", len(empty))
        self.drop(empty, "empty rows")
        ids = self._convert(key, self._whole_numbers, "not a whole number", quote=False)
        self.drop(ids.isna(), f"rows with no {key}")
        self.subjects = ids.dropna().astype("int64")

    def has(self, *columns: str) -> bool:
        """Return whether all these columns are there."""
        return all(column in self._columns for column in columns)

    def require(self, *columns: str | tuple[str, ...]) -> None:
        """Refuse the table unless it has all these columns. Of a tuple, any one will do."""
        needs = [(need,) if isinstance(need, str) else need for need in columns]
        alternatives = next((need for need in needs if not any(map(self.has, need))), None)
        if alternatives is None:
            return
        tried = [s for column in alternatives for s in self.layout.spellings(self.name, column)]
        raise DataError(
            f"{self.path} has no column {' or '.join(tried)}. "
            f"{suggest(tried[0], self._header)} If it was renamed, pass columns="
            f"{{{self.name!r}: {{{alternatives[0]!r}: ...}}}} or say so in {OVERRIDES_FILE}."
        )

    def optional(self, column: str, cost: str) -> bool:
        """Return whether a column is there, noting what its absence costs."""
        if not self.has(column):
            self.ledger.note(self.name, "notice", f"no column {column}, so there is no {cost}")
        return self.has(column)

    def drop(self, unwanted: pd.Series, why: str) -> None:
        """Exclude rows."""
        unwanted = unwanted[self.subjects.index]
        self.subjects = self.ledger.drop(self.subjects, unwanted, why, self.name)

    def by_subject(self, **facts: pd.Series) -> pd.DataFrame:
        """Return each subject's first value of each fact, and exclude their later rows."""
        subjects = pd.DataFrame(facts).groupby(self.subjects).first()
        self.drop(self.subjects.duplicated(), "rows merged into a subject's first")
        return subjects

    def substituted(self, what: str, cells: pd.Series) -> None:
        """Count the cells that are marked as changed."""
        self.ledger.note(self.name, "substituted", what, cells.sum())

    def text(self, column: str) -> pd.Series:
        """Return a column's text, with NaN for blanks and missing-value codes."""
        return self._convert(column, Column.series).astype(object)

    def numbers(self, column: str, low: float = -math.inf, high: float = math.inf) -> pd.Series:
        """Return a column's numbers. Those outside the range become missing, and are counted."""
        values = self._convert(column, self._numbers, "not a number")
        return self.within(values.astype(float), column, low, high)

    def limits(self, column: str) -> pd.Series:
        """Return a column's numbers, with a cell such as "<200" as its limit."""
        return self._convert(column, lambda cells: self._numbers(limits(cells)))

    def total(self, columns: Iterable[str], high: float = math.inf) -> pd.Series:
        """Return the sum of columns that are each from 0 to ``high``, if none is missing."""
        parts = pd.concat([self.numbers(column, 0, high) for column in columns], axis=1)
        return parts.sum(axis=1, skipna=False)

    def within(self, values: pd.Series, name: str, low: float, high: float) -> pd.Series:
        """Return the values, less those outside the range."""
        outside = (values < low) | (values > high)
        complaint = f"outside {low:,.10g} to {high:,.10g}"
        self._refuse_if_typical(name, values[outside].astype(str), values.count(), complaint)
        self.substituted(f"{name} {complaint}, made missing", outside)
        return values.mask(outside)

    def dates(self, *columns: str) -> pd.Series:
        """Return each row's date from the first of these columns that gives one."""
        dates = pd.Series(pd.NaT, index=self.subjects.index, dtype="datetime64[ns]")
        for column in filter(self.has, columns):
            given = self._convert(
                column, self._dates, "not a date with a four-digit year", quote=False
            )
            dates = dates.where(dates.notna(), pd.to_datetime(given))
        return dates

    def recency(self, column: str) -> pd.Series:
        """Return numbers that sort the most recently updated rows first."""
        stamps = self._convert(
            column, lambda c: pd.to_datetime(c.series(), errors="coerce", format="mixed", utc=True)
        )
        return pd.to_datetime(stamps, utc=True).rank(ascending=False, na_option="bottom")

    def coded(self, column: str, codebook: str, *, others_expected: bool = False) -> pd.Series:
        """Return what each cell means. Of a change such as "NL to MCI", the last word counts."""
        meanings = self.layout.meanings(codebook)

        def meaning(code: str) -> Any:
            return meanings.get(plain(code), meanings.get(plain(code.lower().split(" to ")[-1])))

        def decode(cells: Column) -> pd.Series:
            return pd.Series([meaning(code) for code in cells.series()], dtype=object)

        complaint = None if others_expected else f"not a known {codebook} code"
        return self._convert(column, decode, complaint).astype(object)

    def male(self, column: str, codebook: str = "sex") -> pd.Series:
        """Return 1 for men and 0 for women."""
        return self.coded(column, codebook).map({"male": 1.0, "female": 0.0})

    def _blank(self, column: Column) -> np.ndarray:
        codes = [f"{code}{tail}" for code in self.layout.missing for tail in ("", ".0", ",0")]
        return column.among(words.MISSING | words.NOT_A_NUMBER | set(codes))

    def _numbers(self, column: Column) -> pd.Series:
        values = pd.Series(Numerals(column).values(None, self._marks, self._decimal, _REMEDY))
        return values.where(np.isfinite(values))

    def _whole_numbers(self, column: Column) -> pd.Series:
        values = self._numbers(column).mask(self._blank(column))
        mangled = values.notna() & ~((values % 1 == 0) & values.between(0, 2**53))
        column.refuse(mangled.to_numpy(), f"that is not a whole number; {_REMEDY}")
        return values

    def _dates(self, column: Column) -> pd.Series:
        dates = Dates(column, self._blank(column), years=False)
        return dates.read(dates.orders, "nothing settles", _REMEDY)

    def _convert(
        self, column: str, parse: _Parse, complaint: str | None = None, quote: bool = True
    ) -> pd.Series:
        """Parse each distinct cell once. Given a complaint, count the cells that fail."""
        if not self.has(column):
            return pd.Series(np.nan, index=self.subjects.index)
        cells = self._columns[column].keep(self.subjects.index.to_numpy())
        counts, blank = pd.Series(np.bincount(cells.codes)), self._blank(cells)
        with about(self.path):
            values = parse(cells)[~blank]
        if complaint:
            self.substituted("missing-value codes", counts[blank & ~cells.among({""})])
            failed = cells.series()[~blank][values.isna()]
            total = counts[~blank].sum()
            self._refuse_if_typical(column, failed.repeat(counts[failed.index]), total, complaint)
            for rank, at in enumerate(counts[failed.index].sort_values(ascending=False).index):
                shown = quote and rank < 10 and _PUBLISHABLE.fullmatch(failed[at])
                what = f"{column} {failed[at]!r}" if shown else column
                self.ledger.note(self.name, "unrecognised", f"{what} is {complaint}", counts[at])
        return values.reindex(cells.codes).set_axis(self.subjects.index)

    def _refuse_if_typical(self, column: str, bad: pd.Series, total: int, complaint: str) -> None:
        """A few bad cells are slips. A column of them has changed its codes, units or format."""
        if len(bad) == total >= 3 or (len(bad) >= 5 and 2 * len(bad) > total):
            raise DataError(
                f"In {self.path}, {len(bad):,} of {total:,} values of {column} are {complaint}, "
                f"such as {bad.iloc[0]!r}; {_REMEDY}. If the study changed the column, override "
                "columns or codes."
            )

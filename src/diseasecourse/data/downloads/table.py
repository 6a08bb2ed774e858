"""One of a study's tables, whose cells become numbers, dates and meanings with losses counted."""

import math
import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from diseasecourse.data.dates import DateReadings
from diseasecourse.data.downloads.layout import OVERRIDES_FILE, Layout, plain
from diseasecourse.data.downloads.ledger import Ledger
from diseasecourse.data.downloads.text import read_columns, read_header
from diseasecourse.errors import DataError, suggest

_BLANK = {"", "na", "n/a", "#n/a", "nan", "null", "none", ".", "-"}
_PUBLISHABLE = re.compile(r"\d{1,3}|[A-Za-z][A-Za-z ]{0,23}\d?")  # a code: no date or identifier


class Table:
    """The rows of one table that name a subject. Columns go by today's names.

    An absent column reads as all missing; call :meth:`require` for one that must be there.
    """

    def __init__(self, name: str, path: Path, layout: Layout, ledger: Ledger) -> None:
        self.name, self.path, self.layout, self.ledger = name, path, layout, ledger
        self.spec = layout.tables[name]
        self._header = read_header(path, layout.spellings(name, layout.subject))
        self._positions = self._locate()
        self.require(layout.subject)
        for table, column in layout.chosen_columns:
            if table == name:
                self.require(column)
        self._cells = read_columns(path, self._header, self._positions)
        ledger.note(name, "read", "rows", len(self._cells))
        self.drop((self._cells == "").all(axis=1), "empty rows")
        ids = self._convert(layout.subject, self._whole_numbers, "not a whole number", quote=False)
        self._cells = self._cells.assign(_subject=ids)
        self.drop(ids.isna(), f"rows with no {layout.subject}")

    @property
    def subjects(self) -> pd.Series:
        """Each row's subject."""
        return self._cells["_subject"].astype("int64")

    def has(self, *columns: str) -> bool:
        """Return whether all these columns are there."""
        return all(column in self._positions for column in columns)

    def require(self, *alternatives: str) -> None:
        """Refuse the table unless it has one of these columns."""
        if any(self.has(column) for column in alternatives):
            return
        tried = [s for column in alternatives for s in self.layout.spellings(self.name, column)]
        raise DataError(
            f"{self.path} has no column {' or '.join(tried)}. "
            f"{suggest(tried[0], self._header.names)} If it was renamed, pass columns="
            f"{{{self.name!r}: {{{alternatives[0]!r}: ...}}}} or say so in {OVERRIDES_FILE}."
        )

    def optional(self, column: str, cost: str) -> bool:
        """Return whether a column is there, noting what its absence costs."""
        if not self.has(column):
            self.ledger.note(self.name, "notice", f"no column {column}, so there is no {cost}")
        return self.has(column)

    def drop(self, unwanted: pd.Series, why: str) -> None:
        """Exclude rows."""
        self._cells = self.ledger.drop(self._cells, unwanted[self._cells.index], why, self.name)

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
        return self._convert(column, lambda text: text).astype(object)

    def numbers(self, column: str, low: float = -math.inf, high: float = math.inf) -> pd.Series:
        """Return a column's numbers. Those outside the range become missing, and are counted."""
        values = self._convert(column, lambda t: self.as_numbers(t, column), "not a number")
        return self.within(values.astype(float), column, low, high)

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
        dates = pd.Series(pd.NaT, index=self._cells.index, dtype="datetime64[ns]")
        for column in filter(self.has, columns):
            read = partial(self._as_dates, column=column)
            given = self._convert(column, read, "not a date with a four-digit year", quote=False)
            dates = dates.where(dates.notna(), pd.to_datetime(given))
        return dates

    def recency(self, column: str) -> pd.Series:
        """Return numbers that sort the most recently updated rows first."""
        stamps = self._convert(
            column, lambda text: pd.to_datetime(text, errors="coerce", format="mixed", utc=True)
        )
        return pd.to_datetime(stamps, utc=True).rank(ascending=False, na_option="bottom")

    def coded(self, column: str, codebook: str, *, others_expected: bool = False) -> pd.Series:
        """Return what each cell means. Of a change such as "NL to MCI", the last word counts."""
        meanings = self.layout.meanings(codebook)

        def meaning(code: str) -> Any:
            return meanings.get(plain(code), meanings.get(plain(code.lower().split(" to ")[-1])))

        def decode(text: pd.Series) -> pd.Series:
            return pd.Series([meaning(code) for code in text], index=text.index, dtype=object)

        complaint = None if others_expected else f"not a known {codebook} code"
        return self._convert(column, decode, complaint).astype(object)

    def male(self, column: str, codebook: str = "sex") -> pd.Series:
        """Return 1 for men and 0 for women."""
        return self.coded(column, codebook).map({"male": 1.0, "female": 0.0})

    def as_numbers(self, text: pd.Series, column: str) -> pd.Series:
        """Return text as finite numbers, refusing digits grouped in a way that could mislead."""
        if self._header.delimiter == ";":
            text = text.str.replace(r"^(-?\d*),(\d+)$", r"\1.\2", regex=True)
        values = pd.to_numeric(text, errors="coerce").astype(float)
        grouped = text[values.isna()].str.fullmatch(r"-?\d+(?:[,.'’\s]\d+)+")
        if grouped.any():
            raise DataError(
                f"Column {column} of {self.path} has numbers such as {text[grouped.idxmax()]!r}, "
                "which can be read in two ways. Use the file as downloaded, or save it with "
                "decimal points and no thousands separators."
            )
        return values.where(np.isfinite(values))

    def _as_dates(self, text: pd.Series, column: str) -> pd.Series:
        readings = DateReadings.of(text)
        if len(readings.orders) != 1 and readings.differ.any():
            raise DataError(
                f"Column {column} of {self.path} has dates such as "
                f"{text[readings.differ].iloc[0]!r}, and nothing settles whether the day or the "
                "month comes first. Use the file as downloaded, or write YYYY-MM-DD."
            )
        return readings.dates(readings.orders)

    def _whole_numbers(self, text: pd.Series) -> pd.Series:
        values = self.as_numbers(text, self.layout.subject)
        values = values.where((values % 1 == 0) & values.between(0, 2**53))
        mangled = text[values.isna() & text.str.fullmatch(r"[-+.\dEe]*\d")]
        if not mangled.empty:
            raise DataError(
                f"{self.path} has {self.layout.subject} {mangled.iloc[0]!r}, which is not a whole "
                "number. Correct it, or use the file as downloaded."
            )
        return values

    def _convert(
        self,
        column: str,
        parse: Callable[[pd.Series], pd.Series],
        complaint: str | None = None,
        quote: bool = True,
    ) -> pd.Series:
        """Parse each distinct cell once. Given a complaint, count the cells that fail."""
        if not self.has(column):
            return pd.Series(np.nan, index=self._cells.index)
        cells = self._cells[column].cat
        codes = cells.codes.to_numpy()
        distinct = pd.Series(cells.categories, dtype=object).str.normalize("NFKC")
        distinct = distinct.str.replace("−", "-")
        counts = pd.Series(np.bincount(codes, minlength=len(distinct)))
        absent = [f"{code}{tail}" for code in self.layout.missing for tail in ("", ".0", ",0")]
        given = distinct[(counts > 0) & ~distinct.str.lower().isin([*_BLANK, *absent])]
        values = parse(given)
        if complaint:
            coded_absent = counts[distinct.isin(absent)].sum()
            self.ledger.note(self.name, "substituted", "missing-value codes", coded_absent)
            failed = given[values.isna()]
            total = counts[given.index].sum()
            self._refuse_if_typical(column, failed.repeat(counts[failed.index]), total, complaint)
            for rank, at in enumerate(counts[failed.index].sort_values(ascending=False).index):
                shown = quote and rank < 10 and _PUBLISHABLE.fullmatch(failed[at])
                what = f"{column} {failed[at]!r}" if shown else column
                self.ledger.note(self.name, "unrecognised", f"{what} is {complaint}", counts[at])
        return values.reindex(codes).set_axis(self._cells.index)

    def _refuse_if_typical(self, column: str, bad: pd.Series, total: int, complaint: str) -> None:
        """A few bad cells are slips. A column of them has changed its codes, units or format."""
        if len(bad) == total >= 3 or (len(bad) >= 5 and 2 * len(bad) > total):
            raise DataError(
                f"In {self.path}, {len(bad):,} of {total:,} values of {column} are {complaint}, "
                f"such as {bad.iloc[0]!r}. Use the file as downloaded, not one saved again by a "
                "spreadsheet; if the study changed the column, override columns or codes."
            )

    def _locate(self) -> dict[str, int]:
        by_name: dict[str, list[int]] = {}
        for position, name in enumerate(self._header.names):
            by_name.setdefault(plain(name), []).append(position)
        positions = {}
        for column in self.layout.columns(self.name):
            spellings = map(plain, self.layout.spellings(self.name, column))
            found = next((by_name[name] for name in spellings if name in by_name), [])
            if len(found) > 1:
                raise DataError(f"{self.path} has two columns named {column}; remove one.")
            if found:
                positions[column] = found[0]
        return positions

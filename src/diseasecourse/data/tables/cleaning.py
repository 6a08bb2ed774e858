"""Giving each column of text its type, and counting what that changes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from diseasecourse.cohort.account import Account
from diseasecourse.cohort.censoring import ABOVE, BELOW
from diseasecourse.data.tables import dates, words
from diseasecourse.data.tables.column import Column
from diseasecourse.data.tables.numbers import Numerals, file_marks, limits
from diseasecourse.errors import DataError

Levels = tuple[str, ...]
Plain = Literal[
    "subject", "age", "number", "marker", "date", "category", "code", "covariate", "any"
]
Kind = Plain | Levels

_WITH_UNIT = r"[<>~]? ?-?\d[\d.,]* ?[^\d]+"
_MANY_LEVELS = 12


class Cleaner:
    """Cleans the columns of one file, each in the light of how the others are written."""

    def __init__(
        self,
        columns: Sequence[Column],
        kinds: Mapping[str, Kind],
        decimal: str | None,
        usual_decimal: str | None,
        day_first: bool | None,
        missing: Sequence[str | float],
        account: Account,
    ) -> None:
        self.account = account
        self._kinds = {column.name: kinds.get(column.name, "any") for column in columns}
        self._decimal, self._usual, self._day_first = decimal, usual_decimal, day_first
        self._missing = words.MISSING | {str(code).strip().lower() for code in missing}
        self._missing_numbers = pd.to_numeric(pd.Series(missing, dtype=object), "coerce").dropna()

        self.columns = [self._labelled(column) for column in columns]
        self._numerals, self._dates = {}, {}
        for column in self.columns:
            kind = self._kinds[column.name]
            if kind in ("age", "number", "marker", "covariate", "any"):
                numerals = Numerals(limits(column) if kind == "marker" else column)
                if kind in ("age", "number", "marker") or self._holds_numbers(numerals, kind):
                    self._numerals[column.name] = numerals
                    continue
            if kind == "date" or (kind == "any" and self._all(column, column.matches(dates.DATE))):
                self._dates[column.name] = dates.Dates(column, self._no_value(column), years=True)
        ages = [n for name, n in self._numerals.items() if self._kinds[name] == "age"]
        self._marks = file_marks(self._numerals.values(), ages)
        self._orders = {order for days in self._dates.values() for order in days.orders}

    def clean(self, column: Column) -> np.ndarray:
        """Return [text] values, and add to the account."""
        kind = self._kinds[column.name]
        if kind != "any":
            complaint = "that formula was saved without its result; open the workbook and save it"
            column.refuse(column.typed & column.matches("=.*"), complaint)
        if kind == "subject":
            return self._identifiers(column)
        with suppress(*([DataError] if kind == "any" else [])):
            if column.name in self._numerals:
                return self._numbers(column)
            if column.name in self._dates:
                return self._days(column)
        blank = column.among(self._missing | (words.NO_ANSWER if kind == "code" else set()))
        if isinstance(kind, tuple):
            level = column.among([word.lower() for word in kind])
            blank = self._no_value(column) & ~level
            column.refuse(~level & ~blank, f"that is not among its levels ({', '.join(kind)})")
        self._count_missing(column, blank)
        if kind == "any":
            return np.where(blank, np.array(None), np.array(column.texts.to_pylist(), dtype=object))
        labels, respelt = words.categories(column, blank)
        self._count(f"{column.name} in another letter case or spacing", respelt)
        return labels

    def _labelled(self, column: Column) -> Column:
        """Return labels in place of codes that name categories, and blanks for "unknown"."""
        kind = self._kinds[column.name]
        if not column.labels or kind == "subject":
            return column
        said = column.said()
        absent = column.among(self._missing) | said.among(self._missing | words.NO_ANSWER)
        if isinstance(kind, tuple):
            absent &= ~said.among([word.lower() for word in kind])
        whole = (
            column.among([c.lower() for c in column.labels]) | absent
        ).all() and not absent.all()
        if whole and kind == "covariate":  # even if the labels are digits
            kind = self._kinds[column.name] = "category"
        if (whole and kind == "any") or kind in ("category", "code") or isinstance(kind, tuple):
            column = said
        return replace(column, texts=pc.if_else(absent & ~said.among({""}), "#N/A", column.texts))

    def _no_value(self, column: Column) -> np.ndarray:
        return column.among(self._missing | words.NOT_A_NUMBER)

    def _all(self, column: Column, marked: np.ndarray) -> bool:
        return bool(marked.any() and (marked | self._no_value(column)).all())

    def _holds_numbers(self, numerals: Numerals, kind: Kind) -> bool:
        column = numerals.column
        if column.among(self._missing).all():
            return True
        readable = numerals.readable | column.among({"true", "false"})
        if kind == "any":  # codes such as 007, and those too long for a float, stay text
            return self._all(column, readable) and not column.matches(r"0\d+|\d{16,}").any()
        if len(column.texts) > _MANY_LEVELS:  # "71 kg" is a number to refuse, and not a category
            readable = readable | column.matches(_WITH_UNIT)
        return 0 < 2 * column.count(readable) >= column.count(~self._no_value(column))

    def _numbers(self, column: Column) -> np.ndarray:
        numerals = self._numerals[column.name]
        values = numerals.values(self._decimal, self._marks, self._usual)
        blank = self._no_value(column) | np.isin(values, self._missing_numbers)
        yes, no = column.among({"true", "yes"}), column.among({"false", "no"})
        values[yes], values[no], values[blank] = 1, 0, np.nan
        unread = ~np.isfinite(values) & ~blank
        if unread.any():
            column.refuse(
                unread & column.matches(dates.DATE),
                "that is a date, where a number is needed; a spreadsheet may have converted it",
            )
            column.refuse(
                unread,
                "that is not a finite number; correct it, leave it empty, or list it in missing",
            )
        self._count_missing(column, blank)
        self._count(f"{column.name} given in words, as 1 or 0", column.count((yes | no) & ~blank))
        for sign, start in ("<", BELOW), (">", ABOVE):
            if (censored := column.matches(f"{start}.+") & ~blank).any():
                values = values.astype(object)
                values[censored] = [f"{sign}{float(limit)}" for limit in values[censored]]
        return values

    def _days(self, column: Column) -> np.ndarray:
        blank = self._no_value(column)
        values = self._dates[column.name].values(self._day_first, self._orders)
        self._count_missing(column, blank)
        partial = column.count(column.matches(dates.PARTIAL) & ~blank)
        self._count(f"{column.name} given as a month or year, as its middle", partial)
        return values

    def _identifiers(self, column: Column) -> np.ndarray:
        texts = words.identifiers(column)
        column.refuse(
            pd.isna(texts),
            "the row has values but no identifier; fill it in, or remove the row if it is a total "
            "or a note",
        )
        distinct = set(texts)
        doubts = {
            "identifiers that look like a missing value": sum(
                text.lower() in words.MISSING for text in distinct
            ),
            "identifiers that differ from another only in letter case": len(distinct)
            - len({text.casefold() for text in distinct}),
        }
        for what, count in doubts.items():
            if count:
                self.account = self.account.add("subjects", "notice", f"{what}, kept", count)
        return texts

    def _count_missing(self, column: Column, blank: np.ndarray) -> None:
        coded = column.count(blank & ~column.among({""}))
        self._count(f"{column.name} holding a code or error, as missing", coded)

    def _count(self, what: str, count: int) -> None:
        self.account = self.account.add("visits", "substituted", what, count)

"""Dates as studies and spreadsheets write them. The order of day and month is never guessed."""

import numpy as np
import pandas as pd

from diseasecourse.data.tables.column import Column

_YEAR = r"(?:18|19|20)\d\d"
PARTIAL = rf"{_YEAR}(?:\.0|-\d\d?)?|(?:\d\d?/|[a-z]{{3}}[ -]){_YEAR}"  # a year or a month alone
DATE = r"(?:\d{4}[/.-]\d\d?[/.-]\d\d?|\d\d?[/. -]?(?:\d\d?|[a-z]{3,9})[/. -] ?\d{4})(?:[T ].*)?"
_DAYS = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d%b%Y", "%d-%b-%Y", "%d %b %Y", "%d %B %Y")
_DAYS_IN_WORDS = ("%b %d, %Y", "%B %d, %Y")
_MONTHS = ("%m/%Y", "%Y-%m", "%b-%Y", "%b %Y")
_EITHER_ORDER = r"\d\d?[/.-] ?\d\d?[/.-] ?\d{4}"


class Dates:
    """A column's texts read in both orders, which differ only for those such as 03/04/2020.

    Other text is NaT, as is any marked as ``blank``. Times of day are ignored, and a month alone
    means its 15th day. With ``years``, a year alone means 1 July.
    """

    def __init__(self, column: Column, blank: np.ndarray, *, years: bool) -> None:
        self.column, self.blank = column, blank
        text = column.series().mask(blank, "")
        if years:
            text = text.str.replace(rf"^({_YEAR})(?:\.0)?$", r"\1-07-01", regex=True)
        text = text.str.replace(r",?[T :]\d\d?:\d\d.*$", "", regex=True)
        dates = pd.Series(pd.NaT, index=text.index, dtype="datetime64[ns]")
        for form in (*_DAYS, *_MONTHS, *_DAYS_IN_WORDS):
            pending = text[dates.isna() & ((text.str.len() == 8) | (form != "%Y%m%d"))]
            if not pending.empty:
                days = pd.Timedelta(days=14 if form in _MONTHS else 0)
                dates[pending.index] = pd.to_datetime(pending, format=form, errors="coerce") + days
        slashed = text[text.str.fullmatch(_EITHER_ORDER)].str.replace(r"[/.-] ?", "/", regex=True)
        self._by_day, self._by_month = (
            dates.fillna(pd.to_datetime(slashed, format=form, errors="coerce"))
            for form in ("%d/%m/%Y", "%m/%d/%Y")
        )
        self._one_way = self._by_day.isna() != self._by_month.isna()
        # True if a date can only have its day first; False if one can only have its month.
        self.orders: set[bool] = set(self._by_day[self._one_way].notna())

    def read(self, orders: set[bool], cause: str, remedy: str) -> pd.Series:
        """Return [text] dates. Unless there is just one order, refuse any that depend on it."""
        if len(orders) != 1:
            differ = self._one_way | (self._by_day.notna() & (self._by_day != self._by_month))
            complaint = f"{cause} whether the day or the month comes first; {remedy}"
            self.column.refuse(differ.to_numpy(), complaint)
        return self._by_day if True in orders else self._by_month

    def values(self, day_first: bool | None, elsewhere: set[bool]) -> np.ndarray:
        """Return [text] dates, in the order given, or shown by the column, or shown elsewhere.

        The slips that spreadsheets make in a user's column are refused.
        """
        column, blank = self.column, self.blank
        orders = {day_first} if day_first is not None else self.orders or elsewhere
        cause = "other dates disagree on" if orders else "nothing settles"
        remedy = "write dates as YYYY-MM-DD, or set the option day_first to True or False"
        dates = self.read(orders, cause, remedy)

        unread = dates.isna().to_numpy() & ~blank
        column.refuse(
            unread & column.matches(r"\d{1,5}(?:[.,]\d+)?"),
            "that looks like a spreadsheet's serial number, whose first day differs between "
            "programs; format the column as dates",
        )
        column.refuse(
            unread & column.matches(r"\d\d?[/. -]\w+[/. -]\d\d(?: .*)?"),
            "a year of two digits leaves the century open; write all four",
        )
        column.refuse(unread, "that is not a date; write it as YYYY-MM-DD")
        column.refuse(
            ((dates.dt.year < 1850) | (dates.dt.year > 2120)).to_numpy(),
            "that year is a slip or a placeholder; correct it, or list it in missing",
        )
        stored = dates[column.typed & ~blank]
        if len(stored) and (stored.dt.day <= 12).all():
            column.refuse(
                self._one_way.to_numpy(),
                "the spreadsheet kept this as text, and may have swapped day and month in the "
                "cells that it took for dates; import the column again",
            )
        return np.asarray(dates)

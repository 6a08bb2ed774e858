"""Dates as studies and spreadsheets write them. The order of day and month is never guessed."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

DAYS_A_YEAR = 365.25
YEAR = pd.Timedelta(days=DAYS_A_YEAR)

_DAYS = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d%b%Y", "%d-%b-%Y", "%d %b %Y", "%d %B %Y")
_DAYS_IN_WORDS = ("%b %d, %Y", "%B %d, %Y")
_MONTHS = ("%m/%Y", "%Y-%m", "%b-%Y", "%b %Y")
_EITHER_ORDER = r"\d\d?[/.-] ?\d\d?[/.-] ?\d{4}"


@dataclass(frozen=True)
class DateReadings:
    """Texts read as dates in both orders, which differ only for those such as 03/04/2020.

    Other text is NaT. Times of day are ignored, and a month alone means its 15th day.
    """

    day_first: pd.Series
    month_first: pd.Series

    @classmethod
    def of(cls, text: pd.Series) -> Self:
        """Return both readings of each text."""
        text = text.str.replace(r",?[T :]\d\d?:\d\d.*$", "", regex=True)
        dates = pd.Series(pd.NaT, index=text.index, dtype="datetime64[ns]")
        for form in (*_DAYS, *_MONTHS, *_DAYS_IN_WORDS):
            pending = text[dates.isna() & ((text.str.len() == 8) | (form != "%Y%m%d"))]
            if not pending.empty:
                days = pd.Timedelta(days=14 if form in _MONTHS else 0)
                dates[pending.index] = pd.to_datetime(pending, format=form, errors="coerce") + days
        slashed = text[text.str.fullmatch(_EITHER_ORDER)].str.replace(r"[/.-] ?", "/", regex=True)
        day_first, month_first = (
            dates.fillna(pd.to_datetime(slashed, format=form, errors="coerce"))
            for form in ("%d/%m/%Y", "%m/%d/%Y")
        )
        return cls(day_first, month_first)

    @property
    def orders(self) -> set[bool]:
        """True if a date can only have its day first; False if one can only have its month."""
        return set(self.day_first[self.one_way].notna())

    @property
    def one_way(self) -> pd.Series:
        """Whether each text is a date in just one of the orders."""
        return self.day_first.isna() != self.month_first.isna()

    @property
    def differ(self) -> pd.Series:
        """Whether each text's meaning depends on the order."""
        return self.one_way | (self.day_first.notna() & (self.day_first != self.month_first))

    def dates(self, orders: set[bool]) -> pd.Series:
        """Return the reading with the day first if that is among ``orders``, else the other."""
        return self.day_first if True in orders else self.month_first

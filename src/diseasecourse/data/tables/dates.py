"""A user's column of dates, with the slips that spreadsheets make in one refused."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from diseasecourse.data.dates import DateReadings
from diseasecourse.data.tables.column import Column

_YEAR = r"(?:18|19|20)\d\d"
PARTIAL = rf"{_YEAR}(?:\.0|-\d\d?)?|(?:\d\d?/|[a-z]{{3}}[ -]){_YEAR}"  # a year or a month alone
DATE = r"(?:\d{4}[/.-]\d\d?[/.-]\d\d?|\d\d?[/. -]?(?:\d\d?|[a-z]{3,9})[/. -] ?\d{4})(?:[T ].*)?"


@dataclass(frozen=True)
class Dates:
    """A column, and what its texts can mean. A year alone means 1 July."""

    column: Column
    blank: np.ndarray  # [text]
    readings: DateReadings

    @classmethod
    def of(cls, column: Column, blank: np.ndarray) -> Self:
        """Return the readings of the texts that are not marked as blank."""
        texts = column.texts.to_pandas().astype(object).mask(blank, "")
        texts = texts.str.replace(rf"^({_YEAR})(?:\.0)?$", r"\1-07-01", regex=True)
        return cls(column, blank, DateReadings.of(texts))

    def values(self, day_first: bool | None, elsewhere: set[bool]) -> np.ndarray:
        """Return [text] dates, in the order given, or shown by the column, or shown elsewhere."""
        column, blank, readings = self.column, self.blank, self.readings
        orders = {day_first} if day_first is not None else readings.orders or elsewhere
        if len(orders) != 1:
            cause = "other dates disagree on" if orders else "nothing settles"
            column.refuse(
                readings.differ.to_numpy(),
                f"{cause} whether the day or the month comes first; write dates as YYYY-MM-DD, or "
                "set the option day_first to True or False",
            )
        dates = readings.dates(orders)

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
                readings.one_way.to_numpy(),
                "the spreadsheet kept this as text, and may have swapped day and month in the "
                "cells that it took for dates; import the column again",
            )
        return np.asarray(dates)

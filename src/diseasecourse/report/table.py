"""A table of the report. Its page and its CSV file come from one frame, and so cannot disagree."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from diseasecourse.book.display import written

MAX_ROWS = 60
_NARROW = 3  # columns: on a phone, a wider table has each row's cells one above another


@dataclass(frozen=True)
class Table:
    """A frame, and how the page shows it.

    Attributes:
        name: That of its CSV file.
        headings: The columns that the page shows, and their headings. By default, all. The column
            ``estimate`` appears with its ``lower`` and ``upper``. A row that has a ``reason`` and
            no number is only in the file, and one that is ``clear`` is in bold.
        by: A column whose values head groups of rows.
        most: The most rows to show.
        exact: Whether numbers are a file's own, and so are not to be rounded.
    """

    name: str
    frame: pd.DataFrame
    caption: str
    headings: Mapping[str, str] | None = None
    by: str | None = None
    most: int = MAX_ROWS
    exact: bool = False

    def html(self) -> str:
        """Return the table, or nothing if it has no row to show."""
        frame, caption = self.frame, self.caption
        if "reason" in frame and "estimate" in frame:
            frame = frame[frame["reason"] == ""]
        if frame.empty:
            return ""
        if len(frame) > self.most:
            caption += (
                f" These are the first {self.most} of {len(frame):,} rows in {self.name}.csv."
            )
        headings = self.headings or {n: n[0].upper() + n[1:] for n in frame if n != self.by}
        numeric = frame.select_dtypes("number").columns
        kinds = {name: ' class="number"' * (name in numeric) for name in headings}
        head = "".join(f"<th{kinds[name]}>{escape(text)}</th>" for name, text in headings.items())
        body, group = [], None
        for row in frame.head(self.most).to_dict("records"):
            if self.by and row[self.by] != group:
                group = row[self.by]
                body.append(f'<tr><th colspan="{len(headings)}">{escape(str(group))}</th></tr>')
            cells = "".join(
                f'<td{kinds[name]} data-heading="{escape(text)}">{self._cell(row, name)}</td>'
                for name, text in headings.items()
            )
            body.append(f"<tr{' class=clear' * (row.get('clear') is True)}>{cells}</tr>")
        return (
            f'<table data-file="{self.name}"{" class=wide" * (len(headings) > _NARROW)}>'
            f"<caption>{escape(caption)}</caption><thead><tr>{head}</tr></thead>"
            f"<tbody>{''.join(body)}</tbody></table>"
        )

    def _cell(self, row: Mapping[Any, Any], name: str) -> str:
        if name == "estimate":
            return re.sub(r"\(.*\)", r'<span class="interval">\g<0></span>', with_interval(row))
        return escape(written(row[name], ".8g" if self.exact else None))


def ranged(numbers: Any, unit: str = "") -> str:
    """Return an estimate and its interval's ends, in either order, as "0.38 (0.31 to 0.44)".

    The interval's width sets the decimals, but no end rounds to 0 or 1, which would hide on which
    side of "no effect" it lies.
    """
    estimate, *others = numbers
    ends = np.sort(others)
    places = max(0, -int(np.floor(np.log10(np.ptp(ends) / 5 or 1))))
    nulls = [0, 1] if ends[0] > 0 else [0]  # only a positive number can be a ratio
    for _ in range(2):
        places += int((np.isin(ends.round(places), nulls) & ~np.isin(ends, nulls)).any())
    middle, low, high = (written(x, f",.{places}f") for x in (estimate, *ends))
    each = unit if unit == "%" else ""
    return f"{middle}{unit} ({low}{each} to {high}{each})"


def with_interval(row: Any) -> str:
    """Return a row's estimate and interval. A time outside those seen is NaN, and is left open."""
    estimate, lower, upper = (row[key] for key in ("estimate", "lower", "upper"))
    if np.isfinite([estimate, lower, upper]).all():
        return ranged([estimate, lower, upper])
    if np.isnan(lower) and np.isnan(upper):
        return str(row["outside"])
    end = f"no later than {upper:.1f}" if np.isnan(lower) else f"no earlier than {lower:.1f}"
    return end if np.isnan(estimate) else f"{estimate:.1f} ({end})"

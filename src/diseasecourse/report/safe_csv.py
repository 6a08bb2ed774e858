"""CSV files that a spreadsheet opens as text, and never runs."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

# Where a comma is the decimal mark, a spreadsheet also starts a cell after a semicolon or a tab.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@＝＋－＠])")


def csv_text(frame: pd.DataFrame, separator: str = ",") -> str:
    """Return a table without its index, with an apostrophe before text that could be a formula."""

    def inert(cell: Any) -> Any:
        return _FORMULA.sub(r"\1'", cell) if isinstance(cell, str) else cell

    safe = frame.map(inert).set_axis([inert(name) for name in frame.columns], axis=1)
    return str(safe.to_csv(sep=separator, index=False, lineterminator="\n", float_format="%.8g"))


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write a new CSV file, with the mark by which Excel knows UTF-8."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8-sig", newline="") as file:
        file.write(csv_text(frame))

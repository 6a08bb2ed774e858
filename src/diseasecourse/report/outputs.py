"""Writing forecasts in the format that a file's suffix names."""

import io
from collections.abc import Callable
from pathlib import Path

import pandas as pd
from xlsxwriter import Workbook

from diseasecourse.errors import DataError
from diseasecourse.markup import listing
from diseasecourse.report.safe_csv import csv_text

PAGES = (".html", ".htm")
_SHEET_ROWS = 2**20


def _workbook(table: pd.DataFrame) -> bytes:
    if len(table) >= _SHEET_ROWS:
        raise DataError(f"A sheet cannot hold {len(table):,} rows; write a .csv file instead.")
    file = io.BytesIO()
    with Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet("Forecasts")
        sheet.freeze_panes(1, 0)
        for column, (name, cells) in enumerate(table.items()):
            # Written by its type, no text can become a formula or a link.
            write = sheet.write_string if cells.dtype == object else sheet.write_number
            sheet.write_string(0, column, name)
            for row, cell in cells.reset_index(drop=True).dropna().items():
                write(row + 1, column, cell)
    return file.getvalue()


TABLES: dict[str, Callable[[pd.DataFrame], bytes]] = {
    ".csv": lambda table: csv_text(table).encode("utf-8-sig"),
    ".tsv": lambda table: csv_text(table, "\t").encode("utf-8-sig"),
    ".xlsx": _workbook,
    ".parquet": lambda table: table.to_parquet(index=False),
}


def checked_suffix(path: Path) -> str:
    """Return the suffix of a file to be written, refusing an unknown one or a file in the way."""
    if path.exists():
        raise DataError(f"{path} already exists; rename it, or choose another --out.")
    if (suffix := path.suffix.lower()) not in (*TABLES, *PAGES):
        raise DataError(
            f"Cannot write {path}: --out must end in .html for a page, or in one of "
            f"{listing(TABLES)} for a table."
        )
    return suffix


def write_new(path: Path, content: bytes) -> None:
    """Write a file that does not exist yet."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(content)
    except OSError as error:
        raise DataError(f"Cannot write {path}: {error.strerror}.") from None

"""A file as people really save it, turned into a clean table and an account of the changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from diseasecourse.cohort.account import Account
from diseasecourse.data.spreadsheet.cleaning import Cleaner, Kind
from diseasecourse.data.spreadsheet.column import Column
from diseasecourse.data.spreadsheet.delimited import read_delimited
from diseasecourse.data.spreadsheet.grid import Request
from diseasecourse.data.spreadsheet.non_data_rows import non_data_rows
from diseasecourse.data.spreadsheet.parquet import read_parquet
from diseasecourse.data.spreadsheet.workbook import read_workbook
from diseasecourse.errors import DataError, about
from diseasecourse.limits import check_bytes

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_OTHER_FORMATS = (".sav", ".dta", ".sas7bdat", ".xpt", ".rds", ".rda", ".rdata", ".json", ".pdf")
_ARCHIVES = (".zip", ".gz", ".bz2", ".xz")


@dataclass(frozen=True)
class Table:
    """A clean table, indexed by each row's number in the file, and what was done to get it."""

    frame: pd.DataFrame
    account: Account


def read_table(
    path: str | PathLike[str],
    columns: Mapping[str, Kind] | None = None,
    *,
    sheet: str | int | None = None,
    decimal: Literal[".", ","] | None = None,
    day_first: bool | None = None,
    missing: Sequence[str | float] = (),
    encoding: str = "utf-8-sig",
) -> Table:
    """Return a file's table with numbers as floats, dates as dates and the rest as text.

    Args:
        path: A CSV, TSV, Excel, OpenDocument or Parquet file.
        columns: The columns to read and the kind of each; by default all, of kind ``"any"``.
            ``"subject"`` stays text as written. ``"number"``, ``"age"`` (in years) and ``"date"``
            refuse other text, and a ``"marker"`` allows only limits such as "<15" besides.
            ``"category"`` is text. A ``"covariate"`` is a number column if most of its cells are
            numbers, and otherwise a category. ``"any"`` refuses nothing: it gives numbers or dates
            if every cell plainly is one, and otherwise text.
        sheet: As in :func:`read_cohort`, like the remaining arguments.
        decimal: The decimal mark, where the file leaves it open.
        day_first: The order of day and month, where the file leaves it open.
        missing: Further codes that mean a missing value.
        encoding: That of a text file.

    Raises:
        DataError: If the file is unreadable, ambiguous or past a limit. It names the file.
    """
    if not isinstance(path, str | PathLike):
        raise DataError(
            f"Expected a file's path, not {type(path).__name__}. For a DataFrame, use "
            "Cohort.from_frame."
        )
    if decimal not in (None, ".", ","):
        raise DataError(f"decimal must be '.' or ',', not {decimal!r}.")
    if day_first not in (None, True, False):
        raise DataError(f"day_first must be True or False, not {day_first!r}.")
    kinds = dict(columns or {})
    subject = next((name for name, kind in kinds.items() if kind == "subject"), None)
    with about(path):
        found, usual = _read(
            Path(path).expanduser(), Request(list(kinds), subject), sheet, encoding
        )
        found, account = _data_rows(found, subject)
        codes = [missing] if isinstance(missing, str | int | float) else missing
        cleaner = Cleaner(found, kinds, decimal, usual, day_first, codes, account)
        values = {column.name: cleaner.clean(column)[column.codes] for column in found}
    return Table(pd.DataFrame(values, pd.Index(found[0].rows, name="row")), cleaner.account)


def _read(
    path: Path, request: Request, sheet: str | int | None, encoding: str
) -> tuple[list[Column], str | None]:
    """Return the wanted columns, and the decimal mark that the format implies, if any."""
    if not path.is_file():
        raise DataError(
            "That is a folder, not a file." if path.is_dir() else "There is no such file."
        )
    check_bytes(size := path.stat().st_size, "It is")
    if size == 0:
        raise DataError("It is empty.")
    suffix = path.suffix.lower()
    if suffix in WORKBOOKS:
        return read_workbook(path, request, sheet), None
    if sheet is not None:
        raise DataError("Only workbooks have sheets; leave out sheet.")
    if suffix in (".parquet", ".pq"):
        return read_parquet(path, request), "."
    if suffix in _OTHER_FORMATS:
        raise DataError(f"{suffix} files are not read; save the table as CSV, Excel or Parquet.")
    if suffix in _ARCHIVES:
        raise DataError("It is compressed; unpack it first.")
    try:
        "a".encode(encoding)
    except LookupError:
        raise DataError(f"There is no encoding {encoding!r}; try 'cp1252' or 'utf-16'.") from None
    columns, separator = read_delimited(path, request, encoding)
    return columns, "." if separator == "," else None


def _data_rows(columns: list[Column], subject: str | None) -> tuple[list[Column], Account]:
    n_rows = len(columns[0].rows) if columns else 0
    account, keep = Account().add("visits", "read", "rows", n_rows), np.ones(n_rows, bool)
    if n_rows:
        label = next((column for column in columns if column.name == subject), None)
        for what, rows in non_data_rows(columns, label).items():
            account, keep = account.add("visits", "excluded", what, rows.sum()), keep & ~rows
    if not keep.any():
        raise DataError("There are no rows of data below the header.")
    return [column.keep(keep) for column in columns], account

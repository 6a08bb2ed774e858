"""A file as people really save it, turned into a clean table and an account of the changes."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from diseasecourse.cohort.account import Account
from diseasecourse.data.tables.cleaning import Cleaner, Kind
from diseasecourse.data.tables.column import Column, loose
from diseasecourse.data.tables.files import read_columns
from diseasecourse.data.tables.non_data_rows import non_data_rows
from diseasecourse.data.tables.request import ENCODING, Request
from diseasecourse.data.tables.shapes import DERIVED, Shape, numberings
from diseasecourse.errors import DataError, about
from diseasecourse.paths import expanded


class Table(NamedTuple):
    """A clean table, indexed by each row's number in the file, and what was done to get it."""

    frame: pd.DataFrame
    account: Account
    levels: dict[str, list[str]]  # the labels of each column whose file puts them in order


def read_table(
    path: str | PathLike[str],
    columns: Mapping[str, Kind] | None = None,
    shape: Shape = Shape(),  # noqa: B008
    *,
    sheet: str | int | None = None,
    decimal: Literal[".", ","] | None = None,
    day_first: bool | None = None,
    missing: Sequence[str | float] = (),
    encoding: str = ENCODING,
) -> Table:
    """Return a file's table with numbers as floats, dates as dates and the rest as text.

    ``columns`` gives the columns to read and the kind of each; by default all, of kind ``"any"``.
    ``"subject"`` stays text as written. ``"number"``, ``"age"`` (in years) and ``"date"`` refuse
    other text, and a ``"marker"`` allows only limits such as "<15" besides. ``"category"`` is text,
    as is ``"code"``, in which "unknown" is missing. A tuple is the only words allowed.
    A ``"covariate"`` is a number column if most of its cells are numbers, and otherwise a category.
    ``"any"`` refuses nothing: it gives numbers or dates if every cell plainly is one, and otherwise
    text. The options are ``read_cohort``'s.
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
    request = Request(
        shape.in_file(kinds),
        subject,
        optional=[DERIVED] if shape.result_name else [],
        timing=None if shape.numbered else tuple(shape.timing),
        sheet=sheet,
        encoding=encoding,
    )
    with about(path):
        found, header, usual = read_columns(expanded(path), request)
        found, account = _data_rows(found, subject)
        if shape.result_name:
            found, unused = shape.spread(found)
            for what, rows in unused.items():
                account = account.add("visits", "excluded", what, rows.sum())
        known = {loose(name): name for name in kinds}
        stems = {
            column.name: next(known[s] for s in map(loose, numberings(column.name)) if s in known)
            for column in found
            if kinds and column.name not in kinds
        }
        kinds |= {name: kinds[stem] for name, stem in stems.items()}
        codes = [missing] if isinstance(missing, str | int | float) else missing
        cleaner = Cleaner(found, kinds, decimal, usual, day_first, codes, account)
        values = {column.name: cleaner.clean(column)[column.codes] for column in cleaner.columns}
        frame, account = pd.DataFrame(values, pd.Index(found[0].rows, name="row")), cleaner.account
        if stems or shape.numbered:
            frame, n_rows = shape.stack(frame, stems), len(frame)
            account = account.add("visits", "read", "more in numbered columns", len(frame) - n_rows)
        if shape.numbered and kinds.get(shape.numbered) == "date":  # years, as in MMSE_2010
            years = frame[shape.numbered].map("{:.0f}-07-01".format)
            frame[shape.numbered] = pd.to_datetime(years, format="%Y-%m-%d", errors="coerce")
        if subject and (stems or frame[subject].is_unique):
            for name in shape.unread(header, values):
                account = account.add(
                    "visits", "notice", f"column {name} is not read as a visit", 1
                )
    levels = {stems.get(c.name, c.name): list(c.labels.values()) for c in found if c.ordered}
    return Table(frame, account, levels)


def _data_rows(columns: list[Column], subject: str | None) -> tuple[list[Column], Account]:
    n_rows = len(columns[0].rows) if columns else 0
    account, keep = Account().add("visits", "read", "rows", n_rows), np.ones(n_rows, bool)
    if n_rows:
        label = next((column for column in columns if column.name == subject), None)
        for what, rows in non_data_rows(columns, label).items():
            account, keep = account.add("visits", "excluded", what, rows.sum()), keep & ~rows
    if not keep.any():
        raise DataError("There are no rows of data below the header.")
    return columns if keep.all() else [column.keep(keep) for column in columns], account

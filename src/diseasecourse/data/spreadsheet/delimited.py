"""CSV and its relatives, whichever of the usual separators they use."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from diseasecourse.data.spreadsheet import grid
from diseasecourse.data.spreadsheet.column import Column
from diseasecourse.errors import DataError

SEPARATORS = ",;\t|"
NOTE = r"(?:#|\*|```|\S+: |\S+ \S+ \S).*"  # a remark, and not an identifier
_NO_DATA = re.compile(rf"{NOTE}|[,;\s]+")


def read_delimited(
    path: Path,
    request: grid.Request,
    locate: Callable[[Sequence[str]], dict[str, int]],
    encoding: str = "utf-8-sig",
    *,
    export: bool = False,
) -> tuple[list[Column], str]:
    """Return the columns that ``locate`` picks from the header, and the file's separator.

    A database's ``export`` is not edited by hand, so its rows must be just as long as its header.
    But its free text may hold stray quotation marks, and stray bytes in the unwanted columns.
    """
    errors = "surrogateescape" if export else "strict"  # an escaped byte fails in Arrow instead
    with path.open(encoding=encoding, errors=errors, newline="") as file:
        lines = list(islice(file, grid.HEAD_ROWS))
        headers = {s: grid.find_header(_head(lines, s, export), request) for s in SEPARATORS}
        found = {separator: header for separator, header in headers.items() if header}
        if not found:
            raise DataError("It is empty, or has no header line.")
        separator = max(found, key=found.__getitem__)
        file.seek(0)
        above = -found[separator].height
        rows = _rows(islice(file, above, None), separator, above, export)
        _, header = next(rows)
        positions = locate(header)
        if not lines[above].endswith(("\n", "\r")):
            raise DataError("It ends within its header, so there are no rows of data.")
        rows = _even(rows, header, len(header) if export else -1)
        return grid.collect(rows, positions, request, typed=False), separator


def _head(lines: Iterable[str], separator: str, by_line: bool = False) -> list[list[str]]:
    """Return a row a line, which is empty if the line only continues the row before."""
    if by_line:  # so that a stray quotation mark in a title cannot hide the header
        return [row for line in lines for row in _head([line], separator) or [[]]]
    rows: list[list[str]] = []
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):  # under the wrong separator; the right one reports it later
        for row in reader:
            rows += [row] + [[]] * (reader.line_num - len(rows) - 1)
    return rows


def _rows(lines: Iterable[str], separator: str, above: int, export: bool) -> Iterator[grid.Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=not export, strict=not export)
    number = above + 1
    try:
        for row in reader:
            yield number, row
            number = above + reader.line_num + 1
    except csv.Error as error:
        raise DataError(
            f"Row {number} cannot be split into cells ({error}); look for a stray quotation mark."
        ) from None
    # An unclosed quotation mark in the last column swallows every later row without complaint.
    if export and row and "\n" in row[-1] and row[-1].count(separator) >= len(row) - 1:
        number -= len(row[-1].splitlines())
        raise DataError(f"Row {number} has an unclosed quotation mark; remove it.")


def _even(rows: Iterable[grid.Row], header: Sequence[str], width: int) -> Iterator[grid.Row]:
    """Yield rows that fit the header, refusing any whose cells may have slipped sideways.

    If ``width`` is -1, the first row of data sets it, so separators may trail on the header or on
    the rows, if every row has as many.
    """
    named = max(i for i, name in enumerate(header) if name.strip()) + 1
    for number, row in rows:
        if len(row) == width and (width <= len(header) or grid.is_blank(row[len(header) :])):
            yield number, row
        elif grid.is_blank(row) or (len(row) == 1 and _NO_DATA.fullmatch(row[0].strip())):
            yield number, [""] * named
        elif width < 0 and len(row) >= named and grid.is_blank(row[len(header) :]):
            width = len(row)
            yield number, row
        else:
            earlier = f", after rows of {width}," if 0 < width != len(header) else ""
            raise DataError(
                f"Row {number} has {len(row)} cells, and a row of {len(row)} cells under a header "
                f"of {len(header)}{earlier} may have slipped sideways. Look for a missing cell, a "
                "file cut short, or a separator (such as a decimal comma) in a value that has no "
                "quotation marks."
            )

"""CSV and its relatives, whichever of the usual separators they use."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from diseasecourse.data.spreadsheet import grid
from diseasecourse.data.spreadsheet.column import Column
from diseasecourse.errors import DataError

SEPARATORS = ",;\t|"
NOTE = r"(?:#|\*|```|\S+: |\S+ \S+ \S).*"  # a remark, and not an identifier


def read_delimited(path: Path, request: grid.Request, encoding: str) -> tuple[list[Column], str]:
    """Return the wanted columns, and the separator under which the header was found."""
    try:
        with path.open(encoding=encoding, newline="") as file:
            lines = list(islice(file, grid.HEAD_ROWS))
            headers = {s: grid.find_header(_head(lines, s), request) for s in SEPARATORS}
            found = {separator: header for separator, header in headers.items() if header}
            if not found:
                raise DataError("It is empty.")
            separator = max(found, key=found.__getitem__)
            file.seek(0)
            above = -found[separator].height
            rows = _rows(islice(file, above, None), separator, above)
            _, header = next(rows)
            positions = grid.locate(header, request)
            return grid.collect(_even(rows, header), positions, request, typed=False), separator
    except UnicodeError:
        raise DataError(
            f"It is not {encoding.removesuffix('-sig').upper()} text. Save it as CSV UTF-8, or "
            "set the option encoding to its own, such as 'cp1252' (Windows) or 'utf-16'."
        ) from None


def _head(lines: Iterable[str], separator: str) -> list[list[str]]:
    """Return a row a line, which is empty if the line only continues the row before."""
    rows: list[list[str]] = []
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):  # under the wrong separator; the right one reports it later
        for row in reader:
            rows += [row] + [[]] * (reader.line_num - len(rows) - 1)
    return rows


def _rows(lines: Iterable[str], separator: str, above: int) -> Iterator[grid.Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = above + 1
    try:
        for row in reader:
            yield number, row
            number = above + reader.line_num + 1
    except csv.Error as error:
        raise DataError(
            f"Row {number} cannot be split into cells ({error}); look for a stray quotation mark."
        ) from None


def _even(rows: Iterable[grid.Row], header: Sequence[str]) -> Iterator[grid.Row]:
    """Yield rows that fit the header, refusing any whose cells may have slipped sideways.

    Separators may trail on the header or on the rows, if every row has as many.
    """
    named = max(i for i, name in enumerate(header) if name.strip()) + 1
    width = -1  # until the first row of data
    for number, row in rows:
        if len(row) == width and (width <= len(header) or grid.is_blank(row[len(header) :])):
            yield number, row
        elif grid.is_blank(row) or (len(row) == 1 and re.fullmatch(NOTE, row[0].strip())):
            yield number, [""] * named
        elif width < 0 and len(row) >= named and grid.is_blank(row[len(header) :]):
            width = len(row)
            yield number, row
        else:
            raise DataError(
                f"Row {number} has {len(row)} cells, where the header has {len(header)}"
                + (f" and earlier rows have {width}" if 0 < width != len(header) else "")
                + ". Look for a missing cell, a file cut short, or a separator (such as a decimal "
                "comma) in a value that has no quotation marks."
            )

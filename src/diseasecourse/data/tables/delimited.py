"""CSV and its relatives, whichever of the usual separators they use."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, groupby, islice
from pathlib import Path

from diseasecourse.data.tables.column import is_blank
from diseasecourse.data.tables.grid import Row, collect
from diseasecourse.data.tables.lines import split_rows
from diseasecourse.data.tables.request import HEAD_ROWS, Found, Request
from diseasecourse.data.tables.words import NOTE
from diseasecourse.errors import DataError


def read(path: Path, request: Request) -> Found:
    """Return the wanted columns, under the separator that gives the likeliest header."""
    with path.open(encoding=request.encoding, errors=request.errors, newline="") as file:
        lines = list(islice(file, HEAD_ROWS))
        by_r = re.fullmatch(r'("[^"]*" )+"[^"]*"\s*', "".join(lines[:1]))  # write.table's header
        separators, head = (" ", lines[:1]) if by_r else (",;\t| ", lines)
        found = {s: h for s in separators if (h := request.find_header(_head(head, s)))}
        if not found:
            raise DataError("It is empty.")
        separator = max(found, key=lambda s: (found[s][:2], s != " ", found[s]))
        above = -found[separator].height
        rows = split_rows(chain(lines[above:], file), separator, above + 1)
        _, header = next(rows)
        positions = request.locate(header)
        if not lines[above].endswith(("\n", "\r")):
            raise DataError("It ends within its header, so there are no rows of data.")
        first, subject = list(islice(rows, HEAD_ROWS)), positions.get(request.subject or "", 0)
        last = bool(request.names) and len(header) - 1 in positions.values()
        signs = separator in "\t ", lines[-1].startswith('"'), last
        if _has_row_names(first, len(header), subject, *signs):
            header, positions = ["", *header], {name: at + 1 for name, at in positions.items()}
        even = _even(chain(first, rows), header)
        columns = collect(even, positions, request.subject, typed=False)
    return Found(columns, header, "." if separator in ", " else None)


def _head(lines: Iterable[str], separator: str) -> list[list[str]]:
    """Return a row a line, which is empty if the line only continues the row before."""
    rows: list[list[str]] = []
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):  # under the wrong separator; the right one reports it later
        for row in reader:
            rows += [row] + [[]] * (reader.line_num - len(rows) - 1)
    return rows


def _has_row_names(
    first: list[Row], width: int, subject: int, tabs: bool, quoted: bool, last: bool
) -> bool:
    """Return whether rows start with a name that has no heading, as R's write.table leaves them.

    A separator at the end of each row looks the same, but leaves the subjects where they belong.

    Args:
        first: The first rows.
        width: The header's.
        subject: The position of the subject's column in the header.
        tabs: Whether tabs or spaces part the cells, as is usual with R.
        quoted: Whether rows start with a quotation mark, as they do by R's default.
        last: Whether the last column is wanted, and so is unlikely to be empty.
    """
    by_r = tabs or quoted
    rows = [row for _, row in first if len(row) > 1 and not is_blank(row)]
    if not rows or any(len(row) != width + 1 for row in rows):
        return False
    names, stays, moves = ([row[at] for row in rows] for at in (0, subject, subject + 1))
    if len(set(names)) < len(names):
        return False
    in_place, shifted = (2 < len(set(c)) == len(list(groupby(c))) < len(c) for c in (stays, moves))
    if not is_blank([row[-1] for row in rows]):
        return by_r and (shifted or quoted)
    if not (shifted and all(map(str.isdigit, names))) or (last and not by_r):
        return False
    if in_place or last or not by_r:
        raise DataError(
            "Every row has one cell more than the header. If the first holds R's row names, give "
            "that column a heading; if the last is only a separator, delete it."
        )
    return True


def _even(rows: Iterable[Row], header: Sequence[str]) -> Iterator[Row]:
    """Yield rows that fit the header, refusing any whose cells may have slipped sideways.

    Separators may trail on the header or on the rows, if every row has as many.
    """
    named = max(i for i, name in enumerate(header) if name.strip()) + 1
    width = -1  # until the first row of data
    for number, row in rows:
        if len(row) == width and (width <= len(header) or is_blank(row[len(header) :])):
            yield number, row
        elif is_blank(row) or (len(row) == 1 and re.fullmatch(rf"{NOTE}|[,;\s]+", row[0].strip())):
            yield number, [""] * named
        elif width < 0 and len(row) >= named and is_blank(row[len(header) :]):
            width = len(row)
            yield number, row
        else:
            raise DataError(
                f"Row {number} has {len(row)} cells, where the header has {len(header)}"
                + (f" and earlier rows have {width}" if 0 < width != len(header) else "")
                + ". Look for a missing cell, a missing heading (R's row names have none), a file "
                "cut short, or a separator such as a decimal comma in a value with no quotes."
            )

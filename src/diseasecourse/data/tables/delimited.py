"""CSV and its relatives, whichever of the usual separators they use."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, groupby, islice
from pathlib import Path

from diseasecourse.data.tables.column import is_blank
from diseasecourse.data.tables.grid import Row, collect
from diseasecourse.data.tables.request import HEAD_ROWS, Found, Request
from diseasecourse.data.tables.words import NOTE
from diseasecourse.errors import DataError


def read(path: Path, request: Request) -> Found:
    """Return the wanted columns, under the separator that gives the likeliest header."""
    with path.open(encoding=request.encoding, errors=request.errors, newline="") as file:
        lines = list(islice(file, HEAD_ROWS))
        found = {s: h for s in ",;\t| " if (h := request.find_header(_head(lines, s)))}
        if not found:
            raise DataError("It is empty.")
        separator = max(found, key=lambda s: (found[s][:2], s != " ", found[s]))
        above = -found[separator].height
        rows = _rows(chain(lines[above:], file), separator, above + 1)
        _, header = next(rows)
        positions = request.locate(header)
        if not lines[above].endswith(("\n", "\r")):
            raise DataError("It ends within its header, so there are no rows of data.")
        first, subject = list(islice(rows, HEAD_ROWS)), positions.get(request.subject or "", 0)
        if _has_row_names(first, len(header), subject, lines[-1].startswith('"')):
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


def _rows(lines: Iterator[str], separator: str, number: int) -> Iterator[Row]:
    """Yield the rows. A line with a stray quotation mark is one, if it splits into enough cells."""
    taken: list[str] = []  # the lines of this row
    again: list[str] = []  # those that a stray mark had swallowed, last first

    def feed() -> Iterator[str]:
        while line := again.pop() if again else next(lines, ""):
            taken.append(line)
            yield line

    width = 0
    while True:
        try:
            for row in csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True):
                if width and (len(taken) > 1 or (len(row) != width and '"' in taken[0])):
                    suspects = taken if len(row) == width else taken[:1]
                    alone = (_split(line, separator, width, len(taken) > 1) for line in suspects)
                    if all(any(cell[:1].isdigit() for cell in cells) for cells in alone):
                        break  # each line is a row of data, and not a note that goes on
                yield number, row
                number, width = number + len(taken), len(row) if len(row) > 2 else width
                taken.clear()
            else:
                return
        except csv.Error as error:
            if not _split(taken[0], separator, width, True):
                complaint = f"cannot be split into cells ({error}); look for a stray quotation mark"
                raise DataError(f"Row {number} {complaint}.") from None
        yield number, _split(taken[0], separator, width, True)
        number += 1
        again += taken[:0:-1]
        taken.clear()


def _split(line: str, separator: str, width: int, broken: bool) -> list[str]:
    """Return a line as so many cells, or none. It is ``broken`` if its quotation marks are."""
    text, ways = line.rstrip("\r\n"), list[list[str]]()
    with suppress(csv.Error):
        for escape in ["\\"] * ('\\"' in text) + [None] * broken:
            ways += csv.reader([text], delimiter=separator, escapechar=escape)
    if broken and text.startswith('"') and text.endswith('"'):
        ways.append(text[1:-1].split(f'"{separator}"'))
    if broken and (text.count('"') % 2 or '"' not in text):
        ways.append([cell.strip('"') for cell in text.split(separator)])
    cut_short = text == line and not text.endswith('"') and text.count('"') % 2
    return next((cells for cells in ways if len(cells) == width and not cut_short), [])


def _has_row_names(first: list[Row], width: int, subject: int, quoted: bool) -> bool:
    """Return whether rows start with a name that has no heading, as R's write.table leaves them.

    A separator at the end of each row looks the same, but leaves the subjects where they belong.
    """
    rows = [row for _, row in first if len(row) > 1 and not is_blank(row)]
    if not rows or any(len(row) != width + 1 for row in rows):
        return False
    names, stays, moves = ([row[at] for row in rows] for at in (0, subject, subject + 1))
    if len(set(names)) < len(names):
        return False
    in_place, shifted = (2 < len(set(c)) == len(list(groupby(c))) < len(c) for c in (stays, moves))
    if not is_blank([row[-1] for row in rows]):
        return quoted or shifted
    if not all(map(str.isdigit, names)) or in_place != shifted:
        return shifted and names[0].isdigit()
    if shifted or (len(set(moves)) == len(rows) > 2 and "." not in "".join(moves)):
        raise DataError(
            "Every row has one cell more than the header. If the first holds R's row names, give "
            "that column a heading; if the last is only a separator, delete it."
        )
    return False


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
                + ". Look for a missing cell or heading, a file cut short, or a separator (such as "
                "a decimal comma) in a value that has no quotation marks."
            )

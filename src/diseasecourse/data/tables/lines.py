"""Lines of text split into rows, in spite of the stray quotation marks that free text holds."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress

from diseasecourse.data.tables.grid import Row
from diseasecourse.errors import DataError

_DATUM = re.compile(r"[-+\d.,:/ ]*\d")


def split_rows(lines: Iterator[str], separator: str, number: int) -> Iterator[Row]:
    """Yield the rows. A line with a stray mark is one, if it splits into as many cells as usual."""
    taken: list[str] = []  # the lines of this row
    again: list[str] = []  # those that a stray mark had swallowed, last first

    def feed() -> Iterator[str]:
        while line := again.pop() if again else next(lines, ""):
            taken.append(line)
            yield line

    widths: tuple[int, ...] = ()
    while True:
        try:
            for row in csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True):
                odd = len(row) not in widths and '"' in taken[0]
                odd = odd or (len(taken) > 1 and _swallows(taken, separator, widths))
                if odd and (cells := _split(taken[0], separator, widths, len(taken) > 1)):
                    break
                yield number, row
                if len(row) > 2:  # below a header, R's row names may add a cell
                    widths = (len(row),) if widths else (len(row), len(row) + 1)
                number += len(taken)
                taken.clear()
            else:
                return
        except csv.Error as error:
            if isinstance(error, _Unclear) or not (cells := _split(taken[0], separator, widths)):
                complaint = f"cannot be split into cells ({error}); look for a stray quotation mark"
                raise DataError(f"Row {number} {complaint}.") from None
        yield number, cells
        number += 1
        again += taken[:0:-1]
        taken.clear()


class _Unclear(csv.Error):
    """Either reading of a quotation mark would make sense."""


def _swallows(lines: list[str], separator: str, widths: tuple[int, ...]) -> bool:
    """Return whether a cell of several lines is really rows of data between two stray marks."""
    first, *later = (_split(line, separator, widths) for line in lines)
    n_rows = sum(sum(bool(_DATUM.fullmatch(cell)) for cell in cells) > 1 for cells in later)
    if first and n_rows == 1 and not lines[0].rstrip().endswith('"'):  # a ditto mark is plain
        raise _Unclear("the next line may be a row, or may continue a note")
    return n_rows > 0


def _split(line: str, separator: str, widths: tuple[int, ...], broken: bool = True) -> list[str]:
    """Return a line as so many cells, or none. It is ``broken`` if its quotation marks are."""
    text, ways = line.rstrip("\r\n"), list[list[str]]()
    with suppress(csv.Error):
        for escape in ["\\"] * ('\\"' in text) + [None] * broken:
            ways += csv.reader([text], delimiter=separator, escapechar=escape)
    if broken and text.startswith('"') and text.endswith('"'):
        ways.append(text[1:-1].split(f'"{separator}"'))
    if broken and (text.count('"') % 2 or '"' not in text):
        ways.append([cell.strip('"') for cell in text.split(separator)])
    elif broken:  # one cell holds all the marks
        before, *inner, after = text.split('"')
        ways.append([*before.split(separator)[:-1], '"'.join(inner), *after.split(separator)[1:]])
    cut_short = text == line and not text.endswith('"') and text.count('"') % 2
    usual = (cells for cells in ways if len(cells) in (widths if '\\"' in text else widths[:1]))
    return [] if cut_short else next(usual, [])

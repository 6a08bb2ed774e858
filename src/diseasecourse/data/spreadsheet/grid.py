"""Finding the table in rows of cells: its header, and the columns that are wanted."""

import datetime
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa

from diseasecourse.data.spreadsheet.column import Column, tidy
from diseasecourse.errors import DataError, suggest
from diseasecourse.limits import check_subjects

HEAD_ROWS = 100  # searched for the header
MAX_CELLS = 250_000_000  # as many as the largest CSV file can hold
_BATCH_CELLS = 200_000
_LETTER = re.compile(r"[^\W\d_]")

Row = tuple[int, Sequence[Any]]  # its number in the file, and its cells


class AbsentColumns(DataError):
    """Wanted columns that a table lacks. The message names the first."""

    names: list[str]
    spare: list[str]  # the table's columns that were not asked for


@dataclass(frozen=True)
class Request:
    """The columns to read (all of them, if none is named), and the one that names the subject."""

    names: Sequence[str]
    subject: str | None


@dataclass(frozen=True, order=True)
class Header:
    """A row that may be the header. The likelier of two compares as the greater."""

    found: int  # wanted columns that it names
    aligned: bool  # whether the next row is about as long
    words: int
    height: int  # minus its position, so that the first of equals wins


def find_header(head: Sequence[Sequence[Any]], request: Request) -> Header | None:
    """Return the likeliest header among a file's first rows, or None if they are all empty."""
    wanted = {_loose(name) for name in request.names}
    filled = [(i, row) for i, row in enumerate(head) if not is_blank(row)]
    candidates = []
    for (position, row), (_, below) in zip(filled, filled[1:] + filled[-1:], strict=True):
        words = [cell for cell in row if isinstance(cell, str) and _LETTER.search(cell)]
        found = len(wanted.intersection(_loose(as_text(cell)) for cell in row)) if wanted else 0
        aligned = len(row) > 1 and abs(len(row) - len(below)) <= 1
        candidates.append(Header(found, aligned, len(set(words)), -position))
        if wanted and found == len(wanted):
            break
    return max(candidates, default=None)


def locate(header: Sequence[Any], request: Request) -> dict[str, int]:
    """Return each wanted column's position. Letter case, spaces and underscores need not match."""
    names = [tidy(as_text(cell)) for cell in header]
    wanted = list(request.names) or [name for name in names if name]
    exact: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    claimed = {tidy(name) for name in wanted}
    for position, name in enumerate(names):
        exact.setdefault(name, []).append(position)
        if name not in claimed:
            loose.setdefault(_loose(name), []).append(position)
    found = {name: exact.get(tidy(name)) or loose.get(_loose(name), []) for name in wanted}
    if absent := [name for name in wanted if not found[name]]:
        error = AbsentColumns(
            f"There is no column {absent[0]!r}. {suggest(absent[0], filter(None, names))}"
        )
        used = {position for matches in found.values() for position in matches}
        error.names, error.spare = absent, [n for i, n in enumerate(names) if n and i not in used]
        raise error
    for name, matches in found.items():
        if len(matches) > 1:
            first, second = (position + 1 for position in matches[:2])
            raise DataError(
                f"Column {name!r} appears twice, as columns {first} and {second}; rename one."
            )
    return {name: matches[0] for name, matches in found.items()}


def collect(
    rows: Iterable[Row], positions: dict[str, int], request: Request, *, typed: bool
) -> list[Column]:
    """Return the wanted columns of the rows. The other cells are let go as they pass.

    Args:
        rows: The rows below the header, each long enough for ``positions``.
        positions: Where each wanted column is.
        request: Names the subject's column, so that too many subjects are refused early.
        typed: Whether cells may be numbers and dates, and not only text.
    """
    places, width = list(positions.values()), len(positions)
    texts, stored, numbers = [pa.array([], pa.large_string())], [np.empty(0, bool)], []
    subjects: set[Any] = set()
    for batch, cells in _batches(iter(rows), places):
        numbers.append(np.array(batch))
        if typed:
            stored.append(np.array([not isinstance(cell, str) for cell in cells]))
            cells = [as_text(cell) for cell in cells]
        texts.append(pa.array(cells, pa.large_string()))
        if request.subject is not None:
            subjects.update(map(str.strip, cells[list(positions).index(request.subject) :: width]))
            check_subjects(len(subjects) - ("" in subjects))
    if not numbers:
        raise DataError("There are no rows of data below the header.")
    flat, is_typed, row_numbers = (
        pa.concat_arrays(texts),
        np.concatenate(stored),
        np.concatenate(numbers),
    )
    del texts
    return [
        Column.of(name, flat[i::width], is_typed[i::width] if typed else False, row_numbers)
        for i, name in enumerate(positions)
    ]


def _batches(rows: Iterator[Row], places: list[int]) -> Iterator[tuple[list[int], list[Any]]]:
    """Yield some rows' numbers and their wanted cells, end to end. Lists of rows would be slow."""
    pick = itemgetter(*places) if len(places) > 1 else itemgetter(slice(places[0], places[0] + 1))
    while True:
        numbers: list[int] = []
        cells: list[Any] = []
        for number, row in islice(rows, 1 + _BATCH_CELLS // len(places)):
            numbers.append(number)
            cells += pick(row)
        if not numbers:
            return
        yield numbers, cells


def is_blank(cells: Sequence[Any]) -> bool:
    """Return whether no cell holds anything."""
    return all(isinstance(cell, str) and not cell.strip() for cell in cells)


def as_text(cell: Any) -> str:
    """Return a workbook's cell as text that loses nothing."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return str(int(cell))
    if isinstance(cell, float) and abs(cell) >= 1e15:  # past the digits that a workbook keeps
        return f"{cell:.16e}"
    return cell.isoformat() if isinstance(cell, datetime.date) else str(cell)


def _loose(name: str) -> str:
    return re.sub(r"[\s_]+", "", tidy(name).casefold())

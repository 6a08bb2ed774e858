"""Gathering the wanted columns from rows of cells."""

from collections.abc import Iterator, Sequence
from itertools import islice
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa

from diseasecourse.data.tables.column import Column, as_text
from diseasecourse.limits import check_bytes, check_subjects

_BATCH_CELLS = 200_000

Row = tuple[int, Sequence[Any]]  # its number in the file, and its cells


def collect(
    rows: Iterator[Row], positions: dict[str, int], subject: str | None, *, typed: bool
) -> list[Column]:
    """Return the columns at those positions. The other cells are let go as they pass.

    Too many subjects are refused early. With ``typed``, cells may be numbers and dates too.
    """
    places, width = list(positions.values()), len(positions)
    pick = itemgetter(*places) if width > 1 else itemgetter(slice(places[0], places[0] + 1))
    texts, stored, numbers = [pa.array([], pa.large_string())], [np.empty(0, bool)], []
    subjects, size = set[str](), 0
    while True:
        cells: list[Any] = []  # end to end, since lists of rows would be slow
        for number, row in islice(rows, 1 + _BATCH_CELLS // width):
            numbers.append(number)
            cells += pick(row)
        if not cells:
            break
        if typed:
            stored.append(np.array([not isinstance(cell, str) for cell in cells]))
            cells = [as_text(cell) for cell in cells]
            check_bytes(size := size + sum(map(len, cells)), "It unpacks to at least")
        texts.append(pa.array(cells, pa.large_string()))
        if subject in positions:
            subjects.update(map(str.strip, cells[list(positions).index(subject) :: width]))
            check_subjects(len(subjects) - ("" in subjects))
    flat, is_typed, at = pa.concat_arrays(texts), np.concatenate(stored), np.array(numbers, int)
    del texts
    return [
        Column.of(name, flat[i::width], is_typed[i::width] if typed else False, at)
        for i, name in enumerate(positions)
    ]

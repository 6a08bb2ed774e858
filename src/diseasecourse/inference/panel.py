"""A cohort as arrays.

Cells are stored end to end, so that work grows with the number of measurements however unevenly
they are spread over subjects.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

Array = np.ndarray
Arrays = TypeVar("Arrays", bound=tuple)


class Cells(NamedTuple):
    """The measurements of one observation family. Ages and values are columns: ``[cell, 1]``."""

    series: Any  # [cell] subject * n_markers + marker
    age: Any
    value: Any
    side: Any = None  # −1 or 1 where the value is only a limit; None in a panel with no such cell


class Batch(NamedTuple):
    """Some subjects and all their cells, family by family."""

    subjects: Any
    cells: tuple[Cells, ...]


@dataclass(frozen=True)
class Panel:
    """A whole cohort's subjects and cells. Cells are sorted by subject."""

    subjects: Any  # a named tuple of [subject, ...] arrays, which only the model reads
    subject: Array  # [cell]
    marker: Array
    age: Array
    value: Array
    family: Array  # [marker] index of each marker's observation family
    side: Array | None = None  # [cell], as in Cells

    @property
    def n_subjects(self) -> int:
        """The number of subjects, with or without cells."""
        return len(self.subjects[0])

    @cached_property
    def members(self) -> list[Array]:
        """The indices of each family's cells."""
        of_cell = self.family[self.marker]
        return [np.flatnonzero(of_cell == index) for index in range(self.family.max() + 1)]

    @cached_property
    def starts(self) -> Array:
        """``[family, subject + 1]``: where each subject's cells begin in :attr:`members`."""
        edges = np.arange(self.n_subjects + 1)
        return np.stack([np.searchsorted(self.subject[cells], edges) for cells in self.members])

    def take(self, rows: Array) -> "Panel":
        """Return the panel of the subjects in ``rows``, which may repeat."""
        starts, stops = np.searchsorted(self.subject, [rows, rows + 1])
        subject = np.repeat(np.arange(len(rows)), stops - starts)
        cells = self.only(_ranges(starts, stops))
        return replace(cells, subjects=take_rows(self.subjects, rows), subject=subject)

    def sample(self, n: int) -> "Panel":
        """Return the panel of at most ``n`` subjects, evenly spaced."""
        n = min(n, self.n_subjects)
        return self.take(np.linspace(0, self.n_subjects - 1, n).round().astype(int))

    def only(self, cells: Array) -> "Panel":
        """Return the panel with only some cells. Every subject stays."""
        names = ("subject", "marker", "age", "value", *(() if self.side is None else ["side"]))
        return replace(self, **{name: getattr(self, name)[cells] for name in names})

    def measured(self) -> "Panel":
        """Return the panel of the subjects who have cells. The others add nothing to a fit."""
        return self.take(np.unique(self.subject))

    def batch(self, rows: Array | None = None, shape: Sequence[int] | None = None) -> Batch:
        """Return the subjects in ``rows`` (by default all), padded to ``shape`` if it is given.

        ``shape`` is the number of subjects, then the number of cells of each family.
        """
        rows = np.arange(self.n_subjects) if rows is None else rows
        n_subjects, n_markers = len(rows) if shape is None else shape[0], len(self.family)
        families = []
        for index, (members, starts) in enumerate(zip(self.members, self.starts, strict=True)):
            counts = starts[rows + 1] - starts[rows]
            cells = members[_ranges(starts[rows], starts[rows + 1])]
            size = len(cells) if shape is None else shape[index + 1]
            spare = (n_subjects - 1) * n_markers + int(np.argmax(self.family == index))
            series = np.full(size, spare, np.int32)
            local = np.repeat(np.arange(len(rows)), counts)
            series[: len(cells)] = local * n_markers + self.marker[cells]
            columns = [self.age, self.value, *(() if self.side is None else [self.side])]
            families.append(Cells(series, *(padded(one[cells, None], size) for one in columns)))
        subjects = self.subjects._make(padded(part[rows], n_subjects) for part in self.subjects)
        return Batch(subjects, tuple(families))


def take_rows(arrays: Arrays, rows: Array) -> Arrays:
    """Return a named tuple of arrays with only some rows of each. Rows may repeat."""
    return type(arrays)(*(array[rows] for array in arrays))


def padded(array: Array, size: int) -> Array:
    """Return the array in single precision, with rows of zeros added up to ``size``."""
    result = np.zeros((size, *array.shape[1:]), np.float32)
    result[: len(array)] = array
    return result


def _ranges(starts: Array, stops: Array) -> Array:
    """Return the whole numbers from each start up to its stop, end to end."""
    counts = stops - starts
    return np.asarray(np.arange(counts.sum()) + np.repeat(stops - np.cumsum(counts), counts))

"""A cohort as arrays, and its division into batches of one shape.

Cells are stored end to end, so that work grows with the number of measurements however unevenly
they are spread over subjects. XLA compiles a function again for each shape it meets, so batches
are padded to a shape that hardly depends on the cohort: folds, replicates and new patients then
share one compilation. Padding cells belong to a spare last subject, whose results are discarded.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import joblib
import numpy as np
import tensorflow as tf

Array = np.ndarray


class Subjects(NamedTuple):
    """What is known of each subject apart from measurements. The first axis is ``subject``."""

    covariates: Any
    entry: Any  # age at the first measurement
    end: Any  # age when follow-up ended
    event: Any  # 1 if it ended by death or the like

    def take(self, rows: Array) -> "Subjects":
        """Return the subjects in ``rows``, which may repeat."""
        return Subjects(*(column[rows] for column in self))


class Cells(NamedTuple):
    """The measurements of one observation family. Ages and values are columns: ``[cell, 1]``."""

    series: Any  # [cell] subject * n_markers + marker
    age: Any
    value: Any

    def take(self, by_series: tf.Tensor) -> tf.Tensor:
        """Return each cell's entry of a ``[subject, marker(, node)]`` tensor: ``[cell, node]``."""
        n_subjects, n_markers = by_series.shape[:2]
        return tf.gather(tf.reshape(by_series, [n_subjects * n_markers, -1]), self.series)


class Batch(NamedTuple):
    """Some subjects and all their cells, family by family."""

    subjects: Subjects
    cells: tuple[Cells, ...]


@dataclass(frozen=True)
class Panel:
    """A whole cohort's subjects and cells. Cells are sorted by subject."""

    subjects: Subjects
    subject: Array  # [cell]
    marker: Array
    age: Array
    value: Array
    family: Array  # [marker] index of each marker's observation family
    limits: Array  # [2, marker] the lowest and highest possible value

    @property
    def n_subjects(self) -> int:
        """The number of subjects, with or without cells."""
        return len(self.subjects.entry)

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
        """Return the panel of the subjects in ``rows``, which are in increasing order."""
        cells = _ranges(*np.searchsorted(self.subject, [rows, rows + 1]))
        subject = np.searchsorted(rows, self.subject[cells])
        columns = {name: getattr(self, name)[cells] for name in ("marker", "age", "value")}
        return replace(self, subjects=self.subjects.take(rows), subject=subject, **columns)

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
            age, value = _padded(self.age[cells], size), _padded(self.value[cells], size)
            families.append(Cells(series, age[:, None], value[:, None]))
        subjects = Subjects(*(_padded(column[rows], n_subjects) for column in self.subjects))
        return Batch(subjects, tuple(families))


class Batches:
    """A panel cut into batches sized for ``n_nodes`` evaluations of each cell."""

    def __init__(self, panel: Panel, n_nodes: int, cells_per_series: int | None = None) -> None:
        self.panel = panel
        self.counts = np.diff(panel.starts, axis=1)  # [family, subject]
        markers = np.bincount(panel.family)
        large = len(panel.value) > _LARGE_PANEL
        depth = np.full(len(markers), cells_per_series or 4)
        if large and cells_per_series is None:  # worth a compilation of its own
            depth = np.ceil(2 * self.counts.mean(axis=1) / markers + 0.01) / 2
        n_cells = np.clip(_EVALUATIONS_PER_BATCH // n_nodes, 768, 16384 if large else 4096)
        n_subjects = max(4, int(n_cells / (depth * markers).sum()))
        self.shape = np.array([n_subjects + 1, *(n_subjects * depth * markers)], int)

    @cached_property
    def _everyone(self) -> list[tuple[slice, Batch]]:
        cuts = self._cut(np.arange(self.panel.n_subjects))
        return [(cut, tf.nest.map_structure(tf.constant, batch)) for cut, batch in cuts]

    def _cut(self, rows: Array) -> Iterator[tuple[slice, Batch]]:
        used = np.pad(np.cumsum(self.counts[:, rows], axis=1), [(0, 0), (1, 0)])
        start = 0
        while start < len(rows):
            shape = self.shape.copy()
            while (self.counts[:, rows[start]] > shape[1:]).any():  # one subject overflows a batch
                shape[1:] *= 4
            fits = [
                np.searchsorted(total, total[start] + room, side="right") - 1
                for total, room in zip(used, shape[1:], strict=True)
            ]
            stop = int(min(start + shape[0] - 1, *fits))
            yield slice(start, stop), self.panel.batch(rows[start:stop], shape.tolist())
            start = stop

    def map(
        self,
        kernel: Callable[..., Sequence[tf.Tensor]],
        shared: Sequence[Any],
        by_subject: Sequence[Array],
        rows: Array | None = None,
    ) -> list[Array]:
        """Return ``kernel(batch, *shared, *by_subject)`` for the subjects in ``rows``.

        The arrays in ``by_subject``, and each result, have one row for each of ``rows``.
        """
        everyone = rows is None or len(rows) == self.panel.n_subjects
        batches = self._everyone if everyone or rows is None else list(self._cut(rows))
        constants = [tf.constant(np.asarray(array, np.float32)) for array in shared]

        def run(item: tuple[slice, Batch]) -> list[Array]:
            cut, batch = item
            local = [_padded(array[cut], self.shape[0]) for array in by_subject]
            inputs = tf.nest.map_structure(tf.convert_to_tensor, (batch, local))
            results = kernel(inputs[0], *constants, *inputs[1])
            return [result.numpy()[: cut.stop - cut.start] for result in results]

        results = [run(batches[0])] if not kernel_is_traced(kernel) else []
        with ThreadPoolExecutor(_THREADS) as pool:
            pending = batches[len(results) :]
            results += pool.map(run, pending) if len(pending) > 1 else map(run, pending)
        return [np.concatenate(parts) for parts in zip(*results, strict=True)]


def kernel_is_traced(kernel: Any) -> bool:
    """Return whether a ``tf.function`` has run. If not, threads would each compile it."""
    return bool(kernel.experimental_get_tracing_count())


_EVALUATIONS_PER_BATCH = 2**16  # small enough to waste little on padding, and to stay in cache
_LARGE_PANEL = 40_000
_THREADS = min(joblib.cpu_count(), 8)


def _padded(array: Array, size: int) -> Array:
    padded = np.zeros((size, *array.shape[1:]), np.float32)
    padded[: len(array)] = array
    return padded


def _ranges(starts: Array, stops: Array) -> Array:
    """Return the whole numbers from each start up to its stop, end to end."""
    counts = stops - starts
    return np.asarray(np.arange(counts.sum()) + np.repeat(stops - np.cumsum(counts), counts))

"""A panel cut into batches of one shape, and a compiled function mapped over them.

XLA compiles a function again for each shape it meets, so batches are padded to a shape that hardly
depends on the cohort: folds, replicates and new patients then share one compilation. Padding cells
belong to a spare last subject, whose results are discarded.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

import joblib
import numpy as np
import tensorflow as tf

from diseasecourse.inference.panel import Array, Batch, Panel, padded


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
        least = _LEAST_CELLS if cells_per_series is None else _LEAST_FORECASTS
        n_cells = np.clip(_EVALUATIONS_PER_BATCH // n_nodes, least, 16384 if large else 4096)
        n_subjects = max(4, int(n_cells / (depth * markers).sum()))
        self.shape = np.array([n_subjects + 1, *(n_subjects * depth * markers)], int)

    @cached_property
    def _everyone(self) -> list[tuple[slice, Batch]]:
        return list(self._cut(np.arange(self.panel.n_subjects)))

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
        kernel: Callable[..., Sequence[Array]],
        shared: Sequence[Any],
        by_subject: Sequence[Array],
        rows: Array | None = None,
    ) -> list[Array]:
        """Return ``kernel(batch, *shared, *by_subject)`` for the subjects in ``rows``.

        The arrays in ``by_subject``, and each result, have one row for each of ``rows``.
        """
        everyone = rows is None or len(rows) == self.panel.n_subjects
        batches = self._everyone if everyone or rows is None else list(self._cut(rows))
        constants = [np.asarray(array, np.float32) for array in shared]

        def run(item: tuple[slice, Batch]) -> list[Array]:
            cut, batch = item
            local = [padded(array[cut], self.shape[0]) for array in by_subject]
            return [result[: cut.stop - cut.start] for result in kernel(batch, *constants, *local)]

        results = _POOL.map(run, batches) if len(batches) > 1 else map(run, batches)
        return [np.concatenate(parts) for parts in zip(*results, strict=True)]


def as_tensors(arrays: Any) -> Any:
    """Return a nest of arrays as tensors. ``None`` stays."""
    return tf.nest.map_structure(lambda a: a if a is None else tf.convert_to_tensor(a), arrays)


_EVALUATIONS_PER_BATCH = 2**15  # small enough to waste little on padding, and to stay in cache
_LEAST_CELLS = 384
_LEAST_FORECASTS = 64  # each is costly, and often only a few are wanted
_LARGE_PANEL = 40_000
_POOL = ThreadPoolExecutor(min(joblib.cpu_count(), 8))

"""A function of a batch, compiled by XLA once for each set of shapes that it meets.

A fit makes thousands of calls that each do a few milliseconds of arithmetic. Handing TensorFlow
twenty small arrays would take about as long again, so they travel end to end in one vector.
"""

import math
from collections.abc import Callable, Sequence
from threading import Lock
from typing import Any

import numpy as np
import tensorflow as tf

from diseasecourse.inference.panel import Array, Batch, Cells

_SMALL = 2**14  # numbers: a larger array goes alone, since cutting it out again would be a copy


class Kernel:
    """Computes ``function(batch, *arguments)`` in single precision, from arrays and to arrays."""

    def __init__(self, function: Callable[..., Sequence[tf.Tensor]]) -> None:
        self._function, self._lock = function, Lock()
        self._compiled: dict[tuple, Any] = {}

    def __call__(self, batch: Batch, *arguments: Array) -> list[Array]:
        """Return the function's results."""
        arrays = [*batch.subjects, *(a for cells in batch.cells for a in cells), *arguments]
        shapes = tuple(None if a is None else a.shape for a in arrays)
        given = [a for a in arrays if a is not None]
        small = np.concatenate([a.ravel() for a in given if a.size <= _SMALL], dtype=np.float32)
        large = [a.astype(np.float32, copy=False) for a in given if a.size > _SMALL]
        inputs = [tf.constant(a) for a in (small, *large)]
        if shapes not in self._compiled:
            with self._lock:  # or every thread would compile it
                if shapes not in self._compiled:
                    traced = self._traced(type(batch.subjects), len(batch.cells), shapes, inputs)
                    results = traced(*inputs)
                    self._compiled[shapes] = traced
                    return [result.numpy() for result in results]
        return [result.numpy() for result in self._compiled[shapes](*inputs)]

    def _traced(self, subjects: Any, n_families: int, shapes: tuple, inputs: list) -> Any:
        sizes = [math.prod(shape) for shape in shapes if shape is not None]

        def kernel(small: tf.Tensor, *large: tf.Tensor) -> Sequence[tf.Tensor]:
            pieces, whole = iter(tf.split(small, [n for n in sizes if n <= _SMALL])), iter(large)

            def tensor(shape: tuple[int, ...] | None) -> tf.Tensor | None:
                if shape is None:
                    return None
                return next(whole) if math.prod(shape) > _SMALL else tf.reshape(next(pieces), shape)

            tensors = map(tensor, shapes)
            known = subjects._make(next(tensors) for _ in subjects._fields)
            families = [
                Cells._make(next(tensors) for _ in Cells._fields) for _ in range(n_families)
            ]
            cells = tuple(one._replace(series=tf.cast(one.series, tf.int32)) for one in families)
            return self._function(Batch(known, cells), *tensors)

        return tf.function(kernel, jit_compile=True, autograph=False).get_concrete_function(*inputs)

"""The parts' parameters as one unconstrained vector, and its prior."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from diseasecourse.errors import suggest
from diseasecourse.inference.marginals import Marginal, Marginals, precision_of
from diseasecourse.inference.panel import Array
from diseasecourse.inference.prior import Prior
from diseasecourse.parts.part import MARKER, Parameter, Values
from diseasecourse.parts.sketch import Sketch


class Layout:
    """Where each parameter lies in the vector ``theta``.

    Two parts may declare one name for different markers, and then share an array.

    Attributes:
        parameters: The declarations, in the order of a summary.
        axes: The labels along each axis.
        shapes: Each array's shape, in the order of ``theta``.
    """

    def __init__(self, parameters: Sequence[Parameter], axes: Mapping[str, Sequence[Any]]) -> None:
        self.parameters, self.axes = parameters, axes
        self._first: dict[str, Parameter] = {}
        taken: dict[str, Any] = {}
        for one in parameters:
            for axis in set(one.axes) - set(axes):
                raise one.refusal(f"it has the unknown axis {axis!r}. {suggest(axis, axes)[:-1]}")
            first = self._first.setdefault(one.name, one)
            alike = (first.axes, first.bijector) == (one.axes, one.bijector)
            if not alike or np.any(taken.get(one.name, False) & one.where):
                raise one.refusal(
                    "another part has that name; choose another, or if they are families of "
                    "different markers, give it axes=['marker']"
                )
            taken[one.name] = taken.get(one.name, False) | one.where
        self.shapes = {
            name: tuple(len(axes[axis]) for axis in one.axes) for name, one in self._first.items()
        }

    def flatten(self, arrays: Mapping[str, Any], default: float | None = None) -> Array:
        """Return named arrays as one vector. ``default`` fills in for any that are not given."""
        given = arrays if default is None else dict.fromkeys(self.shapes, default) | dict(arrays)
        return np.hstack([np.broadcast_to(given[n], s).ravel() for n, s in self.shapes.items()])

    def mask(self, name: str) -> Array:
        """Return whether each entry of ``theta`` belongs to the parameter of that name."""
        return self.flatten({name: True}, default=False)

    def fitted(self, parameter: Parameter) -> Array:
        """Return which entries of a parameter a fit may move, in its own shape."""
        return np.broadcast_to(parameter.where & parameter.free, self.shapes[parameter.name])

    def values(self, theta: Array) -> Values:
        """Return the parameters in the last axis of ``theta``, each on its own scale."""
        arrays = unflatten(np.asarray(theta, float), self.shapes)
        return Values(**{n: _through(self._first[n].bijector, a) for n, a in arrays.items()})

    def tensors(self, copies: tf.Tensor) -> Values:
        """Return the same for a ``[subject, entry]`` tensor."""
        parts = tf.split(copies, [int(np.prod(shape)) for shape in self.shapes.values()], axis=1)
        p = Values()
        for (name, shape), part in zip(self.shapes.items(), parts, strict=True):
            bijector = self._first[name].bijector
            free = tf.cast(
                tf.reshape(part, [copies.shape[0], *shape]), precision_of(bijector, tf.float32)
            )
            setattr(p, name, tf.cast(bijector.forward(free), tf.float32))
        return p

    def changed(self, theta: Array, **values: Any) -> Array:
        """Return ``theta`` with some parameters set to values on their own scale."""
        new = {name: self._unconstrained(self._first[name], v) for name, v in values.items()}
        return self.flatten(unflatten(theta, self.shapes) | new)

    def prior(self, data: Sketch) -> Prior:
        """Return the start and the prior, scaled to the training data."""
        size = sum(int(np.prod(shape)) for shape in self.shapes.values())
        index = unflatten(np.arange(size), self.shapes)
        start, free = np.full(size, np.nan), np.zeros(size, bool)
        marker, partner = np.full((2, size), -1)
        product_sd, weight, marginals = np.full(size, np.inf), np.ones(size), []
        for one in self.parameters:
            shape, everywhere = self.shapes[one.name], index[one.name]
            where = np.broadcast_to(one.where, shape)
            entries = everywhere[where]
            if one.axes[:1] == MARKER:
                marker[everywhere] = np.indices(shape)[0]
            if one.start is not None:
                value = one.start(data) if callable(one.start) else one.start
                start[entries] = np.broadcast_to(self._unconstrained(one, value), shape)[where]
                if not np.isfinite(start[entries]).all():
                    raise one.refusal("its start lies outside the range of its bijector")
            if one.prior is not None:
                free[entries] = np.broadcast_to(one.free, shape)[where]
                law = one.prior(data) if callable(one.prior) else one.prior
                arguments = {n: a[where] for n, a in _arguments(one, law, shape).items()}
                marginals.append(Marginal(entries, type(law), one.bijector, arguments))
            if one.product is not None:
                partner[entries] = index[one.product.times][marker[entries]]
                product_sd[entries], weight[entries] = one.product.sd, one.product.weight
        density = Marginals(size, marginals)
        start = np.where(np.isnan(start), density.mode, start)
        return Prior(density, start, free, marker, partner, product_sd, weight)

    @staticmethod
    def _unconstrained(parameter: Parameter, value: Any) -> Array:
        return _through(parameter.bijector, np.asarray(value, float), inverse=True)


def unflatten(theta: Array, shapes: Mapping[str, Sequence[int]]) -> dict[str, Array]:
    """Return the named arrays in the last axis of ``theta``."""
    ends = np.cumsum([int(np.prod(shape)) for shape in shapes.values()])
    named = zip(shapes.items(), np.split(theta, ends[:-1], axis=-1), strict=True)
    return {name: part.reshape((*theta.shape[:-1], *shape)) for (name, shape), part in named}


def _through(bijector: Any, values: Array, inverse: bool = False) -> Array:
    tensor = tf.cast(tf.constant(values), precision_of(bijector))
    return np.asarray((bijector.inverse if inverse else bijector.forward)(tensor), float)


def _arguments(parameter: Parameter, law: Any, shape: tuple[int, ...]) -> dict[str, Array]:
    """Return the numbers that make a prior, each in the parameter's shape."""
    given = {name: law.parameters.get(name) for name in law.parameter_properties()}
    try:
        return {
            name: np.broadcast_to(np.asarray(value, float), shape)
            for name, value in given.items()
            if value is not None
        }
    except (TypeError, ValueError):
        raise parameter.refusal(
            "its prior must be made from numbers alone, as tfd.Gamma(2.0, 1.0) is"
        ) from None

"""Classes, summed outside the integrator.

An integrator is given each subject once for each class. The integrand's likelihood includes the
chance of that class, so a subject's own likelihood is the sum over their copies.
"""

from typing import Any, Self, cast

import numpy as np
import tensorflow as tf
from scipy import special

from diseasecourse.inference.integrand import Integrand
from diseasecourse.inference.integrator import Evaluation, Integrator, Nodes, Objective
from diseasecourse.inference.panel import Array, Panel


def in_each_class(integrand: Integrand, panel: Panel) -> Panel:
    """Return the panel that an integrator is to be given."""
    n = integrand.n_classes
    return panel if n == 1 else integrand.supposing(panel, np.eye(n))


def summed(integrand: Integrand, inner: Integrator) -> Objective:
    """Return an integrator of subjects, given one of :func:`in_each_class`."""
    return cast(Objective, inner) if integrand.n_classes == 1 else Mixture(integrand, inner)


def merged(n: int, values: Array, nodes: Nodes) -> tuple[Array, Nodes]:
    """Return subjects' values and nodes from their copies', with indicators of the class."""
    if n == 1:
        return values, nodes
    total, chances = _shares(values.reshape(-1, n))
    indicators = np.tile(np.eye(n, dtype=np.float32), (len(total), 1))[..., None]
    shared = np.hstack([nodes.shared, indicators.repeat(nodes.shared.shape[-1], axis=-1)])
    weights = nodes.weights * chances.reshape(-1, 1, 1)
    joined = (np.concatenate([a[c::n] for c in range(n)], -1) for a in (shared, nodes.own, weights))
    return total, Nodes(*joined)


class Mixture(Objective):
    """The sum over classes of another integrator's results. It trains if that one does.

    Its state is the other's, with a class axis after the subject. Its slope is likewise, and ends
    with the ``[subject, class]`` values.
    """

    def __init__(self, integrand: Integrand, inner: Integrator) -> None:
        self.integrand, self.inner, self._n = integrand, cast(Objective, inner), integrand.n_classes

    def posterior(self, theta: Array) -> tuple[Array, Nodes]:
        """Return each subject's log marginal likelihood, and the nodes of every class in turn."""
        return merged(self._n, *self.inner.posterior(theta))

    def evaluate(self, theta: Array, state: Any, tolerance: float) -> Evaluation:
        """Return it. A subject's gradient is their copies', each by its posterior chance."""
        found = self.inner.evaluate(theta, None if state is None else of_copies(state), tolerance)
        values, scores, state, slope = tf.nest.map_structure(self._by_class, tuple(found))
        total, chances = _shares(values)
        scores = np.where(chances[..., None] > 0, chances[..., None] * scores, 0).sum(axis=1)
        return Evaluation(total, scores, state, (*slope, values))

    def only(self, rows: Array) -> Self:
        """Return the same for some of the subjects."""
        copies = (self._n * rows[:, None] + np.arange(self._n)).ravel()
        return type(self)(self.integrand, self.inner.only(copies))

    def errors(self, theta: Array, at: Evaluation) -> Array:
        """Return by how much twice the nodes would change each subject's value."""
        errors = self._by_class(self.inner.errors(theta, self._inner(at)))
        return np.asarray(_shares(at.slope[-1] + errors)[0] - at.values)

    def finer(self, errors: Array) -> Self | None:
        """Return the same with more nodes, if such errors call for that and it would help."""
        finer = self.inner.finer(np.repeat(errors, self._n))
        return None if finer is None else type(self)(self.integrand, finer)

    def optimised(self, at: Evaluation) -> tuple[Array, Array]:
        """Return the numbers that were optimised in every class, and the gradients in them."""
        numbers, gradients = self.inner.optimised(self._inner(at))
        gradients = gradients * _shares(at.slope[-1])[1].reshape(-1, 1)
        shape = len(at.values), self._n * numbers.shape[1]
        return numbers.reshape(shape), gradients.reshape(shape)

    def frozen(self) -> Self:
        """Return the same with nodes that no longer jump as the globals move."""
        still = self.inner.frozen()
        return self if still is self.inner else type(self)(self.integrand, still)

    def _by_class(self, array: Array) -> Array:
        return array.reshape(len(array) // self._n, self._n, *array.shape[1:])

    def _inner(self, at: Evaluation) -> Evaluation:
        *slope, values = of_copies(at.slope)
        slope = type(at.state)(*slope) if slope else ()
        return Evaluation(values, np.empty(0), of_copies(at.state), slope)


def of_copies(arrays: Any) -> Any:
    """Return a nest of ``[subject, class, ...]`` arrays with a row for each copy."""
    return tf.nest.map_structure(lambda a: a.reshape(a.shape[0] * a.shape[1], *a.shape[2:]), arrays)


def _shares(values: Array) -> tuple[Array, Array]:
    """Return the log of the sum of ``[subject, class]`` likelihoods, and each one's share."""
    values = np.where(np.isnan(values), -np.inf, values).astype(float)
    total = special.logsumexp(values, axis=1)
    with np.errstate(invalid="ignore"):
        return total, np.exp(values - total[:, None]).astype(np.float32)

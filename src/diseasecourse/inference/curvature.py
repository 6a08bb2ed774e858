"""An objective's curvature in the globals, with every subject's latents integrated out afresh."""

import numpy as np

from diseasecourse.inference.integrator import Evaluation, Objective
from diseasecourse.inference.panel import Array, take_rows
from diseasecourse.progress import progress_bar

_FEW = 150  # parameters: up to this, central differences are worth twice the time of one-sided ones
_STEP = 0.3  # standard errors
_MANY = 150  # subjects: with more, their rounding errors add up, and a step grows with them
_MAX_CHANGE = 0.05  # in any one unconstrained parameter
_SLACK = 1e-3  # nats that the surrogates may leave ungained, after a move of one standard error
_MAX_NUMBERS = 2**25  # held at once, beyond which subjects are taken in groups


def curvature(objective: Objective, theta: Array, centre: Evaluation, moves: Array) -> Array:
    """Return minus the second derivatives along the columns of ``moves``, by differences.

    Each column should be about one standard error long.

    A surrogate never quite catches up with a move, and where the latents hide most of the
    information, a small lag multiplies the curvature. So the differences are taken in the globals
    and the surrogates together, along the path that both took. That cancels the lag to first order.
    """
    n, size = len(centre.values), objective.optimised(centre)[0].size * moves.shape[1]
    step, slack = _STEP * np.sqrt(max(n / _MANY, 1)), _SLACK / n
    if size <= _MAX_NUMBERS:
        return _differences(objective, theta, centre, moves, step, slack)
    total = np.zeros((moves.shape[1],) * 2)
    for rows in np.array_split(np.arange(n), min(size // _MAX_NUMBERS + 1, n)):
        group = objective.only(rows)
        start = group.evaluate(theta, take_rows(centre.state, rows), np.inf)
        total += _differences(group, theta, start, moves, step, slack)
    return total


def _differences(
    objective: Objective, theta: Array, centre: Evaluation, moves: Array, step: float, slack: float
) -> Array:
    def reached(move: Array, size: float) -> list[Array]:
        at = centre
        if size:
            at = objective.evaluate(theta + size * move, centre.state, slack * size**2)
        return [at.scores.sum(axis=0, dtype=float), *objective.optimised(at)]

    n_moves = moves.shape[1]
    changes = [np.empty((n_moves, part.size)) for part in reached(theta, 0)]
    exact = not changes[1].size  # nothing can lag, so a short step to one side is enough
    central = n_moves <= _FEW and not exact
    for index, move in enumerate(progress_bar("Curvature", moves.T, delay=10)):
        size = min(step, _MAX_CHANGE / np.abs(move).max()) / (3 if central or exact else 1)
        ends = zip(changes, reached(move, size), reached(move, -size * central), strict=True)
        for change, ahead, behind in ends:
            change[index] = (ahead - behind).ravel() / (size * (1 + central))
    gradients, paths, slopes = changes
    result = -(gradients @ moves + slopes @ paths.T)
    return np.asarray((result + result.T) / 2)

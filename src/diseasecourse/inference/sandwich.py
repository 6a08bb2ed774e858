"""The sampling covariance of the global parameters."""

import numpy as np
from scipy import linalg

from diseasecourse.errors import DataError
from diseasecourse.inference.integrator import Evaluation, Objective
from diseasecourse.inference.optimiser import information
from diseasecourse.inference.panel import Array
from diseasecourse.inference.prior import Prior
from diseasecourse.progress import progress_bar

_FEW = 150  # parameters: up to this, central differences are worth twice the time of one-sided ones
_STEP = 0.3  # standard errors
_MAX_CHANGE = 0.05  # in any one unconstrained parameter
_SLACK = 0.01
# Curvatures, as shares of what the spread of the subjects' gradients and the prior would suggest.
_SUSPECT = 0.1
_FLAT = 0.003


def covariance(
    objective: Objective,
    prior: Prior,
    theta: Array,
    centre: Evaluation,
    held: Array,
    *,
    with_prior: bool,
) -> Array:
    """Return the sandwich covariance of the parameters at the optimum ``theta``.

    The bread is the objective's curvature, by differences of its gradient with every subject's
    latents integrated out afresh, so that it allows for not knowing them. The filling is the
    spread of the subjects' gradients, which keeps the result honest where the model is wrong.
    If the fit had a prior, its pull on this estimate is added, so that the result is a mean squared
    error and allows for a prior that disagrees with the data.

    Entries marked in ``held`` do not vary. Those along which the objective is flat are NaN.

    Raises:
        DataError: If the objective curves upwards in some direction.
    """
    scores, kept = centre.scores.astype(float), np.flatnonzero(~held[prior.free])
    # Each column is a move of about one standard error, so that all differences are equally exact.
    root = linalg.cholesky(information(centre.scores, prior, theta)[np.ix_(kept, kept)])
    steps = np.zeros((prior.free.sum(), len(kept)))
    steps[kept] = linalg.solve_triangular(root, np.eye(len(root)))
    moves = prior.jacobian(theta) @ steps
    from_prior = with_prior * steps.T @ (prior.precision(theta) @ steps)

    def gradient_at(move: Array, size: float) -> Array:
        slack = _SLACK * size**2 / len(scores)
        moved = objective.evaluate(theta + size * move, centre.state, slack)
        return np.asarray(moved.scores.sum(axis=0, dtype=float))

    def curvature(directions: Array, central: bool) -> Array:
        changes = []
        for move in progress_bar("Curvature", (moves @ directions).T, delay=10):
            size = min(_STEP, _MAX_CHANGE / np.abs(move).max()) / (3 if central else 1)
            behind = gradient_at(move, -size) if central else scores.sum(axis=0)
            changes.append((behind - gradient_at(move, size)) / (size * (1 + central)))
        return np.asarray(
            moves.T @ np.reshape(changes, (-1, len(theta))).T + from_prior @ directions
        )

    rough = curvature(np.eye(len(root)), central=len(root) <= _FEW)
    values, axes = linalg.eigh((rough + rough.T) / 2)
    import os

    if os.environ.get("DBG"):
        print("first", values[:8].round(4), values[-1], np.abs(rough - rough.T).max())
    # The errors of many differences add up in the lowest curvatures, so those are measured again.
    matrix, low = np.diag(values), values < _SUSPECT
    matrix[:, low] = axes.T @ curvature(axes[:, low], central=True)
    matrix[np.ix_(low, ~low)] = matrix[np.ix_(~low, low)].T
    values, turn = linalg.eigh((matrix + matrix.T) / 2)
    if os.environ.get("DBG"):
        print("again", values[:8].round(4))
    if values[0] < -_FLAT:
        raise DataError(
            "The fit is at a saddle of its objective, not at a peak, so it has no intervals. "
            "Fit again with restarts=5, or fit a simpler model."
        )
    axes, flat = axes @ turn, values < _FLAT
    spread = (scores - scores.mean(axis=0)) @ moves
    pull = with_prior * prior.gradient(theta) @ steps
    filling = spread.T @ spread + from_prior + np.outer(pull, pull)
    bread = moves @ (axes[:, ~flat] / values[~flat]) @ axes[:, ~flat].T
    result = bread @ filling @ bread.T
    unknown = ((moves @ axes[:, flat]) ** 2).sum(axis=1) / _FLAT > result.diagonal()
    return np.where(unknown[:, None] | unknown, np.nan, result)

"""The sampling covariance of the global parameters."""

import numpy as np
from scipy import linalg
from tqdm.auto import tqdm

from diseasecourse.inference.optimiser import Evaluation, Objective, information
from diseasecourse.inference.panel import Array
from diseasecourse.inference.prior import Prior


def covariance(objective: Objective, prior: Prior, theta: Array, centre: Evaluation) -> Array:
    """Return the sandwich covariance of the parameters at the optimum ``theta``.

    The bread is the objective's curvature, by differences of its gradient with every subject's
    latents integrated out afresh, so that it allows for not knowing them. The filling is the
    spread of the subjects' gradients, which keeps the result honest where the model is wrong.
    To it is added the prior's pull on this estimate, so that the result is a mean squared error
    and allows for a prior that disagrees with the data.
    """
    scores = centre.scores.astype(float)
    gradient = scores.sum(axis=0)
    # Each column is a move of about one standard error, so that all differences are equally exact.
    root = linalg.cholesky(information(centre.scores, prior, theta))
    steps = linalg.solve_triangular(root, np.eye(len(root)))
    moves = prior.jacobian(theta) @ steps

    def gradient_at(move: Array, size: float) -> Array:
        slack = _SLACK * size**2 / len(scores)
        moved = objective.evaluate(theta + size * move, centre.state, slack)
        return np.asarray(moved.scores.sum(axis=0, dtype=float))

    changes = []
    for move in tqdm(moves.T, desc="Curvature", delay=10, leave=False):
        size = min(_STEP, _MAX_CHANGE / np.abs(move).max())
        if len(root) <= _FEW:
            changes.append(
                (gradient_at(move, -size / 3) - gradient_at(move, size / 3)) * 1.5 / size
            )
        else:
            changes.append((gradient - gradient_at(move, size)) / size)
    from_data = np.array(changes) @ moves
    from_prior = steps.T @ prior.precision(theta) @ steps
    spread = (scores - scores.mean(axis=0)) @ moves
    pull = prior.gradient(theta) @ steps
    filling = spread.T @ spread + from_prior + np.outer(pull, pull)
    # At a maximum no direction curves upwards; where one seems to, its sign is put down to error.
    values, axes = linalg.eigh((from_data + from_data.T) / 2, from_prior)
    bread = moves @ (axes / (1 + np.abs(values))) @ axes.T
    return np.asarray(bread @ filling @ bread.T)


_FEW = 150  # parameters: up to this, central differences are worth twice the time of one-sided ones
_STEP = 0.3
_MAX_CHANGE = 0.05
_SLACK = 0.01

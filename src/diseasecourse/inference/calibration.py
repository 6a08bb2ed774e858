"""A correction of forecasts, learnt by forecasting the training subjects' own later visits.

The likelihood describes whole records, and not who comes back. Those still measured after many
years are healthier than it expects, above all where it expects the worst; and trajectories wander
more than a few latents can follow. Both show when later visits are forecast from the first ones:
the normal scores of what was measured should be standard normal, and are not. So the scores are
regressed on a few features of the forecast, and new forecasts are moved and widened to match.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from diseasecourse.inference.panel import Array, Panel, Subjects
from diseasecourse.inference.predictive import GRID, Predictive, QuantileFunction
from diseasecourse.inference.rule import WeightedNodes
from diseasecourse.inference.structure import ROUNDING, Structure

#: What the shift depends on, besides a constant.
FEATURES = ("horizon", "level", "horizon × level", "recent values − level")


class Calibrated(Predictive):
    """A :class:`Predictive` with the correction. ``recent`` is from :func:`recent_values`."""

    def __init__(
        self,
        structure: Structure,
        theta: Array,
        subjects: Subjects,
        nodes: WeightedNodes,
        ages: Array,
        recent: Array,
    ) -> None:
        super().__init__(structure, theta, subjects, nodes, ages)
        self._params, self._recent = structure.unflatten(theta), recent
        self._ahead = (ages - subjects.end)[:, None] / self._params["forecast_reach"]

    @cached_property
    def moments(self) -> Array:
        """The ``[2, row, marker]`` centre and spread of the uncorrected forecasts."""
        return self.centre_and_spread()

    @cached_property
    def features(self) -> Array:
        """``[row, marker, 1 + feature]``, each of about unit spread, and bounded.

        They are zero for someone never measured, and fade to zero before the latest visit.
        """
        centre, spread = self.moments
        horizon = 4 * np.tanh(np.maximum(self._ahead, 0)) - 1.6
        level = np.clip(centre, -4, 4)
        surprise = np.clip(np.nan_to_num((self._recent - centre) / spread), -3, 3)
        columns = np.broadcast_arrays(1.0, horizon, level, horizon * level, surprise)
        measured = np.isfinite(self._recent).any(axis=1, keepdims=True)
        fade = measured * np.exp(10 * np.minimum(self._ahead, 0))
        return np.asarray(np.stack(columns, axis=-1) * fade[..., None])

    def cdf(self, values: Array) -> Array:
        """Return the corrected probability of being at or below each value."""
        weights = np.column_stack([self._params["forecast_shift"], self._params["forecast_slopes"]])
        scores = special.ndtri(super().cdf(values)) - _shift(self.features, weights)[..., None]
        widening = np.exp(self._params["forecast_log_spread"])[:, None]
        return np.asarray(special.ndtr(scores / widening))

    def _rough_curve(self) -> QuantileFunction:
        centre, spread = self.moments[..., None]
        return self._through(centre + spread * np.sinh(np.linspace(-5, 5, GRID)))


def recent_values(panel: Panel) -> Array:
    """Return ``[subject, marker]`` means that favour the latest values, or NaN for none."""
    shape = (panel.n_subjects, len(panel.family))
    series = panel.subject * shape[1] + panel.marker
    weight = _FORGETTING ** pd.Series(series).groupby(series).cumcount(ascending=False).to_numpy()
    total, mass = (np.bincount(series, w, np.prod(shape)) for w in (weight * panel.value, weight))
    return np.asarray(total / np.where(mass > 0, mass, np.nan)).reshape(shape)


def calibrate(
    structure: Structure,
    theta: Array,
    panel: Panel,
    posterior: Callable[[Panel], WeightedNodes],
    n_parameters: int,
) -> Array:
    """Return the globals with the correction filled in.

    Args:
        structure: The model.
        theta: Its global parameters, with no correction yet.
        panel: The training data.
        posterior: Returns the posterior given some history.
        n_parameters: The number that were fitted.
    """
    params = structure.unflatten(theta.copy())
    # Training subjects are forecast better than new ones, as in any regression: with P parameters
    # a marker and n subjects, the variance of a new error is 1 + P / n times theirs. The priors
    # hold the parameters so firmly that each counts for about a half.
    optimism = np.log1p(min(n_parameters / 2 / structure.n_markers / panel.n_subjects, 1)) / 2
    history, person, later = _rehearsals(panel)
    if not later.empty:
        owner, ages = (later.index.get_level_values(name).to_numpy() for name in ("case", "age"))
        params["forecast_reach"][...] = 2 * np.mean(ages - history.subjects.end[owner])
        theta, nodes, recent = structure.flatten(params), posterior(history), recent_values(history)
        resolution = params["rounding"] / ROUNDING
        edges = np.nan_to_num(later.to_numpy())[..., None] + resolution[:, None] * [-0.5, 0.5]
        parts = []
        for rows in np.array_split(np.arange(len(later)), 1 + later.size // _CELLS_AT_ONCE):
            own = owner[rows]
            block = Calibrated(
                structure,
                theta,
                history.subjects.take(own),
                nodes.take(own),
                ages[rows],
                recent[own],
            )
            parts.append((block.features, block.moments[1], block.cdf(edges[rows])))
        features, spread, cdf = map(np.concatenate, zip(*parts, strict=True))
        scores = _scores(edges, cdf, panel.limits)
        for k, seen in enumerate(later.notna().to_numpy().T):
            if seen.any():
                weights, params["forecast_log_spread"][k] = _regress(
                    features[seen, k],
                    scores[seen, k],
                    spread[seen, k],
                    len(np.unique(person[owner[seen]])),
                )
                params["forecast_shift"][k], params["forecast_slopes"][k] = weights[0], weights[1:]
    params["forecast_log_spread"] += optimism
    return structure.flatten(params)


_FORGETTING = 0.4  # a value's weight, relative to the next one's
_VISITS_SHOWN = (1, 2, 3, 5, 8)
_MAX_CASES = 1200
_MAX_VISITS = 5000
_CELLS_AT_ONCE = 3000
_PRIOR_SUBJECTS = 12  # so many imaginary subjects need no correction
_MAX_SHIFT = 2.0  # standard deviations


def _rehearsals(panel: Panel) -> tuple[Panel, Array, pd.DataFrame]:
    """Cut records short, each at several lengths.

    Returns:
        The histories, as a panel with a subject for each case; each case's real subject; and the
        later visits, by case and age, with a column a marker.
    """
    panel = panel.take(_evenly(panel.n_subjects, 4 * _MAX_CASES))
    names = ("subject", "marker", "age", "value")
    cells = pd.DataFrame({name: getattr(panel, name) for name in names})
    cells["visit"] = cells.groupby("subject")["age"].rank(method="dense")
    cases = cells.groupby("subject", as_index=False).agg(visits=("visit", "max"))
    cases = cases.merge(pd.DataFrame({"shown": _VISITS_SHOWN}), how="cross")
    cases = cases[cases["shown"] < cases["visits"]]
    cases = cases.iloc[_evenly(len(cases), _MAX_CASES)].reset_index(drop=True)
    cells = cases.reset_index(names="case").merge(cells)
    past = cells[cells["visit"] <= cells["shown"]]

    person, last = cases["subject"].to_numpy(), past.groupby("case")["age"].max().to_numpy()
    subjects = panel.subjects.take(person)
    history = replace(
        panel,
        subjects=subjects._replace(end=last, event=np.zeros_like(last)),
        subject=past["case"].to_numpy(),
        **{name: past[name].to_numpy() for name in names[1:]},
    )
    later = cells.drop(past.index).pivot_table("value", ["case", "age"], "marker")
    later = later.reindex(columns=range(len(panel.family)))
    return history, person, later.iloc[_evenly(len(later), _MAX_VISITS)]


def _evenly(n: int, at_most: int) -> Array:
    return np.unique(np.linspace(0, n - 1, min(n, at_most)).round().astype(int))


def _scores(edges: Array, cdf: Array, limits: Array) -> Array:
    """Return the normal scores of rounded values, from the CDF at each one's two edges."""
    # A rounded score, or one at a bound, falls anywhere in its share of the distribution.
    below = np.where(edges[..., 0] < limits[0], 0, cdf[..., 0])
    above = np.where(edges[..., 1] > limits[1], 1, cdf[..., 1])
    share = np.random.default_rng(0).uniform(below, np.maximum(above, below))
    return np.asarray(special.ndtri(np.clip(share, 1e-4, 1 - 1e-4)))


def _regress(features: Array, scores: Array, spread: Array, n_subjects: int) -> tuple[Array, float]:
    """Return a ridge regression of the scores' median, and the log spread of what it leaves.

    A forecast counts in proportion to its ``spread``, as it does in a mean absolute error. What is
    left is measured by its central 90%.
    """
    worth = spread * n_subjects / spread.sum()
    penalty, weights = _PRIOR_SUBJECTS * np.eye(features.shape[1]), np.zeros(features.shape[1])
    for _ in range(25):  # reweighted least squares, on an absolute error with a rounded tip
        weighted = features.T * worth / np.hypot(scores - features @ weights, 0.2)
        weights = np.linalg.solve(weighted @ features + penalty, weighted @ scores)
    low, high = np.quantile(scores - _shift(features, weights), [0.05, 0.95])
    log_spread = np.log(max((high - low) / (2 * special.ndtri(0.95)), 0.5))
    return weights, float(log_spread * n_subjects / (n_subjects + _PRIOR_SUBJECTS))


def _shift(features: Array, weights: Array) -> Array:
    return np.asarray(np.clip((features * weights).sum(axis=-1), -_MAX_SHIFT, _MAX_SHIFT))

"""Whether a marker is better modelled in logarithms, judged before any model is fitted."""

import numpy as np
import pandas as pd

from diseasecourse.cohort.marker import Marker

_CLEAR = 3.0  # nats by which logarithms must describe the noise better
_ENOUGH = 20  # visits that lie between two others


def wants_logs(marker: Marker, cells: pd.DataFrame) -> bool:
    """Return whether the marker is positive and skewed, with noise in proportion to its level.

    Skew alone says nothing, since a sigmoid that most subjects have yet to climb is skewed too.
    ``cells`` has subject, age and value, in order of subject and age.
    """
    values = cells["value"]
    if np.isfinite(marker.limits).all() or not len(values) or values.min() < 0:
        return False
    low, middle, high = values.quantile([0.05, 0.5, 0.95])
    if high < 2 * low or high - middle < middle - low or (values == 0).mean() > 0.25:
        return False
    level, miss = _misses(cells)
    if len(level) < _ENOUGH:  # with no record of noise, take logarithms if they undo the skew
        return bool(low > 0 and values.skew() > 1 + abs(np.log(values[values > 0]).skew()))
    level = np.maximum(level, values[values > 0].min())

    def fit(power: float) -> float:
        """Return the log likelihood of Laplace noise whose size is the level to this power."""
        size = np.mean(miss / level**power) + 1e-300
        return float(-len(miss) * np.log(size) - power * np.log(level).sum())

    return fit(1) - fit(0.5 if marker.kind == "count" else 0) > _CLEAR


def _misses(cells: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return the level around each visit, and how far it lies from what its neighbours suggest."""
    now, series = cells[["age", "value"]], cells.groupby("subject", sort=False)[["age", "value"]]
    before, after = series.shift(1), series.shift(-1)
    share = (now["age"] - before["age"]) / (after["age"] - before["age"])
    if share.count() < _ENOUGH:
        after, share = before, 0 * before["age"]
    line = before["value"] + share * (after["value"] - before["value"])
    weight = (1 - share) ** 2 + share**2  # so that the level is independent of the miss
    level = (line + weight * now["value"]) / (1 + weight)
    miss = (now["value"] - line).abs() / np.sqrt(1 + weight)
    return level.dropna().to_numpy(), miss.dropna().to_numpy()

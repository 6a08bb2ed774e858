"""How good forecasts were: their errors, and whether their stated uncertainty was honest."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from diseasecourse.cohort import validation

# The middles of 50 equally likely slices, at which a forecast distribution is summarised.
PROBABILITIES = (np.arange(50) + 0.5) / 50


def crps(observed: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """Return [cell] continuous ranked probability scores, in the marker's units. Lower is better.

    The score is twice the quantile loss, averaged over probabilities. For a forecast with no
    spread, it is the absolute error.

    Args:
        observed: [cell] measurements.
        quantiles: [cell, probability] forecast quantiles at ``PROBABILITIES``.
    """
    miss = observed[:, None] - quantiles
    return 2 * np.mean(miss * (PROBABILITIES - (miss < 0)), axis=1)


def pit(observed: np.ndarray, quantiles: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return [cell] probabilities of a lower measurement: uniform, if the forecasts are right.

    Between two quantiles, and across a tie such as a score at its ceiling, the value is drawn
    uniformly, which keeps that property.
    """
    edges = np.concatenate([[0], PROBABILITIES, [1]])
    below = np.sum(quantiles < observed[:, None], axis=1)
    reached = np.sum(quantiles <= observed[:, None], axis=1)
    drawn = rng.uniform(edges[below], edges[reached + 1])
    return np.where(np.isnan(quantiles).any(axis=1), np.nan, drawn)


def absolute_error(cells: pd.DataFrame, point: str = "median") -> pd.Series:
    """Return each cell's absolute error, refusing cells that have no forecast."""
    validation.require_columns(cells, ["subject", "observed", point], "the forecasts")
    complaint = "every scored measurement needs a forecast"
    validation.refuse_first(cells[point].isna(), cells[point], cells["subject"], complaint)
    return (cells[point] - cells["observed"]).abs()


def score(
    cells: pd.DataFrame,
    by: Sequence[str] = ("method", "history", "marker"),
    *,
    point: str = "median",
) -> pd.DataFrame:
    """Return a row a group: subjects, cells, mae, sd, se, coverage, width and crps.

    ``mae`` and ``sd`` are the mean and standard deviation of the absolute error, pooled over
    cells. ``se`` is the standard error of ``mae``, with subjects as the independent units.
    ``coverage`` is the share of measurements inside their intervals, and ``width`` the intervals'
    mean width.

    Args:
        cells: The result of :func:`cross_validate`.
        by: The columns to group by.
        point: The forecast to score: ``"median"``, ``"mean"`` or ``"mode"``.
    """
    width = cells["upper"] - cells["lower"]
    inside = cells["observed"].between(cells["lower"], cells["upper"])
    groups = cells.assign(
        error=absolute_error(cells, point),
        width=width,
        inside=inside.astype(float).where(width.notna()),
    ).groupby(list(by), sort=False, observed=True)
    table = groups.agg(
        subjects=("subject", "nunique"),
        cells=("error", "size"),
        mae=("error", "mean"),
        sd=("error", "std"),
        coverage=("inside", "mean"),
        width=("width", "mean"),
        crps=("crps", "mean"),
    )
    errors = groups[["error", "subject"]].apply(lambda g: clustered_se(g["error"], g["subject"]))
    table.insert(4, "se", errors)
    return table.reset_index()


def clustered_se(values: pd.Series, subjects: pd.Series) -> float:
    """Return the standard error of a mean over cells, when only subjects are independent."""
    totals = (values - values.mean()).groupby(subjects).sum()
    if len(totals) < 2:
        return np.nan
    return float(np.sqrt(len(totals) * totals.var()) / len(values))


def calibration(
    cells: pd.DataFrame,
    by: Sequence[str] = ("method", "marker"),
    *,
    levels: Sequence[float] = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.98),
) -> pd.DataFrame:
    """Return how often central intervals held the measurement: ``by``, nominal and observed.

    A measurement on an interval's edge counts in proportion. Methods with no
    forecast distribution are left out.
    """
    rows = cells[[*by, "pit"]].dropna(subset="pit")
    rows = rows.merge(pd.DataFrame({"nominal": levels}), how="cross")
    rows["observed"] = (rows["pit"] - 0.5).abs() <= rows["nominal"] / 2
    groups = rows.groupby([*by, "nominal"], sort=False, observed=True)
    return groups["observed"].mean().reset_index()

"""Held-out errors and calibration, from the tables that ``diseasecourse.evaluation`` returns."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from diseasecourse.cohort import Marker
from diseasecourse.errors import DataError
from diseasecourse.plots.layout import label, legend, panels, wrapped
from diseasecourse.plots.theme import GREY, INK, PALETTE, mark_synthetic, method_colours, themed

_Z95 = 1.96
_SHAPES = "osD^vPX<>*h"


@themed
def error_comparison(
    scores: pd.DataFrame,
    *,
    highlight: Sequence[str] = (),
    markers: Sequence[Marker] = (),
    synthetic: bool = False,
) -> Figure:
    """Return a panel a marker, with each method's mean absolute error and its 95% interval.

    Args:
        scores: Columns method, marker, mae and se, for one history length.
        highlight: The methods to draw in colour.
        markers: Gives the units.
        synthetic: Whether the data were simulated.
    """
    half = _Z95 * scores["se"]
    rows = scores.assign(lower=scores["mae"] - half, upper=scores["mae"] + half)
    coloured = rows["method"].isin(highlight) | (len(highlight) == 0)
    rows["colour"] = np.where(coloured, PALETTE[0], GREY)
    return mark_synthetic(_forest(rows, "mae", "Mean absolute error", markers), synthetic)


@themed
def error_differences(
    differences: pd.DataFrame,
    *,
    xlabel: str = "Extra error",
    markers: Sequence[Marker] = (),
    synthetic: bool = False,
) -> Figure:
    """Return a panel a marker, with each method's paired difference from the reference.

    ``differences`` has columns method, marker, difference, lower and upper. Intervals that include
    zero are grey, those above it (the reference wins) blue, and those below it orange.
    """
    sides = [differences["lower"] > 0, differences["upper"] < 0]
    rows = differences.assign(colour=np.select(sides, PALETTE[:2], GREY))
    figure = _forest(rows, "difference", xlabel, markers)
    for ax in figure.axes:
        ax.axvline(0, color=INK, lw=0.8, zorder=1)
    return mark_synthetic(figure, synthetic)


def _forest(rows: pd.DataFrame, x: str, xlabel: str, markers: Sequence[Marker]) -> Figure:
    if rows.duplicated(["method", "marker"]).any():
        raise DataError("Give one row a method and marker, for instance one history length.")
    place = {method: i for i, method in enumerate(rows["method"].unique())}
    parts = rows.groupby("marker", sort=False, observed=True)
    figure, axes = panels(parts.ngroups, height=0.9 + 0.26 * len(place), extra=0.1, sharey=True)
    for ax, (name, part) in zip(axes, parts, strict=True):
        y = [place[method] for method in part["method"]]
        ax.hlines(y, part["lower"], part["upper"], list(part["colour"]))
        ax.scatter(part[x], y, 26, list(part["colour"]), zorder=3)
        ax.set_yticks(range(len(place)), [wrapped(method, 32) for method in place])
        ax.set(ylim=(len(place) - 0.5, -0.5), xlabel=xlabel)
        ax.set_title(label(name, markers), fontsize="medium")
        ax.xaxis.set_major_locator(MaxNLocator(3))
        ax.grid(axis="y")
    return figure


@themed
def error_curves(
    scores: pd.DataFrame,
    x: str = "history",
    *,
    xlabel: str = "Past visits",
    markers: Sequence[Marker] = (),
    synthetic: bool = False,
) -> Figure:
    """Return a panel a marker, with each method's mean absolute error against the column ``x``.

    ``scores`` has columns method, marker, mae, se and the numbers ``x``. Bars are 95% intervals.
    """
    rows = scores.assign(half=_Z95 * scores["se"])
    figure = _lines_by_method(rows, x, "mae", xlabel, "Mean absolute error", markers)
    if scores[x].nunique() <= 7:
        for ax in figure.axes:
            ax.set_xticks(scores[x].unique().astype(float))
    return mark_synthetic(figure, synthetic)


@themed
def calibration(table: pd.DataFrame, *, synthetic: bool = False) -> Figure:
    """Return a panel a marker, with the share that intervals held against the share they claimed.

    ``table`` has columns method, marker, nominal and observed. Below the diagonal, intervals are
    too narrow.
    """
    labels = "Stated probability", "Measurements inside"
    figure = _lines_by_method(table, "nominal", "observed", *labels, ())
    for ax in figure.axes:
        ax.plot([0, 1], [0, 1], color=GREY, lw=0.8, ls="--", zorder=1)
        ax.set(xlim=(0, 1.02), ylim=(0, 1.02))
        for axis in ax.xaxis, ax.yaxis:
            axis.set_ticks([0, 0.5, 1])
            axis.set_major_formatter(PercentFormatter(1))
    return mark_synthetic(figure, synthetic)


def _lines_by_method(
    rows: pd.DataFrame, x: str, y: str, xlabel: str, ylabel: str, markers: Sequence[Marker]
) -> Figure:
    palette = method_colours(rows["method"])
    shapes = dict(zip(palette, cycle(_SHAPES), strict=False))
    # Error bars at one x are moved apart, so that each shows.
    reach = 0.03 * np.ptp(rows[x].to_numpy(float)) if "half" in rows and len(palette) > 1 else 0
    shifts = dict(zip(palette, np.linspace(-reach, reach, len(palette)), strict=True))
    parts = rows.groupby("marker", sort=False, observed=True)
    figure, axes = panels(parts.ngroups, height=2.5, extra=0.4)
    entries = {}
    for ax, (name, part) in zip(axes, parts, strict=True):
        for method, line in part.groupby("method", sort=False, observed=True):
            line = line.sort_values(x)
            entries[method] = ax.errorbar(
                line[x].astype(float) + shifts[method],
                line[y],
                line.get("half"),
                color=palette[method],
                marker=shapes[method],
                ms=3.5,
                lw=1.3,
                elinewidth=0.6,
            ).lines[0]
        ax.set_title(label(name, markers), fontsize="medium")
        ax.set_xlabel(xlabel)
        if ax.get_subplotspec().is_first_col():  # type: ignore[union-attr]
            ax.set_ylabel(ylabel)
    legend(figure, entries)
    return figure

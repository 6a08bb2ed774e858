"""Whether what a fit leaves unexplained looks like noise."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import special

from diseasecourse.errors import DataError
from diseasecourse.plots.layout import wrapped
from diseasecourse.plots.theme import GREY, INK, WIDTH, mark_synthetic, marker_colours, themed

_BINS = 8


@themed
def residuals(table: pd.DataFrame, *, synthetic: bool = False) -> Figure:
    """Return a row of three panels for each marker in the table of ``fit.residuals``.

    The first two show the scores against the marker's progress and against time. Their lines are
    the 10th, 50th and 90th percentiles, which should stay on the grey ones. The third shows the
    scores against the normal distribution's quantiles, and should follow the diagonal.
    """
    if table.empty:
        raise DataError("There is nothing to draw: the table has no rows.")
    table = table.assign(years=table["age"] - table.groupby("subject")["age"].transform("min"))
    palette = marker_colours(table["marker"])
    size = (WIDTH, 0.6 + 1.7 * len(palette))
    figure, grid = plt.subplots(
        len(palette), 3, figsize=size, sharex="col", sharey=True, squeeze=False
    )
    for axes, (name, colour) in zip(grid, palette.items(), strict=True):
        rows = table[table["marker"] == name]
        for ax, column in zip(axes, ["progress", "years"], strict=False):
            _against(ax, rows[column], rows["score"], colour)
        expected = special.ndtri((np.arange(len(rows)) + 0.5) / len(rows))
        axes[2].axline((0, 0), slope=1, color=GREY, lw=0.8)
        axes[2].scatter(expected, np.sort(rows["score"]), 4, colour, lw=0)
        axes[0].set_ylabel(wrapped(name, 18))
    for ax, text in zip(
        grid[-1], ["Progress", "Years since first visit", "Normal quantile"], strict=True
    ):
        ax.set_xlabel(text)
    figure.supylabel("Quantile residual")
    return mark_synthetic(figure, synthetic)


def _against(ax: Axes, x: pd.Series, score: pd.Series, colour: str) -> None:
    ax.scatter(x, score, 3, colour, lw=0, alpha=0.3)
    bins = (x.rank() - 1) * _BINS // len(x)
    for share in 0.1, 0.5, 0.9:
        ax.axhline(special.ndtri(share), color=GREY, lw=0.8)
        ax.plot(x.groupby(bins).median(), score.groupby(bins).quantile(share), color=INK, lw=1)

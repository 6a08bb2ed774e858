"""The order in which markers change, and how sure that order is."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from diseasecourse.cohort import Marker
from diseasecourse.plots.layout import legend, shortened
from diseasecourse.plots.theme import (
    GREY,
    INK,
    WIDTH,
    colours,
    mark_synthetic,
    marker_colours,
    themed,
)

_NOTE: dict[str, Any] = {"size": 8, "color": GREY, "style": "italic", "backgroundcolor": "white"}


@themed
def ordering(
    table: pd.DataFrame, *, markers: Sequence[Marker] = (), synthetic: bool = False
) -> Figure:
    """Return each marker's onset beside its rate, earliest at the top.

    Args:
        table: Columns marker, onset and rate; optionally since, extrapolated (drawn hollow),
            and lower and upper for the onset. A missing onset is marked as withheld. With a column
            subtype, each subtype has a block of rows.
        markers: Colours the rows by modality, if there are several.
        synthetic: Whether the data were simulated.
    """
    table = table.sort_values(list(table.filter(["subtype", "onset"])), kind="stable")
    names, y = list(table["marker"]), np.arange(len(table))
    figure, (onset, rate) = plt.subplots(
        1, 2, figsize=(WIDTH, _height(names)), sharey=True, width_ratios=[2.4, 1]
    )
    modality = {marker.name: marker.modality or "other" for marker in markers}
    palette = colours(modality.values())
    entries: dict[str, Any] = {}
    if "subtype" in table:
        palette = colours(table["subtype"])
        edges = list(table["subtype"].map(palette))
        entries = {f"Subtype {key}": _dot(colour, colour) for key, colour in palette.items()}
    elif len(palette) > 1:
        edges = [palette.get(modality.get(name), GREY) for name in names]
        entries = {k: _dot(c, c) for k, c in palette.items() if c in edges}
    else:
        edges = list(marker_colours(names).values())
    outside = np.asarray(table.get("extrapolated", np.zeros(len(table))), dtype=bool)
    from_entry = "entry" in set(table.get("since", ()))
    if outside.any():
        entries[f"Onset outside the {'times' if from_entry else 'ages'} seen"] = _dot(INK, "white")
    if "lower" in table and "upper" in table:
        onset.hlines(y, table["lower"], table["upper"], edges, lw=1.3)
    rate.hlines(y, 0, table["rate"], edges, lw=1.3)
    for ax, column in (onset, "onset"), (rate, "rate"):
        faces = list(np.where(outside, "white", edges))
        ax.scatter(table[column], y, 28, faces, edgecolors=edges, lw=1.2, zorder=3)
        ax.grid(axis="y")
    _name_rows(onset, names)
    for row in y[table["onset"].isna()]:
        place = onset.get_yaxis_transform()
        onset.text(0.5, row, "withheld", transform=place, ha="center", va="center", **_NOTE)
    onset.set_xlabel("Onset (years from entry)" if from_entry else "Onset (age in years)")
    rate.set(xlabel="Rate (logits a year)", xlim=(min(0, table["rate"].min()), None))
    rate.tick_params(left=False)
    legend(figure, entries)
    return mark_synthetic(figure, synthetic)


@themed
def positional_variance(probabilities: pd.DataFrame, *, synthetic: bool = False) -> Figure:
    """Return the probability that each marker holds each place in the order.

    ``probabilities`` has a row a marker and a column a position, earliest first. Rows are sorted
    by expected position, so a certain order is a dark diagonal.
    """
    values = probabilities.to_numpy(float)
    n = values.shape[1]
    order = np.argsort(values @ np.arange(n), kind="stable")
    values, names = values[order], list(probabilities.index[order])
    figure, ax = plt.subplots(figsize=(min(WIDTH, 3.2 + 0.4 * n), max(2.6, _height(names))))
    extent = (0.5, n + 0.5, len(names) - 0.5, -0.5)
    image = ax.imshow(
        values,
        "Blues",
        vmin=0,
        vmax=1 if n <= 12 else None,
        aspect="auto",
        extent=extent,
        interpolation="nearest",
    )
    if n <= 12:
        for row, column in np.argwhere(values >= 0.005):
            p = values[row, column]
            ax.text(
                column + 1,
                row,
                f"{p:.2f}",
                ha="center",
                va="center",
                size=8,
                color="w" if p > 0.55 else INK,
            )
    _name_rows(ax, names)
    ax.xaxis.set_major_locator(MaxNLocator(13, integer=True))
    ax.set_xlabel("Position in the order (1 is earliest)")
    figure.colorbar(image, label="Probability", shrink=min(1, 3 / figure.get_figheight()))
    return mark_synthetic(figure, synthetic)


def _height(names: Sequence[str]) -> float:
    return 1.0 + len(names) * (0.3 if len(names) <= 20 else 0.135)


def _name_rows(ax: Axes, names: Sequence[str]) -> None:
    ax.set_yticks(range(len(names)), map(shortened, names), size=9 if len(names) <= 20 else 7)
    ax.set_ylim(len(names) - 0.5, -0.5)


def _dot(edge: str, face: str) -> Line2D:
    return Line2D([], [], ls="", marker="o", mec=edge, mfc=face, mew=1.2)

"""Tables with a row a marker, drawn in blocks by modality."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from diseasecourse.cohort import Marker
from diseasecourse.plots.layout import shortened
from diseasecourse.plots.theme import INK, WIDTH, mark_synthetic, themed


@themed
def correlation_heatmap(
    correlations: pd.DataFrame,
    *,
    markers: Sequence[Marker] = (),
    title: str | None = None,
    synthetic: bool = False,
) -> Figure:
    """Return a marker × marker table of correlations. ``markers`` gives the modality blocks."""
    names, blocks = _blocks(correlations.index, markers)
    side = float(np.clip(2.0 + 0.42 * len(names), 3.6, 6.4) if len(names) <= 30 else 8.6)
    figure, ax = plt.subplots(figsize=(side + 1.2 * bool(blocks), side + 0.4))
    _draw(ax, correlations.loc[names, names], blocks, 1, "Correlation", (side - 1.8) / len(names))
    for edge in np.cumsum(list(blocks.values()))[:-1]:
        ax.axvline(edge - 0.5, color=INK, lw=0.6)
    if title:
        figure.suptitle(title)
    return mark_synthetic(figure, synthetic)


@themed
def loadings_heatmap(
    loadings: pd.DataFrame,
    *,
    markers: Sequence[Marker] = (),
    label: str = "Loading (years)",
    limit: float | None = None,
    synthetic: bool = False,
) -> Figure:
    """Return a marker × factor table. Exact zeros, which the model fixes, are left blank.

    Args:
        loadings: The values, indexed by marker.
        markers: Gives the modality blocks.
        label: What the colour bar shows.
        limit: The size at which the colour is fullest. By default, the largest.
        synthetic: Whether the data were simulated.
    """
    names, blocks = _blocks(loadings.index, markers)
    row = 0.28 if len(names) <= 20 else 0.125
    width = min(WIDTH, 2.8 + 1.2 * bool(blocks) + 0.5 * loadings.shape[1])
    figure, ax = plt.subplots(figsize=(width, 2.0 + row * len(names)))
    limit = limit or float(loadings.abs().max().max()) or 1.0
    _draw(ax, loadings.loc[names].where(lambda v: v != 0), blocks, limit, label, row)
    return mark_synthetic(figure, synthetic)


def _blocks(names: pd.Index, markers: Sequence[Marker]) -> tuple[list[str], dict[str, int]]:
    """Return the names with each modality's together, and the modalities' sizes if several."""
    modality = {marker.name: marker.modality for marker in markers}
    members: dict[str, list[str]] = {}
    for name in names:
        members.setdefault(modality.get(name) or "other", []).append(name)
    sizes = {key: len(block) for key, block in members.items()} if len(members) > 1 else {}
    return [name for block in members.values() for name in block], sizes


def _draw(
    ax: Axes, table: pd.DataFrame, blocks: dict[str, int], limit: float, label: str, row: float
) -> None:
    """Draw the table, given the height of a row in inches."""
    values = table.to_numpy(float)
    shades = sns.color_palette("vlag", as_cmap=True)
    image = ax.imshow(
        values, shades, vmin=-limit, vmax=limit, aspect="auto", interpolation="nearest"
    )
    size = min(9, 72 * row * 0.92)
    ax.set_yticks(range(len(table)), map(shortened, table.index), size=size)
    ax.set_xticks(range(table.shape[1]), map(shortened, table.columns), size=size)
    if table.shape[1] > 15:
        ax.tick_params(axis="x", labelrotation=90)
    elif max(len(str(name)) for name in table.columns) > 3:
        plt.setp(ax.get_xticklabels(), rotation=35, ha="right", rotation_mode="anchor")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(True)
    if row > 0.25 and table.shape[1] <= 12:
        digits = 2 if limit <= 2 else 1 if limit < 100 else 0
        for i, j in np.argwhere(np.isfinite(values)):
            ink = "white" if abs(values[i, j]) > 0.7 * limit else INK
            text = f"{values[i, j]:z.{digits}f}".replace("-", "−")
            ax.text(j, i, text, ha="center", va="center", size=7.5, color=ink)
    if blocks:
        sizes = np.array(list(blocks.values()))
        for edge in np.cumsum(sizes)[:-1]:
            ax.axhline(edge - 0.5, color=INK, lw=0.6)
        side = ax.secondary_yaxis("right")
        thinnest = 72 * row * (sizes[1:] + sizes[:-1]).min() / 2
        side.set_yticks(
            np.cumsum(sizes) - sizes / 2 - 0.5, map(shortened, blocks), size=min(8.5, thinnest)
        )
        side.tick_params(length=0)
    ticks = MaxNLocator(4, symmetric=True)
    ax.figure.colorbar(
        image, ax=ax, label=label, ticks=ticks, location="top", shrink=0.6, aspect=28, pad=0.01
    )

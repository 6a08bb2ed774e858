"""A typical subject's curves: under everyone's aligned records, and in each arm of a trial."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from diseasecourse.cohort import Cohort, Marker
from diseasecourse.plots.layout import label, legend, panels
from diseasecourse.plots.theme import INK, PALETTE, colours, mark_synthetic, marker_colours, themed

_TAILS = 0.005  # the share of times at each end that the axis leaves out


@themed
def timeline(
    records: pd.DataFrame, cohort: Cohort, *, max_subjects: int = 500, seed: int = 0
) -> Figure:
    """Return a panel a marker, with each subject's record at its place on the disease's timeline.

    Args:
        records: The table of ``fit.timeline(cohort)``. Its typical curves are drawn on top, and
            its subtypes, if it has any, give the colours.
        cohort: Gives the panels, which ``with_markers`` can choose.
        max_subjects: A larger cohort is sampled down to this many.
        seed: Decides the sample.
    """
    rng, subjects = np.random.default_rng(seed), records["subject"].unique()
    nudge = pd.Series(rng.uniform(-0.15, 0.15, len(subjects)), rng.permutation(subjects))
    markers = [marker for marker in cohort.markers if marker.name in set(records["marker"])]
    figure, axes = panels(len(markers), height=2.5, sharex=True)
    palette = colours(sorted(records.get("subtype", [])))
    for ax, marker in zip(axes, markers, strict=True):
        own = records[records["marker"] == marker.name]
        levels = np.unique(own["value"])
        if marker.ranked and len(levels) > 1:  # so that lines at one level can be told apart
            own = own.assign(value=own["value"] + own["subject"].map(nudge) * np.diff(levels).min())
        for key, rows in own.groupby("subtype" if palette else "marker"):
            colour = (palette or marker_colours(cohort.marker_names))[key]
            shown = rows[rows["subject"].isin(nudge.index[:max_subjects])]
            lines = [part.to_numpy() for _, part in shown.groupby("subject")[["time", "value"]]]
            ax.add_collection(LineCollection(lines, colors=colour, lw=0.5, alpha=0.25))
            ax.scatter(shown["time"], shown["value"], 2, colour, lw=0, alpha=0.35)
            curve, edge = rows.sort_values("time"), [withStroke(linewidth=3.6, foreground="white")]
            style: dict[str, Any] = {"color": colour if palette else INK, "path_effects": edge}
            ax.plot(curve["time"], curve["typical"], lw=1.8, zorder=3, **style)
        ax.set_ylabel(label(marker.name, [marker]))
    if records["time"].nunique() > 1:
        axes[0].set_xlim(*records["time"].quantile([_TAILS, 1 - _TAILS]))
    figure.supxlabel("Disease time (years from halfway)")
    entries = {f"Subtype {key}": Line2D([], [], color=colour) for key, colour in palette.items()}
    legend(figure, entries or {"Typical subject": Line2D([], [], color=INK)})
    return mark_synthetic(figure, cohort.synthetic)


@themed
def arm_curves(
    table: pd.DataFrame, *, markers: Sequence[Marker] = (), synthetic: bool = False
) -> Figure:
    """Return a panel a marker and subtype, from the table of ``fit.arm_curves``.

    ``markers`` gives the axes their units.
    """
    groups = table.groupby(list(table.filter(["subtype", "marker"])), sort=False)
    figure, axes = panels(len(groups), sharex=True)
    for ax, ((*subtype, name), rows) in zip(axes, groups, strict=True):
        rows = rows.sort_values("years")
        band = ax.fill_between(
            "years", "lower", "upper", data=rows, color=PALETTE[0], alpha=0.2, lw=0
        )
        (treated,) = ax.plot(rows["years"], rows["treated"], color=PALETTE[0])
        (untreated,) = ax.plot(rows["years"], rows["untreated"], "--", color=INK)
        ax.set(ylabel=label(name, markers), title=f"Subtype {subtype[0]}" if subtype else "")
    figure.supxlabel("Years since treatment began")
    legend(figure, {"Untreated": untreated, "Treated, with its interval": (band, treated)})
    return mark_synthetic(figure, synthetic)

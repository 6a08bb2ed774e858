"""Markers against age: what was measured, and what was forecast."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from diseasecourse.cohort import Cohort
from diseasecourse.plots.layout import label, legend, panels, time_label, wrapped
from diseasecourse.plots.theme import INK, WIDTH, colours, mark_synthetic, marker_colours, themed


@themed
def trajectories(
    cohort: Cohort,
    *,
    groups: pd.Series | None = None,
    since_entry: bool = False,
    max_subjects: int = 120,
    seed: int = 0,
) -> Figure:
    """Return a panel a marker, with a line through each subject's measurements.

    Ordinal values are shifted a little for each subject, so that their lines can be told apart.

    Args:
        cohort: The data. Choose the panels with ``with_markers``.
        groups: Each subject's group, indexed by subject. Subjects with none are left out.
        since_entry: Whether time runs from each subject's first visit, instead of from birth.
        max_subjects: A larger cohort is sampled down to this many.
        seed: Decides the sample.
    """
    rng = np.random.default_rng(seed)
    group = pd.Series("", cohort.subject_ids) if groups is None else groups.dropna()
    group = group[group.index.isin(cohort.subject_ids)]
    palette = colours(group.sort_values())
    shown = cohort.select(group.sample(min(max_subjects, len(group)), random_state=rng).index)
    frame = shown.with_covariates([]).to_frame()
    if since_entry:
        frame["age"] -= frame.groupby("subject")["age"].transform("min")
    shift = frame["subject"].map(pd.Series(rng.uniform(-0.15, 0.15, len(group)), group.index))

    figure, axes = panels(len(cohort.markers))
    own = marker_colours(cohort.marker_names)
    for ax, marker in zip(axes, cohort.markers, strict=True):
        cells = frame[["subject", "age"]].assign(value=frame[marker.name]).dropna()
        levels = np.unique(cells["value"])
        if marker.ranked and len(levels) > 1:
            cells["value"] += shift * np.diff(levels).min()
            if len(levels) <= 8:
                ax.set_yticks(levels)
        colour = pd.Series(own[marker.name], group.index) if groups is None else group.map(palette)
        lines = {s: rows.to_numpy() for s, rows in cells.groupby("subject")[["age", "value"]]}
        ax.add_collection(
            LineCollection(
                list(lines.values()), colors=list(colour.loc[list(lines)]), lw=0.7, alpha=0.5
            )
        )
        ax.scatter(
            "age", "value", 3, list(colour.loc[cells["subject"]]), lw=0, alpha=0.6, data=cells
        )
        ax.set_xlabel("Years since first visit" if since_entry else time_label(cohort))
        ax.set_ylabel(label(marker.name, [marker]))
    if groups is not None:
        legend(figure, {name: Line2D([], [], color=colour) for name, colour in palette.items()})
    return mark_synthetic(figure, cohort.synthetic)


@themed
def forecast_panels(
    forecast: pd.DataFrame,
    cohort: Cohort,
    history: Cohort | None = None,
    *,
    hue: str | None = None,
    titles: Mapping[Hashable, str] | None = None,
    markers: Sequence[str] | None = None,
) -> Figure:
    """Return forecast medians and intervals, with a column a subject and a row a marker.

    Args:
        forecast: Columns subject, age, marker, median, lower and upper, on a grid of ages.
        cohort: Holds the measurements to draw on top.
        history: What the forecast was given. Those points are filled, and the others hollow.
        hue: A column of ``forecast`` that tells several forecasts apart.
        titles: A title for each subject. The default is "Subject 1" and so on, in order of
            appearance, so that no identifier shows.
        markers: The rows to draw. By default, all that were forecast.
    """
    subjects, names = forecast["subject"].unique(), list(markers or forecast["marker"].unique())
    size = (min(WIDTH, 2.5 + 2.5 * len(subjects)), 0.8 + 1.7 * len(names))
    figure, grid = plt.subplots(
        len(names), len(subjects), figsize=size, sharex="col", sharey="row", squeeze=False
    )
    own = marker_colours(cohort.marker_names + names)
    palette = colours(forecast[hue]) if hue else {}
    entries: dict[Any, Any] = dict.fromkeys(palette)
    for column, subject in enumerate(subjects):
        measured = cohort.select([subject]).to_long()
        seen = measured[:0] if history is None else history.select([subject]).to_long()
        for ax, name in zip(grid[:, column], names, strict=True):
            rows = forecast[(forecast["subject"] == subject) & (forecast["marker"] == name)]
            for key, curve in rows.sort_values("age").groupby(hue or "marker", observed=True):
                colour = palette[key] if hue else own[name]
                band = ax.fill_between(
                    "age", "lower", "upper", data=curve, color=colour, alpha=0.18, lw=0
                )
                (line,) = ax.plot(curve["age"], curve["median"], color=colour)
                if hue:
                    entries[key] = (band, line)
            points = measured[measured["marker"] == name]
            given = points["age"].isin(seen.loc[seen["marker"] == name, "age"])
            kinds = {
                "Seen by the forecast": (points[given], INK),
                "Not seen": (points[~given], "w"),
            }
            for kind, (part, face) in kinds.items():
                if len(part):
                    dots = ax.scatter(
                        part["age"], part["value"], 16, face, edgecolors=INK, lw=0.9, zorder=3
                    )
                    entries["Measured" if history is None else kind] = dots
        title = (titles or {}).get(subject, f"Subject {column + 1}")
        grid[0, column].set_title(wrapped(title, 84 // len(subjects)), fontsize="medium")
        grid[-1, column].set_xlabel(time_label(cohort))
        grid[-1, column].xaxis.set_major_locator(
            MaxNLocator(max(3, 8 - len(subjects)), integer=True)
        )
    for ax, name in zip(grid[:, 0], names, strict=True):
        ax.set_ylabel(label(name, cohort.markers))
    figure.align_ylabels()
    legend(figure, {name: artist for name, artist in entries.items() if artist is not None})
    return mark_synthetic(figure, cohort.synthetic)

"""Whether a fit has settled, and whether data simulated from it look like the real data."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from diseasecourse.cohort import Cohort
from diseasecourse.plots.layout import label, legend, panels, time_label
from diseasecourse.plots.theme import GREY, INK, colours, mark_synthetic, marker_colours, themed


@themed
def elbo_traces(
    traces: Mapping[str, Sequence[float] | np.ndarray | pd.Series],
    *,
    xlabel: str = "Iteration",
    ylabel: str = "ELBO (nats)",
    synthetic: bool = False,
) -> Figure:
    """Return named traces of an objective: whole on the left, and magnified on the right.

    A trace is drawn against its index if it is a Series, such as seconds, and otherwise from 1.
    """
    figure, (whole, close) = panels(2, height=2.6)
    series = {
        name: t if isinstance(t, pd.Series) else pd.Series(t, np.arange(len(t)) + 1)
        for name, t in traces.items()
    }
    entries = {}
    for (name, trace), colour in zip(series.items(), colours(series).values(), strict=True):
        for ax in whole, close:
            (entries[name],) = ax.plot(
                trace.index, trace.to_numpy(), color=colour, lw=1.1, zorder=2 + 1 / (1 + len(trace))
            )
    tails = [trace[np.isfinite(trace)] for trace in series.values()]
    tails = [trace.iloc[len(trace) // 3 :] for trace in tails if len(trace)]
    if tails:
        low, high = min(t.quantile(0.02) for t in tails), max(t.max() for t in tails)
        margin = 0.25 * (high - low) or 1.0
        close.set_ylim(low - margin, high + margin)
    whole.set(xlabel=xlabel, ylabel=ylabel, title="The whole run")
    close.set(xlabel=xlabel, title="Near the optimum")
    legend(figure, entries)
    return mark_synthetic(figure, synthetic)


@themed
def predictive_check(
    cohort: Cohort, replicates: Sequence[Cohort] | pd.DataFrame, *, n_bins: int = 8
) -> Figure:
    """Return a panel a marker, comparing its measurements by age with those that a fit simulates.

    Ages are cut into bins of equal counts. Points are the measurements' 10th, 50th and 90th
    percentiles in each bin, or their mean for an ordinal marker. Bands hold the same statistic in
    90% of the replicates. Only cells that were really measured count, on both sides.

    Args:
        cohort: The real data. Choose the panels with ``with_markers``.
        replicates: Cohorts simulated at the same subjects and ages, or a frame with columns draw,
            subject, age, marker and value.
        n_bins: The number of age bins.
    """
    if not isinstance(replicates, pd.DataFrame):
        replicates = pd.concat(r.to_long().assign(draw=i) for i, r in enumerate(replicates))
    measured = cohort.to_long()
    drawn = set(measured["marker"]) & set(replicates["marker"].unique())
    markers = [marker for marker in cohort.markers if marker.name in drawn]
    figure, axes = panels(len(markers))
    own = marker_colours(cohort.marker_names)
    for ax, marker in zip(axes, markers, strict=True):
        real = measured[measured["marker"] == marker.name]
        real = real.assign(bin=((real["age"].rank() - 1) * n_bins // len(real)))
        simulated = replicates.loc[
            replicates["marker"] == marker.name, ["draw", "subject", "age", "value"]
        ]
        simulated = simulated.merge(real[["subject", "age", "bin"]])
        sides = real.groupby("bin")["value"], simulated.groupby(["bin", "draw"])["value"]
        age = real.groupby("bin")["age"].median()
        for p in [None] if marker.ranked else [0.1, 0.5, 0.9]:
            points, draws = (side.mean() if p is None else side.quantile(p) for side in sides)
            low, high = (draws.groupby("bin").quantile(q).reindex(age.index) for q in (0.05, 0.95))
            central = p in (None, 0.5)
            ax.fill_between(
                age, low, high, color=own[marker.name], alpha=0.45 if central else 0.2, lw=0.6
            )
            ax.plot(age, points, "o-" if central else "o:", color=INK, ms=3, lw=0.9)
        name = label(marker.name, [marker])
        ax.set(xlabel=time_label(cohort), ylabel=f"{name}, mean" if marker.ranked else name)
    legend(
        figure,
        {
            "Measured": Line2D([], [], color=INK, marker="o", ms=3, lw=0.9),
            "90% of simulations": Patch(color=GREY, alpha=0.45),
        },
    )
    return mark_synthetic(figure, cohort.synthetic)

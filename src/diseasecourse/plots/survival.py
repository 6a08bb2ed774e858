"""Time to an event by group, and whether risks came true."""

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from diseasecourse.plots.layout import legend, panels, wrapped
from diseasecourse.plots.theme import GREY, colours, mark_synthetic, method_colours, themed


@themed
def kaplan_meier(
    table: pd.DataFrame,
    *,
    xlabel: str = "Years since first visit",
    ylabel: str = "Free of the event",
    synthetic: bool = False,
) -> Figure:
    """Return Kaplan–Meier curves with 95% bands. The legend counts subjects and events.

    ``table`` has a row a subject, with columns time, event (1, or 0 if censored) and optionally
    group. Rows with a missing value are left out.
    """
    from lifelines import KaplanMeierFitter  # slow to import

    rows = table[["time", "event"]].assign(group=table.get("group", "Everyone")).dropna()
    palette = colours(rows["group"].sort_values())
    figure, ax = plt.subplots(figsize=(6.4, 3.4))
    entries = {}
    for name, group in rows.groupby("group", observed=True):
        estimate = KaplanMeierFitter().fit(group["time"], group["event"])
        low, high = estimate.confidence_interval_.to_numpy().T
        ax.fill_between(
            estimate.timeline, low, high, step="post", color=palette[name], alpha=0.15, lw=0
        )
        (line,) = ax.step(
            estimate.timeline, estimate.survival_function_, where="post", color=palette[name]
        )
        entries[f"{name} (events: {group['event'].sum():,.0f} of {len(group):,})"] = line
    ax.set(xlabel=xlabel, ylabel=ylabel, ylim=(0, 1.02))
    ax.margins(x=0)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    legend(figure, entries)
    return mark_synthetic(figure, synthetic)


@themed
def risk_calibration(table: pd.DataFrame, *, synthetic: bool = False) -> Figure:
    """Return observed against expected risks, from the table of ``evaluation.risk_calibration``.

    There is a panel for each cause, horizon and length of history, and a colour for each method.
    """
    groups = table.groupby(["cause", "years", "history"], sort=False)
    figure, axes = panels(len(groups), height=2.8)
    palette, entries = method_colours(table["method"]), {}
    for ax, ((cause, years, history), rows) in zip(axes, groups, strict=True):
        ax.axline((0, 0), slope=1, color=GREY, lw=0.8)
        for method, own in rows.groupby("method", sort=False):
            colour = palette[method]
            ax.vlines(own["expected"], own["lower"], own["upper"], colour, lw=1, alpha=0.6)
            (entries[method],) = ax.plot(
                own["expected"], own["observed"], "o-", color=colour, ms=4, lw=1
            )
        top = min(1.05 * rows[["expected", "upper"]].max(axis=None), 1)
        title = wrapped(f"{cause} within {years:g} years of visit {history}", 36)
        ax.set(title=title[0].upper() + title[1:], xlim=(0, top), ylim=(0, top))
        ax.set(xlabel="Expected risk", ylabel="Observed risk")
        for axis in ax.xaxis, ax.yaxis:
            axis.set_major_formatter(PercentFormatter(1, decimals=0))
    legend(figure, entries)
    return mark_synthetic(figure, synthetic)

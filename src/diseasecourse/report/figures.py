"""The report's figures, as panels narrow enough to read on a phone."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from diseasecourse import plots
from diseasecourse.cohort.times import latest_ages
from diseasecourse.plots.layout import shortened
from diseasecourse.plots.theme import GREY, PALETTE, themed
from diseasecourse.report.analysis import Analysis
from diseasecourse.report.answers import order
from diseasecourse.report.choice import misfits
from diseasecourse.report.plan import NAMES

WIDTH = 3.2  # inches
_MARKERS, _FORECAST_MARKERS, _PATIENTS = 6, 3, 3


class Panels(NamedTuple):
    """Figures that share a caption, each with a description for those who cannot see it."""

    panels: Sequence[tuple[Figure, str]]
    caption: str


def figures(analysis: Analysis, seed: int) -> Iterator[Panels]:
    """Yield the timeline, the order and some forecasts, as far as the fit allows."""
    fit = analysis.best
    worsens = fit.composition.worsening[fit.encoding.user_order]
    described = [marker for marker in fit.markers if marker.name not in misfits(fit)]
    described.sort(key=lambda marker: marker.ranked)  # a number shows more than a rating does
    names = [m.name for m in described if worsens[fit.markers.index(m)]]
    if names and fit.diagnostics.converged:
        yield _timeline(analysis, names, seed)
    if fit.covariance is not None and len(placed := order.measure(fit).query("reason == ''")):
        yield _order(analysis, placed)
    if NAMES[analysis.chosen] in analysis.contest.fits:
        shown = names or [marker.name for marker in described or fit.markers]
        yield _forecasts(analysis, shown[:_FORECAST_MARKERS], seed)


def _timeline(analysis: Analysis, names: Sequence[str], seed: int) -> Panels:
    fit, cohort = analysis.best, analysis.sound.trusting()
    records = fit.timeline(cohort.select(analysis.contest.cohort.subject_ids))
    records["time"] -= fit.entry_stage
    panels = []
    for name in names[:_MARKERS]:
        figure = plots.timeline(records, cohort.with_markers([name]), seed=seed)
        figure.supxlabel("Years of disease")
        if fit.encoding.markers[fit.encoding.index(name)].shift == 0:
            plots.log_scale(figure.axes[0].yaxis)
            figure.axes[0].yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        figure.legends = figure.legends * ("subtype" in records)
        figure.set_size_inches(WIDTH, 2.5 + 0.3 * len(figure.legends))
        panels.append((figure, f"Patients' values of {name} along the disease's timeline"))
    caption = (
        "The course of the disease. Each thin line is a patient, moved and stretched in time to "
        "where their markers fit best, and the thick line is a typical patient. Year 0 is where a "
        "typical patient stands on entering the study. Nobody was followed along the whole of this "
        "timeline, so its two ends are the least sure."
    )
    if len(names) > _MARKERS:
        caption += f" These are {_MARKERS} of the {len(names)} markers that worsen."
    return Panels(panels, caption)


@themed
def _order(analysis: Analysis, placed: pd.DataFrame) -> Panels:
    fit, panels = analysis.best, []
    first, last = order.times_seen(fit)
    for (group, rows), colour in zip(placed.groupby("patients", sort=False), PALETTE, strict=False):
        figure, ax = plt.subplots(figsize=(WIDTH, 1.1 + 0.24 * len(rows)))
        y, early = np.arange(len(rows)), rows["outside"].str.startswith("before")
        late = rows["outside"].str.startswith("after")
        lower = rows["lower"].fillna(pd.Series(np.where(late, last, first), rows.index))
        upper = rows["upper"].fillna(pd.Series(np.where(early, first, last), rows.index))
        ax.hlines(y, lower, upper, colour, lw=1.6)
        ax.scatter(rows["estimate"], y, 26, colour, zorder=3)
        for ends, beyond, arrow in [
            (lower, rows["lower"].isna() & ~late, "<"),
            (upper, rows["upper"].isna() & ~early, ">"),
        ]:
            ax.scatter(ends[beyond], y[beyond], 30, GREY, marker=arrow, zorder=3)
        ax.set_yticks(y, [shortened(name, 16) for name in rows["marker"]])
        margin = 0.04 * (last - first)
        ax.set(xlim=(first - margin, last + margin), ylim=(len(rows) - 0.5, -0.5))
        ax.set_title("" if group == "All" else group, fontsize="medium")
        ax.grid(axis="y")
        figure.supxlabel(order.clock(fit))
        described = f"The markers in order of being halfway: {', '.join(rows['marker'])}"
        panels.append((plots.mark_synthetic(figure, fit.synthetic), described))
    caption = (
        "The order of the markers, with the earliest at the top. A dot is when a typical patient "
        "is halfway through that marker's change, and its bar is the interval. An arrow marks an "
        "interval that runs beyond the times at which patients were seen."
    )
    return Panels(panels, caption)


def _forecasts(analysis: Analysis, names: Sequence[str], seed: int) -> Panels:
    contest = analysis.contest
    fold = contest.fits[NAMES[analysis.chosen]][0]
    test = contest.cohort.select(fold.fold.test).trusting()
    visits = test.to_long().groupby("subject")["visit"].max()
    # They are drawn by lot from those who were followed for longest, whatever their forecasts.
    followed = visits.index[visits >= min(max(visits.median(), contest.history), visits.max())]
    test = test.select(np.random.default_rng(seed).permutation(followed)[:_PATIENTS])
    history = test.first_visits(contest.history)
    starts, ends, panels = history.visits.groupby("subject")["age"].max(), latest_ages(test), []
    for number, subject in enumerate(test.subject_ids, start=1):
        at = pd.DataFrame(
            {"subject": subject, "age": np.linspace(starts[subject], ends[subject], 12)}
        )
        forecast, title = fold.fit.forecast(history, at), f"Patient {number}"
        figure = plots.forecast_panels(
            forecast, test, history, titles={subject: title}, markers=names
        )
        figure.legends = []
        figure.set_size_inches(WIDTH, 0.9 + 1.35 * len(names))
        panels.append((figure, f"{title}'s forecasts and measurements of {', '.join(names)}"))
    caption = (
        "Forecasts for patients whom the model was not trained on, picked at random from those "
        "with longer follow-up. It saw only the filled points. The line is its forecast, the band "
        "is its 90% interval, and the hollow points are what was measured later."
    )
    return Panels(panels, caption)

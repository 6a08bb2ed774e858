"""A forecast that the reader updates visit by visit: inline SVG, and a few lines of script."""

from typing import Any
from xml.etree.ElementTree import Element, tostring

import pandas as pd

from diseasecourse.cohort import Cohort
from diseasecourse.errors import DataError
from diseasecourse.plots.layout import time_label
from diseasecourse.plots.svg import Panel, add
from diseasecourse.plots.theme import GREY, INK, PALETTE, marker_colours

_SHOW_STEP = (
    "const root = this.closest('.forecast-slider');"
    "for (const part of root.querySelectorAll('[data-step]'))"
    " part.style.display = part.dataset.step === this.value ? '' : 'none';"
    "this.setAttribute('aria-valuetext',"
    " root.querySelector(`p[data-step='${this.value}']`).textContent);"
)


def forecast_slider(forecast: pd.DataFrame, cohort: Cohort) -> str:
    """Return HTML in which a slider chooses how many of one subject's visits a forecast has seen.

    It loads nothing and shows no identifier. Dashed lines keep the first interval in view. Show it
    in a notebook with ``IPython.display.HTML``.

    Args:
        forecast: Columns subject, history (the number of visits seen), age, marker, median, lower
            and upper, for one subject on a grid of ages.
        cohort: Holds the measurements to draw on top.
    """
    subjects = forecast["subject"].unique()
    if len(subjects) != 1:
        raise DataError(f"A slider shows one subject, not {len(subjects):,}; select one's rows.")
    own = cohort.select(subjects)
    forecast = forecast.sort_values(["history", "age"], kind="stable")
    captions = [_caption(rows, own) for _, rows in forecast.groupby("history")]

    root = add(None, "div", class_="forecast-slider tex2jax_ignore mathjax_ignore")
    root.set("style", f"background:#fff;color:{INK};padding:.5em;text-align:left")
    label = add(root, "label", "Visits seen", style="display:flex;gap:1em;font-weight:600")
    slider = add(label, "input", type="range", min=0, max=len(captions) - 1, value=0)
    slider.attrib |= {
        "style": f"flex:1;min-width:0;accent-color:{PALETTE[0]}",
        "autocomplete": "off",  # else a reloaded page keeps the thumb's place but not the figure's
        "aria-valuetext": captions[0],
        "oninput": _SHOW_STEP,
    }
    panels = add(root, "div", style="display:flex;flex-wrap:wrap;justify-content:center")
    colours, measured = marker_colours(cohort.marker_names), own.to_long()
    for name, rows in forecast.groupby("marker", sort=False, observed=True):
        unit = cohort.marker(name).unit
        title = f"{name} ({unit})" if unit else name
        points = measured[measured["marker"] == name]
        panels.append(_panel(title, time_label(cohort), rows, points, colours[name]))
    status = add(root, "div", style="min-height:3.2em;font-size:.9em")
    for step, caption in enumerate(captions):
        add(status, "p", caption, **_shown_at(step))
    if cohort.synthetic:
        add(root, "strong", "synthetic data", style=f"color:{PALETTE[1]}")
    return tostring(root, encoding="unicode", method="html")


def _caption(rows: pd.DataFrame, own: Cohort) -> str:
    last = rows[rows["age"] == rows["age"].max()]
    ranges = (f"{r.marker} {r.lower:.2f} to {r.upper:.2f}" for r in last.itertuples())
    seen, age = last["history"].iloc[0], last["age"].iloc[0]
    when = f"at age {age:.1f}" if own.has_ages else f"{age:.1f} years after entry"
    return f"{seen} of {own.n_visits} visits seen. Intervals {when}: {'; '.join(ranges)}."


def _panel(
    title: str, time: str, rows: pd.DataFrame, measured: pd.DataFrame, colour: str
) -> Element:
    """Return one marker's axes, which stay put, and a layer for each length of history."""
    panel = Panel(title, time, rows, measured)
    panel.svg.set("style", "flex:1 1 200px;min-width:0;max-width:340px")
    for step, (history, curve) in enumerate(rows.groupby("history")):
        if step == 0:
            for edge in ("lower", "upper"):
                dashed = {"fill": "none", "stroke": GREY, "stroke_dasharray": "3 3"}
                add(panel.svg, "polyline", points=panel.path(curve, edge), **dashed)
        layer = add(panel.svg, "g", **_shown_at(step))
        panel.forecast(layer, curve, colour)
        for point in measured.itertuples():
            panel.dot(layer, point.age, point.value, INK if point.visit < history else "#fff")
    return panel.svg


def _shown_at(step: int) -> dict[str, Any]:
    return {"data_step": step, "style": "margin:0;display:none" if step else "margin:0"}

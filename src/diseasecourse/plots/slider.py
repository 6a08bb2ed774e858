"""A forecast that the reader updates visit by visit: inline SVG, and a few lines of script."""

from collections.abc import Iterable
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from diseasecourse.cohort import Cohort
from diseasecourse.errors import DataError
from diseasecourse.plots.layout import shortened, time_label
from diseasecourse.plots.theme import GREY, INK, PALETTE, marker_colours

_SIZE = (240, 220)
_LEFT, _RIGHT, _TOP, _BOTTOM = 38, 232, 26, 180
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

    root = _add(None, "div", class_="forecast-slider tex2jax_ignore mathjax_ignore")
    root.set("style", f"background:#fff;color:{INK};padding:.5em;text-align:left")
    label = _add(root, "label", "Visits seen", style="display:flex;gap:1em;font-weight:600")
    slider = _add(label, "input", type="range", min=0, max=len(captions) - 1, value=0)
    slider.attrib |= {
        "style": f"flex:1;min-width:0;accent-color:{PALETTE[0]}",
        "autocomplete": "off",  # else a reloaded page keeps the thumb's place but not the figure's
        "aria-valuetext": captions[0],
        "oninput": _SHOW_STEP,
    }
    panels = _add(root, "div", style="display:flex;flex-wrap:wrap;justify-content:center")
    colours, measured = marker_colours(cohort.marker_names), own.to_long()
    for name, rows in forecast.groupby("marker", sort=False, observed=True):
        unit = cohort.marker(name).unit
        title = f"{name} ({unit})" if unit else name
        points = measured[measured["marker"] == name]
        panels.append(_panel(title, time_label(cohort), rows, points, colours[name]))
    status = _add(root, "div", style="min-height:3.2em;font-size:.9em")
    for step, caption in enumerate(captions):
        _add(status, "p", caption, **_shown_at(step))
    if cohort.synthetic:
        _add(root, "strong", "synthetic data", style=f"color:{PALETTE[1]}")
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
    ages = _limits(rows["age"], measured["age"])
    values = _limits(rows["lower"], rows["upper"], measured["value"])

    def x(age: Any) -> Any:
        return np.interp(age, ages, (_LEFT, _RIGHT)).round(1)

    def y(value: Any) -> Any:
        return np.interp(value, values, (_BOTTOM, _TOP)).round(1)

    def path(curve: pd.DataFrame, column: str) -> str:
        return _points(zip(x(curve["age"]), y(curve[column]), strict=True))

    svg = _add(None, "svg", viewBox="0 0 {} {}".format(*_SIZE), role="img", fill=INK, font_size=11)
    svg.set("aria-label", f"Forecast and measurements of {title} over time")
    svg.set("style", "flex:1 1 200px;min-width:0;max-width:340px")
    middle = (_LEFT + _RIGHT) / 2
    _add(svg, "text", shortened(title, 32), x=middle, y=15, text_anchor="middle", font_size=12)
    _add(svg, "text", time, x=middle, y=_BOTTOM + 33, text_anchor="middle")
    frame = _points([(_LEFT, _TOP), (_LEFT, _BOTTOM), (_RIGHT, _BOTTOM)])
    _add(svg, "polyline", points=frame, fill="none", stroke=INK, stroke_width=0.8)
    for tick in _ticks(ages):
        _add(svg, "path", d=f"M{x(tick)},{_BOTTOM}v4", stroke=INK)
        _add(svg, "text", f"{tick:g}", x=x(tick), y=_BOTTOM + 16, text_anchor="middle")
    for tick in _ticks(values):
        _add(svg, "path", d=f"M{_LEFT},{y(tick)}h-4", stroke=INK)
        _add(svg, "text", f"{tick:g}", x=_LEFT - 7, y=y(tick), dy=4, text_anchor="end")

    for step, (history, curve) in enumerate(rows.groupby("history")):
        if step == 0:
            for edge in ("lower", "upper"):
                dashed = {"fill": "none", "stroke": GREY, "stroke_dasharray": "3 3"}
                _add(svg, "polyline", points=path(curve, edge), **dashed)
        layer = _add(svg, "g", **_shown_at(step))
        band = f"{path(curve, 'lower')} {path(curve[::-1], 'upper')}"
        _add(layer, "polygon", points=band, fill=colour, opacity=0.22)
        median = path(curve, "median")
        _add(layer, "polyline", points=median, fill="none", stroke=colour, stroke_width=2)
        for point in measured.itertuples():
            face = INK if point.visit < history else "#fff"
            _add(layer, "circle", cx=x(point.age), cy=y(point.value), r=2.8, fill=face, stroke=INK)
    return svg


def _add(parent: Element | None, tag: str, text: str = "", /, **attributes: Any) -> Element:
    """Return a new element. ElementTree escapes its text and attributes when it is written."""
    named = {key.strip("_").replace("_", "-"): str(value) for key, value in attributes.items()}
    element = Element(tag, named) if parent is None else SubElement(parent, tag, named)
    element.text = text
    return element


def _shown_at(step: int) -> dict[str, Any]:
    return {"data_step": step, "style": "margin:0;display:none" if step else "margin:0"}


def _points(pairs: Iterable[tuple[float, float]]) -> str:
    return " ".join(f"{x:g},{y:g}" for x, y in pairs)


def _limits(*columns: pd.Series) -> tuple[float, float]:
    values = np.concatenate(columns)
    margin = 0.04 * np.ptp(values) or 1.0
    return values.min() - margin, values.max() + margin


def _ticks(limits: tuple[float, float]) -> list[float]:
    ticks = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(*limits)
    return [round(tick, 10) + 0.0 for tick in ticks if limits[0] <= tick <= limits[1]]

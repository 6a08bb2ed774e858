"""Small panels of one subject's marker, as inline SVG: quick to draw by the thousand, and sharp."""

from collections.abc import Iterable, Mapping
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from diseasecourse.plots.layout import shortened
from diseasecourse.plots.theme import INK

_SIZE = (240, 220)
_RIGHT, _TOP, _BOTTOM = 232, 26, 180


class Panel:
    """Axes that take in a forecast's intervals and some measurements.

    Args:
        title: The marker's name.
        time: The label of the time axis.
        forecast: Columns age, lower and upper.
        measured: Columns age and value.
        levels: The only values to mark on the vertical axis, with their labels.
    """

    def __init__(
        self,
        title: str,
        time: str,
        forecast: pd.DataFrame,
        measured: pd.DataFrame,
        levels: Mapping[float, str] | None = None,
    ) -> None:
        self._ages = _limits(forecast["age"], measured["age"])
        self._values = _limits(
            forecast["lower"], forecast["upper"], measured["value"], list(levels or ())
        )
        labels = {at: shortened(word, 10) for at, word in (levels or _ticks(self._values)).items()}
        self._left = left = max(38, 10 + 7 * max(map(len, labels.values())))
        self.svg = svg = add(None, "svg", viewBox="0 0 {} {}".format(*_SIZE), role="img", fill=INK)
        svg.attrib |= {
            "font-size": "11",
            "aria-label": f"Forecast and measurements of {title} over time",
        }
        middle = (left + _RIGHT) / 2
        add(svg, "text", shortened(title, 28), x=middle, y=15, text_anchor="middle", font_size=12)
        add(svg, "text", time, x=middle, y=_BOTTOM + 33, text_anchor="middle")
        frame = _points([(left, _TOP), (left, _BOTTOM), (_RIGHT, _BOTTOM)])
        add(svg, "polyline", points=frame, fill="none", stroke=INK, stroke_width=0.8)
        for at, word in _ticks(self._ages).items():
            add(svg, "path", d=f"M{self._x(at)},{_BOTTOM}v4", stroke=INK)
            add(svg, "text", word, x=self._x(at), y=_BOTTOM + 16, text_anchor="middle")
        for at, word in labels.items():
            add(svg, "path", d=f"M{left},{self._y(at)}h-4", stroke=INK)
            add(svg, "text", word, x=left - 7, y=self._y(at), dy=4, text_anchor="end")

    def path(self, curve: pd.DataFrame, column: str) -> str:
        """Return the points of a line through one column, by age."""
        return _points(zip(self._x(curve["age"]), self._y(curve[column]), strict=True))

    def forecast(self, layer: Element, curve: pd.DataFrame, colour: str) -> None:
        """Draw a median and its interval."""
        band = f"{self.path(curve, 'lower')} {self.path(curve[::-1], 'upper')}"
        add(layer, "polygon", points=band, fill=colour, opacity=0.22)
        median = self.path(curve, "median")
        add(layer, "polyline", points=median, fill="none", stroke=colour, stroke_width=2)

    def dot(self, layer: Element, age: float, value: float, face: str = INK) -> None:
        """Draw a measurement."""
        add(layer, "circle", cx=self._x(age), cy=self._y(value), r=2.8, fill=face, stroke=INK)

    def _x(self, age: Any) -> Any:
        return np.interp(age, self._ages, (self._left, _RIGHT)).round(1)

    def _y(self, value: Any) -> Any:
        return np.interp(value, self._values, (_BOTTOM, _TOP)).round(1)


def add(parent: Element | None, tag: str, text: str = "", /, **attributes: Any) -> Element:
    """Return a new element. ElementTree escapes its text and attributes when it is written."""
    named = {key.strip("_").replace("_", "-"): str(value) for key, value in attributes.items()}
    element = Element(tag, named) if parent is None else SubElement(parent, tag, named)
    element.text = text
    return element


def _points(pairs: Iterable[tuple[float, float]]) -> str:
    return " ".join(f"{x:g},{y:g}" for x, y in pairs)


def _limits(*columns: Any) -> tuple[float, float]:
    values = np.concatenate(columns)
    margin = 0.04 * np.ptp(values) or 1.0
    return values.min() - margin, values.max() + margin


def _ticks(limits: tuple[float, float]) -> dict[float, str]:
    ticks = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(*limits)
    return {at: f"{round(at, 10) + 0.0:g}" for at in ticks if limits[0] <= at <= limits[1]}

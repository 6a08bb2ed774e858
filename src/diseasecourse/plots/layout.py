"""Grids of panels, axis labels and legends that stay clear of the data."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from diseasecourse.cohort import Cohort, Marker
from diseasecourse.errors import DataError
from diseasecourse.plots.theme import WIDTH

AGE = "Age (years)"


def time_label(cohort: Cohort) -> str:
    """Return the label of an axis of a cohort's ages."""
    return AGE if cohort.has_ages else "Years since entry"


def panels(
    n: int, *, height: float = 2.3, extra: float = 0.6, **shared: Any
) -> tuple[Figure, list[Axes]]:
    """Return a figure with ``n`` panels, each ``height`` inches high, in rows of up to four."""
    if n == 0:
        raise DataError("There is nothing to draw: the table has no rows.")
    n_rows = math.ceil(n / (3 if n in (5, 6, 9) else 4))
    n_columns = math.ceil(n / n_rows)
    size = (WIDTH if n > 1 else 0.75 * WIDTH, n_rows * height + extra)
    figure, grid = plt.subplots(n_rows, n_columns, figsize=size, squeeze=False, **shared)
    for spare in grid.flat[n:]:
        spare.remove()
    return figure, list(grid.flat[:n])


def wrapped(text: object, width: int = 22) -> str:
    """Return a name on at most two lines, so that a long one cannot squeeze out its panel."""
    return textwrap.fill(str(text), width, max_lines=2, placeholder="…")


def label(name: str, markers: Sequence[Marker] = ()) -> str:
    """Return a marker's name, with its unit if ``markers`` gives one."""
    unit = next((marker.unit for marker in markers if marker.name == name), None)
    return wrapped(f"{name} ({unit})" if unit else name, 24)


def legend(figure: Figure, entries: Mapping[Any, Any]) -> None:
    """Put a legend of named artists above the panels, in as many columns as fit."""
    if not entries:
        return
    names = [wrapped(name, 44) for name in entries]
    widths = [0.6 + 0.072 * max(map(len, name.split("\n"))) for name in names]  # inches
    fit = max(1, int(figure.get_figwidth() / max(widths)))
    n_rows = 1 if sum(widths) < figure.get_figwidth() else math.ceil(len(names) / fit)
    figure.set_figheight(figure.get_figheight() + 0.22 * n_rows)
    figure.legend(
        list(entries.values()),
        names,
        loc="outside upper center",
        ncols=math.ceil(len(names) / n_rows),
        columnspacing=1.4,
    )


def shortened(text: object, width: int = 28) -> str:
    """Return a name on one line, with the middle of a long one left out."""
    name = " ".join(str(text).split())
    return name if len(name) <= width else f"{name[: width // 2]}…{name[1 - width // 2 :]}"

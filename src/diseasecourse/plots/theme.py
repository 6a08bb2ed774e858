"""One look for every figure."""

import functools
from collections.abc import Callable, Iterable, Mapping
from itertools import cycle
from typing import Any, ParamSpec, TypeVar

import matplotlib as mpl
import seaborn as sns
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import NullFormatter, StrMethodFormatter

# Okabe and Ito's colours, without their yellow, which is faint on white; then three of Paul Tol's.
PALETTE = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
    "#332288",
    "#882255",
    "#999933",
    "#555555",
)
INK = "#222222"
GREY = "#8C8C8C"
WIDTH = 8.0  # inches: the width of the book's text

_FAMILIES = (
    "log_bili albumin log_protime log_ast platelet ascites hepato spiders edema stage",
    "MMSE IST BVRT CESD HIER",
    "MMSE ADAS11 CDRSB hippocampus ventricles",
)
_FIXED = {name: PALETTE[i] for family in _FAMILIES for i, name in enumerate(family.split())}
_METHODS = {
    **dict.fromkeys(["Sigmoid", "Sigmoid model"], PALETTE[0]),
    "Mixed model": PALETTE[1],
    **dict.fromkeys(["Extended", "Extended model"], PALETTE[2]),
}

_SETTINGS: dict[Any, Any] = {
    **sns.axes_style("ticks"),
    **sns.plotting_context("notebook", font_scale=0.85),
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.linewidth": 0.8,
    "axes.formatter.useoffset": False,
    "xtick.major.width": 0.8,
    "ytick.major.width": 0.8,
    "xtick.major.size": 3.5,
    "ytick.major.size": 3.5,
    "grid.color": "#E6E6E6",
    "figure.constrained_layout.use": True,
    "figure.dpi": 110,
    "figure.figsize": (WIDTH, 3.6),
    "figure.labelsize": "medium",
    "font.sans-serif": ["DejaVu Sans"],  # ships with matplotlib, so figures match everywhere
    "image.cmap": "mako",
    "legend.frameon": False,
    "text.parse_math": False,  # a marker called "cost in $ or $k" is text, not mathematics
}

P = ParamSpec("P")
R = TypeVar("R")


def use_theme() -> None:
    """Give all later figures the book's look, and stop dollar signs from starting mathematics."""
    mpl.rcParams.update(_SETTINGS)


def themed(draw: Callable[P, R]) -> Callable[P, R]:
    """Make a function draw in the theme without changing the caller's own settings."""

    @functools.wraps(draw)
    def in_theme(*args: P.args, **kwargs: P.kwargs) -> R:
        before = {key: mpl.rcParams[key] for key in _SETTINGS}
        use_theme()
        try:
            return draw(*args, **kwargs)
        finally:
            mpl.rcParams.update(before)

    return in_theme


def colours(names: Iterable[Any]) -> dict[Any, str]:
    """Return a colour for each distinct name, in order of first appearance."""
    return dict(zip(dict.fromkeys(names), cycle(PALETTE), strict=False))


def marker_colours(names: Iterable[str]) -> dict[str, str]:
    """Return a colour a marker. The book's own markers keep theirs in any order or subset."""
    return _keeping(_FIXED, names)


def method_colours(names: Iterable[str]) -> dict[str, str]:
    """Return a colour a method. The two sigmoid models and the mixed model always keep theirs."""
    return _keeping(_METHODS, names)


def _keeping(known: Mapping[str, str], names: Iterable[str]) -> dict[str, str]:
    names = list(dict.fromkeys(names))
    fixed = {name: known[name] for name in names if name in known}
    free = cycle([colour for colour in PALETTE if colour not in fixed.values()] or PALETTE)
    return {name: fixed.get(name) or next(free) for name in names}


def log_scale(axis: Axis) -> None:
    """Make ``ax.xaxis`` or ``ax.yaxis`` logarithmic, with labels that need no mathematics."""
    getattr(axis.axes, f"set_{axis.axis_name}scale")("log")  # type: ignore[attr-defined]
    axis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axis.set_minor_formatter(NullFormatter())


def mark_synthetic(figure: Figure, synthetic: bool = True) -> Figure:
    """Write "synthetic data" in a strip of its own below the figure, and return the figure.

    Pass ``cohort.synthetic`` as the second argument to leave figures of real data unmarked.
    """
    if not synthetic or any(text.get_gid() == "synthetic" for text in figure.texts):
        return figure
    figure.text(
        0.995,
        0.04 / figure.get_figheight(),
        "synthetic data",
        gid="synthetic",
        ha="right",
        va="bottom",
        color=PALETTE[1],
        fontsize=9,
        fontweight="bold",
    )
    engine: Any = figure.get_layout_engine()
    if engine is not None and "rect" in engine.get():
        strip = 0.2 / figure.get_figheight()
        engine.set(rect=(0, strip, 1, 1 - strip))
    return figure

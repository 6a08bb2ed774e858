"""Global parameters in the user's units, as their declarations describe them."""

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from diseasecourse.fits.encoding import Encoding
from diseasecourse.fits.marker_scale import MarkerScale
from diseasecourse.inference.panel import Array
from diseasecourse.parts.layout import Layout
from diseasecourse.parts.part import MARKER, Origin, Unit


class Estimate(NamedTuple):
    """One row of a summary, with a value for each draw of the parameters."""

    parameter: str
    marker: str | None
    covariate: str | None
    values: Array  # [draw]


def conversion(encoding: Encoding, unit: Unit) -> Array:
    """Return ``[2, marker]``: the zero and the step of the engine's scale, in the user's units."""
    pairs = [(0, 1) if s.levels else (s.centre, s.scale) for s in encoding.markers]
    (centre, scale), year = np.transpose(pairs), encoding.age_scale
    table: dict[Unit, tuple[Any, Any]] = {
        "number": (0, 1),
        "age": (encoding.age_centre, year),
        "years": (0, year),
        "per year": (0, 1 / year),
        "value": (centre, scale),
        "change": (0, scale),
        "spread": (0, np.abs(scale)),
        "change a year": (0, scale / year),
        "per unit": (0, 1 / scale),
    }
    return np.array([np.broadcast_to(part, len(pairs)) for part in table[unit]], float)


def estimates(layout: Layout, encoding: Encoding, draws: Array, epoch: float) -> Iterator[Estimate]:
    """Yield the rows of a summary, from ``[draw, entry]`` globals. Ages count from ``epoch``."""
    p, covariates = layout.values(draws), encoding.covariates
    zeros = np.array([-column.centre / column.scale for column in covariates])
    origin = Origin(-encoding.age_centre / encoding.age_scale, zeros)
    for one in layout.parameters:
        if one.unit is None:
            continue
        values: Any = one.shown(p, origin) if one.shown else getattr(p, one.name)
        where = np.broadcast_to(one.where, layout.shapes[one.name])
        zero, step = conversion(encoding, one.unit)
        zero -= epoch * (one.unit == "age")
        axes = one.axes[::-1]  # so that markers vary fastest
        ranges = [
            encoding.user_order if (a,) == MARKER else range(len(layout.axes[a])) for a in axes
        ]
        for index in product(*ranges):
            if not where[index[::-1]]:
                continue
            place = dict(zip(axes, index, strict=True))
            k, c = place.pop("marker", None), place.pop("covariate", None)
            labels = [str(layout.axes[axis][i]) for axis, i in place.items()]
            per = 1 if c is None else covariates[c].scale
            found = zero[k or 0] + step[k or 0] * values[:, *index[::-1]] / per
            if k is not None and (scale := encoding.markers[k]).shift is not None:
                healthy = (p.baseline if scale.direction > 0 else p.steady_level)[:, k]
                found = _from_logs(found, one.unit, scale, scale.backward(healthy) + scale.shift)
            yield Estimate(
                "_".join([one.label or one.name, *labels]),
                None if k is None else encoding.names[k],
                None if c is None else covariates[c].label,
                found,
            )


def _from_logs(values: Array, unit: Unit, scale: MarkerScale, healthy: Array) -> Array:
    """Return log-scale estimates in the marker's units: a change or spread at its healthy value."""
    if unit == "value":
        return scale.backward((values - scale.centre) / scale.scale)
    if unit == "change":
        return np.asarray(healthy * np.expm1(values))
    if unit == "per unit":  # at its geometric mean
        return np.asarray(values / np.exp(scale.centre))
    return healthy * values if unit in ("spread", "change a year") else values

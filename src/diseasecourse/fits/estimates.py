"""Global parameters in the user's units, as their declarations describe them."""

from collections.abc import Iterator
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np

from diseasecourse.fits.encoding import Encoding
from diseasecourse.fits.marker_scale import MarkerScale
from diseasecourse.fits.reference import Covariates, Reference
from diseasecourse.inference.panel import Array
from diseasecourse.parts.layout import Layout
from diseasecourse.parts.part import MARKER, Origin, Parameter, Unit

_USUAL: tuple[Literal["means", "zero"], ...] = ("means", "zero")


class Estimate(NamedTuple):
    """One row of a summary, with a value for each draw of the parameters."""

    parameter: str
    marker: str | None
    covariate: str | None
    subtype: int | None
    cause: str | None
    unit: str
    reference: str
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
        "log rate": (-np.log(year), 1),
        "value": (centre, scale),
        "change": (0, scale),
        "spread": (0, np.abs(scale)),
        "change a year": (0, scale / year),
        "spread a year": (0, np.abs(scale) / year),
        "acceleration": (0, scale / year**2),
        "per unit": (0, 1 / scale),
    }
    return np.array([np.broadcast_to(part, len(pairs)) for part in table[unit]], float)


def estimates(
    layout: Layout, encoding: Encoding, draws: Array, epoch: float, at: Covariates | None = None
) -> Iterator[Estimate]:
    """Yield the rows of a summary, from ``[draw, entry]`` globals. Ages count from ``epoch``."""
    p, covariates = layout.values(draws), encoding.covariates
    references = {usual: Reference.of(encoding, usual if at is None else at) for usual in _USUAL}
    for one in layout.parameters:
        if one.unit is None:
            continue
        reference = references[one.reference or "means"]
        origin = Origin(-encoding.age_centre / encoding.age_scale, reference.x)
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
            subtype, cause = (
                layout.axes[axis][place.pop(axis)] if axis in place else None
                for axis in ("subtype", "cause")
            )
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
                subtype,
                cause,
                _unit(
                    one,
                    None if k is None else encoding.markers[k],
                    encoding.from_entry or not encoding.has_ages,
                ),
                reference.words if one.reference else "",
                found,
            )


def _unit(parameter: Parameter, scale: MarkerScale | None, from_entry: bool) -> str:
    """Return a row's unit in words. An effect is also for each unit of its covariate."""
    own = "" if scale is None else "logits" if scale.levels else scale.marker.unit or "units"
    words = {
        "number": "",
        "age": "years from entry" if from_entry else "years",
        "log rate": "log events a year",
        **dict.fromkeys(["value", "change", "spread"], own),
        **dict.fromkeys(["change a year", "spread a year"], f"{own} a year"),
        "acceleration": f"{own} a year, for each year",
        "per unit": "per " + {"logits": "whole change", "units": "unit"}.get(own, own),
    }
    return words.get(str(parameter.unit), str(parameter.unit))


def _from_logs(values: Array, unit: Unit, scale: MarkerScale, healthy: Array) -> Array:
    """Return log-scale estimates in the marker's units: a change or spread at its healthy value."""
    if unit == "value":
        return scale.backward((values - scale.centre) / scale.scale)
    if unit == "change":
        return np.asarray(healthy * np.expm1(values))
    if unit == "per unit":  # at its geometric mean
        return np.asarray(values / np.exp(scale.centre))
    return healthy * values if unit.startswith(("spread", "change a", "acceleration")) else values

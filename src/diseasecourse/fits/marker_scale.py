"""One marker on the engine's scale: higher is worse, in standard deviations or as a rank."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from diseasecourse.cohort import Marker, strays, validation
from diseasecourse.cohort.lattice import Lattice
from diseasecourse.cohort.scaling import standardisation
from diseasecourse.cohort.skew import wants_logs
from diseasecourse.cohort.trends import Trend
from diseasecourse.errors import DataError
from diseasecourse.inference.panel import Array
from diseasecourse.limits import MAX_LEVELS

WILD = 0.002  # the prior chance that a cell is a mistake
_FURTHEST = 1e3  # standard deviations: any value beyond is as wild as one there

Range = tuple[float, float]


@dataclass(frozen=True)
class MarkerScale:
    """What a fit has decided about a marker. Ranges are on the engine's scale.

    Attributes:
        marker: The marker as declared.
        centre: Its training mean, in logarithms if it has a ``shift``.
        scale: Its training standard deviation likewise, negative if lower is worse.
        levels: Its levels from best to worst, if the model treats it as ordinal.
        step: The gap between its possible values, such as 1 for a count, or 0 if there is none.
        origin: The multiples of ``step`` start here.
        shift: What is added before logarithms are taken, or ``None`` on the linear scale.
        edges: A value at or beyond one of these is censored there.
        wild: The chance that a cell is a mistake.
        direction: 1 if it worsens, 0 if it shows no change, and −1 if it improves.
        seen: The training values' range without those that stand apart. Like the next, it is in
            whole numbers, so that it gives nobody's value.
        extremes: Their whole range.
    """

    marker: Marker
    centre: float
    scale: float
    levels: tuple[float, ...] | None
    step: float
    origin: float
    shift: float | None = None
    edges: Range = (-np.inf, np.inf)
    wild: float = 0.0
    direction: int = 1
    seen: Range = (-10.0, 10.0)
    extremes: Range = (-10.0, 10.0)

    @classmethod
    def learn(
        cls,
        marker: Marker,
        cells: pd.DataFrame,
        *,
        ordinal: bool,
        plain: bool,
        bounded: bool,
        logs: bool,
        trusted: bool,
    ) -> Self:
        """Return the scale of a marker, from the subject, age, value and side of its cells.

        ``Encoding.learn`` explains the options. A ``trusted`` marker has no mistakes.
        """
        _refuse_constant(marker, cells["value"])
        levels = _levels(marker, cells["value"], ordinal, plain)
        if marker.ranked and not (levels or marker.levels or marker.bounds):
            marker = replace(marker, bounds=(cells["value"].min(), cells["value"].max()))
        wild = 0.0 if plain or trusted or marker.ranked else WILD
        sound = cells[_belong(cells["value"])] if wild else cells
        shift = _shift(marker, sound, logs)
        values = np.sort(sound["value"].to_numpy())
        exact = np.sort(sound.loc[sound["side"] == 0, "value"].to_numpy())
        centre, sd = standardisation(values if shift is None else np.log(values + shift))
        grid = Lattice.of(marker, exact)
        found = cls(marker, centre, marker.sign * sd, levels, *grid, shift, wild=wild)

        encoded = found.encode(cells["value"], cells["subject"])
        inside = pd.Series(encoded, cells.index)[sound.index]
        found = replace(found, seen=_whole(inside.to_numpy()), extremes=_whole(encoded))
        if bounded and not levels:  # a score at a bound stands for all that rounds to it
            half = found.step / 2 or np.diff(np.unique(values)).min() / 2
            edges = found.forward(np.add(marker.limits, [half, -half]), clip=False)
            found = replace(found, edges=(float(edges.min()), float(edges.max())))
        if not plain:
            trend = Trend.of(inside, sound["age"], sound["subject"])
            found = replace(found, direction=trend.direction())
        return found

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        """Return the scale that ``dataclasses.asdict`` described, by way of JSON."""
        fields = tupled(saved)
        return cls(Marker(**fields.pop("marker")), **fields)

    def forward(self, values: Any, clip: bool = True) -> Array:
        """Return values that are not ranks on the engine's scale."""
        values = np.asarray(values, float)
        if self.shift is not None:
            with np.errstate(divide="ignore"):
                values = np.log(np.maximum(values + self.shift, 0))
        scaled = (values - self.centre) / self.scale
        return np.asarray(np.clip(scaled, -_FURTHEST, _FURTHEST) if clip else scaled)

    def backward(self, values: Any) -> Array:
        """Return the inverse of :meth:`forward`."""
        values = self.centre + self.scale * np.asarray(values, float)
        return values if self.shift is None else np.exp(np.minimum(values, 300)) - self.shift

    def encode(self, column: pd.Series, subjects: pd.Series) -> Array:
        """Return the column on the engine's scale."""
        if not self.marker.ranked:
            column = validation.measurements(self.marker, column, subjects)
        if self.levels is None:
            return self.forward(column)
        ranks = column.map({level: rank for rank, level in enumerate(self.levels)})
        known = ", ".join(f"{level:g}" for level in sorted(self.levels))
        complaint = f"the fit knows only the levels {known}; refit with every level declared"
        validation.refuse_first(ranks.isna() & column.notna(), column, subjects, complaint)
        return np.asarray(ranks, float)

    def beyond(self, values: Array, known: Range) -> Array:
        """Return −1 or 1 where encoded values lie far below or above a range, and otherwise 0."""
        margin = (self.seen[1] - self.seen[0]) / 2
        return np.asarray(1 * (values > known[1] + margin) - (values < known[0] - margin))

    def censor(self, values: Array, sides: Array) -> tuple[Array, Array]:
        """Return encoded values and their sides, given the sides as the user wrote them.

        Of a value far outside training, it is taken only that it is at least as extreme as those.
        """
        far = self.beyond(values, self.extremes)
        sides = np.where(far, far, self.marker.sign * sides)
        values = np.where(far, np.clip(values, *self.seen), values)
        sides = np.select([values <= self.edges[0], values >= self.edges[1]], [-1, 1], sides)
        return np.clip(values, *self.edges), sides

    @property
    def limits(self) -> Array:
        """The best and the worst possible value."""
        if self.levels is not None:
            return np.array([0.0, len(self.levels) - 1])
        return np.sort(self.forward(self.marker.limits, clip=False))

    def cut(self, threshold: float) -> float:
        """Return the point on the engine's scale above which a value is worse than the threshold.

        It is −∞ if every possible value is, and ∞ if none is.
        """
        sign = self.marker.sign
        best, *_, worst = sorted(sign * end for end in self.levels or self.marker.limits)
        if not best <= sign * threshold < worst:
            return -np.inf if sign * threshold < best else np.inf
        if self.levels is not None:
            return float(sum(sign * level <= sign * threshold for level in self.levels) - 1)
        if self.step:  # a score stands for the values that round to it
            steps = np.floor(sign * (threshold - self.origin) / self.step + 1e-9)
            threshold = self.origin + sign * (steps + 0.5) * self.step
        return float(self.forward(threshold, clip=False))

    def decode(self, values: Array) -> Array:
        """Return values from the engine's scale as possible values in the user's units."""
        if self.levels is not None:
            return np.asarray(np.take(self.levels, values.astype(int)))
        low, high = self.marker.limits
        found = np.clip(self.backward(values), low if self.shift is None else max(low, 0), high)
        return np.asarray(found.round() if self.marker.kind == "count" else found)


def tupled(saved: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields of a dataclass with the tuples that JSON made into lists."""
    return {name: tuple(v) if isinstance(v, list) else v for name, v in saved.items()}


def _refuse_constant(marker: Marker, values: pd.Series) -> None:
    if values.nunique() < 2:
        fault = f"is always {values.iloc[0]:g}" if len(values) else "is never observed"
        raise DataError(
            f"Marker {marker.name!r} {fault}, so there is nothing to fit; "
            "leave it out with cohort.with_markers(...)."
        )


def _levels(
    marker: Marker, values: pd.Series, ordinal: bool, plain: bool
) -> tuple[float, ...] | None:
    """Return a marker's levels from best to worst, if it is to be held as ranks."""
    if not marker.ranked or (plain and not ordinal):
        return None
    levels = tuple(marker.levels or np.unique(values).tolist())[:: marker.sign]
    if len(levels) > MAX_LEVELS and ordinal:
        raise DataError(
            f"Ordinal marker {marker.name!r} has {len(levels)} levels, past the limit of "
            f"{MAX_LEVELS}; declare it continuous."
        )
    return levels if len(levels) <= MAX_LEVELS else None


def _belong(values: pd.Series) -> pd.Series:
    """Return whether each value is among the rest, as they stand or, if skewed, in logarithms."""
    known = values.mask(strays.stray_codes(values)).to_numpy()
    low, high = strays.bulk(known)
    logs = np.log(known[known > 0])
    if low >= 0 and len(logs) and pd.Series(known[known <= high]).skew() > 1:
        high = max(high, np.exp(strays.bulk(logs, gap=0.25)[1]) * (1 + 1e-9))
    inside = pd.Series(known, values.index).between(low, high)
    return inside if values[inside].nunique() > 1 else values.notna()


def _shift(marker: Marker, cells: pd.DataFrame, logs: bool) -> float | None:
    """Return what to add before taking logarithms, or ``None`` if they are not to be taken."""
    values = cells["value"]
    if marker.scale == "log":
        complaint = "a marker with scale='log' cannot be negative"
        validation.refuse_first(values < 0, values.rename(marker.name), cells["subject"], complaint)
    else:
        chosen = marker.scale == "auto" and logs and not marker.ranked
        if not (chosen and values.min() >= 0 and wants_logs(marker, cells[cells["side"] == 0])):
            return None
    if marker.kind == "count":
        return 0.5
    return 0.0 if values.min() > 0 else float(values[values > 0].min() / 2)


def _whole(values: Array) -> Range:
    return float(np.floor(values.min())), float(np.ceil(values.max()))

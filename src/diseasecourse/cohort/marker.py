"""What is known about a measurement before any data are seen."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise
from typing import Any, Literal, get_args

from diseasecourse.errors import DataError

Kind = Literal["continuous", "ordinal", "binary", "count"]
Scale = Literal["auto", "linear", "log"]


def _is_word(level: object) -> bool:
    try:
        float(str(level))
    except ValueError:
        return isinstance(level, str)
    return False


@dataclass(frozen=True)
class Marker:
    """One thing measured at visits, such as a test score or a blood value.

    Args:
        name: The column that holds it.
        worsens: ``"up"`` if higher values are worse, ``"down"`` if lower ones are.
        kind: ``"continuous"``; ``"ordinal"`` for a few ordered levels; ``"binary"`` for two; or
            ``"count"`` for whole numbers from zero up.
        scale: Where the curve and noise of a number or a count lie: ``"linear"``, ``"log"``,
            or ``"auto"``, which takes logarithms if its noise grows in proportion to its level.
            Results are in the marker's own units either way.
        bounds: The lowest and highest possible value. Either may be infinite or ``None``. A value
            at a bound means "this or beyond".
        levels: The possible values of an ordinal marker (by default, those seen in training) or a
            binary one (by default, 0 and 1). Words, such as ``["normal", "mild", "severe"]``, go
            from lowest to highest. They are kept in ``labels``, and numbered from 0.
        modality: The instrument or domain it belongs to. Markers without one form one group.
        unit: Shown on axes, such as ``"g/dL"``.
        labels: The words for the levels, if they were given as words.
    """

    name: str
    worsens: Literal["up", "down"]
    _: KW_ONLY
    kind: Kind = "continuous"
    scale: Scale = "auto"
    bounds: Sequence[float] | None = None
    levels: Sequence[Any] | None = None
    modality: str | None = None
    unit: str | None = None
    labels: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise DataError(f"A marker's name must be text, not {self.name!r}.")
        if self.worsens not in ("up", "down"):
            raise self._refusal(f"worsens must be 'up' or 'down', not {self.worsens!r}")
        for name, choices in ("kind", get_args(Kind)), ("scale", get_args(Scale)):
            if (given := getattr(self, name)) not in choices:
                listed = f"{', '.join(map(repr, choices[:-1]))} or {choices[-1]!r}"
                raise self._refusal(f"{name} must be {listed}, not {given!r}")
        if self.ranked and self.scale == "log":
            raise self._refusal(f"it is {self.kind}, so it has no log scale")
        if self.kind == "binary" and self.levels is None:
            object.__setattr__(self, "levels", (0, 1))
        if self.bounds is not None:
            object.__setattr__(self, "bounds", self._checked_bounds(self.bounds))
        if isinstance(self.levels, list | tuple) and any(map(_is_word, self.levels)):
            object.__setattr__(self, "labels", self.levels)
            object.__setattr__(self, "levels", range(len(self.levels)))
        if self.levels is not None:
            object.__setattr__(self, "levels", self._checked_levels(self.levels))
        if self.labels is not None:
            words = tuple(" ".join(str(word).split()) for word in self.labels)
            if len({word.casefold() for word in words if word}) != len(self.levels or ()):
                raise self._refusal(f"levels must be different words, not {list(self.labels)!r}")
            object.__setattr__(self, "labels", words)

    @property
    def sign(self) -> int:
        """+1 if higher is worse, −1 if lower is."""
        return 1 if self.worsens == "up" else -1

    @property
    def ranked(self) -> bool:
        """Whether only the order of its values means anything, as for an ordinal or binary one."""
        return self.kind in ("ordinal", "binary")

    @property
    def limits(self) -> tuple[float, float]:
        """The lowest and highest value that its kind, ``levels`` and ``bounds`` allow."""
        known = self.levels or self.bounds or (-math.inf, math.inf)
        return max(known[0], 0.0) if self.kind == "count" else known[0], known[-1]

    def named(self, level: float) -> float | str:
        """Return a level's word, if it has one, and otherwise the level."""
        return self.labels[int(level)] if self.labels else level

    def _refusal(self, reason: str) -> DataError:
        return DataError(f"Marker {self.name!r}: {reason}.")

    def _checked_bounds(self, bounds: Sequence[float | None]) -> tuple[float, float]:
        refusal = self._refusal(f"bounds must be two numbers, lowest first, not {bounds!r}")
        try:
            low, high = () if isinstance(bounds, str) else bounds
            low = -math.inf if low is None else float(low)
            high = math.inf if high is None else float(high)
        except (TypeError, ValueError):
            raise refusal from None
        if not low < high:
            raise refusal
        return low, high

    def _checked_levels(self, levels: Sequence[float]) -> tuple[float, ...]:
        if not self.ranked:
            raise self._refusal("only ordinal markers have levels; add kind='ordinal'")
        refusal = self._refusal(
            f"levels must be two or more different numbers or words, not {levels!r}"
        )
        try:
            values = tuple(sorted(float(level) for level in levels))
        except (TypeError, ValueError):
            raise refusal from None
        distinct = all(a < b for a, b in pairwise(values))
        if len(values) < 2 or not distinct or not all(map(math.isfinite, values)):
            raise refusal
        if self.kind == "binary" and len(values) > 2:
            raise self._refusal("a binary marker has two levels; for more, use kind='ordinal'")
        if self.bounds and (values[0] < self.bounds[0] or values[-1] > self.bounds[1]):
            raise self._refusal(f"levels {values} do not lie within bounds {self.bounds}")
        return values

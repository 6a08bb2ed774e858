"""What is known about a measurement before any data are seen."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise
from typing import Literal

from diseasecourse.errors import DataError


@dataclass(frozen=True)
class Marker:
    """One thing measured at visits, such as a test score or a blood value.

    Args:
        name: The column that holds it.
        worsens: ``"up"`` if higher values are worse, ``"down"`` if lower ones are.
        kind: ``"continuous"``, or ``"ordinal"`` for a few ordered levels.
        bounds: The lowest and highest possible value. Either may be infinite or ``None``.
        levels: An ordinal marker's possible values. By default, those seen in training.
        modality: The instrument or domain it belongs to. Markers without one form one group.
        unit: Shown on axes, such as ``"g/dL"``.
    """

    name: str
    worsens: Literal["up", "down"]
    _: KW_ONLY
    kind: Literal["continuous", "ordinal"] = "continuous"
    bounds: Sequence[float] | None = None
    levels: Sequence[float] | None = None
    modality: str | None = None
    unit: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise DataError(f"A marker's name must be text, not {self.name!r}.")
        if self.worsens not in ("up", "down"):
            raise self._refusal(f"worsens must be 'up' or 'down', not {self.worsens!r}")
        if self.kind not in ("continuous", "ordinal"):
            raise self._refusal(f"kind must be 'continuous' or 'ordinal', not {self.kind!r}")
        if self.bounds is not None:
            object.__setattr__(self, "bounds", self._checked_bounds(self.bounds))
        if self.levels is not None:
            object.__setattr__(self, "levels", self._checked_levels(self.levels))

    @property
    def sign(self) -> int:
        """+1 if higher is worse, −1 if lower is."""
        return 1 if self.worsens == "up" else -1

    @property
    def limits(self) -> tuple[float, float]:
        """The lowest and highest value allowed by ``levels`` or ``bounds``, else infinite."""
        known = self.levels or self.bounds or (-math.inf, math.inf)
        return known[0], known[-1]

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
        if self.kind != "ordinal":
            raise self._refusal("only ordinal markers have levels; add kind='ordinal'")
        refusal = self._refusal(f"levels must be two or more different numbers, not {levels!r}")
        try:
            values = tuple(sorted(float(level) for level in levels))
        except (TypeError, ValueError):
            raise refusal from None
        distinct = all(a < b for a, b in pairwise(values))
        if len(values) < 2 or not distinct or not all(map(math.isfinite, values)):
            raise refusal
        if self.bounds and (values[0] < self.bounds[0] or values[-1] > self.bounds[1]):
            raise self._refusal(f"levels {values} do not lie within bounds {self.bounds}")
        return values

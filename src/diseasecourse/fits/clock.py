"""Which clock drives the disease: age, the time since entry, or a blend of the two."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from diseasecourse.cohort.trends import Trend
from diseasecourse.fits.attempt import Attempt
from diseasecourse.fits.encoding import ClockKind
from diseasecourse.inference.panel import Array, Panel

#: The years by which each fixed clock is set back, for each year by which a subject entered late.
DELAYS: dict[ClockKind, float] = {"age": 0.0, "entry": 1.0}

_PLAINLY_NOT = 5.0  # standard errors from a fixed clock, which then needs no fit
_GAIN = 3.3  # nats that a blend must gain, which chance gives one time in a hundred


def choose_clock(attempt: Callable[[ClockKind, Attempt | None], Attempt], hint: bool) -> Attempt:
    """Return the fit with the simplest clock that the data allow. Age has the benefit of doubt.

    Args:
        attempt: Fits with a clock, from the usual start or from where another attempt ended.
        hint: Whether age looks so wrong that it is quicker to try it last.
    """
    tried: dict[ClockKind, Attempt] = {}
    if not hint:
        tried["age"] = attempt("age", None)
        if not tried["age"].calls_for("entry_delay"):
            return tried["age"]
    blend = attempt("blend", None)
    if not np.isfinite(blend.result.diagnostics.objective):
        return tried.get("age", blend)
    precision = np.sqrt(max(blend.score("entry_delay")[1].item(), 0))
    for clock, delay in DELAYS.items():
        if clock not in tried and abs(blend.delay - delay) * precision > _PLAINLY_NOT:
            continue
        fixed = tried.get(clock) or attempt(clock, blend)
        ours, theirs = (
            one.result.diagnostics.objective + fixed.prior.log_density(one.result.theta)
            for one in (blend, fixed)
        )
        if ours - theirs < _GAIN:
            return fixed
    return blend


def age_looks_wrong(panel: Panel, worsening: Array) -> bool:
    """Return whether markers plainly worsen faster after entry than with age at entry."""
    cells = panel.only(worsening[panel.marker])
    if len(np.unique(cells.subject)) < 30:
        return False
    frame = pd.DataFrame({"subject": cells.subject, "age": cells.age, "value": cells.value})
    frame = frame.astype({"age": float, "value": float})
    frame["value"] -= frame["value"].groupby(cells.marker).transform("mean")
    visits = frame.groupby(["subject", "age"], as_index=False)["value"].mean()
    trend = Trend.of(visits["value"], visits["age"], visits["subject"])
    gap = trend.within.change / 2 - trend.between.change
    return bool(gap > 2 * np.hypot(trend.within.error / 2, trend.between.error))

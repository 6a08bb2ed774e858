"""Starting subjects' posteriors where the likelihood lets a cell be explained away.

Such a likelihood levels off far from the data, and a search that starts there may never find them.
So subjects start under the model's simpler likelihood, which has no such plateau. That one is led
astray by a true mistake, so a subject who turns out to have one gets a second start without it.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from diseasecourse.inference.panel import Array

_TELLING = 1.0  # nats by which the full likelihood must beat the simpler one

#: Results, of which the first is each subject's objective, and a state. All are ``[subject, ...]``.
Found = tuple[Sequence[Array], Sequence[Array]]


def started(settle: Callable[[Any, Array, Any], Found], on: Any, theta: Array) -> Found:
    """Return the better start's results, given ``settle(objective, theta, state or None)``."""
    simpler = on.integrand.simplified(theta)
    if simpler is None:
        return settle(on, theta, None)
    first, state = settle(on, simpler, None)
    best = settle(on, theta, state)
    rows = np.flatnonzero(~(best[0][0] - first[0] < _TELLING))
    if len(rows):
        keep_better(best, rows, settle(on.only(rows), theta, None))
    return best


def keep_better(best: Found, rows: Array, other: Found) -> float:
    """Put the other results for some rows in place where they are better, and return the gain."""
    gain = other[0][0] - np.nan_to_num(best[0][0][rows], nan=-np.inf)
    better = gain > 0
    for ours, theirs in zip([*best[0], *best[1]], [*other[0], *other[1]], strict=True):
        ours[rows[better]] = theirs[better]
    return float(gain[better].sum())

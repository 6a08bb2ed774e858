"""Looking for subtypes that the models agree on.

A mixture can fit better by making up for whatever its model lacks, and then another model divides
the patients differently. So a quick model proposes the number, and the same groups must be found by
the chosen model, and by the extended one, which lacks least. In most cohorts that spares them both.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from diseasecourse.cohort import Cohort
from diseasecourse.report.choice import misfits
from diseasecourse.report.plan import NAMES

MIN_SUBJECTS = 100
_MOST = 4
#: An adjusted Rand index. For two equal groups, it means that 85% of subjects are classed alike.
AGREEMENT = 0.5


class Search(NamedTuple):
    """What was tried, and any fit whose subtypes stood up, with its intervals.

    The table is that of ``choose_n_subtypes``, with the ``model`` and its ``agreement``.
    """

    table: pd.DataFrame
    fit: Any = None


def search_subtypes(
    fits: Mapping[str, Any], chosen: str, cohort: Cohort, sample: Cohort, seed: int
) -> Search | None:
    """Return the search, or ``None`` if the cohort or the chosen fit allows none."""
    from sklearn.metrics import adjusted_rand_score  # slow to import, like the next

    from diseasecourse.models.selection import subtype_table

    best = fits[chosen]
    if best.n_subjects < MIN_SUBJECTS or best.covariance is None:
        return None
    if not best.composition.worsening.any():
        return None

    def fitted(model: Any, n: int, data: Cohort) -> Any:
        return replace(model, n_subtypes=n).fit(data, seed=seed, intervals=False)

    key = "sigmoid" if "sigmoid" in fits else chosen
    quick, screens, n = replace(fits[key].model, hazard=False), {}, 1
    for tried in range(1, _MOST + 1):
        screens[tried] = fitted(quick, tried, sample)
        table = subtype_table(screens).assign(model=f"{NAMES[key]}, as a screen")
        if not table["chosen"].iloc[-1]:
            break
        n = tried
    if n == 1:
        return Search(table)

    proposed = screens[n].subtypes(sample.trusting()).idxmax(axis=1)
    for key in dict.fromkeys(["extended" if "extended" in fits else chosen, chosen]):
        one, found = fits[key], fitted(fits[key].model, n, cohort)
        agreement = adjusted_rand_score(proposed, found.subtypes(sample.trusting()).idxmax(axis=1))
        own = subtype_table({1: one, n: found})
        sound = found.diagnostics.converged and len(misfits(found)) <= len(misfits(one))
        stands = bool(
            own["chosen"].iloc[-1] and agreement >= AGREEMENT and (sound or key != chosen)
        )
        own = own.assign(
            model=NAMES[key], agreement=[np.nan, agreement], chosen=[not stands, stands]
        )
        table = pd.concat([table, own], ignore_index=True)
        if not stands:
            return Search(table)
    return Search(table, found.with_uncertainty(cohort))

"""Looking for subtypes that the models agree on.

A mixture can fit better by making up for whatever its model lacks, and then another model divides
the patients differently. So a quick model proposes one more subtype at a time, for as long as the
extended model, which lacks least, finds the same groups. The chosen model must then find them too.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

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

    def classes(fit: Any) -> pd.Series:
        return fit.subtypes(sample.trusting()).idxmax(axis=1)

    screen, judge = (key if key in fits else chosen for key in ("sigmoid", "extended"))
    quick = replace(fits[screen].model, hazard=False)
    screens, rows = {1: fitted(quick, 1, sample)}, []
    accepted = {key: {1: fits[key]} for key in (judge, chosen)}

    def confirms(key: str, n: int) -> bool:
        found = fitted(fits[key].model, n, cohort)
        row = subtype_table(accepted[key] | {n: found}).iloc[-1].to_dict()
        agreement = adjusted_rand_score(classes(screens[n]), classes(found))
        sound = found.diagnostics.converged and len(misfits(found)) <= len(misfits(fits[key]))
        stands = bool(row["chosen"] and agreement >= AGREEMENT and (sound or key != chosen))
        rows.append(row | {"model": NAMES[key], "agreement": agreement})
        accepted[key] |= {n: found} if stands else {}
        return stands

    for n in range(2, _MOST + 1):
        screens[n] = fitted(quick, n, sample)
        if not (subtype_table(screens)["chosen"].iloc[-1] and confirms(judge, n)):
            break
    if (n := max(accepted[judge])) > 1 and chosen != judge:
        confirms(chosen, n)
    tables = [subtype_table(screens).assign(model=f"{NAMES[screen]}, as a screen")]
    for key, own in accepted.items():
        if tried := [row for row in rows if row["model"] == NAMES[key]]:
            table = pd.concat(
                [subtype_table({1: own[1]}).assign(model=NAMES[key]), pd.DataFrame(tried)]
            )
            tables.append(table.assign(chosen=table["n_subtypes"] == max(own)))
    table, n = pd.concat(tables, ignore_index=True), max(accepted[chosen])
    return Search(table, accepted[chosen][n].with_uncertainty(cohort) if n > 1 else None)

"""Which cells does the fit take for mistakes?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from diseasecourse.cohort import Cohort
from diseasecourse.fits.checks.record import Check
from diseasecourse.fits.scoring import Scorer
from diseasecourse.inference.integrand import project
from diseasecourse.inference.panel import Array

SURE = 0.99  # the probability from which a cell is called wild
_TOO_MANY = 0.1  # of a marker's cells: so many are a second population, and not slips
_NAMED = 5


def wild_cells(scorer: Scorer, cohort: Cohort) -> pd.DataFrame:
    """Return subject, age, marker, value and probability, for the cells that are surely wild."""
    model = scorer.model
    panel = scorer.encoding.panel(cohort, model.family)
    chances = np.zeros(len(panel.value))
    for block in scorer.blocks(np.unique(panel.subject)) if model.mistakes else ():
        some = panel.take(block)
        nodes, likelihood = scorer.nodes(some), model.at(scorer.theta, some.batch())
        z, first = (
            project(likelihood, nodes.latents),
            np.searchsorted(panel.subject, block[0]),
        )
        for resilient in [False, True] if model.resilience else [False]:
            share = nodes.weights * (nodes.resilient if resilient else 1 - nodes.resilient)
            laws = likelihood.observed(z, resilient)
            for cells, law, record in zip(some.members, laws, likelihood.records, strict=True):
                if law.wild is not None:
                    weights = share[some.subject[cells], some.marker[cells] % share.shape[1]]
                    chances[first + cells] += (weights * law.chance_wild(*record).numpy()).sum(1)
    cells = scorer.cells(cohort).assign(probability=chances.clip(0, 1))
    return cells[chances > SURE].reset_index(drop=True)


def wild_checks(scorer: Scorer, cohort: Cohort, scores: Array) -> Iterator[Check]:
    """Yield a check for each marker that may have mistakes, given the measured subjects' scores."""
    encoding, layout = scorer.encoding, scorer.model.layout
    if scorer.model.mistakes is None:
        return
    # The gradient in the chance of a mistake, times that chance, counts a series' mistakes.
    counts = scores[:, layout.mask("wild")]
    suspects = (counts * layout.values(scorer.theta).wild).max(axis=1) > 0.9
    found = pd.DataFrame(columns=["marker"])
    if suspects.any():
        found = wild_cells(scorer, cohort.select(cohort.to_long()["subject"].unique()[suspects]))
    measured = cohort.to_frame().count()
    for scale in (encoding.markers[k] for k in encoding.user_order if encoding.markers[k].wild):
        name = scale.marker.name
        own = found[found["marker"] == name]
        if own.empty:
            yield Check("wild", name, True, f"No value of {name} is wild.")
            continue
        named = [
            f"{cell.value:g} (subject {cell.subject}, at {cell.age:.4g})"
            for cell in own.head(_NAMED).itertuples()
        ]
        more = "; fit.wild_values(cohort) lists them all" if len(own) > _NAMED else ""
        detail = f"{'It is' if len(own) == 1 else 'They include' if more else 'They are'} "
        detail += f"{', '.join(named)}{more}."
        message = f"{len(own):,} of {measured[name]:,} values of {name} "
        if len(own) > _TOO_MANY * measured[name]:
            message += "are wild, which is too many for slips; look for a code or a second unit."
            yield Check("wild", name, False, message, "timing", detail)
        else:
            message += f"{'is' if len(own) == 1 else 'are'} wild, and had no say in the fit."
            yield Check("wild", name, False, message, detail=detail)

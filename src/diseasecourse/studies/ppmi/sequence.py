"""The paper's statements about the order of markers, each as one number."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from diseasecourse.cohort import Marker
from diseasecourse.studies.ppmi.protocol import COGNITIVE, domains

_EARLIEST = ["NP3BRADY", "NP3FACXP"]


def findings(ordering: pd.DataFrame, markers: Sequence[Marker]) -> dict[str, float]:
    """Return the figure for each claim about Figure 4, or NaN where its markers are absent."""
    table = ordering.dropna(subset="onset").set_index("marker")
    onset, domain = table["onset"], domains(markers)[table.index]
    items = onset.filter([marker.name for marker in markers if marker.modality == "MDS-UPDRS"])
    others = items.drop(_EARLIEST, errors="ignore")
    later = items.reindex(_EARLIEST).max(skipna=False)
    panel = table[domain.isin([COGNITIVE, "DaTscan"])]
    no_putamen = panel[~panel.index.str.startswith("PUTAMEN")]
    return {
        "ppmi-motor-before-cognitive": onset[domain == COGNITIVE].median() - items.median(),
        "ppmi-earliest-items": np.nan if np.isnan(later) else (others > later).mean(),
        "ppmi-putamen-earliest": _best_rank(panel["onset"], "PUTAMEN"),
        "ppmi-putamen-fastest": _best_rank(-panel["rate"], "PUTAMEN"),
        "ppmi-caudate-next": _best_rank(no_putamen["onset"], "CAUDATE"),
    }


def _best_rank(values: pd.Series, region: str) -> float:
    return float(values.rank(method="min")[values.index.str.startswith(region)].min())


def settled_pairs(ordering: pd.DataFrame, level: float = 0.975) -> float:
    """Return the share of pairs of markers whose order has at least that probability."""
    ordering = ordering[ordering.filter(like="before_").notna().any(axis=1)]  # not withheld
    before = ordering[[f"before_{name}" for name in ordering["marker"]]].to_numpy()
    chance = before[np.triu_indices(len(before), 1)]
    return float(np.mean(np.maximum(chance, 1 - chance) >= level))

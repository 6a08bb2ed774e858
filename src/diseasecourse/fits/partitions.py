"""Where a fit with subtypes starts. Its objective has many peaks, so it tries several splits."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from diseasecourse.fits.checks.subtypes import subtype_checks
from diseasecourse.inference.estimator import Estimator
from diseasecourse.inference.panel import Array, Panel
from diseasecourse.inference.prior import Prior
from diseasecourse.parts.composition import Composition

_SUBJECTS = 1000  # a sample is enough
_PACE = 0.4  # the log of the pace of the fastest subtype, in the split by pace
_SAME = 0.15  # short climbs whose subtypes differ by less have found the same peak


def subtype_start(model: Composition, estimator: Estimator, prior: Prior, panel: Panel) -> Array:
    """Return the end of the best short climb that finds distinct subtypes, or else of the best."""
    panel, layout = panel.sample(_SUBJECTS), model.layout
    start = layout.changed(prior.start, **model.population.together(layout.values(prior.start)))
    starts = [layout.changed(start, **split) for split in _splits(model, panel)]
    climbs = sorted((estimator.roughly(one, panel, prior) for one in starts), key=lambda c: -c[0])
    ends = [model.canonical(theta) for _, theta in climbs]
    own = layout.mask("subtype_onset") | layout.mask("subtype_pace")
    peaks = [
        theta
        for index, theta in enumerate(ends)
        if all(np.abs(theta - higher)[own].max() > _SAME for higher in ends[:index])
    ]
    for theta in peaks if len(peaks) > 1 else ():
        if all(check.passed for check in subtype_checks(model, estimator, theta, panel)):
            return theta
    return peaks[0]


def _splits(model: Composition, panel: Panel) -> Iterator[dict[str, Array]]:
    """Yield two clusterings by which markers are ahead of the others, and then a split by pace."""
    from sklearn.cluster import KMeans  # slow to import, and scoring needs none

    n, profiles = model.n_classes, _profiles(panel, model.worsening)
    for _ in range(min(2, model.worsening.sum() - 1)):
        if len(np.unique(profiles.round(6), axis=0)) < n:
            break
        centres = KMeans(n, n_init=5, random_state=0).fit(profiles).cluster_centers_
        centres -= centres.mean(axis=0)
        yield {"subtype_onset": -centres.T}  # a marker that is worse began earlier
        main = np.linalg.svd(centres)[2][0]
        profiles = profiles - np.outer(profiles @ main, main)
    yield {"subtype_pace": np.linspace(-_PACE, _PACE, n)}


def _profiles(panel: Panel, worsening: Array) -> Array:
    """Return how much worse each ``[subject, marker]`` series is than is usual at its stage."""
    means = pd.Series(panel.value, dtype=float).groupby([panel.subject, panel.marker]).mean()
    means = means.unstack().reindex(columns=range(len(worsening)))
    means.loc[:, ~worsening] = np.nan
    means = (means - means.mean()) / means.std()
    stage = means.mean(axis=1).fillna(0)
    ahead = means.sub(stage, axis=0).fillna(0).to_numpy()
    usual = np.vander(stage.rank(pct=True), 4)
    return np.asarray(ahead - usual @ np.linalg.lstsq(usual, ahead)[0])

"""Do cohorts simulated from the fit look like the cohort that trained it?

New subjects are drawn for each real subject's visits. Someone who kept coming back is not a random
subject, since the worst affected die or drop out. So a model of who leaves is fitted to the real
visits, and each simulated subject counts by their chance of staying, and then leaving, just as the
real one did.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import tensorflow as tf
from scipy import sparse, special

from diseasecourse.fits.checks.record import Check
from diseasecourse.fits.encoding import Encoding
from diseasecourse.inference.integrand import Latents, project
from diseasecourse.inference.panel import Array, Panel
from diseasecourse.parts.composition import Composition

TOLERANCE = 0.25  # of a marker's standard deviation: a smaller gap passes, however sure it is
_FALSE_ALARM = 0.01  # over all of a fit's comparisons
_DRAWS = 128
_CELLS, _SUBJECTS = 10_000, 150  # a sample is enough, but never of fewer subjects than this

#: The subjects or visits that each comparison takes in. The last compares spreads, not means.
GROUPS = (
    "the youngest third at entry",
    "the middle third by age at entry",
    "the oldest third at entry",
    "first visits",
    "early follow-up",
    "late follow-up",
    "spread",
)


def predictive_checks(
    model: Composition, theta: Array, encoding: Encoding, panel: Panel
) -> Iterator[Check]:
    """Yield a check for each marker."""
    failed = compare(model, theta, encoding, panel).query("not passed")
    worst = failed.sort_values("gap", key=abs).groupby("marker").last()
    for k in encoding.user_order:
        name = encoding.names[k]
        if k not in worst.index:
            yield Check("predictive", name, True, f"Simulations of {name} resemble the data.")
            continue
        group, gap = worst.at[k, "group"], worst.at[k, "gap"]
        if group == "spread":
            fault = f"vary {'more' if gap > 0 else 'less'} than the data do, by {abs(gap):.0%}"
        else:
            way = "sicker" if gap > 0 else "healthier"
            fault = f"are {abs(gap):.1f} standard deviations {way} than the data, for {group}"
        yield Check("predictive", name, False, f"Simulations of {name} {fault}.", "timing")


def compare(
    model: Composition, theta: Array, encoding: Encoding, panel: Panel, attendance: bool = True
) -> pd.DataFrame:
    """Return marker, group, gap, error and passed: simulated less real, in standard deviations.

    The gap in spread is in mean absolute deviation, as a share of the real one.
    """
    n = min(panel.n_subjects, max(_SUBJECTS, panel.n_subjects * _CELLS // len(panel.value)))
    panel = encoding.sound(panel.sample(n))
    # The real values are column 0, and every step treats them as it does the simulated ones.
    values = _comparable(panel, np.column_stack([panel.value, _simulated(model, theta, panel)]))
    weights = _attendance(panel, values, model.worsening) if attendance else None
    weights = np.full((n, _DRAWS), 1 / _DRAWS) if weights is None else weights

    entry = panel.subjects.entry
    third = np.searchsorted(np.quantile(entry, [1 / 3, 2 / 3]), entry)[panel.subject]
    since = panel.age - panel.subjects.first_visit[panel.subject]
    period = np.searchsorted([0, np.median(since[since > 0]) if since.any() else 0], since)
    size = np.abs(values)
    usual = pd.Series(size[:, 0]).groupby(panel.marker).transform("mean").to_numpy()
    parts = [(third, values), (3 + period, values), (6, size / np.maximum(usual, 0.1)[:, None])]
    table = pd.concat([_gaps(panel, *part, weights) for part in parts], ignore_index=True)
    sure = -special.ndtri(_FALSE_ALARM / 2 / len(table)) * table["error"]
    passed = table["gap"].abs() <= np.maximum(sure, TOLERANCE)
    return table.assign(group=np.take(GROUPS, table["group"]), passed=passed)


def _simulated(model: Composition, theta: Array, panel: Panel) -> Array:
    """Return ``[cell, draw]`` measurements of new subjects."""
    rng, likelihood = np.random.default_rng(0), model.at(theta, panel.batch())
    n, (n_markers, n_shared, n_own, _) = panel.n_subjects, model.sizes
    shapes = (n, n_shared, _DRAWS), (n, n_markers, n_own, _DRAWS)
    z = project(likelihood, Latents(*(rng.standard_normal(s, np.float32) for s in shapes)))
    if model.subtypes:
        log_chances = model.subtypes.log_chances(likelihood.p, likelihood.x).numpy()[..., None]
        drawn = (log_chances + rng.gumbel(size=(n, model.n_classes, _DRAWS))).argmax(axis=1)
        z.append(tf.one_hot(drawn, model.n_classes, axis=1))
    values, spared = np.empty((len(panel.value), _DRAWS), np.float32), None
    for resilient in [False, True] if model.resilience else [False]:
        if resilient:
            chance = tf.sigmoid(likelihood.resilience_log_odds()).numpy()
            spared = (rng.random((n, n_markers, _DRAWS)) < chance[..., None])[
                panel.subject, panel.marker
            ]
        for cells, law in zip(panel.members, likelihood.observed(z, resilient), strict=True):
            seed = rng.integers(2**31, size=2, dtype=np.int32)
            drawn = law.sample([len(cells), _DRAWS], seed, mistakes=False).numpy()
            values[cells] = (
                drawn if spared is None else np.where(spared[cells], drawn, values[cells])
            )
    return values


def _comparable(panel: Panel, values: Array) -> Array:
    """Return the values standardised, and cut off where the real ones end or may be censored."""
    sides = np.zeros(len(values)) if panel.side is None else panel.side
    for k in np.unique(panel.marker):
        own = panel.marker == k
        real, side = values[own, 0], sides[own]
        low = real[side < 0].max(initial=real.min())
        high = real[side > 0].min(initial=real.max())
        low, high = (low, high) if low < high else (real.min(), real.max())
        real = real.clip(low, high)
        values[own] = (values[own].clip(low, high) - real.mean()) / (real.std() or 1)
    return values


def _attendance(panel: Panel, values: Array, worsening: Array) -> Array | None:
    """Return ``[subject, draw]`` weights: the chance of coming and going as the real subject did.

    After each visit, a subject returns, drops out or has the event. The chances depend on how bad
    that visit's markers were, and on age, time since entry and the number of visits so far.
    """
    from sklearn.linear_model import LogisticRegression  # slow to import, and scoring needs none

    new = np.diff(panel.subject, prepend=-1).astype(bool) | (np.diff(panel.age, prepend=0) != 0)
    subject, age = panel.subject[new], panel.age[new]
    last = np.diff(subject, append=-1) != 0
    ended = (panel.subjects.event[subject] > 0) & (panel.subjects.end[subject] >= age)
    outcome = last * (1 + ended)
    if len(np.unique(outcome)) < 2:
        return None
    counted = worsening[panel.marker] | ~worsening.any()
    visit = np.cumsum(new) - 1
    severity = _sums(visit, values * counted[:, None])
    severity /= np.maximum(np.bincount(visit, counted), 1)[:, None]
    number = np.minimum(pd.Series(subject).groupby(subject).cumcount(), 11)
    since = age - panel.subjects.first_visit[subject]
    known = np.column_stack([age, since / (since.std() or 1), 4 * np.eye(12)[number]])
    fitted = LogisticRegression(max_iter=1000, tol=1e-3).fit(
        np.column_stack([severity[:, 0], known]), outcome
    )
    slopes, offsets = fitted.coef_[:, 0], known @ fitted.coef_[:, 1:].T + fitted.intercept_
    if len(slopes) == 1:  # with two outcomes, the first is the reference
        slopes, offsets = np.append(0, slopes), np.column_stack([0 * age, offsets])
    logits = offsets.T[..., None] + slopes[:, None, None] * severity[:, 1:]
    chosen = logits[np.searchsorted(fitted.classes_, outcome), range(len(age))]
    log_chance = chosen - np.log(np.exp(logits).sum(axis=0))
    return np.asarray(special.softmax(_sums(subject, log_chance, panel.n_subjects), axis=1))


def _gaps(panel: Panel, group: Array | int, values: Array, weights: Array) -> pd.DataFrame:
    """Return each marker's and group's mean gap, with subjects as the independent units."""
    key = (panel.marker * len(GROUPS) + group) * panel.n_subjects + panel.subject
    keys, index, counts = np.unique(key, return_inverse=True, return_counts=True)
    comparison, subject = np.divmod(keys, panel.n_subjects)
    sums, weights = _sums(index, values), weights[subject]
    expected = (weights * sums[:, 1:]).sum(axis=1)
    variance = (weights * (sums[:, 1:] - expected[:, None]) ** 2).sum(axis=1)
    found, where = np.unique(comparison, return_inverse=True)
    n, misses = np.bincount(where, counts), expected - sums[:, 0]
    gap = np.bincount(where, misses) / n
    seen = np.bincount(where, (misses - gap[where] * counts) ** 2)
    error = np.sqrt(np.maximum(np.bincount(where, variance), seen)) / n
    marker, group = np.divmod(found, len(GROUPS))
    return pd.DataFrame({"marker": marker, "group": group, "gap": gap, "error": error})


def _sums(index: Array, rows: Array, size: int | None = None) -> Array:
    """Return the sums of the rows that have each index."""
    shape = (size or index.max() + 1, len(index))
    picks = sparse.csr_array((np.ones(len(index), np.float32), (index, range(len(index)))), shape)
    return np.asarray(picks @ rows)

"""Simulated cohorts with known stages, subtypes, treatment and risks. No model's code draws them.

Markers A to D rise from 0 to 1, and are measured once a year. Their onsets are three years apart.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import special, stats

from diseasecourse.cohort import Cohort, Marker
from diseasecourse.evaluation.trait_designs import Process

MARKERS = ("A", "B", "C", "D")
ONSETS = np.array([[66.0, 69, 72, 75], [75, 72, 69, 66]])  # of the first subtype, and the second
PACES, SECOND_SHARE = np.array([1.0, 1.3]), 0.4
RATE, NOISE, N_VISITS = 0.4, 0.1, 5
#: Standard deviations between subjects: of a shift of all onsets and of each alone, in years; of
#: the log pace; and of the healthy level.
SPREADS = {"sigmoid": (0, 3, 0.15, 0), "meff": (3, 0, 0, 0), "extended": (3, 2, 0.25, 0.05)}
#: A marker's level, by the rate times the years since its onset. The ramp never levels off.
SHAPES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "sigmoid": special.expit,
    "ramp": lambda logit: np.maximum(logit + 2, 0) ** 1.5 / 10,
}
#: Each cause's hazard a year when its marker is at 0, that marker, and its log hazard ratio.
CAUSES = {"death": (0.02, 0, 2.0), "transplant": (0.01, 3, 2.0)}
_STEP = 0.02  # years


class CourseDesign(NamedTuple):
    """A cohort, and the truth about each of its subjects."""

    cohort: Cohort
    truth: pd.DataFrame  # stage at the last visit, pace, subtype, and each cause's five-year risk


def course_design(
    n_subjects: int,
    seed: int,
    process: Process = "sigmoid",
    *,
    subtypes: bool = False,
    slowing: float | None = None,
    start: Literal["entry", "later"] = "entry",
    older_arm: float = 0.0,
    relief: float = 0.0,
    shape: str = "sigmoid",
    events: bool = False,
) -> CourseDesign:
    """Return a cohort whose subjects differ in the way that one of the three models supposes.

    Args:
        n_subjects: They enter at ages from 60 to 78.
        seed: Decides everything.
        process: Whose ``SPREADS`` apply.
        subtypes: Whether some subjects have the opposite order, and a faster pace.
        slowing: If given, half of the subjects are treated, which slows their clock by this share.
        start: Whether treatment starts at entry, or at the second or third visit.
        older_arm: The years by which the treated are older.
        relief: By how much every marker is lower while treatment is given.
        shape: One of ``SHAPES``.
        events: Whether follow-up can end in the ``CAUSES``, for up to eight years.
    """
    rng, n = np.random.default_rng([seed, n_subjects]), n_subjects
    shared, apart, pace_sd, offset_sd = SPREADS[process]
    kind = (rng.random(n) < SECOND_SHARE * subtypes).astype(int)
    onset = ONSETS[kind] + rng.normal(0, shared, (n, 1)) + rng.normal(0, apart, (n, 4))
    pace, offset = PACES[kind] * rng.lognormal(0, pace_sd, n), rng.normal(0, offset_sd, (n, 1, 4))
    treated = (rng.permutation(n) % 2 == 1) & (slowing is not None)
    began = np.where(treated, 0 if start == "entry" else rng.integers(1, 3, n), np.inf)[:, None]
    entry = rng.uniform(60, 78, (n, 1)) + older_arm * (treated[:, None] - 0.5)

    def clock(years: np.ndarray) -> np.ndarray:
        return np.asarray(entry + years - (slowing or 0) * np.maximum(years - began, 0))

    def level(years: np.ndarray) -> np.ndarray:
        since = clock(years)[..., None] - onset[:, None]
        return np.asarray(offset + SHAPES[shape](RATE * pace[:, None, None] * since))

    years = np.tile(np.arange(N_VISITS, dtype=float), (n, 1))
    values = level(years) + rng.normal(0, NOISE, (n, N_VISITS, 4))
    values -= relief * (years > began)[..., None]
    frame = pd.DataFrame(values.reshape(-1, 4), columns=MARKERS).assign(
        subject=np.repeat(np.arange(n), N_VISITS),
        age=(entry + years).ravel(),
        treated=1 * (years >= began).ravel(),
    )
    truth = pd.DataFrame({"pace": pace, "subtype": kind + 1}).rename_axis("subject")
    options: dict[str, Any] = {} if slowing is None else {"treatment": "treated"}
    last = years[:, -1:]
    if events:
        end, status = _first_event(_hazards(level, 0 * last, 8), rng)
        seen, last = years <= end[:, None], np.minimum(np.floor(end[:, None]), last)
        frame = frame.assign(
            end=(entry[:, 0] + end).repeat(N_VISITS), status=status.repeat(N_VISITS)
        )
        frame, causes = frame[seen.ravel()], dict(enumerate(CAUSES, start=1))
        options |= {"end": "end", "event": "status", "causes": causes}
        each = _hazards(level, last, 5)
        free = np.exp(each.sum(axis=2) / 2 - each.sum(axis=2).cumsum(axis=1))
        truth[list(CAUSES)] = (free[..., None] * each).sum(axis=1)
    cohort = Cohort.from_frame(
        frame,
        subject="subject",
        age="age",
        markers=[Marker(name, "up") for name in MARKERS],
        source=f"simulated from the {process} model",
        synthetic=True,
        **options,
    )
    return CourseDesign(cohort, truth.assign(stage=clock(last)[:, 0] - onset.mean(axis=1)))


def ideal_subtypes(cohort: Cohort, process: Process) -> pd.Series:
    """Return each subject's likeliest subtype by the true parameters, which no fit can outdo.

    The cohort is one with subtypes, the sigmoid shape, and no treatment or events.
    """
    shared, apart, pace_sd, offset_sd = SPREADS[process]

    def grid(sd: float, n: int) -> np.ndarray:
        return np.asarray(sd * stats.norm.ppf((np.arange(n) + 0.5) / n) if sd else np.zeros(1))

    shift, pace, own = np.ix_(grid(shared, 15 if apart else 200), grid(pace_sd, 7), grid(apart, 41))
    precision, best = np.linalg.inv(NOISE**2 * np.eye(N_VISITS) + offset_sd**2), {}
    for subject, rows in cohort.to_frame().groupby("subject"):
        ages, values = rows["age"].to_numpy(), rows[list(MARKERS)].to_numpy().T
        onset = (shift + own)[..., None, None, None] + ONSETS[..., None]  # [..., kind, marker, 1]
        rate = RATE * np.exp(pace)[..., None, None, None] * PACES[:, None, None]
        gap = values - special.expit(rate * (ages - onset))
        by_marker = special.logsumexp(-((gap @ precision) * gap).sum(axis=-1) / 2, axis=2)
        total = special.logsumexp(by_marker.sum(axis=-1), axis=(0, 1))
        best[subject] = 1 + np.argmax(total + np.log([1 - SECOND_SHARE, SECOND_SHARE]))
    return pd.Series(best)


def _hazards(level: Callable[..., np.ndarray], start: np.ndarray, years: float) -> np.ndarray:
    """Return each ``[subject, step, cause]`` hazard, times the length of a step."""
    levels = level(start + np.arange(_STEP / 2, years, _STEP))
    return _STEP * np.stack([h * np.exp(b * levels[..., k]) for h, k, b in CAUSES.values()], -1)


def _first_event(hazards: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return the years until follow-up ends, and the cause or 0. Censoring is from year five on."""
    n = len(hazards)
    times = _STEP * ((hazards.cumsum(axis=1) < rng.exponential(size=(n, 1, 2))).sum(axis=1) + 0.5)
    times = np.column_stack([rng.uniform(5, 8, n), times])
    return times.min(axis=1), times.argmin(axis=1)

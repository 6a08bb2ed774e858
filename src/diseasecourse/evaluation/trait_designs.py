"""Simulated cohorts that each have one trait of real data. They are drawn by no model's code."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from diseasecourse.cohort import Cohort, Marker
from diseasecourse.errors import DataError, suggest

Process = Literal["sigmoid", "meff", "extended"]

#: What each trait does to the clean cohort.
TRAITS = {
    "clean": "nothing",
    "wild": "2% of c's values are 99 or ten times too large",
    "ceiling": "b is a whole number, and cannot show its healthy level of 33 for a ceiling of 30",
    "limit": 'values of c under 7 read "<7"',
    "skewed": "c is the exponential of a quarter of itself",
    "ordinal": "b has four levels, and c is binary",
    "count": "c is a Poisson count whose mean rises from 1 to 21",
    "entry": "time since entry is the clock, and age at entry is noise",
    "no ages": "the same, with no ages recorded",
    "dropout": "entry is at 70 to 78, and the worse a visit, the likelier it is to be the last",
    "flat": "c never changes",
    "opposite": "c is declared to worsen downwards",
    "rare": "z3 is a label that one to eight subjects hold",
    "collinear": "z1 is nearly x, and z4 is the complement of z3",
    "late": "c's onset is 88, and nobody is over 80",
}
EFFECT, RATE = 2.0, 0.25  # years by which a unit of x delays every onset; logits a year
_ONSET, _HEALTHY, _CHANGE = np.array([[74, 80, 77], [0, 29, 5], [10, -20, 10]], float)
_VISITS = 1.5 * np.arange(5)


class Design(NamedTuple):
    """A cohort, and the truth behind it."""

    cohort: Cohort
    clock: Literal["age", "entry"]
    ordering: pd.DataFrame  # each marker's onset and rate at mean covariates; NaN if it has none
    values: pd.DataFrame  # row for row with the cohort, without mistakes or limits of detection


def trait_design(trait: str, n_subjects: int, seed: int, process: Process = "sigmoid") -> Design:
    """Return markers a, b and c at five visits, from one model's process with one of ``TRAITS``.

    The covariate x delays onsets by ``EFFECT`` years a unit, and z1, z2 and z3 do nothing.
    """
    if trait not in TRAITS:
        raise DataError(f"There is no trait {trait!r}. {suggest(trait, TRAITS)}")
    rng, n = np.random.default_rng([seed, n_subjects, list(TRAITS).index(trait)]), n_subjects
    facts = _covariates(trait, n, rng)
    from_entry = trait in ("entry", "no ages")
    entry = rng.uniform(*{"late": (60, 74), "dropout": (70, 78)}.get(trait, (60, 88)), n)
    age = entry[:, None] + _VISITS
    mean_onset = _ONSET + (trait == "late") * np.array([0, 0, 11]) - 74 * from_entry
    time = (age - from_entry * entry[:, None])[..., None]
    onset = mean_onset + EFFECT * facts[["x"]].to_numpy()
    logit, own, noise = _process(process, time, onset, rng)  # each is [subject, visit, marker]
    if trait == "flat":
        logit[..., 2], own[..., 2] = 0, 0.1 * rng.standard_normal((n, 1))
    level = _HEALTHY + _CHANGE * (expit(logit) + own)
    frame = pd.DataFrame((level + _CHANGE * noise).reshape(-1, 3), columns=["a", "b", "c"])
    markers = {"a": Marker("a", "up"), "b": Marker("b", "down"), "c": Marker("c", "up")}
    truth = pd.DataFrame({"onset": mean_onset + EFFECT * facts["x"].mean(), "rate": RATE}, [*"abc"])

    if trait == "ceiling":
        frame["b"] = (frame["b"] + 4).round().clip(0, 30)
        markers["b"] = replace(markers["b"], bounds=(0, 30))
    elif trait == "skewed":
        frame["c"] = np.exp(frame["c"] / 4)
    elif trait == "count":
        frame["c"] = rng.poisson(np.maximum(2 * level[..., 2].ravel() - 9, 0.05))
        markers["c"] = replace(markers["c"], kind="count")
    elif trait == "ordinal":
        log_odds = (2 * logit + 6 * own * (process == "extended")).reshape(-1, 3)
        frame["b"] = 3 - _level(log_odds[:, 1], [0, 0, 2, 6], rng)
        frame["c"] = _level(log_odds[:, 2], [0, 0], rng)
        markers["b"] = replace(markers["b"], kind="ordinal", levels=range(4))
        markers["c"] = replace(markers["c"], kind="binary")
        truth.loc[["b", "c"], "rate"] *= 2
    elif trait in ("flat", "opposite"):
        markers["c"], truth.loc["c"] = replace(markers["c"], worsens="down"), np.nan
    elif trait == "dropout":
        severity = ((frame - _HEALTHY) / _CHANGE).mean(axis=1).to_numpy().reshape(n, -1)
        leaves = rng.random(severity.shape) < expit(10 * severity - 6)
        frame = frame[(leaves.cumsum(axis=1) - leaves == 0).ravel()]
    values = frame.reset_index(drop=True)

    if trait == "wild":
        slip = np.where(rng.random(len(frame)) < 0.5, 99, 10 * frame["c"])
        frame["c"] = frame["c"].mask(rng.random(len(frame)) < 0.02, slip)
    elif trait == "limit":
        frame["c"] = frame["c"].astype(object).mask(frame["c"] < 7, "<7")
    subject, visit = np.divmod(frame.index, len(_VISITS))
    frame = frame.assign(subject=subject, age=age[subject, visit], elapsed=_VISITS[visit])
    cohort = Cohort.from_frame(
        frame.join(facts, on="subject"),
        subject="subject",
        age=None if trait == "no ages" else "age",
        elapsed="elapsed" if trait == "no ages" else None,
        markers=list(markers.values()),
        covariates=list(facts),
        source=f"simulated from the {process} model",
        synthetic=True,
    )
    return Design(cohort, "entry" if from_entry else "age", truth, values)


def _covariates(trait: str, n: int, rng: np.random.Generator) -> pd.DataFrame:
    facts = pd.DataFrame(rng.standard_normal((n, 3)), columns=["x", "z1", "z2"])
    holders = rng.integers(1, 9) if trait == "rare" else n // 2
    facts["z3"] = 1 * (rng.permutation(n) < holders)
    if trait == "collinear":
        return facts.assign(z1=facts["x"] + 0.2 * facts["z1"], z4=1 - facts["z3"])
    return facts


def _process(
    process: Process, time: np.ndarray, onset: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the logit, and as shares of the whole change, what else is in the level and noise."""
    n, shape = len(onset), (*time.shape[:2], 3)
    shared, apart = rng.standard_normal((n, 1, 1)), rng.standard_normal((3, n, 1, 3))
    since_onset, noise = time - onset[:, None], 0.07 * rng.standard_normal(shape)
    if process == "sigmoid":
        return (RATE + 0.04 * shared) * (since_onset - 5 * apart[0]), np.zeros(shape), noise
    if process == "meff":
        logit = RATE * (since_onset - shared * np.array([5, 4, 6]))
        ageing = np.broadcast_to(0.003 * (time - time.mean()), shape)
        return np.where(rng.random((n, 1, 3)) < 0.05, -50, logit), ageing.copy(), noise
    slope = RATE * np.exp(0.3 * rng.standard_normal((n, 1, 1)))
    slowing = -8 * np.expm1(-_VISITS[:, None] / 8)
    own = 0.05 * apart[1] + 0.01 * apart[2] * slowing
    return slope * (since_onset - 4 * shared - 3 * apart[0]), own, 0.06 * rng.standard_t(8, shape)


def _level(log_odds: np.ndarray, costs: list[int], rng: np.random.Generator) -> np.ndarray:
    chances = softmax(log_odds[:, None] * np.arange(len(costs)) - costs, axis=1)
    return np.asarray((chances.cumsum(axis=1)[:, :-1] < rng.random((len(log_odds), 1))).sum(axis=1))

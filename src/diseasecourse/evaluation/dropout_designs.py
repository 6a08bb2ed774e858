"""A simulated cohort whose sicker subjects stop coming. No model's code draws it."""

from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from diseasecourse.cohort import Cohort, Marker

N_VISITS = 8


class DropoutDesign(NamedTuple):
    """The same subjects twice."""

    measured: Cohort  # at the visits that they came to
    alive: Cohort  # at all that they lived to see


def dropout_design(
    n_subjects: int, seed: int, reason: Literal["seen", "unseen"] = "seen", *, deaths: bool = False
) -> DropoutDesign:
    """Return markers A and B, which rise from 0 to 1 and wander as they go, measured once a year.

    From the second visit on, the worse the two markers, the likelier a visit is to be the last.
    What counts is that visit's values if the ``reason`` is seen, and otherwise the true levels at
    the visit that is missed. With ``deaths``, the hazard of dying rises with the markers' levels,
    and deaths are recorded whether or not the subject was still coming.
    """
    rng, n, years = np.random.default_rng([seed, n_subjects]), n_subjects, np.arange(N_VISITS)
    age = rng.uniform(62, 76, (n, 1)) + years
    onset = rng.normal(0, 4, (n, 1, 1)) + rng.normal([74, 77], 2, (n, 1, 2))
    level = expit(0.3 * rng.lognormal(0, 0.3, (n, 1, 1)) * (age[..., None] - onset))
    level += rng.normal(0, 0.06, level.shape).cumsum(axis=1)
    values = level + rng.normal(0, 0.07, level.shape)
    worrying = np.roll(level, -1, axis=1) if reason == "unseen" else values
    leaves = (rng.random(age.shape) < expit(10 * worrying.mean(axis=2) - 5)) & (years > 0)
    waits = rng.exponential(size=age.shape) / (0.01 * np.exp(3 * level.mean(axis=2)))
    end = np.where(deaths & (waits < 1), age + waits, np.inf).min(axis=1)
    frame = pd.DataFrame(values.reshape(-1, 2), columns=["A", "B"]).assign(
        subject=np.arange(n).repeat(N_VISITS),
        age=age.ravel(),
        end=np.minimum(end, age[:, -1]).repeat(N_VISITS),
        died=(end < age[:, -1]).repeat(N_VISITS),
    )
    outcome: dict[str, Any] = {"end": "end", "event": "died"} if deaths else {}
    living = (age < end[:, None]).ravel()
    alive = Cohort.from_frame(
        frame[living],
        subject="subject",
        age="age",
        markers=[Marker("A", "up"), Marker("B", "up")],
        source="simulated with dropout",
        synthetic=True,
        **outcome,
    )
    came = (leaves.cumsum(axis=1) - leaves == 0).ravel()
    return DropoutDesign(alive.with_visits(came[living]), alive)

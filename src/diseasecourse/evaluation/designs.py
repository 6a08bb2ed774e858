"""Simulated cohorts with known parameters. They are drawn in NumPy, by none of the models' code."""

from types import MappingProxyType

import numpy as np
import pandas as pd
from scipy.special import expit

from diseasecourse.cohort import Cohort, Marker

#: The true values of :func:`sigmoid_design`, by the ``parameter`` names of a fit's summary.
#: ``onset`` has one value for each of the markers a, b and c; the others hold for all three.
SIGMOID_TRUTH = MappingProxyType(
    {
        "onset": (72.0, 76.0, 80.0),
        "onset_effect": 2.0,
        "onset_sd": 6.0,
        "rate": 0.3,
        "rate_effect": 0.0,
        "rate_sd": 0.05,
        "baseline": 0.0,
        "amplitude": 1.0,
        "noise_sd": 0.05,
    }
)


def sigmoid_design(n_subjects: int = 3000, seed: int = 0, n_markers: int = 3) -> Cohort:
    """Return a synthetic cohort from the sigmoid model, with the parameters of ``SIGMOID_TRUTH``.

    Subjects enter at 55 to 90 and have one to five visits, ten months apart, so that most show
    only a flat part of their curve. The markers are a, b and c, and the covariate x is 0 or 1.
    ``subjects`` holds each one's true ``slope``, ``onset_a``, ``onset_b`` and ``onset_c``.
    Any further markers are a1, b1, c1, a2 and so on, with the parameters of a, b and c.
    """
    true = {name: np.asarray(value) for name, value in SIGMOID_TRUTH.items()}
    names = [f"{'abc'[k % 3]}{k // 3 or ''}" for k in range(n_markers)]
    rng = np.random.default_rng(seed)
    n_visits = rng.integers(1, 6, n_subjects)
    subject = np.repeat(np.arange(n_subjects), n_visits)
    visit = np.concatenate([np.arange(n) for n in n_visits])
    age = rng.uniform(55, 90, n_subjects)[subject] + visit * 10 / 12

    slope = rng.normal(true["rate"], true["rate_sd"], n_subjects)
    x = rng.integers(0, 2, n_subjects)
    slope += true["rate_effect"] * x
    mean_onset = (
        np.resize(true["onset"], n_markers) + true["onset_effect"] * x[:, None]
    )  # [subject, marker]
    onset = rng.normal(mean_onset, true["onset_sd"])
    progress = expit((age[:, None] - onset[subject]) * slope[subject, None])  # [visit, marker]
    values = rng.normal(true["baseline"] + true["amplitude"] * progress, true["noise_sd"])

    latents = pd.DataFrame(onset, columns=names).add_prefix("onset_").assign(slope=slope)
    frame = pd.DataFrame(values, columns=names).assign(subject=subject, age=age, x=x[subject])
    return Cohort.from_frame(
        frame.join(latents, on="subject"),
        subject="subject",
        age="age",
        markers=[Marker(name, "up") for name in names],
        covariates=["x"],
        subject_annotations=list(latents),
        source="simulated from the sigmoid model",
        synthetic=True,
    )

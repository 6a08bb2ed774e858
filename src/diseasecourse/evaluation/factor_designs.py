"""Cohorts simulated from MEFF. They are drawn in NumPy, by none of the models' code."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import expit

from diseasecourse.cohort import Cohort, Marker
from diseasecourse.errors import DataError

Form = Literal["smooth", "mixture"]

#: Wang and Wang divide age by this many years.
TIME_UNIT = 60.0


@dataclass(frozen=True, eq=False)
class Truth:
    """The parameters of a MEFF with one covariate, ``male``, in years.

    Attributes:
        parameters: A row a marker, and a column for each ``parameter`` of a fit's summary. Markers
            with a ``step_2`` are ordinal, with levels 0 to 3. The others worsen downwards.
        modalities: Each marker's modality.
        loadings: A row a marker and a column a factor, as in a fit's ``loadings()``.
    """

    parameters: pd.DataFrame
    modalities: pd.Series
    loadings: pd.DataFrame

    @property
    def markers(self) -> list[Marker]:
        """The markers that a simulated cohort has."""
        ordinal = self.parameters["step_2"].notna()
        return [
            Marker(str(name), "up", kind="ordinal", levels=(0, 1, 2, 3), modality=modality)
            if ordinal[name]
            else Marker(str(name), "down", modality=modality)
            for name, modality in self.modalities.items()
        ]

    def to_long(self) -> pd.DataFrame:
        """Return parameter, marker and truth, to merge with a fit's summary."""
        wide = self.parameters.reset_index(names="marker")
        return wide.melt("marker", var_name="parameter", value_name="truth").dropna()


def table_1(noise: float = 0.5) -> Truth:
    """Return the true values of Table 1 of Wang and Wang (2022), converted to years.

    Which row is which parameter, and the signs, are our reading. The loadings, the noise, the
    continuous markers' intercepts and the division into modalities are our own choices.
    """
    names = ["A1", "A2", "A3", "B1", "B2", "B3", "C1", "C2", "C3", "C4"]
    printed = pd.DataFrame(
        {
            "-b": [7, 6, 7.5, 7.5, 4.5, 5, 3.5, 5, 4, 4.5],
            "mu": [1, 1.2, 0.8, 1.4, 1.5, 1, 0.8, 1.3, 1.3, 1.2],
            "-eta0": [2.5, 4, 3, 6, 3, 3, 6.5, 5, 3.5, 4],
            "eta1": [0.5, 2.5, 2, 1, 0.5, 0, 1, 2, 2, 1.5],
            "theta": [0.2, 0.5, 0.3, 0.1, 0.4, 0.6, 0.5, 0.2, 0.4, 0.7],
            "delta2 or -beta1": [2.5, 1.5, 3, 2, 2.5, 3.5, 1.5, 2.5, 1, 0.5],
            "delta3 or a": [3.5, 1.5, 5, 3.5, 2.5, 4, 6.5, 7.5, 5, 4.5],
        },
        index=names,
    )
    ordinal, continuous = printed[:6], printed[6:]
    parameters = pd.DataFrame(
        {
            "rate": printed["-b"] / TIME_UNIT,
            "onset": printed["mu"] * TIME_UNIT,
            "resilience": -printed["-eta0"],
            "resilience_effect": printed["eta1"],
            "onset_effect": printed["theta"] * TIME_UNIT,
            "step_2": ordinal["delta2 or -beta1"],
            "step_3": ordinal["delta3 or a"],
            "ageing": -continuous["delta2 or -beta1"] / TIME_UNIT,
            "amplitude": -continuous["delta3 or a"],
            "baseline": continuous["delta3 or a"],  # β0 = 0
            "baseline_effect": pd.Series(0.0, continuous.index),
            "noise_sd": pd.Series(float(noise), continuous.index),
        }
    )
    modalities = pd.Series([name[0] for name in names], names)
    shared = np.array([[0.3, 0.2, 0.25, 0.15, 0.2, 0.3, 0.25, 0.1, 0.3, 0.2]]).T
    own = np.array([0.1, 0.2, 0.15, 0.25, 0.15, 0.1, 0.15, 0.3, 0.1, 0.2])
    return Truth(parameters, modalities, TIME_UNIT * _loadings(shared, own, modalities))


def meff_design(
    n_subjects: int = 2000,
    seed: int = 0,
    *,
    continuous: Form = "mixture",
    noise: float = 0.5,
    missing: float = 0.0,
) -> Cohort:
    """Return a synthetic cohort with the parameters of :func:`table_1`.

    Subjects enter at 30 to 85 and have eight visits, nine months apart. ``subjects`` holds their
    true factors, named as in a fit's ``factors()``.

    Args:
        n_subjects: The size of the cohort.
        seed: Decides the subjects and their measurements.
        continuous: The form of the continuous markers.
        noise: Their standard deviation of measurement noise.
        missing: The chance that a cell is missing, whatever its value.
    """
    if not 0 <= missing < 1:
        raise DataError(f"missing must be a share from 0 to below 1, not {missing!r}.")
    truth, rng = table_1(noise), np.random.default_rng(seed)
    subject = np.repeat(np.arange(n_subjects), 8)
    age = rng.uniform(30, 85, n_subjects)[subject] + 0.75 * np.tile(np.arange(8), n_subjects)
    seen = rng.random((len(age), len(truth.parameters))) >= missing
    return simulate(truth, subject, age, seen, continuous, rng)


def ppmi_sized_design(scale: float = 1, seed: int = 0) -> Cohort:
    """Return a synthetic cohort of the size of Wang and Wang's PPMI analysis, for timing.

    It has ``scale`` × 2,131 subjects, with about 305 cells each. Of the 77 markers 51 are ordinal
    and the rest "smooth". There are three shared factors, and one for each of ten modalities. The
    parameters are invented, and the same for every seed.
    """
    sizes = np.array([33, 18, 1, 6, 1, 1, 8, 1, 4, 4])
    measured = np.array([0.85] * 2 + [0.7] * 6 + [0.35] * 2)  # the share of visits, by modality
    block = np.repeat(np.arange(len(sizes)), sizes)
    n_subjects, rng = round(2131 * scale), np.random.default_rng(seed)
    n_visits = np.where(rng.random(n_subjects) < 0.35, 1, rng.integers(2, 15, n_subjects))
    subject = np.repeat(np.arange(n_subjects), n_visits)
    visit = np.concatenate([np.arange(n) for n in n_visits])
    age = rng.normal(61, 10, n_subjects).clip(30, 85)[subject] + 0.5 * visit
    enrolled = rng.random((n_subjects, len(sizes))) < 0.936  # some lack whole modalities
    seen = enrolled[subject] & (rng.random((len(age), len(sizes))) < measured)
    return simulate(_invented(block, n_ordinal=51), subject, age, seen[:, block], "smooth", rng)


def simulate(
    truth: Truth,
    subject: np.ndarray,
    age: np.ndarray,
    seen: np.ndarray,
    continuous: Form,
    rng: np.random.Generator,
) -> Cohort:
    """Return new subjects' measurements at the given visits.

    Args:
        truth: The parameters.
        subject: ``[visit]`` subject numbers, from 0.
        age: ``[visit]`` years.
        seen: ``[visit, marker]``: which cells are measured.
        continuous: The form of the continuous markers.
        rng: The source of chance.
    """
    if continuous not in ("smooth", "mixture"):
        raise DataError(f"continuous must be 'smooth' or 'mixture', not {continuous!r}.")
    p = {name: column.to_numpy() for name, column in truth.parameters.items()}
    n_subjects, t = subject.max() + 1, age[:, None]
    male = rng.integers(0, 2, (n_subjects, 1))
    factors = rng.standard_normal((n_subjects, truth.loadings.shape[1]))
    onset = p["onset"] + p["onset_effect"] * male + factors @ truth.loadings.to_numpy().T
    chance = expit(p["resilience"] + p["resilience_effect"] * male)  # [subject, marker]
    resilient = (rng.random(chance.shape) < chance)[subject]
    logit = p["rate"] * (t - onset[subject])  # [visit, marker]

    # The largest of the log probabilities plus Gumbel noise is a draw from them.
    steps = np.column_stack([0 * p["step_2"], p["step_2"], p["step_3"]])
    log_ratios = np.pad(logit[..., None] - steps, [(0, 0), (0, 0), (1, 0)])
    level = (log_ratios.cumsum(axis=-1) + rng.gumbel(size=log_ratios.shape)).argmax(axis=-1)

    impaired = expit(logit) * ~resilient
    if continuous == "mixture":
        impaired = rng.random(impaired.shape) < impaired
    healthy = p["baseline"] + p["baseline_effect"] * male[subject] + p["ageing"] * t
    score = healthy + p["amplitude"] * impaired + p["noise_sd"] * rng.standard_normal(logit.shape)

    values = np.where(np.isnan(p["step_2"]), score, level * ~resilient)
    frame = pd.DataFrame(np.where(seen, values, np.nan), columns=truth.parameters.index)
    visits = pd.DataFrame({"subject": subject, "age": age, "male": male[subject, 0]})
    latents = pd.DataFrame(factors[subject], columns=truth.loadings.columns)
    return Cohort.from_frame(
        pd.concat([visits, frame, latents], axis=1),
        subject="subject",
        age="age",
        markers=truth.markers,
        covariates=["male"],
        subject_annotations=list(latents),
        source="simulated from MEFF",
        synthetic=True,
    )


def _loadings(shared: np.ndarray, own: np.ndarray, modalities: pd.Series) -> pd.DataFrame:
    names = [f"shared_{index + 1}" for index in range(shared.shape[1])]
    specific = pd.get_dummies(modalities).mul(own, axis=0)
    return pd.DataFrame(shared, modalities.index, names).join(specific)


def _invented(block: np.ndarray, n_ordinal: int) -> Truth:
    """Return plausible parameters for markers in the numbered modalities, ordinal ones first."""
    rng, n = np.random.default_rng(0), len(block)
    names = pd.Index([f"marker_{k + 1:02}" for k in range(n)])
    ordinal = {"step_2": (1, 3), "step_3": (2.5, 5)}
    continuous = {
        "ageing": (-0.02, -0.005),
        "amplitude": (-4, -2),
        "baseline": (1, 3),
        "baseline_effect": (-0.2, 0.2),
        "noise_sd": (0.3, 0.6),
    }
    ranges = {
        "rate": (0.06, 0.16),
        "onset": (55, 90),
        "resilience": (-4, -1.5),
        "resilience_effect": (-0.5, 0.5),
        "onset_effect": (-4, 4),
    }
    parameters = pd.DataFrame(
        {k: rng.uniform(a, b, n) for k, (a, b) in (ranges | ordinal | continuous).items()},
        names,
    )
    parameters.loc[names[n_ordinal:], list(ordinal)] = np.nan
    parameters.loc[names[:n_ordinal], list(continuous)] = np.nan
    modalities = pd.Series([f"modality_{m + 1:02}" for m in block], names)
    shared = np.column_stack([rng.uniform(4, 12, n), rng.normal(0, 5, (n, 2))])
    return Truth(parameters, modalities, _loadings(shared, rng.uniform(4, 9, n), modalities))

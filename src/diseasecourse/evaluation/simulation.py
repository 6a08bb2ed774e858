"""Fit MEFF to many simulated cohorts, and measure how well it recovers their truth."""

import hashlib
import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import joblib
import numpy as np
import pandas as pd

from diseasecourse.errors import ConvergenceWarning, DataError
from diseasecourse.evaluation.factor_designs import Form, meff_design, table_1
from diseasecourse.parallel import parallel_map

_PACKAGE = Path(__file__).parents[1]
_SOURCES = (
    "inference/**/*.py",
    "parts/**/*.py",
    "models/**/*.py",
    "fits/**/*.py",
    "evaluation/factor_designs.py",
    "evaluation/simulation.py",
    "cohort/**/*.py",
)
_LIBRARIES = ("numpy", "pandas", "scipy", "tensorflow", "tensorflow-probability")
_ESTIMATES = ["seed", "parameter", "marker", "truth", "estimate", "lower", "upper"]
_REPLICATES = ["seed", "outcome", "message", "steps", "objective", "bic", "correlation"]


@dataclass(frozen=True)
class Setting:
    """How cohorts are drawn from Table 1's parameters, and how they are fitted.

    Attributes:
        n_subjects: The size of each cohort.
        continuous: The form of the continuous markers, both simulated and fitted.
        noise: Their standard deviation of measurement noise.
        missing: The share of cells that are missing.
        n_shared: The number of shared factors fitted. The truth has one.
        jitter: The spread of a random start. At zero the start comes from the data.
        method: The default method, or ``"monte_carlo"`` for the published one.
        max_iterations: When to give up on a fit.
        intervals: Whether to compute 95% intervals, which cost more than the fit.
    """

    n_subjects: int = 2000
    continuous: Form = "mixture"
    noise: float = 0.5
    missing: float = 0.0
    n_shared: int = 1
    jitter: float = 0.0
    max_iterations: int | None = None
    intervals: bool = False
    method: Literal["quadrature", "monte_carlo"] = "quadrature"


@dataclass(frozen=True, eq=False)
class SimulationStudy:
    """The replicates of one setting.

    Attributes:
        replicates: A row for every seed: ``outcome`` ("converged", "not converged" or "error"),
            an error's ``message``, ``steps``, ``objective``, ``bic``, and the ``correlation`` of
            the first shared factor with the truth.
        estimates: seed, parameter, marker, truth, estimate, lower, upper. Fits that did not
            converge are included; only an error leaves a replicate without estimates.
    """

    replicates: pd.DataFrame
    estimates: pd.DataFrame

    @property
    def n_failed(self) -> int:
        """The number of replicates that did not converge, or raised an error."""
        return int((self.replicates["outcome"] != "converged").sum())

    def bias(self) -> pd.DataFrame:
        """Return truth, bias, mc_error, sd and relative (bias ÷ truth) by parameter and marker."""
        groups = self.estimates.groupby(["parameter", "marker"], sort=False)
        truth, estimate = groups["truth"].first(), groups["estimate"]
        bias = estimate.mean() - truth
        return pd.DataFrame(
            {
                "truth": truth,
                "bias": bias,
                "mc_error": estimate.sem(),
                "sd": estimate.std(),
                "relative": bias / truth.where(truth != 0),
            }
        )

    def relative_error(self, parameter: str) -> pd.Series:
        """Return each replicate's root mean square, over markers, of error divided by truth."""
        rows = self.estimates[self.estimates["parameter"] == parameter]
        return ((rows["estimate"] / rows["truth"] - 1) ** 2).groupby(rows["seed"]).mean() ** 0.5

    def coverage(self, parameters: Iterable[str]) -> tuple[float, float]:
        """Return the share of the parameters' intervals that hold the truth, and its error.

        The error comes from the spread between replicates, since one fit's intervals are not
        independent. A replicate with no intervals counts as missing every time.
        """
        rows = self.estimates[self.estimates["parameter"].isin(list(parameters))]
        if rows["lower"].isna().all():
            raise DataError("There are no such intervals; run a Setting with intervals=True.")
        held = rows["truth"].between(rows["lower"], rows["upper"]).groupby(rows["seed"]).mean()
        shares = held.reindex(self.replicates["seed"], fill_value=0)
        return float(shares.mean()), float(shares.sem())


def run_study(
    setting: Setting,
    seeds: Iterable[int],
    *,
    cache: str | os.PathLike[str] | None = None,
    n_jobs: int = 1,
    scheduler: str | None = None,
) -> SimulationStudy:
    """Return a replicate for each seed, which decides its cohort and any random start.

    Args:
        setting: What to simulate and fit.
        seeds: One for each replicate.
        cache: A folder that keeps each replicate as it ends, so that an interrupted study resumes.
            A replicate is reused only for the same setting, seed, source code and libraries.
        n_jobs: Processes on this computer.
        scheduler: A Dask scheduler's address. Its workers then keep the cache, each where it runs.
    """
    stored = joblib.Memory(None if cache is None else Path(cache), verbose=0).cache(_replicate)
    results = parallel_map(
        partial(stored, setting, code=fingerprint()),
        [int(seed) for seed in seeds],
        n_jobs=n_jobs,
        scheduler=scheduler,
        description="Replicates",
    )
    return SimulationStudy(
        replicates=pd.DataFrame([facts for facts, _ in results], columns=_REPLICATES),
        estimates=pd.DataFrame([row for _, rows in results for row in rows], columns=_ESTIMATES),
    )


@lru_cache
def fingerprint() -> str:
    """Return a checksum of the code on which a replicate depends.

    It is taken once, because a running process keeps its code when the files are edited.
    """
    digest = hashlib.sha256(" ".join(map(version, _LIBRARIES)).encode())
    for path in sorted(path for pattern in _SOURCES for path in _PACKAGE.glob(pattern)):
        digest.update(path.relative_to(_PACKAGE).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()


def _replicate(setting: Setting, seed: int, code: str) -> tuple[dict[str, Any], list[Any]]:
    """Return a replicate's facts and estimates. ``code`` serves only as part of the cache's key."""
    from diseasecourse.models.meff import MEFF  # loads TensorFlow

    cohort = meff_design(
        setting.n_subjects,
        seed,
        continuous=setting.continuous,
        noise=setting.noise,
        missing=setting.missing,
    )
    model = MEFF(n_shared=setting.n_shared, continuous=setting.continuous)
    try:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fit = model.fit(
                cohort,
                seed=seed,
                method=setting.method,
                jitter=setting.jitter,
                max_iterations=setting.max_iterations,
            )
        fit = fit.unchecked()  # an estimate left out would flatter the bias
        summary = (fit.with_uncertainty(cohort) if setting.intervals else fit).summary(
            covariates="zero"
        )
        correlations = replace(fit, refined=False).factors(cohort).corrwith(cohort.subjects)
    except (ValueError, ArithmeticError) as error:  # DataError and LinAlgError are ValueErrors
        return {"seed": seed, "outcome": "error", "message": str(error)}, []
    facts = {
        "seed": seed,
        "outcome": "converged" if fit.diagnostics.converged else "not converged",
        "steps": fit.diagnostics.iterations,
        "objective": fit.diagnostics.objective,
        "bic": fit.bic,
        "correlation": correlations.get("shared_1", np.nan),
    }
    rows = table_1(setting.noise).to_long().merge(summary).assign(seed=seed)
    return facts, rows.to_dict("records")

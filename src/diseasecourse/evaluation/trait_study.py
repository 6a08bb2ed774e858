"""Fit a model to a cohort with one trait of real data, and count what it gets right."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

import diseasecourse as dc
from diseasecourse.errors import ConvergenceWarning, DataError
from diseasecourse.evaluation.scores import PROBABILITIES, pit
from diseasecourse.evaluation.trait_designs import EFFECT, Design, Process, trait_design

MODELS = {"sigmoid": "SigmoidModel", "meff": "MEFF", "extended": "ExtendedSigmoidModel"}

#: Each share that is measured, with the range that it should lie in.
TARGETS = {"null": (0.02, 0.08), "intervals": (0.91, 0.98), "forecasts": (0.86, 0.94)}

_NEW_SUBJECTS = 60


def replicate(process: Process, trait: str, n_subjects: int, seed: int) -> dict[str, int]:
    """Return one cohort's counts. Each ``name`` is out of ``name_of``.

    ``null`` is the 95% intervals of idle covariates' effects that exclude zero. ``onsets``,
    ``rates`` and ``effects`` are those that are shown and hold the truth, and ``withheld`` those
    that are not shown though there is a truth. ``forecasts`` is new subjects' later measurements
    within the central 90% of a forecast from two visits. ``failed`` is whether any check failed.
    """
    design = trait_design(trait, n_subjects, seed, process)
    try:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fit = getattr(dc, MODELS[process])().fit(design.cohort)
        counts = _held(fit.with_uncertainty(design.cohort), design)
    except DataError:
        return {"refused": 1, "refused_of": 1}
    counts["forecasts"] = _forecasts(fit, trait_design(trait, _NEW_SUBJECTS, seed + 10**6, process))
    counts["failed"] = [not fit.checks["passed"].all()]
    counts["clock"], counts["refused"] = [fit.clock == design.clock], [False]
    tallies = {name: int(np.sum(hits)) for name, hits in counts.items()}
    return tallies | {f"{name}_of": len(hits) for name, hits in counts.items()}


def intervals(order: pd.DataFrame, summary: pd.DataFrame, design: Design) -> pd.DataFrame:
    """Return the 95% intervals of a fit's ordering and summary, and whether each holds the truth.

    The index says of which kind each is: ``onsets``, ``rates``, ``effects`` or ``null``.
    """
    order, truth = order.set_index("marker").sort_index(), design.ordering
    effects = summary[summary["parameter"].isin(["onset_effect", "rate_effect"])]
    real = (effects["parameter"] == "onset_effect") & (effects["covariate"] == "x")
    kinds = {
        "onsets": (order["lower"], truth["onset"], order["upper"]),
        "rates": (order["rate_lower"], truth["rate"], order["rate_upper"]),
        "effects": (effects["lower"][real], EFFECT, effects["upper"][real]),
        "null": (effects["lower"][~real], 0, effects["upper"][~real]),
    }
    table = pd.concat(
        {k: pd.DataFrame({"lower": a, "truth": t, "upper": b}) for k, (a, t, b) in kinds.items()}
    ).droplevel(1)
    return table.assign(held=table["truth"].between(table["lower"], table["upper"]))


def _held(fit: Any, design: Design) -> dict[str, Any]:
    table = intervals(fit.ordering(), fit.summary(), design)
    shown, held = table["lower"].notna(), table["held"]
    onsets = table.index == "onsets"
    held &= ~onsets | (fit.clock == design.clock)
    hits = {k: held[shown & (table.index == k)] for k in ("onsets", "rates", "effects", "null")}
    return hits | {"null": ~hits["null"], "withheld": ~shown[onsets & table["truth"].notna()]}


def _forecasts(fit: Any, new: Design) -> np.ndarray:
    """Return which measurements fall inside. One that is tied with an end counts by chance."""
    visits = new.cohort.visits
    later = visits.groupby("subject").cumcount() >= 2
    history = new.cohort.first_visits(2).trusting()
    quantiles = fit.quantiles(history, visits[later], PROBABILITIES, given="measured")[
        "value"
    ].to_numpy()
    observed = new.values[later].to_numpy(float).ravel()
    place = pit(observed, quantiles.reshape(len(observed), -1), np.random.default_rng(0))
    return np.asarray((place >= 0.05) & (place <= 0.95))


def shares(replicates: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Return each count's share, and ``<name>_error``, its standard error between replicates.

    ``intervals`` takes onsets, rates and effects together.
    """
    counts = replicates.fillna(0)
    for end in ("", "_of"):
        counts[f"intervals{end}"] = sum(counts[f"{n}{end}"] for n in ("onsets", "rates", "effects"))
    keys = [counts[name] for name in by]
    table = {"replicates": counts.groupby(by, sort=False).size()}
    for name in (column.removesuffix("_of") for column in counts if column.endswith("_of")):
        hits, tries = (counts[c].groupby(keys, sort=False) for c in (name, f"{name}_of"))
        misses = counts[name] - counts[f"{name}_of"] * hits.transform("sum") / tries.transform(
            "sum"
        )
        table[name] = hits.sum() / tries.sum()
        spread = misses.groupby(keys, sort=False).std() * np.sqrt(table["replicates"])
        table[f"{name}_error"] = spread / tries.sum()
    return pd.DataFrame(table)

"""Simpler forecasters that a model has to beat. They share the models' interface."""

from collections.abc import Mapping
from itertools import combinations
from typing import Literal

from diseasecourse.evaluation.baselines.boosting import GradientBoosting
from diseasecourse.evaluation.baselines.common import Baseline
from diseasecourse.evaluation.baselines.mixed import MixedModel
from diseasecourse.evaluation.baselines.personal import LastValue, SubjectLine
from diseasecourse.evaluation.baselines.population import PopulationCurve


def paper_baselines(groups: Mapping[str, str], *, linear: bool = False) -> dict[str, Baseline]:
    """Return Zhu and Sabuncu's benchmarks by name: six of them, given two grouping covariates.

    Args:
        groups: Each grouping covariate and its label, such as ``{"male": "sex", "apoe4": "APOE"}``.
        linear: Whether to add a straight-line version of each population curve.
    """
    shapes: list[Literal["sigmoid", "line"]] = ["sigmoid", "line"] if linear else ["sigmoid"]
    curves: dict[str, Baseline] = {}
    for shape in shapes:
        curves[f"Global {shape}"] = PopulationCurve(shape)
        for size in range(1, len(groups) + 1):
            for by in combinations(groups, size):
                label = " and ".join(groups[name] for name in by)
                curves[f"{shape.capitalize()} by {label}"] = PopulationCurve(shape, by)
    return {**curves, "Mixed model": MixedModel(), "Subject's line": SubjectLine()}


def strong_baselines() -> dict[str, Baseline]:
    """Return the three baselines that are hardest to beat in practice, by name."""
    return {
        "Last value": LastValue(),
        "Mixed model": MixedModel(),
        "Gradient boosting": GradientBoosting(),
    }

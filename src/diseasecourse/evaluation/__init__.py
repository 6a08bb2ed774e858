"""Baselines, folds by person, scores and comparisons. Importing this loads no TensorFlow."""

from diseasecourse.evaluation.baselines import (
    GradientBoosting,
    LastValue,
    MixedModel,
    PopulationCurve,
    SubjectLine,
    paper_baselines,
    strong_baselines,
)
from diseasecourse.evaluation.comparison import paired_differences, permutation_test
from diseasecourse.evaluation.corrected import Corrected
from diseasecourse.evaluation.cross_validation import (
    FoldFit,
    cross_validate,
    fit_folds,
    forecast_folds,
    same_targets,
)
from diseasecourse.evaluation.folds import Fold, make_folds
from diseasecourse.evaluation.landmark_cox import LandmarkCox
from diseasecourse.evaluation.open_benchmark import BENCHMARK_MARKERS, benchmark, benchmark_cohort
from diseasecourse.evaluation.risks import risk_calibration, risk_folds, score_risks
from diseasecourse.evaluation.scores import calibration, score

__all__ = [
    "BENCHMARK_MARKERS",
    "Corrected",
    "Fold",
    "FoldFit",
    "GradientBoosting",
    "LandmarkCox",
    "LastValue",
    "MixedModel",
    "PopulationCurve",
    "SubjectLine",
    "benchmark",
    "benchmark_cohort",
    "calibration",
    "cross_validate",
    "fit_folds",
    "forecast_folds",
    "make_folds",
    "paired_differences",
    "paper_baselines",
    "permutation_test",
    "risk_calibration",
    "risk_folds",
    "same_targets",
    "score",
    "score_risks",
    "strong_baselines",
]
